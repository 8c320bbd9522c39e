import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import exir

PROJECT = Path(__file__).resolve().parents[2]
SHARED = PROJECT.parent / "shared/data"

# Kept scores and downloaded models stay out of the user's own cache.
os.environ.setdefault("EXIR_CACHE", str(PROJECT / "target/tmp"))

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")
needs_models = pytest.mark.skipif(not os.environ.get("EXIR_TEST_MODELS"), reason="downloads models")


class Demo:
    """The demo collection, as files and as frames."""

    def __init__(self, folder):
        self.folder = exir.demo(folder)
        self.documents = pd.read_json(self.folder / "docs.jsonl", lines=True, dtype={"id": str})
        self.topics = pd.read_csv(self.folder / "topics.tsv", sep="\t", names=["qid", "query"])
        self.qrels = pd.read_csv(self.folder / "qrels.txt", sep=" ", names=["qid", "iteration", "docno", "label"])
        self.collection = exir.Collection(self.documents)
        self.sources = {"collection": self.collection, "topics": self.topics}

    def run(self, name):
        names = ["qid", "Q0", "docno", "rank", "score", "tag"]
        run = pd.read_csv(self.folder / f"runs/{name}.trec", sep=" ", names=names, dtype={"score": str}).astype(
            {"score": float}
        )
        return run[["qid", "docno", "rank", "score"]]

    def results(self, name):
        """A run with its queries and texts, as PyTerrier has it."""
        return self.run(name).merge(self.topics).merge(self.documents.rename(columns={"id": "docno"}))

    def command(self, *arguments):
        command = [sys.executable, "-m", "exir", *map(str, arguments)]
        finished = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert finished.returncode in (0, 1), finished.stderr
        return finished.stdout

    def json(self, line):
        return settled(json.loads(self.command(*line.split(), "--format", "json")))


def settled(value):
    """Without the command that made it, which Python has none of."""
    if isinstance(value, exir.Report):
        value = value.to_dict()
    if isinstance(value, dict):
        return {key: settled(inner) for key, inner in value.items() if key != "command"}
    return [settled(inner) for inner in value] if isinstance(value, list) else value


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return Demo(tmp_path_factory.mktemp("demo"))

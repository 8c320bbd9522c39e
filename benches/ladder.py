"""Prints the manual's figures for the ladder. `reference` needs a build with `--features models`."""

import gzip
import json
import random
import re
from collections import Counter
from pathlib import Path
from typing import Any

from harness import exir, print_table, report, row

BI_ENCODER = "hf:sentence-transformers/all-MiniLM-L6-v2"
NEURAL = ("splade", "tasb", "ada2", "repllama")
OTHERS = ("colbert-rankzephyr", "colbert-rankgpt4o-full", "bm25", "control-random")


def steps(name: str, run: Any) -> None:
    ladder = run["fidelity"]["ladder"]
    furthest = max((step["shuffled"] for step in ladder), key=lambda shuffled: abs(shuffled - 0.5))
    row(name, *(step["mean"] for step in ladder), furthest, sum(map(bool, run["query_words"].values())))


def runs(data: Path, _scratch: Path) -> None:
    for name in NEURAL + OTHERS:
        steps(name, report(f"axioms --run runs/{name}.trec.gz", data / "dl19")["runs"][0])
    for name, run in (("cranfield", "releases/dense"), ("scifact", "runs/bm25")):
        steps(name, report(f"axioms --run {run}.trec.gz", data / name)["runs"][0])


def reference(data: Path, _scratch: Path) -> None:
    for name in NEURAL:
        steps(name, report(f"axioms --run runs/{name}.trec.gz --reference {BI_ENCODER}", data / "dl19")["runs"][0])


def secret(data: Path, scratch: Path) -> None:
    """Adds five words to each query: from its top ten documents, or from anywhere in the collection."""
    for name in ("dl19", "cranfield", "scifact"):
        folder, rng = data / name, random.Random(0)
        with gzip.open(folder / "docs.jsonl.gz", "rt") as lines:
            words = {doc["id"]: set(re.findall(r"[a-z]{6,}", doc["text"].lower())) for doc in map(json.loads, lines)}
        counts = Counter(word for own in words.values() for word in own)
        usual = {word for word, count in counts.items() if 10 <= count <= len(words) / 20}
        topics = dict(line.split("\t") for line in (folder / "topics.tsv").read_text().splitlines()[:100])
        near: dict[str, set[str]] = {query: set() for query in topics}
        for query, _, doc, *_ in map(str.split, exir("search --depth 10", folder).out.splitlines()):
            near.get(query, set()).update(words[doc] & usual)
        for source, pools in (("top documents", near), ("collection", dict.fromkeys(topics, usual))):
            added = {
                query: rng.sample(sorted(word for word in pools[query] if word[:5] not in text.lower()), 5)
                for query, text in topics.items()
            }
            (scratch / "topics").write_text("".join(f"{q}\t{topics[q]} {' '.join(added[q])}\n" for q in topics))
            exir(f"search --topics {scratch}/topics --depth 100 --output {scratch}/run", folder)
            shown = report(f"axioms --run {scratch}/run", folder)["runs"][0]["query_words"]
            # A word's first five letters stand for its stem.
            stems = {q: [w["term"][:5] for w in shown.get(q, []) if w["weight"] > 0] for q in topics}
            found = sum(word[:5] in stems[query] for query in topics for word in added[query])
            row(name, source, found / (5 * len(topics)), found / max(1, sum(map(len, shown.values()))))


if __name__ == "__main__":
    print_table(__doc__, runs, reference, secret)

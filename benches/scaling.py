"""Times every command at a usual size, and at ten times that along each axis. Prints a table for docs/performance.md."""

import argparse
import json
import random
import re
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import PROJECT, Timed, exir, records, row, timed


@dataclass(frozen=True)
class Size:
    queries: int = 100
    depth: int = 100
    documents: int = 10_000
    words: int = 60
    runs: int = 1


IN_PYTHON = """
import functools, json, sys, time, exir, pandas, pyarrow
name, keywords = sys.argv[1], json.loads(sys.argv[2])
started = time.perf_counter()
functools.reduce(getattr, name.split(), exir)(**keywords)
print(time.perf_counter() - started)
"""


def write_collection(folder: Path, data: Path, size: Size) -> None:
    """Documents are stretches of real text, and queries a few words from one of them."""
    texts = (own["text"] for name in ("dl19", "scifact", "cranfield") for own in records(data / name / "docs.jsonl.gz"))
    words, draw = " ".join(texts).split(), random.Random(0)
    starts = [draw.randrange(len(words) - 2 * size.words) for _ in range(size.documents)]
    documents = (
        " ".join(words[start : start + draw.randint(size.words // 2, size.words * 3 // 2)]) for start in starts
    )
    folder.mkdir(exist_ok=True)
    (folder / "docs.tsv").write_text("".join(f"d{number}\t{text}\n" for number, text in enumerate(documents)))
    queries: set[str] = set()
    while len(queries) < size.queries:
        near = re.findall(r"[a-z]{4,}", " ".join(words[(start := draw.choice(starts)) : start + 30]))
        queries.add(" ".join(draw.sample(near, min(len(near), draw.randint(2, 6)))) or "water")
    (folder / "topics.tsv").write_text("".join(f"{number}\t{text}\n" for number, text in enumerate(sorted(queries))))
    for number in range(size.runs + 1):
        exir(f"search --ranker bm25:b={0.75 - number / 20} --depth {size.depth} --output run{number}.trec", folder)


def jobs(folder: Path, size: Size) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each job's command, and its options as keywords."""
    query, _, doc, *_ = (folder / "run0.trec").read_text().split(maxsplit=3)
    run, releases = {"run": "run0.trec"}, {"baseline": "run0.trec", "run": "run1.trec"}
    deep, few = {**run, "depth": size.depth}, {**run, "depth": size.depth // 10}
    exir(f"dataset perturb --run run0.trec --depth {size.depth // 10} --output edits.jsonl", folder)
    return {
        "index": ("index", {"index": "kept"}),
        "search": ("search", {"depth": size.depth}),
        "axioms": ("axioms", {"run": [f"run{number}.trec" for number in range(size.runs)]}),
        "compare": ("compare", {**releases, "depth": size.depth}),
        "check": ("check", {**releases, "depth": size.depth}),
        "explain": ("explain", {**run, "query": query}),
        "explain --method occlusion": (
            "explain",
            {**run, "query": query, "doc": doc, "method": "occlusion", "ranker": "bm25"},
        ),
        "explain --method multiplex": ("explain", {**deep, "query": query, "method": "multiplex"}),
        "pairs": ("pairs", {**run, "depth": size.depth // 5}),
        "rerank": ("rerank", deep),
        "fit": ("fit", deep),
        "dataset mine": ("dataset mine", {**deep, "cap": 20}),
        "dataset perturb": ("dataset perturb", few),
        "dataset abnirml": ("dataset abnirml", few),
        "dataset ares": ("dataset ares", {"documents": size.documents // 10}),
        "probe": ("probe", {"dataset": "edits.jsonl", "ranker": "bm25"}),
    }


def by_command(command: str, keywords: dict[str, Any], folder: Path) -> Timed:
    for name, value in keywords.items():
        values = " ".join(map(str, value if isinstance(value, list) else [value]))
        command += f" {values}" if name == "dataset" else f" --{name} {values}"
    return exir(command, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=PROJECT / "../shared", help="the folder with data/")
    parser.add_argument(
        "--python", action="store_true", help="also time each through the module, which must be installed"
    )
    arguments = parser.parse_args()
    usual = Size()
    sizes = {"usual": usual} | {axis: replace(usual, **{axis: 10 * value}) for axis, value in vars(usual).items()}
    cells: dict[str, list[str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for axis, size in sizes.items():
            folder = Path(scratch) / axis
            write_collection(folder, arguments.shared.resolve() / "data", size)
            for name, (command, keywords) in jobs(folder, size).items():
                if axis == "runs" and command != "axioms":
                    cells[name].append("")
                    continue
                done = by_command(command, keywords, folder)
                cell = f"{done.seconds:.2f}"
                if arguments.python:
                    in_python = timed([sys.executable, "-c", IN_PYTHON, command, json.dumps(keywords)], folder)
                    cell += f" / {float(in_python.out):.2f}"
                cells.setdefault(name, []).append(f"{cell} ({done.megabytes:.0f})")
    row("Command", *sizes)
    for name, own in cells.items():
        row(f"`{name}`", *own)


if __name__ == "__main__":
    main()

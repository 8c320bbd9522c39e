"""Counts how often exir makes a claim about noise, and about real rankers. Needs a build with `--features models`."""

import argparse
import gzip
import random
import re
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import PROJECT, exir, report, row

CROSS_ENCODER = "hf:cross-encoder/ms-marco-MiniLM-L6-v2"
WITH_A_RANKER = ("occlusion", "shapley", "lirme", "exs", "rationales", "alignment", "edit", "query-terms")
WITH_A_RUN = ("intent", "multiplex", "equivalent", "additive", "rarity")
FEWER_SAMPLES = {"exs": "--samples 200", "shapley": "--samples 20"}
HASHING_RANKER = """
import json, sys, zlib, hashlib
for line in sys.stdin:
    request = json.loads(line)
    texts = [(sys.argv[1] + request["query"] + "\\0" + text).encode() for text in request["documents"]]
    print(json.dumps({"scores": [zlib.crc32(hashlib.md5(text).digest()) / 2**32 for text in texts]}), flush=True)
"""

Candidates = dict[str, list[str]]


def candidates(run: Path) -> Candidates:
    found: Candidates = {}
    with gzip.open(run, "rt") if run.suffix == ".gz" else run.open() as lines:
        for query, _, doc, *_ in map(str.split, lines):
            found.setdefault(query, []).append(doc)
    return found


def write_random(run: Path, ranked: Candidates, queries: list[str], draw: random.Random) -> None:
    run.write_text("".join(f"{query} Q0 {doc} 0 {draw.random()} r\n" for query in queries for doc in ranked[query]))


def collections(data: Path, scratch: Path) -> dict[str, tuple[Path, str, Candidates]]:
    """Each one's folder, the option that names its index, and BM25's candidates."""
    exir("demo", scratch)
    found = {}
    for name, folder, run in (("demo", scratch / "exir-demo", "bm25.trec"), ("dl19", data / "dl19", "bm25.trec.gz")):
        index = f"--index {scratch}/{name}.index"
        exir(f"index {index}", folder)
        found[name] = folder, index, candidates(folder / "runs" / run)
    return found


def names_an_axiom(found: Any) -> bool:
    words = set(re.findall(r"[\w-]+", " ".join(found["summary"])))
    return any(axiom["name"] in words for axiom in found["runs"][0]["axioms"])


def axioms(data: Path, scratch: Path, trials: int) -> None:
    """Summaries of random runs, alone and in pairs, that name an axiom."""
    for name, (folder, index, ranked) in collections(data, scratch).items():
        for size in (5, 15, len(ranked)):
            counts = []
            for runs in ([scratch / "first"], [scratch / "first", scratch / "second"]):
                draw, named = random.Random(f"{name} {size} {len(runs)}"), 0
                for _ in range(trials):
                    queries = draw.sample(sorted(ranked), size)
                    for run in runs:
                        write_random(run, ranked, queries, draw)
                    named += names_an_axiom(report(f"axioms {index} --run {' '.join(map(str, runs))}", folder))
                counts.append(f"{named} of {trials}")
            row(name, size, *counts)


def beats_random(arguments: str, folder: Path) -> bool | None:
    """None where the method has nothing to explain, as in a passage of one sentence."""
    try:
        return bool(report(f"explain {arguments}", folder)["beats_random"])
    except RuntimeError as error:
        if "fewer than 2 parts" in str(error):
            return None
        raise


def share(outcomes: list[bool | None]) -> str:
    return f"{outcomes.count(True)} of {len(outcomes) - outcomes.count(None)}"


def by_ranker(method: str, rankers: list[str], collection: tuple[Path, str, Candidates], scratch: Path) -> str:
    """Each ranker re-ranks another query's top 20. Its first result is explained, or its tenth is edited."""
    (folder, index, ranked), outcomes = collection, []
    for trial, ranker in enumerate(rankers):
        query = sorted(ranked)[trial % len(ranked)]
        write_random(scratch / "few", {query: ranked[query][:20]}, [query], random.Random(0))
        subject = f"{index} --ranker {shlex.quote(ranker)}"
        exir(f"search {subject} --run {scratch}/few --output {scratch}/run", folder)
        order = candidates(scratch / "run")[query]
        doc = "" if method == "query-terms" else f"--doc {order[:10][-1] if method == 'edit' else order[0]}"
        samples = FEWER_SAMPLES.get(method, "")
        arguments = f"{subject} --run {scratch}/run --query {query} {doc} --method {method} {samples}"
        outcomes.append(beats_random(arguments, folder))
    return share(outcomes)


def methods(data: Path, scratch: Path, trials: int) -> None:
    """Explanations that beat random on DL19: of noise, of BM25 and of the cross-encoder."""
    collection = collections(data, scratch)["dl19"]
    folder, index, ranked = collection
    (scratch / "hash.py").write_text(HASHING_RANKER)
    hashing = [f"cmd:{sys.executable} -S {scratch}/hash.py {salt}" for salt in range(trials)]
    for method in WITH_A_RANKER:
        rankers = (hashing, ["bm25"] * len(ranked), [CROSS_ENCODER] * 10)
        row(method, *(by_ranker(method, each, collection, scratch) for each in rankers))

    queries, draw = sorted(ranked), random.Random(0)
    exir(f"search {index} --run runs/bm25.trec.gz --ranker {CROSS_ENCODER} --output {scratch}/cross", folder)
    for method in WITH_A_RUN:
        subjects = ["--qrels"] if method == "rarity" else [f"--query {query}" for query in queries]
        noise = []
        for trial in range(trials):
            write_random(scratch / "random", ranked, queries, draw)
            subject = subjects[trial % len(subjects)]
            noise.append(beats_random(f"{index} --run {scratch}/random --method {method} {subject}", folder))
        real = [
            [beats_random(f"{index} --run {run} --method {method} {subject}", folder) for subject in subjects]
            for run in ("runs/bm25.trec.gz", scratch / "cross")
        ]
        row(method, share(noise), *map(share, real))


def main() -> None:
    tables = {table.__name__: table for table in (axioms, methods)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--shared", type=Path, default=PROJECT / "../shared", help="the folder with data/")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tables[arguments.table](arguments.shared.resolve() / "data", Path(scratch), arguments.trials)


if __name__ == "__main__":
    main()

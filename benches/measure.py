"""Measures speed and memory, and prints the rows of the tables in docs/performance.md."""

import argparse
import gzip
import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from harness import PROJECT, Timed, exir, row, timed
from scaling import Size, write_collection

PEER_AXIOMS = (
    "TFC1,TFC3,M-TDC,LEN-M-TDC,LNC1,TF-LNC,LB1,REG,ANTI-REG,AND,LEN-AND,M-AND,LEN-M-AND,"
    "DIV,LEN-DIV,PROX1,PROX2,PROX3,PROX4,PROX5"
)


def workload(*arguments: str) -> Timed:
    if not (program := os.environ.get("EXIR_WORKLOADS")):
        build = ["cargo", "build", "--release", "--bench", "workloads", "--message-format", "json"]
        built = map(json.loads, subprocess.check_output(build, cwd=PROJECT, text=True).splitlines())
        program = next(part["executable"] for part in built if part.get("target", {}).get("name") == "workloads")
    return timed([str(program), *arguments])


def figure(pattern: str, text: str) -> float:
    if not (found := re.search(pattern, text)):
        raise RuntimeError(f"no {pattern} in {text}")
    return float(found[1])


def peers(shared: Path, python: str, scratch: Path) -> None:
    dl19, table = shared / "data/dl19", scratch / "verdicts.tsv"
    inputs = f"--docs docs.jsonl.gz --topics topics.tsv --run runs/bm25.trec.gz --depth 100 --out {table}"
    theirs = timed([python, str(shared / "peer/ir_axioms_driver.py"), *shlex.split(inputs)], dl19)
    their_rate = figure(r"(\d+) pairs/s", theirs.out)
    our_rate = json.loads(workload("axioms", str(dl19), PEER_AXIOMS).out)["pairs_per_second"]
    row("Axioms, pairs a second", f"{their_rate:,.0f}", f"{our_rate:,}", f"{our_rate / their_rate:.0f}×")

    theirs, ours = timed([python, str(shared / "peer/sklearn_forest.py"), str(table)]), workload("forest", str(table))
    for scope, found in json.loads(ours.out).items():
        seconds = figure(scope + r".* ([\d.]+) CPU s", theirs.out)
        row(
            f"Forest, {scope}, a fit",
            f"{seconds:.3f} s",
            f"{found['seconds']:.4f} s",
            f"{seconds / found['seconds']:.0f}×",
        )
        row("Its accuracy", figure(scope + r".*fidelity ([\d.]+)", theirs.out), found["accuracy"], "")
    row("Forests' memory", f"{theirs.megabytes:.0f} MB", f"{ours.megabytes:.0f} MB", "")


def job(name: str, arguments: str, folder: Path) -> None:
    done = exir(f"{arguments} --threads 2", folder)
    row(name, f"{done.seconds:.{1 + (done.seconds < 1)}f} s", f"{done.megabytes:.0f} MB")


def jobs(shared: Path, scratch: Path) -> None:
    dl19, scifact = shared / "data/dl19", shared / "data/scifact"
    job("`axioms`, one dl19 run", "axioms --run runs/splade.trec.gz --qrels", dl19)
    runs = sorted(f"runs/{path.name}" for path in (dl19 / "runs").iterdir() if "UNH_exDL" not in path.name)
    job(f"`axioms`, the {len(runs)} dl19 runs that have text", f"axioms --qrels --run {' '.join(runs)}", dl19)
    job("`check`, 100 SciFact queries", "check --baseline runs/bm25-1000.trec.gz --run runs/bm25.trec.gz", scifact)
    paper = "axioms --run runs/bm25-1000.trec.gz --protocol paper --axioms classic"
    job("The paper's experiment on SciFact", paper, scifact)
    for cap in (150, 1500):
        made = f"dataset mine --run runs/bm25.trec.gz --cap {cap} --output {scratch}/mined"
        job(f"`dataset mine` on dl19, `--cap {cap}`", made, dl19)
        print(f"  {sum(1 for _ in (scratch / 'mined').open()):,} instances")

    for count in (2000, 20_000):
        write_collection(scratch / "log", shared / "data", Size(queries=count, depth=10, documents=30_000))
        job(f"`axioms`, {count:,} queries at depth 10", "axioms --run run0.trec", scratch / "log")
        job("`check` of those", "check --baseline run0.trec --run run1.trec", scratch / "log")
    write_collection(scratch / "deep", shared / "data", Size(queries=200, depth=1000, documents=30_000))
    job("`rerank --depth 1000`, 200 queries", "rerank --run run0.trec --depth 1000", scratch / "deep")
    results = map(str.split, (scratch / "deep/run1.trec").read_text().splitlines())
    (scratch / "deep/qrels.txt").write_text(
        "".join(f"{own[0]} 0 {own[2]} {int(int(own[3]) < 10)}\n" for own in results)
    )
    job("The same with `--learn`", "rerank --run run0.trec --depth 1000 --learn --qrels", scratch / "deep")
    write_collection(scratch / "long", shared / "data", Size(queries=5, depth=50, documents=50, words=20_000))
    multiplex = "explain --run run0.trec --query 0 --method multiplex"
    job("`multiplex`, 50 documents of 20,000 words", multiplex, scratch / "long")

    with gzip.open(scifact / "docs.jsonl.gz", "rt") as file:
        words = [word for line in file for word in json.loads(line)["text"].split()]
    documents = (f"{number}\t{' '.join(words[number * 9000 :][:100_000])}\n" for number in range(100))
    (scratch / "docs.tsv").write_text("".join(documents))
    queries = (list(dict.fromkeys(words[number * 50_000 :][:5000]))[:250] for number in range(10))
    (scratch / "topics.tsv").write_text(
        "".join(f"{number}\t{' '.join(query)}\n" for number, query in enumerate(queries))
    )
    exir("search --output run", scratch)
    job("`axioms`, 10 queries of 250 words on 100 documents of 100,000", "axioms --run run", scratch)


def scale(share: float, scratch: Path) -> None:
    documents, queries = int(8_841_823 * share), int(6980 * share)
    workload("generate", str(scratch), str(documents), str(queries))
    job(f"`index`, {documents:,} passages", "index --language en", scratch)
    job(f"`search`, {queries:,} queries to depth 1,000", "search --index exir.index --output run", scratch)
    job("`axioms` on that run, with the index", "axioms --index exir.index --run run", scratch)
    job("The same from the raw files", "axioms --language en --run run", scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=("peers", "jobs", "scale"))
    parser.add_argument("--shared", type=Path, default=PROJECT / "../shared", help="the folder with data/ and peer/")
    parser.add_argument("--python", default="python3", help="a Python that has the peers installed")
    parser.add_argument("--share", type=float, default=1.0, help="of MS MARCO's size, for scale")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.table == "peers":
            peers(arguments.shared.resolve(), arguments.python, Path(scratch))
        elif arguments.table == "jobs":
            jobs(arguments.shared.resolve(), Path(scratch))
        else:
            scale(arguments.share, Path(scratch))


if __name__ == "__main__":
    main()

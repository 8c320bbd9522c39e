"""Times the Python module beside ir_axioms and the command, and prints the rows of docs/performance.md."""

import argparse
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import exir
from harness import PROJECT, row, timed
from harness import exir as command
from measure import PEER_AXIOMS

REPEATS = 5


def seconds(work: Callable[[], object]) -> float:
    """The median of a few runs."""

    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return float(np.median([once() for _ in range(REPEATS)]))


def read_run(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep=r"\s+", names=["qid", "Q0", "docno", "rank", "score", "tag"], dtype={"docno": str})


def delay_of_ctrl_c(work: Callable[[], object], after: float) -> float:
    timer, started = threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT)), time.perf_counter()
    timer.start()
    try:
        work()
    except KeyboardInterrupt:
        return time.perf_counter() - started - after
    timer.cancel()
    raise RuntimeError("the work ended before it was interrupted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=PROJECT / "../shared", help="the folder with data/ and peer/")
    parser.add_argument("--python", default="python3", help="a Python that has the peers installed")
    arguments = parser.parse_args()
    dl19 = arguments.shared.resolve() / "data/dl19"
    documents = pd.read_json(dl19 / "docs.jsonl.gz", lines=True, dtype={"id": str})
    topics = pd.read_csv(dl19 / "topics.tsv", sep="\t", names=["qid", "query"])
    run = read_run(dl19 / "runs/bm25.trec.gz")

    with tempfile.TemporaryDirectory() as scratch:
        inputs = f"--docs docs.jsonl.gz --topics topics.tsv --run runs/bm25.trec.gz --depth 100 --out {scratch}/theirs"
        theirs = timed([arguments.python, str(dl19 / "../../peer/ir_axioms_driver.py"), *shlex.split(inputs)], dl19)
        row("ir_axioms, files to a table", f"{theirs.seconds:.2f} s")
        for threads in (1, 2):
            line = (
                f"pairs --run runs/bm25.trec.gz --axioms {PEER_AXIOMS} --no-stem --stopwords none --threads {threads}"
            )
            printed = seconds(lambda: command(f"{line} --output {scratch}/ours.tsv", dl19))  # noqa: B023
            options: dict[str, Any] = {"no_stem": True, "stopwords": "none", "threads": threads, "axioms": PEER_AXIOMS}
            ours = seconds(lambda: exir.pairs(run, collection=documents, topics=topics, **options))  # noqa: B023
            row(f"The command, {threads} threads", f"{printed:.2f} s", f"{theirs.seconds / printed:.0f}×")
            row(f"Frames to a frame, {threads} threads", f"{ours:.2f} s", f"{theirs.seconds / ours:.0f}×")

    collection, rng = exir.Collection(documents), np.random.default_rng(0)
    ids = np.concatenate([rng.choice(documents["id"].to_numpy(), 1000, replace=False) for _ in range(1000)])
    million = pd.DataFrame({"qid": np.repeat(np.arange(1000), 1000), "docno": ids, "score": rng.random(len(ids))})
    asked = dict.fromkeys(range(1000), "what is a word")
    top_pairs = seconds(
        lambda: exir.pairs(million, collection=collection, topics=asked, trust_topics=True, depth=2, axioms="TFC1")
    )
    row("A million rows to their first pairs", f"{top_pairs:.2f} s")

    runs = [read_run(path) for path in sorted((dl19 / "runs").glob("tirex-*"))]
    delays = [
        delay_of_ctrl_c(lambda: exir.axioms(runs, collection=documents, topics=topics), after)
        for after in (0.05, 0.1, 0.2, 0.4, 0.8)
    ]
    row("Ctrl-C, the longest of five", f"{max(delays):.2f} s")
    row(
        "Python, with `import exir`",
        f"{seconds(lambda: subprocess.check_call([sys.executable, '-c', 'import exir'])):.2f} s",
    )
    row(
        "The same for ir_axioms",
        f"{seconds(lambda: subprocess.check_call([arguments.python, '-c', 'import ir_axioms.axiom'])):.2f} s",
    )


if __name__ == "__main__":
    main()

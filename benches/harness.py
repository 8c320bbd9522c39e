"""Runs programs for the measurements, and times them."""

import argparse
import gzip
import json
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
EXIR = os.environ.get("EXIR", str(PROJECT / "target/release/exir"))


@dataclass
class Timed:
    out: str
    err: str
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of resident memory, less mapped files. Linux only."""


def private_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon:")) / 1024


def timed(command: list[str], folder: Path = PROJECT) -> Timed:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=err)
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, private_megabytes(process.pid))
            time.sleep(0.005)
        seconds, (_, status, usage) = time.perf_counter() - started, ended
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode not in (0, 1):
            raise RuntimeError(f"{shlex.join(command)}\n{err.read()}")
        return Timed(out.read(), err.read(), seconds, usage.ru_utime + usage.ru_stime, peak)


def exir(arguments: str, folder: Path) -> Timed:
    return timed([EXIR, *shlex.split(arguments)], folder)


def report(arguments: str, folder: Path) -> Any:
    return json.loads(exir(f"{arguments} --format json", folder).out)


def records(path: Path) -> list[Any]:
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_table(description: str, *tables: Callable[[Path, Path], None]) -> None:
    """Calls the table that the command line names, with the folder of the data and one for scratch files."""
    by_name = {table.__name__: table for table in tables}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("table", choices=by_name)
    parser.add_argument("--shared", type=Path, default=PROJECT / "../shared", help="the folder with data/")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        by_name[arguments.table](arguments.shared.resolve() / "data", Path(scratch))

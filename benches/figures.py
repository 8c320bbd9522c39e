"""Prints the rows of the manual's tables of results. Needs a build with `--features models`."""

import json
import os
from itertools import combinations
from pathlib import Path
from statistics import mean
from typing import Any

from harness import Timed, exir, print_table, report, row

BI_ENCODER = "hf:sentence-transformers/all-MiniLM-L6-v2"
CROSS_ENCODER = "hf:cross-encoder/ms-marco-MiniLM-L6-v2"
COLBERT = "hf:colbert-ir/colbertv2.0"
SETS = ("--axioms classic", "", f"--vectors {BI_ENCODER}")


def fidelity(data: Path, scratch: Path) -> None:
    names = ("splade", "tasb", "ada2", "repllama", "bm25")
    runs = [(f"dl19 {name}", data / "dl19", f"runs/{name}.trec.gz") for name in names]
    for name in ("cranfield", "scifact"):
        (scratch / "topics").write_text(
            "".join((data / name / "topics.tsv").read_text().splitlines(keepends=True)[:100])
        )
        exir(
            f"search --topics {scratch}/topics --ranker {BI_ENCODER} --exhaustive --output {scratch}/{name}",
            data / name,
        )
        runs.append((f"{name} MiniLM", data / name, f"{scratch}/{name}"))
    for name, folder, run in runs:
        found = [report(f"axioms --run {run} {axioms}", folder)["runs"][0]["fidelity"] for axioms in SETS]
        widest = found[0]["score_diff"]["bins"][-1]["fidelity"]
        row(name, *(each["query"]["mean"] for each in found), found[1]["shuffled"], widest)
    print(exir(f"rerank --run runs/bm25.trec.gz --learn --qrels --output {scratch}/learned", data / "dl19").err)


def paper(data: Path, _scratch: Path) -> None:
    arguments = "axioms --run runs/bm25-1000.trec.gz --protocol paper --axioms classic"
    found = report(arguments, data / "scifact")["runs"][0]["fidelity"]
    for scope in ("query", "rank_diff", "score_diff", "query_rank_diff", "query_score_diff"):
        row(scope, found[scope]["mean"], found[scope].get("shuffled", found["shuffled"]))


def probes(data: Path, scratch: Path) -> None:
    mined = "mine --axioms TFC1,TFC2,M-TDC --form strict --length-margin 10 --cap 0"
    made = [
        exir(f"dataset {make} --run runs/bm25.trec.gz", data / "dl19").out
        for make in (mined, "perturb --depth 20 --axioms LNC2")
    ]
    (scratch / "dataset").write_text("".join(made))
    for ranker in ("bm25", "ql", CROSS_ENCODER):
        scores = {
            axiom["name"]: axiom["score"] for axiom in report(f"probe dataset --ranker {ranker}", scratch)["axioms"]
        }
        row(ranker, *(scores[name] for name in ("TFC1", "TFC2-triple", "M-TDC", "LNC2")))


def explained(arguments: str, folder: Path) -> list[Timed]:
    """Nothing for a passage of one sentence, which has no rationale to choose."""
    try:
        return [exir(arguments, folder)]
    except RuntimeError as error:
        if "fewer than 2 parts" in str(error):
            return []
        raise


def methods(data: Path, scratch: Path) -> None:
    dl19, index = data / "dl19", f"--index {scratch}/index"
    exir(f"index {index}", dl19)
    queries = [line.split("\t")[0] for line in (dl19 / "topics.tsv").read_text().splitlines()]
    for method in ("intent", f"multiplex --vectors {BI_ENCODER}"):
        found = [
            report(f"explain {index} --run runs/tasb.trec.gz --query {query} --method {method}", dl19)
            for query in queries
        ]
        row(
            method.split()[0],
            *(mean(each["faithfulness"][0][key] for each in found) for key in ("value", "random", "query_alone")),
        )


def passages(data: Path, scratch: Path) -> None:
    """The seconds are the mean CPU time of the first five passages, each with no kept scores."""
    dl19, index = data / "dl19", f"--index {scratch}/index"
    exir(f"index {index}", dl19)
    os.environ["EXIR_CACHE"] = str(scratch)
    exir(f"search {index} --run runs/bm25.trec.gz --depth 20 --ranker {CROSS_ENCODER} --output {scratch}/run", dl19)
    best = [line.split() for line in (scratch / "run").read_text().splitlines() if line.split()[3] == "1"]
    black_box = ("occlusion", "shapley --samples 10", "lirme", "exs --samples 200", "rationales")
    for method in (*black_box, "gradients", "deepshap", "attention", "kernels", "maxsim"):
        ranker = COLBERT if method == "maxsim" else CROSS_ENCODER
        subject, done = f"explain {index} --run {scratch}/run --ranker {ranker} --method {method} --format json", []
        for number, line in enumerate(best):
            os.environ["EXIR_CACHE"] = str(scratch / f"{number}-{method}" if number < 5 else scratch)
            done += explained(f"{subject} --query {line[0]} --doc {line[2]}", dl19)
        found = [json.loads(each.out) for each in done]
        tests = [
            mean(test[key] for each in found for test in each["faithfulness"] if test["measure"] == measure)
            for measure in ("comprehensiveness", "sufficiency")
            for key in ("value", "random")
        ]
        beats = f"{sum(each['beats_random'] for each in found)} of {len(found)}"
        cost = round(mean(each["calls"] for each in found)), mean(each.cpu_seconds for each in done[:5])
        row(method, *tests, beats, *cost)


def judge(data: Path, scratch: Path) -> None:
    """Every pair of dl19's published runs that the judgments tell apart, checked without them in both directions."""
    dl19 = data / "dl19"
    exir(f"index --index {scratch}/index", dl19)
    runs = sorted(path for path in (dl19 / "runs").iterdir() if not path.name.startswith("control"))

    def checked(baseline: Path, run: Path, options: str) -> Any:
        try:
            return report(f"check --index {scratch}/index --baseline {baseline} --run {run} {options}", dl19)
        except RuntimeError:
            return None

    pairs = refused = wrong = large = upgrades = downgrades = 0
    for first, second in combinations(runs, 2):
        judged = checked(first, second, "--qrels --axioms M-AND --depth 10")
        refused += judged is None
        if judged is None or not judged["effectiveness"]["significant"]:
            continue
        gap = judged["effectiveness"]["candidate"] - judged["effectiveness"]["baseline"]
        worse, better = (first, second) if gap > 0 else (second, first)
        up = checked(worse, better, f"--judge {CROSS_ENCODER}")
        pairs, wrong = pairs + 1, wrong + (up is not None and up["judge"]["verdict"] == "worse")
        if abs(gap) >= 0.1:
            down = checked(better, worse, f"--judge {CROSS_ENCODER}")
            large += 1
            upgrades += up is not None and up["passed"]
            downgrades += down is not None and not down["passed"]
    row("Refused", "Told apart", "Called the wrong way", "Gap of .1", "Upgrades passed", "Downgrades failed")
    row(refused, pairs, wrong, large, upgrades, downgrades)


if __name__ == "__main__":
    print_table(__doc__, fidelity, paper, probes, methods, passages, judge)

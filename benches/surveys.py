"""Prints the manual's tables of triggers, the selector, ARES and answers. Needs a build with `--features models`."""

import json
from pathlib import Path
from typing import Any

from harness import exir, print_table, records, report, row

CROSS_ENCODER = "hf:cross-encoder/ms-marco-MiniLM-L6-v2"
QUESTIONS = {
    "COH1": "coherence_stylistic",
    "COV1": "coverage_broad",
    "COV2": "coverage_broad",
    "COV3": "coverage_deep",
    "CONS1": "consistency_internal",
    "CONS2": "consistency_internal",
    "CORR1": "correctness_topical",
    "CLAR2": "coherence_stylistic",
}


def explained(method: str, folder: Path, run: str, depth: int, scratch: Path) -> Any:
    """The cross-encoder re-ranks a run, and is explained."""
    topics = "".join((folder / "topics.tsv").read_text().splitlines(keepends=True)[:120])
    (scratch / "topics").write_text(topics)
    subject = f"--topics {scratch}/topics --ranker {CROSS_ENCODER}"
    exir(f"search {subject} --run {run} --depth {depth} --output {scratch}/run", folder)
    return report(f"explain {subject} --run {scratch}/run --method {method}", folder)


def trigger(data: Path, scratch: Path) -> None:
    found = explained("trigger", data / "dl19", "runs/bm25.trec.gz", 100, scratch)
    for own, test in zip(found["triggers"], found["faithfulness"]):
        row(own["words"], test["value"], test["random"], own["ranks"], own["random_ranks"], test["p"], test["trials"])


def selector(data: Path, scratch: Path) -> None:
    found = explained("selector", data / "scifact", "runs/bm25.trec.gz", 20, scratch)
    for own in found["selections"]:
        row(*own.values())
    print(*found["summary"], found["faithfulness"])


def ares(data: Path, scratch: Path) -> None:
    """How often a search ranks a document higher for one query of its pair, by the vote with RANK and without."""
    for name in ("dl19", "scifact"):
        pairs = [json.loads(line) for line in exir("dataset ares --documents 2000", data / name).out.splitlines()]
        sides = ("preferred", "other")
        topics = (f"{side}{at}\t{pair[side]}\n" for at, pair in enumerate(pairs) for side in sides)
        (scratch / "topics").write_text("".join(topics))
        results = map(str.split, exir(f"search --topics {scratch}/topics --depth 100", data / name).out.splitlines())
        ranks = {(query, doc): int(rank) for query, _, doc, rank, *_ in results}
        leads = [
            ranks.get((f"other{at}", pair["doc"]), 101) - ranks.get((f"preferred{at}", pair["doc"]), 101)
            for at, pair in enumerate(pairs)
        ]
        votes = [sum(pair["axioms"].values()) - pair["axioms"]["RANK"] for pair in pairs]
        counts = [
            [sum(side * lead > 0 for lead in own) for side in (1, -1)]
            for own in (leads, [*map(int.__mul__, leads, votes)])
        ]
        row(name, len(pairs), *counts[0], *counts[1])


def answers(data: Path, scratch: Path) -> None:
    folder = data / "answers"
    topics, responses = (records(folder / f"{name}.jsonl.gz") for name in ("topics", "responses"))
    passages = {topic["topic"]: topic["references_texts"] for topic in topics}
    lines = (
        json.dumps({"id": own["response"], "text": own["text"], "passages": passages[own["topic"]]})
        for own in responses
    )
    (scratch / "answers.jsonl").write_text("\n".join(lines))
    subject = (
        f"axioms --docs {scratch}/answers.jsonl --topics topics.jsonl.gz --axioms answers --qrels ratings.jsonl.gz"
    )
    found = {
        (question, form): report(f"{subject} --qrels-grade-field {question}_gold --form {form}", folder)["axioms"]
        for question in {*QUESTIONS.values(), "quality_overall"}
        for form in ("relaxed", "strict")
    }

    def cell(name: str, question: str, form: str) -> str:
        own = next(axiom for axiom in found[question, form] if axiom["name"] == name)
        if own["too_few"]:
            return f"decides {own['decides']}"
        rate, low, high = (f"{value:.2f}".lstrip("0") for value in (own["agreement"], *own["interval"]))
        return f"{rate}{'*' * own['significant']} ({low} to {high}) of {own['decides']:,}"

    for name, question in QUESTIONS.items():
        asked = ((question, "relaxed"), (question, "strict"), ("quality_overall", "strict"))
        row(name, f"`{question}`", *(cell(name, *each) for each in asked))


if __name__ == "__main__":
    print_table(__doc__, trigger, selector, ares, answers)

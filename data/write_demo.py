"""Writes the demo's runs, releases and features from its documents. It needs an `exir` that has the feature `models`."""

from __future__ import annotations

import csv
import json
import subprocess
from pathlib import Path

DEMO = Path(__file__).parent / "demo"
MINILM = "hf:sentence-transformers/all-MiniLM-L6-v2"
INDEXED = 400
BOOST_A_YEAR = 0.02
ROWS_A_QUERY = 20

Scores = dict[tuple[str, str], float]


def search(output: str, *options: str, documents: str | None = None) -> None:
    command = ["exir", "search", "--depth", "50", *options, "--output", output]
    subprocess.run(command, cwd=DEMO, input=documents, text=True, check=True)


def scores(run: str) -> Scores:
    return {(line[0], line[2]): float(line[4]) for line in map(str.split, run.splitlines())}


def rescored(*options: str) -> Scores:
    command = ["exir", "search", "--run", "runs/minilm.trec", *options]
    return scores(subprocess.run(command, cwd=DEMO, capture_output=True, text=True, check=True).stdout)


def write_boosted(dense: Scores, years: dict[str, int]) -> None:
    newest = max(years.values())
    boosted = {pair: score - BOOST_A_YEAR * (newest - years[pair[1]]) for pair, score in dense.items()}
    with (DEMO / "releases/boosted.trec").open("w") as out:
        for query in dict.fromkeys(query for query, _ in dense):
            ranked = sorted((pair for pair in boosted if pair[0] == query), key=lambda pair: -boosted[pair])
            out.writelines(
                f"{query} Q0 {pair[1]} {rank} {boosted[pair]:.6f} boosted\n" for rank, pair in enumerate(ranked, 1)
            )


def write_features(name: str, columns: dict[str, Scores], pairs: list[tuple[str, str]]) -> None:
    with (DEMO / name).open("w", newline="") as out:
        rows = csv.writer(out, lineterminator="\n")
        rows.writerow(["qid", "docno", *columns])
        rows.writerows([*pair, *(f"{column.get(pair, 0):.4g}" for column in columns.values())] for pair in pairs)


def main() -> None:
    lines = (DEMO / "docs.jsonl").read_text().splitlines(keepends=True)
    documents = {document["id"]: document for document in map(json.loads, lines)}
    search("runs/bm25.trec")
    search("runs/bm25-no-stemmer.trec", "--no-stem")
    search("runs/minilm.trec", "--ranker", MINILM, "--exhaustive")
    search("releases/int8.trec", "--ranker", f"int8={MINILM}#precision=int8", "--exhaustive")
    search(
        "releases/reindexed.trec", "--ranker", MINILM, "--exhaustive", "--docs", "-", documents="".join(lines[:INDEXED])
    )

    dense = scores((DEMO / "runs/minilm.trec").read_text())
    write_boosted(dense, {doc: document["year"] for doc, document in documents.items()})
    judged = map(str.split, (DEMO / "qrels.txt").read_text().splitlines())
    columns = {
        "label": {(line[0], line[2]): float(line[3]) for line in judged},
        "bm25": rescored(),
        "bm25_title": rescored("--text-field", "title"),
        "minilm": dense,
        "year": {pair: documents[pair[1]]["year"] for pair in dense},
        "words": {pair: len(documents[pair[1]]["text"].split()) for pair in dense},
    }
    queries = dict.fromkeys(query for query, _ in dense)
    pairs = [pair for query in queries for pair in sorted([pair for pair in dense if pair[0] == query][:ROWS_A_QUERY])]
    write_features("features.csv", columns, pairs)
    write_features("releases/features-without-minilm.csv", {**columns, "minilm": {}}, pairs)


if __name__ == "__main__":
    main()

"""A function for each command. A keyword that is left out has the default of its option."""

from __future__ import annotations

import json
import pathlib
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from . import _tables
from ._call import call
from ._reports import Catalog, Comparison, Diagnosis, Explanation, Fitted, Gate, Probing, Report

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    import pandas as pd
    from typing_extensions import Unpack

    from ._keywords import (
        Axioms,
        ComparisonOptions,
        Names,
        Path,
        Ranker,
        Rankers,
        Run,
        Runs,
        SourceOptions,
        StudyOptions,
        Table,
    )
    from .dataset import Dataset

R = TypeVar("R", bound=Report)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    """A function's arguments as keywords, from its `locals()`."""
    return {**{name: value for name, value in values.items() if name != "options"}, **values.get("options", {})}


def _report(kind: type[R], command: str, values: dict[str, Any]) -> R:
    keywords = _given(values)
    output = keywords.pop("output", None)
    report = kind(call(command, keywords))
    if output is not None:
        report.save(output)
    return report


def axioms(
    run: Runs | None = None,
    *,
    ranker: Ranker | None = None,
    reference: Ranker | None = None,
    group_by: Names | None = None,
    common_candidates: bool | None = None,
    protocol: Literal["held-out", "disjoint", "paper"] | None = None,
    ties: Literal["drop", "keep"] | None = None,
    drop_importance: bool | None = None,
    relevance_level: float | None = None,
    output: Path | None = None,
    **options: Unpack[StudyOptions],
) -> Diagnosis:
    """Which axioms does a run follow, and how much of its order do they explain?

    `run` is a table, a path, `{qid: {docno: score}}` or a ranx run. A dict or a list of those compares them.
    A table with the columns `query` and `text` needs no `topics` and no `collection`. `features` and a `ranker`
    such as "trees:model.txt" need no run. With `qrels` and no run, it holds the axioms against the judgments.
    """
    return _report(Diagnosis, "axioms", locals())


def compare(
    baseline: Run | None = None,
    run: Run | None = None,
    *,
    baseline_ranker: Ranker | None = None,
    output: Path | None = None,
    **options: Unpack[ComparisonOptions],
) -> Comparison:
    """What changed from `baseline` to `run`: which queries, which documents, and towards which signals?"""
    return _report(Comparison, "compare", locals())


def check(
    baseline: Run | None = None,
    run: Run | None = None,
    *,
    judge: Ranker | None = None,
    baseline_ranker: Ranker | None = None,
    accept: Path | Sequence[Mapping[str, Any]] | None = None,
    threshold: Mapping[str, float] | None = None,
    floor: Mapping[str, float] | None = None,
    allow: Names | None = None,
    warn: Names | None = None,
    deny: Names | None = None,
    min_effect: float | None = None,
    alpha: float | None = None,
    measure: str | None = None,
    relevance_level: float | None = None,
    output: Path | None = None,
    **options: Unpack[ComparisonOptions],
) -> Gate:
    """Did the release `run` break something that `baseline` did right, and what?

    A release that fails is a `Gate` that has not `passed`, so write `assert gate.passed, gate`. Too little
    evidence to tell is an error. With `floor={"LNC1": 0.9}`, there need be no baseline.
    """
    if run is None and floor and "ranker" not in options:
        baseline, run = None, baseline
    return _report(Gate, "check", locals())


def explain(
    run: Run | None = None,
    *,
    query: str | int | None = None,
    doc: str | int | Sequence[str | int] | None = None,
    method: str | None = None,
    ranker: Ranker | None = None,
    writer: str | None = None,
    budget: int | None = None,
    samples: int | None = None,
    unit: Literal["term", "token", "window", "sentence"] | None = None,
    sampling: Literal["uniform", "tf-idf", "chunks"] | None = None,
    label: Literal["score", "rank", "binary"] | None = None,
    target_rank: int | None = None,
    relevance_level: float | None = None,
    resume: bool | None = None,
    output: Path | None = None,
    **options: Unpack[StudyOptions],
) -> Explanation:
    """Why this query's ranking, this `doc`, or the order of two?

    It explains by axioms or, with a `method` such as "occlusion", by words. A method that scores new texts
    needs the `ranker` that made the run. "shap" and "subset" explain a "trees:" model by its `features`.
    """
    return _report(Explanation, "explain", locals())


def fit(
    features: Path | Table | None = None,
    *,
    model: Literal["gam", "ilmart"] | None = None,
    run: Run | None = None,
    ranker: Ranker | None = None,
    qrels: Any = None,
    vectors: Path | None = None,
    depth: int | None = None,
    seed: int | None = None,
    resume: bool | None = None,
    output: Path | None = None,
    **options: Unpack[SourceOptions],
) -> Fitted:
    """Fits an additive ranker to the labels of `features`, or as a surrogate of a `run` or a `ranker`.

    Without features, it fits exir's own measures of the run's texts. `save("model.txt")` writes the model in
    LightGBM's format, and `save("curves.html")` the report.
    """
    return _report(Fitted, "fit", locals())


def probe(
    dataset: Dataset | Path,
    ranker: Rankers | None = None,
    *,
    run: Runs | None = None,
    floor: Mapping[str, float] | None = None,
    inside: Literal["layers", "heads"] | None = None,
    instances: int | None = None,
    features: Path | Table | None = None,
    delta: float | None = None,
    seed: int | None = None,
    resume: bool | None = None,
    output: Path | None = None,
    **options: Unpack[SourceOptions],
) -> Probing:
    """How often does a ranker meet each axiom of a dataset from `exir.dataset`?

    A dict or a list of rankers compares them. `inside` looks into one "hf:" model instead: where its layers hold
    a property, such as a column of `features`, or which of its heads carry each axiom.
    """
    return _report(Probing, "probe", locals())


def pairs(
    run: Run,
    *,
    ties: Literal["keep", "drop"] | None = None,
    columns: Names | None = None,
    **options: Unpack[StudyOptions],
) -> pd.DataFrame:
    """Every pair's verdicts: `query`, `doc1`, `doc2` and a column for each axiom.

    A verdict is 1 if the axiom prefers doc1, which the run ranks higher; -1 if it prefers doc2; 0 if it is
    indifferent; and `pd.NA` if it does not apply. `columns` adds any of "ranks", "scores", "grades" and "ties".
    """
    return _tables.frame(call("pairs", options, run=run, ties=ties, columns=columns))


def rerank(run: Run, *, learn: bool | None = None, **options: Unpack[StudyOptions]) -> pd.DataFrame:
    """The run with its top sorted by `axioms`, such as "2*ORIG + M-AND + PROX1". ORIG is the run itself.

    The frame has `qid`, `query`, `docno`, `score` and `rank`, from 0. Its scores only count down its ranks.
    """
    return _tables.frame(call("rerank", options, run=run, learn=learn))


def search(
    ranker: Ranker | None = None,
    *,
    run: Run | None = None,
    features: Path | Table | None = None,
    exhaustive: bool | None = None,
    depth: int | None = None,
    endpoint: str | None = None,
    hits: str | None = None,
    template: Path | Mapping[str, Any] | None = None,
    resume: bool | None = None,
    **options: Unpack[SourceOptions],
) -> pd.DataFrame:
    """Makes a run: by searching the collection, by re-ranking `run` with any ranker, or by asking an `endpoint`.

    The frame has `qid`, `query`, `docno`, `score` and `rank`, from 0. An endpoint's hits keep their own fields.
    """
    run = _tables.as_rewritten(run)
    found = call("search", _given(locals()))
    if not isinstance(found, str):
        return _tables.frame(found)

    import pandas as pd

    searches = [json.loads(line) for line in found.split("\n") if line]
    ranked = ((search, rank, hit) for search in searches for rank, hit in enumerate(search["hits"]))
    ids = ["qid", "query", "docno", "rank"]
    rows = [
        {**hit, **dict(zip(ids, (search["qid"], search["query"], hit["id"], rank)))} for search, rank, hit in ranked
    ]
    results = pd.DataFrame(rows, columns=None if rows else ids)
    return results[ids + [name for name in results.columns if name not in (*ids, "id")]]


def catalog(axioms: Axioms | None = None, *, measures: bool | None = None, test: bool | None = None) -> Catalog:
    """The built-in axioms, these `axioms` in full, or the `measures` that a rule can read.

    With `test=True`, an axiom's worked example that fails is an error.
    """
    return _report(Catalog, "catalog", locals())


def demo(folder: Path = "exir-demo") -> pathlib.Path:
    """Unpacks a small collection with topics, model-labelled judgments and runs, and returns its folder."""
    return pathlib.Path(call("demo", {}, folder=folder))

"""A re-ranker and an experiment for PyTerrier's pipelines."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd
import pyterrier as pt

from ._collection import Collection
from ._commands import axioms as diagnose
from ._commands import rerank
from ._errors import UsageError
from ._keywords import DocumentOptions

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from ._keywords import Run
    from ._reports import Diagnosis

__all__ = ["Reranker", "experiment"]


class Reranker(pt.Transformer):  # type: ignore[misc]
    """Sorts the top of each query's results by axioms, as `exir.rerank` does. It keeps every row and column.

        bm25 >> Reranker(axioms="2*ORIG + M-AND + PROX1", collection=documents)

    Without a `collection`, the results need a column `text`, and statistics come from each frame that it is given.
    """

    def __init__(self, axioms: str | None = None, *, learn: bool | None = None, **options: Any) -> None:
        self.axioms, self.learn = axioms, learn
        source = options.get("collection")
        if source is not None and not isinstance(source, Collection):
            # Indexed once, and not for every batch.
            names = DocumentOptions.__annotations__.keys() - {"threads", "progress"}
            options["collection"] = Collection(source, **{name: options.pop(name) for name in names & options.keys()})
        self.options = options

    def transform(self, results: pd.DataFrame) -> pd.DataFrame:
        if results.empty:
            return results.assign(score=pd.Series(dtype=float), rank=pd.Series(dtype=int))
        options = {"axioms": self.axioms, **self.options}
        ranked = rerank(results, learn=self.learn, **options)
        ids = pd.MultiIndex.from_frame(results[["qid", "docno"]].astype(str))
        rows = ids.get_indexer(pd.MultiIndex.from_frame(ranked[["qid", "docno"]]))
        reordered = results.iloc[rows].reset_index(drop=True)
        return reordered.assign(score=ranked["score"], rank=ranked["rank"] + pt.model.FIRST_RANK)

    def __repr__(self) -> str:
        return f"exir.Reranker({self.axioms or ''})"


def experiment(
    retr_systems: Sequence[Any] | Mapping[str, Any],
    topics: pd.DataFrame,
    qrels: Run | None = None,
    *,
    names: Sequence[str] | None = None,
    **options: Any,
) -> Diagnosis:
    """Runs each pipeline on the topics, and compares their results as `exir.axioms` does.

    As for `pt.Experiment`, a system is a transformer or a frame of results. The other keywords are those of
    `exir.axioms`; without a `collection`, the results need a column `text`.
    """
    if isinstance(retr_systems, (pt.Transformer, pd.DataFrame)):
        raise UsageError("`retr_systems` is a list or a dict of systems. Put this one in a list.")
    if not isinstance(topics, pd.DataFrame) or not {"qid", "query"} <= set(topics.columns):
        raise UsageError("`topics` must be a frame with the columns `qid` and `query`, as pipelines take it.")
    if hasattr(retr_systems, "keys"):
        names, systems = list(retr_systems), list(retr_systems.values())  # type: ignore[union-attr]
    else:
        systems = list(retr_systems)
        names = names or [
            f"results {number}" if isinstance(each, pd.DataFrame) else str(each)
            for number, each in enumerate(systems, 1)
        ]
    if len(set(names)) != len(systems):
        raise UsageError(f"`names` needs a different name for each of the {len(systems)} systems.")
    asked = topics["qid"].astype(str)
    runs = {
        name: system[system["qid"].astype(str).isin(asked)] if isinstance(system, pd.DataFrame) else system(topics)
        for name, system in zip(names, systems)
    }
    if qrels is not None:
        options["qrels"] = qrels
    return diagnose(runs, topics=topics, **options)

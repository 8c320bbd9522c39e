"""Test cases for a ranker: pairs of texts where an axiom says which must win. `exir.probe` scores them."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Literal

from . import _exir
from ._call import call

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import Unpack

    from ._keywords import Names, Path, Run, SourceOptions, StudyOptions, Table

__all__ = ["Dataset", "abnirml", "ares", "export", "import_", "mine", "perturb"]


def _frame(lines: str) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame([json.loads(line) for line in lines.split("\n") if line])


class Dataset:
    """Instances to probe rankers with. `Dataset(path)` reads one that was saved."""

    def __init__(self, source: Path | _exir.Dataset) -> None:
        self._native: _exir.Dataset = (
            source if isinstance(source, _exir.Dataset) else call("dataset read", {}, dataset=source)
        )

    @property
    def instances(self) -> pd.DataFrame:
        """A row for each instance, with the keys of the stored file."""
        return _frame(self._native.json_lines().decode())

    def save(self, path: Path) -> None:
        """Writes it as JSON Lines, which `exir probe` reads."""
        self._native.save(path)

    def __len__(self) -> int:
        return len(self._native)

    def __repr__(self) -> str:
        return f"<exir.Dataset of {len(self):,} instances>"


def mine(
    run: Run | None = None,
    *,
    cap: int | None = None,
    length_margin: str | float | None = None,
    **options: Unpack[StudyOptions],
) -> Dataset:
    """Finds pairs among the real documents of `run`, or of BM25's results."""
    return Dataset(call("dataset mine", options, run=run, cap=cap, length_margin=length_margin))


def perturb(
    run: Run | None = None,
    *,
    max_words: int | None = None,
    fillers: int | None = None,
    copies: int | None = None,
    **options: Unpack[StudyOptions],
) -> Dataset:
    """Edits real documents, one controlled change at a time. `axioms` picks the edits."""
    return Dataset(call("dataset perturb", options, run=run, max_words=max_words, fillers=fillers, copies=copies))


def abnirml(
    run: Run | None = None,
    *,
    probes: Names | None = None,
    cap: int | None = None,
    by_relevance: bool | None = None,
    relevance_level: float | None = None,
    **options: Unpack[StudyOptions],
) -> Dataset:
    """Makes ABNIRML's probes, of the judged documents if there are `qrels`."""
    own = {"probes": probes, "cap": cap, "by_relevance": by_relevance, "relevance_level": relevance_level}
    return Dataset(call("dataset abnirml", options, run=run, **own))


def ares(
    *,
    documents: int | None = None,
    pairs: int | None = None,
    vectors: Path | None = None,
    seed: int | None = None,
    **options: Unpack[SourceOptions],
) -> pd.DataFrame:
    """ARES's pre-training data: a `document`, the pseudo-query that the axioms `preferred` for it, and the `other`."""
    return _frame(call("dataset ares", options, documents=documents, pairs=pairs, vectors=vectors, seed=seed))


def import_(
    table: Table | Path, *, name: str | None = None, unordered: bool | None = None, **options: Unpack[SourceOptions]
) -> Dataset:
    """Turns a table of `query`, `text1` and `text2` into a probe of this `name`."""
    return Dataset(call("dataset import", options, table=table, name=name, unordered=unordered))


def export(
    dataset: Dataset | Path,
    *,
    as_: Literal["triples", "labelled-triples", "files"] = "triples",
    include: Names | None = None,
    output: Path | None = None,
) -> pd.DataFrame:
    """Training triples of `query`, `preferred` and `other`.

    With `as_="files"` it writes the folder `output` instead, for a ranker that reads only files, and the frame is empty.
    """
    return _frame(call("dataset export", {}, dataset=dataset, as_=as_, include=include, output=output))

"""The types of the values and keywords that several functions take."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypedDict, Union

Path = Union[str, PathLike[str]]
Names = Union[str, Sequence[str]]


class ArrowTable(Protocol):
    """A pandas, Polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class HasDict(Protocol):
    """A ranx `Run` or `Qrels`."""

    def to_dict(self) -> Any: ...


Table = Union[ArrowTable, Iterable[Any]]
"""A table, or its rows as dicts or named tuples."""
Run = Union[Path, Table, HasDict, Mapping[Any, Mapping[Any, float]]]
Runs = Union[Run, Sequence[Run], Mapping[str, Run]]
Documents = Union[Path, Table, Mapping[Any, str], object]
"""A folder, a file, a table, a `{docno: text}` dict, a `Collection`, or a data set of ir_datasets or PyTerrier."""
Ranker = Union[str, Callable[..., Any]]
"""A spec such as "bm25", a callable of a query and its texts, a sentence-transformers model or a PyTerrier transformer."""
Rankers = Union[Ranker, Sequence[Ranker], Mapping[str, Ranker]]
Axioms = Union[Path, Mapping[str, Any], Sequence[Union[Path, Mapping[str, Any]]]]
Measures = Union[Names, Mapping[str, Union[str, Callable[[str, str], float]]]]


class DocumentOptions(TypedDict, total=False):
    """How documents are read and analysed, and how the work runs."""

    docs: Documents
    field: str
    id_field: str | int
    text_field: Names
    encoding: str | Mapping[str, str]
    language: str
    no_stem: bool
    stopwords: Path
    timeout: int
    ca_cert: Path
    threads: int
    progress: bool


class SourceOptions(DocumentOptions, total=False):
    """Where the documents and the topics are, and how runs are read."""

    collection: Documents
    index: Path
    topics: Path | Table | Mapping[Any, str]
    topic_id_field: str | int
    topic_text_field: str | int
    run_query_field: str | int
    run_id_field: str | int
    run_score_field: str | int
    run_rank_field: str | int
    qrels_query_field: str | int
    qrels_id_field: str | int
    qrels_grade_field: str | int
    grades: Mapping[str, float]
    trust_topics: bool
    order: Literal["score", "rank", "distance"]
    ignore_identical_ids: bool


class StudyOptions(SourceOptions, total=False):
    """The axioms, and what they may read."""

    qrels: bool | Run
    axioms: Axioms
    measures: Measures
    features: Path | Table
    form: Literal["relaxed", "strict"]
    vectors: Path
    orig: Runs
    unjudged_as_zero: bool
    seed: int
    depth: int


class ComparisonOptions(StudyOptions, total=False):
    """How two runs are matched."""

    baseline_docs: Documents
    ranker: Ranker
    baseline_features: Path | Table
    parent_field: str
    group_by: Names

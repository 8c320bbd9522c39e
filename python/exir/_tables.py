"""Whatever holds rows becomes an Arrow table, which the library reads by column."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _exir
from ._errors import InputError, UsageError

if TYPE_CHECKING:
    import pandas as pd


def is_instance(value: object, module: str, *classes: str) -> bool:
    """As `isinstance`, without importing a module that the caller has not."""
    loaded = sys.modules.get(module)
    return isinstance(value, tuple(getattr(loaded, name) for name in classes if hasattr(loaded, name)))


def is_frame(value: object) -> bool:
    return is_instance(value, "pandas", "DataFrame") or hasattr(value, "__arrow_c_stream__")


def is_row(value: object) -> bool:
    """Whether it is a named tuple, or a dict with a plain value."""
    if isinstance(value, Mapping):
        return not all(isinstance(field, Mapping) for field in value.values())
    return hasattr(value, "_asdict")


def table(value: Any, keyword: str) -> _exir.Table:
    """A frame, a dict of columns, or rows."""
    if is_instance(value, "pandas", "DataFrame"):
        return _of_pandas(value, keyword)
    if hasattr(value, "__arrow_c_stream__"):
        return _exir.Table(value)
    if isinstance(value, Mapping):
        return of_columns(value.items(), keyword)
    if not isinstance(value, Iterable) or isinstance(value, (str, bytes)):
        raise UsageError(f"`{keyword}` cannot be of type {type(value).__name__}. Give a path, a table or a dict.")
    rows = [row._asdict() if hasattr(row, "_asdict") else row for row in value]
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise UsageError(f"`{keyword}`, row {number}: a row is a dict or a named tuple, not {type(row).__name__}.")
    names = dict.fromkeys(name for row in rows for name in row)
    return of_columns(((name, [row.get(name) for row in rows]) for name in names), keyword)


def of_nested(values: Mapping[Any, Any], number: str, keyword: str) -> _exir.Table:
    """`{qid: {docno: number}}`, with the numbers in a column of this name."""
    for query, inner in values.items():
        if not isinstance(inner, Mapping):
            raise UsageError(f"`{keyword}` holds {type(inner).__name__} for query {query!r}, not a dict of documents.")
    queries = [query for query, inner in values.items() for _ in range(len(inner))]
    docs = [doc for inner in values.values() for doc in inner]
    numbers = [each for inner in values.values() for each in inner.values()]
    return of_columns([("qid", queries), ("docno", docs), (number, numbers)], keyword)


def of_columns(columns: Iterable[tuple[Any, Any]], keyword: str) -> _exir.Table:
    import pyarrow as pa

    named = [(str(name), _array(values, str(name), keyword)) for name, values in columns]
    if len({len(array) for _, array in named}) > 1:
        raise InputError(f"the columns of `{keyword}` have different lengths. Give each row a value in every one.")
    return _exir.Table(pa.Table.from_arrays([array for _, array in named], names=[name for name, _ in named]))


def _of_pandas(frame: pd.DataFrame, keyword: str) -> _exir.Table:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns: list[tuple[Any, Any]] = [(name, frame.index.get_level_values(str(name))) for name in levels]
    columns += [(name, values) for name, values in frame.items() if not _holds_vectors(values)]
    # PyTerrier moves a rewritten query's earlier texts to query_0, query_1 and so on. The last is the user's.
    earlier = _earlier_queries(frame)
    if earlier and "query" in frame.columns:
        first = frame[max(earlier, key=lambda name: int(name[6:]))]
        columns = [(name, first if name == "query" else values) for name, values in columns]
    return of_columns(columns, keyword)


def _earlier_queries(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame.columns if str(name).startswith("query_") and str(name)[6:].isdigit()]


def as_rewritten(run: Any) -> Any:
    """The run without its queries' earlier texts, so that a ranker gets the latest."""
    return run.drop(columns=_earlier_queries(run)) if is_instance(run, "pandas", "DataFrame") else run


def _holds_vectors(values: pd.Series[Any]) -> bool:
    """Embeddings and feature vectors are large, and nothing reads them."""
    return (
        len(values) > 0
        and values.dtype == object
        and getattr(values.iloc[0], "ndim", 0) > 0
        and (str(getattr(values.iloc[0], "dtype", "")).endswith(("float16", "float32", "float64")))
    )


def _array(values: Any, name: str, keyword: str) -> Any:
    import pyarrow as pa

    if isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
        raise UsageError(f"`{keyword}` holds {type(values).__name__} under {name!r}, not a column of values.")
    try:
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):
            # A column of mixed types, such as ids that are numbers and strings, is read as a file's text would be.
            return pa.array([_text(value) for value in values], pa.large_string())
    except UnicodeError as error:
        raise InputError(f"the column `{name}` of `{keyword}` holds a text that is not Unicode: {error}") from None


def _text(value: object) -> str | None:
    import pandas as pd

    if isinstance(value, Sequence) and not isinstance(value, (str, bytes)):
        return "|".join(map(str, value))
    return None if pd.isna([value]).all() else str(value)


def frame(result: _exir.Table) -> pd.DataFrame:
    """A table of the library's as a pandas frame. A verdict that does not apply is `pd.NA`."""
    import pandas as pd
    import pyarrow as pa

    arrow = pa.RecordBatchReader.from_stream(result).read_all()
    converted: pd.DataFrame = arrow.to_pandas(types_mapper={pa.int8(): pd.Int8Dtype()}.get)
    return converted

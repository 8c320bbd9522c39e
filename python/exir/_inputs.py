"""Sorts a call's keywords into plain options, and the inputs that need converting."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from . import _exir, _rankers, _tables
from ._errors import UsageError
from ._tables import is_frame, is_instance, is_row

Named = list[tuple["str | None", object]]


@dataclass
class Arguments:
    options: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, Named] = field(default_factory=dict)


def is_path(value: object) -> bool:
    return isinstance(value, (str, os.PathLike))


def arguments(command: str, keywords: Mapping[str, Any]) -> Arguments:
    given = {name: value for name, value in keywords.items() if value is not None}
    found = Arguments()
    for name, value in _with_data_set(given).items():
        if name in ("run", "baseline", "orig"):
            found.inputs[name] = _runs(value, name)
        elif name in ("ranker", "judge", "baseline_ranker", "reference"):
            found.inputs[name] = _rankers.rankers(value, name)
        elif name == "measures" and command != "catalog":
            found.inputs[name] = _measures(value)
        elif name in ("dataset", "table", "baseline_docs", "features", "baseline_features") and is_path(value):
            found.inputs[name] = [(None, os.fspath(value))]
        elif name == "collection" and is_path(value):
            found.options[_kind_of_collection(value)] = value
        elif name in _CONVERTERS and not is_path(value) and not isinstance(value, bool):
            found.inputs[name] = [(None, _CONVERTERS[name](value, name))]
        else:
            found.options[name] = value
    return found


def _kind_of_collection(path: Any) -> str:
    if not os.path.isdir(path):
        return "index" if "://" in os.fspath(path) else "docs"
    return "index" if os.path.isfile(os.path.join(path, "exir-index.json")) else "collection"


def _data_set(value: Any) -> dict[str, Any] | None:
    """How to get the parts of a data set of ir_datasets or PyTerrier."""
    if hasattr(value, "docs_iter"):
        return {
            "docs": value.docs_iter,
            "topics": getattr(value, "queries_iter", None),
            "qrels": getattr(value, "qrels_iter", None),
        }
    if hasattr(value, "get_corpus_iter"):
        return {"docs": value.get_corpus_iter, "topics": value.get_topics, "qrels": value.get_qrels}
    return None


def _with_data_set(given: dict[str, Any]) -> dict[str, Any]:
    """A data set that is the collection also has the topics, and the judgments if they are asked for."""
    collection = given.get("collection")
    parts = _data_set(getattr(collection, "_source", collection)) or {}
    if parts.get("topics") and "topics" not in given:
        given["topics"] = parts["topics"]()
    if parts.get("qrels") and given.get("qrels") is True:
        given["qrels"] = parts["qrels"]()
    return given


def _part(value: Any, part: str) -> Any:
    parts = _data_set(value)
    return parts[part]() if parts and parts[part] else value


def _runs(given: Any, keyword: str) -> Named:
    if isinstance(given, Mapping) and given and all(_is_run(each) for each in given.values()):
        return [(str(name), _run(each, keyword)) for name, each in given.items()]
    if isinstance(given, (list, tuple)) and given and all(_is_run(each) for each in given):
        return [
            (_own_name(each) or (None if is_path(each) else f"{keyword} {number}"), _run(each, keyword))
            for number, each in enumerate(given, 1)
        ]
    return [(_own_name(given), _run(given, keyword))]


def _own_name(run: Any) -> str | None:
    return str(run.name) if is_instance(run, "ranx", "Run") and run.name else None


def _is_run(value: object) -> bool:
    """Whether it is a whole run, and not a row, a column or one query's scores."""
    if isinstance(value, Mapping):
        return bool(value) and not is_row(value)
    is_table = is_frame(value) and hasattr(value, "columns")
    return is_path(value) or is_table or is_instance(value, "ranx", "Run")


def _run(run: Any, keyword: str) -> object:
    return os.fspath(run) if is_path(run) else _numbers(run, "score", keyword)


def _numbers(value: Any, number: str, keyword: str) -> _exir.Table:
    if is_instance(value, "ranx", "Run", "Qrels"):
        value = value.to_dict()
    if isinstance(value, Mapping) and any(isinstance(inner, Mapping) for inner in value.values()):
        return _tables.of_nested(value, number, keyword)
    return _tables.table(value, keyword)


def _texts(value: Any, names: tuple[str, str], keyword: str) -> _exir.Table:
    """A table, `{id: text}`, or `{id: {field: value}}` as BEIR has it."""
    if isinstance(value, Mapping) and all(isinstance(each, Mapping) for each in value.values()):
        value = [{**fields, names[0]: each} for each, fields in value.items()]
    elif isinstance(value, Mapping) and any(isinstance(each, str) for each in value.values()):
        value = {names[0]: list(value), names[1]: list(value.values())}
    return _tables.table(value, keyword)


def _documents(value: Any, keyword: str) -> object:
    native = getattr(value, "_native", None)
    return native if isinstance(native, _exir.Collection) else _texts(_part(value, "docs"), ("docno", "text"), keyword)


def _dataset(value: Any, keyword: str) -> object:
    native = getattr(value, "_native", None)
    if not isinstance(native, _exir.Dataset):
        raise UsageError(
            f"`{keyword}` cannot be of type {type(value).__name__}. Give a path, or one from exir.dataset."
        )
    return native


def _measures(given: Any) -> Named:
    if isinstance(given, (str, list, tuple)):
        given = {getattr(each, "__name__", each): each for each in ([given] if isinstance(given, str) else given)}
    if not isinstance(given, Mapping) or not all(isinstance(each, str) or callable(each) for each in given.values()):
        raise UsageError("`measures` takes columns' names, or a dict from a name to a column or a callable.")
    return [
        (str(name), each if isinstance(each, str) else _rankers.measure(each, str(name)))
        for name, each in given.items()
    ]


_CONVERTERS: dict[str, Any] = {
    "collection": _documents,
    "docs": _documents,
    "baseline_docs": _documents,
    "topics": lambda value, keyword: _texts(_part(value, "topics"), ("qid", "query"), keyword),
    "qrels": lambda value, keyword: _numbers(_part(value, "qrels"), "relevance", keyword),
    "dataset": _dataset,
    "table": _tables.table,
    "features": _tables.table,
    "baseline_features": _tables.table,
}

"""Documents that are indexed once and used many times."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._call import call

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _exir
    from ._keywords import DocumentOptions, Documents, Path


class Collection:
    """Indexed documents, to pass as `collection=`.

    `source` is one of:

    - a table, dicts or `{docno: text}`, which are indexed in memory;
    - a data set of ir_datasets or PyTerrier, or a collection's folder, which also supply topics and judgments;
    - a file of documents, a stored index's folder, or the address of an index on a server.

    The keywords say how to read and analyse them, as in `text_field=["title", "body"]` or `language="de"`.
    """

    def __init__(self, source: Documents | None = None, **options: Unpack[DocumentOptions]) -> None:
        is_data_set = hasattr(source, "docs_iter") or hasattr(source, "get_corpus_iter")
        self._source = source if is_data_set else None
        where = "docs" if is_data_set else "collection"
        self._native: _exir.Collection = call("collection", {where: source, **options})

    def __len__(self) -> int:
        return len(self._native)

    def __repr__(self) -> str:
        return f"<exir.Collection of {len(self):,} documents>"


def index(source: Path | None = None, *, index: Path = "exir.index", **options: Unpack[DocumentOptions]) -> Collection:
    """Builds an index on disk from a file or a collection's folder. `Collection(index)` opens it again."""
    call("index", options, collection=source, index=index)
    return Collection(index)

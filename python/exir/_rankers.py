"""Any model becomes a function from a query and its texts to their scores."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ._errors import RankerError, UsageError
from ._tables import is_instance

Scorer = Callable[[str, "list[str]"], Any]
_BI_ENCODERS = ("SentenceTransformer", "SparseEncoder", "MultiVectorEncoder")


def rankers(given: Any, keyword: str) -> list[tuple[str | None, object]]:
    """Each ranker with its name. A spec names itself."""
    if isinstance(given, Mapping):
        return [(str(name), _ranker(each, str(name), keyword)) for name, each in given.items()]
    several = given if isinstance(given, (list, tuple)) else [given]
    return [
        (None, each) if isinstance(each, str) else (_name(each), _ranker(each, _name(each), keyword))
        for each in several
    ]


def measure(function: Callable[[str, str], float], name: str) -> object:
    if is_instance(function, "sentence_transformers", "CrossEncoder", *_BI_ENCODERS):
        return _ranker(function, name, "measures")
    return _checked(lambda query, texts: [function(query, text) for text in texts], name)


def _name(ranker: object) -> str:
    return str(getattr(ranker, "__name__", type(ranker).__name__)).strip("<>")


def _ranker(ranker: Any, name: str, keyword: str) -> object:
    if isinstance(ranker, str):
        return ranker
    if is_instance(ranker, "sentence_transformers", "CrossEncoder"):
        return _checked(_cross_encoder(ranker), name)
    if is_instance(ranker, "sentence_transformers", *_BI_ENCODERS):
        return _checked(_bi_encoder(ranker), name)
    if is_instance(ranker, "pyterrier", "Transformer"):
        return _checked(_transformer(ranker, name), name)
    if not callable(ranker):
        raise UsageError(
            f'`{keyword}` cannot be of type {type(ranker).__name__}. Give a spec such as "bm25", a callable of a'
            " query and its texts, a sentence-transformers model or a PyTerrier transformer."
        )
    return _checked(ranker, name)


def _checked(score: Scorer, name: str) -> Scorer:
    def numbers(query: str, texts: list[str]) -> list[float]:
        scores = score(query, texts)
        # A generator runs the user's code, whose exceptions are theirs.
        scores = (
            scores.tolist() if hasattr(scores, "tolist") else list(scores) if hasattr(scores, "__next__") else scores
        )
        try:
            if isinstance(scores, (str, bytes, Mapping, set)):
                raise TypeError(f"a {type(scores).__name__} has no scores in order")
            return [float(each[0] if isinstance(each, list) and len(each) == 1 else each) for each in scores]
        except (TypeError, ValueError, OverflowError) as error:
            raise RankerError(f"`{name}` must give one number for each text: {error}") from None

    return numbers


def _cross_encoder(model: Any) -> Scorer:
    import torch

    # Logits, as for hf:, since a sigmoid flattens the differences that probes measure.
    return lambda query, texts: model.predict(
        [(query, text) for text in texts], activation_fn=torch.nn.Identity(), show_progress_bar=False
    )


def _bi_encoder(model: Any) -> Scorer:
    options = {"show_progress_bar": False}
    return lambda query, texts: model.similarity(
        model.encode_query([query], **options), model.encode_document(texts, **options)
    )[0]


def _transformer(transformer: Any, name: str) -> Scorer:
    """The ids are made up, so that a transformer that looks texts up fails, and does not ignore an edit."""

    def score(query: str, texts: list[str]) -> list[float]:
        import pandas as pd

        ids = [f"exir-{number}" for number in range(len(texts))]
        asked = {"qid": "1", "query": query, "docno": ids, "text": texts, "score": 0.0, "rank": range(len(texts))}
        scored = transformer(pd.DataFrame(asked))
        scores = dict(zip(scored["docno"], scored["score"])) if {"docno", "score"} <= set(scored.columns) else {}
        if not scores.keys() >= set(ids):
            raise RankerError(f"`{name}` did not score every row. It must read the column `text`, and cut nothing off.")
        return [scores[each] for each in ids]

    return score

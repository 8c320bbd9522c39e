"""Explain why a ranker orders documents as it does, and catch the release that broke it.

Each function is named after a command of `exir`, and each keyword after a long option:

    report = exir.axioms(results)  # a frame with qid, query, docno, text and score
    report.axioms                  # a frame of each axiom's agreement

`exir.dataset` makes test cases for a ranker, and `exir.pyterrier` works with PyTerrier's pipelines.
"""

from typing import TYPE_CHECKING

from . import dataset
from ._collection import Collection, index
from ._commands import axioms, catalog, check, compare, demo, explain, fit, pairs, probe, rerank, search
from ._errors import (
    Error,
    FileError,
    InputError,
    InternalError,
    MismatchError,
    RankerError,
    ServerError,
    TooLittleEvidenceError,
    UnknownNameError,
    UsageError,
)
from ._exir import VERSION
from ._reports import Catalog, Comparison, Diagnosis, Explanation, Fitted, Gate, Probing, Report
from .dataset import Dataset

if TYPE_CHECKING:
    from . import pyterrier as pyterrier

__version__ = VERSION

__all__ = [
    "Catalog",
    "Collection",
    "Comparison",
    "Dataset",
    "Diagnosis",
    "Error",
    "Explanation",
    "FileError",
    "Fitted",
    "Gate",
    "InputError",
    "InternalError",
    "MismatchError",
    "Probing",
    "RankerError",
    "Report",
    "ServerError",
    "TooLittleEvidenceError",
    "UnknownNameError",
    "UsageError",
    "axioms",
    "catalog",
    "check",
    "compare",
    "dataset",
    "demo",
    "explain",
    "fit",
    "index",
    "pairs",
    "probe",
    "rerank",
    "search",
]


def __getattr__(name: str) -> object:
    # PyTerrier is optional, and slow to import.
    if name == "pyterrier":
        import importlib

        return importlib.import_module(".pyterrier", __name__)
    raise AttributeError(f"module 'exir' has no attribute {name!r}")

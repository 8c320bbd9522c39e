"""Results: each is its command's JSON, with its tables as frames."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas as pd

    from . import _exir
    from ._keywords import Path


def _frame(rows: list[dict[str, Any]], *always: str) -> pd.DataFrame:
    """Nested values become columns such as `a.b`. An empty frame still has the columns that `always` names."""
    import pandas as pd

    return pd.json_normalize(rows, max_level=1) if rows else pd.DataFrame(columns=list(always))


class Report:
    """A result. It prints as the command's text, and shows in a notebook as its HTML report."""

    def __init__(self, native: _exir.Report) -> None:
        self._native = native

    def to_dict(self) -> dict[str, Any]:
        """All of it, as the command's JSON has it."""
        parsed: dict[str, Any] = json.loads(self.render("json"))
        return parsed

    def render(
        self,
        format: Literal["text", "json", "csv", "markdown", "html", "latex", "junit", "github"] = "text",
        *,
        details: bool = False,
    ) -> str:
        """The report in one of the command's formats. `details` adds the text's lesser columns, examples and notes."""
        return self._native.render(format, details)

    def save(self, path: Path) -> None:
        """Writes it in the format that the file's ending suggests, whole or not at all, and never over an input."""
        self._native.save(path)

    @property
    def summary(self) -> str:
        """The answer, in a few sentences."""
        return " ".join(self.to_dict().get("summary", []))

    def _table(self, key: str, *always: str) -> pd.DataFrame:
        return _frame(self.to_dict().get(key) or [], *always)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        import html

        # The frame keeps the report's styles and script apart from the notebook's.
        page = html.escape(self.render("html"))
        style = "width: 100%; height: 40rem; border: 0; resize: vertical"
        return f'<iframe title="exir report" sandbox="allow-scripts allow-downloads allow-forms" style="{style}" srcdoc="{page}"></iframe>'


class Diagnosis(Report):
    """What `axioms` finds."""

    @property
    def axioms(self) -> pd.DataFrame:
        """A row for each run and axiom: `run`, `name`, `agreement` and more. Of judgments alone, for each axiom."""
        runs = self.to_dict().get("runs")
        if runs is None:
            return self._table("axioms")
        return _frame([{"run": run["name"], **axiom} for run in runs for axiom in run["axioms"]])

    @property
    def fidelity(self) -> pd.DataFrame:
        """A row for each run: how much of its order the axioms rebuild."""
        return _frame([{"run": run["name"], **(run["fidelity"] or {})} for run in self.to_dict().get("runs", [])])

    @property
    def ladder(self) -> pd.DataFrame:
        """A row for each run and step: what each further kind of knowledge explains."""
        runs = self.to_dict().get("runs", [])
        rows = [{"run": run["name"], **step} for run in runs for step in run["fidelity"]["ladder"]]
        return _frame(rows, "run", "step", "mean")

    @property
    def query_words(self) -> pd.DataFrame:
        """A row for each run, query and word, if words add to the axioms beyond chance."""
        queries = [
            (run["name"], *each) for run in self.to_dict().get("runs", []) for each in run["query_words"].items()
        ]
        rows = [{"run": run, "query": query, **word} for run, query, words in queries for word in words]
        return _frame(rows, "run", "query", "term", "weight")

    @property
    def groups(self) -> pd.DataFrame:
        """With `group_by`, a row for each run and group of queries."""
        rows = [{"run": run["name"], **group} for run in self.to_dict().get("runs", []) for group in run["groups"]]
        return _frame(rows, "run", "name", "queries")


class Comparison(Report):
    """What `compare` finds."""

    @property
    def features(self) -> pd.DataFrame:
        """For a model of features, what changed in each."""
        return self._table("features", "feature")

    @property
    def signals(self) -> pd.DataFrame:
        """What the flipped pairs follow: `name`, `flips`, `toward`, `significant` and more."""
        return self._table("signals", "name", "flips", "toward", "significant")

    @property
    def groups(self) -> pd.DataFrame:
        """Classes of queries, and how much each changed."""
        return self._table("groups", "name", "queries", "overlap", "significant")

    @property
    def changed_queries(self) -> pd.DataFrame:
        """The queries that changed most, with their first pages before and after."""
        return self._table("changed_queries", "query", "text", "overlap")


class _Verdict(Report):
    @property
    def passed(self) -> bool:
        """Whether the command would exit 0. So is the result's own truth value."""
        return bool(self.to_dict()["passed"])

    def __bool__(self) -> bool:
        return self.passed


class Gate(_Verdict, Comparison):
    """What `check` finds."""

    @property
    def causes(self) -> pd.DataFrame:
        """The likely causes, the likeliest first: `id`, `message`, `fit` and more."""
        return self._table("causes", "id", "message", "fit")

    @property
    def checks(self) -> pd.DataFrame:
        """Each check that needs no axiom, with its `level` if it found something."""
        return self._table("checks", "check", "level", "message")

    @property
    def findings(self) -> pd.DataFrame:
        """The axioms that fell."""
        return self._table("findings", "axiom", "baseline", "candidate", "level")

    @property
    def accept(self) -> list[dict[str, Any]]:
        """What to pass as `accept=`, if the changes that fail the release were meant."""
        return list(self.to_dict()["accept"])


class Explanation(Report):
    """What `explain` finds."""

    @property
    def terms(self) -> pd.DataFrame:
        """A method's words and their weights or, without a method, the query's own words."""
        found = self.to_dict()
        return _frame(found.get("terms") or found.get("query_words") or [], "term", "weight")

    @property
    def features(self) -> pd.DataFrame:
        """With "shap" or "subset", the features and their weights."""
        return self._table("features", "feature")

    @property
    def aspects(self) -> pd.DataFrame:
        """With "aspects", a row for each result: its `words`, and those that are `new` at its rank."""
        return self._table("aspects", "doc", "rank", "words", "new")

    @property
    def selections(self) -> pd.DataFrame:
        """With "selector", a row for each number of sentences `k`, with the `order_kept`."""
        return self._table("selections", "k", "order_kept")

    @property
    def tokens(self) -> pd.DataFrame:
        """With a method that looks inside a model, its tokens and their weights."""
        return self._table("tokens", "token", "weight")

    @property
    def axioms(self) -> pd.DataFrame:
        """Without a method, what each axiom says of the document, or of the two."""
        found = self.to_dict()
        return _frame(found.get("opinions") or found.get("standings") or [], "axiom", "meaning")

    @property
    def documents(self) -> pd.DataFrame:
        """Without a method, the documents, with the axioms that support and oppose each."""
        return self._table("documents", "doc", "rank")


class Fitted(Report):
    """What `fit` makes. Saved under a name such as `model.txt`, it is the model in LightGBM's format."""

    @property
    def curves(self) -> pd.DataFrame:
        """A row for each feature and step of its curve: `feature`, `up_to`, `value` and more."""
        curves = self.to_dict()["curves"]
        return _frame([{"feature": own["feature"], **step} for own in curves for step in own["steps"]], "feature")

    @property
    def pairs(self) -> pd.DataFrame:
        """A row for each pair of features, with its table."""
        return self._table("pairs", "features", "importance")


class Probing(_Verdict):
    """What `probe` finds."""

    @property
    def axioms(self) -> pd.DataFrame:
        """A row for each ranker and axiom."""
        return self._table("axioms", "ranker", "name", "score")

    @property
    def probes(self) -> pd.DataFrame:
        """A row for each ranker and probe."""
        return self._table("probes", "ranker", "name", "score")

    @property
    def layers(self) -> pd.DataFrame:
        """With `inside="layers"`, a row for each property and layer."""
        return self._table("layers", "property", "layer", "accuracy")

    @property
    def heads(self) -> pd.DataFrame:
        """With `inside="heads"`, a row for each axiom and head."""
        return self._table("heads", "axiom", "layer", "head", "effect")

    @property
    def ablations(self) -> pd.DataFrame:
        """With `inside="heads"`, a row for each axiom: its top heads, and their test."""
        return self._table("ablations", "axiom", "heads", "effect")


class Catalog(Report):
    """What `catalog` lists."""

    @property
    def axioms(self) -> pd.DataFrame:
        """A row for each axiom."""
        return self._table("axioms", "name", "meaning")

    @property
    def measures(self) -> pd.DataFrame:
        """With `measures=True`, a row for each measure that a rule can read."""
        measures = self.to_dict().get("measures", {})
        return _frame([{"name": name, "meaning": meaning} for name, meaning in measures.items()], "name", "meaning")

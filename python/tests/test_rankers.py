"""Callables and models as rankers and as measures."""

import threading

import numpy as np
import pytest
from conftest import PROJECT, needs_models, settled

import exir


@pytest.fixture(scope="module")
def edits(demo):
    return exir.dataset.perturb(demo.run("bm25"), depth=1, axioms="LNC1,TFC1", **demo.sources)


def test_a_callable_runs_on_the_calling_thread_and_may_return_any_numbers(edits):
    threads = set()

    def shorter(query, texts):
        threads.add(threading.get_ident())
        return [-len(text) for text in texts]

    rankers = {
        "list": shorter,
        "array": lambda query, texts: np.array(shorter(query, texts), dtype="float32")[:, None],
        "generator": lambda query, texts: (len(text) for text in texts),
    }
    scores = exir.probe(edits, rankers).axioms.query("name == 'LNC1'")
    assert dict(zip(scores["ranker"], scores["score"])) == {"list": 1.0, "array": 1.0, "generator": 0.0}
    assert threads == {threading.get_ident()}


def test_a_callables_exception_comes_back_as_itself(edits):
    failure = KeyError("mine")

    def failing(query, texts):
        raise failure

    with pytest.raises(KeyError) as raised:
        exir.probe(edits, failing)
    assert raised.value is failure and raised.traceback[-1].name == "failing"


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (lambda texts: None, "one number for each text"),
        (lambda texts: ["high"] * len(texts), "one number for each text"),
        (lambda texts: [1.0] * (len(texts) + 1), "scores for"),
        (lambda texts: [float("nan")] * len(texts), "as NaN"),
    ],
)
def test_wrong_scores_are_an_error(edits, scores, message):
    with pytest.raises(exir.RankerError, match=f"`mine`.*{message}"):
        exir.probe(edits, {"mine": lambda query, texts: scores(texts)})


def test_a_measure_is_a_column_or_a_callable_and_becomes_an_axiom(demo):
    results = demo.results("minilm")
    results["letters"] = (results["title"] + " " + results["text"]).str.len().astype(float)
    results.loc[0, "letters"] = np.nan
    fewer = {"name": "FEWER", "meaning": "Prefer fewer.", "prefer": "less feature.counted"}
    measures = {"column": "letters", "counted": lambda query, text: len(text)}
    verdicts = exir.pairs(results, measures=measures, axioms=fewer, depth=5)
    assert list(verdicts.columns[3:]) == ["FEWER", "column"]
    assert verdicts["column"].isna().sum() == 4 and (verdicts["FEWER"] == -verdicts["column"]).all()
    assert {"TFC1", "letters"} <= set(exir.axioms(results, measures="letters", depth=5).axioms["name"])
    assert "a_b" in set(exir.axioms(results, measures={"a b": "letters"}, depth=5).axioms["name"])


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ("score", "is the order of `run`"),
        ({"place": "rank"}, "is the order of `run`"),
        ("yaer", "Did you mean `year`"),
        ("title", "the column `title` holds"),
    ],
)
def test_a_wrong_measure(demo, measures, message):
    with pytest.raises(exir.Error, match=message):
        exir.axioms(demo.results("minilm"), measures=measures)


def close(ours, theirs):
    if isinstance(ours, dict):
        return ours.keys() == theirs.keys() and all(close(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(close, ours, theirs))
    return ours == pytest.approx(theirs, abs=1e-3) if isinstance(ours, float) else ours == theirs


@needs_models
def test_a_cross_encoder_is_probed_and_explained_as_with_hf(demo, edits, monkeypatch):
    from sentence_transformers import CrossEncoder

    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    found = []
    for ranker in ({"model": CrossEncoder(name)}, {"model": f"hf:{name}"}):
        run = exir.search(ranker, run=demo.run("bm25").query("qid == 1"), depth=10, **demo.sources)
        explanation = exir.explain(run, query=1, doc=run["docno"][0], method="occlusion", ranker=ranker, **demo.sources)
        weights = dict(zip(explanation.terms["term"], explanation.terms["weight"]))
        found.append(
            [settled(exir.probe(edits, ranker).to_dict()["axioms"]), weights, explanation.to_dict()["beats_random"]]
        )
    assert close(*found), found
    # What Python has downloaded is not downloaded again.
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert len(exir.search(f"hf:{name}", run=run, depth=2, **demo.sources)) == 2


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("SentenceTransformer", "bert-mean"),
        ("CrossEncoder", "bert-cross"),
        ("SparseEncoder", "distilbert-sparse"),
        ("MultiVectorEncoder", "colbert-modules"),
    ],
)
def test_a_sentence_transformers_model_scores_as_with_hf(demo, kind, name):
    import sentence_transformers

    if not hasattr(sentence_transformers, kind):
        pytest.skip(f"this sentence-transformers has no {kind}")
    folder = PROJECT / "tests/fixtures/tiny-models" / name
    rankers = [getattr(sentence_transformers, kind)(str(folder)), f"hf:{folder}"]
    runs = [exir.search(ranker, run=demo.run("bm25").query("qid < 3"), depth=5, **demo.sources) for ranker in rankers]
    scores = [dict(zip(run["qid"] + run["docno"], run["score"])) for run in runs]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4) and len(set(scores[0].values())) > 5


@needs_models
def test_a_model_is_looked_into_from_frames(demo):
    model, run = "hf:cross-encoder/ms-marco-MiniLM-L6-v2", demo.run("bm25")
    found = exir.explain(run, query=1, doc="d013", method="gradients", ranker=model, **demo.sources)
    difference = found.to_dict()["score"] - found.to_dict()["baseline_score"]
    assert found.tokens["weight"].sum() == pytest.approx(difference, abs=1e-3)
    edits = exir.dataset.perturb(run=run, depth=10, axioms="TFC1", **demo.sources)
    heads = exir.probe(edits, model, inside="heads", instances=100)
    assert len(heads.heads) == 72 and list(heads.ablations["axiom"]) == ["TFC1"]
    features = run[["qid", "docno", "score"]].rename(columns={"score": "bm25"})
    assert "feature.bm25" in set(
        exir.probe(edits, model, inside="layers", features=features, instances=320).layers["property"]
    )

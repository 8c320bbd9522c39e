"""Every form of a table gives the same result, and a wrong one an error that names the cause."""

import datetime
import logging

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import exir

QUICK = {"depth": 6, "axioms": "TFC1,DIV,RAREST,ORACLE"}


def nested(frame, value):
    return {str(qid): dict(zip(rows["docno"], rows[value].tolist())) for qid, rows in frame.groupby("qid")}


def ranx(kind, values):
    import ranx

    return getattr(ranx, kind)(values)


FORMS = {
    "polars": lambda frame, *_: pl.from_pandas(frame),
    "arrow in chunks": lambda frame, *_: pa.Table.from_batches(pa.table(frame).to_batches(max_chunksize=100)),
    "records": lambda frame, *_: frame.to_dict("records"),
    "named tuples": lambda frame, *_: frame.itertuples(index=False),
    "columns": lambda frame, *_: frame.to_dict("list"),
    "shuffled, with categories": lambda frame, *_: frame.sample(frac=1, random_state=0).astype({"docno": "category"}),
    "indexed": lambda frame, *_: frame.set_index(["qid", "docno"]),
    "ids as floats": lambda frame, *_: frame.astype({"qid": float}),
    "ids of mixed types": lambda frame, *_: frame.assign(qid=[str(q) if q % 2 else q for q in frame["qid"]]),
    "other names": lambda frame, *_: frame.rename(columns={"qid": "Query-ID", "docno": "doc_id"}),
    "with vectors": lambda frame, *_: frame.assign(features=[np.ones(3)] * len(frame), other=object()),
    "nested": lambda frame, value, _: nested(frame, value),
    "ranx": lambda frame, value, kind: ranx(kind, nested(frame, value)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_forms_of_runs_and_judgments(demo, form):
    expected = exir.pairs(demo.folder / "runs/minilm.trec", collection=demo.folder, qrels=True, **QUICK)
    run, qrels = form(demo.run("minilm"), "score", "Run"), form(demo.qrels, "label", "Qrels")
    assert exir.pairs(run, qrels=qrels, **demo.sources, **QUICK).equals(expected)


def test_forms_of_documents_and_topics(demo, tmp_path):
    import ir_datasets

    whole = dict(zip(demo.documents["id"], demo.documents["title"] + " " + demo.documents["text"]))
    beir = {row.id: {"title": row.title, "text": row.text} for row in demo.documents.itertuples()}
    (tmp_path / "docs.tsv").write_text("".join(f"{docno}\t{text}\n" for docno, text in whole.items()))
    files = [tmp_path / "docs.tsv", demo.folder / "topics.tsv", demo.folder / "qrels.txt"]
    data_set = ir_datasets.create_dataset(*map(str, files))
    topics = dict(zip(demo.topics["qid"], demo.topics["query"]))
    expected = exir.pairs(demo.run("bm25"), qrels=demo.qrels, **demo.sources, **QUICK)
    for sources in [
        {"collection": whole, "topics": topics, "qrels": demo.qrels},
        {"docs": beir, "topics": pl.from_pandas(demo.topics), "qrels": data_set},
        {"collection": demo.folder / "docs.jsonl", "topics": data_set, "qrels": demo.folder / "qrels.txt"},
        {"collection": data_set, "qrels": True},
        {"collection": exir.Collection(data_set), "qrels": True},
        {"collection": exir.Collection(demo.folder), "qrels": True},
    ]:
        assert exir.pairs(demo.run("bm25"), **sources, **QUICK).equals(expected), sources


def test_a_frame_with_texts_needs_nothing_else_and_says_what_its_statistics_rest_on(demo, caplog):
    results = demo.results("bm25")
    ranked = demo.documents[demo.documents["id"].isin(results["docno"])]
    expected = exir.pairs(demo.run("bm25"), collection=ranked, topics=demo.topics, depth=6)
    rewritten = results.assign(query_0=results["query"], query="applypipeline:off x^0.3", docid=7)
    with caplog.at_level(logging.WARNING, "exir"):
        assert exir.pairs(results, depth=6).equals(expected) and exir.pairs(rewritten, depth=6).equals(expected)
    assert "hits alone" in caplog.text


def test_fields_of_every_type_reach_the_rules():
    days = [datetime.date(2020 + n, 1, 1) for n in range(2)]
    documents = pd.DataFrame(
        {
            "id": np.array([2**63 + 1, 2**63 + 2], dtype="uint64"),
            "text": "word",
            "day": days,
            "moment": pd.to_datetime(days).tz_localize("Europe/Berlin"),
            "stock": [False, True],
            "tags": [["a"], ["b", "c"]],
            "inner": [{"price": 1.5}, {"price": 2.5}],
        }
    )
    rules = ["more meta.day", "more meta.moment", "more meta.stock", "more meta.tags is 'c'", "more meta.inner.price"]
    axioms = [{"name": f"R{n}", "meaning": "A rule.", "prefer": rule} for n, rule in enumerate(rules)]
    run = {"q": {2**63 + 1: 2.5, 2**63 + 2: 1.5}}
    verdicts = exir.pairs(run, collection=documents, topics={"q": "word"}, axioms=axioms)
    assert verdicts.iloc[0].tolist() == ["q", str(2**63 + 1), str(2**63 + 2), -1, -1, -1, -1, -1]


def with_cell(frame, column, value):
    return frame.assign(**{column: [value if row == 5 else old for row, old in enumerate(frame[column])]})


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        (lambda run: with_cell(run, "score", np.nan), exir.InputError, "row 5: the column `score` holds NaN"),
        (lambda run: with_cell(run, "score", np.inf), exir.InputError, "row 5: the column `score` holds infinity"),
        (lambda run: with_cell(run, "score", "high"), exir.InputError, "row 5: the column `score` holds `high`"),
        (lambda run: with_cell(run, "docno", None), exir.InputError, "row 5: the document id in `docno` is `null`"),
        (lambda run: with_cell(run, "qid", 1.5), exir.InputError, "row 5: the query id in `qid` is `1.5`"),
        (lambda run: with_cell(run, "query", None), exir.InputError, "row 5: the column `query` holds no text"),
        (lambda run: with_cell(run, "query", "other"), exir.InputError, "row 5: query `1` has two texts"),
        (lambda run: run.assign(text=run.index.astype(str)), exir.InputError, "has another `text` in row"),
        (lambda run: run.rename(columns={"docno": "item"}), exir.InputError, "no document id among .*`item`"),
        (lambda run: run.drop(columns=["score", "rank"]), exir.InputError, "no score among"),
        (lambda run: run.drop(columns="text"), exir.Error, "pass the documents as `collection`"),
        (lambda run: run.assign(score=-run["score"]), exir.InputError, '`order="distance"`'),
        (lambda run: pd.concat([run, run]), exir.InputError, "twice"),
        (lambda run: pd.concat([run, run["score"]], axis=1), exir.InputError, "two columns are called `score`"),
        (lambda run: run.iloc[:0], exir.InputError, "no rows"),
        (lambda run: run["score"], exir.InputError, "not a table"),
        (lambda run: 7, exir.UsageError, "`run` cannot be of type int"),
        (lambda run: {"1": {"d": 1.0}, "2": 3}, exir.UsageError, "holds int for query '2'"),
        (lambda run: [{"qid": 1, "docno": "\ud800", "score": 1}], exir.InputError, "`docno` .* not Unicode"),
        (lambda run: "nowhere.trec", exir.FileError, "nowhere.trec"),
    ],
)
def test_a_wrong_run(demo, change, kind, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(kind, match=message) as raised:
        exir.axioms(change(demo.results("minilm")))
    assert "--" not in str(raised.value)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"depht": 5}, "unknown keyword `depht`.*Did you mean `depth`"),
        ({"depth": "deep"}, "`depth` cannot be"),
        ({"depth": -1}, "`depth` cannot be -1"),
        ({"depth": 10**9}, "`depth` cannot be 1000000000"),
        ({"relevance_level": float("nan")}, "`relevance_level` is wrong"),
        ({"relevance_level": 2}, "`relevance_level` has no effect without `qrels`"),
        ({"protocol": "papers"}, "`protocol` cannot be .*`paper`"),
        ({"axioms": ["TCF1"]}, "Did you mean `TFC1`"),
        ({"language": "de"}, "`language` has no effect on a collection that is indexed already"),
        ({"qrels": [{"qid": 1, "docno": "d", "label": None}]}, "none of its rows is rated"),
        ({"seed": object()}, "`seed` is wrong"),
    ],
)
def test_a_wrong_keyword(demo, keywords, message):
    with pytest.raises(exir.Error, match=f"(?s){message}"):
        exir.axioms(demo.run("bm25"), **demo.sources, **keywords)


def test_a_missing_text_is_taken_from_another_row_or_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = pd.DataFrame(
        {"qid": str(query), "query": "jet lag", "docno": f"d{doc}", "text": "jet " * doc + "lag", "score": doc**0.5}
        for query in range(12)
        for doc in range(1, 9)
    )
    holed = run.assign(text=run["text"].mask(run.index % 7 == 0))
    assert exir.axioms(holed).axioms.equals(exir.axioms(run).axioms)
    assert exir.axioms(run, text_field="text").axioms.equals(exir.axioms(run).axioms)
    lacking = run.assign(text=run["text"].mask(run["docno"].isin(["d2", "d6"])))
    assert exir.check(lacking, run).passed and exir.check(run, lacking).passed
    assert exir.check(run, floor={"TF-LNC": 0.9}).passed
    with pytest.raises(exir.UsageError, match="a column `text`"):
        exir.axioms(run.drop(columns="text"))
    rewritten = exir.search(lambda query, texts: [len(query)] * len(texts), run=run.assign(query_0="jet"))
    assert set(rewritten["score"]) == {len("jet lag")}


def test_fields_and_grades_are_named_as_for_files(demo):
    run, words = demo.run("bm25"), {0: "off", 1: "near", 2: "good", 3: "best"}
    expected = exir.check(run=run, qrels=demo.qrels, floor={"nDCG@10": 0}, **demo.sources).to_dict()["floors"]
    qrels = demo.qrels.merge(demo.topics).assign(verdict=lambda rows: rows["label"].map(words))
    gate = exir.check(
        run=run.rename(columns={"docno": "item", "score": "logit"}),
        run_id_field="item",
        run_score_field="logit",
        qrels=qrels[["query", "docno", "verdict"]],
        qrels_grade_field="verdict",
        grades={word: grade for grade, word in words.items()},
        floor={"nDCG@10": 0},
        **demo.sources,
    )
    assert gate.to_dict()["floors"] == expected

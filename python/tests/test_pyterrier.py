"""PyTerrier's pipelines, as rankers, as experiments and with the re-ranker."""

import gzip
import json
import os

import pandas as pd
import pyterrier as pt
import pytest
from conftest import SHARED, needs_models, needs_shared

import exir

CRANFIELD = SHARED / "cranfield"


def test_the_reranker_keeps_every_row_and_column_and_runs_in_an_experiment(demo):
    results = demo.results("bm25").astype({"qid": str}).assign(mine="kept")
    first_stage = pt.Transformer.from_df(results.drop(columns="query"))
    reranker = exir.pyterrier.Reranker("ORIG + 2*PROX1 + 2*DIV", collection=demo.documents, text_field="title,text")
    reranked = reranker(results)
    expected = exir.rerank(results, axioms="ORIG + 2*PROX1 + 2*DIV", **demo.sources)
    assert reranked[["qid", "docno", "rank"]].equals(expected[["qid", "docno", "rank"]])
    assert set(reranked.columns) == set(results.columns) and len(reranker(results.iloc[:0])) == 0

    topics, qrels = demo.topics.astype({"qid": str}), demo.qrels.astype({"qid": str})
    table = pt.Experiment([first_stage, first_stage >> reranker], topics, qrels, ["ndcg_cut_10"], batch_size=10)
    assert table["ndcg_cut_10"][0] != table["ndcg_cut_10"][1] > 0


def test_an_experiment_takes_transformers_and_frames(demo):
    topics = demo.topics.astype({"qid": str}).head(20)
    lexical, dense = (demo.run(name).astype({"qid": str}) for name in ("bm25", "minilm"))
    options = {"collection": demo.collection, "depth": 8}
    report = exir.pyterrier.experiment(
        [pt.Transformer.from_df(lexical), dense], topics, demo.qrels, names=["a", "b"], **options
    )
    runs = {name: run[run["qid"].isin(topics["qid"])] for name, run in (("a", lexical), ("b", dense))}
    assert report.to_dict() == exir.axioms(runs, topics=topics, qrels=demo.qrels, **options).to_dict()


def test_a_transformer_that_reads_texts_is_a_ranker_and_one_that_does_not_is_refused(demo):
    edits = exir.dataset.perturb(demo.run("bm25"), depth=1, axioms="LNC1", **demo.sources)
    shorter = pt.apply.doc_score(lambda row: -len(row["text"]))
    assert exir.probe(edits, shorter).axioms["score"][0] == 1.0
    with pytest.raises(exir.RankerError, match="must read the column `text`"):
        exir.probe(edits, pt.apply.generic(lambda asked: demo.run("bm25")))


def bm25(engine, documents, folder):
    if engine == "PISA":
        from pyterrier_pisa import PisaIndex

        index = PisaIndex(str(folder), threads=1)
        index.index(documents)
        return index.bm25(num_results=30)
    return pt.terrier.Retriever(pt.IterDictIndexer(str(folder)).index(documents), wmodel="BM25", num_results=30)


needs_terrier = pytest.mark.skipif(
    not os.environ.get("EXIR_TEST_TERRIER"), reason="downloads Terrier from Maven Central"
)


@needs_shared
@needs_models
@pytest.mark.parametrize("engine", ["PISA", pytest.param("Terrier", marks=needs_terrier)])
def test_bm25_and_a_cross_encoder_on_a_real_index_of_cranfield(engine, tmp_path):
    from sentence_transformers import CrossEncoder

    with gzip.open(CRANFIELD / "docs.jsonl.gz") as lines:
        documents = [{"docno": row["id"], "text": row["text"]} for row in map(json.loads, lines)]
    texts = {document["docno"]: document["text"] for document in documents}
    topics = pd.read_csv(CRANFIELD / "topics.tsv", sep="\t", names=["qid", "query"], dtype=str).head(25)
    topics["query"] = topics["query"].str.replace(r"\W+", " ", regex=True)
    qrels = pd.read_csv(
        CRANFIELD / "qrels.txt",
        sep=r"\s+",
        names=["qid", "iteration", "docno", "label"],
        dtype={"qid": str, "docno": str},
    )
    model = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2", max_length=128)

    first_stage = bm25(engine, documents, tmp_path / "index")
    scorer = pt.apply.doc_score(
        lambda rows: model.predict(list(zip(rows["query"], rows["docno"].map(texts)))), batch_size=32
    )
    collection = exir.Collection(documents)
    report = exir.pyterrier.experiment(
        {"bm25": first_stage, "neural": first_stage >> scorer}, topics, qrels, collection=collection
    )
    agreement = report.axioms.set_index(["name", "run"])["agreement"]
    assert agreement["LNC1", "bm25"] > agreement["LNC1", "neural"] + 0.1

    reranker = exir.pyterrier.Reranker("2*ORIG + M-AND + PROX1 + PROX2", collection=collection)
    table = pt.Experiment(
        [first_stage, first_stage >> reranker], topics, qrels[qrels["qid"].isin(topics["qid"])], ["ndcg_cut_10"]
    )
    print(report.summary, table, sep="\n")
    assert table["ndcg_cut_10"][0] != table["ndcg_cut_10"][1] > 0.2

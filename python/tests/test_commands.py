"""Each function gives what its command gives."""

import io
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest
from conftest import PROJECT, settled

import exir


def test_axioms(demo):
    runs = {name: demo.run(name) for name in ("bm25", "minilm")}
    report = exir.axioms(runs, qrels=demo.qrels, depth=12, seed=3, **demo.sources)
    assert settled(report) == demo.json("axioms --run runs/bm25.trec runs/minilm.trec --qrels --depth 12 --seed 3")
    assert {"run", "name", "agreement"} <= set(report.axioms.columns)
    assert list(report.fidelity["run"]) == ["bm25", "minilm"]


def test_compare_and_check(demo):
    old, new = {"bm25": demo.run("bm25")}, {"bm25-no-stemmer": demo.run("bm25-no-stemmer")}
    runs = "--baseline runs/bm25.trec --run runs/bm25-no-stemmer.trec"
    assert settled(exir.compare(old, new, **demo.sources)) == demo.json(f"compare {runs}")
    policy = {"warn": "proximity,LNC1", "floor": {"TFC1": 0.5}, "threshold": {"overlap": 0.7}, "judge": "ql"}
    gate = exir.check(old, new, **policy, **demo.sources)
    options = "--warn proximity,LNC1 --floor TFC1=0.5 --threshold overlap=0.7 --judge ql"
    assert settled(gate) == demo.json(f"check {runs} {options}")
    assert not gate and gate.causes["id"][0] == "analysis" and repr(gate).startswith("FAILED")
    assert exir.check(old, new, accept=gate.accept, **demo.sources).passed


@pytest.mark.parametrize(
    "keywords",
    [{}, {"doc": "d013"}, {"doc": ["d013", "d230"]}, {"doc": "d013", "method": "occlusion", "ranker": "bm25"}],
)
def test_explain(demo, keywords):
    explanation = exir.explain({"bm25": demo.run("bm25")}, query=1, depth=10, **keywords, **demo.sources)
    each = [(name, value) for name, values in keywords.items() for value in pd.Series(values)]
    options = " ".join(f"--{name} {value}" for name, value in each)
    assert settled(explanation) == demo.json(f"explain --run runs/bm25.trec --query 1 --depth 10 {options}")
    assert (
        len(explanation.terms if "method" in keywords else explanation.axioms if keywords else explanation.documents)
        > 0
    )


def test_features_as_a_frame(demo, tmp_path):
    rows = pd.read_csv(PROJECT / "tests/fixtures/trees/rows.txt", sep=r" \w+:", engine="python", header=None)
    rows = rows.set_axis(["label", "qid", *"abcde"], axis=1).assign(docno=lambda rows: "d" + rows.index.astype(str))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    fitted = exir.fit(rows, model="ilmart")
    assert settled(fitted) == demo.json(f"fit --features {tmp_path}/rows.csv --model ilmart")
    assert fitted.curves["feature"][0] in "ad"

    fitted.save(tmp_path / "model.txt")
    ranker = f"trees:{tmp_path}/model.txt"
    inputs = f"--features {tmp_path}/rows.csv --ranker {ranker}"
    explanation = exir.explain(features=rows, ranker=ranker, method="shap", query=0, doc="d3")
    assert settled(explanation) == demo.json(f"explain {inputs} --method shap --query 0 --doc d3")
    assert len(explanation.features) == 5 and len(exir.search(ranker, features=rows)) == len(rows)
    assert settled(exir.axioms(features=rows, ranker=ranker)) == demo.json(f"axioms {inputs}")
    gate = exir.check(baseline_features=rows, features=rows.assign(a=None), ranker=ranker)
    assert not gate.passed and gate.causes["field"][0] == gate.features["feature"][0] == "a"


@pytest.mark.parametrize(
    ("kind", "keywords"),
    [("mine", {"cap": 2, "length_margin": "20%"}), ("perturb", {"axioms": "LNC1,TFC1"}), ("abnirml", {"cap": 2})],
)
def test_datasets_and_probe(demo, kind, keywords, tmp_path):
    dataset = getattr(exir.dataset, kind)({"bm25": demo.run("bm25")}, depth=4, **keywords, **demo.sources)
    options = [part for name, value in keywords.items() for part in ("--" + name.replace("_", "-"), value)]
    demo.command("dataset", kind, "--run", "runs/bm25.trec", "--depth", 4, *options, "--output", tmp_path / "a.jsonl")
    dataset.save(tmp_path / "b.jsonl")
    lines = [[settled(json.loads(line)) for line in (tmp_path / name).open()] for name in ("a.jsonl", "b.jsonl")]
    assert lines[0] == lines[1] and len(dataset.instances) == len(dataset) == len(lines[0])

    probing = exir.probe(dataset, ["bm25", "ql"])
    assert settled(probing) == demo.json(f"probe {tmp_path}/a.jsonl --ranker bm25 --ranker ql")
    assert set((probing.probes if kind == "abnirml" else probing.axioms)["ranker"]) == {"bm25", "ql"}
    if kind != "abnirml":
        triples = demo.command("dataset", "export", tmp_path / "a.jsonl")
        assert exir.dataset.export(tmp_path / "b.jsonl").equals(pd.read_json(io.StringIO(triples), lines=True))


def test_import(demo):
    pairs = [{"query": "jet lag", "text1": f"A cure for jet lag, {n}.", "text2": "A cure."} for n in range(3)]
    dataset = exir.dataset.import_(pairs, name="cures", collection=demo.collection)
    assert list(exir.probe(dataset, "bm25").probes[["name", "score"]].iloc[0]) == ["cures", 1.0]


def test_ladder_groups_features_and_further_columns(demo, tmp_path):
    run = demo.run("minilm")
    features = run[["qid", "docno"]].assign(odd=run["docno"].str[-1].astype(int) % 2)
    features.to_csv(tmp_path / "f.csv", index=False)
    report = exir.axioms({"minilm": run}, reference="ql", group_by="length", features=features, **demo.sources)
    options = f"--reference ql --group-by length --features {tmp_path}/f.csv"
    assert settled(report) == demo.json(f"axioms --run runs/minilm.trec {options}")
    assert list(report.ladder["step"])[-2:] == ["query-words", "reference"]
    assert "ocean" in set(report.query_words["term"]) and report.groups["queries"].sum() == 32
    assert "\\toprule" in report.render("latex")

    columns = "ranks,scores,ties"
    demo.command("pairs", "--run", "runs/minilm.trec", "--columns", columns, "--output", tmp_path / "p.parquet")
    written, returned = pd.read_parquet(tmp_path / "p.parquet"), exir.pairs(run, columns=columns, **demo.sources)
    assert written.iloc[:, :3].to_numpy().tolist() == returned.iloc[:, :3].to_numpy().tolist()
    assert written.iloc[:, 3:].astype(float).equals(returned.iloc[:, 3:].astype(float))


def test_pairs(demo):
    verdicts = exir.pairs(demo.run("minilm"), depth=8, **demo.sources)
    printed = demo.command("pairs", "--run", "runs/minilm.trec", "--depth", 8)
    assert verdicts.to_csv(index=False) == printed and verdicts["TFC1"].dtype == "Int8"


def test_search_and_rerank(demo):
    def lines(run):
        return [f"{row.qid} Q0 {row.docno} {row.rank + 1} {row.score}".removesuffix(".0") for row in run.itertuples()]

    def printed(*arguments):
        return [line.rsplit(" ", 1)[0] for line in demo.command(*arguments).splitlines()]

    assert lines(exir.search("ql", depth=5, **demo.sources)) == printed("search", "--ranker", "ql", "--depth", 5)
    reranked = exir.rerank(demo.run("bm25"), axioms="2*ORIG + PROX1 + DIV", **demo.sources)
    assert lines(reranked) == printed("rerank", "--run", "runs/bm25.trec", "--axioms", "2*ORIG + PROX1 + DIV")


def test_search_of_an_endpoint():
    class Service(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"hits": [{"id": 7, "text": self.path, "score": 2}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.handle_request).start()
        found = exir.search(endpoint=f"http://127.0.0.1:{server.server_port}/?q={{{{query}}}}", topics={1: "a b"})
    row = {"qid": "1", "query": "a b", "docno": "7", "rank": 0, "text": "/?q=a%20b", "score": 2}
    assert found.to_dict("records") == [row]


def test_catalog_and_index(demo, tmp_path):
    assert settled(exir.catalog("LNC1", test=True)) == demo.json("catalog LNC1")
    assert "LNC1" in set(exir.catalog().axioms["name"]) and "length" in set(
        exir.catalog(measures=True).measures["name"]
    )
    stored = exir.index(demo.folder, index=tmp_path / "index")
    runs = [exir.search(collection=each, topics=demo.topics) for each in (stored, tmp_path / "index", demo.collection)]
    assert len(stored) == 482 and runs[0].equals(runs[1]) and runs[0].equals(runs[2])


@pytest.mark.parametrize(
    "command", ["axioms", "compare", "check", "explain", "fit", "pairs", "probe", "rerank", "search"]
)
def test_every_long_option_is_a_keyword(demo, command):
    options = set(re.findall(r"^\s+--([a-z-]+)", demo.command(command, "--help-all"), re.MULTILINE))
    needed = {"compare": 2, "check": 2, "fit": 0, "search": 0}.get(command, 1)
    for option in options - {"format", "output", "details", "help-all", "config", "stem", "run", "baseline", "hits"}:
        with pytest.raises(exir.Error) as raised:
            getattr(exir, command)(*["missing"] * needed, **{option.replace("-", "_"): "missing"})
        assert "unknown keyword" not in str(raised.value), option


def test_a_report_saves_and_shows_itself_and_never_replaces_an_input(demo, tmp_path):
    hostile = demo.topics.assign(query=demo.topics["query"] + ' "><script>alert(1)</script>')
    (tmp_path / "run.json").write_text(json.dumps({"1": {"d013": 2.5, "d230": 1.5}}))
    report = exir.explain(tmp_path / "run.json", query=1, collection=demo.collection, topics=hostile)
    report.save(tmp_path / "a.html")
    assert (tmp_path / "a.html").read_text() == report.render("html")
    assert report._repr_html_().count("<") == 2
    with pytest.raises(exir.UsageError, match="would change the input"):
        report.save(tmp_path / "run.json")


def test_ares_and_judgments_of_pairs_are_frames(demo):
    pairs = exir.dataset.ares(documents=20, collection=demo.sources["collection"])
    assert pairs["doc"].nunique() == 20 and (pairs["preferred"] != pairs["other"]).all()
    votes = pd.DataFrame({"qid": ["24"], "preferred": ["d459"], "other": ["d135"]})
    found = exir.axioms(qrels=votes, axioms="M-AND", **demo.sources)
    assert found.to_dict()["pairs"] == 1 and list(found.axioms["name"]) == ["M-AND"]

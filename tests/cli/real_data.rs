//! Published runs and collections, against trec_eval's, ir_axioms' and the trial's figures.

use std::collections::BTreeMap;

use exir::{Metric, Qrels, Run};
use serde_json::Value;

use crate::harness::{Folder, assert_near, items, named, number};

const REFUSED: &str = "official-UNH_exDL_bm25";

/// Checks a report's effectiveness against the folder's RUNS.tsv.
fn assert_effectiveness(folder: &Folder, report: &Value) {
    let table = folder.read("RUNS.tsv");
    let rows: Vec<Vec<_>> = table.lines().map(|line| line.split('\t').collect()).collect();
    for row in rows[1..].iter().filter(|row| row[0] != REFUSED) {
        for column in 3..8 {
            let found = number(&named(&report["runs"], row[0])["effectiveness"][rows[0][column]]);
            assert_eq!(format!("{found:.4}"), row[column], "{} {}", row[0], rows[0][column]);
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn all_but_one_dl19_run_is_diagnosed_with_the_published_effectiveness() {
    let folder = Folder::shared("dl19");
    let runs: Vec<_> = Folder::shared("dl19/runs")
        .names()
        .into_iter()
        .filter(|name| !name.contains(REFUSED))
        .map(|name| format!("runs/{name}"))
        .collect();
    let report = folder.json(&format!("axioms --qrels --relevance-level 2 --axioms classic --run {}", runs.join(" ")));
    assert_eq!(items(&report["runs"]).len(), 71);
    assert_effectiveness(&folder, &report);
    items(&report["runs"]).iter().for_each(|run| assert_near(&run["fidelity"]["shuffled"], 0.5, 0.03));
    for (name, trial) in [("bm25", 0.692), ("splade", 0.636), ("tasb", 0.622), ("ada2", 0.629), ("repllama", 0.632)] {
        let fidelity = &named(&report["runs"], name)["fidelity"];
        assert_near(&fidelity["query"]["mean"], trial, 0.02);
        assert_near(&fidelity["shuffled"], 0.5, 0.02);
        assert!(number(&items(&fidelity["score_diff"]["bins"]).last().unwrap()["fidelity"]) >= 0.85);
    }
    folder.refuses(&format!("axioms --run runs/{REFUSED}.trec.gz"), &["not in the collection"]);
}

#[test]
#[ignore = "needs ../shared"]
fn exactly_the_anserini_runs_have_hidden_ties() {
    let folder = Folder::shared("dl19/runs");
    let hides_ties = |name: &String| {
        let run = Run::read(&folder.path.join(name), None).unwrap();
        run.rankings().values().any(|entries| {
            entries.windows(2).any(|step| step[0].tier == step[1].tier && step[0].score != step[1].score)
        })
    };
    let hiding: Vec<_> = folder.names().into_iter().filter(hides_ties).collect();
    assert!(hiding.len() == 11 && hiding.iter().all(|name| name.contains("bm25")), "{hiding:?}");
}

#[test]
#[ignore = "needs ../shared"]
fn whole_collections_work_at_depth_1000_in_every_layout() {
    let (scifact, cranfield) = (Folder::shared("scifact"), Folder::shared("cranfield"));
    let report = scifact.json("axioms --run runs --qrels");
    assert_effectiveness(&scifact, &report);
    assert_eq!(scifact.json("axioms --run runs --qrels --collection beir")["runs"], report["runs"]);
    let report = cranfield.json("axioms --run runs --qrels");
    assert_effectiveness(&cranfield, &report);
    assert_eq!(cranfield.json("axioms --run runs --qrels --docs trec-xml/cran.all.1400.xml")["runs"], report["runs"]);
    cranfield.refuses(
        "axioms --run runs --docs trec-xml/cran.all.1400.xml --topics trec-xml/cran.qry.xml",
        &["numbered differently"],
    );
}

#[test]
#[ignore = "needs ../shared"]
fn german_and_chinese_are_searched_as_well_as_the_reference() {
    for (name, language, reference) in [("xquad-de", "German", 0.9152), ("xquad-zh", "Chinese", 0.9631)] {
        let (folder, scratch) = (Folder::shared(name), Folder::empty());
        let run = scratch.write("run", folder.ok("search --depth 20"));
        let report = folder.json(&format!("axioms --run {run} runs --qrels"));
        assert_effectiveness(&folder, &report);
        assert!(report["provenance"]["analyser"].as_str().unwrap().starts_with(language));
        assert!(number(&report["runs"][0]["effectiveness"]["nDCG@10"]) > reference - 0.03);
        assert!(number(&report["runs"][1]["fidelity"]["query"]["mean"]) > 0.6);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn measures_equal_trec_evals_expected_output() {
    let folder = Folder::shared("trec_eval");
    let names = [
        ("map", "AP"),
        ("recip_rank", "RR"),
        ("P_10", "P@10"),
        ("P_1000", "P@1000"),
        ("recall_100", "R@100"),
        ("ndcg_cut_10", "nDCG@10"),
        ("ndcg", "nDCG"),
    ];
    let mut compared = 0;
    for (expected, qrels, run, level) in [
        ("out.test", "qrels.test.with-comments", "results.test", 1.0),
        ("out.comment.test", "qrels.comment.test", "results.comment.test", 1.0),
        ("out.test.aq", "qrels.test", "results.test", 1.0),
        ("out.test.aqc", "qrels.test", "results.trunc", 1.0),
        ("out.test.aql", "qrels.rel_level", "results.test", 2.0),
    ] {
        let (qrels, run) =
            (Qrels::read(&folder.path.join(qrels)).unwrap(), Run::read(&folder.path.join(run), None).unwrap());
        for line in folder.read(expected).lines() {
            let [measure, query, value] = line.split_whitespace().collect::<Vec<_>>()[..] else { continue };
            let Some((_, name)) = names.iter().find(|(theirs, _)| *theirs == measure) else { continue };
            let scores = name.parse::<Metric>().unwrap().by_query(&run, &qrels, level);
            let judged = if expected.ends_with("aqc") { qrels.queries().len() } else { scores.len() };
            let found = if query == "all" {
                scores.values().sum::<f64>() / judged as f64
            } else {
                scores.get(&exir::QueryId::from(query)).copied().unwrap_or(0.0)
            };
            assert_eq!(format!("{found:.4}"), value, "{expected} {line}");
            compared += 1;
        }
    }
    assert_eq!(compared, 92);
}

#[test]
#[ignore = "needs ../shared"]
fn the_axioms_that_ir_axioms_defines_alike_give_its_verdicts() {
    let (folder, axioms) =
        (Folder::shared("dl19"), "AND,M-AND,DIV,PROX1,PROX2,PROX3,PROX4,PROX5,LEN-AND,LEN-M-AND,LEN-DIV");
    let verdicts = |table: &str| {
        let rows: Vec<Vec<_>> = table.lines().map(|line| line.split('\t').collect()).collect();
        let columns: Vec<_> = axioms
            .split(',')
            .map(|axiom| rows[0].iter().position(|name| name.replace('_', "-") == axiom).unwrap())
            .collect();
        let verdicts = |row: &Vec<&str>| {
            (row[..3].join(" "), columns.iter().map(|&column| row[column].parse().unwrap_or(0)).collect::<Vec<i8>>())
        };
        rows[1..].iter().map(verdicts).collect::<BTreeMap<_, _>>()
    };
    let ours = verdicts(&folder.ok(&format!(
        "pairs --run runs/bm25.trec.gz --depth 10 --no-stem --stopwords none --format text --axioms {axioms}"
    )));
    let theirs = verdicts(&folder.read("../../peer/dl19-bm25-top10.tsv.gz"));
    assert_eq!((ours.len(), theirs.len()), (43 * 45, 43 * 45));
    theirs.iter().for_each(|(pair, verdicts)| assert_eq!(ours.get(pair), Some(verdicts), "{pair}"));
}

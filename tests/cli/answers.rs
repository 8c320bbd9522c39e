//! Axioms for generated answers, and judgments of pairs.

use serde_json::json;

use crate::harness::{Folder, assert_near, items, named, number};

/// Twenty topics, each with an answer that cites and one that does not.
fn answers() -> Folder {
    let folder = Folder::empty();
    let each = |line: &dyn Fn(usize) -> String| (0..20).map(line).collect::<String>();
    folder.write("topics.tsv", each(&|at| format!("{at}\twhy do cats purr {at}\n")));
    folder.write(
        "docs.jsonl",
        each(&|at| {
            let answer =
                |id: &str, text| json!({"id": format!("{id}{at}"), "text": text, "passages": ["Cats purr when calm."]});
            format!(
                "{}\n{}\n",
                answer("c", "- Cats purr when calm [0, 10]\n- So do lions. [3]"),
                answer("u", "Cats purr. So do lions.")
            )
        }),
    );
    folder
}

#[test]
fn pairs_are_judgments_in_each_of_their_forms() {
    let folder = answers();
    let rows =
        |header: &str, row: &dyn Fn(usize) -> String| format!("{header}{}", (0..20).map(row).collect::<String>());
    let files = [
        ("winner.csv", rows("qid,doc_a,doc_b,winner\n", &|at| format!("{at},u{at},c{at},B\n{at},c{at},u{at},tie\n"))),
        ("by-id.tsv", rows("qid\tdoc1\tdoc2\tpreferred\n", &|at| format!("{at}\tu{at}\tc{at}\tc{at}\n"))),
        (
            "decided.jsonl",
            rows("", &|at| format!("{{\"qid\": {at}, \"preferred\": \"c{at}\", \"other\": \"u{at}\"}}\n")),
        ),
        (
            "texts.csv",
            rows("query,winner,loser,tie\n", &|at| {
                format!("why do cats purr {at},c{at},u{at},false\nwhy do cats purr {at},u{at},c{at},TRUE\n")
            }),
        ),
        ("graded.txt", rows("", &|at| format!("{at} 0 c{at} 1\n{at} 0 u{at} 0\n"))),
    ];
    for (name, text) in files {
        folder.write(name, text);
        let report = folder.json(&format!("axioms --axioms answers --qrels {name}"));
        let cited = named(&report["axioms"], "CORR1");
        assert_eq!(
            (items(&report["axioms"]).len(), &report["pairs"], &cited["agreement"]),
            (8, &json!(20), &json!(1.0)),
            "{name}"
        );
        assert!(report["summary"][1].as_str().unwrap().contains("agree with CORR1 (100%)"), "{name}");
    }
    folder.write("run", rows("", &|at| format!("{at} Q0 u{at} 1 2 t\n{at} Q0 c{at} 2 1 t\n")));
    let report = folder.json("axioms --axioms CORR1 --qrels winner.csv --run run");
    let (run, cited) = (&report["runs"][0], &report["runs"][0]["axioms"][0]);
    assert!(cited["agreement"] == 0.0 && cited["qrels_agreement"] == 1.0 && run["effectiveness"].is_null(), "{run}");
    folder.refuses("check --baseline run --run run --qrels winner.csv", &["needs a grade for each document"]);
    folder.write("odd.csv", "qid,doc_a,doc_b,winner\n0,u0,c0,a\n1,u1,c1,1\n");
    folder.refuses("axioms --qrels odd.csv", &["odd.csv", "3", "neither of the two documents"]);
}

#[test]
fn random_preferences_seldom_get_an_axiom_named() {
    let folder = Folder::demo();
    let (results, mut rng) = (folder.results("runs/bm25.trec"), fastrand::Rng::with_seed(0));
    let is_named = |_: &usize| {
        let pairs = results.chunks_exact(2).filter(|pair| pair[0].0 == pair[1].0);
        let rows =
            pairs.map(|pair| format!("{},{},{},{}\n", pair[0].0, pair[0].1, pair[1].1, ["a", "b"][rng.usize(..2)]));
        folder.write("pairs.csv", format!("qid,doc_a,doc_b,winner\n{}", rows.collect::<String>()));
        items(&folder.json("axioms --axioms answers,classic --qrels pairs.csv")["axioms"])
            .iter()
            .any(|own| own["significant"] == true)
    };
    let count = (0..40).filter(is_named).count();
    println!("{count} of 40");
    assert!(count <= 5, "{count} of 40");
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_crowds_ratings_are_read_as_they_are() {
    let arguments = "axioms --docs responses.jsonl.gz --id-field response --topics topics.jsonl.gz --axioms answers --qrels ratings.jsonl.gz";
    let folder = Folder::shared("answers");
    folder.refuses(arguments, &["--qrels-grade-field", "coverage_broad_gold"]);
    let report = folder.json(&format!("{arguments} --qrels-grade-field coverage_broad_gold"));
    assert_near(&report["queries"], 65.0, 0.0);
    assert!(number(&named(&report["axioms"], "COV1")["agreement"]) > 0.7 && items(&report["unavailable"]).len() == 2);
}

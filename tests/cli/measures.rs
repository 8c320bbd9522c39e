//! A researcher's own measures: patterns and tables of values, and whether they add to fidelity.

use serde_json::Value;

use crate::claims::{demo, summary};
use crate::harness::{Folder, named, number};

#[test]
fn a_pattern_counts_in_a_text_a_field_or_the_query() {
    let folder = Folder::empty();
    let axiom = |when: &str, prefer: &str| {
        let text = format!(
            r#"meaning = "A number, when the query asks how many."
when = '{when}'
prefer = '{prefer}'
examples = [
  {{ query = "How many legs", first = {{ text = "6, 8 or 10 legs", title = "x" }}, second = {{ text = "12 legs", title = "1" }}, verdict = "first" }},
  {{ query = "which legs", first = {{ text = "6 legs", title = "x" }}, second = {{ text = "legs", title = "1" }}, verdict = "NA" }},
]"#
        );
        folder.write("a.toml", text);
    };
    let asks = r#"both query matches "(?i)how (many|much)|x>=y""#;
    for prefer in [r#"more text matches "\d+""#, r#"less meta.title matches "\d""#] {
        axiom(asks, prefer);
        assert!(folder.ok("catalog --test a.toml").starts_with("2 of 2"));
    }
    axiom(asks, r#"more text matches "(\d""#);
    folder.refuses("catalog --test a.toml", &["a.toml", "line 3", "unclosed group"]);
    axiom(asks, r"more text matches \d");
    folder.refuses("catalog --test a.toml", &["line 3", "in quotes"]);
}

#[test]
fn a_table_of_values_gives_axioms_and_only_the_one_that_the_ranker_reads_adds_fidelity() {
    let (folder, results) = demo();
    let mut rng = fastrand::Rng::with_seed(0);
    let rows: Vec<_> = results.into_iter().map(|result| (result, rng.f64(), rng.f64())).collect();
    folder.write_run(
        "run",
        rows.iter().map(|((query, doc, score), clicks, _)| (query.clone(), doc.clone(), score + clicks / 3.0)),
    );
    let lines: String =
        rows.iter().map(|((query, doc, _), clicks, noise)| format!("{query},{doc},{clicks},{noise}\n")).collect();
    folder.write("values.csv", format!("qid,docno,clicks,noise\n{lines}"));
    let report = folder.json("axioms --run run --features values.csv");
    let added = |name| &named(&report["runs"][0]["axioms"], name)["added_fidelity"];
    assert!(added("clicks")["significant"] == true && added("noise")["significant"] == false && added("DIV").is_null());
    assert!(summary(&report).contains("clicks adds 0.") && summary(&report).contains("noise is not shown to add"));
    assert!(number(&added("clicks")["interval"][0]) > 0.02);

    let command = "axioms --run run --features bad.csv";
    for (table, cause) in [
        ("qid,docno,clicks\n1,d013,many\n", "line 2"),
        ("qid,docno,clicks\n1,d013,1\n1,d013,2\n", "two rows"),
        ("qid,docno,clicks\nx,d013,1\n", "no result of"),
        ("1,d013,1\n", "header"),
    ] {
        folder.write("bad.csv", table);
        folder.refuses(command, &[cause]);
    }
    let own: String =
        folder.results("run").iter().map(|(query, doc, score)| format!("{query},{doc},{score}\n")).collect();
    folder.write("bad.csv", format!("qid,docno,copy\n{own}"));
    folder.refuses(command, &["the run being explained"]);
    folder.refuses("axioms --run run --features values.csv --output values.csv", &["would change the input"]);
}

#[test]
fn a_measure_of_noise_is_seldom_said_to_add_fidelity() {
    let (folder, results) = demo();
    let adds = |seed: &u64| {
        let mut rng = fastrand::Rng::with_seed(*seed);
        let lines: String = results.iter().map(|(query, doc, _)| format!("{query},{doc},{}\n", rng.f64())).collect();
        folder.write("values.csv", format!("qid,docno,noise\n{lines}"));
        summary(&folder.json("axioms --run runs/minilm.trec --depth 12 --axioms M-AND,EARLY,DIV --features values.csv"))
            .contains("noise adds")
    };
    let count = (0..40).filter(adds).count();
    println!("of 40 measures of noise, {count} were said to add");
    assert!(count <= 5);
}

#[test]
fn pairs_carry_ranks_scores_grades_and_ties() {
    let folder = Folder::demo();
    folder.write("run", "1 Q0 d013 1 2.5 r\n1 Q0 d357 2 1.25 r\n1 Q0 d001 3 1.25 r\n");
    folder.write("judged", "1 0 d013 3\n1 0 d357 0\n");
    let command = "pairs --run run --axioms TFC2 --qrels judged --columns ties,grades,scores,ranks";
    let rows: Vec<_> = folder.ok(command).lines().map(|line| line.rsplit_once(',').unwrap().0.to_owned()).collect();
    let expected = [
        "query,doc1,doc2,rank1,rank2,score1,score2,grade1,grade2,tied",
        "1,d013,d357,1,2,2.5,1.25,3,0,0",
        "1,d013,d001,1,3,2.5,1.25,3,,0",
        "1,d357,d001,2,3,1.25,1.25,0,,1",
    ];
    assert_eq!(rows, expected);
    let last: Value = folder.ok(&format!("{command} --format json")).lines().last().unwrap().parse().unwrap();
    assert!(last["rank2"] == 3 && last["grade2"].is_null() && last["tied"] == 1);
    folder.refuses("pairs --run run --columns grades", &["--qrels"]);
}

//! Inputs that are made in memory give what their files give, and are checked as those are.

use exir::{Collection, Document, ErrorKind, Features, Format, Qrels, Report, Run, Study, Topics};
use serde_json::Value;

use crate::{demo, project};

fn rows(file: &str, separator: char) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(project("data/demo").join(file)).unwrap();
    text.lines().map(|line| line.split(separator).map(String::from).collect()).collect()
}

#[test]
fn values_give_the_report_that_their_files_give_on_another_thread_too() {
    let document = |line: Vec<String>| {
        let record: Value = line[0].parse().unwrap();
        let text = |name| record[name].as_str().unwrap();
        Document::new(text("id"), format!("{} {}", text("title"), text("text")))
            .with("title", text("title"))
            .with("year", record["year"].clone())
    };
    let collection = Collection::new(rows("docs.jsonl", '\n').into_iter().map(document)).unwrap();
    let topics = Topics::new(rows("topics.tsv", '\t').iter().map(|row| (&row[0], &row[1]))).unwrap();
    let triples = |file, value: usize| {
        rows(file, ' ').into_iter().rev().map(move |row| (row[0].clone(), row[2].clone(), row[value].parse().unwrap()))
    };
    let study = Study {
        qrels: Some(Qrels::new(triples("qrels.txt", 3)).unwrap()),
        ..Study::new(&collection, &topics, Vec::new())
    };
    let run = Run::new("bm25", triples("runs/bm25.trec", 4)).unwrap();
    drop((collection, topics));

    let report = |study: Study, run| {
        let options = exir::DiagnosisOptions { depth: 12, ..Default::default() };
        exir::diagnose(&study, &[run], &options).unwrap().render(Format::Json, Default::default()).unwrap()
    };
    let of_values = std::thread::spawn(move || report(study, run)).join().unwrap();
    let (study, run) = demo();
    let qrels = Some(Qrels::read(&project("data/demo/qrels.txt")).unwrap());
    assert!(of_values == report(Study { qrels, ..study }, run));
}

#[test]
fn values_that_a_file_could_not_hold_are_refused() {
    let long = "x".repeat(5000);
    let run = |results: &[(&str, &str, f64)]| Run::new("mine", results.iter().copied()).err();
    let qrels = |judgments: &[(&str, &str, f64)]| Qrels::new(judgments.iter().copied()).err();
    let documents =
        |pairs: &[(&str, &str)]| Collection::new(pairs.iter().map(|&(id, text)| Document::new(id, text))).err();
    for (error, expected) in [
        (run(&[]), "run `mine`: the run is empty"),
        (run(&[("1", "a", f64::NAN)]), "query `1` gives document `a` the score NaN"),
        (run(&[("1", "a", 2.0), ("2", "a", 2.0), ("1", "a", 1.0)]), "query `1` ranks document `a` twice"),
        (run(&[("1", "", 1.0)]), "an id is empty"),
        (run(&[(&long, "a", 1.0)]), "over the limit of 4,096 bytes"),
        (qrels(&[]), "no judgments"),
        (qrels(&[("1", "a", f64::INFINITY)]), "the grade inf"),
        (qrels(&[("1", "a", 1.0), ("1", "a", 2.0)]), "both 1 and 2"),
        (Topics::new([("1", "cats"), ("1", "dogs")]).err(), "two texts"),
        (Topics::new([("1", long.repeat(20))]).err(), "limit of 64 KiB"),
        (documents(&[]), "no documents"),
        (documents(&[("a", "one"), ("", "two")]), "document number 2: an id is empty"),
        (documents(&[("a", "one"), ("a", "two")]), "document number 2: document `a` differs"),
        (Features::new(["a", "A"], [("1", "d", [0.0, 0.0])]).err(), "two features are named"),
        (Features::new(["a", "b"], [("1", "d", [0.0])]).err(), "1 values for 2 features"),
        (Features::new(["a"], [("1", "d", [0.0]), ("1", "d", [1.0])]).err(), "two rows"),
    ] {
        let error = error.expect(expected);
        assert!(error.kind() == ErrorKind::Input && error.to_string().contains(expected), "{error}");
    }
    assert!(documents(&[("a", "one"), ("a", "one")]).is_none() && qrels(&[("1", "a", 1.0); 2]).is_none());
}

#[test]
fn a_report_is_saved_in_the_format_of_its_name_or_refused() {
    let (folder, listing) = (tempfile::tempdir().unwrap(), exir::catalog(&[]).unwrap());
    listing.save(&folder.path().join("axioms.csv")).unwrap();
    assert!(std::fs::read_to_string(folder.path().join("axioms.csv")).unwrap().starts_with("name,family"));
    for name in ["axioms.pdf", "axioms.xml"] {
        assert_eq!(listing.save(&folder.path().join(name)).unwrap_err().kind(), ErrorKind::Usage);
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

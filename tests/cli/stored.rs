//! Files that a released exir stored still open. The fixtures are never rewritten; a new format gets a new folder.

use crate::harness::{Folder, named, number};

fn formats() -> [Folder; 2] {
    [1, 2].map(|format| Folder::copy(&format!("tests/fixtures/stored/{format}")))
}

#[test]
fn an_index_of_each_format_gives_what_a_new_index_gives() {
    for folder in formats() {
        assert_eq!(folder.ok("search --index index"), folder.ok("search"));
        folder.ok("search --output run");
        assert_eq!(folder.ok("pairs --run run --index index"), folder.ok("pairs --run run"));
    }
}

#[test]
fn a_dataset_of_each_format_is_scored_whole() {
    for folder in formats() {
        let report = folder.json("probe dataset.jsonl --ranker bm25");
        let length = named(&report["axioms"], "LNC1");
        let stored = folder.read("dataset.jsonl").matches(r#""axiom":"LNC1""#).count();
        assert!(stored > 0);
        assert_eq!(number(&length["satisfied"]), stored as f64);
    }
}

#[test]
fn an_axiom_of_format_1_passes_its_examples() {
    Folder::copy("tests/fixtures/stored/1").ok("catalog --test newer.toml");
}

//! The gate on the broken and harmless releases of real collections, and on published runs.

use serde_json::Value;

use crate::harness::{Folder, assert_near, items, named};

const MODEL: &str = "hf:sentence-transformers/all-MiniLM-L6-v2";
const FILM_FIELDS: &str = "--text-field title,overview,actors,characters,director,genres,tags";

/// A cause with its field, value or class, and the faults that have it.
const CAUSES: &[(&str, &str)] = &[
    ("truncation", "documents-cut"),
    ("query-terms", "queries-cut first-term-only"),
    ("reversed", "farthest-first"),
    ("documents-missing", "shard-lost tail-not-indexed source-missing"),
    ("recall", "low-recall"),
    ("misaligned", "ids-slipped queries-crossed"),
    ("partial-update", "fifth-stale-vectors"),
    ("normalisation", "not-normalised"),
    ("quantisation", "binary-vectors"),
    ("fusion", "dense-leg-lost lexical-leg-lost raw-scores-added"),
    ("encoder", "other-query-model"),
    ("pooling", "first-token-pooling query-padding-pooled"),
    ("prompt", "wrong-prompt"),
    ("dimensions", "dimensions-cut"),
    ("field title", "title-boost-lost"),
    ("field actors", "actors-not-searched"),
    ("attribute votes", "votes-overwhelm"),
    ("attribute price", "sorted-by-price"),
    ("filter genres Animation", "animation-filtered"),
    ("query-class", "synonyms-lost fuzzy-lost"),
    ("query-class hyphens", "hyphens-joined"),
    ("operator", "operator-flipped"),
    ("duplicates", "duplicate-ids duplicate-texts ingested-twice"),
    ("idf", "negative-idf"),
    ("term-frequency", "extra-count-factor counts-flattened"),
    ("length", "constant-length length-inverted matches-as-length"),
    ("analysis", "stemmer-lost"),
    ("chunking", "8-word-chunks first-chunk-only title-lost"),
];
/// Without the model, these are all `encoder`.
const OF_THE_MODEL: [&str; 3] = ["pooling", "prompt", "dimensions"];

fn first_cause(report: &Value) -> String {
    let parts = ["id", "field", "value", "class"].map(|key| report["causes"][0][key].as_str());
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// Checks the releases in a folder whose cause is `wanted`, and returns each mistake.
fn mistakes(name: &str, folder: &str, options: &str, wanted: fn(&str) -> bool) -> Vec<String> {
    let (collection, scratch) = (Folder::shared(name), Folder::empty());
    let index = format!("--index {}/index", scratch.path.display());
    collection.ok(&format!("index {index} {}", if name == "films" { FILM_FIELDS } else { "" }));
    let (files, mut mistakes, mut checked) = (Folder::shared(&format!("{name}/{folder}")).names(), Vec::new(), 0);
    for file in &files {
        let Some((base, release)) = file.trim_end_matches(".trec.gz").split_once("--") else { continue };
        let fault = release.strip_prefix("fault-");
        let cause = fault.map_or("", |fault| {
            CAUSES.iter().find(|(_, faults)| faults.split(' ').any(|each| each == fault)).unwrap().0
        });
        if !wanted(cause) {
            continue;
        }
        let own = format!("{release}.docs.jsonl.gz");
        let documents = if files.contains(&own) {
            format!("--docs {folder}/{own} --baseline-docs docs.jsonl.gz")
        } else {
            index.clone()
        };
        let report = collection
            .json(&format!("check --baseline {folder}/{base}.trec.gz --run {folder}/{file} {documents} {options}"));
        let cause = if OF_THE_MODEL.contains(&cause) && !options.contains(MODEL) { "encoder" } else { cause };
        let right = report["passed"] == fault.is_none()
            && first_cause(&report).starts_with(cause)
            && (fault.is_some() || items(&report["causes"]).is_empty());
        mistakes.extend((!right).then(|| format!("{name} {file}: {} {}", report["passed"], first_cause(&report))));
        checked += 1;
    }
    assert!(checked >= 5);
    mistakes
}

#[test]
#[ignore = "needs ../shared"]
fn every_release_gets_its_verdict_and_its_cause() {
    let sets = [
        ("cranfield", "releases", ""),
        ("dl19", "releases", ""),
        ("cranfield", "engines", ""),
        ("films", "releases", FILM_FIELDS),
        ("chunks", "releases", "--parent-field parent"),
    ];
    let mistakes = sets.map(|(name, folder, options)| mistakes(name, folder, options, |_| true)).concat();
    assert!(mistakes.is_empty(), "{mistakes:#?}");
}

#[test]
#[cfg(feature = "models")]
#[ignore = "needs ../shared and downloads a model"]
fn productions_model_tells_its_broken_settings_apart() {
    let wanted = |cause: &str| cause == "encoder" || OF_THE_MODEL.contains(&cause);
    let mistakes = mistakes("dl19", "releases", &format!("--baseline-ranker {MODEL}"), wanted);
    assert!(mistakes.is_empty(), "{mistakes:#?}");
}

#[test]
#[cfg(feature = "models")]
#[ignore = "needs ../shared and downloads a model"]
fn a_judge_passes_a_published_upgrade_and_fails_it_in_reverse() {
    let verdict = |runs: &str| {
        let report =
            Folder::shared("dl19").json(&format!("check {runs} --judge hf:cross-encoder/ms-marco-MiniLM-L6-v2"));
        (report["passed"] == true, report["judge"]["verdict"].as_str().unwrap().to_owned())
    };
    assert_eq!(verdict("--baseline runs/bm25.trec.gz --run runs/tirex-mono-t5-3b.trec.gz"), (true, "better".into()));
    assert_eq!(verdict("--run runs/bm25.trec.gz --baseline runs/tirex-mono-t5-3b.trec.gz"), (false, "worse".into()));
}

#[test]
#[ignore = "needs ../shared"]
fn a_comparison_says_what_a_reranker_does_to_its_first_stage() {
    let report =
        Folder::shared("dl19").json("compare --baseline runs/colbert.trec.gz --run runs/colbert-rankgpt4o.trec.gz");
    let rarest = named(&report["signals"], "RAREST");
    assert_near(&report["flipped"], 0.13, 0.02);
    // Counted apart, from `exir pairs`. Pooled over pairs it would be 0.64.
    assert_near(&rarest["toward"], 0.539, 0.002);
}

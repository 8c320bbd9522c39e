//! A dataset for other tools: training triples, or files for a ranker that reads only files.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::{Dataset, Expect};
use crate::error::{Error, Result};
use crate::formats::output::write_file;
use crate::formats::run::Run;
use crate::formats::scratch::Scratch;

/// Ids follow from the texts, so a run made for another dataset matches nothing.
pub fn query_id(text: &str) -> String {
    format!("q{:016x}", xxh3_64(text.as_bytes()))
}

pub fn doc_id(text: &str) -> String {
    format!("d{:016x}", xxh3_64(text.as_bytes()))
}

/// Writes each pair with a right answer as a triple. sentence-transformers takes every column for an
/// input, so the origin is added only on request. Returns how many were written.
pub fn triples(dataset: &Dataset, with_origin: bool, out: &mut dyn Write) -> Result<usize> {
    let pairs: Vec<_> = dataset
        .instances
        .iter()
        .filter(|instance| matches!(instance.expect, Expect::Higher | Expect::NotLower))
        .collect();
    if pairs.is_empty() {
        return Err(Error::new("the dataset has no pair with a right answer to train on")
            .advise("Export one from `exir dataset mine` or `exir dataset perturb`."));
    }
    for instance in &pairs {
        let mut triple =
            json!({"query": instance.query, "preferred": instance.preferred.text, "other": instance.other.text});
        if with_origin {
            (triple["axiom"], triple["form"], triple["origin"]) =
                (json!(instance.axiom), json!(instance.form), json!(instance.origin));
        }
        writeln!(out, "{triple}")?;
    }
    Ok(pairs.len())
}

/// Writes `docs.jsonl`, `topics.tsv` and `candidates.trec` into a new folder. The candidates' order says nothing.
pub fn files(dataset: &Dataset, folder: &Path) -> Result<()> {
    if folder.exists() && !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::new("this exists already, and is not replaced")
            .advise("Choose a new or empty folder.")
            .in_file(folder));
    }
    let (texts, scratch) = (dataset.texts(), Scratch::beside(folder)?);
    let new = scratch.path().join("new");
    fs::create_dir(&new)?;
    let documents: std::collections::BTreeMap<_, _> =
        texts.iter().flat_map(|(_, texts)| texts).map(|text| (doc_id(text), text)).collect();
    write_file(&new.join("docs.jsonl"), |out| {
        Ok(documents.iter().try_for_each(|(id, text)| writeln!(out, "{}", json!({"id": id, "text": text})))?)
    })?;
    let topic = |query: &str| query.split_whitespace().collect::<Vec<_>>().join(" ");
    write_file(&new.join("topics.tsv"), |out| {
        Ok(texts.iter().try_for_each(|(query, _)| writeln!(out, "{}\t{}", query_id(query), topic(query)))?)
    })?;
    let candidates = texts.iter().map(|(query, texts)| {
        (query_id(query)[..].into(), texts.iter().map(|text| (doc_id(text)[..].into(), 0.0)).collect())
    });
    write_file(&new.join("candidates.trec"), |out| Run::new("candidates", candidates).write(out))?;
    fs::rename(&new, folder).map_err(|error| Error::from(error).in_file(folder))
}

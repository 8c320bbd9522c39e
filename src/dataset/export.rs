//! A dataset for other tools: training triples, or files for a ranker that reads only files.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::{Dataset, Expect};
use crate::data::Run;
use crate::error::{Error, Result};
use crate::io::output::write_file;
use crate::io::scratch::Scratch;
use crate::message::Message;

/// Ids follow from the texts, so a run made for another dataset matches nothing.
pub fn query_id(text: &str) -> String {
    format!("q{:016x}", xxh3_64(text.as_bytes()))
}

pub fn doc_id(text: &str) -> String {
    format!("d{:016x}", xxh3_64(text.as_bytes()))
}

/// Which triples to write, and how.
#[derive(Debug, Clone, Copy, Default)]
pub struct TripleOptions {
    /// sentence-transformers takes every column for an input, so the origin is added only on request.
    pub with_origin: bool,
    /// Also the pairs where an axiom says only that one text must not score lower.
    pub weak: bool,
    /// Also the pairs where the judgments grade the other text higher.
    pub contradicted: bool,
}

/// How many instances became triples, and why the others did not.
#[derive(Debug, Clone, Default)]
pub struct Triples {
    /// Triples that were written.
    pub written: usize,
    /// Instances where equal scores would do.
    pub weak: usize,
    /// Instances that the judgments contradict.
    pub contradicted: usize,
    /// Probes, and instances of three texts.
    pub without_preference: usize,
    /// The same, in words.
    pub notes: Vec<Message>,
}

/// Writes each strict preference that no judgment contradicts as a triple.
pub fn triples(dataset: &Dataset, options: TripleOptions, out: &mut dyn Write) -> Result<Triples> {
    let (mut pairs, mut counts) = (Vec::new(), Triples::default());
    for instance in &dataset.instances {
        let contradicted = instance.preferred.grade.zip(instance.other.grade).is_some_and(|(own, other)| own < other);
        match instance.expect {
            Expect::SmallerGain | Expect::Tendency | Expect::Change => counts.without_preference += 1,
            Expect::NotLower if !options.weak => counts.weak += 1,
            _ if contradicted && !options.contradicted => counts.contradicted += 1,
            Expect::Higher | Expect::NotLower => pairs.push(instance),
        }
    }
    if pairs.is_empty() {
        return Err(Error::input("the dataset has no strict preference to train on, or judgments contradict them all")
            .advise("Export one from `exir dataset mine` or `exir dataset perturb`, or see --include."));
    }
    for instance in &pairs {
        let mut triple =
            json!({"query": instance.query, "preferred": instance.preferred.text, "other": instance.other.text});
        if options.with_origin {
            (triple["axiom"], triple["form"], triple["origin"]) =
                (json!(instance.axiom), json!(instance.form), json!(instance.origin));
        }
        writeln!(out, "{triple}")?;
    }
    Ok(Triples { written: pairs.len(), ..counts })
}

/// Writes `docs.jsonl`, `topics.tsv` and `candidates.trec` into a new folder. The candidates' order says nothing.
pub fn files(dataset: &Dataset, folder: &Path) -> Result<()> {
    if folder.exists() && !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::usage("this exists already, and is not replaced")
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
    write_file(&new.join("candidates.trec"), |out| Run::sorted("candidates", candidates).write(out))?;
    fs::rename(&new, folder).map_err(|error| Error::from(error).in_file(folder))
}

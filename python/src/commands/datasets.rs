//! The commands that make a dataset, or use one.

use std::path::Path;
use std::sync::Arc;

use exir::{
    AbnirmlOptions, AresOptions, Dataset, DatasetReport, Error, ImportOptions, MineOptions, PerturbOptions,
    ProbeOptions, Result, Run, Study, TextPair, TripleOptions,
};

use super::required;
use crate::call::{Call, StudyKeywords};
use crate::keywords::{Input, Named, wrong_type};
use crate::results::{self, Output};

fn load(call: &mut Call, (_, input): Named) -> Result<Arc<Dataset>> {
    match input {
        Input::Dataset(loaded) => Ok(loaded.dataset),
        Input::Text(path) => call.loader.claim(path.as_ref()).and_then(|()| Dataset::read(path.as_ref())).map(Arc::new),
        _ => Err(wrong_type("dataset")),
    }
}

pub fn read(mut call: Call) -> Result<Output> {
    let input = required(call.keywords.input("dataset")?, "dataset")?;
    call.start()?;
    Ok(Output::Dataset(results::Dataset { dataset: load(&mut call, input)?, loader: call.finish() }))
}

pub fn probe(mut call: Call) -> Result<Output> {
    let keywords = &mut call.keywords;
    let mut options = ProbeOptions {
        delta: keywords.take("delta")?,
        inside: keywords.take("inside")?,
        instances: keywords.take("instances")?,
        ..Default::default()
    };
    keywords.set("floor", &mut options.floors)?;
    keywords.set("seed", &mut options.seed)?;
    let (rankers, runs, resume) = (keywords.inputs("ranker"), keywords.inputs("run"), keywords.flag("resume")?);
    let dataset = required(keywords.input("dataset")?, "dataset")?;
    let features = keywords.input("features")?;
    call.start()?;
    call.loader.given.check_inside(options.inside)?;
    options.features = call.features(features)?;
    options.rankers = call.rankers(rankers, resume)?;
    let dataset = load(&mut call, dataset)?;
    options.runs = call.runs(runs, "run")?;
    if options.needs_collection(&dataset) {
        options.collection = Some(call.loader.collection()?);
    } else {
        call.loader.given.check_probe_without_collection()?;
    }
    let probing = exir::probe(&dataset, &options, &*call.link)?;
    Ok(call.report(probing))
}

fn made(call: Call, make: impl FnOnce(&mut Dataset) -> Result<DatasetReport>) -> Result<Output> {
    let mut dataset = Dataset::default();
    call.link.notes(make(&mut dataset)?.notes);
    Ok(Output::Dataset(results::Dataset { dataset: Arc::new(dataset), loader: call.finish() }))
}

/// The study, and the run whose documents to use.
fn origin(call: &mut Call, study: StudyKeywords, depth: &mut usize) -> Result<(Study, Option<Run>)> {
    call.keywords.set("depth", depth)?;
    let run = call.keywords.input("run")?;
    call.start()?;
    let mut runs = call.each_run([("run", run)])?;
    Ok((call.study(study, &runs, *depth)?, runs.pop()))
}

pub fn mine(mut call: Call) -> Result<Output> {
    let mut options = MineOptions { length_margin: call.keywords.parsed("length_margin")?, ..Default::default() };
    call.keywords.set("cap", &mut options.cap)?;
    let study = call.study_keywords()?;
    let (study, run) = origin(&mut call, study, &mut options.depth)?;
    made(call, |dataset| exir::mine(&study, &MineOptions { run, ..options }, dataset))
}

pub fn perturb(mut call: Call) -> Result<Output> {
    let keywords = &mut call.keywords;
    let mut options = PerturbOptions {
        edits: keywords.list("axioms")?,
        max_words: keywords.take("max_words")?,
        ..Default::default()
    };
    keywords.set("fillers", &mut options.fillers)?;
    keywords.set("copies", &mut options.copies)?;
    let study = call.study_keywords()?;
    call.loader.given.check_perturb(study.options.form)?;
    let (study, run) = origin(&mut call, study, &mut options.depth)?;
    made(call, |dataset| exir::perturb(&study, &PerturbOptions { run, ..options }, dataset))
}

pub fn abnirml(mut call: Call) -> Result<Output> {
    let keywords = &mut call.keywords;
    let level = keywords.take("relevance_level")?.unwrap_or(exir::Policy::default().relevance_level);
    let mut options = AbnirmlOptions {
        probes: keywords.names("probes")?,
        by_relevance: keywords.flag("by_relevance")?.then_some(level),
        ..Default::default()
    };
    keywords.set("cap", &mut options.cap)?;
    let study = call.study_keywords()?;
    call.loader.given.check_abnirml(&options)?;
    let (study, run) = origin(&mut call, study, &mut options.depth)?;
    made(call, |dataset| exir::abnirml(&study, &AbnirmlOptions { run, ..options }, dataset))
}

/// The pairs as their lines.
pub fn ares(mut call: Call) -> Result<Output> {
    let (keywords, mut options) = (&mut call.keywords, AresOptions::default());
    keywords.set("documents", &mut options.documents)?;
    keywords.set("pairs", &mut options.pairs)?;
    keywords.set("seed", &mut options.seed)?;
    let vectors = keywords.take::<String>("vectors")?;
    call.start()?;
    call.loader.given.check_ares()?;
    let (collection, mut lines) = (call.loader.collection()?, Vec::new());
    let collection = call.loader.with_vectors(collection, vectors.as_deref())?;
    call.link.notes(exir::ares(&collection, &options, &mut lines, &*call.link)?.notes);
    Ok(Output::Text(String::from_utf8_lossy(&lines).into_owned()))
}

pub fn import(mut call: Call) -> Result<Output> {
    let (name, unordered) = (call.keywords.take::<String>("name")?, call.keywords.flag("unordered")?);
    let (_, table) = required(call.keywords.input("table")?, "table")?;
    call.start()?;
    let (pairs, usual) = match &table {
        Input::Table(table) => (TextPair::of_table(table)?, "pairs".into()),
        Input::Text(path) => {
            call.loader.claim(path.as_ref())?;
            (
                TextPair::read_all(path.as_ref(), call.loader.sources.other_encoding)?,
                Path::new(path).file_prefix().unwrap_or_default().to_string_lossy(),
            )
        }
        _ => return Err(wrong_type("table")),
    };
    let options = ImportOptions {
        name: name.unwrap_or(usual.into()),
        unordered,
        collection: call.loader.any_collection()?,
        command: None,
    };
    made(call, |dataset| exir::import(pairs, &options, dataset))
}

/// Triples as their lines, or nothing if files were written.
pub fn export(mut call: Call) -> Result<Output> {
    let keywords = &mut call.keywords;
    let (kind, include, output) =
        (keywords.take::<String>("as_")?, keywords.names("include")?, keywords.path("output")?);
    let dataset = required(keywords.input("dataset")?, "dataset")?;
    call.start()?;
    let dataset = load(&mut call, dataset)?;
    if kind.as_deref() == Some("files") {
        call.loader.given.check_export_files()?;
        let folder = required(output, "output")?;
        call.loader.will_write(&folder)?;
        return exir::export_files(&dataset, &folder).map(|()| Output::Text(String::new()));
    }
    let mut options = TripleOptions::default();
    match kind.as_deref().unwrap_or("triples") {
        "triples" => {}
        "labelled-triples" => options.with_origin = true,
        other => return Err(Error::unknown("kind of export", other, ["triples", "labelled-triples", "files"])),
    }
    for pairs in include {
        match &pairs[..] {
            "weak" => options.weak = true,
            "contradicted" => options.contradicted = true,
            other => return Err(Error::unknown("kind of pair", other, ["weak", "contradicted"])),
        }
    }
    let mut lines = Vec::new();
    call.link.notes(exir::export_triples(&dataset, options, &mut lines)?.notes);
    Ok(Output::Text(String::from_utf8_lossy(&lines).into_owned()))
}

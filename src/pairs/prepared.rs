//! A study's axioms, ready to use: those that it can serve, compiled, with a loader for what they read.

use std::sync::Arc;

use serde::Serialize;

use super::loader::CandidateLoader;
use super::study::Study;
use crate::axiom::{Axiom, CompiledAxioms, Margin};
use crate::data::record::{self, Owner};
use crate::data::{Run, same_name};
use crate::error::{Error, Result, quote};
use crate::message::Message;
use crate::stats::FeatureSet;

/// Compiled axioms, and the loader of their candidates.
pub struct PreparedAxioms<'a> {
    pub study: &'a Study,
    pub compiled: CompiledAxioms,
    pub loader: CandidateLoader<'a>,
    pub unavailable: Vec<Unavailable>,
}

/// An axiom that lacks something it needs.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Unavailable {
    /// The axiom.
    pub name: String,
    /// What it lacks.
    pub reason: Lack,
}

/// What an axiom can lack.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lack {
    /// Documents with this field.
    Field(String),
    /// Word vectors.
    Vectors,
    /// Word vectors, or a local index to count co-occurrence in.
    Similarity,
    /// A local index.
    Postings,
    /// Judgments.
    Judgments,
    /// Another run.
    OtherRuns,
}

impl Lack {
    /// What to supply.
    pub fn wanted(&self) -> Message {
        match self {
            Self::Field(field) => format!("documents with a field `{field}`").into(),
            Self::Vectors => "--vectors".into(),
            Self::Similarity => "--vectors or a local index".into(),
            Self::Postings => "a local index".into(),
            Self::Judgments => "--qrels".into(),
            Self::OtherRuns => "--orig".into(),
        }
    }
}

impl<'a> PreparedAxioms<'a> {
    /// The study's axioms that can be served, of which there must be one.
    pub fn new(study: &'a Study) -> Result<Self> {
        Self::with_length_margin(study, None)
    }

    /// As `new`, where no axiom may read one of these runs.
    pub fn explaining(study: &'a Study, runs: &[&Run]) -> Result<Self> {
        let prepared = Self::new(study)?;
        let is_read = |run: &Run| study.other_runs.iter().any(|other| run.has_order_of(other));
        if let Some(run) = runs.iter().find(|run| prepared.compiled.needs.other_runs && is_read(run)) {
            let cause = format!("ORIG would read the order of {}, which is the run being explained", quote(&run.name));
            return Err(Error::usage(cause).advise("Give --orig a different run."));
        }
        Ok(prepared)
    }

    /// As `new`, with another meaning for "the same length".
    pub fn with_length_margin(study: &'a Study, margin: Option<Margin>) -> Result<Self> {
        let (mut available, mut unavailable) = (Vec::new(), Vec::new());
        for axiom in &study.axioms {
            match lacks(study, axiom)? {
                Some(reason) => unavailable.push(Unavailable { name: axiom.name.clone(), reason }),
                None if axiom.name == "ORIG" && study.other_runs.len() > 1 => {
                    let for_run = |(at, run): (usize, &Run)| Arc::new(axiom.for_other_run(at, &run.name));
                    available.extend(study.other_runs.iter().enumerate().map(for_run));
                }
                None => available.push(Arc::clone(axiom)),
            }
        }
        if available.is_empty() {
            let mut cause = Message::from("no axiom is available");
            for (at, axiom) in unavailable.iter().enumerate() {
                let joint = if at == 0 { ':' } else { ';' };
                cause = cause.then(format!("{joint} {} needs ", axiom.name)).then(axiom.reason.wanted());
            }
            return Err(Error::usage(cause).advise("Supply that, or choose other --axioms."));
        }
        let compiled = CompiledAxioms::with_length_margin(available, study.form, margin);
        Ok(Self { study, loader: CandidateLoader::new(study, compiled.needs.clone())?, compiled, unavailable })
    }

    /// All the axioms, as the features of a row.
    pub fn features(&self) -> FeatureSet {
        FeatureSet::all(self.compiled.axioms.len())
    }
}

/// What an axiom needs and does not have. In a user's file, a field or a feature that nothing has is a mistake.
fn lacks(study: &Study, axiom: &Axiom) -> Result<Option<Lack>> {
    let needs = axiom.needs(study.form);
    let unknown = |what: &str, name: &str, known: Vec<&str>, if_none: &'static str| {
        let error = Error::unknown(what, name, known.iter().copied());
        axiom.place(if known.is_empty() { error.advise(if_none) } else { error }, name)
    };
    let of = |wanted| needs.fields.iter().filter(move |(owner, _)| *owner == wanted).map(|(_, name)| name);

    let known = &study.collection.summary().fields;
    let exists = |field: &str| {
        known.iter().any(|name| same_name(name, field) || same_name(name.trim_start_matches("metadata."), field))
    };
    if let Some(field) = of(Owner::Document).chain(&needs.texts).find(|field| !exists(field)) {
        if axiom.origin.is_none() {
            return Ok(Some(Lack::Field(field.clone())));
        }
        let known = known.iter().map(String::as_str).collect();
        return Err(unknown("document field", field, known, "The documents have no fields but id and text."));
    }

    let topics = || study.topics.with_fields().map(|(_, fields)| fields);
    if let Some(field) = of(Owner::Query).find(|field| topics().all(|fields| record::field(fields, field).is_none())) {
        let known = topics().take(1).flat_map(|fields| fields.keys().map(String::as_str)).collect();
        return Err(unknown("query field", field, known, "The topics have no fields but id and text."));
    }

    let features = study.features.as_ref();
    if let Some(name) = needs.features.iter().find(|name| features.and_then(|features| features.column(name)).is_none())
    {
        let known = features.iter().flat_map(|features| features.names()).map(String::as_str).collect();
        return Err(unknown("feature", name, known, "Give a table of them with --features."));
    }

    let (local, has_vectors) = (study.collection.postings().is_some(), study.collection.has_vectors());
    let missing = [
        (needs.vectors && !has_vectors, Lack::Vectors),
        (needs.similarity && !local && !has_vectors, Lack::Similarity),
        (needs.feedback && !local, Lack::Postings),
        (needs.judgments && study.qrels.is_none(), Lack::Judgments),
        (needs.other_runs && study.other_runs.is_empty(), Lack::OtherRuns),
    ];
    Ok(missing.into_iter().find(|(missing, _)| *missing).map(|(_, lack)| lack))
}

//! The record of how a result was made.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::axiom::Form;
use crate::collection::Collection;
use crate::data::{Fingerprint, QueryId, Run};
use crate::pairs::Study;

/// The version of the JSON that reports are saved in.
pub const SCHEMA: u32 = 1;

/// The settings and inputs behind a result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// exir's version.
    pub version: String,
    /// The command that reproduces the result, if one was given.
    pub command: Option<String>,
    pub analyser: String,
    pub form: Form,
    pub seed: u64,
    pub inputs: Vec<Input>,
}

/// An input, known by a hash of what it says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub role: String,
    pub fingerprint: String,
}

fn input(role: &str, fingerprint: &dyn ToString) -> Input {
    Input { role: role.to_owned(), fingerprint: fingerprint.to_string() }
}

impl Provenance {
    pub(crate) fn new(study: &Study, runs: &[&Run]) -> Self {
        let queries: BTreeSet<&QueryId> = runs.iter().flat_map(|run| run.rankings.keys()).collect();
        let mut record = Self { form: study.form, seed: study.seed, ..Self::of_collection(Some(study.collection)) };
        record.inputs.push(input("topics", &study.topics.fingerprint(queries)));
        record.inputs.extend(study.qrels.map(|qrels| input("judgments", &qrels.fingerprint())));
        record.inputs.extend(
            runs.iter()
                .copied()
                .chain(study.other_runs)
                .map(|run| input(&format!("run {}", run.name), &run.fingerprint())),
        );
        record.inputs.extend(study.collection.vectors_fingerprint().map(|vectors| input("vectors", &vectors)));
        for axiom in &study.axioms {
            record.inputs.extend(axiom.own_fingerprint().map(|own| input(&format!("axiom {}", axiom.name), &own)));
        }
        record
    }

    pub(crate) fn of_collection(collection: Option<&Collection>) -> Self {
        let summary = collection.map(Collection::summary);
        let stop_words = summary.filter(|summary| summary.analyser.has_own_stop_words()).map(|summary| {
            let mut fingerprint = Fingerprint::default();
            summary.analyser.stop_words.iter().for_each(|word| fingerprint.add(&[word.as_bytes()]));
            input("stop words", &fingerprint)
        });
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            command: None,
            analyser: summary.map_or_else(|| "none".to_owned(), |summary| summary.analysis.clone()),
            form: Form::default(),
            seed: 0,
            inputs: summary
                .map(|summary| input("documents", &summary.fingerprint))
                .into_iter()
                .chain(stop_words)
                .collect(),
        }
    }
}

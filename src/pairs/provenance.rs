//! The record of how a result was made.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::axiom::Form;
use crate::collection::Collection;
use crate::data::record::{self, Owner};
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
    /// How texts were analysed.
    pub analyser: String,
    /// The axioms' form.
    pub form: Form,
    /// The source of every random choice.
    pub seed: u64,
    /// Everything that was read.
    pub inputs: Vec<Input>,
}

/// An input, known by a hash of what it says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// What it was for, such as `topics`.
    pub role: String,
    /// The hash.
    pub fingerprint: String,
}

fn input(role: &str, fingerprint: &dyn ToString) -> Input {
    Input { role: role.to_owned(), fingerprint: fingerprint.to_string() }
}

impl Provenance {
    pub(crate) fn new(study: &Study, runs: &[&Run]) -> Self {
        let queries: BTreeSet<&QueryId> = runs.iter().flat_map(|run| run.rankings.keys()).collect();
        let mut provenance = Self {
            form: study.form,
            seed: study.seed,
            command: study.command.clone(),
            ..Self::of_collection(Some(&study.collection))
        };
        provenance.inputs.push(input("topics", &study.topics.fingerprint(queries.iter().copied())));
        provenance.inputs.extend(study.qrels.as_ref().map(|qrels| input("judgments", &qrels.fingerprint())));
        provenance.inputs.extend(study.preferences.as_ref().map(|pairs| input("judgments", &pairs.fingerprint())));
        provenance.inputs.extend(
            runs.iter()
                .copied()
                .chain(&study.other_runs)
                .map(|run| input(&format!("run {}", run.name), &run.fingerprint())),
        );
        provenance.inputs.extend(study.collection.vectors_fingerprint().map(|vectors| input("vectors", &vectors)));
        provenance.inputs.extend(study.features.as_ref().map(|features| input("features", &features.fingerprint())));
        if study.axioms.iter().flat_map(|axiom| axiom.needs(study.form).fields).any(|(owner, _)| owner == Owner::Query)
        {
            let mut fingerprint = Fingerprint::default();
            for (query, fields) in study.topics.with_fields().filter(|(query, _)| queries.contains(query)) {
                fingerprint.add(&[&record::fingerprint(&[query], fields).0.to_le_bytes()]);
            }
            provenance.inputs.push(input("query fields", &fingerprint));
        }
        for axiom in &study.axioms {
            provenance.inputs.extend(axiom.own_fingerprint().map(|own| input(&format!("axiom {}", axiom.name), &own)));
        }
        provenance
    }

    pub(crate) fn add(&mut self, role: &str, fingerprint: &dyn ToString) {
        self.inputs.push(input(role, fingerprint));
    }

    pub(crate) fn of_collection(collection: Option<&Collection>) -> Self {
        let summary = collection.map(Collection::summary);
        let stop_words = summary.filter(|summary| summary.analyser.has_own_stop_words()).map(|summary| {
            let mut fingerprint = Fingerprint::default();
            for word in &summary.analyser.stop_words {
                fingerprint.add(&[word.as_bytes()]);
            }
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

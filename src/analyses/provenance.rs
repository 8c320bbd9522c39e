//! The record of how a result was made.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::formats::QueryId;
use crate::formats::run::Run;
use crate::pairs::Study;

/// The settings and inputs behind a result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// exir's version.
    pub version: String,
    /// The command that reproduces the result, if one was given.
    pub command: Option<String>,
    pub analyser: String,
    pub form: String,
    pub seed: u64,
    pub inputs: Vec<Input>,
}

/// An input, known by a hash of what it says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub role: String,
    pub fingerprint: String,
}

impl Provenance {
    pub(crate) fn new(study: &Study, runs: &[&Run]) -> Self {
        let input = |role: &str, fingerprint: &dyn ToString| Input {
            role: role.to_owned(),
            fingerprint: fingerprint.to_string(),
        };
        let queries: BTreeSet<&QueryId> = runs.iter().flat_map(|run| run.rankings.keys()).collect();
        let summary = study.collection.summary();
        let mut inputs =
            vec![input("documents", &summary.fingerprint), input("topics", &study.topics.fingerprint(queries))];
        inputs.extend(study.qrels.map(|qrels| input("judgments", &qrels.fingerprint())));
        inputs.extend(
            runs.iter()
                .copied()
                .chain(study.other_runs)
                .map(|run| input(&format!("run {}", run.name), &run.fingerprint())),
        );
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            command: None,
            analyser: summary.analysis.clone(),
            form: study.form.name().to_owned(),
            seed: study.seed,
            inputs,
        }
    }
}

//! Why a ranker put these documents where it did: by axioms, by words or by features.

pub mod absence;
pub mod by_axioms;
pub mod by_fields;
pub mod features;
pub mod methods;
mod options;
mod query_view;
mod subject;

use serde::Serialize;

use crate::data::Run;
use crate::error::{Error, Result, check_finite, check_range};
use crate::pairs::Study;
use by_axioms::AxiomExplanation;
use methods::{METHODS, Method, WordExplanation};

pub use options::{ExplainOptions, Label, Sampling, Unit};

/// What `exir explain` reports. It serialises to the JSON report.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Explanation {
    /// Without a method.
    Axioms(AxiomExplanation),
    /// With one that weighs words.
    Words(WordExplanation),
    /// With one that weighs features.
    Features(features::FeatureExplanation),
}

impl Explanation {
    /// The answer, in a few sentences.
    pub fn summary(&self) -> &[String] {
        match self {
            Self::Axioms(found) => &found.summary,
            Self::Words(found) => &found.summary,
            Self::Features(found) => &found.summary,
        }
    }
}

impl ExplainOptions {
    /// The method that is named, if one is.
    pub fn method(&self) -> Result<Option<&'static Method>> {
        let find = |name: &str| {
            let found = METHODS.iter().find(|method| method.name == name);
            found.ok_or_else(|| Error::unknown("method", name, METHODS.iter().map(|method| method.name)))
        };
        self.method.as_deref().map(find).transpose()
    }

    /// Fails unless these options ask a question that can be answered. Nothing need be loaded for this.
    pub fn validate(&self) -> Result<()> {
        check_range("depth", self.depth(), Self::DEPTHS)?;
        check_finite("relevance-level", self.relevance_level)?;
        if let Some(samples) = self.samples {
            check_range("samples", samples, Self::SAMPLES)?;
        }
        if let Some(rank) = self.target_rank {
            check_range("target-rank", rank, Self::TARGET_RANKS)?;
        }
        match self.method()? {
            Some(method) => method.accepts(self),
            None if self.query.is_none() => {
                Err(Error::usage("there is no query to explain").advise("Name it with --query."))
            }
            None => Ok(()),
        }
    }
}

/// Answers what the options ask. The summary is left empty.
pub fn explain(study: &Study, run: &Run, options: &ExplainOptions) -> Result<Explanation> {
    options.validate()?;
    let query = options.query.as_deref().map(|query| subject::query_id(study, run, query).to_string());
    let options = &ExplainOptions { query, ..options.clone() };
    match options.method()? {
        Some(method) => method.run(study, run, options),
        None => by_axioms::explain(study, run, options).map(Explanation::Axioms),
    }
}

//! Rankers: anything that scores texts for a query.

mod cache;
mod command;
mod lexical;
#[cfg(feature = "models")]
mod model;
mod repeatability;
mod scoring;
mod service;
mod spec;

pub use command::stop_all;
pub use lexical::{Lexical, QueryStatistics, Statistics};
pub use repeatability::Repeatability;
pub use scoring::{Job, Scoring};
pub use spec::{Kind, RankerSpec};

use crate::error::{Error, Result};

/// Scores texts for a query.
pub trait Ranker: Sync {
    /// One score for each text; higher is better.
    fn score(&self, query: &str, texts: &[&str]) -> Result<Vec<f64>>;

    /// How many of these texts it does not read to their end, as far as that is known.
    fn truncated(&self, _query: &str, _texts: &[&str]) -> usize {
        0
    }

    /// Whether its scores are worth keeping on disk, and under what identity.
    fn keeping(&self) -> Keeping {
        Keeping::Never
    }
}

/// How long a ranker's scores are kept.
#[derive(Debug, Clone, PartialEq)]
pub enum Keeping {
    /// Scoring is as quick as looking up.
    Never,
    /// The identity covers what can be seen of the ranker, but not all that it reads. So scores
    /// only resume unfinished work, on request.
    UntilDone(String),
    /// The identity covers all that decides a score.
    #[cfg_attr(not(feature = "models"), expect(dead_code, reason = "only a model is known whole"))]
    Always(String),
}

/// The error of a build without the model runtime.
pub fn without_models() -> Error {
    Error::new("this build of exir cannot run hf: models")
        .advise("Install it with them: `cargo install --path . --features models` in exir's source folder. Or run the model through cmd:.")
}

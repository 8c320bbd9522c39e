//! Rankers: anything that scores a query's candidates.

mod broken;
mod cache;
mod chat;
mod command;
#[cfg(feature = "models")]
mod encoder;
mod lexical;
#[cfg(feature = "models")]
mod model;
mod repeatability;
mod scoring;
mod service;
mod spec;
mod writer;

pub use crate::models::Pool;
pub use broken::{Breakable, Broken, Input};
pub use command::stop_all;
pub use lexical::{Lexical, QueryStatistics, Statistics};
pub use repeatability::Repeatability;
pub use scoring::Scoring;
pub use spec::{Kind, RankerSpec};
pub use writer::Writer;

use crate::data::Document;
use crate::error::{Error, Result};

/// Something to score: a document, or an edit of one.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Candidate<'a> {
    /// Its text, with any title first. Empty if it has only features.
    pub text: &'a str,
    /// The document, with its id and fields. `None` for an edited text, or one from a dataset.
    pub document: Option<&'a Document>,
    /// Its row of the study's [`Features`](crate::Features), if it has one.
    pub features: Option<&'a [f64]>,
}

impl<'a> From<&'a str> for Candidate<'a> {
    fn from(text: &'a str) -> Self {
        Self { text, ..Self::default() }
    }
}

/// A query and candidates to score for it.
pub type Batch<'t> = (&'t str, Vec<Candidate<'t>>);

/// A text's first characters.
fn start(text: &str, characters: usize) -> &str {
    text.char_indices().nth(characters).map_or(text, |(end, _)| &text[..end])
}

fn texts<'a>(candidates: &[Candidate<'a>]) -> Vec<&'a str> {
    candidates.iter().map(|candidate| candidate.text).collect()
}

/// Scores a batch of candidates for a query. A closure with the arguments of [`score`](Self::score) is one.
pub trait Ranker: Send + Sync {
    /// One finite score for each candidate, in order; higher is better.
    fn score(&self, query: &str, candidates: &[Candidate]) -> Result<Vec<f64>>;

    /// The scores of several queries' candidates, one after another. A ranker that gains by scoring them
    /// at once does so here, and says in [`together`](Self::together) how many it wants.
    fn score_together(&self, batches: &[(&str, Vec<Candidate>)]) -> Result<Vec<f64>> {
        Ok(batches
            .iter()
            .map(|(query, candidates)| self.score(query, candidates))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    /// How many candidates, of any queries, to gather before it is asked.
    fn together(&self) -> usize {
        1
    }

    /// The most candidates that it scores in one another's company, if it has a limit.
    fn batch(&self) -> Option<usize> {
        None
    }

    /// How many of these candidates it does not read to their end, as far as that is known.
    fn truncated(&self, _query: &str, _candidates: &[Candidate]) -> usize {
        0
    }

    /// For how long one of its scores may be used again.
    fn reuse(&self) -> Reuse {
        Reuse::InMemory
    }
}

impl<F: Fn(&str, &[Candidate]) -> Result<Vec<f64>> + Send + Sync> Ranker for F {
    fn score(&self, query: &str, candidates: &[Candidate]) -> Result<Vec<f64>> {
        self(query, candidates)
    }
}

/// For how long a ranker's scores are used again. Only scores of the text alone may go to disk.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reuse {
    /// It is an exact formula, and as quick as looking up.
    Never,
    /// Within one call. exir first checks that they repeat.
    InMemory,
    /// The same, and on disk to resume unfinished work. The identity covers what can be seen of the
    /// ranker, but not all that it reads.
    UntilDone(String),
    /// On disk for good. The identity covers all that decides a score.
    Always(String),
}

/// The error of a build without the model runtime.
pub fn without_models() -> Error {
    Error::usage("this build of exir cannot run hf: models")
        .advise("Install it with them: `cargo install --path . --features models` in exir's source folder. Or run the model through cmd:.")
}

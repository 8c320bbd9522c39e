//! Explains why a ranker orders documents as it does, and whether a new release broke it.
//!
//! [`diagnose`] is `exir axioms`, and [`check`] is `exir check`. Both take a [`Study`]: a
//! collection, topics and axioms. Their results serialise to the JSON that the commands print.
//!
//! ```
//! use std::path::Path;
//!
//! use exir::{Catalog, Collection, Index, Run, Study, Topics};
//!
//! let index = Index::temporary(Path::new("data/demo/docs.jsonl"), &Default::default(), &())?;
//! let collection = Collection::from(index);
//! let topics = Topics::read(Path::new("data/demo/topics.tsv"), &Default::default())?;
//! let study = Study::new(&collection, &topics, Catalog::built_in()?.select(&["classic"])?.axioms);
//!
//! let run = Run::read(Path::new("data/demo/runs/bm25.trec"), None)?;
//! let diagnosis = exir::diagnose(&study, &[run], &Default::default())?;
//! assert!(diagnosis.summary[0].starts_with("The axioms rebuild"));
//! # Ok::<(), exir::Error>(())
//! ```

mod axiom;
#[doc(hidden)]
pub mod cli;
mod collection;
mod data;
mod dataset;
mod diagnose;
mod error;
mod explain;
mod fidelity;
mod gate;
mod io;
mod metrics;
#[cfg(feature = "models")]
mod models;
mod pairs;
mod probe;
mod progress;
mod ranker;
mod report;
mod rerank;
mod search;
mod stats;
mod text;

pub use axiom::{Axiom, Catalog, Form, Level, Selection};
pub use collection::{Collection, Index, IndexOptions};
pub use data::{DocId, Entry, Qrels, QueryId, Run, Topics};
pub use diagnose::{Diagnosis, DiagnosisOptions, RunReport, diagnose};
pub use error::{Error, Result};
pub use fidelity::Protocol;
pub use gate::{Gate, Policy, check};
pub use io::{DocumentFields, Order, TopicFields};
pub use metrics::Metric;
pub use pairs::{Study, Ties};
pub use progress::Progress;
pub use text::{AnalyserOptions, Language, StopWords};

/// The hot loops, for the benchmarks. No part of the public interface.
#[doc(hidden)]
pub mod internals {
    pub use crate::collection::{Similarity, Word};
    pub use crate::stats::bootstrap::Bootstrap;
    pub use crate::stats::forest::{Forest, Settings};
    pub use crate::stats::{Ratio, Row, Seed, TrainingRows};
    pub use crate::text::{Analyser, Lexicon};

    /// Fetches, analyses and judges every pair of a run's top documents. Returns how many there are.
    pub fn judge_all(study: &crate::Study, run: &crate::Run, depth: usize) -> crate::Result<usize> {
        let mut pairs = 0;
        crate::pairs::verdicts::each(&study.prepare(&[run])?, run, depth, crate::Ties::Keep, &mut |table| {
            pairs += table.pairs.len();
            Ok(())
        })?;
        Ok(pairs)
    }

    /// Replaces the collection's source of word similarity.
    pub fn use_similarity(collection: &mut crate::Collection, similarity: Box<dyn Similarity>) {
        collection.use_vectors(similarity);
    }
}

/// How many inputs a fuzzing test tries: a quick number, times `EXIR_FUZZ`.
#[cfg(test)]
fn fuzz_rounds(quick: usize) -> usize {
    quick * std::env::var("EXIR_FUZZ").map_or(1, |factor| factor.parse().expect("EXIR_FUZZ is a whole number"))
}

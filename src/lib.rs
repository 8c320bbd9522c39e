//! Explains why a ranker orders documents as it does, and whether a new release broke it.
//!
//! Every command is a function. Most take a [`Study`]: a collection, topics and axioms. Their results
//! serialise to the JSON that the commands print, and are a [`Report`] in the other formats.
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
//!
//! | Command | Function | Options | Result |
//! |---|---|---|---|
//! | `axioms` | [`diagnose()`] | [`DiagnosisOptions`] | [`Diagnosis`] |
//! | `compare` | [`compare()`] | [`CompareOptions`] | [`RunComparison`] |
//! | `check` | [`check`] | [`Policy`] | [`Gate`] |
//! | `explain` | [`explain()`] | [`ExplainOptions`] | [`Explanation`] |
//! | `fit` | [`fit()`] | [`FitOptions`] | [`Fitted`] |
//! | `pairs` | [`pairs()`] | [`PairOptions`] | a [`PairTable`] for each query |
//! | `dataset` | [`mine`], [`perturb`], [`abnirml`], [`import`] | [`MineOptions`] and so on | a [`Dataset`], or [`JsonLines`] |
//! | `dataset export` | [`export_triples`], [`export_files`] | [`TripleOptions`] | [`Triples`] |
//! | `probe` | [`probe()`] | [`ProbeOptions`] | [`Probing`] |
//! | `rerank` | [`rerank()`] | [`RerankOptions`] | [`Reranked`] |
//! | `search` | [`search()`], [`search_server`] | [`SearchOptions`] | [`SearchReport`] |
//! | `search --endpoint` | [`search_endpoint`] | [`EndpointOptions`] | [`SearchLog`] |
//! | `index` | [`index`] | [`IndexOptions`] | [`IndexReport`] |
//! | `catalog` | [`catalog`], [`test_examples`] | | [`Listing`], [`ExampleReport`] |
//!
//! Inputs need no files: see [`Run::new`], [`Topics::new`], [`Qrels::new`], [`Collection::new`] and
//! [`Features::new`]. A [`Loader`] finds them by name instead, as the command line does. Any closure can be a
//! [`Ranker`], and a [`Progress`] follows long work and can cancel it.
//!
//! The feature `cli`, which is on by default, adds the command line. `models` runs Hugging Face models.

#![warn(missing_docs, unnameable_types)]

mod api;
mod axiom;
#[cfg(feature = "cli")]
pub mod cli;
mod collection;
mod compare;
mod data;
mod dataset;
mod diagnose;
mod error;
mod explain;
mod fidelity;
mod fit;
mod gate;
mod io;
mod message;
mod metrics;
mod models;
mod pairs;
mod probe;
mod progress;
#[cfg(test)]
mod property;
mod ranker;
mod report;
mod rerank;
mod search;
mod stats;
mod text;
mod trees;

pub use api::*;
pub use axiom::{Axiom, Catalog, Form, Level, Margin, Selection, Verdict};
pub use collection::cluster::{Server, Template};
pub use collection::{Collection, Index, IndexOptions};
pub use compare::CompareOptions;
pub use compare::result::RunComparison;
pub use data::{
    DocId, Document, Entry, Features, Fingerprint, Grades, Preferences, Qrels, QueryId, Record, Run, Topics,
};
pub use dataset::export::{TripleOptions, Triples};
pub use dataset::{
    AbnirmlOptions, AresOptions, AresReport, Dataset, DatasetReport, Expect, ImportOptions, Instance, InstanceSink,
    JsonLines, MineOptions, PerturbOptions, Text,
};
pub use diagnose::{Diagnosis, DiagnosisOptions, JudgedAxioms, RunReport};
pub use error::{Error, ErrorKind, Result};
pub use explain::methods::{METHODS, Method};
pub use explain::{ExplainOptions, Explanation, Label, Sampling, Unit};
pub use fidelity::Protocol;
pub use fit::{FitOptions, Fitted, ModelKind};
pub use gate::{AcceptedChange, Gate, Policy, Thresholds};
pub use io::http::Connection;
pub use io::log::Search;
pub use io::table::{Cell, Table};
pub use io::text_pairs::TextPair;
pub use io::{DocumentFields, Encoding, Judged, Order, QrelsOptions, RunFields, RunOptions, TopicFields};
pub use message::{Message, Spelling};
pub use metrics::Metric;
pub use pairs::verdicts::{ExtraColumn, PairColumns, PairOptions, PairReport, PairTable};
pub use pairs::{Study, Ties};
pub use probe::{Inside, ProbeOptions, Probing};
pub use progress::{Notice, Progress};
pub use ranker::{Candidate, Ranker, RankerSpec, Reuse};
pub use report::catalog::{Listing, Measures};
pub use report::verdicts::PairWriter;
pub use report::{Format, Report, TextStyle};
pub use rerank::{RerankOptions, Reranked};
pub use search::{EndpointOptions, SearchLog, SearchOptions, SearchReport, ServerSearchOptions};
pub use text::{AnalyserOptions, Language, StopWords};

/// The parts that results are made of.
pub mod results {
    pub use crate::axiom::Description;
    pub use crate::compare::alignment::Churn;
    pub use crate::compare::features::FeatureChange;
    pub use crate::compare::groups::Group;
    pub use crate::compare::identity::{Collections, Size};
    pub use crate::compare::pages::{Listed, QueryChange};
    pub use crate::compare::result::{Changes, Moved};
    pub use crate::compare::signals::{Signal, SignalKind};
    pub use crate::compare::traits::Shared;
    pub use crate::diagnose::{
        Comparison, Contrast, FamilyReport, FidelityDifference, GroupAgreement, GroupReport, Judged, JudgedAxiom,
        Ranked, SharedTail, Side, SimilarityReport, Surprise, Unexplained,
    };
    pub use crate::explain::absence::{Absence, MissingTerm};
    pub use crate::explain::by_axioms::{AxiomExplanation, Opinion, Placed, Standing};
    pub use crate::explain::by_fields::{FieldAccount, FieldReason};
    pub use crate::explain::features::{FeatureExplanation, FeatureFinding, FeatureWeight, SubsetMeasures};
    pub use crate::explain::methods::{
        Aspects, AttentionShares, Edit, Faithfulness, Finding, Note, Piece, RankedDocument, Selection, Term,
        TokenWeight, TokenWeights, Trigger, Weighted, WordExplanation,
    };
    pub use crate::fidelity::ladder::{NoWords, QueryWord, Step};
    pub use crate::fidelity::{Bin, ByQuery, Curve, Fidelity, NoFidelity};
    pub use crate::fit::{CurveStep, FeatureCurve, FeaturePair, HeldOut};
    pub use crate::gate::{AxiomTest, Cause, Check, CheckOutcome, Effectiveness, Flipped, JudgeVerdict, Judgement};
    pub use crate::metrics::Floor;
    pub use crate::models::internals::Head;
    pub use crate::pairs::agreement::{AxiomReport, ViolationEffect};
    pub use crate::pairs::evidence::{Excerpt, Shown, Violation};
    pub use crate::pairs::reason::Reason;
    pub use crate::pairs::{Input, Lack, Provenance, Skipped, Unavailable};
    pub use crate::probe::{
        Ablation, AxiomScore, HeadEffect, Heads, Interior, LayerScore, Layers, ScoredInstance, Tendency,
    };
    pub use crate::rerank::Effect;
    pub use crate::stats::{Estimate, PairedDifference};
}

/// The hot loops, for the benchmarks. No part of the public interface.
#[doc(hidden)]
pub mod internals {
    pub use crate::collection::{Similarity, Word};
    pub use crate::stats::bootstrap::Bootstrap;
    pub use crate::stats::forest::{Forest, Importance, Settings};
    pub use crate::stats::{Block, FeatureSet, Ratio, Row, Rows, Seed, TrainingRows};
    pub use crate::text::{Analyser, Lexicon, TermId, Token};

    /// Replaces the collection's source of word similarity.
    pub fn use_similarity(collection: &mut crate::Collection, similarity: Box<dyn Similarity>) {
        collection.use_vectors(similarity);
    }
}

//! Explains why a ranker orders documents as it does, and whether a new release broke it.

mod analyses;
mod axiom;
#[doc(hidden)]
pub mod cli;
mod collection;
mod error;
mod formats;
mod http;
#[cfg(feature = "models")]
mod models;
mod pairs;
mod progress;
mod ranker;
mod report;
mod stats;
mod text;

pub use analyses::check::{Gate, Policy, check};
pub use analyses::diagnosis::{Diagnosis, DiagnosisOptions, RunReport, diagnose};
pub use analyses::effectiveness::Metric;
pub use analyses::fidelity::Protocol;
pub use axiom::{Axiom, Catalog, Form, Level, Selection};
pub use collection::{Collection, Index, IndexOptions};
pub use error::{Error, Result};
pub use formats::documents::DocumentFields;
pub use formats::qrels::Qrels;
pub use formats::run::{Entry, Order, Run};
pub use formats::topics::{TopicFields, Topics};
pub use formats::{DocId, QueryId};
pub use pairs::{Study, Ties};
pub use progress::Progress;
pub use text::{AnalyserOptions, Language, StopWords};

//! The values that everything else works on. Each is checked when it is made, from a file or in memory.

pub mod column_type;
mod document;
pub mod ids;
mod qrels;
mod rank_scores;
pub mod record;
mod run;
mod ties;
mod topics;

pub use document::Document;
pub use ids::{DocId, Fingerprint, QueryId};
pub use qrels::{Grades, Qrels};
pub use record::{Record, same_name};
pub use run::{Entry, Run};
pub use topics::Topics;

//! The values that everything else works on. Each is checked when it is made, from a file or in memory.

pub mod column_type;
mod document;
pub mod features;
pub mod ids;
mod preferences;
mod qrels;
mod rank_scores;
pub mod record;
mod run;
mod served;
mod ties;
mod topics;

pub use document::Document;
pub use features::Features;
pub use ids::{DocId, Fingerprint, QueryId};
pub use preferences::Preferences;
pub use qrels::{Grades, Qrels};
pub use record::{Record, same_name};
pub use run::{Entry, Repeat, Run, empty_run};
pub use served::{Hits, Log};
pub use topics::Topics;

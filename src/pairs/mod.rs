//! From rankings to a table of pairs: which candidates, which pairs, and their verdicts. Every question builds on this.

pub mod agreement;
pub mod classes;
mod coverage;
pub mod evidence;
mod feedback;
mod loader;
pub mod measures;
mod prepared;
mod provenance;
pub mod reason;
mod sampling;
mod study;
pub mod verdicts;

pub use coverage::{Coverage, Skipped, check_judgments, check_topics, survey};
pub use loader::{CandidateLoader, RankedCandidates, docs};
pub use prepared::{Lack, PreparedAxioms, Unavailable};
pub use provenance::{Input, Provenance, SCHEMA};
pub use sampling::{TOP, Ties, all_pairs, rows, sampled_pairs};
pub use study::Study;

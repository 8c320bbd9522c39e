//! From rankings to a table of pairs: which documents, which pairs, and their verdicts.

pub mod agreement;
mod coverage;
pub mod evidence;
mod feedback;
mod provenance;
mod sampling;
mod study;
pub mod verdicts;

pub use coverage::{Coverage, Skipped, check_judgments, check_topics, survey};
pub use provenance::{Provenance, SCHEMA};
pub use sampling::{RankedCandidates, TOP, Ties, all_pairs, rows, sampled_pairs};
pub use study::{PreparedAxioms, Study, Unavailable};

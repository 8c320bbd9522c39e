//! From rankings to a table of pairs: which documents, which pairs, and their verdicts.

mod background;
mod coverage;
mod sampling;
mod study;

pub use coverage::{Coverage, Skipped, check_judgments, check_topics, survey};
pub use sampling::{Lineup, TOP, Ties, all_pairs, rows, sampled_pairs};
pub use study::{Judge, Study, Unavailable};

//! The stemmer is lost, at indexing or at query time.

use super::KnownCause;
use super::bm25::{Bm25, Fault};

const UNSTEMMED: &str =
    "Words no longer match their other inflections. Check the stemmer, at indexing and at query time.";

pub struct Analysis;

impl KnownCause for Analysis {
    fn id(&self) -> &'static str {
        "analysis"
    }

    fn faults(&self) -> &'static [Fault] {
        const { &[Fault::new(UNSTEMMED, Bm25 { stems: false, ..Bm25::SOUND })] }
    }
}

//! Rare terms no longer count for more: idf is dropped, inverted or negative.

use super::KnownCause;
use super::bm25::TermMatch;
use super::bm25::{Bm25, Fault, K1};

const DROPPED: &str =
    "Rare query terms no longer count for more than common ones. Check idf and the collection statistics.";
const INVERTED: &str = "Common query terms now count for more than rare ones. Check the formula for idf.";
const NEGATIVE: &str = "Holding a very common query word now lowers a score. Check whether idf can be negative.";

pub struct Idf;

impl KnownCause for Idf {
    fn id(&self) -> &'static str {
        "idf"
    }

    fn faults(&self) -> &'static [Fault] {
        const {
            &[
                Fault::new(DROPPED, Bm25 { gain: |term| term.count / (term.count + K1 * term.norm), ..Bm25::SOUND }),
                Fault::new(
                    INVERTED,
                    Bm25 { gain: |term| term.count / (term.count + K1 * term.norm) / term.idf, ..Bm25::SOUND },
                ),
                Fault::new(NEGATIVE, Bm25 { gain: robertson, stop_words: true, ..Bm25::SOUND }),
            ]
        }
    }
}

/// The older idf, without the 1 inside its logarithm. It is negative for a term that most documents hold.
fn robertson(term: TermMatch) -> f64 {
    term.idf.exp_m1().ln() * term.count / (term.count + K1 * term.norm)
}

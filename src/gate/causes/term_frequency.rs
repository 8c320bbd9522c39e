//! Repeats count without end, or not at all. Either often takes length normalisation with it.

use super::KnownCause;
use super::bm25::{Bm25, Fault, K1};

const UNSATURATED: &str = "Repeats of a term no longer level off, so stuffed documents win. Check saturation: k1.";
const TWICE: &str = "A term's count now enters the score twice, so stuffed documents win. Check the formula.";
const IGNORED: &str =
    "How often a term occurs no longer counts. Check whether frequencies are indexed, and the similarity.";
const BOOLEAN: &str = "Every matched term now counts the same, however often it occurs, however rare it is and however long the document. Check for a boolean similarity or a constant score.";

pub struct TermFrequency;

impl KnownCause for TermFrequency {
    fn id(&self) -> &'static str {
        "term-frequency"
    }

    fn faults(&self) -> &'static [Fault] {
        const {
            &[
                Fault::new(UNSATURATED, Bm25 { gain: |term| term.idf * term.count / term.norm, ..Bm25::SOUND }),
                Fault {
                    scores_fall: Some(false),
                    ..Fault::new(UNSATURATED, Bm25 { gain: |term| term.idf * term.count, ..Bm25::SOUND })
                },
                Fault::new(TWICE, Bm25 { gain: |term| term.count * (Bm25::SOUND.gain)(term), ..Bm25::SOUND }),
                Fault::new(IGNORED, Bm25 { gain: |term| term.idf / (1.0 + K1 * term.norm), ..Bm25::SOUND }),
                Fault::new(IGNORED, Bm25 { gain: |term| term.idf, ..Bm25::SOUND }),
                Fault::new(BOOLEAN, Bm25 { gain: |_| 1.0, ..Bm25::SOUND }),
            ]
        }
    }
}

//! Repeats count without end, or not at all. Either often takes length normalisation with it.

use super::bm25::{Bm25, Fault, K1, KnownCause, USUAL_FIT};

const UNSATURATED: &str = "Repeats of a term no longer level off, so stuffed documents win. Check saturation: k1.";
const IGNORED: &str =
    "How often a term occurs no longer counts. Check whether frequencies are indexed, and the similarity.";
const BOOLEAN: &str = "Every matched term now counts the same, however often it occurs, however rare it is and however long the document. Check for a boolean similarity or a constant score.";

pub const CAUSE: KnownCause = KnownCause {
    id: "term-frequency",
    least_fit: USUAL_FIT,
    faults: &[
        Fault { message: UNSATURATED, scorer: Bm25 { gain: |term| term.idf * term.count / term.norm, ..Bm25::SOUND } },
        Fault {
            message: UNSATURATED,
            scorer: Bm25 { gain: |term| term.idf * term.count / term.norm, norm: |_| 1.0, ..Bm25::SOUND },
        },
        Fault {
            message: IGNORED,
            scorer: Bm25 { gain: |term| term.idf * term.count.min(1.0) / (1.0 + K1 * term.norm), ..Bm25::SOUND },
        },
        Fault {
            message: IGNORED,
            scorer: Bm25 {
                gain: |term| term.idf * term.count.min(1.0) / (1.0 + K1 * term.norm),
                norm: |_| 1.0,
                ..Bm25::SOUND
            },
        },
        Fault { message: BOOLEAN, scorer: Bm25 { gain: |term| term.count.min(1.0), ..Bm25::SOUND } },
    ],
};

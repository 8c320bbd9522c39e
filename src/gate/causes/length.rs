//! Length is normalised not at all, twice, the wrong way round, or by the wrong number.

use super::KnownCause;
use super::bm25::{Bm25, Fault};

const IGNORED: &str =
    "Document length no longer lowers scores. Check length normalisation: b, and whether norms are stored.";
const TWICE: &str =
    "Short documents are now favoured far too much. Check whether length is normalised twice, and the mean length.";
const INVERTED: &str = "Long documents are now favoured. Check whether the length and the mean length are exchanged.";
const WRONG_NUMBER: &str = "Something other than a document's own length now stands for it. Check where the length and the mean length come from.";

pub struct Length;

impl KnownCause for Length {
    fn id(&self) -> &'static str {
        "length"
    }

    fn faults(&self) -> &'static [Fault] {
        const {
            &[
                Fault::new(IGNORED, Bm25 { norm: |_| 1.0, ..Bm25::SOUND }),
                Fault::new(TWICE, Bm25 { total: |sum, length| sum / length.relative.max(1e-9), ..Bm25::SOUND }),
                Fault::new(TWICE, Bm25 { norm: |length| 0.25 + 0.75 * length.relative * length.mean, ..Bm25::SOUND }),
                // One huge length for all orders as unsaturated counts do, but with far lower scores.
                Fault { scores_fall: Some(true), ..Fault::new(WRONG_NUMBER, Bm25 { norm: |_| 30.0, ..Bm25::SOUND }) },
                Fault::new(INVERTED, Bm25 { norm: |length| 0.25 + 0.75 / length.relative.max(1e-9), ..Bm25::SOUND }),
                Fault::new(WRONG_NUMBER, Bm25 { norm: |length| 0.25 + 0.75 / length.mean, ..Bm25::SOUND }),
                Fault::new(
                    WRONG_NUMBER,
                    Bm25 { norm: |length| 0.25 + 0.75 * length.matches / length.mean, ..Bm25::SOUND },
                ),
            ]
        }
    }
}

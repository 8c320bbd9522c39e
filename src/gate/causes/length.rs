//! Length is normalised not at all, or twice.

use super::bm25::{Bm25, Fault, KnownCause, USUAL_FIT};

pub const CAUSE: KnownCause = KnownCause {
    id: "length",
    least_fit: USUAL_FIT,
    faults: &[
        Fault {
            message: "Document length no longer lowers scores. Check length normalisation: b, and whether norms are stored.",
            scorer: Bm25 { norm: |_| 1.0, ..Bm25::SOUND },
        },
        Fault {
            message: "Short documents are now favoured far too much. Check whether length is normalised twice.",
            scorer: Bm25 { total: |sum, length| sum / length.max(1e-9), ..Bm25::SOUND },
        },
    ],
};

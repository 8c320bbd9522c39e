//! Rare terms no longer count for more: idf is dropped, or inverted.

use super::bm25::{Bm25, Fault, K1, KnownCause, USUAL_FIT};

pub const CAUSE: KnownCause = KnownCause {
    id: "idf",
    least_fit: USUAL_FIT,
    faults: &[
        Fault {
            message: "Rare query terms no longer count for more than common ones. Check idf and the collection statistics.",
            scorer: Bm25 { gain: |term| term.count / (term.count + K1 * term.norm), ..Bm25::SOUND },
        },
        Fault {
            message: "Common query terms now count for more than rare ones. Check the formula for idf.",
            scorer: Bm25 { gain: |term| term.count / (term.count + K1 * term.norm) / term.idf, ..Bm25::SOUND },
        },
    ],
};

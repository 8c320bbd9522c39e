//! Only the start of a document is read.

use super::bm25::{Bm25, Fault, KnownCause, USUAL_FIT};

const LATE: &str =
    "Matches late in a document no longer count. Check limits on document length, and which fields are searched.";

pub const CAUSE: KnownCause = KnownCause {
    id: "truncation",
    least_fit: USUAL_FIT,
    faults: &[
        Fault { message: LATE, scorer: Bm25 { reads: 0.125, ..Bm25::SOUND } },
        Fault { message: LATE, scorer: Bm25 { reads: 0.25, ..Bm25::SOUND } },
        Fault { message: LATE, scorer: Bm25 { reads: 0.5, ..Bm25::SOUND } },
        Fault { message: LATE, scorer: Bm25 { reads: 1.0, ..Bm25::SOUND } },
    ],
};

//! Only the start of a document is read.

use super::bm25::{Bm25, Fault, KnownCause};

const LATE: &str =
    "Matches late in a document no longer count. Check limits on document length, and which fields are searched.";

pub const CAUSE: KnownCause = KnownCause {
    id: "truncation",
    faults: &[
        Fault { message: LATE, scorer: Bm25 { reads: 0.125, ..Bm25::SOUND } },
        Fault { message: LATE, scorer: Bm25 { reads: 0.25, ..Bm25::SOUND } },
        Fault { message: LATE, scorer: Bm25 { reads: 0.5, ..Bm25::SOUND } },
        Fault { message: LATE, scorer: Bm25 { reads: 1.0, ..Bm25::SOUND } },
    ],
};

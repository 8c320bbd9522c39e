//! The stemmer is lost, at indexing or at query time.

use super::bm25::{Bm25, Fault, KnownCause, USUAL_FIT};

pub const CAUSE: KnownCause = KnownCause {
    id: "analysis",
    least_fit: USUAL_FIT,
    faults: &[Fault {
        message: "Words no longer match their other inflections. Check the stemmer, at indexing and at query time.",
        scorer: Bm25 { stems: false, ..Bm25::SOUND },
    }],
};

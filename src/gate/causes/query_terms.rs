//! Part of the query is lost. One term always stays.

use super::bm25::{Bm25, Fault, KnownCause, USUAL_FIT};

const END: &str = "The end of the query is ignored. Check query parsing and any limit on its length.";
const START: &str = "The start of the query is ignored. Check query parsing.";

pub const CAUSE: KnownCause = KnownCause {
    id: "query-terms",
    least_fit: USUAL_FIT,
    faults: &[
        Fault { message: END, scorer: Bm25 { asked: without_last::<1>, ..Bm25::SOUND } },
        Fault { message: END, scorer: Bm25 { asked: without_last::<2>, ..Bm25::SOUND } },
        Fault { message: END, scorer: Bm25 { asked: without_last::<4>, ..Bm25::SOUND } },
        Fault { message: START, scorer: Bm25 { asked: |terms| &terms[usize::from(terms.len() > 1)..], ..Bm25::SOUND } },
    ],
};

fn without_last<const COUNT: usize>(terms: &[usize]) -> &[usize] {
    &terms[..terms.len().saturating_sub(COUNT).max(1)]
}

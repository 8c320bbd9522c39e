//! Recognises scores that only restate ranks, such as 100, 99, 98 or 1/rank. Their gaps mean nothing.

use std::collections::BTreeMap;

use super::QueryId;
use super::run::Entry;

/// A shorter list could have even steps by chance.
const FEWEST_RESULTS: usize = 5;
/// This share of the steps must fit; the rest are results that were removed afterwards.
const MOST: f64 = 0.95;
/// How far rounding may move a step.
const TOLERANCE: f64 = 0.02;

/// Whether each query's scores fall in even steps, or in the same steps as the other queries'.
pub fn restate_ranks(rankings: &BTreeMap<QueryId, Vec<Entry>>) -> bool {
    let step = |entries: &[Entry], at: usize| entries[at - 1].score - entries[at].score;
    let alike = |a: f64, b: f64| a > 0.0 && (a - b).abs() <= TOLERANCE * a;
    let Some(longest) = rankings.values().max_by_key(|entries| entries.len()) else { return false };
    let (mut even, mut shared) = (Vec::new(), Vec::new());
    for entries in rankings.values().filter(|entries| entries.len() >= FEWEST_RESULTS) {
        even.extend((2..entries.len()).map(|at| alike(step(entries, at), step(entries, at - 1))));
        if !std::ptr::eq(entries, longest) {
            shared.extend((1..entries.len()).map(|at| alike(step(entries, at), step(longest, at))));
        }
    }
    [even, shared].iter().any(|fits| fits.iter().filter(|&&fits| fits).count() as f64 > MOST * fits.len() as f64)
}

//! The checks that look at one query at a time: lists that vanished, shrank, went flat or were upended.

use super::check::Check;
use super::thresholds::Thresholds;
use crate::compare::FIRST_PAGE;
use crate::compare::alignment::Alignment;
use crate::compare::difference::{CHANGED, Difference, overlap};
use crate::data::{Entry, QueryId, Run};

/// A list that only gained this many results was not upended, even if they stand first.
const FEW_ARRIVALS: usize = 2;
/// A shorter list could be flat, or in a given order, by chance.
pub const TELLING_LENGTH: usize = 5;
/// With this overlap, a list is another.
const SAME: f64 = 0.98;

/// How many results a query had, without those since deleted, and how many it has.
pub fn lengths(alignment: &Alignment, query: &QueryId, depth: usize) -> [usize; 2] {
    let old = alignment.baseline.served.top(query, depth).iter();
    let before = old.filter(|entry| !alignment.deleted.contains(alignment.baseline.shared_id(&entry.doc))).count();
    [before, alignment.candidate.served.served(query, depth).len()]
}

/// The checks that find something in this query.
pub fn found(difference: &Difference, alignment: &Alignment, depth: usize, thresholds: &Thresholds) -> Vec<Check> {
    let (query, Alignment { baseline, candidate, .. }) = (&difference.query, alignment);
    let [before, after] = lengths(alignment, query, depth);
    let collapsed = before >= FIRST_PAGE.min(depth) && (1..FIRST_PAGE).contains(&after) && after * 2 <= before;
    let flat = |entries: &[Entry]| entries.iter().all(|entry| entry.tier == 0);
    let [old, new] = [baseline, candidate].map(|release| release.served.top(query, depth));
    let checks = [
        (Check::Vanished, before > 0 && after == 0),
        (Check::Collapsed, collapsed),
        (Check::Shorter, after > 0 && !collapsed && after * 10 < before * 9),
        (Check::Constant, new.len() >= TELLING_LENGTH && flat(new) && !flat(old)),
        (
            Check::Upended,
            difference.overlap.is_some_and(|overlap| overlap < thresholds.upended) && !only_gained(difference),
        ),
        (Check::Duplicates, candidate.repeats(query).part > baseline.repeats(query).part),
        (Check::Reranker, alignment.study.other_runs.iter().any(|first| fell_back(query, alignment, first))),
    ];
    checks.into_iter().filter(|(_, found)| *found).map(|(check, _)| check).collect()
}

/// Whether a query's list is now its first stage's, and was clearly not before.
pub fn fell_back(query: &QueryId, alignment: &Alignment, first_stage: &Run) -> bool {
    let [old, new, first] =
        [alignment.baseline.served, alignment.candidate.served, first_stage].map(|run| run.top(query, usize::MAX));
    new.len().min(first.len()) >= TELLING_LENGTH
        && overlap(new, first) >= Some(SAME)
        && overlap(old, first).is_some_and(|overlap| overlap < CHANGED)
}

fn only_gained(difference: &Difference) -> bool {
    let in_order = difference.survivors().map(|(.., after)| after.tier).is_sorted();
    let all_kept = difference.old().iter().all(|result| result.after.is_some());
    all_kept && in_order && difference.after - difference.before <= FEW_ARRIVALS
}

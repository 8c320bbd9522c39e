//! The checks that need no axiom: lists that vanished, shrank, went flat or were upended.

use foldhash::HashMap;
use serde::Serialize;

use super::policy::{Check, Policy};
use crate::axiom::Level;
use crate::data::{DocId, Entry, QueryId, Run};
use crate::pairs::Study;
use crate::stats::correlation::rank_biased_overlap;

/// The results on a first page.
pub const FIRST_PAGE: usize = 10;
/// A query is upended if the overlap of its top results falls below this, at this depth.
pub const UPENDED: f64 = 0.5;
const OVERLAP_DEPTH: usize = 20;
/// A few queries can change a lot under any change; this share of them, and at least two, cannot.
const MANY: f64 = 0.05;

/// The outcome of a check that needs no axiom.
#[derive(Debug, Clone, Serialize)]
pub struct CheckOutcome {
    /// Which check.
    pub check: Check,
    /// `None` if it found nothing.
    pub level: Option<Level>,
    /// What it found, in a sentence.
    pub message: String,
    /// The queries that it found.
    pub queries: Vec<QueryId>,
}

/// How much a query's top results changed.
#[derive(Debug, Clone, Serialize)]
pub struct QueryChange {
    /// The query's id.
    pub query: QueryId,
    /// Its text.
    pub text: String,
    /// Rank-biased overlap of the top 20; 1 for no change.
    pub overlap: f64,
    /// The measure before and after, if the query is judged.
    pub effectiveness: Option<[f64; 2]>,
}

/// The queries that both runs answer, the most changed first.
pub fn changes(study: &Study, baseline: &Run, candidate: &Run, policy: &Policy) -> Vec<QueryChange> {
    let change = |(query, before): (&QueryId, &Vec<Entry>)| {
        let after = candidate.rankings.get(query)?;
        let grades = study.qrels.as_ref().and_then(|qrels| qrels.queries.get(query));
        let depth = OVERLAP_DEPTH.min(policy.depth).min(before.len()).min(after.len());
        Some(QueryChange {
            query: query.clone(),
            text: study.topics.get(query).unwrap_or_default().to_owned(),
            overlap: rank_biased_overlap(&favouring(before, after), &favouring(after, before), depth),
            effectiveness: grades.map(|grades| {
                [before, after].map(|entries| policy.metric.score(entries, grades, policy.relevance_level))
            }),
        })
    };
    let mut changes: Vec<_> = baseline.rankings.iter().filter_map(change).collect();
    changes.sort_by(|a, b| a.overlap.total_cmp(&b.overlap));
    changes
}

/// A list with its ties in the other list's order, since their own order means nothing.
fn favouring<'a>(entries: &'a [Entry], other: &[Entry]) -> Vec<&'a DocId> {
    let tiers: HashMap<_, _> = other.iter().map(|entry| (&entry.doc, entry.tier)).collect();
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|entry| (entry.tier, tiers.get(&entry.doc).copied().unwrap_or(u32::MAX), &entry.doc));
    entries.into_iter().map(|entry| &entry.doc).collect()
}

pub fn outcomes(baseline: &Run, candidate: &Run, changes: &[QueryChange], policy: &Policy) -> Vec<CheckOutcome> {
    let all = baseline.rankings.len();
    let by_lists = |test: &dyn Fn(&[Entry], &[Entry]) -> bool| -> Vec<QueryId> {
        baseline
            .rankings
            .keys()
            .filter(|query| test(baseline.top(query, policy.depth), candidate.top(query, policy.depth)))
            .cloned()
            .collect()
    };
    let collapsed = |before: &[Entry], after: &[Entry]| {
        before.len() >= FIRST_PAGE.min(policy.depth) && after.len() < FIRST_PAGE && after.len() * 2 <= before.len()
    };
    let flat = |entries: &[Entry]| entries.iter().all(|entry| entry.tier == 0);
    let halved =
        by_lists(&|before, after| !after.is_empty() && !collapsed(before, after) && after.len() * 2 < before.len());
    let shorter = by_lists(&|before, after| {
        !after.is_empty() && !collapsed(before, after) && after.len() * 10 < before.len() * 9
    });
    let upended: Vec<_> =
        changes.iter().filter(|change| change.overlap < UPENDED).map(|change| change.query.clone()).collect();
    let many = |queries: &[QueryId]| queries.len() >= 2 && queries.len() as f64 >= MANY * all as f64;
    let outcome = |check: Check, grave: bool, queries: Vec<QueryId>| {
        let level = policy.of_check(check).min(if grave { Level::Deny } else { Level::Warn });
        CheckOutcome { check, level: (!queries.is_empty()).then_some(level), message: String::new(), queries }
    };
    vec![
        outcome(Check::Vanished, true, by_lists(&|_, after| after.is_empty())),
        outcome(Check::Collapsed, true, by_lists(&|before, after| !after.is_empty() && collapsed(before, after))),
        outcome(Check::Shorter, many(&halved), shorter),
        outcome(Check::Constant, true, by_lists(&|before, after| after.len() >= 5 && flat(after) && !flat(before))),
        outcome(Check::Upended, many(&upended), upended),
    ]
}

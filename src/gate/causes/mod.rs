//! Names the likely cause of a change.
//!
//! One fault lowers many axioms, so their pattern is a poor guide. Instead each known fault is put
//! into a plain BM25, which says which documents that fault would raise and which it would sink. A
//! cause fits if those are the documents that did move, beyond what the baseline's order and sound
//! BM25 already predict. Only the direction of moves is compared, so the ranker need not be BM25.

mod analysis;
mod bm25;
mod idf;
mod length;
mod query_terms;
mod reversed;
mod term_frequency;
mod truncation;

use foldhash::HashSet;
use serde::Serialize;

use super::drift::RankPositions;
use super::lists::{QueryChange, UPENDED};
use crate::axiom::Candidates;
use crate::data::QueryId;
use crate::stats::correlation::{pearson, ranks, residual};
use crate::stats::significance::{Standard, Test};
use bm25::{Bm25, Fault, KnownCause};
use reversed::Reversal;

/// A further fault is named if it fits nearly as well as the first.
const NEARLY: f64 = 0.95;

/// Every cause that a broken BM25 can stand for. Of two that fit equally well, the earlier is named first.
const CAUSES: &[KnownCause] =
    &[idf::CAUSE, length::CAUSE, term_frequency::CAUSE, query_terms::CAUSE, truncation::CAUSE, analysis::CAUSE];

fn faults() -> impl Iterator<Item = (&'static KnownCause, &'static Fault)> {
    CAUSES.iter().flat_map(|cause| cause.faults.iter().map(move |fault| (cause, fault)))
}

/// A likely cause.
#[derive(Debug, Clone, Serialize)]
pub struct Cause {
    /// Its name, such as `length`.
    pub id: &'static str,
    /// What went wrong, and what to check.
    pub message: &'static str,
    /// From 0 to 1: how well it accounts for the change.
    pub fit: f64,
    /// The queries that it fits, each taken alone.
    pub queries: usize,
    /// Of a test over queries, corrected for all the causes tried.
    pub p: f64,
}

/// What one query says about each cause.
#[derive(Debug, Clone, Default)]
pub struct CauseFits {
    /// For each fault, the partial correlation; `None` if the query did not change.
    fits: Option<Vec<f64>>,
    reversal: Reversal,
}

impl CauseFits {
    /// The candidates are both runs' top `depth`.
    pub fn of(candidates: &Candidates, baseline: &RankPositions, candidate: &RankPositions, depth: usize) -> Self {
        if candidates.query.terms.is_empty() || candidates.documents.len() < 5 {
            return Self::default();
        }
        let [before, after] = [baseline, candidate].map(RankPositions::scores);
        let sound = Bm25::SOUND.scores(candidates);
        let known = residual(&ranks(&before), &[]);
        let known = [&known[..], &residual(&ranks(&sound), &[&known])];
        let moves = residual(&ranks(&after), &known);
        let fit =
            |fault: &Fault| pearson(&moves, &residual(&ranks(&fault.scorer.scores(candidates)), &known)).unwrap_or(0.0);
        Self {
            fits: (before != after).then(|| faults().map(|(_, fault)| fit(fault)).collect()),
            reversal: Reversal::of(baseline, candidate, &sound, depth),
        }
    }
}

/// The causes that fit, the likeliest first. Each is tested on its own evidence.
pub fn likely(by_query: &[(&QueryId, &CauseFits)], changes: &[QueryChange]) -> Vec<Cause> {
    let upended: HashSet<_> =
        changes.iter().filter(|change| change.overlap < UPENDED).map(|change| &change.query).collect();
    let suspects: Vec<_> =
        by_query.iter().filter(|(query, _)| upended.contains(query)).map(|(_, found)| &found.reversal).collect();
    let reversed = suspects.iter().filter(|reversal| reversal.found).count();

    // Every fault would fit a reversed list, or none, so those say nothing about the other causes.
    let others = by_query.iter().filter(|(query, found)| !(found.reversal.found && upended.contains(query)));
    let others: Vec<_> = others.filter_map(|(_, found)| found.fits.as_ref()).collect();
    let fits = |fault: usize| others.iter().map(|fits| fits[fault]).collect::<Vec<_>>();
    let mut tests: Vec<_> = (0..faults().count()).map(|fault| Test::student(&fits(fault))).collect();
    tests.push(reversed::test(&suspects, by_query.len()));
    let mut decisions = Standard::with_least_effect(0.0).decide_all(&tests);
    let reversal = decisions.pop().flatten().filter(|decision| decision.is_gain());

    let mut fitting = Vec::new();
    for (at, ((&KnownCause { id, least_fit, .. }, fault), decision)) in faults().zip(decisions).enumerate() {
        if let Some(decision) = decision.filter(|decision| decision.is_gain() && decision.effect >= least_fit) {
            let queries = fits(at).iter().filter(|&&fit| fit >= least_fit).count();
            fitting.push(Cause { id, message: fault.message, fit: decision.effect, queries, p: decision.p });
        }
    }
    fitting.sort_by(|a, b| b.fit.total_cmp(&a.fit));
    let mut causes: Vec<Cause> = Vec::new();
    for cause in fitting {
        if causes.iter().all(|earlier| earlier.id != cause.id && cause.fit >= NEARLY * earlier.fit) {
            causes.push(cause);
        }
    }
    if let Some(decision) = reversal {
        let place = causes.iter().take_while(|cause| cause.queries > reversed).count();
        causes.insert(
            place,
            Cause {
                id: reversed::ID,
                message: reversed::MESSAGE,
                fit: decision.effect,
                queries: reversed,
                p: decision.p,
            },
        );
    }
    causes
}

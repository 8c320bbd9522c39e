//! One leg of a hybrid is lost, or swamps the other.

use super::evidence::{Evidence, percent};
use super::{KnownCause, Suspect};
use crate::compare::difference::Difference;
use crate::compare::signals::SignalKind;
use crate::stats::correlation::spearman;
use crate::stats::{Ratio, mean};

/// If one leg takes over, every pair flips with BM25 or against it. The engine's BM25 is not quite ours.
const LEAST_FIT: f64 = 0.55;
/// A list that correlates this well with BM25, among both lists' results, is a lexical ranker's.
const LEXICAL: f64 = 0.7;
/// The correlation must rise by this much if the dense leg is lost, and fall twice as far if the lexical one is.
const RISE: f64 = 0.15;
/// Scores fused by reciprocal rank stay below this.
const RECIPROCAL: f64 = 0.1;
/// Any fusion ranks each leg's first few highly, and has this share of them in its upper half.
const FIRST_FEW: usize = 3;
const KEPT: f64 = 0.97;

pub struct Fusion;

impl KnownCause for Fusion {
    fn id(&self) -> &'static str {
        "fusion"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let pull = evidence.strongest(&[SignalKind::Text]).filter(|pull| pull.net.abs() >= LEAST_FIT)?;
        let [before, after] = [0, 1].map(|run| mean(evidence.queries.iter().filter_map(|each| like_bm25(each, run))));
        let (before, after) = before.zip(after)?;
        let (leg, direction) = match pull.net > 0.0 {
            true if after >= LEXICAL.max(before + RISE) => {
                ("The dense leg of a hybrid is lost, or the lexical one swamps it", "toward")
            }
            false if after <= LEXICAL.min(before - 2.0 * RISE) => {
                ("The lexical leg of a hybrid is lost, or the dense one swamps it", "against")
            }
            _ => return None,
        };
        (was_hybrid(evidence, before)? && !evidence.trace.only_removed()).then(|| Suspect {
            message: format!(
                "{leg}: {} of the flipped pairs go {direction} BM25, and the order's correlation with it went from {before:.2} to {after:.2}. Check that both retrievers answer, and how their scores are combined.",
                percent(pull.share)
            ),
            fit: pull.net.abs(),
            p: pull.p,
            queries: pull.queries,
            ..Suspect::default()
        })
    }
}

/// Whether the baseline was a mix that had the candidate's order as a part.
fn was_hybrid(evidence: &Evidence, like_bm25: f64) -> Option<bool> {
    let first_few = |each: &&Difference| {
        let top = each.results.iter().filter(|result| result.after.is_some_and(|place| place.rank < FIRST_FEW));
        top.map(|result| Ratio::new(result.before.is_some_and(|place| 2 * place.rank < each.before), 1)).sum()
    };
    let kept = evidence.queries.iter().map(first_few).sum::<Ratio>().value()?;
    let (baseline, scores) = (evidence.alignment.baseline.served, || evidence.old().filter_map(|result| result.before));
    let reciprocal = baseline.scored && scores().all(|place| place.score > 0.0 && place.score < RECIPROCAL);
    let normalised = scores().all(|place| (0.0..=2.0).contains(&place.score));
    let mixed = normalised || like_bm25 < LEXICAL && evidence.looks_dense(evidence.alignment.candidate.served);
    Some(reciprocal && kept >= 0.5 || baseline.scored && mixed && kept >= KEPT)
}

/// A run's correlation with BM25, among the results of both.
fn like_bm25(each: &Difference, run: usize) -> Option<f64> {
    let known =
        each.results.iter().filter_map(|result| Some((-f64::from(result.tiers()[run]), result.text.as_ref()?.bm25)));
    let (order, bm25): (Vec<_>, Vec<_>) = known.unzip();
    spearman(&order, &bm25)
}

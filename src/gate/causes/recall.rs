//! The approximate search misses neighbours.

use super::evidence::{Evidence, chance_of_all, percent};
use super::{KnownCause, Standing, Suspect};
use crate::compare::difference::Difference;
use crate::stats::Ratio;
use crate::stats::significance::Test;

/// With fewer other lists than this, there is no telling whether a lost document is lost everywhere.
const REPEATS: f64 = 30.0;
/// Losses that fall on fewer than this share of the queries that chance would give are about those queries.
const SPREAD: f64 = 0.5;
/// At least this many lists must have lost some results and kept others.
const THINNED: usize = 6;
/// Documents that share a value this much more than others were not lost at random.
const OF_A_KIND: f64 = 0.5;
/// The last third of a list must lose this many times what the first does.
const GROWTH: f64 = 1.5;
/// A document that one list lost must be kept by this share of its other lists.
const KEPT_ELSEWHERE: f64 = 0.15;

pub struct Recall;

impl KnownCause for Recall {
    fn id(&self) -> &'static str {
        "recall"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let losses = Losses::of(evidence).filter(|losses| losses.grow_with_rank)?;
        if losses.elsewhere.is_some_and(|share| 1.0 - share < KEPT_ELSEWHERE) {
            return None;
        }
        Some(Suspect {
            message: format!(
                "The search misses results that it used to find, more the deeper they stood: {} of the top third and {} of the last, while the rest keep their order. Check the approximate search: ef_search, nprobe or the number of candidates.",
                percent(losses.from_top),
                percent(losses.from_bottom)
            ),
            fit: 0.9,
            p: chance_of_all(losses.queries),
            queries: losses.queries,
            standing: losses.standing,
            ..Suspect::default()
        })
    }
}

/// Results that were taken out of lists all over, with nothing else changed.
pub(super) struct Losses {
    /// Of all results.
    pub share: f64,
    pub queries: usize,
    /// Of the other results of a document that was lost; `None` if documents are seldom ranked twice.
    pub elsewhere: Option<f64>,
    /// Of the first and the last third of each list.
    pub from_top: f64,
    pub from_bottom: f64,
    pub grow_with_rank: bool,
    /// Neither third loses much more than the other.
    pub level: bool,
    /// If the scores changed too, a fault in the scoring may be what lost them.
    pub standing: Standing,
}

impl Losses {
    pub fn of(evidence: &Evidence) -> Option<Self> {
        let share = evidence.trace.left.value().filter(|_| evidence.trace.only_removed())?;
        let queries = evidence.queries_with(|result| result.left);
        let expected: f64 = evidence.queries.iter().map(|each| 1.0 - (1.0 - share).powi(each.before as i32)).sum();
        let lost = |each: &Difference, from: usize| {
            each.old()[from..][..each.before / 3].iter().map(|result| Ratio::new(result.left, 1)).sum::<Ratio>()
        };
        let (top, bottom): (Vec<_>, Vec<_>) =
            evidence.queries.iter().map(|each| (lost(each, 0), lost(each, each.before - each.before / 3))).unzip();
        let [from_top, from_bottom] = [&top, &bottom].map(|rates| rates.iter().copied().sum::<Ratio>().value());
        let (from_top, from_bottom) = from_top.zip(from_bottom)?;
        let grows = Test::between_rates(&bottom, &top).is_some_and(|test| test.p < 0.01);
        let elsewhere = evidence.marked_elsewhere(|_| true, |result| result.left);
        let thinned = evidence
            .queries
            .iter()
            .filter(|each| each.old().iter().any(|result| result.left) && each.survivors().next().is_some());
        let of_a_kind = evidence
            .compared
            .traits_of_left
            .iter()
            .any(|shared| shared.field.is_some() && shared.share - shared.usual >= OF_A_KIND);
        let by_place = evidence.compared.traits_of_left.iter().any(|shared| shared.field.is_none());
        (thinned.count() >= THINNED && queries as f64 >= SPREAD * expected && (by_place || !of_a_kind)).then(|| Self {
            share,
            queries,
            elsewhere: elsewhere.value().filter(|_| elsewhere.whole >= REPEATS),
            from_top,
            standing: if evidence.trace.scores_kept() { Standing::Pattern } else { Standing::Remainder },
            from_bottom,
            level: from_top.max(from_bottom) < GROWTH * from_top.min(from_bottom),
            grow_with_rank: grows && from_bottom >= GROWTH * from_top,
        })
    }
}

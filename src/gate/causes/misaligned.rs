//! Scores stand under other ids, or lists under other queries.

use foldhash::{HashMap, HashSet};

use super::evidence::{Evidence, percent};
use super::{KnownCause, Suspect};
use crate::compare::difference::{Difference, overlap};
use crate::data::Entry;
use crate::stats::Ratio;
use crate::stats::significance::Test;

/// This share of the lost scores must reappear, or of the upended lists be another query's.
const LEAST_FIT: f64 = 0.7;
/// Scores that recur more than this in unrelated lists, as ranks and counts do, identify nothing.
const BY_CHANCE: f64 = 0.1;
/// With this overlap, two lists are the same.
const SAME: f64 = 0.9;

pub struct Misaligned;

impl KnownCause for Misaligned {
    fn id(&self) -> &'static str {
        "misaligned"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        ids(evidence).or_else(|| lists(evidence))
    }
}

/// The score of a result that left is now another document's.
fn ids(evidence: &Evidence) -> Option<Suspect> {
    let (baseline, queries) = (&evidence.alignment.baseline.run, &evidence.queries);
    // Of one query's lost scores, those that a result of `other` has newly got.
    let reappearing = |each: &Difference, other: &Difference| {
        let new = other.results.iter().filter(|result| result.arrived || result.rescored());
        let scores: HashSet<_> = new.filter_map(|result| Some(result.after?.score.to_bits())).collect();
        let lost = each.old().iter().filter(|result| result.left).filter_map(|result| result.before);
        lost.map(|place| Ratio::new(scores.contains(&place.score.to_bits()), 1)).sum::<Ratio>()
    };
    let own: Vec<_> = queries.iter().map(|each| reappearing(each, each)).collect();
    let unrelated: Vec<_> =
        queries.iter().zip(queries.iter().cycle().skip(1)).map(|(each, next)| reappearing(each, next)).collect();
    let [fit, chance] = [&own, &unrelated].map(|rates| rates.iter().copied().sum::<Ratio>().value());
    // A list that is only shuffled has the same scores too, and the same documents.
    let is_new = |each: &&Difference| {
        let known: HashSet<_> = baseline.top(&each.query, usize::MAX).iter().map(|entry| &entry.doc).collect();
        each.results.iter().any(|result| result.arrived && !known.contains(&result.doc))
    };
    let (fit, chance) = (fit.filter(|&fit| evidence.scored && fit >= LEAST_FIT)?, chance?);
    (chance <= BY_CHANCE && queries.iter().any(is_new)).then_some(())?;
    Some(Suspect {
        message: format!(
            "Scores stand under other ids: {} of the scores of results that left are now exactly another document's. Check how the index's rows map to ids, after any deletion or merge.",
            percent(fit)
        ),
        fit,
        p: Test::between_rates(&own, &unrelated)?.p,
        queries: own.iter().filter(|rate| rate.part > 0.0).count(),
        ..Suspect::default()
    })
}

/// A query's new list is another query's old one.
fn lists(evidence: &Evidence) -> Option<Suspect> {
    let (baseline, candidate) = (&evidence.alignment.baseline.run, &evidence.alignment.candidate.run);
    let mut by_top = HashMap::<_, Vec<_>>::default();
    for (query, entries) in baseline.rankings.iter() {
        by_top.entry(&entries[0].doc).or_default().push((query, entries));
    }
    let is_anothers = |each: &Difference, list: &[Entry]| {
        let mut others = list.first().and_then(|top| by_top.get(&top.doc)).into_iter().flatten().take(100);
        others.any(|(query, entries)| **query != each.query && overlap(list, entries) >= Some(SAME))
    };
    let upended: Vec<_> = evidence.upended.iter().map(|(each, _)| candidate.top(&each.query, usize::MAX)).collect();
    let queries = evidence.upended.iter().zip(&upended).filter(|((each, _), list)| is_anothers(each, list)).count();
    let twins = evidence.queries.iter().filter(|each| is_anothers(each, baseline.top(&each.query, usize::MAX))).count();
    let chance = (twins + 1) as f64 / (evidence.queries.len() + 1) as f64;
    let fit = Some(queries as f64 / upended.len() as f64).filter(|&fit| fit >= LEAST_FIT)?;
    Some(Suspect {
        message: format!(
            "Lists stand under other queries: {queries} of the {} upended lists are another query's old one. Check caches, and the order of answers in a batch.",
            upended.len()
        ),
        fit,
        p: Test::of_count(queries, &vec![chance; upended.len()])?.p,
        queries,
        ..Suspect::default()
    })
}

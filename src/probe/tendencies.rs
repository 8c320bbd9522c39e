//! ABNIRML's score: which way a probe tips a ranker, by more than its usual gap between neighbours.

use std::collections::BTreeMap;

use serde::Serialize;

use super::examples::ScoredInstance;
use super::scores::Scores;
use crate::dataset::{Dataset, Expect, Instance};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::significance::{Standard, Test};
use crate::stats::{Ratio, Seed, mean, quantile};

/// ABNIRML's level. A score of 0.05 tips one pair in twenty.
const STAR: Standard = Standard { alpha: 0.01, least_effect: 0.05 };

/// One ranker on one probe.
#[derive(Debug, Clone, Serialize)]
pub struct Tendency {
    /// The probe's name.
    pub name: String,
    /// The ranker's name.
    pub ranker: String,
    /// Pairs where the first text wins by more than δ.
    pub positive: usize,
    /// Those where the second does.
    pub negative: usize,
    /// The rest.
    pub neutral: usize,
    /// Left out: unscored, or past where the ranker stops reading.
    pub skipped: usize,
    /// Positive less negative, over all; for pairs without an order, the share that is not neutral.
    pub score: Option<f64>,
    /// Its 95% interval, over queries.
    pub interval: Option<[f64; 2]>,
    /// The first text's score less the second's, on average.
    pub mean_difference: Option<f64>,
    /// The median of the same.
    pub median_difference: Option<f64>,
    /// The δ that was used.
    pub delta: f64,
    /// ABNIRML's: of a paired t-test on the differences, times the number of tests reported. It takes
    /// the pairs of one query to be independent.
    pub p: Option<f64>,
    /// Of a two-sided randomisation test of the score over queries, corrected for the number of tests.
    pub query_p: Option<f64>,
    /// By `query_p`.
    pub significant: bool,
    #[serde(skip)]
    test: Option<Test>,
    /// A hash of the probe's pairs.
    pub fingerprint: String,
    /// The pairs whose scores differ most.
    pub largest: Vec<ScoredInstance>,
}

/// The median gap between neighbours in each query's top 10.
pub fn delta(dataset: &Dataset, scores: &Scores) -> Option<f64> {
    let mut gaps = Vec::new();
    for instance in &dataset.instances {
        let mut top: Vec<_> = instance.candidates.iter().filter_map(|text| scores.of(&instance.query, text)).collect();
        top.sort_by(|a, b| b.total_cmp(a));
        gaps.extend(top.windows(2).take(9).map(|step| step[0] - step[1]));
    }
    quantile(&mut gaps, 0.5)
}

/// Corrects for the number of probes, and gives the stars.
pub fn decide(probes: &mut [Tendency]) {
    let tests = probes.iter().filter(|probe| probe.p.is_some()).count() as f64;
    let decisions = STAR.decide_all(&probes.iter().map(|probe| probe.test).collect::<Vec<_>>());
    for (probe, decision) in probes.iter_mut().zip(decisions) {
        probe.p = probe.p.map(|p| (p * tests).min(1.0));
        probe.query_p = decision.map(|decision| decision.p);
        probe.significant = decision.is_some_and(|decision| decision.significant);
    }
}

impl Tendency {
    pub(super) fn new(name: &str, instances: &[&Instance], scores: &Scores, delta: f64, seed: Seed) -> Self {
        let ordered = instances[0].expect == Expect::Tendency;
        let (mut differences, mut by_query) = (Vec::new(), BTreeMap::<_, Ratio>::new());
        let mut tipped = Vec::new();
        for instance in instances.iter().filter(|instance| !scores.is_unseen(instance)) {
            let Some(found) = scores.of_instance(instance) else { continue };
            let tied = (found[0] - found[1]).abs() <= scores.repeatability.tie_band(found[0]);
            let difference = if tied { 0.0 } else { found[0] - found[1] };
            let side = if ordered { difference.signum() } else { 1.0 };
            *by_query.entry(&instance.query).or_default() +=
                Ratio::new(if difference.abs() > delta { side } else { 0.0 }, 1);
            differences.push(difference);
            tipped.extend((difference.abs() > delta).then_some((difference.abs(), *instance, found)));
        }
        tipped.sort_by(|a, b| b.0.total_cmp(&a.0));
        let [positive, negative] =
            [1.0, -1.0].map(|side| differences.iter().filter(|&difference| side * difference > delta).count());
        let by_query: Vec<_> = by_query.into_values().collect();
        let estimate = Bootstrap::of(by_query.iter().copied(), seed);
        let varies = differences.iter().any(|&difference| difference != differences[0]);
        Self {
            name: name.to_owned(),
            ranker: scores.ranker.clone(),
            positive,
            negative,
            neutral: differences.len() - positive - negative,
            skipped: instances.len() - differences.len(),
            score: estimate.mean,
            interval: estimate.interval,
            mean_difference: mean(differences.iter().copied()),
            p: Test::student(&differences).filter(|_| ordered && varies).map(|test| test.p),
            query_p: None,
            test: Test::of_rate(&by_query, 0.0).filter(|_| ordered && positive + negative > 0),
            median_difference: quantile(&mut differences, 0.5),
            delta,
            significant: false,
            largest: ScoredInstance::first(tipped.into_iter().map(|(_, instance, scores)| (instance, scores))),
            fingerprint: super::fingerprint(instances.iter().copied()),
        }
    }
}

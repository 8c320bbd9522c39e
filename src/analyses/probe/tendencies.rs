//! ABNIRML's score: which way a probe tips a ranker, by more than its usual gap between neighbours.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Scores;
use crate::analyses::dataset::{Dataset, Expect, Instance};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::significance::PairedTest;
use crate::stats::{Ratio, Seed, mean, quantile};

const ALPHA: f64 = 0.01;

#[derive(Debug, Clone, Serialize)]
pub struct Tendency {
    pub name: String,
    pub ranker: String,
    pub positive: usize,
    pub negative: usize,
    pub neutral: usize,
    /// Left out: unscored, or past where the ranker stops reading.
    pub skipped: usize,
    /// Positive less negative, over all; for pairs without an order, the share that is not neutral.
    pub score: Option<f64>,
    pub interval: Option<[f64; 2]>,
    pub mean_difference: Option<f64>,
    pub median_difference: Option<f64>,
    pub delta: f64,
    /// Of a paired t-test, times the number of tests reported.
    pub p: Option<f64>,
    pub significant: bool,
    pub fingerprint: String,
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

/// Bonferroni's correction.
pub fn correct(probes: &mut [Tendency]) {
    let tests = probes.iter().filter(|probe| probe.p.is_some()).count() as f64;
    for probe in probes {
        probe.p = probe.p.map(|p| (p * tests).min(1.0));
        // The test is of the mean difference, which can be far from 0 while the score is not.
        let one_sided = probe.interval.is_none_or(|[low, high]| low > 0.0 || high < 0.0);
        probe.significant = one_sided && probe.p.is_some_and(|p| p < ALPHA);
    }
}

impl Tendency {
    pub(super) fn new(name: &str, instances: &[&Instance], scores: &Scores, delta: f64, seed: Seed) -> Self {
        let ordered = instances[0].expect == Expect::Tendency;
        let (mut differences, mut by_query) = (Vec::new(), BTreeMap::<_, Ratio>::new());
        for instance in instances.iter().filter(|instance| !scores.is_unseen(instance)) {
            let Some(found) = scores.of_instance(instance) else { continue };
            let difference = found[0] - found[1];
            let side = if ordered { difference.signum() } else { 1.0 };
            *by_query.entry(&instance.query).or_default() +=
                Ratio::new(if difference.abs() > delta { side } else { 0.0 }, 1);
            differences.push(difference);
        }
        let [positive, negative] =
            [1.0, -1.0].map(|side| differences.iter().filter(|&difference| side * difference > delta).count());
        let estimate = Bootstrap::of(by_query.into_values(), seed);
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
            p: PairedTest::new(&differences).filter(|test| ordered && test.error > 0.0).map(PairedTest::p_two_sided),
            median_difference: quantile(&mut differences, 0.5),
            delta,
            significant: false,
            fingerprint: super::fingerprint(instances.iter().copied()),
        }
    }
}

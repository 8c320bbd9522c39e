//! A difference between two figures on the same units, with its interval and its test.

use serde::Serialize;

use super::bootstrap::Bootstrap;
use super::significance::{Standard, Test};
use super::{Ratio, Seed};

/// One figure less another, on the queries that have both.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct PairedDifference {
    /// The difference.
    pub difference: f64,
    /// Its 95% interval, over queries and uncorrected.
    pub interval: Option<[f64; 2]>,
    /// Of a two-sided randomisation test over queries, with Holm's correction for all such differences in the report.
    pub p: f64,
    /// The same before that correction.
    pub p_uncorrected: f64,
    /// It passes the test, and is large enough to matter.
    pub significant: bool,
}

impl PairedDifference {
    pub(crate) fn new(test: Test, interval: Option<[f64; 2]>) -> Self {
        Self { difference: test.effect, interval, p: 1.0, p_uncorrected: test.p, significant: false }
    }

    /// The mean of these differences. It is not significant until it is decided.
    pub(crate) fn of(differences: &[f64], seed: Seed) -> Option<Self> {
        let estimate = Bootstrap::of(differences.iter().map(|&difference| Ratio::new(difference, 1)), seed);
        Some(Self::new(Test::paired(differences)?, estimate.interval))
    }

    /// Decides these together.
    pub(crate) fn decide<'a>(standard: Standard, all: impl IntoIterator<Item = &'a mut Self>) {
        let all = Vec::from_iter(all);
        let tests: Vec<_> = all.iter().map(|own| Some(Test { effect: own.difference, p: own.p_uncorrected })).collect();
        for (own, decision) in all.into_iter().zip(standard.decide_all(&tests).into_iter().flatten()) {
            (own.p, own.significant) = (decision.p, decision.significant);
        }
    }

    /// Whether it is significant and above 0.
    pub fn is_gain(&self) -> bool {
        self.significant && self.difference > 0.0
    }
}

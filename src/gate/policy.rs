//! What fails a release, what only warns, and what is let pass.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::axiom::{Axiom, Level};
use crate::data::same_name;
use crate::metrics::Metric;
use crate::stats::significance::Standard;

/// A check that needs no axiom.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(into = "&str")]
pub enum Check {
    Vanished,
    Collapsed,
    Shorter,
    Constant,
    Upended,
    Effectiveness,
}

impl Check {
    pub const ALL: [Self; 6] =
        [Self::Vanished, Self::Collapsed, Self::Shorter, Self::Constant, Self::Upended, Self::Effectiveness];

    pub fn id(self) -> &'static str {
        ["vanished", "collapsed", "shorter", "constant", "upended", "effectiveness"][self as usize]
    }
}

impl From<Check> for &str {
    fn from(check: Check) -> Self {
        check.id()
    }
}

/// How a release is judged.
#[derive(Debug, Clone)]
pub struct Policy {
    /// Documents per query. The first page is tested as well.
    pub depth: usize,
    /// The chance of failing a sound release on the axioms, over all tests together.
    pub alpha: f64,
    /// The smallest fall in agreement that counts.
    pub min_effect: f64,
    /// The measure to compare, if there are judgments.
    pub metric: Metric,
    /// The lowest grade that counts as relevant.
    pub relevance_level: f64,
    /// Levels by the name of an axiom, a family, a set or a check.
    pub levels: BTreeMap<String, Level>,
    /// The lowest acceptable value of an axiom's agreement or of a measure.
    pub floors: BTreeMap<String, f64>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            depth: 100,
            alpha: 0.05,
            min_effect: 0.1,
            metric: Metric::NDCG_10,
            relevance_level: 1.0,
            levels: BTreeMap::new(),
            floors: BTreeMap::new(),
        }
    }
}

impl Policy {
    /// What a fall in agreement takes.
    pub(super) fn standard(&self) -> Standard {
        Standard { alpha: self.alpha, least_effect: self.min_effect }
    }

    fn named(&self, name: &str) -> Option<Level> {
        self.levels.iter().find(|(other, _)| same_name(other, name)).map(|(_, &level)| level)
    }

    /// The most specific name decides. A group never raises an axiom that sound rankers oppose.
    pub(super) fn of_axiom(&self, axiom: &Axiom) -> Level {
        let mut groups = [&axiom.family[..]].into_iter().chain(axiom.sets.iter().map(String::as_str)).chain(["all"]);
        let by_group = groups.find_map(|group| self.named(group)).filter(|_| axiom.check != Level::Allow);
        self.named(&axiom.name).or(by_group).unwrap_or(axiom.check)
    }

    pub(super) fn of_check(&self, check: Check) -> Level {
        self.named(check.id()).unwrap_or_default()
    }
}

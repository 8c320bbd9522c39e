//! What fails a release, what only warns, and what is let pass.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::accept::AcceptedChange;
use super::check::Check;
use super::thresholds::Thresholds;
use crate::axiom::{Axiom, Catalog, Level};
use crate::compare::CompareOptions;
use crate::data::same_name;
use crate::error::{Error, Result, check_finite, check_range, quote};
use crate::metrics::Metric;
use crate::pairs::Study;
use crate::ranker::RankerSpec;
use crate::stats::significance::Standard;

/// How a release is judged.
#[derive(Debug, Clone)]
pub struct Policy {
    /// How the runs are compared. Axioms are tested at its depth, and on the first page.
    pub compare: CompareOptions,
    /// How large a change must be to fail.
    pub thresholds: Thresholds,
    /// A ranker that says whether the results are better or worse. It must be part of neither release.
    pub judge: Option<RankerSpec>,
    /// Production's ranker, whose broken forms are held against the candidate's scores.
    pub baseline_ranker: Option<RankerSpec>,
    /// Changes that were meant.
    pub accepted: Vec<AcceptedChange>,
    /// The chance of failing a sound release on the axioms, over all tests together.
    pub alpha: f64,
    /// The smallest fall in agreement that counts.
    pub min_effect: f64,
    /// The measure to compare, if there are judgments.
    pub metric: Metric,
    /// The lowest grade that counts as relevant.
    pub relevance_level: f64,
    /// Axioms, families, sets or checks to ignore.
    pub allow: Vec<String>,
    /// Those that only warn.
    pub warn: Vec<String>,
    /// Those that fail the release. An axiom named here is judged, whether the study has it or not.
    pub deny: Vec<String>,
    /// The lowest acceptable value of an axiom's agreement or of a measure.
    pub floors: BTreeMap<String, f64>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            compare: CompareOptions::default(),
            thresholds: Thresholds::default(),
            judge: None,
            baseline_ranker: None,
            accepted: Vec::new(),
            alpha: 0.05,
            min_effect: 0.1,
            metric: Metric::NDCG_10,
            relevance_level: 1.0,
            allow: Vec::new(),
            warn: Vec::new(),
            deny: Vec::new(),
            floors: BTreeMap::new(),
        }
    }
}

impl Policy {
    fn levels(&self) -> impl Iterator<Item = (&str, Level)> {
        let lists = [(&self.allow, Level::Allow), (&self.warn, Level::Warn), (&self.deny, Level::Deny)];
        lists.into_iter().flat_map(|(names, level)| names.iter().map(move |name| (name.trim(), level)))
    }

    /// Fails on a number out of range, a name that the catalog lacks, or one with two levels.
    pub(super) fn validate(&self, catalog: &Catalog) -> Result<()> {
        check_range("depth", self.compare.depth, CompareOptions::DEPTHS)?;
        self.thresholds.validate()?;
        check_range("alpha", self.alpha, 0.0..=1.0)?;
        check_range("min-effect", self.min_effect, 0.0..=1.0)?;
        check_finite("relevance-level", self.relevance_level)?;
        if self.alpha == 0.0 {
            return Err(
                Error::usage("with --alpha=0 nothing could ever be significant").advise("Use a level such as 0.01.")
            );
        }
        let valid = || catalog.names().chain(Check::ALL.map(Check::id));
        for (name, level) in self.levels() {
            if !valid().any(|known| same_name(known, name)) {
                return Err(Error::unknown("axiom, family or check", name, valid()).about(name));
            }
            if self.named(name) != Some(level) {
                return Err(Error::usage(format!("{} has two levels", quote(name)))
                    .advise("Keep it in one list.")
                    .about(name));
            }
        }
        let axioms = || catalog.axioms().iter().map(|axiom| &axiom.name[..]);
        for (name, &floor) in &self.floors {
            check_range("floor", floor, 0.0..=1.0)?;
            if name.parse::<Metric>().is_err() && !axioms().any(|known| same_name(known, name)) {
                return Err(Error::unknown("axiom or measure", name, axioms().chain(["nDCG@10"])).about(name));
            }
        }
        Ok(())
    }

    /// The study with every axiom that the policy holds the run to.
    pub(super) fn completing(&self, study: &Study, catalog: &Catalog) -> Study {
        let mut study = study.clone();
        for name in self.floors.keys().chain(&self.deny) {
            if let Some(axiom) = catalog.axioms().iter().find(|axiom| same_name(&axiom.name, name))
                && !study.axioms.contains(axiom)
            {
                study.axioms.push(Arc::clone(axiom));
            }
        }
        study
    }

    /// What a fall in agreement takes.
    pub(super) fn standard(&self) -> Standard {
        Standard { alpha: self.alpha, least_effect: self.min_effect }
    }

    fn named(&self, name: &str) -> Option<Level> {
        self.levels().find(|(other, _)| same_name(other, name)).map(|(_, level)| level)
    }

    /// The most specific name decides. A group never raises an axiom that sound rankers oppose.
    pub(super) fn of_axiom(&self, axiom: &Axiom) -> Level {
        let mut groups = [&axiom.family[..]].into_iter().chain(axiom.sets.iter().map(String::as_str)).chain(["all"]);
        let by_group = groups.find_map(|group| self.named(group)).filter(|_| axiom.check != Level::Allow);
        self.named(&axiom.name).or(by_group).unwrap_or(axiom.check)
    }

    /// Whether the policy itself says that this check fails a release, and does not just leave it so.
    pub(super) fn insists_on(&self, check: Check) -> bool {
        self.named(check.id()) == Some(Level::Deny)
    }

    /// Who lets lists be upended lets them drift too, unless they say otherwise.
    pub(super) fn of_check(&self, check: Check) -> Level {
        let as_upended = self.named(Check::Upended.id()).filter(|_| matches!(check, Check::Drift | Check::Group));
        self.named(check.id()).or(as_upended).unwrap_or_default()
    }
}

//! What the gate found, as data.

use serde::Serialize;

use super::causes::Cause;
use super::drift::AxiomTest;
use super::lists::{CheckOutcome, QueryChange};
use super::policy::Check;
use crate::axiom::{Description, Level};
use crate::metrics::Floor;
use crate::pairs::{Provenance, Skipped, Unavailable};

/// What `exir check` reports. It serialises to the JSON report.
#[derive(Debug, Clone, Serialize)]
pub struct Gate {
    /// The version of the JSON's layout.
    pub schema: u32,
    /// The verdict.
    pub passed: bool,
    /// The verdict and its reasons, in a few sentences.
    pub summary: Vec<String>,
    /// The baseline's name, if there is one.
    pub baseline: Option<String>,
    /// The candidate's name.
    pub candidate: String,
    /// Queries that both runs answer and that have a topic.
    pub queries: usize,
    /// For each axiom that fell, the depth where it fell most; the largest fall first.
    pub findings: Vec<AxiomTest>,
    /// The likely causes, the likeliest first.
    pub causes: Vec<Cause>,
    /// The checks that need no axiom.
    pub checks: Vec<CheckOutcome>,
    /// The measure before and after, if there are judgments.
    pub effectiveness: Option<Effectiveness>,
    /// Judged queries that were not asked, and so count in no measure: those that the baseline lacks or,
    /// with floors alone, the run.
    pub judged_not_asked: Option<usize>,
    /// Each floor, and whether it is met.
    pub floors: Vec<Floor>,
    /// The queries that changed most.
    pub changed_queries: Vec<QueryChange>,
    /// Every axiom at every depth.
    pub tests: Vec<AxiomTest>,
    /// The policy's level of significance.
    pub alpha: f64,
    /// The smallest fall that counted.
    pub min_effect: f64,
    /// What was left out of the candidate.
    pub skipped: Skipped,
    /// What was left out of the baseline.
    pub baseline_skipped: Option<Skipped>,
    /// The axioms that lack something.
    pub unavailable: Vec<Unavailable>,
    /// Of the axioms that fell.
    pub definitions: Vec<Description>,
    /// How the result was made.
    pub provenance: Provenance,
    /// How many queries the baseline answers.
    #[serde(skip)]
    pub baseline_queries: usize,
}

impl Gate {
    /// Whether the order itself changed enough to look for a cause.
    pub fn reordered(&self) -> bool {
        let upended = |outcome: &CheckOutcome| outcome.check == Check::Upended && outcome.level == Some(Level::Deny);
        !self.findings.is_empty() || self.checks.iter().any(upended)
    }

    /// Whether the judgments show the candidate to be significantly better.
    pub fn improved(&self) -> bool {
        self.effectiveness.as_ref().is_some_and(|found| found.significant && found.candidate > found.baseline)
    }
}

/// Both runs on the baseline's judged queries. One that the candidate does not answer scores 0.
#[derive(Debug, Clone, Serialize)]
pub struct Effectiveness {
    /// Its name.
    pub measure: String,
    /// The baseline's mean.
    pub baseline: f64,
    /// The candidate's.
    pub candidate: f64,
    /// How many queries are judged.
    pub queries: usize,
    /// Of a two-sided paired t-test.
    pub p: Option<f64>,
    /// The change can be told from none.
    pub significant: bool,
}

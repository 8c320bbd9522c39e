//! What the gate found, as data.

use serde::Serialize;

use super::accept::AcceptedChange;
use super::causes::Cause;
use super::check::Check;
use super::drift::AxiomTest;
use super::judge::{JudgeVerdict, Judgement};
use super::outcomes::CheckOutcome;
use super::policy::Policy;
use super::thresholds::Thresholds;
use crate::axiom::Description;
use crate::compare::result::Changes;
use crate::data::Run;
use crate::metrics::Floor;
use crate::pairs::{Provenance, SCHEMA, Skipped, Unavailable};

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
    /// What the judge says, if there is one.
    pub judge: Option<Judgement>,
    /// What changed, as a comparison reports it.
    #[serde(flatten)]
    pub changes: Changes,
    /// The queries that were left out, since their change is accepted.
    pub accepted: usize,
    /// What to accept, if the changes that fail the release were meant.
    pub accept: Vec<AcceptedChange>,
    /// Every axiom at every depth.
    pub tests: Vec<AxiomTest>,
    /// The policy's level of significance.
    pub alpha: f64,
    /// The smallest fall that counted.
    pub min_effect: f64,
    /// The limits of the other checks.
    pub thresholds: Thresholds,
    /// What was left out of the candidate.
    pub skipped: Skipped,
    /// What was left out of the baseline.
    pub baseline_skipped: Option<Skipped>,
    /// The axioms that lack something.
    pub unavailable: Vec<Unavailable>,
    /// Of the axioms that fell.
    pub definitions: Vec<Description>,
    /// Of every axiom.
    #[serde(skip)]
    pub(crate) axioms: Vec<Description>,
    /// How the result was made.
    pub provenance: Provenance,
    /// How many queries the baseline answers.
    #[serde(skip)]
    pub baseline_queries: usize,
}

impl Gate {
    /// A gate that has found nothing yet.
    pub(super) fn new(candidate: &Run, policy: &Policy, provenance: Provenance) -> Self {
        Self {
            schema: SCHEMA,
            passed: false,
            summary: Vec::new(),
            baseline: None,
            candidate: candidate.name.clone(),
            queries: 0,
            findings: Vec::new(),
            causes: Vec::new(),
            checks: Vec::new(),
            effectiveness: None,
            judged_not_asked: None,
            floors: Vec::new(),
            judge: None,
            changes: Changes::default(),
            accepted: 0,
            accept: Vec::new(),
            tests: Vec::new(),
            alpha: policy.alpha,
            min_effect: policy.min_effect,
            thresholds: policy.thresholds,
            skipped: Skipped::default(),
            baseline_skipped: None,
            unavailable: Vec::new(),
            definitions: Vec::new(),
            axioms: Vec::new(),
            provenance,
            baseline_queries: candidate.rankings.len(),
        }
    }

    /// Whether the results changed enough to look for a cause.
    pub fn changed_materially(&self) -> bool {
        let of_results = |outcome: &&CheckOutcome| !matches!(outcome.check, Check::Effectiveness | Check::Judge);
        !self.findings.is_empty() || self.checks.iter().filter(of_results).any(|outcome| outcome.grave)
    }

    /// Whether the candidate is significantly better: by the judgments or, where they cannot tell, by the judge.
    pub fn improved(&self) -> bool {
        match self.effectiveness.as_ref().filter(|found| found.significant) {
            Some(found) => found.candidate > found.baseline,
            None => self.judge.as_ref().is_some_and(|judge| judge.verdict == JudgeVerdict::Better),
        }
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

//! What changed between two runs, as data.

use serde::Serialize;

use super::alignment::Churn;
use super::features::FeatureChange;
use super::groups::Group;
use super::pages::QueryChange;
use super::signals::Signal;
use super::traits::Shared;
use crate::axiom::Description;
use crate::pairs::{Provenance, Skipped, Unavailable};

/// What `exir compare` reports. It serialises to the JSON report.
#[derive(Debug, Clone, Serialize)]
pub struct RunComparison {
    /// The version of the JSON's layout.
    pub schema: u32,
    /// What changed, in a few sentences.
    pub summary: Vec<String>,
    /// The baseline's name.
    pub baseline: String,
    /// The other run's.
    pub candidate: String,
    /// Queries that both runs answer and that have a topic.
    pub queries: usize,
    /// What changed.
    #[serde(flatten)]
    pub changes: Changes,
    /// What was left out of the candidate.
    pub skipped: Skipped,
    /// What was left out of the baseline.
    pub baseline_skipped: Skipped,
    /// All that the axioms' files say.
    pub definitions: Vec<Description>,
    /// The axioms that lack something.
    pub unavailable: Vec<Unavailable>,
    /// How the result was made.
    pub provenance: Provenance,
}

/// What changed, without a verdict.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Changes {
    /// The mean rank-biased overlap of the top 20, over the queries that both runs answer.
    pub overlap: Option<f64>,
    /// The share of pairs that the runs order differently, among those that both order.
    pub flipped: Option<f64>,
    /// The queries whose overlap is under 0.8, or that only one run answers.
    pub changed: usize,
    /// Those that only the baseline answers.
    pub vanished: usize,
    /// Those that only the candidate answers.
    pub appeared: usize,
    /// What the flipped pairs follow. The significant signals come first, and among them those that
    /// account for most of the flips.
    pub signals: Vec<Signal>,
    /// The baseline's results that the candidate does not return.
    pub left: Moved,
    /// The candidate's results that the baseline does not return.
    pub arrived: Moved,
    /// The share of first-page results that repeat an id or a text, in the baseline and in the candidate.
    pub duplicates: [Option<f64>; 2],
    /// What changed in each feature, if a release has features or a model of its own. Those that stand out come first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<FeatureChange>,
    /// What changed in the collection. Those documents count in no other figure.
    pub churn: Churn,
    /// Classes of queries, those that stand out first.
    pub groups: Vec<Group>,
    /// The queries that changed most, among those that both runs answer.
    pub changed_queries: Vec<QueryChange>,
    /// The first few that have no results any more.
    pub vanished_queries: Vec<QueryChange>,
    /// Texts and statistics come from the hits of logs, and not from a whole collection.
    pub from_hits: bool,
}

/// The results that only one run has.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Moved {
    /// How many.
    pub results: usize,
    /// Their share of that run's results.
    pub share: Option<f64>,
    /// What their documents have in common, beyond chance.
    pub shared: Vec<Shared>,
}

//! The diagnosis of one run, as data.

use std::collections::BTreeMap;

use serde::Serialize;

use super::GroupReport;
use crate::data::{DocId, QueryId};
use crate::fidelity::Fidelity;
use crate::fidelity::ladder::QueryWord;
use crate::pairs::Skipped;
use crate::pairs::agreement::AxiomReport;
use crate::pairs::evidence::{Excerpt, Shown};
use crate::stats::PairedDifference;

/// The diagnosis of one run.
#[derive(Debug, Clone, Serialize)]
pub struct RunReport {
    /// The run's name.
    pub name: String,
    /// Queries with at least one pair.
    pub queries: usize,
    /// Pairs that were judged.
    pub pairs: u64,
    /// The deepest rank looked at.
    pub depth: usize,
    /// False if the run has only ranks.
    pub scored: bool,
    /// What was left out.
    pub skipped: Skipped,
    /// Each measure by its name, if there are judgments.
    pub effectiveness: Option<serde_json::Map<String, serde_json::Value>>,
    /// The queries behind those measures.
    pub judged: Option<Judged>,
    /// What each axiom says of the run.
    pub axioms: Vec<AxiomReport>,
    /// The same by family.
    pub families: Vec<FamilyReport>,
    /// How much of its order the axioms rebuild.
    pub fidelity: Fidelity,
    /// Each query's own words. Empty unless they add to the ladder beyond chance.
    pub query_words: BTreeMap<QueryId, Vec<QueryWord>>,
    /// The figures by classes of queries, on request.
    pub groups: Vec<GroupReport>,
    /// What the axioms do not rebuild.
    pub unexplained: Unexplained,
    /// The top of the least explained queries' rankings.
    pub rankings: BTreeMap<QueryId, Vec<Ranked>>,
    /// This run's fidelity minus the first run's, paired by query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fidelity_against_first: Option<FidelityDifference>,
    /// The share of its documents that the first run ranks too, to their common depth.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap_with_first: Option<f64>,
}

/// One run's fidelity less another's.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct FidelityDifference {
    /// The mean of the queries' differences.
    pub mean: f64,
    /// The same, with its interval and its test.
    #[serde(flatten)]
    pub tested: PairedDifference,
}

/// The judged queries of a run.
#[derive(Debug, Clone, Serialize)]
pub struct Judged {
    /// Judged queries that the run answers, over which effectiveness is averaged.
    pub queries: usize,
    /// Judged queries that it does not answer.
    pub unanswered: usize,
    /// The lowest grade that counts as relevant.
    pub relevance_level: f64,
    /// Each query's nDCG@10.
    pub ndcg_by_query: BTreeMap<QueryId, f64>,
}

/// What a family of axioms adds to the forest.
#[derive(Debug, Clone, Serialize)]
pub struct FamilyReport {
    /// The family's name.
    pub name: String,
    /// The sum of its axioms' importance.
    pub importance: Option<f64>,
    /// The fidelity lost without it, on request.
    pub drop_importance: Option<f64>,
    /// That loss can be told from none.
    pub drop_significant: Option<bool>,
}

/// What the forest leaves unexplained. The next axiom comes from here.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Unexplained {
    /// Those with the lowest fidelity.
    pub queries: Vec<QueryId>,
    /// The pairs that it got most confidently wrong.
    pub pairs: Vec<Surprise>,
}

/// A pair far apart in the run that the forest confidently put the other way round.
#[derive(Debug, Clone, Serialize)]
pub struct Surprise {
    /// The query's id.
    pub query: QueryId,
    /// The forest's probability for the other order.
    pub confidence: f64,
    /// The document that the run ranks higher.
    pub above: Shown,
    /// The one that it ranks lower.
    pub below: Shown,
    /// The axioms that prefer the lower document.
    pub against: Vec<String>,
}

/// A line of a ranking.
#[derive(Debug, Clone, Serialize)]
pub struct Ranked {
    /// The document's id.
    pub doc: DocId,
    /// Its score, unless the run has only ranks.
    pub score: Option<f64>,
    /// Its grade, if it is judged.
    pub grade: Option<f64>,
    /// Its start and its matches.
    pub text: Excerpt,
}

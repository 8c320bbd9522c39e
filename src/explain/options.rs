//! What to explain, and how.

use std::ops::RangeInclusive;

use serde::Deserialize;

use crate::data::DocId;
use crate::ranker::RankerSpec;

/// What [`explain`](crate::explain()) is asked.
#[derive(Debug, Clone)]
pub struct ExplainOptions {
    /// The query's id. Only a method that speaks of the whole run can do without.
    pub query: Option<String>,
    /// No document for the ranking, one for its place, or two for their order.
    pub docs: Vec<DocId>,
    /// Documents per query; by default 1,000, or 100 with a method.
    pub depth: Option<usize>,
    /// The name of one of the [`METHODS`](crate::METHODS), to explain by words instead of axioms.
    pub method: Option<String>,
    /// The ranker that made the run, for the methods that score new texts.
    pub ranker: Option<RankerSpec>,
    /// A `chat:` model that phrases what `aspects` and `description` find.
    pub writer: Option<RankerSpec>,
    /// The most texts to ask the ranker about.
    pub budget: usize,
    /// Variants for `lirme` and `exs`, orders for `shapley`, steps for `gradients`, references for `deepshap` or
    /// queries for `kernels`; by default the method's own number.
    pub samples: Option<usize>,
    /// What `occlusion`, `shapley` and the methods on a model's tokens weigh.
    pub unit: Unit,
    /// How `lirme` and `exs` choose the words to delete.
    pub sampling: Sampling,
    /// How `exs` turns a score into a label.
    pub label: Label,
    /// The rank that `edit` aims for; by default 1, or 11 for the top document.
    pub target_rank: Option<usize>,
    /// The lowest grade that counts as relevant.
    pub relevance_level: f64,
}

impl ExplainOptions {
    /// The depths that are accepted.
    pub const DEPTHS: RangeInclusive<usize> = 2..=1000;
    /// The numbers of samples that are accepted.
    pub const SAMPLES: RangeInclusive<usize> = 2..=100_000;
    /// The target ranks that are accepted.
    pub const TARGET_RANKS: RangeInclusive<usize> = 1..=1000;

    /// The depth that is used.
    pub fn depth(&self) -> usize {
        self.depth.unwrap_or(if self.method.is_some() { 100 } else { 1000 })
    }
}

impl Default for ExplainOptions {
    fn default() -> Self {
        Self {
            query: None,
            docs: Vec::new(),
            depth: None,
            method: None,
            ranker: None,
            writer: None,
            budget: 20_000,
            samples: None,
            unit: Unit::Term,
            sampling: Sampling::Uniform,
            label: Label::Score,
            target_rank: None,
            relevance_level: 1.0,
        }
    }
}

/// A part of a document that gets a weight.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    /// All occurrences of a term.
    Term,
    /// One occurrence of a term.
    Token,
    /// Ten tokens.
    Window,
    /// One sentence.
    Sentence,
}

/// How the words to keep are drawn.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampling {
    /// Each word has the same chance.
    Uniform,
    /// The higher a term's tf-idf, the likelier it stays.
    TfIdf,
    /// Each run of ten tokens goes with a chance of a quarter.
    Chunks,
}

/// How a variant's score becomes a label, given the top 10's.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Label {
    /// Its share of the best score.
    Score,
    /// How far up the top 10 it would stand.
    Rank,
    /// Whether it would be in the top 10.
    Binary,
}

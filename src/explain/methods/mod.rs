//! Word-level explanations, each with a test of its own faithfulness.
//!
//! A method is one short file that turns a [`Case`] into a [`Finding`], out of shared parts:
//! [`units`] of a text to delete, [`variants`] to fit a line to, [`term_sets`] to rank by, and a model's [`tokens`].

mod additive;
mod alignment;
mod annotation;
mod aspects;
mod attention;
mod case;
mod deepshap;
mod description;
mod edit;
mod equivalent;
mod exs;
mod faithfulness;
mod finding;
mod gradients;
mod held_out;
mod intent;
mod kernels;
mod lirme;
mod maxsim;
mod multiplex;
mod occlusion;
mod query_terms;
mod rarity;
mod rationales;
mod screening;
mod selector;
mod shapley;
mod statement;
mod term_sets;
mod tokens;
mod trigger;
mod units;
mod variants;

use std::ops::RangeInclusive;

use serde::Serialize;

use super::Explanation;
use super::features::{self, FeatureCase, FeatureFinding};
use super::options::ExplainOptions;
use crate::data::{DocId, QueryId, Run};
use crate::error::{Error, Result};
use crate::message::Message;
use crate::pairs::evidence::rank_of;
use crate::pairs::{Provenance, SCHEMA, Study};
use crate::ranker::Statistics;
use case::Case;

pub use aspects::Aspects;
pub use faithfulness::Faithfulness;
pub use finding::{Edit, Finding, Piece, Term, Weighted};
pub use selector::Selection;
pub use statement::{Claim, Fact, MINOR, Note, TokenSum, Warning};
pub use tokens::{AttentionShares, TokenWeight, TokenWeights};
pub use trigger::Trigger;

/// A way to explain by words, or by features.
pub struct Method {
    /// What `method` takes.
    pub name: &'static str,
    /// The question that it answers.
    pub question: &'static str,
    pub(crate) ranker: Asks,
    /// The options that only some methods read, by their long names.
    pub options: &'static [&'static str],
    pub(super) scope: Scope,
    pub(super) documents: RangeInclusive<usize>,
    pub(super) explain: By,
}

/// When a method has a ranker score new texts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Asks {
    Never,
    /// To confirm what it found without one.
    IfGiven,
    Always,
}

/// What a method speaks of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Query,
    QueryOrRun,
    Run,
}

/// What a method weighs, and how.
#[derive(Clone, Copy)]
pub(super) enum By {
    Words(fn(&mut Case) -> Result<Finding>),
    Features(fn(&FeatureCase) -> Result<FeatureFinding>),
}

/// Every such method.
pub const METHODS: &[Method] = &[
    occlusion::METHOD,
    shapley::METHOD,
    lirme::METHOD,
    exs::METHOD,
    rationales::METHOD,
    selector::METHOD,
    alignment::METHOD,
    edit::METHOD,
    trigger::METHOD,
    query_terms::METHOD,
    gradients::METHOD,
    deepshap::METHOD,
    attention::METHOD,
    maxsim::METHOD,
    kernels::METHOD,
    intent::METHOD,
    equivalent::METHOD,
    multiplex::METHOD,
    additive::METHOD,
    rarity::METHOD,
    aspects::METHOD,
    description::METHOD,
    features::shap::METHOD,
    features::subset::METHOD,
];

/// An explanation by words.
#[derive(Debug, Serialize)]
pub struct WordExplanation {
    /// The version of the JSON's layout.
    pub schema: u32,
    /// The answer, in a few sentences.
    pub summary: Vec<String>,
    /// The method's name.
    pub method: &'static str,
    /// The run's name.
    pub run: String,
    /// The query's id, unless the whole run is explained.
    pub query: Option<QueryId>,
    /// Where the run has the documents that were asked about.
    pub documents: Vec<RankedDocument>,
    /// The ranker's name, if the method asked one.
    pub ranker: Option<String>,
    /// Texts that the ranker was asked to score.
    pub calls: usize,
    /// By the first measure of faithfulness.
    pub beats_random: bool,
    /// Whether it only describes the results, since no ranker confirmed that its words carry the score.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub annotation: bool,
    /// The weights, and their test.
    #[serde(flatten)]
    pub finding: Finding,
    /// How the result was made.
    pub provenance: Provenance,
    #[serde(skip)]
    pub(crate) query_text: String,
    #[serde(skip)]
    pub(crate) warnings: Vec<Warning>,
}

/// A document's place in a run.
#[derive(Debug, Clone, Serialize)]
pub struct RankedDocument {
    /// Its id.
    pub doc: DocId,
    /// Its rank, from 1; `None` if the run did not return it.
    pub rank: Option<usize>,
    /// Its score, unless the run has only ranks.
    pub score: Option<f64>,
}

impl Method {
    /// Fails unless the method has what it needs.
    pub(super) fn accepts(&self, options: &ExplainOptions) -> Result<()> {
        let (name, documents) = (self.name, options.docs.len());
        if self.scope == Scope::Run && options.query.is_some() {
            return Err(Error::usage(format!("{name} speaks of all queries")).advise("Leave out --query."));
        }
        if options.query.is_none() && (self.scope == Scope::Query || documents > 0 && self.scope != Scope::Run) {
            return Err(Error::usage(format!("{name} needs a query")).advise("Name it with --query."));
        }
        if !self.documents.contains(&documents) {
            let (low, high) = (self.documents.start(), self.documents.end());
            let wanted = if *high == 0 {
                "no".to_owned()
            } else if low == high {
                low.to_string()
            } else {
                format!("{low} to {high}")
            };
            let cause =
                Message::from(format!("{name} takes {wanted} ")).then("--doc").then(format!(", not {documents}"));
            let fix = if documents < *low { "Name a document with --doc. " } else { "" };
            return Err(
                Error::usage(cause).advise(Message::from(fix).then(format!("The method asks: {}", self.question)))
            );
        }
        if self.ranker == Asks::Always && options.ranker.is_none() {
            return Err(Error::usage(format!(
                "{name} scores new {}, so it needs the ranker itself",
                if self.is_by_features() { "rows" } else { "texts" }
            ))
            .advise("Name the one that made the run with --ranker."));
        }
        Ok(())
    }

    /// Whether it has a use for a ranker.
    pub fn takes_ranker(&self) -> bool {
        self.ranker != Asks::Never
    }

    pub(crate) fn is_by_features(&self) -> bool {
        matches!(self.explain, By::Features(_))
    }

    pub(super) fn run(&self, study: &Study, run: &Run, options: &ExplainOptions) -> Result<Explanation> {
        match self.explain {
            By::Words(_) if !study.has_texts() => {
                Err(Error::usage(format!("{} weighs words, and there are no texts", self.name))
                    .advise("For features, use --method=shap or --method=subset."))
            }
            By::Words(find) => self.by_words(find, study, run, options).map(Explanation::Words),
            By::Features(find) => features::explain(self.name, find, study, run, options).map(Explanation::Features),
        }
    }

    fn by_words(
        &self,
        find: fn(&mut Case) -> Result<Finding>,
        study: &Study,
        run: &Run,
        options: &ExplainOptions,
    ) -> Result<WordExplanation> {
        let ranker = options.ranker.as_ref().filter(|_| self.takes_ranker());
        let mut scoring = ranker
            .map(|ranker| ranker.open(Statistics::Collection(&study.collection), &*study.progress))
            .transpose()?;
        let mut case = Case::new(study, run, scoring.as_mut(), options)?;
        let finding = find(&mut case)?;
        let beats_random = finding.faithfulness.first().is_some_and(|test| test.beats_random);
        let entries = case.id.as_ref().map_or(&[][..], |query| run.top(query, usize::MAX));
        let ranked = |doc: &DocId| {
            let rank = rank_of(entries, doc);
            RankedDocument {
                doc: doc.clone(),
                rank,
                score: rank.filter(|_| run.scored).map(|rank| entries[rank - 1].score),
            }
        };
        let explanation = WordExplanation {
            documents: options.docs.iter().map(ranked).collect(),
            schema: SCHEMA,
            summary: Vec::new(),
            method: self.name,
            run: run.name.clone(),
            query: case.id,
            ranker: ranker.map(|ranker| ranker.name.clone()),
            calls: case.calls,
            beats_random,
            annotation: finding.is_annotation && !beats_random,
            finding,
            provenance: Provenance::new(study, &[run]),
            query_text: case.query.text,
            warnings: case.warnings,
        };
        if let Some(scoring) = scoring {
            scoring.finish()?;
        }
        Ok(explanation)
    }
}

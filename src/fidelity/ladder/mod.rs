//! The ladder: how much of a run's order each further kind of knowledge explains, all on the same unseen pairs.

mod list;
mod plan;
mod vocabulary;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::FIDELITY;
use crate::data::{QueryId, Run};
use crate::error::Result;
use crate::pairs::{CandidateLoader, PreparedAxioms};
use crate::stats::{Estimate, PairedDifference, Seed};
use plan::Plan;

pub use list::{DEPTH, List};
pub use words::{FEWEST_DOCUMENTS, QueryWord};

/// One step of the ladder. Its model knows all that the steps before it know.
#[derive(Debug, Clone, Serialize)]
pub struct Step {
    /// `exact-match`, `position`, `axioms`, `term-weights`, `query-words` or `reference`.
    pub step: &'static str,
    /// What it adds.
    pub adds: &'static str,
    /// The share of test pairs that it orders as the run does, as a mean over queries.
    #[serde(flatten)]
    pub fidelity: Estimate,
    /// The same for the run with its documents shuffled.
    pub shuffled: Option<f64>,
    /// Its lead over the step before or, for the first, over chance.
    pub gain: Option<PairedDifference>,
    #[serde(skip)]
    pub(crate) by_query: BTreeMap<QueryId, f64>,
}

impl Step {
    pub(crate) const AXIOMS: &str = "axioms";
    pub(crate) const WORDS: &str = "query-words";
    pub(crate) const REFERENCE: &str = "reference";
}

/// Why a ladder has no step for words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoWords {
    /// There are too few queries for any step.
    TooFewQueries,
    /// Most queries have too few documents.
    TooShallow,
    /// The candidates have features alone.
    NoTexts,
}

/// One run's ladder.
#[derive(Default)]
pub struct Ladder {
    pub steps: Vec<Step>,
    pub no_words: Option<NoWords>,
    /// Empty unless the words' gain can be told from chance.
    pub words: BTreeMap<QueryId, Vec<QueryWord>>,
}

/// What a ladder is made from.
pub struct Climb<'a> {
    pub run: &'a Run,
    pub lists: Vec<List>,
    /// Another ranker's scores for the same documents.
    pub reference: Option<&'a Run>,
    pub with_control: bool,
}

/// Each run's ladder. Their gains are decided together.
pub fn climb(prepared: &PreparedAxioms, climbs: Vec<Climb>) -> Result<Vec<Ladder>> {
    let study = prepared.study;
    let plans: Vec<_> = climbs.into_par_iter().map(|climb| Plan::new(prepared, climb)).collect();
    let plans = plans.into_iter().collect::<Result<Vec<_>>>()?;
    let queries = Vec::from_iter(BTreeSet::from_iter(plans.iter().flat_map(|plan| plan.lists.keys())));
    study.progress.stage("Finding each query's words", Some(queries.len() as u64));
    let loader = CandidateLoader::of_texts(study);
    let tested = study.each_query(&queries, |query| {
        let with_words = plans.iter().filter(|plan| plan.no_words.is_none());
        let docs: Vec<_> =
            with_words.filter_map(|plan| Some(plan.lists.get(query)?.0.docs(plan.run))).flatten().collect();
        let candidates = (!docs.is_empty()).then(|| loader.load(query, docs)).transpose()?;
        Ok(plans.iter().map(|plan| plan.test(study, query, candidates.as_ref())).collect::<Vec<_>>())
    })?;
    let ladder = |(at, plan): (usize, &Plan)| {
        let tested = queries.iter().zip(&tested).filter_map(|(&query, tested)| Some((query, tested[at].as_ref()?)));
        plan.ladder(&tested.collect::<Vec<_>>(), Seed(study.seed))
    };
    let mut ladders: Vec<_> = plans.par_iter().enumerate().map(ladder).collect();
    let steps = ladders.iter_mut().flat_map(|ladder| &mut ladder.steps);
    PairedDifference::decide(FIDELITY, steps.filter_map(|step| step.gain.as_mut()));
    for ladder in &mut ladders {
        let claimed =
            ladder.steps.iter().any(|step| step.step == Step::WORDS && step.gain.is_some_and(|gain| gain.is_gain()));
        ladder.words.retain(|_, _| claimed);
    }
    Ok(ladders)
}

//! The ladder: how much of a run's order each further kind of knowledge explains, all on the same unseen pairs.

mod list;
mod vocabulary;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::{FIDELITY, FOLDS};
use crate::axiom::{Axiom, Candidates};
use crate::data::{QueryId, Run};
use crate::error::Result;
use crate::pairs::{CandidateLoader, PreparedAxioms, Study};
use crate::stats::across::{Across, HeldOut};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::{Estimate, PairedDifference, Ratio, Seed, mean};
use list::Extra;
use vocabulary::Vocabulary;
use words::WordModel;

pub use list::{DEPTH, List};
pub use words::{FEWEST_DOCUMENTS, QueryWord};

/// Few queries are shuffled several times, up to about this many lists in all.
const SHUFFLED_LISTS: usize = 150;
/// Words are fitted to the shuffled lists of about this many queries at most.
const CONTROL_QUERIES: usize = 500;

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
        if !ladder.steps.iter().any(|step| step.step == Step::WORDS && step.gain.is_some_and(|gain| gain.is_gain())) {
            ladder.words.clear();
        }
    }
    Ok(ladders)
}

/// What a step learns from a query's own training documents.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Nothing,
    TermWeights,
    Words,
}

struct Rung {
    step: &'static str,
    adds: &'static str,
    within: Within,
    /// For the run's order, and then for each shuffled one.
    across: Vec<HeldOut>,
}

/// One run's models across queries.
struct Plan<'a> {
    run: &'a Run,
    /// Each with its fold.
    lists: BTreeMap<QueryId, (List, usize)>,
    rungs: Vec<Rung>,
    no_words: Option<NoWords>,
}

/// One query's results.
struct Tested {
    /// For each step: on the run's order, and then on each shuffled one.
    fidelities: Vec<Vec<f64>>,
    words: Vec<QueryWord>,
}

/// The step at which an axiom joins.
fn level(axiom: &Axiom) -> usize {
    match (&axiom.family[..], &axiom.name[..]) {
        _ if axiom.origin.is_some() => 3,
        ("term-frequency" | "length" | "lower-bound" | "query-aspects" | "matching", _) | (_, "DENSITY") => 0,
        ("proximity" | "prominence", _) => 1,
        ("semantic" | "topic", _) => 2,
        _ => 3,
    }
}

const LEVELS: [(&str, &str); 4] = [
    ("exact-match", "exact matches and length"),
    ("position", "position and proximity"),
    ("related-words", "related words"),
    (Step::AXIOMS, "the other axioms"),
];

impl<'a> Plan<'a> {
    fn new(prepared: &PreparedAxioms, climb: Climb<'a>) -> Result<Self> {
        let (Climb { run, mut lists, reference, with_control }, seed) = (climb, Seed(prepared.study.seed));
        let is_deep = |list: &List| list.count() >= FEWEST_DOCUMENTS;
        let no_words = match lists.iter().filter(|list| is_deep(list)).count() {
            _ if lists.len() < FOLDS => {
                return Ok(Self {
                    run,
                    lists: BTreeMap::new(),
                    rungs: Vec::new(),
                    no_words: Some(NoWords::TooFewQueries),
                });
            }
            _ if prepared.study.collection.summary().documents == 0 => Some(NoWords::NoTexts),
            deep if deep < FOLDS.max(lists.len().div_ceil(2)) => Some(NoWords::TooShallow),
            _ => None,
        };
        lists.retain(|list| no_words.is_some() || is_deep(list));
        let shuffles = if with_control { (SHUFFLED_LISTS / lists.len()).clamp(1, 3) } else { 0 };
        lists.iter_mut().for_each(|list| list.complete(run, reference, shuffles, seed));
        let folds = seed.named("folds").deal(lists.iter().map(|list| &*list.query), FOLDS);
        let groups: Vec<_> = folds.iter().copied().zip(lists.iter().map(|list| &list.columns)).collect();
        let (across, axioms) = (Across::new(&groups, FOLDS), &prepared.compiled.axioms);

        let (mut rungs, mut columns) = (Vec::new(), Vec::new());
        let mut add = |(step, adds), within, more: &[usize]| -> Result<()> {
            columns.extend(more);
            let fit = |order| across.fit(&columns, Extra::Order.index(axioms.len()) + order);
            rungs.push(Rung { step, adds, within, across: (0..=shuffles).map(fit).collect::<Result<_>>()? });
            Ok(())
        };
        let last = axioms.iter().map(|axiom| level(axiom)).max();
        for (at, (step, adds)) in LEVELS.into_iter().enumerate() {
            let members: Vec<_> = (0..axioms.len()).filter(|&axiom| level(&axioms[axiom]) == at).collect();
            if !members.is_empty() {
                add((if Some(at) == last { Step::AXIOMS } else { step }, adds), Within::Nothing, &members)?;
            }
        }
        if no_words.is_none() {
            let graded = [Extra::Bm25, Extra::Length].map(|extra| extra.index(axioms.len()));
            add(("term-weights", "BM25, and a weight for each query term"), Within::TermWeights, &graded)?;
            add((Step::WORDS, "ten words for each query"), Within::Words, &[])?;
        }
        if reference.is_some() {
            let within = if no_words.is_none() { Within::Words } else { Within::Nothing };
            add((Step::REFERENCE, "the reference ranker's scores"), within, &[Extra::Reference.index(axioms.len())])?;
        }
        let lists = lists.into_iter().zip(folds).map(|(list, fold)| (list.query.clone(), (list, fold))).collect();
        Ok(Self { run, lists, rungs, no_words })
    }

    /// `None` if the query has no test pair.
    fn test(&self, study: &Study, query: &QueryId, candidates: Option<&Candidates>) -> Option<Tested> {
        let ((list, fold), seed) = (self.lists.get(query)?, Seed(study.seed).named(query));
        let vocabulary = candidates.filter(|_| self.no_words.is_none()).map(|candidates| {
            let slots = list.docs(self.run).filter_map(|doc| candidates.slot(doc));
            Vocabulary::new(candidates, slots, study.collection.summary())
        });
        // Without words no document is trained on, so every pair can be tested.
        let parts = if vocabulary.is_some() { FOLDS } else { 1 };
        let parts = seed.named("parts").deal(list.docs(self.run).map(|doc| &**doc), parts);
        let in_control = seed.named("control").rng().f64() < CONTROL_QUERIES as f64 / self.lists.len() as f64;

        let mut tested = Tested { fidelities: Vec::<Vec<f64>>::new(), words: Vec::new() };
        for rung in &self.rungs {
            let mut fidelities = Vec::new();
            for (at, across) in rung.across.iter().enumerate().filter(|(at, _)| *at == 0 || in_control) {
                let (order, base) = (list.order(at), across.predict(*fold, &list.columns));
                let model = vocabulary.as_ref().map(|vocabulary| WordModel::new(vocabulary, &base, &order, &parts));
                let fidelity = |scores: &[f64]| list::fidelity(&order, scores, &parts);
                fidelities.push(match (model, rung.within) {
                    (Some(model), Within::TermWeights) => fidelity(&model.by_term_weights()),
                    (Some(model), Within::Words) => {
                        let (scores, words) = model.by_words(at == 0 && rung.step == Step::WORDS);
                        let without = tested.fidelities.last().map(|before| before[0]);
                        // Words that do not help on this query's unseen documents are not shown.
                        tested.words.extend(words.into_iter().filter(|_| fidelity(&scores) > without));
                        fidelity(&scores)
                    }
                    _ => fidelity(&base),
                });
            }
            fidelities[0]?;
            tested.fidelities.push(fidelities.into_iter().flatten().collect());
        }
        Some(tested)
    }

    fn ladder(&self, tested: &[(&QueryId, &Tested)], seed: Seed) -> Ladder {
        let step = |(at, rung): (usize, &Rung)| {
            let own = || tested.iter().map(|(_, tested)| &tested.fidelities[at]);
            let before = |tested: &Tested| at.checked_sub(1).map_or(0.5, |before| tested.fidelities[before][0]);
            let gains: Vec<_> = tested.iter().map(|(_, tested)| tested.fidelities[at][0] - before(tested)).collect();
            Step {
                step: rung.step,
                adds: rung.adds,
                fidelity: Bootstrap::of(own().map(|own| Ratio::new(own[0], 1)), seed),
                shuffled: mean(own().flat_map(|own| own[1..].iter().copied())),
                gain: PairedDifference::of(&gains, seed),
                by_query: tested.iter().map(|&(query, tested)| (query.clone(), tested.fidelities[at][0])).collect(),
            }
        };
        Ladder {
            steps: self.rungs.iter().enumerate().filter(|_| !tested.is_empty()).map(step).collect(),
            no_words: self.no_words,
            words: tested.iter().map(|&(query, tested)| (query.clone(), tested.words.clone())).collect(),
        }
    }
}

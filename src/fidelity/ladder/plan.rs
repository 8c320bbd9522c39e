//! Fits and tests one run's steps.

use std::collections::BTreeMap;

use super::list::{self, Extra, List};
use super::vocabulary::Vocabulary;
use super::words::{FEWEST_DOCUMENTS, Kind, QueryWord, Ranking, WordModel};
use super::{Climb, Ladder, NoWords, Step};
use crate::axiom::{Axiom, Candidates};
use crate::data::{QueryId, Run};
use crate::error::Result;
use crate::fidelity::FOLDS;
use crate::pairs::{PreparedAxioms, Study};
use crate::stats::across::{Across, HeldOut};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::{PairedDifference, Ratio, Seed, mean};

/// Few queries are shuffled several times, up to about this many lists in all.
const SHUFFLED_LISTS: usize = 150;
/// Words take most of the time, so their steps stop at about this many test pairs.
const SHUFFLED_PAIRS: usize = 35_000;
/// Words are fitted to the shuffled lists of about this many queries at most.
const CONTROL_QUERIES: usize = 500;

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
pub struct Plan<'a> {
    pub run: &'a Run,
    /// Each with its fold.
    pub lists: BTreeMap<QueryId, (List, usize)>,
    rungs: Vec<Rung>,
    pub no_words: Option<NoWords>,
}

/// One query's results, with each [`Kind`] of word model.
pub struct Tested {
    fold: usize,
    /// For each step: on the run's order, and then on each shuffled one.
    fidelities: Vec<Vec<[f64; 2]>>,
    words: [Vec<QueryWord>; 2],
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
    pub fn new(prepared: &PreparedAxioms, climb: Climb<'a>) -> Result<Self> {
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

        let tested_pairs: usize = lists.iter().map(|list| list.count().pow(2) / (2 * FOLDS)).sum();
        let with_words = shuffles.min(SHUFFLED_PAIRS.div_ceil(tested_pairs.max(1)));
        let (mut rungs, mut columns) = (Vec::new(), Vec::new());
        let mut add = |(step, adds), within, more: &[usize]| -> Result<()> {
            columns.extend(more);
            let fit = |order| across.fit(&columns, Extra::Order.index(axioms.len()) + order);
            let shuffles = if within == Within::Nothing { shuffles } else { with_words };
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
    pub fn test(&self, study: &Study, query: &QueryId, candidates: Option<&Candidates>) -> Option<Tested> {
        let ((list, fold), seed) = (self.lists.get(query)?, Seed(study.seed).named(query));
        let vocabulary = candidates.filter(|_| self.no_words.is_none()).map(|candidates| {
            let slots = list.docs(self.run).filter_map(|doc| candidates.slot(doc));
            Vocabulary::new(candidates, slots, study.collection.summary())
        });
        // Without words no document is trained on, so every pair can be tested.
        let parts = if vocabulary.is_some() { FOLDS } else { 1 };
        let parts = seed.named("parts").deal(list.docs(self.run).map(|doc| &**doc), parts);
        let in_control = seed.named("control").rng().f64() < CONTROL_QUERIES as f64 / self.lists.len() as f64;

        let orders = (0..self.rungs[0].across.len()).filter(|&at| at == 0 || in_control).map(|at| list.order(at));
        let orders: Vec<_> = orders.map(|order| (list.scores(self.run, &order), order)).collect();

        let mut tested = Tested { fold: *fold, fidelities: Vec::new(), words: Default::default() };
        for rung in &self.rungs {
            let mut fidelities = Vec::new();
            for (at, (across, (scores, order))) in rung.across.iter().zip(&orders).enumerate() {
                let ranking = Ranking { base: &across.predict(*fold, &list.columns), order, scores, folds: &parts };
                let fidelity = |scores: &[f64]| list::fidelity(order, scores, &parts);
                let mut within = |vocabulary, kind| {
                    let model = WordModel::new(kind, vocabulary, &ranking);
                    if rung.within == Within::TermWeights {
                        return fidelity(&model.by_term_weights());
                    }
                    let (scores, words) = model.by_words(at == 0 && rung.step == Step::WORDS);
                    tested.words[kind as usize].extend(words);
                    fidelity(&scores)
                };
                let both = match vocabulary.as_ref().filter(|_| rung.within != Within::Nothing) {
                    Some(vocabulary) => {
                        within(vocabulary, Kind::Topical).zip(within(vocabulary, Kind::Expansion)).map(Into::into)
                    }
                    None => fidelity(ranking.base).map(|fidelity| [fidelity; 2]),
                };
                fidelities.push(both.or((at > 0).then_some([0.5; 2]))?);
            }
            tested.fidelities.push(fidelities);
        }
        Some(tested)
    }

    pub fn ladder(&self, tested: &[(&QueryId, &Tested)], seed: Seed) -> Ladder {
        let mut ladder = Ladder { no_words: self.no_words, ..Ladder::default() };
        let mut before = vec![0.5; tested.len()];
        for (at, rung) in self.rungs.iter().enumerate().filter(|_| !tested.is_empty()) {
            let (kinds, own): (Vec<_>, Vec<_>) = chosen(tested, at, 0).into_iter().unzip();
            let gains: Vec<_> = own.iter().zip(&before).map(|(own, before)| own - before).collect();
            for ((&(query, tested), kind), gain) in
                tested.iter().zip(kinds).zip(&gains).filter(|_| rung.step == Step::WORDS)
            {
                // Words that do not help on a query's unseen documents are not shown.
                ladder.words.insert(query.clone(), if *gain > 0.0 { tested.words[kind].clone() } else { Vec::new() });
            }
            ladder.steps.push(Step {
                step: rung.step,
                adds: rung.adds,
                fidelity: Bootstrap::of(own.iter().map(|&own| Ratio::new(own, 1)), seed),
                shuffled: mean((1..rung.across.len()).flat_map(|order| chosen(tested, at, order)).map(|(_, own)| own)),
                gain: PairedDifference::of(&gains, seed),
                by_query: tested.iter().zip(&own).map(|(&(query, _), &own)| (query.clone(), own)).collect(),
            });
            before = own;
        }
        ladder
    }
}

/// For each query that was tested in this order: the kind of word model that does better on the other folds' queries,
/// and its fidelity.
fn chosen(tested: &[(&QueryId, &Tested)], rung: usize, order: usize) -> Vec<(usize, f64)> {
    let results = || tested.iter().filter_map(|(_, tested)| Some((tested.fold, *tested.fidelities[rung].get(order)?)));
    let lead = |fold| results().filter(|(other, _)| *other != fold).map(|(_, both)| both[1] - both[0]).sum::<f64>();
    let kinds: [usize; FOLDS] = std::array::from_fn(|fold| usize::from(lead(fold) > 0.0));
    results().map(|(fold, both)| (kinds[fold], both[kinds[fold]])).collect()
}

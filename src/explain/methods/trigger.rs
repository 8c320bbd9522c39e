//! Universal triggers (Wang et al. 2022): a few words that raise, or sink, any document for any query.

use serde::Serialize;

use super::case::TOP;
use super::faithfulness::{Criterion, Faithfulness, mean_by_trial};
use super::finding::Term;
use super::held_out::{Halves, Ranking, Scores, score_all};
use super::screening::{Sample, samples, screen, vocabulary};
use super::statement::Fact;
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::Result;
use crate::stats::mean;
use crate::stats::significance::{Standard, Test};

const QUERIES: usize = 25;
const MOST_WORDS: usize = 5;
/// The best candidates, from which a trigger is put together.
const FINALISTS: usize = 12;
/// The documents that it is put together on, and those of each held-out query that it is tested on.
const SAMPLES: usize = 20;
const TESTED: usize = 5;
const RANDOM_DRAWS: usize = 4;
const SHIFT: Criterion = Criterion::score("");
/// The calls that putting one trigger together takes.
const BUILDING: usize = MOST_WORDS * (FINALISTS + 1) * SAMPLES;
/// The calls for finding the finalists: a third of the budget, within these limits.
const SCREENING: [usize; 2] = [400, 20_000];

pub const METHOD: Method = Method {
    name: "trigger",
    question: "Which few words raise or sink any document, for every query?",
    ranker: Asks::Always,
    options: &[],
    scope: Scope::Run,
    documents: 0..=0,
    explain: By::Words(explain),
};

/// Words that move a document when they stand before it. Its figures are means over held-out queries.
#[derive(Debug, Serialize)]
pub struct Trigger {
    /// As they were put before each document.
    pub words: String,
    /// Whether they raise it. Otherwise they sink it.
    pub raises: bool,
    /// The ranks that a document gains, with all other scores fixed.
    pub ranks: f64,
    /// The same for as many random words.
    pub random_ranks: f64,
}

fn explain(case: &mut Case) -> Result<Finding> {
    let mut halves = Halves::of(case, QUERIES, case.options.depth())?;
    let fixed = |halves: &Halves| {
        let testing = |ranking: &Ranking| ranking.ranked.len() + 2 * TESTED * (1 + RANDOM_DRAWS);
        halves.held_out.iter().map(testing).sum::<usize>() + halves.learning.len() * TOP + 2 * BUILDING
    };
    let (spare, [fewest, most]) = (case.spare_calls(), SCREENING);
    halves.fit_budget(case, |halves| fixed(halves) + (spare / 3).min(most));
    let search = (spare / 3).min(spare.saturating_sub(fixed(&halves))).clamp(fewest, most);
    case.plan(fixed(&halves) + search, 0, 0)?;
    let top = score_all(case, &halves.learning, TOP)?;
    let (words, samples) = (vocabulary(case, &halves.learning)?, samples(case, &halves.learning, &top, SAMPLES));
    let (finalists, screened) = screen(case, &words, &samples, search, FINALISTS)?;
    let scores = score_all(case, &halves.held_out, usize::MAX)?;

    let (mut finding, mut untested) = (Finding::default(), Vec::new());
    for (side, finalists) in [1.0, -1.0].into_iter().zip(finalists) {
        let terms = build(case, side, finalists, &words, &samples)?;
        let (trigger, test) = test(case, side, &terms, &words, halves.held_out.iter().zip(&scores))?;
        if test.beats_random {
            finding.terms.extend(terms);
            finding.triggers.push(trigger);
        }
        if test.beats_random { &mut finding.faithfulness } else { &mut untested }.push(test);
    }
    finding.faithfulness.extend(untested);
    Ok(Finding {
        fact: Some(Fact::Triggers { words: screened, held_out: halves.held_out.len() }),
        tested_on: "The words were sought on some queries and tested on others, at the start of documents from all depths of the ranking. A weight is what a word added in the search, to those before it and beyond a random word. Weights, rise and fall are shares of the range of the top 10's scores.",
        ..finding
    })
}

/// Adds the best word for as long as it does clearly more than a random one in its place.
fn build(case: &mut Case, side: f64, mut open: Vec<&str>, words: &[String], samples: &[Sample]) -> Result<Vec<Term>> {
    let (mut terms, mut rng) = (Vec::<Term>::new(), case.seed.named("controls").rng());
    while terms.len() < MOST_WORDS && !open.is_empty() {
        let (start, mut leads) = (joined(&terms), vec![Vec::new(); open.len()]);
        for sample in samples {
            let control = &words[rng.usize(..words.len())][..];
            let shifts = sample.shifts(case, open.iter().chain([&control]).map(|word| format!("{start} {word}")))?;
            for at in (0..open.len()).filter(|&at| !sample.asks_for(case, open[at])) {
                leads[at].push(side * (shifts[at] - shifts[open.len()]));
            }
        }
        let tests = leads.iter().enumerate().filter_map(|(at, leads)| Some((at, Test::paired(leads)?)));
        let Some((best, test)) = tests.rev().max_by(|a, b| a.1.effect.total_cmp(&b.1.effect)) else { break };
        let standard = Standard::with_least_effect(SHIFT.least_effect);
        if test.effect <= 0.0 || !terms.is_empty() && !standard.decide_one_of(test, open.len()).is_gain() {
            break;
        }
        terms.push(Term::new(open.remove(best), side * test.effect));
    }
    Ok(terms)
}

fn joined(terms: &[Term]) -> String {
    Vec::from_iter(terms.iter().map(|term| &term.term[..])).join(" ")
}

/// Each held-out query is a trial. The trigger must beat random words, and adding none.
fn test<'a>(
    case: &mut Case,
    side: f64,
    terms: &[Term],
    words: &[String],
    held_out: impl Iterator<Item = (&'a Ranking, &'a Scores)>,
) -> Result<(Trigger, Faithfulness)> {
    let (own, mut rng) = (joined(terms), case.seed.named("random").rng());
    // The trigger's, and then each draw's; by query.
    let (mut shifts, mut moves) = (vec![Vec::new(); 1 + RANDOM_DRAWS], vec![Vec::new(); 1 + RANDOM_DRAWS]);
    for (ranking, scores) in held_out {
        let places = rng.choose_multiple(0..scores.all.len(), TESTED);
        for draw in 0..=RANDOM_DRAWS {
            let mut start = || match draw {
                0 => own.clone(),
                _ => Vec::from_iter(terms.iter().map(|_| &words[rng.usize(..words.len())][..])).join(" "),
            };
            let texts: Vec<_> = places.iter().map(|&at| format!("{} {}", start(), ranking.ranked[at].text)).collect();
            let after: Vec<_> = places.iter().copied().zip(case.score_for(&ranking.query.text, &texts)?).collect();
            let above = |at: usize, score: f64| {
                (0..scores.all.len()).filter(|&other| other != at && scores.all[other] > score).count() as f64
            };
            shifts[draw].extend(mean(after.iter().map(|&(at, score)| side * (score - scores.all[at]) / scores.range)));
            moves[draw].extend(mean(after.iter().map(|&(at, score)| above(at, scores.all[at]) - above(at, score))));
        }
    }
    let criterion = Criterion { name: if side > 0.0 { "the rise in score" } else { "the fall in score" }, ..SHIFT };
    let test = criterion.test(shifts[0].clone(), &mean_by_trial(&shifts[1..]))?;
    let [ranks, random_ranks] = [&moves[..1], &moves[1..]].map(|moves| mean(moves.concat()).unwrap_or_default());
    let trigger = Trigger { words: own, raises: side > 0.0, ranks, random_ranks };
    Ok((trigger, test.and_beats("adding nothing", &vec![0.0; shifts[0].len()])))
}

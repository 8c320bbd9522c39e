//! A learned selector of sentences (Hofstätter et al. 2021; Leonhardt et al. 2021): a linear model, distilled from the
//! ranker's scores of single sentences, picks the few that the ranker then reads.

use std::ops::Range;

use serde::Serialize;

use super::case::{TOP, Text};
use super::faithfulness::Criterion;
use super::finding::{Term, Weighted};
use super::held_out::{Halves, Ranking, score_all};
use super::statement::Fact;
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::{Error, Result};
use crate::stats::correlation::pair_fidelity;
use crate::stats::ridge::{Linear, Point};
use crate::stats::{Ratio, Seed, mean};
use crate::text::sentences;

const QUERIES: usize = 100;
const DEPTH: usize = 20;
const SIZES: [usize; 4] = [1, 2, 3, 5];
/// A long document teaches with this many of its sentences, from its start.
const TEACHING: usize = 30;
const FEATURES: [&str; 8] = [
    "BM25",
    "share of the query's idf",
    "the same, by prefixes",
    "query terms side by side",
    "terms common in the results",
    "is the first",
    "place in the text",
    "length",
];

pub const METHOD: Method = Method {
    name: "selector",
    question: "How much of the order remains if the ranker reads only the sentences that a small model picks?",
    ranker: Asks::Always,
    options: &[],
    scope: Scope::QueryOrRun,
    documents: 0..=1,
    explain: By::Words(explain),
};

/// What remains with so many sentences of each document, on held-out queries.
#[derive(Debug, Serialize)]
pub struct Selection {
    /// The sentences that are kept.
    pub k: usize,
    /// The share of the ranker's pairs that keep their order with the selector's sentences.
    pub order_kept: f64,
    /// The same with the first sentences.
    pub first: f64,
    /// The same with random ones.
    pub random: f64,
    /// The share of the text that the ranker still reads.
    pub text_read: f64,
    /// The calls for one document that the ranker would take to choose as many itself, as in `rationales`.
    pub calls_saved: f64,
}

fn explain(case: &mut Case) -> Result<Finding> {
    let mut halves = Halves::of(case, QUERIES, case.options.depth.unwrap_or(DEPTH))?;
    let count = |text: &Text| sentences(&text.text).len();
    let usual =
        mean(halves.learning.iter().flat_map(|each| &each.ranked).map(|text| count(text) as f64)).unwrap_or(0.0);
    if usual < 1.5 {
        return Err(Error::too_little("most documents have one sentence, so there is nothing to select")
            .advise("To weigh a document's words, use --method=occlusion."));
    }
    let cost = |halves: &Halves| {
        let teaching = halves.learning.iter().flat_map(|each| each.ranked.iter().take(TOP));
        let testing = halves.held_out.iter().map(|each| each.ranked.len() * (1 + 3 * SIZES.len()));
        teaching.map(|text| count(text).min(TEACHING)).chain(testing).sum()
    };
    halves.fit_budget(case, cost);
    case.plan(cost(&halves), 0, 0)?;
    let model = distil(case, &halves.learning)?;
    let (whole, mut rng) =
        (score_all(case, &halves.held_out, usize::MAX)?, Seed(case.study.seed).named("random").rng());
    // As in `rationales`, the test is of at most a third of a usual document.
    let tested = ((usual / 3.0).round() as usize).clamp(1, 3);
    let splits = halves.held_out.iter().map(|ranking| split(case, ranking, &ranking.ranked));
    let splits = splits.collect::<Result<Vec<_>>>()?;
    let mut finding = Finding::default();
    for k in SIZES {
        let (mut kept, mut read, mut saved) = ([const { Vec::new() }; 3], Ratio::default(), Vec::new());
        for ((ranking, whole), splits) in halves.held_out.iter().zip(&whole).zip(&splits) {
            let mut texts = [const { Vec::new() }; 3];
            for (text, split) in ranking.ranked.iter().zip(splits) {
                let all = split.spans.len();
                let choices = [split.best(&model, k), (0..all.min(k)).collect(), rng.choose_multiple(0..all, k)];
                texts.iter_mut().zip(choices).for_each(|(texts, chosen)| texts.push(split.keeping(text, chosen)));
                read += Ratio::new(texts[0].last().map_or(0, String::len) as f64, text.text.len() as f64);
                saved.push(if all > k { (0..k).map(|taken| all - taken).sum::<usize>() as f64 } else { 0.0 });
            }
            for (kept, texts) in kept.iter_mut().zip(texts) {
                kept.extend(pair_fidelity(&whole.all, &case.score_for(&ranking.query.text, &texts)?));
            }
        }
        let [order_kept, first, random] = kept.each_ref().map(|kept| mean(kept.iter().copied()).unwrap_or_default());
        let (text_read, calls_saved) = (read.value().unwrap_or_default(), mean(saved).unwrap_or_default());
        finding.selections.push(Selection { k, order_kept, first, random, text_read, calls_saved });
        if k == tested {
            let test = Criterion::share("the order kept").test(kept[0].clone(), &kept[2])?;
            finding.faithfulness.push(test.and_beats("the first sentences", &kept[1]));
        }
    }
    let own = Ranking { query: case.query.clone(), ranked: case.ranked.clone() };
    for (text, split) in case.asked.iter().zip(split(case, &own, &case.asked)?) {
        let chosen = split.best(&model, tested).into_iter().map(|at| (split.spans[at].clone(), 1.0));
        finding.texts.push(Weighted::new("The sentences that the selector picks", text, chosen.collect()));
    }
    Ok(Finding {
        fact: Some(Fact::SelectorKeeps { k: tested }),
        terms: FEATURES.iter().zip(&model.coefficients).map(|(&name, &weight)| Term::new(name, weight)).collect(),
        tested_on: "The weights are the selector's, for features of a sentence that run from 0 to 1. It learned on some queries and was tested on others. The order kept is the share of pairs that the ranker orders as it does on whole texts. It must beat both random sentences and the first ones, and the larger p is shown.",
        ..finding
    })
}

/// Fits to how far each sentence alone scores above the others of its document.
fn distil(case: &mut Case, rankings: &[Ranking]) -> Result<Linear> {
    let mut points = Vec::new();
    for ranking in rankings {
        let (top, first) = (&ranking.ranked[..ranking.ranked.len().min(TOP)], points.len());
        for (text, Split { spans, mut features }) in top.iter().zip(split(case, ranking, top)?) {
            let alone: Vec<_> = spans.into_iter().take(TEACHING).map(|span| &text.text[span]).collect();
            let scores = case.score_for(&ranking.query.text, &alone)?;
            features.truncate(TEACHING);
            let level = mean(scores.iter().copied()).unwrap_or_default();
            let centres: [f64; 8] = std::array::from_fn(|at| mean(features.iter().map(|row| row[at])).unwrap_or(0.0));
            points.extend(features.iter().zip(scores).map(|(row, score)| Point {
                features: row.iter().zip(centres).map(|(value, centre)| value - centre).collect(),
                target: score - level,
                weight: 1.0,
            }));
        }
        let spread = mean(points[first..].iter().map(|point| point.target.powi(2))).unwrap_or_default().sqrt();
        points[first..].iter_mut().for_each(|point| point.target /= spread.max(f64::MIN_POSITIVE));
    }
    Linear::fit(&Vec::from_iter(&points), 1.0)
}

/// A document's sentences, and their features.
struct Split {
    spans: Vec<Range<usize>>,
    features: Vec<[f64; 8]>,
}

impl Split {
    fn best(&self, model: &Linear, k: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.spans.len());
        order.sort_by(|&a, &b| model.predict(&self.features[b]).total_cmp(&model.predict(&self.features[a])));
        order.truncate(k);
        order
    }

    fn keeping(&self, text: &Text, mut chosen: Vec<usize>) -> String {
        if chosen.len() == self.spans.len() {
            return text.text.clone();
        }
        chosen.sort_unstable();
        Vec::from_iter(chosen.into_iter().map(|at| &text.text[self.spans[at].clone()])).join(" ")
    }
}

/// No feature reads the run's order, or asks the ranker.
fn split(case: &Case, ranking: &Ranking, texts: &[Text]) -> Result<Vec<Split>> {
    let query = &ranking.query;
    let bm25 = case.bm25(&Vec::from_iter(query.counts.keys().map(String::as_str)))?;
    let total = bm25.terms.iter().map(|term| term.statistic).sum::<f64>().max(f64::MIN_POSITIVE);
    let prefix = |term: &str| term.chars().take(4).collect::<String>();
    let of_text = |text: &Text| {
        let spans = sentences(&text.text);
        let describe = |(at, span): (usize, &Range<usize>)| {
            let [from, to] = [span.start, span.end].map(|end| text.words.partition_point(|word| word.span.start < end));
            let (words, length) = (&text.words[from..to], (to - from) as f64);
            let count = |term: &str| words.iter().filter(|word| word.term == term).count() as f64;
            let share = |holds: &dyn Fn(&str) -> bool| {
                bm25.terms.iter().filter(|term| holds(&term.term)).map(|term| term.statistic).sum::<f64>() / total
            };
            let adjacent =
                words.windows(2).filter(|pair| pair.iter().all(|word| query.count(&word.term) > 0.0)).count();
            let holding = |term: &str| mean(ranking.ranked.iter().map(|other| other.count(term).min(1.0)));
            [
                bm25.score(bm25.terms.iter().map(|term| count(&term.term)), length) / (2.2 * total),
                share(&|term| count(term) > 0.0),
                share(&|term| words.iter().any(|word| prefix(&word.term) == prefix(term))),
                adjacent as f64 / (adjacent as f64 + 1.0),
                mean(words.iter().filter_map(|word| holding(&word.term))).unwrap_or_default(),
                (at == 0).into(),
                at as f64 / spans.len() as f64,
                length / (length + 10.0),
            ]
        };
        Split { features: spans.iter().enumerate().map(describe).collect(), spans }
    };
    Ok(texts.iter().map(of_text).collect())
}

//! Transformer-Kernel's bands of similarity (Hofstätter et al. 2020), fitted to the ranker's scores over several queries.

use std::ops::Range;

use super::case::{Text, load};
use super::faithfulness::{Criterion, Faithfulness, RANDOM_DRAWS, mean_by_trial};
use super::finding::Term;
use super::statement::{Claim, Note};
use super::tokens::{TokenWeights, listed, on_words};
use super::units::{TEST_CALLS, Units};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::{Error, Result};
use crate::explain::Unit;
use crate::fidelity::FOLDS;
use crate::models::internals::{Internals, Similarities};
use crate::pairs::check_topics;
use crate::stats::correlation::pair_fidelity;
use crate::stats::ridge::{Linear, Point, r_squared_terms};
use crate::stats::significance::{Standard, Test};
use crate::stats::{Seed, mean};

/// The kernels' centres run from 1 down to −1.
const BANDS: usize = 11;
const WIDTH: f64 = 0.1;
/// The ridge penalty for each document. Neighbouring bands go together, and with less they cancel each other.
const PENALTY: f64 = 0.1;
/// The fit is to so many other queries, with this many documents from all over each ranking.
const QUERIES: usize = 30;
const DOCUMENTS: usize = 20;
/// A band is named if the fit loses this much R² without it.
const NEEDED: Standard = Standard::with_least_effect(0.01);

pub const METHOD: Method = Method {
    name: "kernels",
    question: "Do exact or loose matches of tokens account for this document's score in an hf: model?",
    ranker: Asks::Always,
    options: &["samples"],
    scope: Scope::Query,
    documents: 1..=1,
    explain: By::Words(explain),
};

fn centre(band: usize) -> f64 {
    (5.0 - band as f64) / 5.0
}

/// For each query token, how much of the document lies in each band.
fn masses(found: &Similarities, tokens: Range<usize>) -> Vec<[f64; BANDS]> {
    let kernel = |cosine: f32, band: usize| (-(f64::from(cosine) - centre(band)).powi(2) / (2.0 * WIDTH * WIDTH)).exp();
    let of_row = |row: &Vec<f32>| {
        std::array::from_fn(|band| row[tokens.clone()].iter().map(|&cosine| kernel(cosine, band)).sum())
    };
    found.rows.iter().map(of_row).collect()
}

/// Each band's logarithms summed over the query, and then each band's masses divided by the length.
fn features(masses: &[[f64; BANDS]], length: usize) -> Vec<f64> {
    let logarithms = (0..BANDS).map(|band| masses.iter().map(|own| own[band].ln_1p()).sum());
    logarithms
        .chain((0..BANDS).map(|band| masses.iter().map(|own| own[band]).sum::<f64>() / length.max(1) as f64))
        .collect()
}

fn features_of(found: &Similarities) -> Vec<f64> {
    features(&masses(found, 0..found.document.len()), found.document.len())
}

/// One query's documents, as differences from their mean.
struct List {
    points: Vec<Point>,
    mean: Point,
}

impl List {
    fn new(case: &mut Case, model: &dyn Internals, query: &str, ranked: &[Text]) -> Result<Self> {
        let texts: Vec<_> =
            ranked.iter().step_by(ranked.len().div_ceil(DOCUMENTS)).map(|text| &text.text[..]).collect();
        let scores = case.score_for(query, &texts)?;
        case.passes(texts.len(), 0);
        let rows: Vec<_> = model.similarities(query, &texts)?.iter().map(features_of).collect();
        let features = (0..2 * BANDS).filter_map(|at| mean(rows.iter().map(|row| row[at]))).collect();
        let mean = Point { features, target: mean(scores.iter().copied()).unwrap_or_default(), weight: 1.0 };
        let points = rows.iter().zip(scores).map(|(row, score)| Point {
            features: from(&mean, row),
            target: score - mean.target,
            weight: 1.0,
        });
        Ok(Self { points: points.collect(), mean })
    }
}

fn from(mean: &Point, features: &[f64]) -> Vec<f64> {
    features.iter().zip(&mean.features).map(|(own, mean)| own - mean).collect()
}

/// Fits the lists of the first so many folds, without a band.
fn fit(lists: &[List], folds: usize, without: Option<usize>) -> Result<Linear> {
    let kept = |point: &Point| {
        let features = (0..).zip(&point.features).map(|(at, &own)| if without == Some(at % BANDS) { 0.0 } else { own });
        Point { features: features.collect(), ..*point }
    };
    let known = lists.iter().enumerate().filter(|(at, _)| at % FOLDS < folds);
    let points: Vec<_> = known.flat_map(|(_, list)| list.points.iter().map(kept)).collect();
    Linear::fit(&Vec::from_iter(&points), PENALTY * points.len() as f64)
}

/// Each list's pair fidelity and R² under the line that was fitted to the folds before its own. If two folds
/// were each fitted to the other, they would be right or wrong together, and the test would pass too often.
fn trials(lists: &[List], lines: &[Linear]) -> (Vec<f64>, Vec<f64>) {
    let trial = |(at, list): (usize, &List)| {
        let line = &lines[(at % FOLDS).checked_sub(1)?];
        let pairs: Vec<_> = list.points.iter().map(|point| (point.target, line.predict(&point.features))).collect();
        let (scores, predicted): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        pair_fidelity(&scores, &predicted).zip(mean(r_squared_terms(&pairs)))
    };
    lists.iter().enumerate().filter_map(trial).unzip()
}

/// The fit's test, and for each band whether the fit needs it.
fn test(lists: &[List], seed: Seed) -> Result<(Faithfulness, Vec<bool>)> {
    let lines = |without| (1..FOLDS).map(|folds| fit(lists, folds, without)).collect::<Result<Vec<_>>>();
    let (whole, mut rng) = (lines(None)?, seed.named("shuffled").rng());
    let (fidelity, explained) = trials(lists, &whole);
    let mut shuffled = || trials(lists, &Vec::from_iter(whole.iter().map(|line| line.shuffled(&mut rng)))).0;
    let (randoms, chance) = (Vec::from_iter((0..RANDOM_DRAWS).map(|_| shuffled())), vec![0.5; fidelity.len()]);
    let loss = |band: usize| {
        let without = trials(lists, &lines(Some(band))?).1;
        Ok(Test::paired(&Vec::from_iter(explained.iter().zip(without).map(|(with, without)| with - without))))
    };
    let needed = NEEDED.decide_all(&(0..BANDS).map(loss).collect::<Result<Vec<_>>>()?);
    Ok((
        Criterion::share("pair fidelity").test(fidelity, &mean_by_trial(&randoms))?.and_beats("chance", &chance),
        needed.into_iter().map(|decision| decision.is_some_and(|decision| decision.is_gain())).collect(),
    ))
}

fn explain(case: &mut Case) -> Result<Finding> {
    let (model, units) = (case.internals()?, Units::new(&case.asked[0], Unit::Term)?);
    let wanted = case.plan(2 + 2 * DOCUMENTS + TEST_CALLS, 2 * DOCUMENTS, QUERIES)?;
    let (query, mut others) = (case.query.text.clone(), check_topics(case.study, case.run)?);
    others.retain(|&other| Some(other) != case.id.as_ref());
    others.sort_by_key(|other| Seed(case.study.seed).named(other));
    let mut lists = vec![List::new(case, &*model, &query, &case.ranked.clone())?];
    for other in others.into_iter().take(wanted) {
        let (other, ranked) = load(case.study, case.run, other, case.options.depth())?;
        lists.extend((ranked.len() > 1).then(|| List::new(case, &*model, &other.text, &ranked)).transpose()?);
    }
    if lists.len() < 2 {
        return Err(Error::too_little("kernels is tested on other queries, and the run has none")
            .advise("Use --method=gradients."));
    }
    let ((tested, needed), line, mean) = (test(&lists, case.seed)?, fit(&lists, FOLDS, None)?, &lists[0].mean);

    case.passes(1, 0);
    let own = model.similarities(&query, &[&units.text.text])?.remove(0);
    let (differences, length) = (from(mean, &features_of(&own)), own.document.len());
    let band = |band: usize| {
        let weight = [band, BANDS + band].map(|at| line.coefficients[at] * differences[at]).iter().sum();
        Term {
            note: needed[band].then_some(Note::Needed),
            ..Term::new(format!("cosine near {:.1}", centre(band)), weight)
        }
    };
    let (gain, whole) = (line.predict(&differences), masses(&own, 0..length));
    let lost_without = |token: usize| {
        let rest = whole.iter().zip(masses(&own, token..token + 1));
        let rest: Vec<_> = rest.map(|(all, own)| std::array::from_fn(|band| all[band] - own[band])).collect();
        gain - line.predict(&from(mean, &features(&rest, length - 1)))
    };
    let weighted: Vec<_> = own.document.iter().zip((0..).map(lost_without)).collect();
    let mut finding = on_words(case, &units, &weighted)?;
    finding.faithfulness.insert(0, tested);
    let score = case.score(&[&units.text.text])?[0];
    Ok(Finding {
        claim: Some(Claim::Bands { doc: units.text.id.clone(), fitted: gain, actual: score - mean.target }),
        terms: (0..BANDS).map(band).collect(),
        inside: Some(TokenWeights {
            score,
            baseline_score: Some(mean.target),
            tokens: listed(weighted),
            ..TokenWeights::default()
        }),
        tested_on: "A band's weight is what it adds to the fitted score, against the query's mean document. Neighbouring bands can stand in for each other, so rely only on one that the fit needs. A word's weight is the fitted score lost without it. Pair fidelity is on held-out queries. Comprehensiveness and sufficiency test the words.",
        ..finding
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lists whose scores are the exact matches' feature times `signal`, and noise.
    fn lists(seed: u64, signal: f64) -> Vec<List> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut point = || {
            let features: Vec<_> = (0..2 * BANDS).map(|_| rng.f64() - 0.5).collect();
            Point { target: signal * features[0] + rng.f64() - 0.5, features, weight: 1.0 }
        };
        (0..20).map(|_| List { points: (0..10).map(|_| point()).collect(), mean: point() }).collect()
    }

    #[test]
    fn the_band_that_makes_the_scores_is_named_and_on_noise_seldom_any() {
        let (tested, needed) = test(&lists(0, 2.0), Seed(0)).unwrap();
        assert!(tested.beats_random && needed[0] && !needed[1..].contains(&true));
        let claims = (0..200).filter(|&seed| test(&lists(seed, 0.0), Seed(seed)).unwrap().0.beats_random).count();
        println!("kernels beat random on {claims} of 200 draws of noise.");
        assert!(claims <= 10, "{claims}");
    }
}

//! EXS (Singh and Anand 2019): a line fitted to whether variants of a document stay relevant. With
//! one document it says why that is relevant; with two, why one beats the other; with none,
//! what the query means to the ranker.

use std::collections::BTreeMap;

use super::case::{TOP, Text};
use super::faithfulness::Faithfulness;
use super::finding::Term;
use super::statement::Claim;
use super::units::{TEST_CALLS, Units};
use super::{Asks, By, Case, Finding, Method, Scope, variants};
use crate::error::{Error, Result};
use crate::explain::options::{Label, Unit};

pub const METHOD: Method = Method {
    name: "exs",
    question: "Why is this document relevant, why does it beat that one, or what does the query mean?",
    ranker: Asks::Always,
    options: &["samples", "sampling", "label"],
    scope: Scope::Query,
    documents: 0..=2,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    if case.asked.is_empty() {
        return meaning(case);
    }
    let samples = case.plan(TOP + 2 + variants::FRESH + TEST_CALLS, 1, 1000)?;
    let threshold = if case.asked.len() == 2 { Some(winner_first(case)?) } else { None };
    let (text, rival) = (case.asked[0].clone(), case.asked.get(1).cloned());
    let top = top_scores(case)?;
    let (units, weights, fit) = weigh(case, &text, samples, &top, threshold)?.ok_or_else(all_alike)?;
    let mut finding = units.finding(case, &weights)?;
    finding.faithfulness.extend(fit);
    if let Some(rival) = rival {
        finding.claim = Some(Claim::Outranks { winner: text.id, loser: rival.id });
    }
    Ok(finding)
}

/// Puts the two documents in the ranker's order, and returns the loser's score.
fn winner_first(case: &mut Case) -> Result<f64> {
    let scores = case.score(&case.asked.iter().map(|text| text.text.clone()).collect::<Vec<_>>())?;
    if scores[0] == scores[1] {
        return Err(
            Error::usage("the ranker ties these documents, so neither beats the other").advise("Give one --doc.")
        );
    }
    if scores[0] < scores[1] {
        case.asked.swap(0, 1);
    }
    Ok(scores[0].min(scores[1]))
}

fn all_alike() -> Error {
    Error::too_little("every variant got the same label, so EXS has nothing to explain")
        .advise("Try --label=score, or a closer rival, or --method=lirme.")
}

fn top_scores(case: &mut Case) -> Result<Vec<f64>> {
    case.score(&case.ranked.iter().take(TOP).map(|text| text.text.clone()).collect::<Vec<_>>())
}

type Weighed = (Units, Vec<f64>, Option<Faithfulness>);

/// `None` if all labels are equal.
fn weigh(case: &mut Case, text: &Text, samples: usize, top: &[f64], threshold: Option<f64>) -> Result<Option<Weighed>> {
    let units = Units::new(text, Unit::Term)?;
    let mut points = variants::scored(case, &units, samples + variants::FRESH)?;
    let (best, last) = (top.iter().copied().fold(f64::MIN, f64::max), top.iter().copied().fold(f64::MAX, f64::min));
    // Shares need positive scores, so the lowest becomes 0.
    let floor = points.iter().map(|point| point.target).fold(0.0, f64::min);
    for point in &mut points {
        let score = point.target;
        point.target = match (threshold, case.options.label) {
            (Some(threshold), _) => (score > threshold).into(),
            (None, Label::Binary) => (score > last).into(),
            (None, Label::Rank) => 1.0 - top.iter().filter(|&&other| other > score).count() as f64 / top.len() as f64,
            (None, Label::Score) => ((score - floor) / (best - floor).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0),
        };
    }
    if points[..samples].iter().all(|point| point.target == points[0].target) {
        return Ok(None);
    }
    let (line, fit) = variants::fit(case, &points)?;
    Ok(Some((units, line.coefficients, fit)))
}

/// The weights of the top documents, summed by term.
fn meaning(case: &mut Case) -> Result<Finding> {
    let samples = case.plan(TOP * variants::FRESH, TOP, 200)?;
    let top = case.top_scores(TOP)?;
    let (mut terms, mut fits) = (BTreeMap::new(), Vec::new());
    for text in case.ranked.iter().take(TOP).filter(|text| text.counts.len() > 1).cloned().collect::<Vec<_>>() {
        let Some((_, weights, fit)) = weigh(case, &text, samples, &top, None)? else { continue };
        for (word, weight) in text.distinct().iter().zip(weights) {
            terms.entry(word.term.clone()).or_insert_with(|| Term::new(&word.form, 0.0)).weight += weight;
        }
        fits.extend(fit);
    }
    let mut terms: Vec<_> = terms.into_values().collect();
    terms.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
    let (values, randoms): (Vec<_>, Vec<_>) = fits.iter().map(|fit| (fit.value, fit.random)).unzip();
    let fit = variants::R_SQUARED.test(values, &randoms).map_err(|_| all_alike())?;
    let fit = fit.and_beats("the mean score", &vec![0.0; fits.len()]);
    Ok(Finding {
        claim: Some(Claim::QueryMeans),
        terms,
        faithfulness: vec![fit],
        tested_on: "R² is the mean over the top documents' own lines, each of which is a trial.",
        ..Finding::default()
    })
}

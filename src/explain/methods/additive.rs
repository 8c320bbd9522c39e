//! The additive model (Sen et al. 2020): a run's scores as a sum of count, idf, length and meaning.

use super::faithfulness::{Criterion, RANDOM_DRAWS, mean_by_trial};
use super::finding::Term;
use super::statement::Claim;
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::data::{DocId, Entry, QueryId};
use crate::error::{Error, Result};
use crate::fidelity::FOLDS;
use crate::pairs;
use crate::pairs::measures::Measurer;
use crate::stats::correlation::{pair_fidelity, residual};
use crate::stats::ridge::{Linear, Point, r_squared_terms};
use crate::stats::{Seed, mean};

/// What the first of exir's measures are called here. Meaning leaves exact matches to the others.
const FACTORS: [&str; 4] = ["count", "idf", "length", "meaning"];
const PENALTY: f64 = 1e-3;
/// The model is fitted to about this many queries at most.
const QUERIES: usize = 500;

pub const METHOD: Method = Method {
    name: "additive",
    question: "How much do counts, idf, length and meaning weigh in this run, or in this pair?",
    ranker: Asks::Never,
    options: &["vectors"],
    scope: Scope::QueryOrRun,
    documents: 0..=2,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let (study, run, depth) = (case.study, case.run, case.options.depth());
    if !run.scored {
        return Err(
            Error::usage("the additive model fits scores, and this run has only ranks").advise("Use --method=intent.")
        );
    }
    let loader = Measurer::new(study)?;
    let all = pairs::check_topics(study, run)?;
    let queries: Vec<_> = all.iter().copied().step_by(all.len().div_ceil(QUERIES)).collect();
    let (coverages, by_query): (Vec<_>, Vec<_>) = study
        .each_query(&queries, |query| {
            points(&loader, query, run.top(query, depth), &[]).map(|(coverage, points, _)| (coverage, points))
        })?
        .into_iter()
        .unzip();
    pairs::Coverage::sum(coverages).check(study, run)?;
    // The model is the whole run's, whichever query was asked about.
    let seed = Seed(study.seed);
    let folds = seed.named("folds").deal(queries.iter().map(|query| &***query), FOLDS);
    let fit = |without: usize| {
        Linear::fit(
            &by_query
                .iter()
                .zip(&folds)
                .filter(|(_, fold)| **fold != without)
                .flat_map(|(points, _)| points)
                .collect::<Vec<_>>(),
            PENALTY,
        )
    };
    let lines = (0..FOLDS).filter(|_| queries.len() >= FOLDS).map(fit).collect::<Result<Vec<_>>>()?;
    // Each held-out query is a trial.
    let test = |lines: &[Linear]| -> (Vec<f64>, Vec<f64>) {
        let trial = |(points, &fold): (&Vec<Point>, &usize)| {
            let line = lines.get(fold)?;
            let pairs: Vec<_> = points.iter().map(|point| (point.target, line.predict(&point.features))).collect();
            let (scores, predicted): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
            pair_fidelity(&scores, &predicted).zip(mean(r_squared_terms(&pairs)))
        };
        by_query.iter().zip(&folds).filter_map(trial).unzip()
    };
    let shuffled =
        |draw: usize| lines.iter().map(|line| line.shuffled(&mut seed.numbered(draw).rng())).collect::<Vec<_>>();
    let (fidelities, fits): (Vec<_>, Vec<_>) = (0..2 * RANDOM_DRAWS).map(|draw| test(&shuffled(draw))).unzip();
    let (fidelity, explained) = test(&lines);
    let trials = fidelity.len();
    let faithfulness = vec![
        Criterion::share("pair fidelity")
            .test(fidelity, &mean_by_trial(&fidelities))?
            .and_beats("chance", &vec![0.5; trials]),
        Criterion::share("R²").test(explained, &mean_by_trial(&fits))?.and_beats("the mean score", &vec![0.0; trials]),
    ];

    let asked: Vec<_> = case.asked.iter().map(|text| &text.id).collect();
    let values = case
        .id
        .as_ref()
        .map(|query| points(&loader, query, run.top(query, depth), &asked))
        .transpose()?
        .map(|found| found.2)
        .unwrap_or_default();
    let difference =
        |at: usize| values.first().map_or(1.0, |first| first[at] - values.get(1).map_or(0.0, |second| second[at]));
    let terms: Vec<_> = FACTORS
        .iter()
        .zip(fit(FOLDS)?.coefficients)
        .enumerate()
        .map(|(at, (name, weight))| Term::new(*name, weight * difference(at)))
        .collect();
    let claim = match case.asked.first() {
        None => Claim::FactorsOfRun { queries: queries.len() },
        Some(text) => {
            Claim::FactorsOfDocument { doc: text.id.clone(), against: case.asked.get(1).map(|other| other.id.clone()) }
        }
    };
    Ok(Finding {
        claim: Some(claim),
        terms,
        faithfulness,
        tested_on: "Scores and factors are in standard deviations within each query. Faithfulness is on held-out queries.",
        ..Finding::default()
    })
}

/// A query's ranked documents as points, and the factors of the documents asked about.
fn points(
    loader: &Measurer,
    query: &QueryId,
    entries: &[Entry],
    asked: &[&DocId],
) -> Result<(pairs::Coverage, Vec<Point>, Vec<Vec<f64>>)> {
    let list = loader.list(query, entries, asked)?;
    let column = |at: usize| Vec::from_iter(list.ranked.iter().map(|(_, row)| row[at]));
    let scales: Vec<_> = (0..FACTORS.len())
        .map(column)
        .map(|own| (mean(own.iter().copied()).unwrap_or_default(), deviation(&own)))
        .collect();
    let standardised =
        |row: &Vec<f64>| row.iter().zip(&scales).map(|(value, (centre, spread))| (value - centre) / spread).collect();
    let scores = Vec::from_iter(list.ranked.iter().map(|(entry, _)| entry.score));
    let spread = deviation(&scores);
    let point = |((_, row), score): (&(Entry, _), f64)| Point {
        features: standardised(row),
        target: score / spread,
        weight: 1.0,
    };
    let points = list.ranked.iter().zip(residual(&scores, &[])).map(point).collect();
    Ok((list.coverage, points, list.further.iter().map(standardised).collect()))
}

/// The standard deviation; 1 for a constant, which then stays at 0.
fn deviation(values: &[f64]) -> f64 {
    let size = values.iter().fold(0.0, |size, value| value.abs().max(size));
    mean(residual(values, &[]).iter().map(|value| value * value))
        .map(f64::sqrt)
        .filter(|&deviation| deviation > 1e-12 * size)
        .unwrap_or(1.0)
}

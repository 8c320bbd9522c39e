//! The additive model (Sen et al. 2020): a run's scores as a sum of count, idf, length and meaning.

use super::faithfulness::{Criterion, RANDOM_DRAWS, mean_by_trial};
use super::finding::Term;
use super::statement::Claim;
use super::{Case, Finding, Method};
use crate::axiom::measure::Measure;
use crate::axiom::{Candidates, Catalog};
use crate::data::{DocId, Entry, QueryId};
use crate::error::{Error, Result};
use crate::fidelity::FOLDS;
use crate::pairs::{self, CandidateLoader, PreparedAxioms, RankedCandidates, Study};
use crate::stats::correlation::{pair_fidelity, residual};
use crate::stats::ridge::{Linear, Point, r_squared_terms};
use crate::stats::{Seed, mean};

/// Each factor and its measure. Meaning leaves exact matches to the others.
const FACTORS: [(&str, &str); 4] =
    [("count", "matches"), ("idf", "idf-coverage"), ("length", "length"), ("meaning", "related-similarity")];
const PENALTY: f64 = 1e-3;
/// The model is fitted to about this many queries at most.
const QUERIES: usize = 500;

pub const METHOD: Method = Method {
    name: "additive",
    question: "How much do counts, idf, length and meaning weigh in this run, or in this pair?",
    needs_ranker: false,
    options: &["vectors"],
    whole_run: true,
    documents: 0..=2,
    explain,
};

fn explain(case: &mut Case) -> Result<Finding> {
    let (study, run, depth) = (case.study, case.run, case.options.depth());
    if !run.scored {
        return Err(
            Error::usage("the additive model fits scores, and this run has only ranks").advise("Use --method=intent.")
        );
    }
    // STMC1 brings the similarities that the last factor reads.
    let with_similarity = Study { axioms: Catalog::built_in()?.find("STMC1")?, ..study.clone() };
    let loader = PreparedAxioms::new(&with_similarity)?.loader;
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
        .map(|(at, ((name, _), weight))| Term::new(*name, weight * difference(at)))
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
    loader: &CandidateLoader,
    query: &QueryId,
    entries: &[Entry],
    asked: &[&DocId],
) -> Result<(pairs::Coverage, Vec<Point>, Vec<Vec<f64>>)> {
    let candidates = loader.load(query, pairs::docs(entries).chain(asked.iter().copied()))?;
    let ranked = RankedCandidates::new(&candidates, entries);
    let (scores, slots): (Vec<_>, Vec<_>) = entries
        .iter()
        .zip(&ranked.slots)
        .filter_map(|(entry, slot)| Some((entries[entry.tier as usize].score, (*slot)? as usize)))
        .unzip();
    let factors =
        FACTORS.iter().map(|(_, measure)| standardised(&candidates, measure, &slots)).collect::<Result<Vec<_>>>()?;
    let features = |slot: usize| factors.iter().map(|values| values[slot]).collect::<Vec<_>>();
    let (centred, spread) = (residual(&scores, &[]), deviation(&scores));
    let points = slots
        .iter()
        .zip(centred)
        .map(|(&slot, score)| Point { features: features(slot), target: score / spread, weight: 1.0 })
        .collect();
    Ok((
        pairs::Coverage::of(loader.study, query, &candidates, &ranked),
        points,
        asked.iter().filter_map(|doc| candidates.slot(doc)).map(|slot| features(slot as usize)).collect(),
    ))
}

/// A measure of every document, in deviations from the mean of the ranked ones.
fn standardised(candidates: &Candidates, measure: &str, ranked: &[usize]) -> Result<Vec<f64>> {
    let values = Measure::parse(measure)?.column(candidates)?.values;
    let of_ranked: Vec<_> = ranked.iter().map(|&slot| values[slot]).collect();
    let (centre, spread) = (mean(of_ranked.iter().copied()).unwrap_or_default(), deviation(&of_ranked));
    Ok(values.into_iter().map(|value| (value - centre) / spread).collect())
}

/// The standard deviation; 1 for a constant, which then stays at 0.
fn deviation(values: &[f64]) -> f64 {
    let size = values.iter().fold(0.0, |size, value| value.abs().max(size));
    mean(residual(values, &[]).iter().map(|value| value * value))
        .map(f64::sqrt)
        .filter(|&deviation| deviation > 1e-12 * size)
        .unwrap_or(1.0)
}

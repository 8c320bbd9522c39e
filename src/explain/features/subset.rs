//! A greedy subset of features (Singh et al. 2021): the few that alone give a query's ranking.

use rayon::prelude::*;

use super::{FeatureCase, FeatureFinding, SubsetMeasures};
use crate::compare::features::spread;
use crate::error::Result;
use crate::explain::methods::{Asks, By, Method, Scope};
use crate::stats::mean;
use crate::trees::Explainer;

const MOST: usize = 5;
const RANDOM_SUBSETS: usize = 50;

pub const METHOD: Method = Method {
    name: "subset",
    question: "Which few features account for a trees: model's ranking of this query?",
    ranker: Asks::Always,
    options: &["vectors", "features"],
    scope: Scope::Query,
    documents: 0..=0,
    explain: By::Features(explain),
};

/// What a masked feature is in every document: its mean over them, or a category's commonest value.
fn masked_value(case: &FeatureCase, column: usize) -> f64 {
    let mut values: Vec<_> = case.ranked.iter().map(|row| row[column]).collect();
    values.sort_by(f64::total_cmp);
    let commonest = values.chunk_by(|a, b| a.to_bits() == b.to_bits()).max_by_key(|same| same.len()).unwrap_or(&values);
    if commonest.len() == values.len() || case.model.is_categorical(column) {
        return commonest[0];
    }
    mean(values.iter().copied().filter(|value| !value.is_nan())).unwrap_or(f64::NAN)
}

/// A subset's validity.
type Validity<'a> = &'a (dyn Fn(&[usize]) -> f64 + Sync);

/// The column that does best beside those chosen, and the validity that they have together.
fn best_beside(chosen: &[usize], among: &[usize], validity: Validity) -> Option<(usize, f64)> {
    let with = |&column: &usize| (column, validity(&[chosen, &[column]].concat()));
    let tried: Vec<_> = among.par_iter().filter(|column| !chosen.contains(*column)).map(with).collect();
    tried.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1))
}

/// Adds the best column again and again, even where that gains nothing.
fn greedy(among: &[usize], validity: Validity) -> Vec<usize> {
    let mut chosen = Vec::new();
    while chosen.len() < MOST
        && let Some((column, _)) = best_beside(&chosen, among, validity)
    {
        chosen.push(column);
    }
    chosen
}

/// Drops or exchanges one column at a time, for as long as that does better. Early on, a greedy search takes features
/// that only break ties.
fn improved(mut chosen: Vec<usize>, among: &[usize], validity: Validity) -> Vec<usize> {
    loop {
        let reached = validity(&chosen);
        let mut rests = (0..chosen.len()).rev().map(|at| [&chosen[..at], &chosen[at + 1..]].concat());
        let exchanged = |rest: Vec<_>| {
            let (column, _) = best_beside(&rest, among, validity).filter(|best| best.1 > reached)?;
            Some([rest, vec![column]].concat())
        };
        match rests.clone().find_map(exchanged).or_else(|| rests.find(|rest| validity(rest) >= reached)) {
            Some(better) => chosen = better,
            None => return chosen,
        }
    }
}

fn explain(case: &FeatureCase) -> Result<FeatureFinding> {
    case.check_order()?;
    let (read, masks) =
        (case.model.columns_read(), Vec::from_iter((0..case.ranked[0].len()).map(|column| masked_value(case, column))));
    let agreement = |subset: &[usize], alone: bool| {
        let cell =
            |row: &[f64], column: usize| if subset.contains(&column) == alone { row[column] } else { masks[column] };
        case.agreement(&Vec::from_iter(
            case.ranked.iter().map(|row| (0..row.len()).map(|column| cell(row, column)).collect()),
        ))
    };
    let alone = &|subset: &[usize]| agreement(subset, true);
    // A second start finds features that count only together, which a greedy search passes over.
    let influence = spread(&Explainer::new(case.model, case.features).values(&case.ranked), masks.len());
    let mut largest = read.clone();
    largest.sort_by(|&a, &b| influence[b].total_cmp(&influence[a]));
    largest.truncate(MOST);
    let [first, second] = [greedy(&read, alone), largest].map(|start| improved(start, &read, alone));
    let (chosen, mut validity) = (greedy(if alone(&first) > alone(&second) { &first } else { &second }, alone), 0.0);
    let gain = |(at, &column): (usize, &usize)| {
        let reached = agreement(&chosen[..=at], true);
        case.weighted(column, reached - std::mem::replace(&mut validity, reached))
    };
    let features = chosen.iter().enumerate().map(gain).collect();
    let mut rng = case.seed.named("random").rng();
    let random: Vec<_> = (0..RANDOM_SUBSETS).map(|_| rng.choose_multiple(read.iter().copied(), chosen.len())).collect();
    let of_random = |alone| mean(random.iter().map(|subset| agreement(subset, alone))).unwrap_or_default();
    let measures = SubsetMeasures {
        validity,
        completeness: 0.0 - agreement(&chosen, false),
        random_validity: of_random(true),
        random_completeness: 0.0 - of_random(false),
    };
    Ok(FeatureFinding {
        score: Some(validity),
        baseline_score: Some(0.0),
        features,
        subset: Some(measures),
        from_rows: false,
    })
}

//! Shapley values of features: TreeSHAP for a document or a pair, and RankingSHAP (Heuss et al. 2024) for a list.

use rayon::prelude::*;

use super::{FeatureCase, FeatureFinding};
use crate::compare::features::influence;
use crate::error::Result;
use crate::explain::methods::{Asks, By, Method, Scope};
use crate::trees::Explainer;

/// How many orders of the features a list's values are averaged over.
const ORDERS: usize = 100;

pub const METHOD: Method = Method {
    name: "shap",
    question: "Which features make a trees: model's score of this document, this pair, this list or all lists?",
    ranker: Asks::Always,
    options: &["samples", "vectors", "features"],
    scope: Scope::QueryOrRun,
    documents: 0..=2,
    explain: By::Features(explain),
};

fn explain(case: &FeatureCase) -> Result<FeatureFinding> {
    let explainer = Explainer::new(case.model, case.features);
    let (scores, mut values) = (case.model.scores(&case.asked), explainer.values(&case.asked));
    let (weights, score, baseline_score) = match scores[..] {
        [score] => (values.remove(0), Some(score), Some(explainer.baseline)),
        [first, second] => (values[0].iter().zip(&values[1]).map(|(a, b)| a - b).collect(), Some(first), Some(second)),
        _ if case.ranked.is_empty() => (of_all_lists(case, &explainer)?, None, None),
        _ => (of_list(case)?, Some(1.0), Some(0.0)),
    };
    let mut features: Vec<_> =
        weights.into_iter().enumerate().map(|(column, weight)| case.weighted(column, weight)).collect();
    features.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
    let from_rows = explainer.from_rows && (!scores.is_empty() || case.ranked.is_empty());
    Ok(FeatureFinding { score, baseline_score, features, subset: None, from_rows })
}

/// Each feature's mean influence over the queries.
fn of_all_lists(case: &FeatureCase, explainer: &Explainer) -> Result<Vec<f64>> {
    let queries: Vec<_> = case.features.queries().collect();
    case.study.progress.stage("Dividing scores", Some(queries.len() as u64));
    let each = influence(explainer, case.features, &queries, case.study)?;
    Ok((0..case.features.names().len())
        .map(|column| each.iter().map(|own| own[column]).sum::<f64>() / each.len() as f64)
        .collect())
}

/// Every document starts as one row of the file, so that all tie. The features then get their own values one by one.
fn of_list(case: &FeatureCase) -> Result<Vec<f64>> {
    case.check_order()?;
    let (orders, background) = (case.options.samples.unwrap_or(ORDERS), Vec::from_iter(case.features.all_values()));
    let gains = |order: usize| {
        case.study.progress.check_cancelled()?;
        let (mut rng, mut columns) = (case.seed.numbered(order).rng(), case.model.columns_read());
        rng.shuffle(&mut columns);
        let mut rows = vec![background[rng.usize(..background.len())].to_vec(); case.ranked.len()];
        let (mut gains, mut reached) = (vec![0.0; rows[0].len()], 0.0);
        for column in columns {
            rows.iter_mut().zip(&case.ranked).for_each(|(row, own)| row[column] = own[column]);
            let agreement = case.agreement(&rows);
            gains[column] = agreement - std::mem::replace(&mut reached, agreement);
        }
        Ok(gains)
    };
    let each = (0..orders).into_par_iter().map(gains).collect::<Result<Vec<_>>>()?;
    Ok((0..each[0].len()).map(|column| each.iter().map(|own| own[column]).sum::<f64>() / orders as f64).collect())
}

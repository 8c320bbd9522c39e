//! A fitted model, as data.

use std::collections::BTreeMap;

use serde::Serialize;

use super::ModelKind;
use super::additive::{Additive, Part};
use crate::data::QueryId;
use crate::pairs::Provenance;
use crate::stats::PairedDifference;

/// What `exir fit` makes. It serialises to the JSON report. A row's score is the intercept, and its value on each
/// curve and in each pair's table.
#[derive(Debug, Clone, Serialize)]
pub struct Fitted {
    /// The version of the JSON's layout.
    pub schema: u32,
    /// The answer, in a few sentences.
    pub summary: Vec<String>,
    /// Its kind.
    pub model: ModelKind,
    /// The run that it is a surrogate of; `None` if it learned from judgments.
    pub imitates: Option<String>,
    /// The queries whose rows differ in what is learned.
    pub queries: usize,
    /// Their rows.
    pub rows: usize,
    /// After its test, it was fitted again to all of them.
    pub refitted: bool,
    /// Its test.
    pub held_out: HeldOut,
    /// The mean score.
    pub intercept: f64,
    /// The largest first.
    pub curves: Vec<FeatureCurve>,
    /// The largest first.
    pub pairs: Vec<FeaturePair>,
    /// How the result was made.
    pub provenance: Provenance,
    /// The model in LightGBM's text format.
    #[serde(skip)]
    pub text: String,
}

/// A model on queries that it never saw.
#[derive(Debug, Clone, Serialize)]
pub struct HeldOut {
    /// `nDCG@10`, or Kendall's `tau` with the order that it imitates.
    pub measure: &'static str,
    /// Over those queries.
    pub mean: f64,
    /// Its 95% interval.
    pub interval: Option<[f64; 2]>,
    /// The same for a random order.
    pub random: f64,
    /// By a randomisation test over the queries.
    pub beats_random: bool,
    /// What its pairs add to its curves, if it has any.
    pub gain_of_pairs: Option<PairedDifference>,
    /// Each query's own.
    pub by_query: BTreeMap<QueryId, f64>,
}

/// What one feature adds to a score.
#[derive(Debug, Clone, Serialize)]
pub struct FeatureCurve {
    /// Its name.
    pub feature: String,
    /// Its share of how far all curves and pairs move a row from its query's mean.
    pub importance: f64,
    /// From the lowest values to the highest.
    pub steps: Vec<CurveStep>,
    /// What a missing value adds, if any row had one. Otherwise it counts as 0.
    pub missing: Option<f64>,
}

/// A level stretch of a curve.
#[derive(Debug, Clone, Serialize)]
pub struct CurveStep {
    /// Where it ends, inclusive; `None` for the last.
    pub up_to: Option<f64>,
    /// The share of the rows with a value that lie in it.
    pub share: f64,
    /// What it adds.
    pub value: f64,
}

/// What two features add together, beyond their curves.
#[derive(Debug, Clone, Serialize)]
pub struct FeaturePair {
    /// Their names.
    pub features: [String; 2],
    /// As for a curve.
    pub importance: f64,
    /// Where each one's bins end, inclusive. One more bin lies above, and after it one for missing values if any row had one.
    pub edges: [Vec<f64>; 2],
    /// A row for each bin of the first, with a value for each bin of the second.
    pub values: Vec<Vec<f64>>,
    /// How many rows each of those has.
    pub counts: Vec<Vec<usize>>,
}

pub(super) fn describe(model: &Additive, names: &[String]) -> (Vec<FeatureCurve>, Vec<FeaturePair>) {
    let total = model.parts.iter().map(|part| part.size).sum::<f64>().max(f64::MIN_POSITIVE);
    let (mut curves, mut pairs) = (Vec::new(), Vec::new());
    for Part { term, values, size } in &model.parts {
        match &term.axes[..] {
            [first, second] => pairs.push(FeaturePair {
                features: [first, second].map(|axis| names[axis.feature].clone()),
                importance: size / total,
                edges: [first, second].map(|axis| axis.edges.clone()),
                values: values.chunks(second.bins()).map(<[_]>::to_vec).collect(),
                counts: term.counts.chunks(second.bins()).map(<[_]>::to_vec).collect(),
            }),
            axes => {
                let (edges, bins) = (&axes[0].edges, Vec::from_iter(0..=axes[0].edges.len()));
                let rows = |bins: &[usize]| bins.iter().map(|&bin| term.counts[bin]).sum::<usize>() as f64;
                let step = |level: &[usize]| CurveStep {
                    up_to: edges.get(level[level.len() - 1]).copied(),
                    share: rows(level) / rows(&bins).max(1.0),
                    value: values[level[0]],
                };
                curves.push(FeatureCurve {
                    feature: names[axes[0].feature].clone(),
                    importance: size / total,
                    steps: bins.chunk_by(|&a, &b| values[a] == values[b]).map(step).collect(),
                    missing: values.get(bins.len()).copied(),
                });
            }
        }
    }
    (curves, pairs)
}

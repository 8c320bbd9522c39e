//! Logistic regression without an intercept, on counted rows.
//!
//! smartcore's own model takes neither counts nor a fixed intercept, so its optimiser is given our
//! objective instead.

use smartcore::optimization::first_order::FirstOrderOptimizer;
use smartcore::optimization::first_order::lbfgs::LBFGS;
use smartcore::optimization::line_search::Backtracking;

use super::{Row, TrainingRows};

/// The L2 penalty, against the summed loss of both orientations; scikit-learn's default.
const PENALTY: f64 = 1.0;

/// A weight for each feature.
#[derive(Debug, Clone)]
pub struct Logistic(pub Vec<f64>);

impl Logistic {
    pub fn fit(training: &TrainingRows) -> Self {
        let scale = 1.0 / training.total().max(1) as f64;
        let rows = || training.rows().iter().zip(&training.counts).map(|(row, counts)| (row, counts.map(f64::from)));
        let loss = |weights: &Vec<f64>| {
            let loss = |(row, [first, second]): (Row, [f64; 2])| {
                let margin = dot(weights, row);
                (first + second) * (-margin.abs()).exp().ln_1p() + first * (-margin).max(0.0) + second * margin.max(0.0)
            };
            scale
                * (rows().map(loss).sum::<f64>()
                    + PENALTY / 4.0 * weights.iter().map(|weight| weight * weight).sum::<f64>())
        };
        let gradient = |gradient: &mut Vec<f64>, weights: &Vec<f64>| {
            for (slope, weight) in gradient.iter_mut().zip(weights) {
                *slope = scale * PENALTY / 2.0 * weight;
            }
            for (row, [first, second]) in rows() {
                let excess = scale * ((first + second) / (1.0 + (-dot(weights, row)).exp()) - first);
                row.each_feature(|feature, value| gradient[feature] += excess * value);
            }
        };
        let optimiser = LBFGS { g_atol: 1e-5, max_iter: 200, ..LBFGS::default() };
        Self(optimiser.optimize(&loss, &gradient, &vec![0.0; training.features.capacity()], &Backtracking::default()).x)
    }

    /// The log-odds of "first".
    pub fn margin(&self, row: Row) -> f64 {
        dot(&self.0, row)
    }
}

#[inline]
fn dot(weights: &[f64], row: Row) -> f64 {
    let mut sum = 0.0;
    row.each_feature(|feature, value| sum += weights[feature] * value);
    sum
}

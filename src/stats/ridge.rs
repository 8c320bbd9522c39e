//! Weighted ridge regression, on smartcore's.

use smartcore::linalg::basic::arrays::Array;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::linear::ridge_regression::{RidgeRegression, RidgeRegressionParameters};

use super::mean;
use crate::error::{Error, Result};

/// An observation: its features, its target and its weight.
pub struct Point {
    pub features: Vec<f64>,
    pub target: f64,
    pub weight: f64,
}

#[derive(Debug, Clone)]
pub struct Linear {
    pub coefficients: Vec<f64>,
    intercept: f64,
}

impl Linear {
    /// smartcore takes no weights, so rows are centred and scaled by their roots, which is the same.
    pub fn fit(points: &[&Point], penalty: f64) -> Result<Self> {
        let width = points.first().map_or(0, |point| point.features.len());
        let total: f64 = points.iter().map(|point| point.weight).sum();
        let centre =
            |value: &dyn Fn(&Point) -> f64| points.iter().map(|point| point.weight * value(point)).sum::<f64>() / total;
        let (centres, level): (Vec<_>, _) =
            ((0..width).map(|at| centre(&|point| point.features[at])).collect(), centre(&|point| point.target));
        let mut rows: Vec<Vec<_>> = points
            .iter()
            .map(|point| {
                point.features.iter().zip(&centres).map(|(x, centre)| point.weight.sqrt() * (x - centre)).collect()
            })
            .collect();
        let mut targets: Vec<_> = points.iter().map(|point| point.weight.sqrt() * (point.target - level)).collect();
        // It also wants more rows than columns, and rows of zeros change nothing.
        rows.resize(rows.len().max(width + 1), vec![0.0; width]);
        targets.resize(rows.len(), 0.0);
        let parameters = RidgeRegressionParameters::default().with_alpha(penalty).with_normalize(false);
        let fitted = DenseMatrix::from_2d_vec(&rows).and_then(|rows| RidgeRegression::fit(&rows, &targets, parameters));
        let fitted = fitted.map_err(|error| Error::internal(format!("the linear model cannot be fitted: {error}")))?;
        let coefficients: Vec<f64> = (0..width).map(|at| *fitted.coefficients().get((at, 0))).collect();
        Ok(Self {
            intercept: level - coefficients.iter().zip(&centres).map(|(weight, centre)| weight * centre).sum::<f64>(),
            coefficients,
        })
    }

    pub fn predict(&self, features: &[f64]) -> f64 {
        self.intercept + self.coefficients.iter().zip(features).map(|(weight, x)| weight * x).sum::<f64>()
    }

    /// The same model with its coefficients dealt to the features at random.
    #[must_use]
    pub fn shuffled(&self, rng: &mut fastrand::Rng) -> Self {
        let mut shuffled = self.clone();
        rng.shuffle(&mut shuffled.coefficients);
        shuffled
    }
}

/// Each observation's term in R², which is their mean. Each pair is a target and its prediction.
/// Empty if the targets do not vary.
pub fn r_squared_terms(pairs: &[(f64, f64)]) -> Vec<f64> {
    let level = mean(pairs.iter().map(|pair| pair.0)).unwrap_or_default();
    let variance = mean(pairs.iter().map(|pair| (pair.0 - level).powi(2))).unwrap_or_default();
    let term = |(target, prediction): &(f64, f64)| 1.0 - (target - prediction).powi(2) / variance;
    pairs.iter().filter(|_| variance > 1e-18 * level * level).map(term).collect()
}

//! Ridge regressions across groups of rows, where each group is predicted by a model that never saw it.

use rayon::prelude::*;
use smartcore::linalg::basic::arrays::Array;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::linalg::traits::cholesky::CholeskyDecomposable;

use super::correlation::{ranks, residual};
use super::mean;
use crate::error::{Error, Result};

const PENALTY: f64 = 1.0;

/// One group's columns, each with a mean of 0. Targets are among them.
pub type Columns = Vec<Vec<f32>>;

/// The products of every two columns, which are all that a fit to any of them needs.
pub struct Across {
    /// By fold, and then as the lower half of a matrix.
    products: Vec<Vec<Vec<f64>>>,
}

/// For each fold, a model that was fitted to the others.
pub struct HeldOut {
    columns: Vec<usize>,
    weights: Vec<Vec<f64>>,
}

impl Across {
    /// Takes each group with its fold.
    pub fn new(groups: &[(usize, &Columns)], folds: usize) -> Self {
        let width = groups.first().map_or(0, |group| group.1.len());
        let of_fold = |fold| {
            let product = |a: usize, b: usize| -> f64 {
                let members = groups.iter().filter(|group| group.0 == fold);
                let cells = members.flat_map(|(_, columns)| columns[a].iter().zip(&columns[b]));
                cells.map(|(&x, &y)| f64::from(x) * f64::from(y)).sum()
            };
            (0..width).map(|a| (0..=a).map(|b| product(a, b)).collect()).collect()
        };
        Self { products: (0..folds).into_par_iter().map(of_fold).collect() }
    }

    pub fn fit(&self, columns: &[usize], target: usize) -> Result<HeldOut> {
        let without = |fold: usize| {
            let product = |a: usize, b: usize| -> f64 {
                let others = self.products.iter().enumerate().filter(|(other, _)| *other != fold);
                others.map(|(_, products)| products[a.max(b)][a.min(b)]).sum()
            };
            let row = |&a: &usize| columns.iter().map(|&b| product(a, b) + PENALTY * f64::from(a == b)).collect();
            let targets = DenseMatrix::from_2d_vec(&columns.iter().map(|&a| vec![product(a, target)]).collect())?;
            let solved = DenseMatrix::from_2d_vec(&columns.iter().map(row).collect())?.cholesky_solve_mut(targets)?;
            Ok((0..columns.len()).map(|at| *solved.get((at, 0))).collect())
        };
        let weights = (0..self.products.len()).map(without).collect::<Result<_, smartcore::error::Failed>>();
        let weights =
            weights.map_err(|error| Error::internal(format!("the linear model cannot be fitted: {error}")))?;
        Ok(HeldOut { columns: columns.to_vec(), weights })
    }
}

impl HeldOut {
    /// In the order of the fitted columns.
    pub fn weights(&self, fold: usize) -> &[f64] {
        &self.weights[fold]
    }

    pub fn predict(&self, fold: usize, group: &Columns) -> Vec<f64> {
        let mut sums = vec![0.0; group.first().map_or(0, Vec::len)];
        for (&column, weight) in self.columns.iter().zip(self.weights(fold)) {
            sums.iter_mut().zip(&group[column]).for_each(|(sum, &value)| *sum += weight * f64::from(value));
        }
        sums
    }
}

/// The values with a mean of 0, and a variance of 1 unless they are all the same.
pub fn standardised(values: &[f64]) -> Vec<f64> {
    let largest = values.iter().fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
    let centred = residual(&values.iter().map(|value| value / largest).collect::<Vec<_>>(), &[]);
    let spread = mean(centred.iter().map(|value| value * value)).unwrap_or(0.0).sqrt().max(1e-9);
    centred.into_iter().map(|value| value / spread).collect()
}

/// The values' ranks, standardised. A NaN gets 0.
pub fn standard_ranks(values: &[f64]) -> Vec<f32> {
    let known: Vec<_> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let mut ranks = standardised(&ranks(&known)).into_iter();
    values.iter().map(|value| if value.is_nan() { 0.0 } else { ranks.next().unwrap_or(0.0) as f32 }).collect()
}

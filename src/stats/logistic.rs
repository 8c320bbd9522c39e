//! Logistic regression without an intercept, on counted rows.
//!
//! smartcore's own model takes neither counts nor a fixed intercept, so its optimiser is given our objective
//! instead. It works on features that are made uncorrelated, where it needs a few steps and not a hundred.

use std::cell::RefCell;

use smartcore::linalg::basic::arrays::Array;
use smartcore::linalg::basic::matrix::DenseMatrix;
use smartcore::linalg::traits::cholesky::CholeskyDecomposable;
use smartcore::optimization::first_order::FirstOrderOptimizer;
use smartcore::optimization::first_order::lbfgs::LBFGS;
use smartcore::optimization::line_search::Backtracking;

use super::{Row, TrainingRows};

/// The L2 penalty, against the summed loss of both orientations; scikit-learn's default.
const PENALTY: f64 = 1.0;

/// A weight for each feature.
#[derive(Debug, Clone)]
pub struct Logistic {
    pub weights: Vec<f64>,
    /// For each eight features, the sum of the weights of every set of them.
    sums: Vec<[f64; 256]>,
}

/// The mean loss at some point, and its gradient.
#[derive(Default)]
struct Evaluated {
    point: Vec<f64>,
    loss: f64,
    gradient: Vec<f64>,
}

impl Logistic {
    fn new(weights: Vec<f64>) -> Self {
        let of_eight = |weights: &[f64]| {
            let mut sums = [0.0; 256];
            for set in 1..256usize {
                sums[set] = sums[set & (set - 1)] + weights.get(set.trailing_zeros() as usize).unwrap_or(&0.0);
            }
            sums
        };
        Self { sums: weights.chunks(8).map(of_eight).collect(), weights }
    }

    pub fn fit(training: &TrainingRows) -> Self {
        let width = training.features.iter().last().map_or(1, |last| last + 1);
        let (root, last) = (Root::of(training, width), RefCell::new(Evaluated::default()));
        // The optimiser asks for the loss and the gradient of one point several times.
        let at = |point: &Vec<f64>| {
            if last.borrow().point != *point {
                let (loss, gradient) = Self::new(root.weights(point)).loss(training);
                last.replace(Evaluated { point: point.clone(), loss, gradient: root.gradient(gradient) });
            }
            last.borrow()
        };
        let optimiser = LBFGS { g_atol: 1e-4, max_iter: 200, ..LBFGS::default() };
        let gradient = |gradient: &mut Vec<f64>, point: &Vec<f64>| gradient.clone_from(&at(point).gradient);
        let best = optimiser.optimize(&|point| at(point).loss, &gradient, &vec![0.0; width], &Backtracking::default());
        Self::new(root.weights(&best.x))
    }

    /// The mean loss, and its gradient.
    fn loss(&self, training: &TrainingRows) -> (f64, Vec<f64>) {
        let (mut loss, mut by_set) = (0.0, vec![[0.0; 256]; self.sums.len()]);
        for (row, counts) in training.rows().iter().zip(&training.counts) {
            let (margin, [first, second]) = (self.margin(row), counts.map(f64::from));
            let odds = (-margin.abs()).exp();
            loss += (first + second) * (1.0 + odds).ln() + first * (-margin).max(0.0) + second * margin.max(0.0);
            let excess = (first + second) * (0.5 + (1.0 / (1.0 + odds) - 0.5).copysign(margin)) - first;
            for (at, sums) in by_set.iter_mut().enumerate() {
                let [positive, negative] = row.byte(at);
                sums[positive] += excess;
                sums[negative] -= excess;
            }
        }
        let (scale, weights) = (1.0 / training.total().max(1) as f64, self.weights.iter());
        let slope = |(feature, weight): (usize, &f64)| {
            let sets = (0..256).filter(|set| set >> (feature % 8) & 1 == 1);
            scale * (sets.map(|set| by_set[feature / 8][set]).sum::<f64>() + PENALTY / 2.0 * weight)
        };
        let penalty = PENALTY / 4.0 * weights.clone().map(|weight| weight * weight).sum::<f64>();
        (scale * (loss + penalty), weights.enumerate().map(slope).collect())
    }

    /// The log-odds of "first".
    #[inline]
    pub fn margin(&self, row: Row) -> f64 {
        let of_eight = |(at, sums): (usize, &[f64; 256])| sums[row.byte(at)[0]] - sums[row.byte(at)[1]];
        self.sums.iter().enumerate().map(of_eight).sum()
    }
}

/// The lower Cholesky factor of the loss's curvature where all weights are 0.
struct Root(Vec<Vec<f64>>);

impl Root {
    fn of(training: &TrainingRows, width: usize) -> Self {
        // For each feature, a bit for each example: whether it is 1, and whether it is -1.
        let (total, mut example) = (training.total(), 0);
        let mut bits = vec![vec![[0u64; 2]; total.div_ceil(64)]; width];
        for (row, counts) in training.rows().iter().zip(&training.counts) {
            for _ in 0..counts[0] + counts[1] {
                row.each_feature(|feature, value| {
                    bits[feature][example / 64][usize::from(value < 0.0)] |= 1 << (example % 64)
                });
                example += 1;
            }
        }
        let curvature = |a: usize, b: usize| {
            let common = |(x, y): (&[u64; 2], &[u64; 2])| {
                i64::from((x[0] & y[0] | x[1] & y[1]).count_ones())
                    - i64::from((x[0] & y[1] | x[1] & y[0]).count_ones())
            };
            let product: i64 = bits[a].iter().zip(&bits[b]).map(common).sum();
            (product as f64 / 4.0 + PENALTY / 2.0 * f64::from(a == b)) / total.max(1) as f64
        };
        let lower: Vec<Vec<_>> = (0..width).map(|a| (0..=a).map(|b| curvature(a, b)).collect()).collect();
        let whole = (0..width).map(|a| (0..width).map(|b| lower[a.max(b)][a.min(b)]).collect()).collect();
        let factor = DenseMatrix::from_2d_vec(&whole).and_then(|whole| whole.cholesky()).map(|factors| factors.L());
        // The penalty makes it positive definite. Any other factor would only be slower.
        let cell = |a: usize, b: usize| factor.as_ref().map_or(f64::from(a == b), |factor| *factor.get((a, b)));
        Self((0..width).map(|a| (0..=a).map(|b| cell(a, b)).collect()).collect())
    }

    /// The weights at a point of the optimiser's.
    fn weights(&self, point: &[f64]) -> Vec<f64> {
        let mut weights = point.to_vec();
        for (at, row) in self.0.iter().enumerate().rev() {
            weights[at] /= row[at];
            (0..at).for_each(|other| weights[other] -= row[other] * weights[at]);
        }
        weights
    }

    /// The optimiser's gradient, from that of the weights.
    fn gradient(&self, mut gradient: Vec<f64>) -> Vec<f64> {
        for (at, row) in self.0.iter().enumerate() {
            gradient[at] = (gradient[at] - super::dot(&row[..at], &gradient)) / row[at];
        }
        gradient
    }
}

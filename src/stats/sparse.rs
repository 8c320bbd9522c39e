//! Ridge regression on few rows and many sparse columns, and choosing a few of the columns.

use multiversion::multiversion;

use super::dot;

/// Solving stops when this share of the target's squared length is left, or after this many steps.
const TOLERANCE: f64 = 1e-4;
const STEPS: usize = 50;

/// The rows where a column is not 0, and its values there.
#[derive(Debug, Clone, Default)]
pub struct Column(pub Vec<(usize, f64)>);

impl Column {
    /// These values times `scale`. A larger scale is a smaller penalty.
    pub fn scaled(values: impl IntoIterator<Item = f64>, scale: f64) -> Self {
        Self(values.into_iter().map(|value| scale * value).enumerate().filter(|cell| cell.1 != 0.0).collect())
    }

    fn dot(&self, dense: &[f64]) -> f64 {
        self.0.iter().map(|&(row, value)| value * dense[row]).sum()
    }

    fn add_to(&self, dense: &mut [f64], factor: f64) {
        self.0.iter().for_each(|&(row, value)| dense[row] += factor * value);
    }
}

fn add(sum: &mut [f64], other: &[f64], factor: f64) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += factor * other);
}

fn masked(values: &[f64], training: &[bool]) -> Vec<f64> {
    values.iter().zip(training).map(|(&value, &trains)| if trains { value } else { 0.0 }).collect()
}

/// The product of every two rows, over the penalty. A ridge regression needs no more of its columns.
pub trait Products {
    /// Their matrix times a vector.
    fn times(&self, factors: &[f64]) -> Vec<f64>;
}

/// Columns with their penalty, for many rows.
impl Products for (&[Column], f64) {
    fn times(&self, factors: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; factors.len()];
        self.0.iter().for_each(|column| column.add_to(&mut sums, column.dot(factors) / self.1));
        sums
    }
}

impl Products for Gram {
    fn times(&self, factors: &[f64]) -> Vec<f64> {
        times(self, factors)
    }
}

/// The products themselves, for few rows and many fits.
#[derive(Clone)]
pub struct Gram {
    rows: usize,
    cells: Vec<f32>,
}

impl Gram {
    pub fn new(rows: usize) -> Self {
        Self { rows, cells: vec![0.0; rows * rows] }
    }

    /// With these columns too, under this penalty.
    #[must_use]
    pub fn with(mut self, columns: &[Column], penalty: f64) -> Self {
        for Column(cells) in columns {
            let mut dense = vec![0.0; if 8 * cells.len() > self.rows { self.rows } else { 0 }];
            if !dense.is_empty() {
                cells.iter().for_each(|&(row, value)| dense[row] = value as f32);
            }
            for &(row, value) in cells {
                let (sums, factor) = (&mut self.cells[row * self.rows..][..self.rows], (value / penalty) as f32);
                if dense.is_empty() {
                    cells.iter().for_each(|&(other, value)| sums[other] += factor * value as f32);
                }
                sums.iter_mut().zip(&dense).for_each(|(sum, value)| *sum += factor * value);
            }
        }
        self
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn times(gram: &Gram, factors: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0f32; gram.rows];
    for (row, &factor) in gram.cells.chunks_exact(gram.rows).zip(factors).filter(|(_, factor)| **factor != 0.0) {
        sums.iter_mut().zip(row).for_each(|(sum, cell)| *sum += factor as f32 * cell);
    }
    sums.into_iter().map(f64::from).collect()
}

/// Fits the targets of the `training` rows, and predicts every row. The dual problem is solved by conjugate gradients.
pub fn predict(rows: &impl Products, targets: &[f64], training: &[bool]) -> Vec<f64> {
    let mut residual = masked(targets, training);
    let (mut direction, mut left) = (residual.clone(), dot(&residual, &residual));
    let (mut predictions, enough) = (vec![0.0; targets.len()], TOLERANCE * left);
    for _ in 0..STEPS {
        if left <= enough {
            break;
        }
        let spread = rows.times(&direction);
        let mut image = masked(&spread, training);
        add(&mut image, &direction, 1.0);
        let step = left / dot(&direction, &image);
        add(&mut predictions, &spread, step);
        add(&mut residual, &image, -step);
        let before = std::mem::replace(&mut left, dot(&residual, &residual));
        direction.iter_mut().zip(&residual).for_each(|(own, residual)| *own = residual + *own * left / before);
    }
    predictions
}

/// The columns that a [`Selection`] chooses from.
pub struct Choices {
    pub columns: Vec<Column>,
    /// For each row, its columns and values. Most columns are so short that a loop for each would take longer.
    cells: Vec<Vec<(u32, f64)>>,
}

impl Choices {
    pub fn new(columns: Vec<Column>) -> Self {
        let mut cells = Vec::new();
        for (at, column) in (0..).zip(&columns) {
            for &(row, value) in &column.0 {
                cells.resize(cells.len().max(row + 1), Vec::new());
                cells[row].push((at, value));
            }
        }
        Self { columns, cells }
    }

    /// Each column's sum of `factor(row) * part(value)`.
    fn sums(&self, factor: impl Fn(usize) -> f64, part: impl Fn(f64) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.columns.len()];
        for (row, cells) in self.cells.iter().enumerate() {
            let factor = factor(row);
            if factor != 0.0 {
                cells.iter().for_each(|&(column, value)| sums[column as usize] += factor * part(value));
            }
        }
        sums
    }
}

/// Forward selection: a ridge regression that takes, one at a time, the candidate that lowers its loss most.
#[derive(Clone)]
pub struct Selection<'a> {
    fixed: &'a [Column],
    candidates: &'a Choices,
    penalty: f64,
    training: &'a [bool],
    /// For each column taken, what the earlier ones leave of it, and the divisor of its part in a fit.
    taken: Vec<(Vec<f64>, f64)>,
    /// The divisor that each candidate would have.
    divisors: Vec<f64>,
}

/// The candidates that a [`Selection`] took.
pub struct Selected {
    /// Their indices and weights, in the order in which they were taken.
    pub weights: Vec<(usize, f64)>,
    /// For every row.
    pub predictions: Vec<f64>,
}

impl<'a> Selection<'a> {
    /// A model of the `training` rows that always has the `fixed` columns, with a penalty of 1.
    pub fn new(fixed: &'a [Column], candidates: &'a Choices, penalty: f64, training: &'a [bool]) -> Self {
        let mut divisors = candidates.sums(|row| training[row].into(), |value| value * value);
        divisors.iter_mut().for_each(|divisor| *divisor += penalty);
        let mut selection = Self { fixed, candidates, penalty, training, taken: Vec::new(), divisors };
        fixed.iter().for_each(|column| drop(selection.take(column, 1.0)));
        selection
    }

    /// Returns each candidate's product with what is left of the column.
    fn take(&mut self, column: &Column, penalty: f64) -> Vec<f64> {
        let mut left = vec![0.0; self.training.len()];
        column.add_to(&mut left, 1.0);
        left = masked(&left, self.training);
        self.taken.iter().for_each(|(earlier, divisor)| add(&mut left, earlier, -column.dot(earlier) / divisor));
        let divisor = penalty + column.dot(&left);
        let (products, share) = (self.candidates.sums(|row| left[row], |value| value), divisor.recip());
        self.divisors.iter_mut().zip(&products).for_each(|(own, product)| *own -= product * product * share);
        self.taken.push((left, divisor));
        products
    }

    /// Takes up to `count` candidates to fit these targets.
    pub fn fit(mut self, targets: &[f64], count: usize) -> Selected {
        let mut residual = masked(targets, self.training);
        self.taken.iter().for_each(|(left, divisor)| add(&mut residual, left, -dot(left, targets) / divisor));
        let mut pulls = self.candidates.sums(|row| residual[row], |value| value);
        let mut chosen = Vec::new();
        while chosen.len() < count {
            let (mut best, mut gain) = (None, 1e-12);
            for (at, (pull, divisor)) in pulls.iter().zip(&self.divisors).enumerate() {
                if pull * pull >= gain * divisor && !chosen.contains(&at) {
                    (best, gain) = (Some(at), pull * pull / divisor);
                }
            }
            let Some(best) = best else { break };
            let part = pulls[best] / self.divisors[best];
            add(&mut pulls, &self.take(&self.candidates.columns[best], self.penalty), -part);
            add(&mut residual, &self.taken[self.taken.len() - 1].0, -part);
            chosen.push(best);
        }
        let weights: Vec<_> = chosen.into_iter().map(|at| (at, pulls[at] / self.penalty)).collect();
        let mut predictions = vec![0.0; targets.len()];
        self.fixed.iter().for_each(|column| column.add_to(&mut predictions, column.dot(&residual)));
        weights.iter().for_each(|&(at, weight)| self.candidates.columns[at].add_to(&mut predictions, weight));
        Selected { weights, predictions }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::ridge::{Linear, Point};

    #[test]
    fn both_fits_are_smartcores_ridge_and_selection_finds_the_columns_that_count() {
        for seed in 0..20 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let rows: Vec<Vec<_>> =
                (0..60).map(|_| (0..25).map(|_| (rng.f64() * 3.0 - 2.0).max(0.0)).collect()).collect();
            let targets: Vec<_> = rows.iter().map(|row| 3.0 * row[4] - 2.0 * row[17] + 0.1 * rng.f64()).collect();
            let columns: Vec<_> = (0..25).map(|at| Column::scaled(rows.iter().map(|row| row[at]), 1.0)).collect();
            let intercept = [Column::scaled([1.0; 60], 30.0)];
            let ridge = |kept: &[usize], training: usize| {
                let features = |row: &Vec<f64>| kept.iter().map(|&at| row[at]).collect::<Vec<_>>();
                let point = |(row, &target)| Point { features: features(row), target, weight: 1.0 };
                let points: Vec<_> = rows.iter().zip(&targets).take(training).map(point).collect();
                let line = Linear::fit(&Vec::from_iter(&points), 0.5).unwrap();
                (rows.iter().map(|row| line.predict(&features(row))).collect::<Vec<_>>(), line.coefficients)
            };
            let near =
                |x: &[f64], y: &[f64], gap| x.len() == y.len() && x.iter().zip(y).all(|(x, y)| (x - y).abs() < gap);

            let training: Vec<_> = (0..60).map(|row| row < 48).collect();
            let predicted = predict(&Gram::new(60).with(&intercept, 1.0).with(&columns, 0.5), &targets, &training);
            assert!(near(&predicted, &ridge(&Vec::from_iter(0..25), 48).0, 0.03));

            let selected = Selection::new(&intercept, &Choices::new(columns.clone()), 0.5, &training).fit(&targets, 2);
            let (chosen, weights): (Vec<_>, Vec<_>) = selected.weights.into_iter().unzip();
            assert!(chosen.contains(&4) && chosen.contains(&17));
            let (predictions, coefficients) = ridge(&chosen, 48);
            assert!(near(&selected.predictions, &predictions, 1e-3) && near(&weights, &coefficients, 1e-3));
        }
    }
}

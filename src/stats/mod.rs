//! Models and tests that know nothing about retrieval.

pub mod across;
pub mod bootstrap;
pub mod correlation;
#[doc(hidden)]
pub mod forest;
pub mod kept_trees;
pub mod logistic;
mod paired;
mod randomisation;
pub mod ridge;
#[doc(hidden)]
mod rows;
#[doc(hidden)]
mod seed;
pub mod significance;
pub mod sparse;
#[cfg(test)]
mod tests;
#[doc(hidden)]
mod tree;

pub use bootstrap::{Estimate, Ratio};
pub use paired::PairedDifference;
pub use rows::{Block, DistinctRows, FeatureSet, Row, Rows, TrainingRows};
pub use seed::Seed;

/// The mean, or `None` of nothing.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// The value with this share of the others below it, interpolated. Reorders `values`.
pub fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    let at = share * values.len().checked_sub(1)? as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(at.floor() as usize, f64::total_cmp);
    let high = above.iter().copied().min_by(f64::total_cmp).filter(|_| at.fract() > 0.0).unwrap_or(low);
    Some(low + (high - low) * at.fract())
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

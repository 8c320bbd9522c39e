//! Paired tests, and the correction for making many.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::mean;

/// A paired t-test of differences against 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PairedTest {
    pub mean: f64,
    pub count: usize,
    /// The standard error of the mean; 0 if the differences do not vary.
    pub error: f64,
}

impl PairedTest {
    /// `None` with fewer than two differences.
    pub fn new(differences: &[f64]) -> Option<Self> {
        let (mean, count) = (mean(differences.iter().copied())?, differences.len());
        let squares: f64 = differences.iter().map(|difference| (difference - mean).powi(2)).sum();
        let error = (squares / (count as f64 - 1.0) / count as f64).sqrt();
        (count > 1).then_some(Self { mean, count, error: if error > 1e-12 * mean.abs() { error } else { 0.0 } })
    }

    /// The chance of a mean this low if the true one is 0. Differences that do not vary get the
    /// sign test's answer.
    pub fn p_lower(self) -> f64 {
        match StudentsT::new(0.0, 1.0, self.count as f64 - 1.0) {
            Ok(distribution) if self.error > 0.0 => distribution.cdf(self.mean / self.error),
            _ if self.mean < 0.0 => 0.5f64.powf(self.count as f64),
            _ => 1.0,
        }
    }

    pub fn p_two_sided(self) -> f64 {
        (2.0 * Self { mean: -self.mean.abs(), ..self }.p_lower()).min(1.0)
    }
}

/// Holm's correction: each p-value, adjusted for how many there are.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut adjusted, mut highest) = (vec![1.0; p_values.len()], 0.0f64);
    for (passed, at) in order.into_iter().enumerate() {
        highest = highest.max(p_values[at] * (p_values.len() - passed) as f64);
        adjusted[at] = highest.min(1.0);
    }
    adjusted
}

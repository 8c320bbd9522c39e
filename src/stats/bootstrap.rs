//! Intervals for rates, from resampling the groups (queries) that the counts come in.

use std::iter::Sum;
use std::ops::AddAssign;

use rayon::prelude::*;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::{Seed, mean, quantile};

const RESAMPLES: usize = 1000;

/// A part of a whole; both can be summed over groups.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Ratio {
    /// The numerator.
    pub part: f64,
    /// The denominator.
    pub whole: f64,
}

impl Ratio {
    /// This part of that whole.
    pub fn new(part: impl Into<f64>, whole: impl Into<f64>) -> Self {
        Self { part: part.into(), whole: whole.into() }
    }

    /// One observation of a value, if there is one.
    pub fn of(value: Option<f64>) -> Self {
        value.map_or_else(Self::default, |part| Self { part, whole: 1.0 })
    }

    /// The share; `None` of nothing.
    pub fn value(self) -> Option<f64> {
        (self.whole > 0.0).then(|| self.part / self.whole)
    }

    /// The same rate, weighing as much as any other group's.
    #[must_use]
    pub fn levelled(self) -> Self {
        Self::of(self.value())
    }
}

impl AddAssign for Ratio {
    fn add_assign(&mut self, other: Self) {
        self.part += other.part;
        self.whole += other.whole;
    }
}

impl Sum for Ratio {
    fn sum<I: Iterator<Item = Self>>(ratios: I) -> Self {
        ratios.fold(Self::default(), |sum, ratio| Self { part: sum.part + ratio.part, whole: sum.whole + ratio.whole })
    }
}

/// A rate and its 95% interval.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Estimate {
    /// `None` with nothing to count.
    pub mean: Option<f64>,
    /// `None` with fewer than two queries to resample.
    pub interval: Option<[f64; 2]>,
}

/// Resamples of a table with a row of ratios for each group. Equal seeds and numbers of groups
/// give the same resamples, so the estimates of different tables are paired.
pub struct Bootstrap {
    observed: Vec<Ratio>,
    /// How many groups have something to count in each column.
    groups: Vec<usize>,
    resampled: Vec<Vec<Ratio>>,
}

impl Bootstrap {
    /// Resamples a table with a row for each group.
    pub fn new(table: &[Vec<Ratio>], columns: usize, seed: Seed) -> Self {
        let totals = |times: &[u32]| {
            let mut totals = vec![Ratio::default(); columns];
            for (row, &times) in table.iter().zip(times).filter(|(_, times)| **times > 0) {
                let times = f64::from(times);
                for (total, ratio) in totals.iter_mut().zip(row) {
                    *total += Ratio::new(ratio.part * times, ratio.whole * times);
                }
            }
            totals
        };
        let seed = seed.named("bootstrap");
        let resample = |number| {
            let mut rng = seed.numbered(number).rng();
            let mut times = vec![0; table.len()];
            for _ in 0..table.len() {
                times[rng.u32(..table.len() as u32) as usize] += 1;
            }
            totals(&times)
        };
        Self {
            observed: totals(&vec![1; table.len()]),
            groups: (0..columns).map(|column| table.iter().filter(|row| row[column].whole > 0.0).count()).collect(),
            resampled: (0..RESAMPLES).into_par_iter().with_min_len(100).map(resample).collect(),
        }
    }

    /// The estimate of one ratio for each group.
    pub fn of(ratios: impl IntoIterator<Item = Ratio>, seed: Seed) -> Estimate {
        Self::new(&ratios.into_iter().map(|ratio| vec![ratio]).collect::<Vec<_>>(), 1, seed).column(0)
    }

    /// The pooled rate of one column.
    pub fn column(&self, column: usize) -> Estimate {
        self.estimate(self.groups[column], |totals| totals[column].value())
    }

    /// The pooled rate of one column, less that of another.
    pub fn difference(&self, first: usize, second: usize) -> Estimate {
        let groups = self.groups[first].min(self.groups[second]);
        self.estimate(groups, |totals| Some(totals[first].value()? - totals[second].value()?))
    }

    /// The unweighted mean of the columns that have something to count.
    pub fn mean_of_columns(&self) -> Estimate {
        let groups = self.groups.iter().copied().max().unwrap_or(0);
        self.estimate(groups, |totals| mean(totals.iter().filter_map(|total| total.value())))
    }

    fn estimate(&self, groups: usize, statistic: impl Fn(&[Ratio]) -> Option<f64>) -> Estimate {
        let mut values: Vec<_> = self.resampled.iter().filter_map(|totals| statistic(totals)).collect();
        let interval = tail(groups).and_then(|tail| quantile(&mut values, tail).zip(quantile(&mut values, 1.0 - tail)));
        Estimate { mean: statistic(&self.observed), interval: interval.map(<[f64; 2]>::from) }
    }
}

/// The share of resamples beyond each end. With few groups 2.5% gives too narrow an interval, so it
/// is expanded as Hesterberg (2015) does. `None` with fewer than two groups.
fn tail(groups: usize) -> Option<f64> {
    let freedom = groups as f64 - 1.0;
    let reach = StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.975) * (groups as f64 / freedom).sqrt();
    Some(Normal::standard().sf(reach))
}

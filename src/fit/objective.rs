//! What boosting minimises: LambdaMART's loss on grades, or the squared error of scores within each query.

use std::ops::Range;

use crate::stats::correlation::{pearson, ranks, residual};
use crate::stats::mean;

/// Pairs count only if one of the two stands this high, as in LightGBM.
const TRUNCATION: usize = 30;
/// With more different labels than this, they are scores and not grades.
const MOST_GRADES: usize = 32;
/// Scores that follow their ranks less closely than this have outliers, such as pinned results, and their ranks are fitted.
const EVEN: f64 = 0.8;

/// All queries' targets, one after another.
pub struct Lists {
    pub targets: Vec<f64>,
    pub spans: Vec<Range<usize>>,
    are_grades: bool,
}

impl Lists {
    pub fn new<'a>(each: impl Iterator<Item = &'a [f64]>, are_grades: bool) -> Self {
        let mut lists = Self { targets: Vec::new(), spans: Vec::new(), are_grades };
        for targets in each {
            lists.spans.push(lists.targets.len()..lists.targets.len() + targets.len());
            lists.targets.extend(targets);
        }
        lists
    }
}

/// A row's first and second derivative.
#[derive(Clone, Copy, Default)]
pub struct Slope {
    pub gradient: f64,
    pub hessian: f64,
}

pub struct Objective {
    /// A grade's gain over its list's ideal discounted gain, or a score less its list's mean.
    targets: Vec<f64>,
    pub spans: Vec<Range<usize>>,
    is_lambda: bool,
    /// Of each rank.
    discounts: Vec<f64>,
    /// What the squared error is divided by, so that it starts at 1.
    variance: f64,
}

impl Objective {
    pub fn of(Lists { mut targets, spans, are_grades }: Lists) -> Self {
        let distinct: foldhash::HashSet<_> = targets.iter().map(|target| target.to_bits()).collect();
        let is_lambda = are_grades && distinct.len() <= MOST_GRADES;
        let longest = spans.iter().map(Range::len).max().unwrap_or(0);
        let discounts: Vec<_> = (0..longest).map(|rank| 1.0 / (rank as f64 + 2.0).log2()).collect();
        let is_small = targets.iter().all(|&target| target <= 10.0);
        let evenness =
            mean(spans.iter().filter_map(|span| pearson(&targets[span.clone()], &ranks(&targets[span.clone()]))));
        for span in &spans {
            let own = &mut targets[span.clone()];
            if is_lambda {
                own.iter_mut()
                    .for_each(|grade| *grade = if is_small { grade.max(0.0).exp2() - 1.0 } else { grade.max(0.0) });
                let ideal: f64 = order(own).into_iter().zip(&discounts).map(|(at, discount)| own[at] * discount).sum();
                own.iter_mut().for_each(|gain| *gain /= ideal.max(f64::MIN_POSITIVE));
            } else if evenness.is_some_and(|evenness| evenness.abs() < EVEN) {
                let sign = evenness.unwrap_or(1.0).signum() / own.len() as f64;
                own.copy_from_slice(&Vec::from_iter(residual(&ranks(own), &[]).into_iter().map(|rank| sign * rank)));
            } else {
                own.copy_from_slice(&residual(own, &[]));
            }
        }
        let variance = mean(targets.iter().map(|target| target * target)).unwrap_or(1.0);
        Self { targets, spans, is_lambda, discounts, variance }
    }

    pub fn rows(&self) -> usize {
        self.targets.len()
    }

    /// Noiseless scores bear longer steps than grades do.
    pub fn learning_rate(&self) -> f64 {
        if self.is_lambda { 0.1 } else { 0.3 }
    }

    /// How good one list's scores are: their nDCG, or minus their squared error.
    pub fn quality(&self, span: &Range<usize>, scores: &[f64]) -> f64 {
        let (targets, scores) = (&self.targets[span.clone()], &scores[span.clone()]);
        if self.is_lambda {
            return order(scores).into_iter().zip(&self.discounts).map(|(at, discount)| targets[at] * discount).sum();
        }
        -mean(residual(scores, &[]).iter().zip(targets).map(|(score, target)| (score - target).powi(2))).unwrap_or(0.0)
            / self.variance
    }

    /// The slopes of one list's rows.
    pub fn slopes(&self, span: &Range<usize>, scores: &[f64]) -> Vec<Slope> {
        let (targets, scores) = (&self.targets[span.clone()], &scores[span.clone()]);
        if !self.is_lambda {
            return residual(scores, &[])
                .iter()
                .zip(targets)
                .map(|(score, target)| Slope { gradient: score - target, hessian: 1.0 })
                .collect();
        }
        let (order, mut slopes, mut total) = (order(scores), vec![Slope::default(); span.len()], 0.0);
        let odds: Vec<_> = scores.iter().map(|score| (score - scores[order[0]]).max(-300.0).exp()).collect();
        for (rank, &above) in order.iter().enumerate().take(TRUNCATION) {
            for (lower, &below) in
                order.iter().enumerate().skip(rank + 1).filter(|(_, below)| targets[**below] != targets[above])
            {
                let (better, worse) = if targets[above] > targets[below] { (above, below) } else { (below, above) };
                let change = (targets[better] - targets[worse]) * (self.discounts[rank] - self.discounts[lower]);
                let wrong = odds[worse] / (odds[better] + odds[worse]);
                for (row, side) in [(better, -1.0), (worse, 1.0)] {
                    slopes[row].gradient += side * change * wrong;
                    slopes[row].hessian += change * wrong * (1.0 - wrong);
                }
                total += 2.0 * change * wrong;
            }
        }
        // A long list has many more pairs, and would drown the others.
        let damping = if total > 0.0 { total.ln_1p() / std::f64::consts::LN_2 / total } else { 0.0 };
        slopes.iter().map(|own| Slope { gradient: damping * own.gradient, hessian: damping * own.hessian }).collect()
    }
}

/// The places of these values, the highest first.
fn order(values: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..values.len());
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}

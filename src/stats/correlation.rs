//! How alike two orders or two series are.

use std::hash::Hash;

use foldhash::HashSet;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::dot;
use super::mean;

/// Each value's rank from the lowest, with ties sharing their mean.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0);
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        for &at in tied {
            ranks[at] = below as f64 + (tied.len() - 1) as f64 / 2.0;
        }
        below += tied.len();
    }
    ranks
}

/// What is left of a series once its mean and these series, themselves such residuals, are taken out.
pub fn residual(series: &[f64], without: &[&[f64]]) -> Vec<f64> {
    let centre = mean(series.iter().copied()).unwrap_or_default();
    let mut left: Vec<_> = series.iter().map(|value| value - centre).collect();
    for other in without.iter().filter(|other| dot(other, other) > 1e-9) {
        let slope = dot(&left, other) / dot(other, other);
        for (value, other) in left.iter_mut().zip(*other) {
            *value -= slope * other;
        }
    }
    left
}

/// Pearson's correlation; `None` if either series is constant.
pub fn pearson(x: &[f64], y: &[f64]) -> Option<f64> {
    let (x, y) = (residual(x, &[]), residual(y, &[]));
    (dot(&x, &x) > 1e-12 && dot(&y, &y) > 1e-12).then(|| dot(&x, &y) / (dot(&x, &x) * dot(&y, &y)).sqrt())
}

pub fn spearman(x: &[f64], y: &[f64]) -> Option<f64> {
    pearson(&ranks(x), &ranks(y))
}

/// About how often two unrelated orders of `count` items have a Spearman correlation this low.
pub fn chance_of_spearman(correlation: f64, count: usize) -> f64 {
    let freedom = count as f64 - 2.0;
    let deviate = correlation * (freedom / (1.0 - correlation * correlation).max(f64::EPSILON)).sqrt();
    let of_one_order = (1..=count).fold(1.0, |chance, place| chance / place as f64);
    StudentsT::new(0.0, 1.0, freedom).map_or(1.0, |distribution| distribution.cdf(deviate).max(of_one_order))
}

/// The pairs of one item that both series order alike, less those they order oppositely; and the pairs that each orders.
fn concordance(x: &[f64], y: &[f64], item: usize) -> [f64; 3] {
    let order = |values: &[f64], other: usize| {
        f64::from(values[item] > values[other]) - f64::from(values[item] < values[other])
    };
    let pairs = (0..x.len()).map(|other| (order(x, other), order(y, other)));
    pairs.fold([0.0; 3], |[lead, in_x, in_y], (x, y)| [lead + x * y, in_x + x.abs(), in_y + y.abs()])
}

/// A statistic of pairs, from those three counts.
#[derive(Debug, Clone, Copy)]
pub enum Concordance {
    /// The share of the reference's untied pairs that the other orders alike; a tie there counts half.
    PairFidelity,
    /// Kendall's τ-b. If the other ties everything, it is 0.
    Kendall,
}

impl Concordance {
    fn of_counts(self, [lead, ordered, by_other]: [f64; 3]) -> Option<f64> {
        (ordered > 0.0).then(|| match self {
            Self::PairFidelity => 0.5 + 0.5 * lead / ordered,
            Self::Kendall => lead / (ordered * by_other.max(1.0)).sqrt(),
        })
    }

    /// `None` if the reference ties everything.
    pub fn of(self, reference: &[f64], other: &[f64]) -> Option<f64> {
        self.of_counts(counts(reference, other).0)
    }

    /// A jackknife pseudo-value for each item, shifted so that their mean is the statistic. Pairs
    /// share items, so a test must be over these.
    pub fn by_item(self, reference: &[f64], other: &[f64]) -> Vec<f64> {
        let (total, by_item) = counts(reference, other);
        let Some(whole) = self.of_counts(total) else { return Vec::new() };
        let without = |own: &[f64; 3]| self.of_counts([0, 1, 2].map(|at| total[at] - own[at])).unwrap_or(whole);
        let without: Vec<_> = by_item.iter().map(without).collect();
        residual(&without, &[]).iter().map(|change| whole - (without.len() - 1) as f64 * change).collect()
    }
}

/// The counts over all pairs, and over each item's.
fn counts(x: &[f64], y: &[f64]) -> ([f64; 3], Vec<[f64; 3]>) {
    let by_item: Vec<_> = (0..x.len()).map(|item| concordance(x, y, item)).collect();
    ([0, 1, 2].map(|at| by_item.iter().map(|counts| counts[at]).sum::<f64>() / 2.0), by_item)
}

pub fn pair_fidelity(reference: &[f64], other: &[f64]) -> Option<f64> {
    Concordance::PairFidelity.of(reference, other)
}

/// The top-weighted τ_AP of Yilmaz et al. 2008. A pair that only one series ties counts half.
pub fn tau_ap(reference: &[f64], other: &[f64]) -> Option<f64> {
    let mut order: Vec<_> = (0..other.len()).collect();
    order.sort_by(|&a, &b| other[b].total_cmp(&other[a]));
    let credit = |above: usize, item: usize| match (other[above] == other[item], reference[above] == reference[item]) {
        (true, true) => 1.0,
        (false, false) => f64::from(reference[above] > reference[item]),
        _ => 0.5,
    };
    mean((1..order.len()).filter_map(|at| mean(order[..at].iter().map(|&above| credit(above, order[at])))))
        .map(|share| 2.0 * share - 1.0)
}

/// Rank-biased overlap to a depth, with persistence 0.9, scaled so that equal lists score 1.
pub fn rank_biased_overlap<T: Eq + Hash>(a: &[T], b: &[T], depth: usize) -> f64 {
    let mut seen = HashSet::default();
    let (mut shared, mut sum, mut weights, mut weight) = (0.0, 0.0, 0.0, 1.0);
    for at in 0..depth.min(a.len().max(b.len())) {
        shared += [a.get(at), b.get(at)].into_iter().flatten().filter(|&item| !seen.insert(item)).count() as f64;
        sum += weight * shared / (at + 1) as f64;
        weights += weight;
        weight *= 0.9;
    }
    if weights > 0.0 { sum / weights } else { 1.0 }
}

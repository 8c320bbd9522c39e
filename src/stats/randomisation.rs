//! The p-value of Fisher's randomisation test: how often differences given random signs sum to as much.
//!
//! It assumes only that a difference would be as likely with the other sign, so it holds for few
//! units, for counts, and for units of very different weight, where a t-test does not.

use statrs::distribution::{ContinuousCDF, Normal};

/// Up to this many differences, every choice of signs is tried.
const ENUMERATED: usize = 12;
/// A difference or a sum this small beside the largest difference is rounding.
const ROUNDING: f64 = 1e-9;

pub fn two_sided(differences: &[f64]) -> f64 {
    let largest = differences.iter().fold(0.0, |largest, difference| difference.abs().max(largest));
    let scaled = differences.iter().map(|difference| difference / largest).filter(|scaled| scaled.abs() > ROUNDING);
    let (observed, sizes): (f64, Vec<_>) = (scaled.clone().sum(), scaled.map(f64::abs).collect());
    let tail = if sizes.len() <= ENUMERATED { enumerated } else { saddlepoint };
    (2.0 * tail(&sizes, observed.abs())).min(1.0)
}

fn enumerated(sizes: &[f64], observed: f64) -> f64 {
    let mut sums = vec![0.0];
    for size in sizes {
        sums = sums.iter().flat_map(|sum| [sum + size, sum - size]).collect();
    }
    sums.iter().filter(|&&sum| sum >= observed - ROUNDING).count() as f64 / sums.len() as f64
}

/// Barndorff-Nielsen's approximation. Unlike random draws it needs no seed, and it reaches the
/// small values that a correction for many tests asks for.
fn saddlepoint(sizes: &[f64], observed: f64) -> f64 {
    let total = |term: &dyn Fn(f64) -> f64| sizes.iter().map(|&size| term(size)).sum::<f64>();
    let least_tail = 0.5f64.powf(sizes.len() as f64);
    if observed >= total(&|size| size) - ROUNDING {
        return least_tail;
    }
    // The sums move in steps, and half of the smallest is the correction for continuity.
    let target = observed - sizes.iter().copied().fold(f64::MAX, f64::min);
    if target < 0.1 * total(&|size| size * size).sqrt() {
        return 0.5;
    }
    let variance = |tilt: f64| total(&|size| (size / (tilt * size).cosh()).powi(2));
    let mut tilt = 0.0;
    for _ in 0..200 {
        let step = (target - total(&|size| size * (tilt * size).tanh())) / variance(tilt);
        tilt += step;
        if step < 1e-9 * tilt {
            break;
        }
    }
    let log_cosh = |x: f64| x + (-2.0 * x).exp().ln_1p() - std::f64::consts::LN_2;
    let root = (2.0 * (tilt * target - total(&|size| log_cosh(tilt * size)))).sqrt();
    let deviate = root + (tilt * variance(tilt).sqrt() / root).ln() / root;
    Normal::standard().sf(deviate).min(0.5).max(2.0 * least_tail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_approximation_is_near_the_exact_tail_for_even_and_uneven_sizes() {
        let mut rng = fastrand::Rng::with_seed(0);
        for round in 0..300 {
            let sizes: Vec<_> = (0..14).map(|_| rng.f64().powi(round % 4)).collect();
            let observed: f64 = sizes.iter().map(|size| if rng.f64() < 0.85 { *size } else { -size }).sum();
            let (exact, found) = (enumerated(&sizes, observed.abs()), saddlepoint(&sizes, observed.abs()));
            // It errs on the safe side, where a few differences dwarf the others.
            assert!((0.6..4.0).contains(&(found / exact)), "{found} against {exact} for {sizes:?}");
        }
    }

    #[test]
    fn differences_of_one_sign_get_the_sign_tests_answer_at_any_scale() {
        assert_eq!(two_sided(&[1e-20, 5e-20, 0.0, 2e-20]), 0.25);
        assert_eq!(two_sided(&[-3.0; 20]), 0.5f64.powi(19));
        assert_eq!([two_sided(&[0.0; 20]), two_sided(&[])], [1.0; 2]);
    }
}

//! The one rule behind every claim: a test over independent units, which are queries wherever there
//! are several; a correction for all that was looked at; and a least effect.

use statrs::distribution::{Binomial, ContinuousCDF, Discrete, DiscreteCDF, FisherSnedecor, Hypergeometric, StudentsT};

use super::{Ratio, mean, randomisation};

/// An effect, and the chance of one as large if there is none.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Test {
    pub effect: f64,
    /// Two-sided, unless its test says otherwise.
    pub p: f64,
}

impl Test {
    /// Fisher's randomisation test of paired differences. The effect is their mean.
    pub fn paired(differences: &[f64]) -> Option<Self> {
        Some(Self { effect: mean(differences.iter().copied())?, p: randomisation::two_sided(differences) })
    }

    /// The same test of a pooled rate against `chance`.
    pub fn of_rate(rates: &[Ratio], chance: f64) -> Option<Self> {
        let excess: Vec<_> = rates.iter().map(|rate| rate.part - chance * rate.whole).collect();
        let pooled = rates.iter().copied().sum::<Ratio>().value()?;
        Some(Self { effect: pooled - chance, p: randomisation::two_sided(&excess) })
    }

    /// The same test of one pooled rate less another, where each unit has a ratio in both.
    pub fn between_rates(first: &[Ratio], second: &[Ratio]) -> Option<Self> {
        let pooled = |rates: &[Ratio]| rates.iter().copied().sum::<Ratio>().value();
        // Exchanging a unit's two ratios leaves the common rate as it is, and so only flips the unit's sign.
        let common = first.iter().chain(second).copied().sum::<Ratio>().value()?;
        let differences: Vec<_> =
            first.iter().zip(second).map(|(a, b)| (a.part - b.part) - common * (a.whole - b.whole)).collect();
        Some(Self { effect: pooled(first)? - pooled(second)?, p: randomisation::two_sided(&differences) })
    }

    /// Student's paired t-test, for the figures that are published with it. `None` with fewer than two
    /// differences. Differences that do not vary get the sign test's answer.
    pub fn student(differences: &[f64]) -> Option<Self> {
        let (effect, count) = (mean(differences.iter().copied())?, differences.len() as f64);
        let distribution = StudentsT::new(0.0, 1.0, count - 1.0).ok()?;
        let squares: f64 = differences.iter().map(|difference| (difference - effect).powi(2)).sum();
        let error = (squares / (count - 1.0) / count).sqrt();
        if error <= 1e-12 * effect.abs() {
            return Self::paired(differences);
        }
        Some(Self { effect, p: 2.0 * distribution.cdf(-effect.abs() / error) })
    }

    /// The one-sided test that more units show something than their `chances` of it would give. The
    /// effect is the excess, as a share of the units. Unequal chances make it conservative.
    pub fn of_count(count: usize, chances: &[f64]) -> Option<Self> {
        let chance = mean(chances.iter().map(|chance| chance.min(1.0)))?;
        let distribution = Binomial::new(chance, chances.len() as u64).ok()?;
        let p = (count as u64).checked_sub(1).map_or(1.0, |fewer| distribution.sf(fewer));
        Some(Self { effect: count as f64 / chances.len() as f64 - chance, p })
    }

    /// Fisher's exact one-sided test that, among `all` units, the `marked` ones and the `members` of a class
    /// have more than chance in common. The effect is the class's share of the marked, less its share of all.
    pub fn of_overlap(both: usize, marked: usize, members: usize, all: usize) -> Option<Self> {
        let distribution =
            Hypergeometric::new(all as u64, members as u64, marked as u64).ok().filter(|_| marked > 0)?;
        // The terms are summed from their logarithms, since the binomial coefficients overflow.
        let p: f64 = (both..=marked.min(members)).map(|count| distribution.ln_pmf(count as u64).exp()).sum();
        Some(Self { effect: both as f64 / marked as f64 - members as f64 / all as f64, p: p.min(1.0) })
    }

    /// The one-sided F-test that one sum of squares exceeds another with as many degrees of freedom.
    pub fn of_variances(larger: f64, smaller: f64, freedom: usize) -> Option<Self> {
        let distribution = FisherSnedecor::new(freedom as f64, freedom as f64).ok().filter(|_| larger > 0.0)?;
        Some(Self { effect: larger - smaller, p: distribution.cdf(smaller / larger) })
    }

    /// The one-sided test that the effect is negative.
    #[must_use]
    pub fn for_a_fall(self) -> Self {
        Self { p: if self.effect < 0.0 { self.p / 2.0 } else { 1.0 }, ..self }
    }
}

/// What a claim takes.
#[derive(Debug, Clone, Copy)]
pub struct Standard {
    /// The chance of any false claim among those that are decided together.
    pub alpha: f64,
    /// An effect below this is not worth a claim, however sure it is.
    pub least_effect: f64,
}

/// A test, held to a standard.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Decision {
    pub effect: f64,
    /// Corrected for all that was looked at.
    pub p: f64,
    pub significant: bool,
}

impl Decision {
    /// Whether the effect is significant and above 0.
    pub fn is_gain(self) -> bool {
        self.significant && self.effect > 0.0
    }
}

impl Standard {
    /// The usual level of 5%.
    pub const fn with_least_effect(least_effect: f64) -> Self {
        Self { alpha: 0.05, least_effect }
    }

    /// Decides the only test that was looked at.
    pub fn decide(self, test: Test) -> Decision {
        self.decide_one_of(test, 1)
    }

    /// Decides a test that was picked from `looked_at`, with Bonferroni's correction.
    pub fn decide_one_of(self, test: Test, looked_at: usize) -> Decision {
        let p = (test.p * looked_at as f64).min(1.0);
        let large = test.effect.abs() >= self.least_effect - 1e-9;
        Decision { effect: test.effect, p, significant: large && p < self.alpha }
    }

    /// Decides tests together, with Holm's correction. What was not tested stays `None`.
    pub fn decide_all(self, tests: &[Option<Test>]) -> Vec<Option<Decision>> {
        let mut made: Vec<_> = tests.iter().enumerate().filter_map(|(at, test)| Some((at, (*test)?))).collect();
        made.sort_by(|a, b| a.1.p.total_cmp(&b.1.p));
        let (mut decisions, mut highest) = (vec![None; tests.len()], 0.0f64);
        for (passed, &(at, test)) in made.iter().enumerate() {
            highest = highest.max(test.p * (made.len() - passed) as f64);
            decisions[at] = Some(self.decide(Test { p: highest, ..test }));
        }
        decisions
    }

    /// With fewer units, even an effect in every one could be chance. A two-sided test has two tails.
    pub fn units_needed(self, tails: usize) -> usize {
        (tails.max(1) as f64 / self.alpha).log2().floor() as usize + 1
    }
}

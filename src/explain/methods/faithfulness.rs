//! The one rule for "beats random".
//!
//! An explanation is measured in several trials, each on data that its method never saw, and so is
//! a random one. A method's search therefore gives it no head start: whatever it won by luck is gone
//! in the trials, for both sides alike.

use serde::Serialize;

use crate::error::{Error, Result};
use crate::stats::mean;
use crate::stats::significance::{Standard, Test};

/// How many random explanations are averaged, where they cost no ranker calls.
pub const RANDOM_DRAWS: usize = 10;

/// A way to measure an explanation.
#[derive(Debug, Clone, Copy)]
pub struct Criterion<'a> {
    pub name: &'a str,
    pub higher_is_better: bool,
    /// A smaller lead is no reason to rely on the explanation.
    pub least_effect: f64,
}

impl<'a> Criterion<'a> {
    /// A share of pairs or of variance, where two points are worth having.
    pub const fn share(name: &'a str) -> Self {
        Self { name, higher_is_better: true, least_effect: 0.02 }
    }

    /// A change of score, in ranges of the top 10's scores. Half of a typical gap between neighbours is worth having.
    pub const fn score(name: &'a str) -> Self {
        Self { name, higher_is_better: true, least_effect: 0.05 }
    }

    /// Tests the explanation's value in each trial against a random one's. An explanation that
    /// cannot be tested is not given.
    pub fn test(self, values: Vec<f64>, randoms: &[f64]) -> Result<Faithfulness> {
        let (value, random) = mean(values.iter().copied()).zip(mean(randoms.iter().copied())).ok_or_else(too_little)?;
        let untested = Faithfulness {
            measure: self.name.to_owned(),
            value,
            random,
            query_alone: None,
            higher_is_better: self.higher_is_better,
            trials: values.len(),
            p: 0.0,
            beats_random: true,
            not_beaten: None,
            standard: Standard::with_least_effect(self.least_effect),
            values,
        };
        Ok(untested.and_beats("a random one", randoms))
    }
}

pub fn too_little() -> Error {
    Error::too_little("there is too little to test an explanation on")
        .advise("Use a deeper run, with more queries and scores that do not all tie.")
}

/// One measure of an explanation, beside its controls.
#[derive(Debug, Serialize)]
pub struct Faithfulness {
    /// What was measured.
    pub measure: String,
    /// The explanation's mean over the trials.
    pub value: f64,
    /// The mean of random explanations of the same size.
    pub random: f64,
    /// The same for the query with nothing added, where that is a control.
    pub query_alone: Option<f64>,
    /// Which way is better.
    pub higher_is_better: bool,
    /// How many trials there were.
    pub trials: usize,
    /// Of a two-sided randomisation test over the trials; with several controls, the largest.
    pub p: f64,
    /// It beats every control beyond chance, and by the least effect.
    pub beats_random: bool,
    /// The first control that it does not beat.
    pub not_beaten: Option<&'static str>,
    #[serde(skip)]
    standard: Standard,
    #[serde(skip)]
    values: Vec<f64>,
}

impl Faithfulness {
    /// Holds it to a further control, measured in the same trials. A random explanation can be worse than none.
    #[must_use]
    pub(crate) fn and_beats(self, control: &'static str, values: &[f64]) -> Self {
        let side = if self.higher_is_better { 1.0 } else { -1.0 };
        let leads: Vec<_> = self.values.iter().zip(values).map(|(own, other)| side * (own - other)).collect();
        self.and_leads(control, &leads)
    }

    /// As `and_beats`, from its lead over the control in each trial. All controls must be beaten, so
    /// their number needs no correction.
    #[must_use]
    pub(crate) fn and_leads(self, control: &'static str, leads: &[f64]) -> Self {
        let decision = Test::paired(leads).map(|test| self.standard.decide(test));
        let not_beaten = self.not_beaten.or((!decision.is_some_and(|decision| decision.is_gain())).then_some(control));
        let p = self.p.max(decision.map_or(1.0, |decision| decision.p));
        Self { p, beats_random: not_beaten.is_none(), not_beaten, ..self }
    }

    #[must_use]
    pub(crate) fn and_beats_query_alone(self, values: &[f64]) -> Self {
        Self { query_alone: mean(values.iter().copied()), ..self.and_beats("the query alone", values) }
    }
}

/// Each trial's mean over several draws.
pub fn mean_by_trial(draws: &[Vec<f64>]) -> Vec<f64> {
    let trials = draws.first().map_or(0, Vec::len);
    (0..trials).filter_map(|trial| mean(draws.iter().map(|draw| draw[trial]))).collect()
}

//! Boosts some terms on most queries, until the others stop gaining.

use std::ops::Range;

use rayon::prelude::*;

use super::growing::Histogram;
use super::objective::{Objective, Slope};
use super::terms::Term;
use crate::error::Result;
use crate::progress::Progress;
use crate::stats::mean;

/// One query in so many is held back to stop by.
pub const FOLDS: usize = 5;
/// Boosting stops after so many rounds without a gain of this much, or after the most.
const PATIENCE: usize = 100;
const LEAST_GAIN: f64 = 1e-4;
const MOST_ROUNDS: usize = 3000;

/// One division of the queries, with the scores that its model has reached.
pub struct Bag<'a> {
    objective: &'a Objective,
    training: Vec<Range<usize>>,
    stopping: Vec<Range<usize>>,
    scores: Vec<f64>,
}

impl<'a> Bag<'a> {
    pub fn new(objective: &'a Objective, fold: usize) -> Self {
        let of = |stops: bool| {
            objective
                .spans
                .iter()
                .enumerate()
                .filter(|(at, _)| (at % FOLDS == fold) == stops)
                .map(|(_, span)| span.clone())
                .collect()
        };
        Self { objective, training: of(false), stopping: of(true), scores: vec![0.0; objective.rows()] }
    }

    pub fn slopes(&self) -> Vec<(Range<usize>, Vec<Slope>)> {
        self.training
            .par_iter()
            .with_min_len(64)
            .map(|span| (span.clone(), self.objective.slopes(span, &self.scores)))
            .collect()
    }

    fn quality(&self) -> f64 {
        mean(self.stopping.iter().map(|span| self.objective.quality(span, &self.scores))).unwrap_or_default()
    }

    /// Returns each term's values at the best round, to which the scores go back. That is at least round `fewest`.
    pub fn boost(&mut self, terms: &[Term], fewest: usize, progress: &dyn Progress) -> Result<Vec<Vec<f64>>> {
        let mut steps = Vec::new();
        let (mut best, mut rounds, mut scores) = (self.quality(), 0, self.scores.clone());
        while steps.len() < (rounds + PATIENCE).min(MOST_ROUNDS) {
            progress.check_cancelled()?;
            let slopes = self.slopes();
            let start = |(at, term): (usize, &Term)| {
                let histogram = Histogram::new(term, &slopes);
                (histogram.start(), histogram, at)
            };
            let tried = terms
                .par_iter()
                .enumerate()
                .map(start)
                .max_by(|a, b| a.0.gain.total_cmp(&b.0.gain).then(b.2.cmp(&a.2)));
            let Some((step, histogram, at)) = tried.filter(|best| best.0.gain > 0.0) else { break };
            let changes = histogram.finish(step, self.objective.learning_rate());
            self.scores
                .iter_mut()
                .zip(&terms[at].cells)
                .for_each(|(score, &cell)| *score += changes[usize::from(cell)]);
            steps.push((at, changes));
            let quality = self.quality();
            if quality > best + LEAST_GAIN || steps.len() <= fewest {
                (best, rounds) = (quality, steps.len());
                scores.clone_from(&self.scores);
            }
        }
        self.scores = scores;
        let mut values: Vec<_> = terms.iter().map(|term| vec![0.0; term.counts.len()]).collect();
        for (at, changes) in &steps[..rounds] {
            values[*at].iter_mut().zip(changes).for_each(|(value, change)| *value += change);
        }
        Ok(values)
    }
}

//! How far a ranker's score for a text can be trusted to stay the same.
//!
//! A server in half precision gives slightly different scores in different batches. A listwise ranker
//! gives wholly different ones. Both show when a sample is scored twice.

use super::{Batch, Candidate};
use crate::error::Result;
use crate::stats::correlation::residual;
use crate::stats::mean;

/// Queries in the sample.
const QUERIES: usize = 2;
/// The most times that a text of the sample is scored.
pub const PASSES: usize = 3;
/// Scores that move by more than this share of their own spread are not merely rounded.
const ROUNDING: f64 = 0.2;
/// Normal noise seldom reaches this many times its usual size: once in 16,000.
const RARELY: f64 = 4.0;

#[derive(Debug, Clone, Copy, Default)]
pub struct Repeatability {
    /// A text's score depends on the others in its request.
    pub listwise: bool,
    /// How many texts were scored to find this out.
    pub calls: usize,
    /// The usual difference between two scorings of one text, and the usual size of a score.
    noise: f64,
    level: f64,
}

impl Repeatability {
    /// Scores up to `batch` texts of a few batches together, and then again in other company.
    pub fn measure(
        batches: &[Batch],
        batch: usize,
        ask: impl Fn(&str, &[Candidate]) -> Result<Vec<f64>>,
    ) -> Result<Self> {
        let mut largest: Vec<_> = batches.iter().filter(|(_, candidates)| candidates.len() > 1).collect();
        largest.sort_by_key(|(_, candidates)| std::cmp::Reverse(candidates.len().min(batch)));
        largest.truncate(QUERIES);
        let mut sample: Vec<Batch> = Vec::new();
        for (query, candidates) in largest {
            sample.push((query, candidates.iter().step_by(candidates.len().div_ceil(batch)).copied().collect()));
        }
        let together = || sample.iter().map(|(query, candidates)| ask(query, candidates)).collect::<Result<Vec<_>>>();
        let first = together()?;
        let mut regrouped = first.clone();
        for ((query, candidates), scores) in sample.iter().zip(&mut regrouped) {
            // The worse half apart from the better changes ranks and normalised scores the most.
            let mut order: Vec<_> = (0..candidates.len()).collect();
            order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
            for half in order.chunks(candidates.len().div_ceil(2)) {
                let answers = ask(query, &half.iter().map(|&at| candidates[at]).collect::<Vec<_>>())?;
                for (&at, score) in half.iter().zip(answers) {
                    scores[at] = score;
                }
            }
        }
        let scores = first.concat();
        let change = |other: Vec<Vec<f64>>| size(scores.iter().zip(other.concat()).map(|(a, b)| a - b));
        let (noise, level) = (change(regrouped), size(scores.iter().copied()));
        let spread = size(first.iter().flat_map(|scores| residual(scores, &[])));
        if noise <= ROUNDING * spread {
            return Ok(Self { listwise: false, calls: 2 * scores.len(), noise, level });
        }
        // A ranker that is as unsteady when nothing changes is noisy, not listwise.
        let unprovoked = change(together()?);
        let listwise = noise > RARELY * unprovoked;
        Ok(Self { listwise, calls: PASSES * scores.len(), noise: if listwise { unprovoked } else { noise }, level })
    }

    /// Scores of this size that differ by no more than this are tied.
    pub fn tie_band(&self, score: f64) -> f64 {
        // Rounding errors grow with the score.
        let growth = if self.level > 0.0 { (score.abs() / self.level).max(1.0) } else { 1.0 };
        (RARELY * self.noise * growth).max(1e-12 * score.abs())
    }

    /// The tie band of a usual score, if the ranker's scores vary at all.
    pub fn usual_band(&self) -> Option<f64> {
        (self.noise > 0.0).then(|| self.tie_band(self.level))
    }
}

/// The root of the mean square.
fn size(values: impl Iterator<Item = f64>) -> f64 {
    mean(values.map(|value| value * value)).unwrap_or_default().sqrt()
}

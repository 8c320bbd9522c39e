//! The shape of a change: whether results were only taken out, or scored anew, or both.

use crate::compare::difference::{Difference, Outcome, same_score};
use crate::stats::Ratio;

/// Results were only taken out if, for each one, no more than this many came in above the end of the list.
const INTRUDERS_PER_LOSS: f64 = 0.2;
/// Noise in the scores flips about as many pairs as it pushes out results. Taking results out flips none.
const FLIPS_PER_LOSS: f64 = 0.25;
/// With fewer survivors than this share, their order says nothing about a list that filled up again.
const SURVIVORS: f64 = 0.05;
const NEARLY_ALL: f64 = 0.9;

/// Counts over all queries.
#[derive(Debug, Default)]
pub struct Trace {
    /// Of the baseline's results, those that left.
    pub left: Ratio,
    /// The same, in the upper half of each list, which noise does not reach.
    pub left_from_top: Ratio,
    /// Of the results in both runs, those whose score is unchanged. Nothing unless both runs have scores.
    pub same_scores: Ratio,
    /// Of the pairs of such results, those that flipped.
    pub flipped: Ratio,
    /// Of the results that arrived, those that did not merely move up from below.
    intruders: Ratio,
    survivors: f64,
}

/// The upper half of the baseline's list.
pub fn upper_half(difference: &Difference) -> &[Outcome] {
    &difference.results[..difference.before.div_ceil(2)]
}

fn count(tests: impl Iterator<Item = bool>) -> Ratio {
    tests.map(|holds| Ratio::new(holds, 1)).sum()
}

impl Trace {
    pub fn of<'d>(differences: impl IntoIterator<Item = &'d Difference>, scored: bool) -> Self {
        let mut trace = Self::default();
        for difference in differences.into_iter().filter(|difference| difference.before > 0) {
            trace.left += count(difference.old().iter().map(|result| result.left));
            trace.left_from_top += count(upper_half(difference).iter().map(|result| result.left));
            let survivors: Vec<_> = difference.survivors().map(|(_, before, after)| (before, after)).collect();
            trace.survivors += survivors.len() as f64;
            if scored {
                trace.same_scores +=
                    count(survivors.iter().map(|(before, after)| same_score(before.score, after.score)));
            }
            for (at, (before, after)) in survivors.iter().enumerate() {
                let above = survivors[..at].iter().filter(|above| above.0.tier < before.tier);
                trace.flipped += count(above.map(|above| above.1.tier > after.tier));
            }
            let last_tier = survivors.iter().map(|(_, after)| after.tier).max();
            let last_score =
                difference.old().last().and_then(|last| last.before).map(|last| last.score).filter(|_| scored);
            let arrivals = difference.results.iter().filter(|result| result.arrived).filter_map(|result| result.after);
            trace.intruders += count(arrivals.map(|place| match last_tier {
                Some(last) => place.tier < last,
                None => last_score.is_none_or(|last| place.score > last),
            }));
        }
        trace
    }

    /// Whether the results in both runs keep their order, as far as the losses go.
    pub fn order_kept(&self) -> bool {
        self.flipped.value().unwrap_or(0.0) <= FLIPS_PER_LOSS * self.left.value().unwrap_or(0.0)
    }

    /// Whether the results in both runs keep their scores or, where there are none, their exact order.
    pub fn scores_kept(&self) -> bool {
        self.same_scores.value().map_or(self.flipped.part == 0.0, |share| share >= NEARLY_ALL)
    }

    /// Whether the candidate is the baseline with some results taken out, and the rest moved up.
    pub fn only_removed(&self) -> bool {
        let refilled =
            self.intruders.part <= INTRUDERS_PER_LOSS * self.left.part && self.survivors >= SURVIVORS * self.left.whole;
        self.left.part > 0.0 && self.order_kept() && (self.intruders.whole == 0.0 || refilled)
    }
}

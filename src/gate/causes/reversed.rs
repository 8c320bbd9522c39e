//! The order is upside down. That needs no broken BM25, so it has a test of its own.

use foldhash::HashSet;

use crate::gate::drift::RankPositions;
use crate::gate::lists::FIRST_PAGE;
use crate::stats::correlation::{chance_of_spearman, spearman};
use crate::stats::significance::Test;

pub const ID: &str = "reversed";
pub const MESSAGE: &str =
    "The order is upside down. Check the direction of the sort, and whether scores are distances.";
/// A list is upside down if it correlates with what it should be below this.
const UPSIDE_DOWN: f64 = -0.7;

/// Whether one query's list looks reversed.
#[derive(Debug, Clone, Default)]
pub struct Reversal {
    pub found: bool,
    /// How likely an order drawn at random would be to look so.
    by_chance: f64,
    /// How likely it would be to look as reversed as this one does.
    as_clearly_by_chance: Option<f64>,
}

impl Reversal {
    /// Looks at the candidate's own results: against the baseline or, for new results, against `sound` BM25's scores.
    pub fn of(baseline: &RankPositions, candidate: &RankPositions, sound: &[f64], depth: usize) -> Self {
        let [before, after] = [baseline, candidate].map(RankPositions::scores);
        // A document below `depth` is a candidate only for being high in the other run, so it would always look so.
        let returned = |depth| (0..after.len()).filter(move |&slot| candidate.in_top(slot, depth));
        let in_both = |depth| returned(depth).filter(|&slot| baseline.in_top(slot, depth)).collect::<Vec<_>>();
        let views = [
            (&before[..], in_both(FIRST_PAGE.min(depth))),
            (&before, in_both(depth)),
            (sound, returned(depth).collect()),
        ];
        let (mut reversal, looks) = (Self::default(), views.len() as f64);
        for (reference, slots) in views {
            let (after, reference): (Vec<_>, Vec<_>) =
                slots.into_iter().map(|slot| (after[slot], reference[slot])).unzip();
            let Some(correlation) = spearman(&after, &reference).filter(|_| after.len() >= 5) else { continue };
            reversal.by_chance += chance_of_spearman(UPSIDE_DOWN, after.len());
            if correlation < UPSIDE_DOWN {
                let levels = |values: &[f64]| values.iter().map(|value| value.to_bits()).collect::<HashSet<_>>().len();
                let chance = looks * chance_of_spearman(correlation, levels(&after).min(levels(&reference)));
                reversal.found = true;
                reversal.as_clearly_by_chance = Some(chance.min(reversal.as_clearly_by_chance.unwrap_or(1.0)));
            }
        }
        reversal
    }
}

/// Tests the upended `suspects` among so many `queries`. Many short lists that look reversed are
/// evidence, and so is a single long one. The effect is the share of suspects that do.
pub fn test(suspects: &[&Reversal], queries: usize) -> Option<Test> {
    let found = suspects.iter().filter(|reversal| reversal.found).count();
    let many = Test::of_count(found, &suspects.iter().map(|reversal| reversal.by_chance).collect::<Vec<_>>())?;
    let clearest = suspects.iter().filter_map(|reversal| reversal.as_clearly_by_chance).fold(1.0, f64::min);
    Some(Test {
        effect: found as f64 / suspects.len() as f64,
        p: (2.0 * many.p.min(clearest * queries as f64)).min(1.0),
    })
}

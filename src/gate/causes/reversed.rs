//! The order is upside down. That needs no broken BM25, so it has a test of its own.

use foldhash::HashSet;

use super::evidence::{Evidence, percent};
use super::{KnownCause, Standing, Suspect, pinned};
use crate::compare::FIRST_PAGE;
use crate::compare::difference::Difference;
use crate::gate::drift::RankPositions;
use crate::stats::correlation::{chance_of_spearman, spearman};
use crate::stats::mean;
use crate::stats::significance::Test;

const MESSAGE: &str = "The order is upside down. Check the direction of the sort, and whether scores are distances.";
/// Results are the farthest if they hold less than this share of the query's words that random ones would.
const OF_CHANCE: f64 = 0.7;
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

pub struct Reversed;

impl KnownCause for Reversed {
    fn id(&self) -> &'static str {
        "reversed"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        farthest_first(evidence).or_else(|| upside_down(evidence))
    }
}

/// Many short lists that look reversed are evidence, and so is a single long one.
fn upside_down(evidence: &Evidence) -> Option<Suspect> {
    let suspects = || evidence.upended.iter().map(|(_, reversal)| reversal);
    let (queries, upended) = (suspects().filter(|reversal| reversal.found).count(), evidence.upended.len());
    let many = Test::of_count(queries, &suspects().map(|reversal| reversal.by_chance).collect::<Vec<_>>())?;
    let clearest = suspects().filter_map(|reversal| reversal.as_clearly_by_chance).fold(1.0, f64::min);
    let p = 2.0 * many.p.min(clearest * evidence.compared.differences.len() as f64);
    // It stands beside other causes, so a false one is not hidden by a true one, and it is held to more.
    (p < 0.005).then(|| Suspect {
        message: format!(
            "{MESSAGE} Of the {upended} upended lists, {queries} run against their old order or against BM25."
        ),
        fit: queries as f64 / upended as f64,
        p,
        queries,
        standing: Standing::Separate,
        ..Suspect::default()
    })
}

/// From the far end of a large collection, the results are new ones that share less with the query than any would.
fn farthest_first(evidence: &Evidence) -> Option<Suspect> {
    let coverage = |each: &Difference| {
        let new = each.results.iter().filter(|result| result.after.is_some());
        Some((mean(new.filter_map(|result| Some(result.text.as_ref()?.coverage)))?, each.coverage_by_chance))
    };
    let all_new = evidence.compared.differences.iter().filter(|each| each.overlap == Some(0.0));
    let (found, by_chance): (Vec<_>, Vec<_>) = all_new.filter_map(coverage).unzip();
    let test = Test::paired(&found.iter().zip(&by_chance).map(|(found, chance)| found - chance).collect::<Vec<_>>())?;
    let (queries, share) = (found.len(), mean(found)? / mean(by_chance)?);
    (share < OF_CHANCE && !pinned::is_one_list(evidence) && 2 * queries > evidence.upended.len()).then(|| Suspect {
        message: format!(
            "{MESSAGE} The results are all new, and hold {} of the query's words that documents drawn at random would.",
            percent(share)
        ),
        fit: queries as f64 / evidence.upended.len().max(queries) as f64,
        p: test.p,
        queries,
        standing: Standing::Separate,
        ..Suspect::default()
    })
}

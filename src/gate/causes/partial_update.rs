//! Only some documents were scored anew.

use super::evidence::{Evidence, chance_of_all, percent};
use super::{KnownCause, Standing, Suspect};
use crate::compare::difference::{Difference, Outcome};

/// A document with a new score in one list must have one in this share of its others.
const EVERYWHERE: f64 = 0.9;
/// With fewer other lists than this, that cannot be told, and most scores must be unchanged instead.
const REPEATS: f64 = 20.0;
const MOST: f64 = 0.5;
/// At least this share of the results must keep its score, and of the queries have both kinds.
const SOME: f64 = 0.1;
const MIXED: f64 = 0.5;
/// A change below this share of the range of a list's scores is arithmetic on other hardware.
const MATERIAL: f64 = 0.01;

pub struct PartialUpdate;

impl KnownCause for PartialUpdate {
    fn id(&self) -> &'static str {
        "partial-update"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let same = evidence.trace.same_scores.value().filter(|&same| same >= SOME && !evidence.trace.only_removed())?;
        let elsewhere = evidence.marked_elsewhere(|result| result.survived().is_some(), Outcome::rescored);
        let (fit, reason) = match elsewhere.value().filter(|_| elsewhere.whole >= REPEATS) {
            Some(share) if share >= EVERYWHERE => {
                (share, format!(", and a document with a new score has one in {} of its other lists", percent(share)))
            }
            None if same >= MOST => (same, String::new()),
            _ => return None,
        };
        let mixed = evidence.queries.iter().filter(|each| {
            let mut kinds = each.survivors().map(|(result, ..)| result.rescored());
            let changed = each.results.iter().any(|result| result.rescored() || result.left);
            changed && kinds.any(|rescored| !rescored)
        });
        let queries = mixed.count();
        let rescored = evidence.queries.iter().filter(|each| rescored_materially(each)).count();
        (queries as f64 >= MIXED * evidence.queries.len() as f64 && rescored > 0).then(|| Suspect {
    message: format!(
        "Only some documents were scored anew: {} of the results in both runs keep their score exactly{reason}. Check for a re-indexing that stopped half way, or vectors from two models.",
        percent(same)
    ),
    fit,
    p: chance_of_all(rescored),
    queries,
    standing: Standing::Pattern,
    ..Suspect::default()
})
    }
}

/// A score that another result had is only a new order.
fn rescored_materially(each: &Difference) -> bool {
    let is_new = |score: f64| each.old().iter().all(|result| result.before.is_none_or(|place| place.score != score));
    let ends = [each.old().first(), each.old().last()].map(|end| Some(end?.before?.score));
    let range = ends[0].zip(ends[1]).map_or(0.0, |(top, bottom)| top - bottom);
    each.survivors().any(|(result, before, after)| {
        result.rescored() && (after.score - before.score).abs() >= MATERIAL * range && is_new(after.score)
    })
}

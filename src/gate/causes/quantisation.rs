//! Vectors are stored so coarsely that few different scores are left.

use foldhash::HashSet;

use super::evidence::Evidence;
use super::{KnownCause, Standing, Suspect};
use crate::compare::difference::{Difference, Outcome, Place};
use crate::stats::Ratio;
use crate::stats::significance::Test;

use super::forms::Form;
use crate::ranker::Broken;

const COARSE: &str = "Vectors are stored too coarsely. Check the quantisation, and whether the best candidates are scored again in full.";
/// All lists together must have no more than this share of the different scores that they had.
const FEW: f64 = 0.2;
/// Coarse vectors keep most of the order; at most this share of the survivors' pairs flips.
const FLIPPED: f64 = 0.4;

pub struct Quantisation;

impl KnownCause for Quantisation {
    fn id(&self) -> &'static str {
        "quantisation"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let distinct = |queries: &[&Difference], place: fn(&Outcome) -> Option<Place>| {
            let scores: Vec<_> = queries
                .iter()
                .flat_map(|each| &each.results)
                .filter_map(place)
                .map(|place| place.score.to_bits())
                .collect();
            Ratio::new(scores.iter().collect::<HashSet<_>>().len() as f64, scores.len() as f64)
        };
        let (before, after) =
            (distinct(&evidence.queries, |result| result.before), distinct(&evidence.queries, |result| result.after));
        let share = after.value()? / before.value()?;
        let by_query = |place| evidence.queries.iter().map(|each| distinct(&[each], place)).collect::<Vec<_>>();
        let (old, new) = (by_query(|result| result.before), by_query(|result| result.after));
        let holds = evidence.scored
            && share <= FEW
            && evidence.trace.flipped.value()? <= FLIPPED
            && evidence.looks_dense(evidence.alignment.baseline.served);
        let test = Test::between_rates(&new, &old).filter(|test| holds && test.effect < 0.0)?;
        Some(Suspect {
            message: format!(
                "{COARSE} The {} results have {} different scores, where they had {}.",
                after.whole, after.part, before.part
            ),
            fit: 1.0 - share,
            p: test.p,
            queries: new.iter().zip(&old).filter(|(new, old)| new.value() < old.value()).count(),
            // A sort by a field leaves few scores too.
            standing: Standing::Pattern,
            ..Suspect::default()
        })
    }

    fn forms(&self) -> &'static [Form] {
        &[Form { message: COARSE, broken: Broken::Binary }]
    }
}

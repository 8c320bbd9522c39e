//! Every score of a vector search moved, and no property of the texts explains it.

use foldhash::HashSet;

use super::evidence::{Evidence, chance_of_all, percent};
use super::{KnownCause, Standing, Suspect};
use crate::compare::difference::Outcome;
use crate::stats::Ratio;

/// At most this share of the scores may be as it was, under any id.
const UNCHANGED: f64 = 0.05;

pub struct Encoder;

impl KnownCause for Encoder {
    fn id(&self) -> &'static str {
        "encoder"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let runs = [evidence.alignment.baseline.served, evidence.alignment.candidate.served];
        let flipped = evidence.trace.flipped.value().filter(|_| evidence.scored && !evidence.trace.order_kept())?;
        let recurring = evidence.queries.iter().flat_map(|each| {
            let old: HashSet<_> =
                each.results.iter().filter_map(|result| Some(result.before?.score.to_bits())).collect();
            each.results
                .iter()
                .filter_map(move |result| Some(Ratio::new(old.contains(&result.after?.score.to_bits()), 1)))
        });
        let (recurring, queries) = (recurring.sum::<Ratio>().value()?, evidence.queries_with(Outcome::rescored));
        (recurring <= UNCHANGED && evidence.same_scale() && runs.iter().all(|run| evidence.looks_dense(run))).then(|| Suspect {
    message: format!(
        "Every score moved, {} of the pairs in both runs flipped, and no property of the texts explains it. Check that queries and documents are encoded as before: model, pooling, prompt and dimensions. Given as the baseline's ranker, production's model can tell the last three apart.",
        percent(flipped)
    ),
    fit: 1.0 - recurring,
    p: chance_of_all(queries),
    queries,
    standing: Standing::Remainder,
    ..Suspect::default()
})
    }
}

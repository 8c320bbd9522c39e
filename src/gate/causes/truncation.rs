//! Only the start of a document is read.

use super::evidence::{Evidence, percent};
use super::{KnownCause, Suspect};
use crate::stats::Ratio;
use crate::stats::significance::Test;

use super::bm25::{Bm25, Fault};
use super::forms::Form;
use crate::compare::difference::Difference;
use crate::ranker::Broken;

const LATE: &str =
    "Matches late in a document no longer count. Check limits on document length, and which fields are searched.";
/// In this share of the pairs of a rescored and an unchanged result, the rescored one must be the longer.
const LONGER: f64 = 0.95;

pub struct Truncation;

impl KnownCause for Truncation {
    fn id(&self) -> &'static str {
        "truncation"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        // Where the short documents keep their scores, the limit shows directly.
        let rescored_is_longer = |each: &&Difference| {
            let (rescored, kept): (Vec<_>, Vec<_>) = each
                .survivors()
                .filter_map(|(result, ..)| Some((result.rescored(), result.text.as_ref()?.length)))
                .partition(|(rescored, _)| *rescored);
            let pairs =
                rescored.iter().flat_map(|(_, long)| kept.iter().map(move |(_, short)| Ratio::new(long > short, 1)));
            pairs.sum::<Ratio>().value()
        };
        let shares: Vec<_> =
            evidence.queries.iter().filter(|_| evidence.scored).filter_map(rescored_is_longer).collect();
        let test = Test::paired(&shares.iter().map(|share| share - 0.5).collect::<Vec<_>>())?;
        let fit = test.effect + 0.5;
        (fit >= LONGER).then(|| Suspect {
    message: format!("{LATE} Only long documents have new scores: a rescored result is longer than an unchanged one in {} of pairs.", percent(fit)),
    fit,
    p: test.p,
    queries: shares.iter().filter(|&&share| share >= LONGER).count(),
    ..Suspect::default()
})
    }

    fn faults(&self) -> &'static [Fault] {
        const {
            &[
                Fault::of_input(LATE, Bm25 { reads: 0.125, ..Bm25::SOUND }),
                Fault::of_input(LATE, Bm25 { reads: 0.25, ..Bm25::SOUND }),
                Fault::of_input(LATE, Bm25 { reads: 0.5, ..Bm25::SOUND }),
                Fault::of_input(LATE, Bm25 { reads: 1.0, ..Bm25::SOUND }),
            ]
        }
    }

    fn forms(&self) -> &'static [Form] {
        &[
            Form { message: LATE, broken: Broken::DocumentCut(12) },
            Form { message: LATE, broken: Broken::DocumentCut(24) },
            Form { message: LATE, broken: Broken::DocumentCut(48) },
            Form { message: LATE, broken: Broken::DocumentCut(96) },
        ]
    }
}

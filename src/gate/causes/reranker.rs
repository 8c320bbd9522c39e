//! The re-ranker no longer runs, so the order is the first stage's.

use super::evidence::Evidence;
use super::{KnownCause, Suspect};
use crate::data::Run;
use crate::gate::{Check, lists};
use crate::stats::significance::Test;

/// It must be so for this share of the changed queries.
const LEAST_FIT: f64 = 0.5;
/// The chance of that order for a list that is just long enough to count.
const BY_CHANCE: f64 = 0.02;

pub struct Reranker;

impl KnownCause for Reranker {
    fn id(&self) -> &'static str {
        "reranker"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        evidence.grave(Check::Reranker)?;
        let (all, first_stages) = (&evidence.compared.differences, &evidence.alignment.study.other_runs);
        let fell_back =
            |first: &Run| all.iter().filter(|each| lists::fell_back(&each.query, evidence.alignment, first)).count();
        let (queries, first) =
            first_stages.iter().map(|first| (fell_back(first), first)).max_by_key(|found| found.0)?;
        let changed =
            all.iter().filter(|each| each.changed() && each.after >= lists::TELLING_LENGTH).count().max(queries);
        let fit = Some(queries as f64 / changed as f64).filter(|&fit| fit >= LEAST_FIT)?;
        Some(Suspect {
            message: format!(
                "The order is that of {}, the first stage, in {queries} of the {changed} changed queries. Check that the re-ranker runs, and does not time out.",
                first.name
            ),
            fit,
            p: Test::of_count(queries, &vec![BY_CHANCE; changed])?.p * first_stages.len() as f64,
            queries,
            ..Suspect::default()
        })
    }
}

//! The first page repeats ids or texts.

use super::evidence::{Evidence, chance_of_all, percent};
use super::{KnownCause, Standing, Suspect};
use crate::gate::Check;

pub struct Duplicates;

impl KnownCause for Duplicates {
    fn id(&self) -> &'static str {
        "duplicates"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let queries = evidence.grave(Check::Duplicates)?.queries.len();
        let [before, after] = evidence.compared.changes.duplicates.map(percent);
        let (what, check) = match evidence.alignment.candidate.served.repeating.len() * 2 > queries {
            true => ("the id", "Check joins, and how the lists of several indexes or retrievers are merged."),
            false => (
                "the text",
                "Check whether documents were ingested twice under new ids, and any collapsing of results.",
            ),
        };
        Some(Suspect {
            message: format!(
                "Results repeat {what} of one above them: {after} of the first page, against {before} before. {check}"
            ),
            fit: 1.0,
            p: chance_of_all(queries),
            queries,
            standing: Standing::Separate,
            ..Suspect::default()
        })
    }
}

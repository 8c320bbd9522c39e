//! The documents with one value, or in one range, are gone, or have come back.

use super::evidence::{Evidence, percent};
use super::{KnownCause, Suspect, pinned};
use crate::compare::difference::Outcome;
use crate::compare::traits::Shared;
use crate::stats::Ratio;

/// This share of the results that only one run has must have the value.
const OF_MOVED: f64 = 0.8;
/// Of the results that have it, this share must be such results.
const OF_HOLDERS: f64 = 0.95;
/// The results of fewer queries share a value by their subject.
const QUERIES: usize = 3;
/// A filter reorders nothing; this share of the survivors' pairs may flip as the statistics change.
const FLIPPED: f64 = 0.02;

pub struct Filter;

impl KnownCause for Filter {
    fn id(&self) -> &'static str {
        "filter"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let (compared, trace) = (evidence.compared, &evidence.trace);
        let in_order =
            trace.flipped.value().is_none_or(|share| share <= FLIPPED) && pinned::everywhere(evidence).is_none();
        let added = compared
            .traits_of_left
            .iter()
            .filter(|_| trace.only_removed())
            .filter_map(|shared| examine(evidence, shared, false));
        let lost =
            compared.traits_of_arrived.iter().filter(|_| in_order).filter_map(|shared| examine(evidence, shared, true));
        added.chain(lost).rev().max_by(|a, b| a.fit.total_cmp(&b.fit))
    }
}

/// Whether the results with this trait, and few others, `arrived` or else left.
fn examine(evidence: &Evidence, shared: &Shared, arrived: bool) -> Option<Suspect> {
    let (field, holds) = (shared.field.as_ref()?, |result: &Outcome| shared.holders.contains(&result.doc));
    let moved = |result: &Outcome| if arrived { result.arrived } else { result.left };
    let in_filtered_run = |result: &Outcome| if arrived { result.before } else { result.after }.is_some();
    let results = || evidence.queries.iter().flat_map(|each| &each.results);
    let of_moved = results().filter(|result| moved(result)).map(|result| Ratio::new(holds(result), 1)).sum::<Ratio>();
    let unfiltered = results().filter(|result| in_filtered_run(result) && holds(result)).count();
    let (share, of_holders) = (of_moved.value()?, of_moved.part / (of_moved.part + unfiltered as f64));
    let queries =
        evidence.queries.iter().filter(|each| each.results.iter().any(|result| moved(result) && holds(result))).count();
    let (value, usual, share_shown) = (&shared.value, percent(shared.usual), percent(share));
    (share >= OF_MOVED && of_holders >= OF_HOLDERS && queries >= QUERIES).then(|| Suspect {
        message: match arrived {
            true => format!("Documents whose {field} is {value} are no longer kept out: the baseline had next to none, and they are {share_shown} of the results that arrived. Check the filters."),
            false => format!("Documents whose {field} is {value} are gone: they were {usual} of the baseline's documents, and are {share_shown} of the results that left. Check the filters."),
        },
        fit: of_holders * share,
        p: shared.p,
        queries,
        field: Some(field.clone()),
        value: Some(value.clone()),
        ..Suspect::default()
    })
}

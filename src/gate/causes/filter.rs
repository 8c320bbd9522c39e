//! The documents with one value, or in one range, are gone.

use super::evidence::{Evidence, percent};
use super::{KnownCause, Suspect};
use crate::compare::difference::Outcome;
use crate::compare::traits::Shared;
use crate::stats::Ratio;

/// This share of the results that left must have the value.
const OF_LEFT: f64 = 0.8;
/// Of the results that have it, this share must have left.
const OF_HOLDERS: f64 = 0.95;
/// The results of fewer queries share a value by their subject.
const QUERIES: usize = 3;

pub struct Filter;

impl KnownCause for Filter {
    fn id(&self) -> &'static str {
        "filter"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let examine = |shared: &Shared| {
            let (field, holds) = (shared.field.as_ref()?, |result: &Outcome| shared.holders.contains(&result.doc));
            let of_left =
                evidence.old().filter(|result| result.left).map(|result| Ratio::new(holds(result), 1)).sum::<Ratio>();
            let returned = evidence
                .queries
                .iter()
                .flat_map(|each| &each.results)
                .filter(|result| result.after.is_some() && holds(result));
            let of_holders = of_left.part / (of_left.part + returned.count() as f64);
            let queries = evidence.queries_with(|result| result.left && holds(result));
            (of_left.value()? >= OF_LEFT && of_holders >= OF_HOLDERS && queries >= QUERIES).then(|| Suspect {
        message: format!(
            "Documents whose {field} is {} are gone: they were {} of the baseline's documents, and are {} of the results that left. Check the filters.",
            shared.value,
            percent(shared.usual),
            percent(of_left.value())
        ),
        fit: of_holders * of_left.value().unwrap_or(0.0),
        p: shared.p,
        queries,
        field: Some(field.clone()),
        value: Some(shared.value.clone()),
        ..Suspect::default()
    })
        };
        let traits = evidence.compared.traits_of_left.iter().filter(|_| evidence.trace.only_removed());
        traits.rev().filter_map(examine).max_by(|a, b| a.fit.total_cmp(&b.fit))
    }
}

//! A number, a date or a facet counts for more or less, or sorts the list.

use super::evidence::{Evidence, percent};
use super::{KnownCause, Suspect};
use crate::compare::signals::SignalKind;

/// If only its weight changed, no pair can flip the other way. Its correlates reach about 0.6.
const LEAST_FIT: f64 = 0.75;

pub struct Attribute;

impl KnownCause for Attribute {
    fn id(&self) -> &'static str {
        "attribute"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        // A filter on an attribute flips pairs with it too.
        let pull = evidence
            .strongest(&[SignalKind::Attribute, SignalKind::Facet])
            .filter(|_| !evidence.trace.only_removed())?;
        let (name, signal) = (&pull.signal.name, pull.signal);
        let winner = match (signal.kind, pull.net > 0.0) {
            (SignalKind::Facet, true) => "has it",
            (SignalKind::Facet, false) => "lacks it",
            (_, true) => "has the higher value",
            (_, false) => "has the lower value",
        };
        (pull.net.abs() >= LEAST_FIT).then(|| Suspect {
    message: format!("The weight of {name} changed: in {} of the flipped pairs, the new winner {winner}. Check boosts, function scores and the sort.", percent(pull.share)),
    fit: pull.net.abs(),
    p: pull.p,
    queries: pull.queries,
    field: signal.field.clone(),
    value: signal.value.clone(),
    ..Suspect::default()
})
    }
}

//! A number, a date or a facet counts for more or less, or sorts the list.

use super::evidence::{Evidence, percent};
use super::{KnownCause, Standing, Suspect, pinned};
use crate::compare::signals::SignalKind;

/// If only its weight changed, no pair can flip the other way. Its correlates reach about 0.6.
const LEAST_FIT: f64 = 0.75;
/// It is enough that it decides most flips, if no more than a few strays go the other way.
const MOST: f64 = 0.5;
const STRAYS: f64 = 0.01;

pub struct Attribute;

impl KnownCause for Attribute {
    fn id(&self) -> &'static str {
        "attribute"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        // A filter, added or lost, flips pairs with its attribute too, but scores nothing anew.
        let nothing_rescored = evidence.trace.scores_kept() && evidence.trace.flipped.part == 0.0;
        if nothing_rescored || pinned::everywhere(evidence).is_some() {
            return None;
        }
        let pull = evidence.strongest(&[SignalKind::Attribute, SignalKind::Facet])?;
        let against = pull.share - pull.net.abs();
        let (name, signal) = (&pull.signal.name, pull.signal);
        // A value that loses may have been demoted, or another that is too rare to be a signal may have been boosted.
        let value_loses = signal.kind == SignalKind::Facet && pull.net < 0.0;
        let what = match signal.field.as_ref().filter(|_| value_loses) {
            Some(field) => format!("some value of {field}"),
            None => name.clone(),
        };
        let winner = match signal.kind {
            _ if value_loses => format!("lacks {name}"),
            SignalKind::Facet => "has it".to_owned(),
            _ => format!("has the {} value", if pull.net > 0.0 { "higher" } else { "lower" }),
        };
        let share = percent(pull.share);
        let moved = if value_loses {
            "changed"
        } else if pull.net > 0.0 {
            "rose"
        } else {
            "fell"
        };
        let found = format!("The weight of {what} {moved}: in {share} of the flipped pairs, the new winner {winner}.");
        (pull.net.abs() >= LEAST_FIT || pull.share >= MOST && against <= STRAYS).then(|| Suspect {
            message: found + " Check boosts, function scores and the sort.",
            fit: pull.net.abs(),
            p: pull.p,
            queries: pull.queries,
            standing: if evidence.trace.only_removed() { Standing::Pattern } else { Standing::Mechanism },
            field: signal.field.clone(),
            value: signal.value.clone().filter(|_| !value_loses),
            ..Suspect::default()
        })
    }
}

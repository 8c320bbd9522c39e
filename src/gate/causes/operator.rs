//! Every query term is now required, or is no longer.

use super::evidence::{Evidence, chance_of_all, percent};
use super::{KnownCause, Suspect};
use crate::compare::difference::Outcome;
use crate::stats::Ratio;

/// The narrow run must lack this share of the wide run's partial matches. Synonyms and corrections keep some.
const PARTIAL_GONE: f64 = 0.8;
/// Requiring every term removes no result that has them all, but for the engine's other analysis.
const COMPLETE_GONE: f64 = 0.2;
/// The survivors keep their order; this share of their pairs may flip.
const FLIPPED: f64 = 0.1;

pub struct Operator;

impl KnownCause for Operator {
    fn id(&self) -> &'static str {
        "operator"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        if evidence.trace.flipped.value().is_some_and(|share| share > FLIPPED) {
            return None;
        }
        let narrower = narrowing(evidence, |result| result.before.map(|_| result.left));
        let wider = narrowing(evidence, |result| result.after.map(|_| result.arrived));
        let (found, verb, what) = match (narrower, wider) {
            (Some(found), None) => (found, "left", "Every query term is now required."),
            (None, Some(found)) => (found, "are new", "A result no longer needs every query term."),
            _ => return None,
        };
        Some(Suspect {
            message: format!(
                "{what} Of the results that lack a term {} {verb}, and of those that have all {}. Check the default operator and minimum_should_match.",
                percent(found.partial),
                percent(found.complete)
            ),
            fit: found.partial - found.complete,
            p: 2.0 * chance_of_all(found.queries),
            queries: found.queries,
            ..Suspect::default()
        })
    }
}

/// The shares of one run's results that the other lacks.
struct Narrowing {
    partial: f64,
    complete: f64,
    queries: usize,
}

/// `only_here` is `None` for a result that is not in the wide run, and else says whether the narrow run lacks it.
fn narrowing(evidence: &Evidence, only_here: fn(&Outcome) -> Option<bool>) -> Option<Narrowing> {
    let (mut partial, mut complete, mut queries) = (Ratio::default(), Ratio::default(), 0);
    let (mut wide, mut narrow) = (0, 0);
    for each in &evidence.queries {
        let mut lost_partial = false;
        for result in &each.results {
            let Some(only_here) = only_here(result) else {
                narrow += 1;
                continue;
            };
            (wide, narrow) = (wide + 1, narrow + usize::from(!only_here));
            let Some(text) = &result.text else { continue };
            let has_all = text.complete && !each.unknown_words;
            *(if has_all { &mut complete } else { &mut partial }) += Ratio::new(only_here, 1);
            lost_partial |= only_here && !has_all;
        }
        queries += usize::from(lost_partial);
    }
    let (partial, complete) = (partial.value()?, complete.value().unwrap_or(0.0));
    let has_complete = evidence.queries.iter().any(|each| each.survivors().next().is_some());
    (has_complete && 5 * narrow < 4 * wide && partial >= PARTIAL_GONE && complete <= COMPLETE_GONE)
        .then_some(Narrowing { partial, complete, queries })
}

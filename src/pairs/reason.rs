//! Why an axiom prefers one document of a pair: the values that decided, and those that had to be alike.

use crate::axiom::measure::{Column, Measure};
use crate::axiom::rule::{Test, Win};
use crate::axiom::{Margin, Measured, Pair, QueryMatch};
use crate::data::record;

/// How many terms' counts a reason gives.
const TERMS: usize = 6;
/// Values that differ by less than this share of the larger are what the relaxed form calls the same.
pub const NEAR_TIE: f64 = Margin::SIMILAR.relative;

/// The values behind a verdict. It displays and serialises as words, such as "5 matches against 2, at 61 and 58 terms".
#[derive(Debug, Clone)]
pub struct Reason {
    pub(crate) decisive: Option<Difference>,
    pub(crate) alike: Vec<Values>,
}

/// A measure's value for both documents.
#[derive(Debug, Clone)]
pub struct Values {
    pub measure: Measure,
    pub preferred: f64,
    pub other: f64,
}

#[derive(Debug, Clone)]
pub enum Difference {
    Values(Values),
    /// A field's values, as the documents have them.
    Field {
        name: String,
        preferred: String,
        other: String,
    },
    Counts(Vec<TermCounts>),
    /// The expression that combines other axioms.
    Combination(String),
}

#[derive(Debug, Clone)]
pub struct TermCounts {
    pub word: String,
    pub preferred: u32,
    pub other: u32,
}

impl Reason {
    /// Whether so little decided that the pair is a poor example of the axiom.
    pub(crate) fn is_near_tie(&self) -> bool {
        matches!(self.decisive, Some(Difference::Values(Values { preferred, other, .. }))
            if (preferred - other).abs() < NEAR_TIE * preferred.abs().max(other.abs()))
    }

    /// `pair` has the preferred document first.
    pub(crate) fn of(measured: &Measured, axiom: usize, pair: Pair) -> Self {
        let (candidates, axiom) = (measured.candidates, &measured.compiled.axioms[axiom]);
        let rule = axiom.rule(measured.compiled.form);
        let [preferred, other] = pair.map(|slot| &candidates.documents[slot as usize]);
        let counts = |terms: &[usize]| {
            let differing = terms.iter().filter(|&&term| preferred.counts[term] != other.counts[term]);
            let of_term = |&term: &usize| TermCounts {
                word: candidates.query.terms[term].form.clone(),
                preferred: preferred.counts[term],
                other: other.counts[term],
            };
            Difference::Counts(differing.take(TERMS).map(of_term).collect())
        };
        let values = |measure: &Measure, column: &Column| {
            let [preferred, other] = pair.map(|slot| column.of(slot)[0]);
            Values { measure: measure.clone(), preferred, other }
        };
        let difference = |measure: &Measure| {
            let column = measured.column(measure)?;
            let [ours, theirs] = pair.map(|slot| column.of(slot));
            if ours.iter().zip(theirs).all(|(a, b)| a == b || (a - b).abs() <= column.tolerance) {
                return None;
            }
            Some(match (&column.terms, measure) {
                (Some(terms), _) => counts(terms),
                (None, Measure::Field { name, .. }) => {
                    let stored =
                        |found: &QueryMatch| found.field(name).map(record::text).unwrap_or_default().into_owned();
                    Difference::Field { name: name.clone(), preferred: stored(preferred), other: stored(other) }
                }
                (None, _) => Difference::Values(values(measure, column)),
            })
        };

        let mut alike = Vec::new();
        let decisive = match &rule.win {
            Win::Prefer(preferences) => preferences.iter().find_map(|preference| difference(&preference.measure)),
            Win::Procedure(_) => {
                alike.push(Values {
                    measure: Measure::LENGTH,
                    preferred: preferred.length().into(),
                    other: other.length().into(),
                });
                Some(counts(&Vec::from_iter(0..preferred.counts.len())))
            }
            Win::Combine(_) => Some(Difference::Combination(axiom.wording.relaxed.clone())),
        };
        for condition in rule.when.iter().filter(|condition| matches!(condition.test, Test::Close(_))) {
            if let Some(column) = measured.column(&condition.measure).filter(|column| column.terms.is_none()) {
                alike.push(values(&condition.measure, column));
            }
        }
        Self { decisive, alike }
    }
}

//! A feature of a learning-to-rank model went missing, or counts for more or less.

use super::evidence::{Evidence, percent};
use super::{KnownCause, Standing, Suspect};

/// Influence that one feature gains, others lose. It must account for this share of all that moved.
const LEAST_FIT: f64 = 0.5;

pub struct Feature;

impl KnownCause for Feature {
    fn id(&self) -> &'static str {
        "feature"
    }

    fn needs_texts(&self) -> bool {
        false
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let changes = &evidence.compared.changes.features;
        let first = changes.first()?;
        let (name, field) = (&first.feature, Some(first.feature.clone()));
        if first.went_missing && first.read {
            let [before, after] = first.missing.map(percent);
            return Some(Suspect {
                message: format!(
                    "The feature {name} went missing: it is blank, 0 or one fixed value in {after} of the rows, against {before} before. Check what computes and logs it."
                ),
                fit: first.lost(),
                p: first.missing_p?,
                queries: first.queries_missing,
                standing: Standing::Separate,
                field,
                ..Suspect::default()
            });
        }
        let fit = 2.0 * first.rise().abs() / changes.iter().map(|change| change.rise().abs()).sum::<f64>();
        let [before, after] = first.influence?.map(percent);
        let values = first
            .differs
            .filter(|&share| share > 0.0)
            .map(|share| format!(", and its value differs in {} of the rows", percent(share)));
        // If the rows changed and this feature's values did not, it only stands in for the one at fault.
        let is_its_own =
            values.is_some() || changes.iter().all(|change| change.differs.is_none_or(|share| share == 0.0));
        (first.influence_changed && fit >= LEAST_FIT && is_its_own).then_some(Suspect {
            message: format!("The influence of the feature {name} went from {before} to {after}{}. Check its values and the model's training.", values.unwrap_or_default()),
            fit: fit.min(1.0),
            p: first.influence_p?,
            queries: evidence.moved,
            standing: Standing::Pattern,
            field,
            ..Suspect::default()
        })
    }
}

//! Vectors are no longer of length 1, so each document's scores are multiplied by a number of its own.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::evidence::{Evidence, percent};
use super::forms::Form;
use super::{KnownCause, Standing, Suspect};
use crate::compare::difference::{Difference, Outcome};
use crate::ranker::Broken;
use crate::stats::correlation::{residual, spearman};
use crate::stats::significance::Test;
use crate::stats::{Ratio, mean};

const UNNORMALISED: &str =
    "Vectors are no longer of length 1. Check that they are normalised, and the index's metric: cosine or dot product.";
/// The factors of two queries must agree this well. Another pooling reaches about 0.8.
const LEAST_FIT: f64 = 0.98;
/// They must differ between documents by this much, as a logarithm, to be more than rounding.
const SPREAD: f64 = 0.005;
/// A mean of more tokens is shorter, so the factors fall with length by at least this correlation.
const WITH_LENGTH: f64 = -0.4;

pub struct Normalisation;

impl KnownCause for Normalisation {
    fn id(&self) -> &'static str {
        "normalisation"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        if !evidence.scored
            || evidence.scores_mostly_kept()
            || !evidence.looks_dense(evidence.alignment.baseline.served)
        {
            return None;
        }
        let found = match across_queries(evidence) {
            Some(found) if found.fit < LEAST_FIT => return None,
            Some(found) if found.p < 1e-3 => found,
            found => beyond_cosines(evidence).or(found)?,
        };
        // A boost by an attribute is such a factor too, and says more.
        Some(Suspect { standing: Standing::Pattern, ..found })
    }

    fn forms(&self) -> &'static [Form] {
        &[Form { message: UNNORMALISED, broken: Broken::Unnormalised }]
    }
}

/// The logarithm of each survivor's new score over its old one.
fn factors(each: &Difference) -> impl Iterator<Item = (&Outcome, f64)> {
    let same_sign = each.survivors().filter(|(_, before, after)| before.score * after.score > 0.0);
    same_sign.map(|(result, before, after)| (result, (after.score / before.score).ln()))
}

/// How well a document's factor in one list agrees with its factor in another. `None` if no two lists share two documents.
fn across_queries(evidence: &Evidence) -> Option<Suspect> {
    let (mut first_seen, mut shared) = (HashMap::default(), BTreeMap::<_, (Vec<f64>, Vec<f64>)>::new());
    for (at, each) in evidence.queries.iter().enumerate() {
        for (result, factor) in factors(each) {
            let &mut (first, earlier) = first_seen.entry(&result.doc).or_insert((at, factor));
            if first != at {
                shared.entry((first, at)).or_default().extend([(earlier, factor)]);
            }
        }
    }
    shared.retain(|_, factors| factors.0.len() > 1);
    // Each query has a factor of its own, which centring takes out.
    let (mut alike, mut unlike, mut freedom) = (0.0, 0.0, 0);
    for (first, second) in shared.values() {
        for (x, y) in residual(first, &[]).into_iter().zip(residual(second, &[])) {
            (alike, unlike) = (alike + (x + y).powi(2), unlike + (x - y).powi(2));
        }
        freedom += first.len() - 1;
    }
    let test = Test::of_variances(alike, unlike, freedom).filter(|_| (alike / freedom as f64).sqrt() >= SPREAD)?;
    let fit = (alike - unlike) / (alike + unlike);
    Some(Suspect {
        message: format!(
            "{UNNORMALISED} A document's scores changed by one factor in all its lists: the factors correlate at {fit:.3}."
        ),
        fit,
        p: test.p,
        queries: shared.keys().flat_map(|&(a, b)| [a, b]).collect::<HashSet<_>>().len(),
        ..Suspect::default()
    })
}

/// Where documents are seldom ranked twice: the scores outgrew 1, and short documents' most.
fn beyond_cosines(evidence: &Evidence) -> Option<Suspect> {
    let results = || evidence.queries.iter().flat_map(|each| &each.results);
    let were_cosines = results().filter_map(|result| result.before).all(|place| place.score.abs() <= 1.001);
    let beyond =
        results().filter_map(|result| Some(Ratio::new(result.after?.score > 1.001, 1))).sum::<Ratio>().value()?;
    let with_length = |each: &&Difference| {
        let (factors, lengths): (Vec<_>, Vec<_>) =
            factors(each).filter_map(|(result, factor)| Some((factor, result.text.as_ref()?.length))).unzip();
        spearman(&factors, &lengths)
    };
    let correlations: Vec<_> = evidence.queries.iter().filter_map(with_length).collect();
    let (correlation, test) = (mean(correlations.iter().copied())?, Test::paired(&correlations)?);
    (were_cosines && beyond > 0.5 && correlation <= WITH_LENGTH).then(|| Suspect {
        message: format!(
            "{UNNORMALISED} No score was above 1, and now {} are; short documents gained most, with a correlation of {:.2}.",
            percent(beyond),
            -correlation
        ),
        fit: -correlation,
        p: test.p,
        queries: correlations.iter().filter(|&&each| each < 0.0).count(),
        ..Suspect::default()
    })
}

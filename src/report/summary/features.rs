//! An explanation by features, and what changed among features, in sentences.

use crate::compare::features::FeatureChange;
use crate::explain::features::{FeatureExplanation, FeatureWeight};
use crate::report::wording::{listed, percent};

fn named<'a>(features: impl IntoIterator<Item = &'a FeatureWeight>, count: usize) -> String {
    listed(features.into_iter().take(count).map(|own| format!("{} ({:+.4})", own.feature, own.weight)))
}

pub fn sentences(explanation: &FeatureExplanation) -> Vec<String> {
    let (found, ranker) = (&explanation.finding, &explanation.ranker);
    let (score, baseline) = (found.score.unwrap_or_default(), found.baseline_score.unwrap_or_default());
    let side = |sign: f64, words: &str| {
        let named = named(found.features.iter().filter(|own| sign * own.weight > 0.0), 3);
        (!named.is_empty()).then(|| format!("{words} {named}."))
    };
    let mut sentences = match (&explanation.query, &explanation.docs[..], &found.subset) {
        (None, ..) => {
            let largest = found.features.iter().take(3).map(|own| format!("{} ({:.4})", own.feature, own.weight));
            vec![Some(format!(
                "Over all queries, {ranker} moves documents against each other most by {}.",
                listed(largest)
            ))]
        }
        (Some(query), _, Some(_)) if found.features.is_empty() => {
            vec![Some(format!("For query {query}, no feature alone gives any of {ranker}'s order. Try --method shap."))]
        }
        (Some(query), _, Some(subset)) => vec![
            Some(format!(
                "For query {query}, {ranker}'s order from {} alone has a τ of {:.2} with its whole order, against {:.2} for as many random features.",
                listed(found.features.iter().map(|own| &own.feature)),
                subset.validity,
                subset.random_validity
            )),
            Some(format!(
                "From all the others it has {:.2}, against {:.2}.",
                0.0 - subset.completeness,
                0.0 - subset.random_completeness
            )),
        ],
        (Some(query), [doc], _) => vec![
            Some(format!("For query {query}, {ranker} scores {doc} at {score:.4}, against a mean of {baseline:.4}.")),
            side(1.0, "It is raised most by"),
            side(-1.0, "It is lowered most by"),
        ],
        (Some(query), [first, second], _) => vec![
            Some(format!("For query {query}, {ranker} scores {first} at {score:.4} and {second} at {baseline:.4}.")),
            side(1.0, &format!("Most for {first} are")),
            side(-1.0, &format!("Most for {second} are")),
        ],
        (Some(query), ..) => {
            vec![side(1.0, &format!("For query {query}, {ranker}'s order of the list comes most from"))]
        }
    };
    sentences.push(explanation.other_ranker.map(|agreement| {
        format!(
            "The model orders only {} of the pairs as the run does, so this explains the model and not the run.",
            percent(agreement)
        )
    }));
    sentences.into_iter().flatten().collect()
}

/// Names the features that went missing, if any did.
pub fn missing(changes: &[FeatureChange]) -> Option<String> {
    let lost: Vec<_> = changes.iter().filter(|change| change.went_missing).collect();
    let described = |own: &&FeatureChange| {
        let unread = if own.read { "" } else { "; the model does not read it" };
        format!(
            "{} (in {} of the rows, against {} before{unread})",
            own.feature,
            percent(own.missing[1]),
            percent(own.missing[0])
        )
    };
    let more = lost.len().checked_sub(3).filter(|&more| more > 0).map(|more| format!("{more} more"));
    (!lost.is_empty())
        .then(|| format!("Values went missing for {}.", listed(lost.iter().take(3).map(described).chain(more))))
}

/// Names those whose influence changed most.
pub fn influence(changes: &[FeatureChange]) -> Option<String> {
    let mut changed: Vec<_> = changes.iter().filter(|change| change.influence_changed).collect();
    changed.sort_by(|a, b| b.rise().abs().total_cmp(&a.rise().abs()));
    let described = |own: &&FeatureChange| {
        own.influence.map(|[before, after]| format!("{} ({} to {})", own.feature, percent(before), percent(after)))
    };
    (!changed.is_empty())
        .then(|| format!("Influence changed most for {}.", listed(changed.iter().take(3).filter_map(described))))
}

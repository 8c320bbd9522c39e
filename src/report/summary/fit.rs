//! A fitted model, in sentences.

use crate::fit::Fitted;
use crate::report::wording::{counted, listed, percent};

pub fn sentences(fitted: &Fitted) -> Vec<String> {
    let (test, curves) = (&fitted.held_out, counted(fitted.curves.len(), "curve"));
    let parts =
        if fitted.pairs.is_empty() { curves } else { format!("{curves} and {}", counted(fitted.pairs.len(), "pair")) };
    let (queries, interval) =
        (counted(test.by_query.len(), "query"), test.interval.map(|[low, high]| format!(" ({low:.2} to {high:.2})")));
    let figure = format!("{:.3}{}", test.mean, interval.unwrap_or_default());
    let mut sentences = vec![match &fitted.imitates {
        Some(run) => {
            let least = (100.0 * test.by_query.values().copied().fold(1.0, f64::min)).round() / 100.0 + 0.0;
            format!(
                "A model of {parts} imitates {run}. Fitted without {queries}, it has a Kendall's τ of {figure} on them, and of {least:.2} on the worst."
            )
        }
        None => format!(
            "A model of {parts} is fitted to the labels. Fitted without {queries}, it has an nDCG@10 of {figure} on them, against {:.3} for a random order.",
            test.random
        ),
    }];
    if !test.beats_random {
        sentences.push("That cannot be told from a random order, so do not rely on its curves.".to_owned());
        return sentences;
    }
    let largest =
        fitted.curves.iter().take(3).map(|curve| format!("{} ({})", curve.feature, percent(curve.importance)));
    sentences.push(format!("It rests most on {}.", listed(largest)));
    if let Some(pair) = fitted.pairs.first() {
        sentences.push(match test.gain_of_pairs.filter(|gain| gain.is_gain()) {
            Some(gain) => format!(
                "Its pairs add {:.3}, and the largest is {} with {}.",
                gain.difference, pair.features[0], pair.features[1]
            ),
            None => "Its pairs are not shown to add anything.".to_owned(),
        });
    }
    sentences
}

//! Lays out a dataset's instances with a ranker's scores: what was done to the texts, and how the ranker took it.

use super::page::Page;
use crate::probe::ScoredInstance;

/// How the first text came about, by an instance's origin.
const ORIGINS: &[(&str, &str)] = &[
    ("insert-term", "The first text has a query term inserted."),
    ("delete-term", "The second text has a query term deleted."),
    ("insert-missing-term", "The first text has a query term inserted that it lacked."),
    ("insert-fillers", "The second text has unrelated words inserted."),
    ("repeat", "The first text is the second, repeated."),
    ("append-only-term", "The first text ends with one more of the only query term that it holds."),
    ("replace-by-term", "The first text has a query term in place of another word."),
    ("replace-twice", "The first text has a query term in place of one other word, and the third in place of two."),
    ("replace-repeat-by-missing", "The first text has a missing query term in place of a repeated one."),
    ("exchange-terms", "The counts of two query terms are exchanged, and the first text has more of the rarer."),
    ("make-neighbours", "The first text has two query terms moved next to each other, stop words aside."),
    ("manipulated", "The first text is the second after the edit that the probe is named for."),
    ("matched", "The first text has more of what the probe names first, and as much of what it names last."),
    ("position-bias", "The sentence with the most query terms opens the first text, and ends the second."),
    ("brevity-bias", "The first text is the sentence with the most query terms. The second adds those without any."),
    ("repetition-bias", "The first text repeats a query term, and the second has only its first mention."),
    ("literal-bias", "The first text has a query term, and the second the nearest other word."),
];

/// The scores, with as many decimals as it takes to show the largest difference between them.
fn scores(scores: &[f64], tied: bool) -> Vec<String> {
    let written = |decimals: usize| Vec::from_iter(scores.iter().map(|score| format!("{score:.decimals$}")));
    (3..=12).map(written).find(|scores| tied || scores[0] != scores[1]).unwrap_or_else(|| written(3))
}

/// What a ranker did with an instance.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Violated,
    Tied,
    /// It is a probe's, and has no right answer.
    Tipped,
}

pub fn lay_out(instance: &ScoredInstance, [name, ranker]: [&str; 2], outcome: Outcome, page: &mut Page) {
    let is_triple = instance.scores.len() > 2;
    let mut sentences = vec![format!("Query \"{}\".", instance.query)];
    sentences.extend(ORIGINS.iter().find(|(origin, _)| *origin == instance.origin).map(|(_, done)| (*done).to_owned()));
    let reason = instance.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    sentences.extend(match outcome {
        Outcome::Tipped => None,
        _ if is_triple => {
            Some(format!("{name} wants more gain from the second to the first than from that to the third."))
        }
        _ => Some(format!("{name} prefers the first{reason}.")),
    });
    sentences.push(match outcome {
        Outcome::Tied if is_triple => format!("With {ranker} the two gains tie."),
        Outcome::Violated if is_triple => format!("With {ranker} the later gain is the larger."),
        Outcome::Tied => format!("{ranker} ties the two, and a tie does not meet this axiom."),
        _ if instance.scores[0] > instance.scores[1] => format!("{ranker} scores the first higher."),
        _ => format!("{ranker} scores the second higher."),
    });
    let (texts, marked) = match instance.edits.is_empty() {
        true => (&instance.texts, "The query's words are marked."),
        false => (&instance.edits, "The edit is marked."),
    };
    page.paragraph(format!("{} {marked}", sentences.join(" ")));
    let scores = scores(&instance.scores, outcome == Outcome::Tied);
    for ((place, text), score) in ["First", "Second", "Third"].iter().zip(texts).zip(scores) {
        page.quote(&format!("{place}, score {score}"), &text.0);
    }
}

#[cfg(test)]
mod tests {
    use crate::dataset::{biases::BIASES, edits::EDITS};

    #[test]
    fn every_edit_is_described() {
        for name in EDITS.iter().map(|edit| edit.name).chain(BIASES.iter().map(|bias| bias.0)) {
            assert!(super::ORIGINS.iter().any(|(origin, _)| *origin == name), "{name}");
        }
    }

    #[test]
    fn scores_that_differ_are_written_differently() {
        assert_eq!(super::scores(&[0.12341, 0.12344], false), ["0.12341", "0.12344"]);
        assert_eq!(super::scores(&[0.12341, 0.12344], true), ["0.123", "0.123"]);
    }
}

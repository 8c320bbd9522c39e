//! An instance as a report shows it: its texts, their scores, and what sets them apart.

use std::ops::Range;

use serde::Serialize;
use similar::{Algorithm, DiffTag};

use crate::dataset::Instance;
use crate::pairs::evidence::{EXCERPT, Excerpt};
use crate::text::{Analyser, Language, words};

/// So many instances of one kind are shown, each from another query.
const SHOWN: usize = 3;
/// Aligning two texts can take the square of their lengths, so a longer stretch that differs is marked whole.
const ALIGNED_WORDS: usize = 2000;

/// An instance, with a ranker's scores.
#[derive(Debug, Clone, Serialize)]
pub struct ScoredInstance {
    /// The query's text.
    pub query: String,
    /// `mined`, the edit's name, `judged` or `imported`.
    pub origin: String,
    /// For a mined pair, the values by which the axiom prefers the first text.
    pub reason: Option<String>,
    /// The preferred text, the other, and any further one, with the query's words marked.
    pub texts: Vec<Excerpt>,
    /// For versions of one document, the same texts with their differences marked.
    pub edits: Vec<Excerpt>,
    /// The score of each text.
    pub scores: Vec<f64>,
}

impl ScoredInstance {
    /// The first few of these instances with their scores.
    pub(super) fn first<'a>(scored: impl IntoIterator<Item = (&'a Instance, Vec<f64>)>) -> Vec<Self> {
        let mut queries = foldhash::HashSet::default();
        let of_other_queries = scored.into_iter().filter(|(instance, _)| queries.insert(&instance.query));
        of_other_queries.take(SHOWN).map(|(instance, scores)| Self::new(instance, scores)).collect()
    }

    fn new(instance: &Instance, scores: Vec<f64>) -> Self {
        let is_edit = instance.preferred.doc.is_some() && instance.preferred.doc == instance.other.doc;
        let marked = |(at, text): (usize, &str)| {
            let beside = if at == 1 { &instance.preferred.text } else { &instance.other.text };
            Excerpt::marking(text, &differences(text, beside), 2 * EXCERPT)
        };
        Self {
            query: instance.query.clone(),
            origin: instance.origin.clone(),
            reason: instance.reason.clone(),
            texts: instance.texts().map(|text| Excerpt::marking(text, &matches(instance, text), 2 * EXCERPT)).collect(),
            edits: instance.texts().enumerate().filter(|_| is_edit).map(marked).collect(),
            scores,
        }
    }
}

/// Where a text has the query's words. A dataset without statistics names no analyser, and gets the English one.
fn matches(instance: &Instance, text: &str) -> Vec<Range<usize>> {
    if let Some(statistics) = &instance.statistics {
        return statistics.matches(text).into_iter().map(|(span, _)| span).collect();
    }
    let analyser = Analyser::of(Language::ENGLISH);
    let term = |word: &str| analyser.term(&analyser.fold(word)).map(String::from);
    let (mut terms, mut marks) = (Vec::new(), Vec::new());
    words(&instance.query, |word| terms.extend(term(&instance.query[word])));
    words(text, |word| marks.extend(term(&text[word.clone()]).filter(|term| terms.contains(term)).map(|_| word)));
    marks
}

/// The stretches of words that `text` has and `other` lacks. An empty one stands where only `other` has words.
fn differences(text: &str, other: &str) -> Vec<Range<usize>> {
    let split = |text| {
        let mut spans = Vec::new();
        words(text, |word| spans.push(word));
        (Vec::from_iter(spans.iter().map(|span| &text[span.clone()])), spans)
    };
    let ((ours, spans), (theirs, _)) = (split(text), split(other));
    let start = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
    let end = ours[start..].iter().rev().zip(theirs[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let [own_middle, other_middle] = [&ours, &theirs].map(|words| start..words.len() - end);
    let changed = if ours.len() == theirs.len() {
        // Words were replaced or exchanged. An alignment would show that as some deleted and others inserted.
        own_middle.filter(|&at| ours[at] != theirs[at]).map(|at| at..at + 1).collect()
    } else if own_middle.len() + other_middle.len() > ALIGNED_WORDS {
        vec![own_middle]
    } else {
        let steps = similar::capture_diff(Algorithm::Myers, &ours, own_middle, &theirs, other_middle);
        steps.iter().filter(|step| step.tag() != DiffTag::Equal).map(similar::DiffOp::old_range).collect()
    };
    let stretch = |words: Range<usize>| {
        let start = spans.get(words.start).map_or(text.len(), |word| word.start);
        start..if words.is_empty() { start } else { spans[words.end - 1].end }
    };
    changed.into_iter().map(stretch).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(text: &str, other: &str) -> String {
        Excerpt::marking(text, &differences(text, other), 100).0.join("|")
    }

    #[test]
    fn the_words_that_differ_are_marked() {
        assert_eq!(marked("a red hat, a coat", "a hat, a coat"), "a |red| hat, a coat");
        assert_eq!(marked("a hat, a coat", "a red hat, a coat"), "a ||hat, a coat");
        assert_eq!(marked("one two three four", "uno two three quatro"), "|one| two three |four|");
        assert_eq!(marked("one two. one two.", "one two."), "one two. |one two|.");
        assert_eq!(marked("a b c d", "a d c b"), "a |b| c |d|");
        assert_eq!(marked("same", "same"), "same");
    }

    #[test]
    fn a_long_edit_is_marked_as_far_as_it_is_shown() {
        let text = "start ".to_owned() + &"word ".repeat(3 * ALIGNED_WORDS);
        let pieces = Excerpt::marking(&text, &differences(&text, "start"), 100).0;
        assert!(pieces[0] == "start " && pieces[1].starts_with("word word") && pieces[1].len() < 200, "{pieces:?}");
    }
}

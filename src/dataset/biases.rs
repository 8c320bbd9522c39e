//! Four biases of dense retrievers (Fayyaz et al. 2025) as pairs of texts. None has a right answer: the first text is the
//! one that the bias favours.
//!
//! The paper knows the sentence with the answer, and the entity asked about. Here the sentence with the most query
//! terms stands for the one, and the rarest query term for the other.

use std::ops::Range;

use super::edits::Subject;
use crate::axiom::STAND_IN;
use crate::text::{sentences, splice};

/// What selects all four.
pub const ALL: &str = "biases";

/// The one that needs word vectors. Words that merely occur together are no other names for each other.
pub const LITERAL: &str = "literal-bias";

/// A name, and the two texts if the document allows them.
pub type Bias = (&'static str, fn(&Subject) -> Option<[String; 2]>);

pub const BIASES: &[Bias] =
    &[("position-bias", position), ("brevity-bias", brevity), ("repetition-bias", repetition), (LITERAL, literal)];

/// How many different query terms a stretch of the document has.
fn terms_in(subject: &Subject, span: &Range<usize>) -> usize {
    let is_in = |&term: &usize| subject.hits(term).any(|hit| span.contains(&subject.span(hit.position).start));
    (0..subject.query.terms.len()).filter(is_in).count()
}

/// The one sentence with the most query terms, and the others that pass, given their number of terms.
fn evidence<'s>(subject: &'s Subject, passes: fn(usize) -> bool) -> Option<(&'s str, String)> {
    let mut counted: Vec<_> =
        sentences(subject.text()).into_iter().map(|span| (terms_in(subject, &span), span)).collect();
    let (most, best) = counted.remove((0..counted.len()).max_by_key(|&at| counted[at].0)?);
    let rest: Vec<_> =
        counted.iter().filter(|(terms, _)| passes(*terms)).map(|(_, span)| &subject.text()[span.clone()]).collect();
    (!rest.is_empty() && counted.iter().all(|(terms, _)| *terms < most))
        .then(|| (&subject.text()[best], rest.join(" ")))
}

/// The query terms that the document has at least so often, the rarest first.
fn by_rarity(subject: &Subject, least: u32) -> Vec<usize> {
    let mut terms: Vec<_> =
        (0..subject.query.terms.len()).filter(|&term| subject.document.counts[term] >= least).collect();
    terms.sort_by(|&a, &b| subject.query.terms[b].idf.total_cmp(&subject.query.terms[a].idf));
    terms
}

/// The evidence first, against last.
fn position(subject: &Subject) -> Option<[String; 2]> {
    let (evidence, rest) = evidence(subject, |_| true)?;
    Some([format!("{evidence} {rest}"), format!("{rest} {evidence}")])
}

/// The evidence alone, against followed by the document's sentences that have no query term.
fn brevity(subject: &Subject) -> Option<[String; 2]> {
    let (evidence, rest) = evidence(subject, |terms| terms == 0)?;
    Some([evidence.to_owned(), format!("{evidence} {rest}")])
}

/// A term repeated, against mentioned only the first time.
fn repetition(subject: &Subject) -> Option<[String; 2]> {
    let later = subject.hits(*by_rarity(subject, 2).first()?).skip(1);
    let deleted = later.map(|hit| (subject.with_its_space(subject.span(hit.position)), "")).collect();
    Some([subject.text().to_owned(), splice(subject.text(), deleted)])
}

/// A term as the query has it, against the word most like it in the query's documents.
fn literal(subject: &Subject) -> Option<[String; 2]> {
    let other_name = |term: usize| {
        let words = subject.candidates.documents.iter().flat_map(|document| {
            document.vocabulary.iter().filter(|word| !word.in_query).map(move |word| {
                let span = document.passage.tokens[word.position as usize].span();
                (subject.candidates.similarities(word.row)[term], &document.passage.document.text[span])
            })
        });
        Some((term, words.filter(|(similarity, _)| *similarity >= STAND_IN).max_by(|a, b| a.0.total_cmp(&b.0))?.1))
    };
    let (term, name) = by_rarity(subject, 1).into_iter().find_map(other_name)?;
    let renamed = subject.hits(term).map(|hit| (subject.span(hit.position), name)).collect();
    Some([subject.text().to_owned(), splice(subject.text(), renamed)])
}

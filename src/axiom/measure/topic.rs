//! Measures of what a document is about: how prominent the query is in it, and what else is.

use super::positions::first_hits;
use super::{Builtin, Kind, Phrase, Reads, share};
use crate::axiom::{Candidates, QueryMatch};

/// The positions at which a query term, and any other word, count half as much as at the start.
const HALF_FOR_MATCHES: f64 = 40.0;
const HALF_FOR_WORDS: f64 = 20.0;
const DEFINING_VERBS: &[&str] = &["is", "are", "was", "means", "refers"];

pub const MEASURES: &[Builtin] = &[
    Builtin {
        name: "early-coverage",
        meaning: "Over the query terms held, each term's share of the squared idf, divided by 1 + its first position / 40.",
        phrase: Phrase::Name("the score for early matches"),
        kind: Kind::Real(|candidates, document| {
            by_rarity(
                candidates,
                first_hits(document).map(|(term, position)| (term, 1.0 / (1.0 + position / HALF_FOR_MATCHES))),
            )
        }),
        reads: Reads::Terms,
    },
    Builtin {
        name: "soft-early-coverage",
        meaning: "As early-coverage, but each term takes its best word, discounted by similarity as well as position.",
        phrase: Phrase::Name("the score for early related words"),
        kind: Kind::Real(|candidates, document| {
            by_rarity(candidates, best_words(candidates, document, HALF_FOR_MATCHES).into_iter().enumerate())
        }),
        reads: Reads::Vectors,
    },
    Builtin {
        name: "soft-coverage",
        meaning: "Each query term's highest similarity to a word of the document, weighted by its share of the idf.",
        phrase: Phrase::Name("the score for related words"),
        kind: Kind::Real(|candidates, document| {
            best_words(candidates, document, f64::INFINITY)
                .iter()
                .zip(&candidates.query.terms)
                .map(|(best, term)| best * term.weight)
                .sum()
        }),
        reads: Reads::Vectors,
    },
    Builtin {
        name: "density",
        meaning: "Each query term's count, weighted by its share of the idf, over the document's length.",
        phrase: Phrase::Name("the density of query terms"),
        kind: Kind::Real(|candidates, document| {
            share(
                candidates
                    .query
                    .terms
                    .iter()
                    .zip(&document.counts)
                    .map(|(term, &count)| term.weight * f64::from(count))
                    .sum(),
                document.length().into(),
            )
        }),
        reads: Reads::Terms,
    },
    Builtin {
        name: "has-rarest-term",
        meaning: "1 if the document holds the query's rarest term, or one of those that tie for it, else 0. A term that no document holds is passed over.",
        phrase: Phrase::Predicate("holds the rarest query term"),
        kind: Kind::Exact(|candidates, document| {
            let held = candidates.query.terms.iter().filter(|term| term.in_collection);
            let rarest = held.map(|term| term.idf).fold(0.0, f64::max);
            candidates
                .query
                .terms
                .iter()
                .zip(&document.counts)
                .any(|(term, &count)| count > 0 && term.idf == rarest)
                .into()
        }),
        reads: Reads::Terms,
    },
    Builtin {
        name: "defines-term",
        meaning: "1 if a query term is directly followed by is, are, was, means or refers, else 0.",
        phrase: Phrase::Predicate("says what a query term is"),
        kind: Kind::Exact(|_, document| {
            let passage = &document.passage;
            let next_word = |position: u32| {
                passage.document.text[passage.tokens[position as usize].span().end..]
                    .strip_prefix(' ')?
                    .trim_start()
                    .split(|c: char| !c.is_alphanumeric())
                    .next()
            };
            document
                .hits
                .iter()
                .filter_map(|hit| next_word(hit.position))
                .any(|word| DEFINING_VERBS.iter().any(|verb| verb.eq_ignore_ascii_case(word)))
                .into()
        }),
        reads: Reads::Terms,
    },
    Builtin {
        name: "feedback",
        meaning: "Over the document's terms, idf times the share of other good matches that hold the term, divided by 1 + its first position / 20.",
        phrase: Phrase::Name("the score for words that good matches use"),
        kind: Kind::Real(|candidates, document| {
            let own = f64::from(candidates.feedback.documents.contains(&document.passage.document.id));
            let feedback_terms =
                document.vocabulary.iter().map(|first| (first, candidates.feedback.terms[first.row as usize]));
            let total = feedback_terms
                .map(|(first, term)| {
                    term.idf * (f64::from(term.frequency) - own) / (1.0 + f64::from(first.position) / HALF_FOR_WORDS)
                })
                .sum();
            share(total, candidates.feedback.documents.len() as f64 - own)
        }),
        reads: Reads::Feedback,
    },
    Builtin {
        name: "rival-weight",
        meaning: "The highest count times idf of a term outside the query, divided by 1 + its first position / 20.",
        phrase: Phrase::Name("the weight of its most prominent other word"),
        kind: Kind::Real(|candidates, document| {
            let others = document.vocabulary.iter().filter(|first| !first.in_query);
            let weight = |first: &crate::axiom::candidates::Distinct| {
                f64::from(first.count) * candidates.feedback.terms[first.row as usize].idf
                    / (1.0 + f64::from(first.position) / HALF_FOR_WORDS)
            };
            others.map(weight).fold(0.0, f64::max)
        }),
        reads: Reads::Feedback,
    },
];

/// The mean of a value for each query term, weighted by squared idf. A term left out has 0.
fn by_rarity(candidates: &Candidates, values: impl Iterator<Item = (usize, f64)>) -> f64 {
    let terms = &candidates.query.terms;
    share(
        values.map(|(term, value)| terms[term].idf.powi(2) * value).sum::<f64>() + 0.0,
        terms.iter().map(|term| term.idf.powi(2)).sum(),
    )
}

/// For each query term, its highest similarity to a word, discounted by position.
fn best_words(candidates: &Candidates, document: &QueryMatch, half: f64) -> Vec<f64> {
    let mut best = vec![0.0f64; candidates.query.terms.len()];
    for (position, &row) in (0u32..).zip(&document.words) {
        let discount = 1.0 / (1.0 + f64::from(position) / half);
        for (best, similarity) in best.iter_mut().zip(candidates.similarities(row)) {
            *best = best.max(similarity * discount);
        }
    }
    best
}

//! Measures of how much of the query a document covers, and with which of its matches.

use super::positions::first_hits;
use super::{Builtin, Kind, Phrase, Reads};
use crate::axiom::{Candidates, QueryMatch};

pub const MEASURES: &[Builtin] = &[
    Builtin {
        name: "idf-coverage",
        meaning: "The share of the query's summed idf that belongs to terms the document holds.",
        phrase: Phrase::Unit("of the query's idf"),
        kind: Kind::Real(|candidates, document| weight_of(candidates, document.counts.iter().map(|&count| count > 0))),
        reads: Reads::Terms,
    },
    Builtin {
        name: "opening-terms",
        meaning: "Query terms in the document's opening, which is half as long as the collection's mean document.",
        phrase: Phrase::Unit("query terms in the opening"),
        kind: Kind::Exact(|candidates, document| {
            first_hits(document).filter(|&(_, position)| position < candidates.query.mean_length / 2.0).count() as f64
        }),
        reads: Reads::Terms,
    },
    Builtin {
        name: "exact-terms",
        meaning: "Query terms that the document has in the query's own form, before stemming.",
        phrase: Phrase::Unit("query terms in their exact form"),
        kind: Kind::Exact(|_, document| exact(document).into_iter().filter(|&exact| exact).count() as f64),
        reads: Reads::Terms,
    },
    Builtin {
        name: "terms-but-last",
        meaning: "Query terms that the document holds, the query's last aside.",
        phrase: Phrase::Unit("of the other query terms"),
        kind: Kind::Exact(|candidates, document| held_but(document, candidates.query.sequence.last())),
        reads: Reads::Terms,
    },
    Builtin {
        name: "terms-but-first",
        meaning: "Query terms that the document holds, the query's first aside.",
        phrase: Phrase::Unit("of the other query terms"),
        kind: Kind::Exact(|candidates, document| held_but(document, candidates.query.sequence.first())),
        reads: Reads::Terms,
    },
];

/// The share of the query's idf that these terms have.
fn weight_of(candidates: &Candidates, held: impl IntoIterator<Item = bool>) -> f64 {
    candidates.query.terms.iter().zip(held).filter(|(_, held)| *held).map(|(term, _)| term.weight).sum::<f64>() + 0.0
}

fn exact(document: &QueryMatch) -> Vec<bool> {
    let mut exact = vec![false; document.counts.len()];
    for hit in &document.hits {
        exact[usize::from(hit.term)] |= hit.exact;
    }
    exact
}

fn held_but(document: &QueryMatch, term: Option<&usize>) -> f64 {
    (document.matched - u32::from(term.is_some_and(|&term| document.counts[term] > 0))).into()
}

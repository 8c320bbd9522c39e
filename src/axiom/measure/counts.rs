//! Measures of how long a document is and which query terms it holds.

use super::{Builtin, Kind, Phrase, Reads, share};
use crate::axiom::Candidates;

fn every_term(candidates: &Candidates) -> Vec<usize> {
    (0..candidates.query.terms.len()).collect()
}

pub const LENGTH: Builtin = Builtin {
    name: "length",
    meaning: "Tokens in the document, stop words aside.",
    phrase: Phrase::Unit("terms"),
    kind: Kind::Exact(|_, document| document.length().into()),
    reads: Reads::Terms,
};

pub const MEASURES: &[Builtin] = &[
    LENGTH,
    Builtin {
        name: "matches",
        meaning: "Occurrences of query terms.",
        phrase: Phrase::Unit("matches"),
        kind: Kind::Exact(|_, document| document.hits.len() as f64),
        reads: Reads::Terms,
    },
    Builtin {
        name: "weighted-matches",
        meaning: "Occurrences of query terms, each counted as often as the query has the term.",
        phrase: Phrase::Unit("matches"),
        kind: Kind::Exact(|candidates, document| {
            candidates
                .query
                .terms
                .iter()
                .zip(&document.counts)
                .map(|(term, &count)| f64::from(term.count) * f64::from(count))
                .sum()
        }),
        reads: Reads::Terms,
    },
    Builtin {
        name: "other-words",
        meaning: "Tokens that are not query terms.",
        phrase: Phrase::Unit("other terms"),
        kind: Kind::Exact(|_, document| (document.words.len() - document.hits.len()) as f64),
        reads: Reads::Terms,
    },
    Builtin {
        name: "distinct-matches",
        meaning: "How many of the query's terms the document holds.",
        phrase: Phrase::Unit("query terms"),
        kind: Kind::Exact(|_, document| document.matched.into()),
        reads: Reads::Terms,
    },
    Builtin {
        name: "coverage",
        meaning: "The share of the query's terms that the document holds.",
        phrase: Phrase::Unit("of the query's terms"),
        kind: Kind::Exact(|candidates, document| share(document.matched.into(), candidates.query.terms.len() as f64)),
        reads: Reads::Terms,
    },
    Builtin {
        name: "has-all-terms",
        meaning: "1 if the document holds every query term, else 0.",
        phrase: Phrase::Predicate("holds every query term"),
        kind: Kind::Exact(|candidates, document| (document.matched as usize == candidates.query.terms.len()).into()),
        reads: Reads::Terms,
    },
    Builtin {
        name: "jaccard",
        meaning: "Distinct terms that query and document share, over those that either has.",
        phrase: Phrase::Name("the overlap with the query"),
        kind: Kind::Exact(|candidates, document| {
            let either = candidates.query.terms.len() + document.vocabulary.len() - document.matched as usize;
            share(document.matched.into(), either as f64)
        }),
        reads: Reads::Terms,
    },
    Builtin {
        name: "term-counts",
        meaning: "The count of each query term.",
        phrase: Phrase::Unit("counts"),
        kind: Kind::PerTerm(every_term, |count| count),
        reads: Reads::Terms,
    },
    Builtin {
        name: "matched-terms",
        meaning: "For each query term, 1 if the document holds it, else 0.",
        phrase: Phrase::Unit("terms"),
        kind: Kind::PerTerm(every_term, |count| count.min(1)),
        reads: Reads::Terms,
    },
    Builtin {
        name: "query-terms",
        meaning: "Distinct terms in the query.",
        phrase: Phrase::Unit("terms in the query"),
        kind: Kind::OfQuery(|candidates| candidates.query.terms.len() as f64),
        reads: Reads::Terms,
    },
    Builtin {
        name: "idf-spread",
        meaning: "How far the query's lowest idf lies below its highest, as a share of that.",
        phrase: Phrase::Unit("spread of idf"),
        kind: Kind::OfQuery(|candidates| {
            let idfs = || candidates.query.terms.iter().map(|term| term.idf);
            1.0 - share(idfs().fold(f64::MAX, f64::min), idfs().fold(0.0, f64::max))
        }),
        reads: Reads::Terms,
    },
];

//! Measures that read the similarity of words.

use super::{Builtin, Kind, Phrase, Reads, share};
use crate::axiom::Candidates;
use crate::axiom::candidates::STAND_IN;
use crate::axiom::closeness::EPSILON;

pub const MEASURES: &[Builtin] = &[
    Builtin {
        name: "mean-similarity",
        meaning: "The mean similarity of a query term to a distinct term of the document.",
        phrase: Phrase::Name("the mean similarity to the query"),
        kind: Kind::Real(|candidates, document| {
            let total =
                document.vocabulary.iter().map(|term| candidates.similarities(term.row).iter().sum::<f64>()).sum();
            share(total, (candidates.query.terms.len() * document.vocabulary.len()) as f64)
        }),
        reads: Reads::Similarity,
    },
    Builtin {
        name: "related-similarity",
        meaning: "The mean similarity of a query term to a distinct term of the document that is no query term.",
        phrase: Phrase::Name("the mean similarity of its other words"),
        kind: Kind::Real(|candidates, document| {
            let others = || document.vocabulary.iter().filter(|term| !term.in_query);
            let total = others().map(|term| candidates.similarities(term.row).iter().sum::<f64>()).sum();
            share(total, (candidates.query.terms.len() * others().count()) as f64)
        }),
        reads: Reads::Similarity,
    },
    Builtin {
        name: "stand-ins",
        meaning: "Query terms that the document lacks but has a stand-in for: another word with a similarity of 0.5 or more.",
        phrase: Phrase::Unit("stand-ins for missing terms"),
        kind: Kind::Exact(|_, document| document.stand_ins.iter().filter(|&&has| has).count() as f64),
        reads: Reads::Similarity,
    },
    Builtin {
        name: "total-similarity",
        meaning: "All similarities of 0.5 or more between a query term and a token, summed.",
        phrase: Phrase::Unit("total similarity"),
        kind: Kind::Real(|candidates, document| {
            document
                .words
                .iter()
                .flat_map(|&row| candidates.similarities(row))
                .filter(|&&cell| cell >= STAND_IN - EPSILON)
                .sum()
        }),
        reads: Reads::Similarity,
    },
    Builtin {
        name: "isolated-term-counts",
        meaning: "The count of each query term that is least similar to the others.",
        phrase: Phrase::Unit("counts"),
        kind: Kind::PerTerm(|candidates| extreme_terms(candidates, -1.0), |count| count),
        reads: Reads::Similarity,
    },
    Builtin {
        name: "isolated-terms",
        meaning: "How many query terms tie for least similar to the others.",
        phrase: Phrase::Unit("isolated terms"),
        kind: Kind::OfQuery(|candidates| extreme_terms(candidates, -1.0).len() as f64),
        reads: Reads::Similarity,
    },
    Builtin {
        name: "central-term-counts",
        meaning: "The count of each query term that is most similar to the others.",
        phrase: Phrase::Unit("counts"),
        kind: Kind::PerTerm(|candidates| extreme_terms(candidates, 1.0), |count| count),
        reads: Reads::Similarity,
    },
    Builtin {
        name: "central-terms",
        meaning: "How many query terms tie for most similar to the others.",
        phrase: Phrase::Unit("central terms"),
        kind: Kind::OfQuery(|candidates| extreme_terms(candidates, 1.0).len() as f64),
        reads: Reads::Similarity,
    },
    Builtin {
        name: "aspects",
        meaning: "Groups of query terms, linked where their similarity is above the query's mean.",
        phrase: Phrase::Unit("aspects in the query"),
        kind: Kind::OfQuery(|candidates| {
            aspects(candidates).into_iter().enumerate().filter(|(term, aspect)| term == aspect).count() as f64
        }),
        reads: Reads::Similarity,
    },
    Builtin {
        name: "aspects-covered",
        meaning: "Aspects of which the document holds a term.",
        phrase: Phrase::Unit("aspects of the query"),
        kind: Kind::OfAll(|candidates| {
            let aspects = aspects(candidates);
            let covered = |counts: &[u32]| {
                let mut covered = vec![0.0; counts.len()];
                counts
                    .iter()
                    .zip(&aspects)
                    .filter(|(count, _)| **count > 0)
                    .for_each(|(_, &aspect)| covered[aspect] = 1.0);
                covered.iter().sum()
            };
            Ok(candidates.documents.iter().map(|document| covered(&document.counts)).collect())
        }),
        reads: Reads::Similarity,
    },
];

/// Each query term's summed similarity to the others.
fn centrality(candidates: &Candidates) -> Vec<f64> {
    let sum = |term: usize| {
        candidates
            .similarities(term as u32)
            .iter()
            .enumerate()
            .filter(|&(other, _)| other != term)
            .map(|(_, cell)| cell)
            .sum()
    };
    (0..candidates.query.terms.len()).map(sum).collect()
}

/// The terms with the highest centrality, or with `sign` -1 the lowest. One that no document holds
/// would always be the most isolated, and is passed over.
fn extreme_terms(candidates: &Candidates, sign: f64) -> Vec<usize> {
    let sums = centrality(candidates);
    let held = || (0..sums.len()).filter(|&term| candidates.query.terms[term].in_collection);
    let best = held().map(|term| sign * sums[term]).fold(f64::MIN, f64::max);
    held().filter(|&term| sign * sums[term] >= best - EPSILON).collect()
}

/// For each query term, the first term of its aspect.
fn aspects(candidates: &Candidates) -> Vec<usize> {
    let width = candidates.query.terms.len();
    let mean = share(centrality(candidates).iter().sum(), (width * width.saturating_sub(1)) as f64);
    let mut aspects = vec![usize::MAX; width];
    for first in 0..width {
        let mut reached = vec![first];
        while let Some(term) = reached.pop() {
            if aspects[term] == usize::MAX {
                aspects[term] = first;
                let cells = candidates.similarities(term as u32);
                reached
                    .extend((0..width).filter(|&other| aspects[other] == usize::MAX && cells[other] > mean + EPSILON));
            }
        }
    }
    aspects
}

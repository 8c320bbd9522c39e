//! Measures of where the query's terms stand in a document.

use super::{Builtin, Kind, Phrase, Reads};
use crate::axiom::candidates::Groups;
use crate::axiom::{Candidates, QueryMatch};

pub const MEASURES: &[Builtin] = &[
    Builtin {
        name: "pair-distance",
        meaning: "The distances between the first occurrences of every two matched terms, summed.",
        phrase: Phrase::Unit("words between first matches"),
        kind: Kind::Exact(|_, document| {
            // In order of position, the i-th of k is the later end of i pairs and the earlier of k - 1 - i.
            let others = f64::from(document.matched) - 1.0;
            (0u32..).zip(first_hits(document)).map(|(i, (_, position))| position * (2.0 * f64::from(i) - others)).sum()
        }),
        reads: Reads::Terms,
    },
    Builtin {
        name: "first-positions",
        meaning: "The first position of each matched term, summed.",
        phrase: Phrase::Name("the sum of first positions"),
        kind: Kind::Exact(|_, document| first_hits(document).map(|(_, position)| position).sum()),
        reads: Reads::Terms,
    },
    Builtin {
        name: "phrase-start",
        meaning: "Where the whole query first stands as a phrase; infinite if nowhere.",
        phrase: Phrase::Name("the position of the phrase"),
        kind: Kind::Exact(phrase_start),
        reads: Reads::Terms,
    },
    Builtin {
        name: "smallest-gap",
        meaning: "The fewest other words inside a group of all query terms. Each match starts a group, with the nearest occurrence of every other term.",
        phrase: Phrase::Unit("other words in the tightest group"),
        kind: Kind::Exact(|candidates, document| groups(candidates, document).smallest_gap),
        reads: Reads::Terms,
    },
    Builtin {
        name: "tightest-groups",
        meaning: "How many groups have the smallest gap.",
        phrase: Phrase::Unit("such groups"),
        kind: Kind::Exact(|candidates, document| groups(candidates, document).tightest),
        reads: Reads::Terms,
    },
    Builtin {
        name: "mean-span",
        meaning: "The mean distance from a group's first word to its last.",
        phrase: Phrase::Unit("words across a group of all terms"),
        kind: Kind::Exact(|candidates, document| groups(candidates, document).mean_span),
        reads: Reads::Terms,
    },
    Builtin {
        name: "closest-distance",
        meaning: "The smallest distance between two different query terms; infinite with fewer than two.",
        phrase: Phrase::Name("the distance of the closest two terms"),
        kind: Kind::Exact(|_, document| {
            let steps = document.hits.windows(2).filter(|step| step[0].term != step[1].term);
            steps.map(|step| f64::from(step[1].position - step[0].position)).fold(f64::INFINITY, f64::min)
        }),
        reads: Reads::Terms,
    },
];

/// Each matched term and its first position, in order of position.
pub fn first_hits(document: &QueryMatch) -> impl Iterator<Item = (usize, f64)> {
    let mut seen = vec![false; document.counts.len()];
    let first = document.hits.iter().filter(move |hit| !std::mem::replace(&mut seen[usize::from(hit.term)], true));
    first.take(document.matched as usize).map(|hit| (hit.term.into(), hit.position.into()))
}

fn phrase_start(candidates: &Candidates, document: &QueryMatch) -> f64 {
    let phrase = &candidates.query.sequence;
    let found = document.hits.windows(phrase.len().max(1)).find(|hits| {
        let adjacent = (hits[hits.len() - 1].position - hits[0].position) as usize + 1 == phrase.len();
        adjacent && hits.iter().zip(phrase).all(|(hit, &term)| usize::from(hit.term) == term)
    });
    found.map_or(f64::INFINITY, |hits| hits[0].position.into())
}

/// There are no groups without all terms.
fn groups(candidates: &Candidates, document: &QueryMatch) -> Groups {
    *document.groups.get_or_init(|| {
        let hits = &document.hits;
        if hits.is_empty() || (document.matched as usize) < candidates.query.terms.len() {
            return Groups { smallest_gap: f64::INFINITY, tightest: 0.0, mean_span: f64::INFINITY };
        }
        // For each hit, the next one of the same term; for each term, its nearest hit so far.
        let mut next = vec![usize::MAX; hits.len()];
        let mut nearest = vec![usize::MAX; document.counts.len()];
        for (at, hit) in hits.iter().enumerate().rev() {
            next[at] = std::mem::replace(&mut nearest[usize::from(hit.term)], at);
        }
        let (mut smallest, mut tightest, mut spans) = (u32::MAX, 0, 0u64);
        for hit in hits {
            let distance = |at: usize| hits[at].position.abs_diff(hit.position);
            let (mut first, mut last) = (usize::MAX, 0);
            for at in &mut nearest {
                while next[*at] != usize::MAX && distance(next[*at]) < distance(*at) {
                    *at = next[*at];
                }
                (first, last) = (first.min(*at), last.max(*at));
            }
            let span = hits[last].position - hits[first].position;
            let gap = span - (last - first) as u32;
            if gap < smallest {
                (smallest, tightest) = (gap, 0);
            }
            tightest += u32::from(gap == smallest);
            spans += u64::from(span);
        }
        Groups { smallest_gap: smallest.into(), tightest: tightest.into(), mean_span: spans as f64 / hits.len() as f64 }
    })
}

//! The edits that test an axiom. Each changes surface words and leaves the rest byte for byte.

use std::ops::Range;

use fastrand::Rng;

use super::Expect;
use super::mine::TRIPLES;
use crate::axiom::{Candidates, Hit, Query, QueryMatch, Terms};
use crate::text::splice;

/// An edit, and what it should do to a score.
pub struct Edit {
    pub name: &'static str,
    /// What its instances are reported under.
    pub axiom: &'static str,
    pub expect: Expect,
    /// Whether it should lower the score, so that the original is preferred.
    pub lowers: bool,
    pub proof: Proof,
    /// The edited text, then a further one if it is edited twice. `None` if the document allows no such edit.
    pub apply: fn(&Subject, &mut Rng) -> Option<Vec<String>>,
}

/// What analysing the edited text again must show.
#[derive(Clone, Copy)]
pub enum Proof {
    /// The strict form of this axiom prefers the text expected to win.
    Axiom(&'static str),
    /// The number of matches changed by this much, and the other words did not.
    Matches(isize),
}

/// A document and what may be put into it.
pub struct Subject<'a> {
    pub query: &'a Query,
    /// All of the query's documents.
    pub candidates: &'a Candidates,
    pub terms: &'a Terms,
    pub document: &'a QueryMatch,
    pub fillers: &'a [&'a str],
    pub filler_count: usize,
    pub copies: usize,
}

const fn raising(
    name: &'static str,
    axiom: &'static str,
    proof: Proof,
    apply: fn(&Subject, &mut Rng) -> Option<Vec<String>>,
) -> Edit {
    Edit { name, axiom, expect: Expect::Higher, lowers: false, proof, apply }
}

pub const EDITS: &[Edit] = &[
    raising("insert-term", "TFC1-insert", Proof::Matches(1), |subject, rng| {
        subject.insert(&[subject.word(subject.term(rng, |_| true)?)], rng)
    }),
    Edit { lowers: true, ..raising("delete-term", "TFC1-delete", Proof::Matches(-1), delete_term) },
    raising("insert-missing-term", "TFC3-insert", Proof::Matches(1), |subject, rng| {
        subject.insert(&[subject.word(subject.term(rng, |count| count == 0)?)], rng)
    }),
    Edit {
        lowers: true,
        expect: Expect::NotLower,
        ..raising("insert-fillers", "LNC1", Proof::Axiom("LNC1"), insert_fillers)
    },
    Edit {
        expect: Expect::NotLower,
        ..raising("repeat", "LNC2", Proof::Axiom("LNC2"), |subject, _| {
            Some(vec![vec![subject.text(); subject.copies].join(" ")])
        })
    },
    raising("append-only-term", "TF-LNC", Proof::Axiom("TF-LNC"), |subject, rng| {
        let term = subject.term(rng, |count| count > 0).filter(|_| subject.document.matched == 1)?;
        Some(vec![format!("{} {}", subject.text(), subject.word(term))])
    }),
    raising("replace-by-term", "TFC1", Proof::Axiom("TFC1"), |subject, rng| {
        subject.replace(subject.term(rng, |_| true)?, 1, rng)
    }),
    Edit {
        expect: Expect::SmallerGain,
        ..raising("replace-twice", TRIPLES, Proof::Axiom("TFC1"), |subject, rng| {
            subject.replace(subject.term(rng, |count| count > 0)?, 2, rng)
        })
    },
    raising("replace-repeat-by-missing", "TFC3", Proof::Axiom("TFC3"), repeat_to_missing),
    raising("exchange-terms", "M-TDC", Proof::Axiom("M-TDC"), exchange_terms),
    raising("make-neighbours", "TP", Proof::Axiom("TP"), make_neighbours),
];

fn pick<T>(rng: &mut Rng, items: impl Iterator<Item = T>) -> Option<T> {
    rng.choice(items.collect::<Vec<_>>())
}

impl Subject<'_> {
    pub fn text(&self) -> &str {
        &self.document.passage.document.text
    }

    fn word(&self, term: usize) -> &str {
        &self.query.terms[term].form
    }

    pub fn span(&self, position: u32) -> Range<usize> {
        self.document.passage.tokens[position as usize].span()
    }

    /// A word with the space after it, if deleting the word would leave that one over.
    pub fn with_its_space(&self, word: Range<usize>) -> Range<usize> {
        let (before, after) = (&self.text()[..word.start], &self.text()[word.end..]);
        word.start..word.end + usize::from(after.starts_with(' ') && (before.is_empty() || before.ends_with(' ')))
    }

    /// A query term whose count in the document passes.
    fn term(&self, rng: &mut Rng, passes: fn(u32) -> bool) -> Option<usize> {
        pick(rng, (0..self.query.terms.len()).filter(|&term| passes(self.document.counts[term])))
    }

    /// Two query terms that pass, given their counts.
    fn two_terms(&self, rng: &mut Rng, passes: impl Fn([usize; 2], [u32; 2]) -> bool) -> Option<[usize; 2]> {
        let width = self.query.terms.len();
        pick(
            rng,
            (0..width)
                .flat_map(|t| (0..width).map(move |u| [t, u]))
                .filter(|&terms| passes(terms, terms.map(|term| self.document.counts[term]))),
        )
    }

    pub fn hits(&self, term: usize) -> impl Iterator<Item = &Hit> {
        self.document.hits.iter().filter(move |hit| usize::from(hit.term) == term)
    }

    fn is_other(&self, position: u32) -> bool {
        position < self.document.length()
            && self.document.hits.binary_search_by_key(&position, |hit| hit.position).is_err()
    }

    fn insert(&self, words: &[&str], rng: &mut Rng) -> Option<Vec<String>> {
        let place = |word: &&str| {
            rng.choice(&self.document.passage.tokens)
                .map(|token| (token.span().start..token.span().start, format!("{word} ")))
        };
        Some(vec![splice(self.text(), words.iter().map(place).collect::<Option<_>>()?)])
    }

    /// The text with one other word replaced by the term, then with two, up to `times`.
    fn replace(&self, term: usize, times: usize, rng: &mut Rng) -> Option<Vec<String>> {
        let places =
            rng.choose_multiple((0..self.document.length()).filter(|&position| self.is_other(position)), times);
        let replaced = |count: usize| {
            Some(splice(
                self.text(),
                places.get(..count)?.iter().map(|&position| (self.span(position), self.word(term))).collect(),
            ))
        };
        (1..=times).map(replaced).collect()
    }
}

fn delete_term(subject: &Subject, rng: &mut Rng) -> Option<Vec<String>> {
    let span = subject.span(rng.choice(&subject.document.hits)?.position);
    Some(vec![splice(subject.text(), vec![(subject.with_its_space(span), "")])])
}

fn insert_fillers(subject: &Subject, rng: &mut Rng) -> Option<Vec<String>> {
    let fillers: Vec<_> =
        (0..subject.filler_count).map(|_| rng.choice(subject.fillers).copied()).collect::<Option<_>>()?;
    subject.insert(&fillers, rng)
}

fn repeat_to_missing(subject: &Subject, rng: &mut Rng) -> Option<Vec<String>> {
    let [repeated, missing] =
        subject.two_terms(rng, |[t, u], counts| counts[0] > 1 && counts[1] == 0 && subject.terms.equally_rare(t, u))?;
    Some(vec![splice(
        subject.text(),
        vec![(subject.span(pick(rng, subject.hits(repeated))?.position), subject.word(missing))],
    )])
}

fn exchange_terms(subject: &Subject, rng: &mut Rng) -> Option<Vec<String>> {
    let [rare, common] = subject.two_terms(rng, |[t, u], counts| counts[1] > counts[0] && subject.terms.rarer(t, u))?;
    let exchanged = [(rare, common), (common, rare)]
        .into_iter()
        .flat_map(|(from, to)| subject.hits(from).map(move |hit| (subject.span(hit.position), subject.word(to))));
    Some(vec![splice(subject.text(), exchanged.collect())])
}

fn make_neighbours(subject: &Subject, rng: &mut Rng) -> Option<Vec<String>> {
    let hits = &subject.document.hits;
    let anchor = pick(rng, hits.iter().filter(|hit| subject.is_other(hit.position + 1)))?;
    let (next, moved) = (
        subject.span(anchor.position + 1),
        subject.span(pick(rng, hits.iter().filter(|hit| hit.term != anchor.term))?.position),
    );
    Some(vec![splice(
        subject.text(),
        vec![(next.clone(), &subject.text()[moved.clone()]), (moved, &subject.text()[next])],
    )])
}

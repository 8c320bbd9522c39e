//! BM25 in steps, any of which a fault can replace.
//!
//! One fault lowers many axioms, so their pattern is a poor guide. Instead each known fault is put
//! into a plain BM25, which says which documents that fault would raise and which it would sink. It
//! fits if those are the documents that did move, beyond what the baseline's order and sound
//! BM25 already predict. Only the direction of moves is compared, so the ranker need not be BM25.

use super::evidence::Evidence;
use super::{CAUSES, Standing, Suspect};
use crate::axiom::{Candidates, QueryMatch};
use crate::compare::signals::SignalKind;
use crate::gate::drift::RankPositions;
use crate::stats::correlation::{pearson, ranks, residual};
use crate::stats::significance::Test;

/// A different ranker altogether resembles some fault a little, which must not be called its cause.
pub const USUAL_FIT: f64 = 0.4;
/// Scores of another size are likelier another ranker's, which can reach 0.45.
const OTHER_SCALE_FIT: f64 = 0.55;
/// Between two vector searches, a fault in what is read reaches this, and any other fault about 0.1.
const DENSE_FIT: f64 = 0.25;
/// The most that a fault's flips can go toward sound BM25, less those that go against it.
const TOWARD_SOUND: f64 = 0.3;
/// From this fit up, a fault is not only like the change, but is the change.
const CLOSE_FIT: f64 = 0.7;

/// One way to break BM25.
pub struct Fault {
    /// What went wrong and what to check, for the report.
    pub message: &'static str,
    pub scorer: Bm25,
    /// It is named if its moves correlate with the real ones at least this well.
    pub least_fit: f64,
    /// Whether it makes scores fall by much, where only that tells it from another fault.
    pub scores_fall: Option<bool>,
    /// It is a fault in what is read, and not in the formula.
    pub of_input: bool,
}

impl Fault {
    pub const fn new(message: &'static str, scorer: Bm25) -> Self {
        Self { message, scorer, least_fit: USUAL_FIT, scores_fall: None, of_input: false }
    }

    /// A fault in what is read, which a vector search can have as well, and shows less clearly.
    pub const fn of_input(message: &'static str, scorer: Bm25) -> Self {
        Self { of_input: true, ..Self::new(message, scorer) }
    }
}

/// The steps of BM25. A fault is [`Bm25::SOUND`] with some of them changed.
pub struct Bm25 {
    /// How much of a document is read, as a share of the collection's mean length.
    pub reads: f64,
    /// Whether a word matches its other inflections.
    pub stems: bool,
    /// Whether the query's stop words are terms too.
    pub stop_words: bool,
    /// How many words of the query are read, stop words among them.
    pub words: usize,
    /// The terms that count, out of the query's in their order.
    pub asked: fn(&[usize]) -> &[usize],
    /// The length normalisation.
    pub norm: fn(Lengths) -> f64,
    /// What one query term adds to the score.
    pub gain: fn(TermMatch) -> f64,
    /// The score, from the sum of the gains.
    pub total: fn(f64, Lengths) -> f64,
}

/// What could be taken for a document's length.
#[derive(Clone, Copy)]
pub struct Lengths {
    /// Its length over the collection's mean length.
    pub relative: f64,
    /// That mean length.
    pub mean: f64,
    /// How many of its words match the query.
    pub matches: f64,
}

/// A query term in one document.
#[derive(Clone, Copy)]
pub struct TermMatch {
    pub idf: f64,
    /// 0 if the document lacks it.
    pub count: f64,
    /// What [`Bm25::norm`] gave for the document.
    pub norm: f64,
}

pub const K1: f64 = 1.2;

/// A query's candidates, with the stop words that the analyser drops.
pub struct Matches<'a> {
    candidates: &'a Candidates,
    /// For each stop word of the query, its idf among the candidates and each one's count of it.
    stop_words: Vec<(f64, Vec<f64>)>,
}

impl<'a> Matches<'a> {
    pub fn new(candidates: &'a Candidates) -> Self {
        let dropped = &candidates.query.stop_words;
        let mut counts = vec![vec![0.0; candidates.documents.len()]; dropped.len()];
        for (slot, found) in candidates.documents.iter().enumerate().filter(|_| !dropped.is_empty()) {
            for word in found.passage.document.text.split_ascii_whitespace() {
                for at in (0..dropped.len()).filter(|&at| dropped[at].1.eq_ignore_ascii_case(word)) {
                    counts[at][slot] += 1.0;
                }
            }
        }
        let with_idf = |counts: Vec<f64>| {
            let holding = counts.iter().filter(|&&count| count > 0.0).count() as f64;
            (((counts.len() as f64 - holding + 0.5) / (holding + 0.5)).ln_1p(), counts)
        };
        Self { candidates, stop_words: counts.into_iter().map(with_idf).collect() }
    }
}

impl Bm25 {
    pub const SOUND: Self = Self {
        reads: f64::INFINITY,
        stems: true,
        stop_words: false,
        words: usize::MAX,
        asked: |terms| terms,
        norm: |length| 0.25 + 0.75 * length.relative,
        gain: |term| term.idf * term.count / (term.count + K1 * term.norm),
        total: |sum, _| sum,
    };

    pub fn scores(&self, matches: &Matches) -> Vec<f64> {
        let query = &matches.candidates.query;
        let read = self.reads * query.mean_length;
        let stop_words = query.stop_words.iter().take_while(|(place, _)| *place < self.words).count();
        let asked = (self.asked)(&query.sequence[..query.sequence.len().min(self.words - stop_words)]);
        let stop_words = &matches.stop_words[..if self.stop_words { stop_words } else { 0 }];
        let mut counts = vec![0.0; query.terms.len()];
        let score = |(slot, document): (usize, &QueryMatch)| {
            counts.fill(0.0);
            for hit in document.hits.iter().filter(|hit| f64::from(hit.position) < read && (hit.exact || self.stems)) {
                counts[usize::from(hit.term)] += 1.0;
            }
            let mean = query.mean_length.min(read);
            let lengths =
                Lengths { relative: f64::from(document.length()).min(read) / mean, mean, matches: counts.iter().sum() };
            let terms = asked.iter().map(|&term| (query.terms[term].idf, counts[term]));
            let stop_words = stop_words.iter().map(|(idf, counts)| (*idf, counts[slot]));
            let norm = (self.norm)(lengths);
            let gains = terms
                .chain(stop_words)
                .filter(|&(_, count)| count > 0.0)
                .map(|(idf, count)| (self.gain)(TermMatch { idf, count, norm }));
            (self.total)(gains.sum(), lengths)
        };
        matches.candidates.documents.iter().enumerate().map(score).collect()
    }
}

fn faults() -> impl Iterator<Item = (&'static str, &'static Fault)> {
    CAUSES.iter().flat_map(|cause| cause.faults().iter().map(move |fault| (cause.id(), fault)))
}

/// For each fault, the partial correlation of its order with the candidate's, among these slots.
pub fn fits(matches: &Matches, sound: &[f64], runs: [&RankPositions; 2], slots: &[usize]) -> Vec<f64> {
    let order = |scores: &[f64]| ranks(&slots.iter().map(|&slot| scores[slot]).collect::<Vec<_>>());
    let [before, after] = runs.map(|run| order(&run.scores()));
    let known = residual(&before, &[]);
    let known = [&known[..], &residual(&order(sound), &[&known])];
    let moves = residual(&after, &known);
    let fit = |fault: &Fault| pearson(&moves, &residual(&order(&fault.scorer.scores(matches)), &known)).unwrap_or(0.0);
    faults().map(|(_, fault)| fit(fault)).collect()
}

/// Each cause's best fault, if it fits well enough.
pub fn suspects(evidence: &Evidence) -> Vec<(&'static str, Suspect)> {
    // Taking results out scores nothing anew, and other chunks are other texts.
    if evidence.trace.only_removed() && evidence.trace.scores_kept() || evidence.alignment.churn.rechunked {
        return Vec::new();
    }
    // An order that comes nearer to sound BM25 is another ranker's, whatever its parameters resemble.
    if evidence.strongest(&[SignalKind::Text]).is_some_and(|pull| pull.net > TOWARD_SOUND) {
        return Vec::new();
    }
    let by_query: Vec<_> = evidence.fits.iter().filter_map(|fits| fits.faults.as_ref()).collect();
    let dense = [&evidence.alignment.baseline, &evidence.alignment.candidate]
        .map(|release| evidence.looks_dense(release.served));
    let (scores_fell, same_scale) = (evidence.score_ratio().is_some_and(|ratio| ratio < 0.5), evidence.same_scale());
    let mut suspects = Vec::<(&str, Suspect)>::new();
    for (at, (id, fault)) in faults().enumerate() {
        let fits: Vec<_> = by_query.iter().map(|fits| fits[at]).collect();
        let least_fit = match dense {
            [true, true] if fault.of_input => DENSE_FIT,
            // A vector search has no such formula, so it must be more than a likeness.
            [true, _] if !fault.of_input => fault.least_fit.max(CLOSE_FIT),
            _ if same_scale => fault.least_fit,
            _ => fault.least_fit.max(OTHER_SCALE_FIT),
        };
        let possible = fault.scores_fall.is_none_or(|fall| fall == scores_fell);
        let Some(test) = Test::student(&fits).filter(|test| possible && test.effect >= least_fit) else { continue };
        if suspects.iter().all(|(other, best)| *other != id || best.fit < test.effect) {
            suspects.retain(|(other, _)| *other != id);
            let suspect = Suspect {
                message: format!(
                    "{} The moves correlate at {:.2} with those of a BM25 that has this fault.",
                    fault.message, test.effect
                ),
                fit: test.effect,
                p: test.p * faults().count() as f64,
                queries: fits.iter().filter(|&&fit| fit >= least_fit).count(),
                standing: if test.effect >= CLOSE_FIT { Standing::Mechanism } else { Standing::Pattern },
                ..Suspect::default()
            };
            suspects.push((id, suspect));
        }
    }
    suspects
}

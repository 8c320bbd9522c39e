//! BM25 in steps, any of which a fault can replace.

use crate::axiom::{Candidates, QueryMatch};

/// A cause, and the faults that it stands for.
pub struct KnownCause {
    /// What reports call it.
    pub id: &'static str,
    /// It is named if a fault's moves correlate with the real ones at least this well. A different
    /// ranker altogether resembles some fault a little, which must not be called its cause.
    pub least_fit: f64,
    pub faults: &'static [Fault],
}

/// The least fit of a cause that does not resemble a change of ranker.
pub const USUAL_FIT: f64 = 0.4;

/// One way to break BM25.
pub struct Fault {
    /// What went wrong and what to check, for the report.
    pub message: &'static str,
    pub scorer: Bm25,
}

/// The steps of BM25. A fault is [`Bm25::SOUND`] with some of them changed.
pub struct Bm25 {
    /// How much of a document is read, as a share of the collection's mean length.
    pub reads: f64,
    /// Whether a word matches its other inflections.
    pub stems: bool,
    /// The terms that count, out of the query's in their order.
    pub asked: fn(&[usize]) -> &[usize],
    /// The length normalisation, from a document's length over the mean length.
    pub norm: fn(f64) -> f64,
    /// What one query term adds to the score.
    pub gain: fn(TermMatch) -> f64,
    /// The score, from the sum of the gains and the document's length over the mean length.
    pub total: fn(f64, f64) -> f64,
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

impl Bm25 {
    pub const SOUND: Self = Self {
        reads: f64::INFINITY,
        stems: true,
        asked: |terms| terms,
        norm: |length| 0.25 + 0.75 * length,
        gain: |term| term.idf * term.count / (term.count + K1 * term.norm),
        total: |sum, _| sum,
    };

    pub fn scores(&self, candidates: &Candidates) -> Vec<f64> {
        let query = &candidates.query;
        let read = self.reads * query.mean_length;
        let score = |document: &QueryMatch| {
            let mut counts = vec![0.0; query.terms.len()];
            for hit in document.hits.iter().filter(|hit| f64::from(hit.position) < read && (hit.exact || self.stems)) {
                counts[usize::from(hit.term)] += 1.0;
            }
            let length = f64::from(document.length()).min(read) / query.mean_length.min(read);
            let norm = (self.norm)(length);
            let gain = |&term: &usize| (self.gain)(TermMatch { idf: query.terms[term].idf, count: counts[term], norm });
            (self.total)((self.asked)(&query.sequence).iter().map(gain).sum(), length)
        };
        candidates.documents.iter().map(score).collect()
    }
}

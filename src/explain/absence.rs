//! What a document that the run does not rank lacks of the query.

use serde::Serialize;

use crate::axiom::{Candidates, QueryMatch};
use crate::collection::Collection;
use crate::data::record;

/// How a document that is not ranked meets the query.
#[derive(Debug, Clone, Serialize)]
pub struct Absence {
    /// The query's terms that its text lacks.
    pub missing: Vec<MissingTerm>,
    /// How many ranked documents it was compared with.
    pub compared: usize,
    /// How many of those hold no more of the query, by idf.
    pub holding_no_more: usize,
}

/// A query term that a document's text lacks.
#[derive(Debug, Clone, Serialize)]
pub struct MissingTerm {
    /// As the query writes it.
    pub term: String,
    /// The document's other fields that hold it.
    pub in_fields: Vec<String>,
}

impl Absence {
    pub(super) fn of(collection: &Collection, candidates: &Candidates, slot: u32, ranked: &[u32]) -> Self {
        let (terms, found) = (&candidates.query.terms, |slot: u32| &candidates.documents[slot as usize]);
        let coverage = |found: &QueryMatch| -> f64 {
            terms.iter().zip(&found.counts).filter(|(_, count)| **count > 0).map(|(term, _)| term.weight).sum()
        };
        let missing = collection.with_lexicon(|lexicon| {
            let fields = found(slot).passage.document.metadata.iter();
            let fields: Vec<_> = fields.map(|(name, value)| (name, lexicon.analyse(&record::text(value)))).collect();
            let lacked = terms.iter().zip(&found(slot).counts).filter(|(_, count)| **count == 0).map(|(term, _)| {
                let id = lexicon.analyse(&term.form).first().map(|token| token.term);
                let holding = fields.iter().filter(|(_, tokens)| tokens.iter().any(|token| Some(token.term) == id));
                MissingTerm { term: term.form.clone(), in_fields: holding.map(|(name, _)| (*name).clone()).collect() }
            });
            lacked.collect()
        });
        let holding_no_more =
            ranked.iter().filter(|&&other| coverage(found(other)) <= coverage(found(slot)) + 1e-9).count();
        Self { missing, compared: ranked.len(), holding_no_more }
    }
}

//! A source without documents, for candidates that have only features.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Passage, Source, Summary};
use crate::data::{DocId, Document, Fingerprint};
use crate::error::Result;
use crate::text::{Analyser, Language, Lexicon, Token};

pub struct NoDocuments(Summary);

impl Default for NoDocuments {
    fn default() -> Self {
        Self(Summary {
            documents: 0,
            tokens: 0,
            tokens_per_word: 1.0,
            fields: BTreeSet::new(),
            text_fields: Vec::new(),
            analyser: Arc::new(Analyser::of(Language::NONE)),
            analysis: "none".to_owned(),
            fingerprint: Fingerprint::default().to_string(),
            example: DocId::default(),
        })
    }
}

impl Source for NoDocuments {
    fn summary(&self) -> &Summary {
        &self.0
    }

    fn document_frequencies(&self, terms: &[&str]) -> Result<Vec<u64>> {
        Ok(vec![0; terms.len()])
    }

    fn analyse_query(&self, _: &str, _: &mut Lexicon) -> Result<Vec<Token>> {
        Ok(Vec::new())
    }

    fn passages(&self, ids: &[&DocId], _: &str, _: &mut Lexicon) -> Result<Vec<Option<Passage>>> {
        Ok(vec![None; ids.len()])
    }

    /// Every id is a document with nothing in it, so that none counts as deleted.
    fn documents(&self, ids: &[&DocId]) -> Result<Vec<Document>> {
        Ok(ids.iter().map(|id| Document::new(id, "")).collect())
    }

    fn analyse(&self, texts: &[&str], _: &str, _: &mut Lexicon) -> Result<Vec<Vec<Token>>> {
        Ok(vec![Vec::new(); texts.len()])
    }

    fn sample(&self, _: u64, _: &mut Lexicon) -> Result<Vec<Passage>> {
        Ok(Vec::new())
    }

    fn scan(&self, _: &mut dyn FnMut(&Document)) -> Result<()> {
        Ok(())
    }
}

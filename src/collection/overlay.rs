//! A collection's statistics and analysis, under documents that it need not hold.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Collection, Passage, Postings, Source, Summary};
use crate::data::{DocId, Document};
use crate::error::Result;
use crate::text::{Lexicon, Token};

struct Overlay {
    base: Arc<dyn Source>,
    documents: Arc<HashMap<DocId, Document>>,
}

impl Collection {
    /// The collection, where these ids find these documents. Its statistics stay as they are.
    pub(crate) fn overlaid(&self, documents: Arc<HashMap<DocId, Document>>) -> Self {
        Self { source: Arc::new(Overlay { base: Arc::clone(&self.source), documents }), ..self.clone() }
    }
}

impl Source for Overlay {
    fn summary(&self) -> &Summary {
        self.base.summary()
    }

    fn document_frequencies(&self, terms: &[&str]) -> Result<Vec<u64>> {
        self.base.document_frequencies(terms)
    }

    fn expect_queries(&self, texts: &[&str]) -> Result<()> {
        self.base.expect_queries(texts)
    }

    fn analyse_query(&self, text: &str, lexicon: &mut Lexicon) -> Result<Vec<Token>> {
        self.base.analyse_query(text, lexicon)
    }

    fn passages(&self, ids: &[&DocId], query: &str, lexicon: &mut Lexicon) -> Result<Vec<Option<Passage>>> {
        let others: Vec<_> = ids.iter().copied().filter(|id| !self.documents.contains_key(*id)).collect();
        let mut others = self.base.passages(&others, query, lexicon)?.into_iter();
        let texts: Vec<_> = ids.iter().filter_map(|id| Some(&self.documents.get(*id)?.text[..])).collect();
        let mut tokens = self.base.analyse(&texts, query, lexicon)?.into_iter();
        let passage = |id: &&DocId| match self.documents.get(*id) {
            Some(document) => Some(Passage { document: document.clone(), tokens: tokens.next()? }),
            None => others.next()?,
        };
        Ok(ids.iter().map(passage).collect())
    }

    fn documents(&self, ids: &[&DocId]) -> Result<Vec<Document>> {
        let (own, others): (Vec<&DocId>, Vec<_>) = ids.iter().partition(|id| self.documents.contains_key(**id));
        Ok(own.into_iter().map(|id| self.documents[id].clone()).chain(self.base.documents(&others)?).collect())
    }

    fn analyse(&self, texts: &[&str], query: &str, lexicon: &mut Lexicon) -> Result<Vec<Vec<Token>>> {
        self.base.analyse(texts, query, lexicon)
    }

    fn sample(&self, size: u64, lexicon: &mut Lexicon) -> Result<Vec<Passage>> {
        self.base.sample(size, lexicon)
    }

    fn scan(&self, see: &mut dyn FnMut(&Document)) -> Result<()> {
        self.base.scan(see)
    }

    fn words(&self) -> Arc<crate::text::Words> {
        self.base.words()
    }

    fn postings(&self) -> Option<&dyn Postings> {
        self.base.postings()
    }
}

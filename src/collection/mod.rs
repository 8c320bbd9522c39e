//! A collection's texts and statistics, wherever they are kept.

mod build;
pub mod cluster;
mod cooccurrence;
mod index;
mod integrity;
mod manifest;
pub mod scoring;
mod search;
pub mod vectors;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::data::column_type::{ColumnType, TypeEvidence};
use crate::data::{DocId, Document};
use crate::error::Result;
use crate::text::{Analyser, Lexicon, Token};
use cooccurrence::Cooccurrence;

pub use build::IndexOptions;
pub use index::Index;

/// A document and its tokens.
#[derive(Debug, Clone, Default)]
pub struct Passage {
    pub document: Document,
    pub tokens: Vec<Token>,
}

impl Passage {
    /// A text that is no document of the collection.
    pub fn loose(text: String, tokens: Vec<Token>) -> Self {
        Self { document: Document { text, ..Document::default() }, tokens }
    }

    /// Such passages, as the source analyses them.
    pub fn analysed(texts: Vec<String>, query: &str, source: &dyn Source, lexicon: &mut Lexicon) -> Result<Vec<Self>> {
        let tokens = source.analyse(&texts.iter().map(String::as_str).collect::<Vec<_>>(), query, lexicon)?;
        Ok(texts.into_iter().zip(tokens).map(|(text, tokens)| Self::loose(text, tokens)).collect())
    }
}

/// What is known of a whole collection.
#[derive(Debug, Clone)]
pub struct Summary {
    pub documents: u64,
    pub tokens: u64,
    /// Above 1 where a server stacks terms on a word. Its BM25 counts them all in the mean length.
    pub tokens_per_word: f64,
    /// The names of the documents' metadata fields.
    pub fields: BTreeSet<String>,
    /// Splits and folds words; for an index, it is the whole analysis.
    pub analyser: Arc<Analyser>,
    /// The analysis, in words.
    pub analysis: String,
    pub fingerprint: String,
    /// One document's id, to show in a message.
    pub example: DocId,
}

impl Summary {
    pub fn idf(&self, document_frequency: u64) -> f64 {
        let (all, holding) = (self.documents as f64, document_frequency as f64);
        ((all - holding + 0.5) / (holding + 0.5)).ln_1p()
    }

    pub fn mean_length(&self) -> f64 {
        self.tokens as f64 / self.documents as f64
    }
}

/// All that axioms may know about a collection.
pub trait Source: Send + Sync {
    fn summary(&self) -> &Summary;
    /// How many documents hold each term.
    fn document_frequencies(&self, terms: &[&str]) -> Result<Vec<u64>>;
    /// Says that these queries are coming, so that a server can be asked about them all at once.
    fn expect_queries(&self, _texts: &[&str]) -> Result<()> {
        Ok(())
    }
    /// The tokens of a query.
    fn analyse_query(&self, text: &str, lexicon: &mut Lexicon) -> Result<Vec<Token>>;
    /// The documents with these ids; `None` for one that is not there. Where a word has several
    /// terms, its token has the one that matches `query`.
    fn passages(&self, ids: &[&DocId], query: &str, lexicon: &mut Lexicon) -> Result<Vec<Option<Passage>>>;
    /// Such tokens for texts that need not be in the collection.
    fn analyse(&self, texts: &[&str], query: &str, lexicon: &mut Lexicon) -> Result<Vec<Vec<Token>>>;
    /// About this many documents, the same ones each time.
    fn sample(&self, size: u64, lexicon: &mut Lexicon) -> Result<Vec<Passage>>;
    /// Shows `see` every document or, if they are on a server, a sample.
    fn scan(&self, see: &mut dyn FnMut(&Document)) -> Result<()>;
    /// The local index, for work that needs postings.
    fn index(&self) -> Option<&Index> {
        None
    }
}

/// A word as a source of similarity sees it.
#[derive(Debug, Clone, Copy)]
pub struct Word<'a> {
    pub term: &'a str,
    /// In lower case, unstemmed.
    pub form: &'a str,
}

/// How alike two words are, from 0 to 1.
pub trait Similarity: Send + Sync {
    /// Where it comes from, for reports.
    fn name(&self) -> String;
    /// A hash of what it holds, unless that follows from the documents.
    fn fingerprint(&self) -> Option<String> {
        None
    }
    fn knows(&self, word: Word) -> bool;
    /// For each of `words` in turn, its similarity to each of `query`.
    fn table(&self, query: &[Word], words: &[Word]) -> Vec<f64>;
}

/// A source of documents, with a source of word similarity.
pub struct Collection {
    source: Box<dyn Source>,
    vectors: Option<Box<dyn Similarity>>,
    cooccurrence: OnceLock<Result<Cooccurrence>>,
    lexicons: Mutex<Vec<Lexicon>>,
}

impl From<Index> for Collection {
    fn from(index: Index) -> Self {
        Self::new(Box::new(index))
    }
}

impl Collection {
    pub(crate) fn new(source: Box<dyn Source>) -> Self {
        Self { source, vectors: None, cooccurrence: OnceLock::new(), lexicons: Mutex::default() }
    }

    pub(crate) fn source(&self) -> &dyn Source {
        &*self.source
    }

    pub(crate) fn summary(&self) -> &Summary {
        self.source.summary()
    }

    pub(crate) fn use_vectors(&mut self, vectors: Box<dyn Similarity>) {
        self.vectors = Some(vectors);
    }

    pub(crate) fn has_vectors(&self) -> bool {
        self.vectors.is_some()
    }

    pub(crate) fn vectors_fingerprint(&self) -> Option<String> {
        self.vectors.as_ref()?.fingerprint()
    }

    /// The word vectors if there are any, or else co-occurrence in a local index.
    pub(crate) fn similarity(&self) -> Result<Option<&dyn Similarity>> {
        match (&self.vectors, self.source.index()) {
            (Some(vectors), _) => Ok(Some(&**vectors)),
            (None, Some(index)) => {
                let counted =
                    self.cooccurrence.get_or_init(|| self.with_lexicon(|lexicon| Cooccurrence::count(index, lexicon)));
                Ok(Some(counted.as_ref().map_err(Clone::clone)?))
            }
            (None, None) => Ok(None),
        }
    }

    /// The type of each of these metadata fields.
    pub(crate) fn column_types(&self, fields: &BTreeSet<String>) -> Result<BTreeMap<String, ColumnType>> {
        let mut columns: Vec<_> = fields.iter().map(|field| (field, TypeEvidence::default())).collect();
        if !columns.is_empty() {
            self.source.scan(&mut |document| {
                for (field, evidence) in &mut columns {
                    document.field(field).into_iter().for_each(|value| evidence.add(&document.id, value));
                }
            })?;
        }
        columns.into_iter().map(|(field, evidence)| Ok((field.clone(), evidence.decide(field)?))).collect()
    }

    /// Lends a lexicon that no other thread is using. Its tokens mean nothing once `work` ends.
    pub(crate) fn with_lexicon<T>(&self, work: impl FnOnce(&mut Lexicon) -> T) -> T {
        let shelf = || self.lexicons.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = shelf().pop();
        let mut lexicon = spare.unwrap_or_else(|| Lexicon::new(Arc::clone(&self.summary().analyser)));
        let result = work(&mut lexicon);
        lexicon.trim();
        shelf().push(lexicon);
        result
    }
}

//! A collection's texts and statistics, wherever they are kept.

mod build;
mod builder;
pub mod cluster;
mod cooccurrence;
mod counted;
mod empty;
mod index;
mod integrity;
mod keeping;
mod kept;
mod manifest;
mod overlay;
pub mod scoring;
mod search;
mod segment;
mod spill;
mod term_sample;
#[cfg(test)]
mod tests;
pub mod vectors;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::data::column_type::{ColumnType, TypeEvidence};
use crate::data::record::Owner;
use crate::data::{DocId, Document, Run};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::text::{Analyser, AnalyserOptions, Lexicon, Token, Words};
use cluster::{Cluster, Server};
use cooccurrence::Cooccurrence;
use empty::NoDocuments;
use scoring::{Formula, Scorer};
use term_sample::TermSample;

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
    /// The fields whose texts were joined, if the user named them.
    pub text_fields: Vec<String>,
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

    /// The share of the documents that hold a term with this idf.
    pub fn share_holding(&self, idf: f64) -> f64 {
        let all = self.documents as f64;
        (((all + 1.0) / idf.exp() - 0.5) / all).clamp(0.0, 1.0)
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
    /// Those of these documents that are there, in any order and unanalysed.
    fn documents(&self, ids: &[&DocId]) -> Result<Vec<Document>>;
    /// Tokens as for `passages`, of texts that need not be in the collection.
    fn analyse(&self, texts: &[&str], query: &str, lexicon: &mut Lexicon) -> Result<Vec<Vec<Token>>>;
    /// About this many documents, the same ones each time.
    fn sample(&self, size: u64, lexicon: &mut Lexicon) -> Result<Vec<Passage>>;
    /// Shows `see` every document or, if they are on a server, a sample.
    fn scan(&self, see: &mut dyn FnMut(&Document)) -> Result<()>;
    /// The words that it has analysed already, for a lexicon to start from.
    fn words(&self) -> Arc<Words> {
        Arc::default()
    }
    /// Its postings, if they are at hand. A server's are not.
    fn postings(&self) -> Option<&dyn Postings> {
        None
    }
}

/// What a source can do only with its inverted lists at hand.
pub trait Postings: Sync {
    /// The `depth` best of the documents that hold a query term, in trec_eval's order.
    fn search(&self, scorer: &Scorer, depth: usize) -> Result<Vec<(DocId, f64)>>;

    /// How often a term occurs in the whole collection.
    fn collection_frequency(&self, term: &str) -> Result<u64>;

    /// A number that rises with a document's place in the collection's files.
    fn origin(&self, doc: &DocId) -> Result<Option<u64>>;

    /// The terms of the documents that co-occurrence is counted in. `lexicon` starts from the source's words.
    fn term_sample(&self, lexicon: &mut Lexicon) -> Result<TermSample>;

    /// About `size` documents, picked by the hash of their ids and given in its order.
    fn picked(&self, size: u64) -> Box<dyn Iterator<Item = Result<Document>> + '_>;
}

/// A word as a source of similarity sees it.
#[derive(Debug, Clone, Copy)]
pub struct Word<'a> {
    /// As the analyser leaves it.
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
    /// Whether it has any similarity for this word.
    fn knows(&self, word: Word) -> bool;
    /// For each of `words` in turn, its similarity to each of `query`.
    fn table(&self, query: &[Word], words: &[Word]) -> Vec<f64>;
}

/// Documents with their statistics, and a source of word similarity. It is cheap to clone.
#[derive(Clone)]
pub struct Collection {
    source: Arc<dyn Source>,
    vectors: Option<Arc<dyn Similarity>>,
    cooccurrence: Arc<OnceLock<Result<Cooccurrence>>>,
    lexicons: Arc<Mutex<Vec<Lexicon>>>,
    of_hits: bool,
}

impl std::fmt::Debug for Collection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Collection").field("documents", &self.summary().documents).finish_non_exhaustive()
    }
}

impl From<Index> for Collection {
    fn from(index: Index) -> Self {
        Self::of_source(index)
    }
}

impl Collection {
    /// Indexes these documents in memory, with the analyser of the language that they seem to be in.
    /// [`Index::in_memory`] takes options.
    pub fn new(documents: impl IntoIterator<Item = Document>) -> Result<Self> {
        Index::in_memory(documents, &AnalyserOptions::default(), &()).map(Self::from)
    }

    /// The documents as the hits of these logs show them, for want of the whole collection. Where two logs
    /// show one, the earlier counts.
    pub fn of_hits(logs: &[Run], analyser: &AnalyserOptions, progress: &dyn Progress) -> Result<Self> {
        let hits = logs.iter().rev().filter_map(|run| run.log.as_ref()).flat_map(|log| &log.documents);
        let documents: BTreeMap<_, _> = hits.collect();
        if documents.is_empty() {
            return Err(Error::input("no search of the log has a hit").advise("Check how the log was made."));
        }
        let index = Index::in_memory(documents.into_values().cloned(), analyser, progress)?;
        Ok(Self { of_hits: true, ..index.into() })
    }

    /// Whether it holds only what some runs returned, so that nothing follows from what it lacks.
    pub(crate) fn is_of_hits(&self) -> bool {
        self.of_hits
    }

    /// The text in one field of a server's index.
    pub fn on_server(server: Server, field: &str) -> Result<Self> {
        Cluster::open(server, field).map(Self::of_source)
    }

    /// No documents, for candidates that have features and no text.
    pub fn empty() -> Self {
        Self::of_source(NoDocuments::default())
    }

    fn of_source(source: impl Source + 'static) -> Self {
        Self {
            source: Arc::new(source),
            vectors: None,
            cooccurrence: Arc::default(),
            lexicons: Arc::default(),
            of_hits: false,
        }
    }

    /// How many documents it has.
    pub fn size(&self) -> u64 {
        self.summary().documents
    }

    pub(crate) fn postings(&self) -> Option<&dyn Postings> {
        self.source.postings()
    }

    /// The `depth` best documents for a query; `None` without postings.
    pub(crate) fn search(&self, formula: Formula, query: &str, depth: usize) -> Result<Option<Vec<(DocId, f64)>>> {
        let Some(postings) = self.postings() else { return Ok(None) };
        let scorer = self.with_lexicon(|lexicon| Scorer::new(formula, query, self.source(), lexicon))?;
        postings.search(&scorer, depth).map(Some)
    }

    pub(crate) fn source(&self) -> &dyn Source {
        &*self.source
    }

    pub(crate) fn summary(&self) -> &Summary {
        self.source.summary()
    }

    pub(crate) fn use_vectors(&mut self, vectors: Box<dyn Similarity>) {
        self.vectors = Some(vectors.into());
    }

    pub(crate) fn has_vectors(&self) -> bool {
        self.vectors.is_some()
    }

    pub(crate) fn vectors_fingerprint(&self) -> Option<String> {
        self.vectors.as_ref()?.fingerprint()
    }

    /// The word vectors if there are any, or else co-occurrence in a local index.
    pub(crate) fn similarity(&self) -> Result<Option<&dyn Similarity>> {
        match (&self.vectors, self.postings()) {
            (Some(vectors), _) => Ok(Some(&**vectors)),
            (None, Some(postings)) => {
                let counted = self.cooccurrence.get_or_init(|| {
                    self.with_lexicon(|lexicon| postings.term_sample(lexicon))
                        .map(|sample| Cooccurrence::new(sample, self.summary()))
                });
                Ok(Some(counted.as_ref().map_err(Clone::clone)?))
            }
            (None, None) => Ok(None),
        }
    }

    /// The type of each of these metadata fields.
    pub(crate) fn column_types(&self, fields: &[&String]) -> Result<Vec<ColumnType>> {
        let mut columns: Vec<_> = fields.iter().map(|field| (field, TypeEvidence::default())).collect();
        if !columns.is_empty() {
            self.source.scan(&mut |document| {
                for (field, evidence) in &mut columns {
                    if let Some(value) = document.field(field) {
                        evidence.add(&document.id, value);
                    }
                }
            })?;
        }
        columns.into_iter().map(|(field, evidence)| evidence.decide(Owner::Document, field)).collect()
    }

    /// Lends a lexicon that no other thread is using. Its tokens mean nothing once `work` ends.
    pub(crate) fn with_lexicon<T>(&self, work: impl FnOnce(&mut Lexicon) -> T) -> T {
        let shelf = || self.lexicons.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = shelf().pop();
        let mut lexicon =
            spare.unwrap_or_else(|| Lexicon::knowing(Arc::clone(&self.summary().analyser), self.source.words()));
        let result = work(&mut lexicon);
        lexicon.trim();
        shelf().push(lexicon);
        result
    }
}

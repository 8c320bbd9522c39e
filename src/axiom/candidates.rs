//! One query and its candidates, with the columns that measures read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use serde_json::Value;

use super::query::Query;
use crate::collection::{Passage, Similarity, Word};
use crate::data::DocId;
use crate::data::column_type::ColumnType;
use crate::data::record::{self, Owner};
use crate::error::Result;
use crate::text::{Lexicon, TermId};

/// A word at least this similar to a query term can stand in for it.
pub const STAND_IN: f64 = 0.5;

/// What a set of axioms reads beyond the documents' terms.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Needs {
    pub similarity: bool,
    /// Word vectors, where co-occurrence is no substitute.
    pub vectors: bool,
    /// The similarity of a document's terms to words other than the query's.
    pub relations: bool,
    /// Every term's idf, and our own search of the collection.
    pub feedback: bool,
    pub judgments: bool,
    pub other_runs: bool,
    /// The fields whose values are read.
    pub fields: BTreeSet<(Owner, String)>,
    /// Those of them that are read as numbers.
    pub numbers: BTreeSet<(Owner, String)>,
    pub features: BTreeSet<String>,
    /// Metadata fields whose text is analysed.
    pub texts: BTreeSet<String>,
}

/// An occurrence of a query term.
#[derive(Debug, Clone, Copy)]
pub struct Hit {
    /// From 0, among the document's tokens, which leave out stop words.
    pub position: u32,
    /// The term's index in the query.
    pub term: u16,
    /// Whether the word is the query's own, not only its stem.
    pub exact: bool,
}

/// A distinct term of a document.
#[derive(Debug, Clone, Copy)]
pub struct Distinct {
    /// The row and the position of its first word.
    pub row: u32,
    pub position: u32,
    pub count: u32,
    pub in_query: bool,
}

/// What the collection says about the candidates' words, apart from any run.
#[derive(Debug, Default)]
pub struct Feedback {
    /// The top of exir's own search, as in pseudo-relevance feedback.
    pub documents: Vec<DocId>,
    /// By row.
    pub terms: Vec<FeedbackTerm>,
}

#[derive(Debug, Clone, Copy)]
pub struct FeedbackTerm {
    pub idf: f64,
    /// How many of the feedback documents hold the term.
    pub frequency: u32,
}

/// A document, as one query sees it.
#[derive(Debug, Clone, Default)]
pub struct QueryMatch {
    pub passage: Passage,
    /// Of each query term.
    pub counts: Vec<u32>,
    /// In order of position.
    pub hits: Vec<Hit>,
    /// How many query terms it holds.
    pub matched: u32,
    /// Each token's row in the candidates' table of similarities.
    pub words: Vec<u32>,
    /// In order of appearance.
    pub vocabulary: Vec<Distinct>,
    /// For each query term, whether the document lacks it and has a stand-in. Needs similarity.
    pub stand_ins: Vec<bool>,
    /// Its grade, or NaN.
    pub grade: f64,
    /// Its score in each other run, or NaN.
    pub other_scores: Vec<f64>,
    pub(super) relations: super::measure::Relations,
    pub(super) groups: OnceLock<Groups>,
}

/// How tightly a document's groups of all query terms stand.
#[derive(Debug, Clone, Copy)]
pub struct Groups {
    pub smallest_gap: f64,
    /// How many groups have that gap.
    pub tightest: f64,
    pub mean_span: f64,
}

impl QueryMatch {
    pub fn length(&self) -> u32 {
        self.words.len() as u32
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        self.passage.document.field(name)
    }
}

/// A query and the documents to compare for it. Each is an id, and may have a text, fields and features.
#[derive(Debug)]
pub struct Candidates {
    pub query: Query,
    pub documents: Vec<QueryMatch>,
    /// The same documents by one field's text.
    pub fields: BTreeMap<String, Candidates>,
    /// A row for each distinct word and a column for each query term. The first rows are the query's terms.
    similarities: Vec<f64>,
    /// The term of each row.
    terms: Vec<TermId>,
    pub feedback: Feedback,
    /// The type that the whole collection gives each field that is read as a number.
    pub column_types: BTreeMap<(Owner, String), ColumnType>,
    /// For each feature that is read, every document's value; NaN where it has none.
    pub features: BTreeMap<String, Vec<f64>>,
}

impl Candidates {
    pub fn new(query: Query, passages: Vec<Passage>, lexicon: &Lexicon, similarity: Option<&dyn Similarity>) -> Self {
        let width = query.terms.len();
        let mut rows = WordRows::new(&query, passages.iter().map(|passage| passage.tokens.len()).sum());
        let mut documents: Vec<_> =
            (1..).zip(passages).map(|(stamp, passage)| rows.query_match(&query, passage, stamp)).collect();
        let mut similarities = Vec::new();
        if let Some(similarity) = similarity.filter(|_| width > 0) {
            let words: Vec<_> = rows
                .words
                .iter()
                .map(|row| Word { term: lexicon.string(row.term), form: lexicon.string(row.form) })
                .collect();
            similarities = similarity.table(&words[..width], &words);
            for (cells, row) in similarities.chunks_exact_mut(width).zip(&rows.words) {
                if let Some(cell) = cells.get_mut(row.first as usize) {
                    *cell = 1.0;
                }
            }
            // An estimate need not be symmetric, and the query's own terms are seen from both sides.
            for (t, u) in (0..width).flat_map(|t| (0..t).map(move |u| (t, u))) {
                let mean = f64::midpoint(similarities[t * width + u], similarities[u * width + t]);
                (similarities[t * width + u], similarities[u * width + t]) = (mean, mean);
            }
            let stands_in = |(cells, row): (&[f64], &WordRow)| {
                row.first as usize >= width && cells.iter().any(|&cell| cell >= STAND_IN - 1e-9)
            };
            let stands_in: Vec<_> = similarities.chunks_exact(width).zip(&rows.words).map(stands_in).collect();
            for query_match in &mut documents {
                query_match.stand_ins = vec![false; width];
                for &row in query_match.words.iter().filter(|&&row| stands_in[row as usize]) {
                    let cells = &similarities[row as usize * width..][..width];
                    for ((has, &cell), &count) in query_match.stand_ins.iter_mut().zip(cells).zip(&query_match.counts) {
                        *has |= count == 0 && cell >= STAND_IN - 1e-9;
                    }
                }
            }
        }
        Self {
            query,
            documents,
            fields: BTreeMap::new(),
            similarities,
            terms: rows.words.iter().map(|row| row.term).collect(),
            feedback: Feedback::default(),
            column_types: BTreeMap::new(),
            features: BTreeMap::new(),
        }
    }

    /// Counts which terms the feedback documents hold. They come from the lexicon that analysed the candidates.
    pub fn add_feedback(&mut self, passages: &[Passage], mut idf: impl FnMut(TermId) -> Result<f64>) -> Result<()> {
        let mut holding = foldhash::HashMap::default();
        for (number, passage) in (1..).zip(passages) {
            for token in &passage.tokens {
                let (count, last) = holding.entry(token.term).or_insert((0, 0));
                *count += u32::from(std::mem::replace(last, number) != number);
            }
        }
        let feedback_terms = |&term: &TermId| {
            Ok(FeedbackTerm { idf: idf(term)?, frequency: holding.get(&term).map_or(0, |held| held.0) })
        };
        self.feedback.terms = self.terms.iter().map(feedback_terms).collect::<Result<_>>()?;
        self.feedback.documents = passages.iter().map(|passage| passage.document.id.clone()).collect();
        Ok(())
    }

    /// The index of a document among candidates that were loaded by id, and so stand in its order.
    pub fn slot(&self, doc: &DocId) -> Option<u32> {
        self.documents.binary_search_by(|found| found.passage.document.id.cmp(doc)).ok().map(|slot| slot as u32)
    }

    /// Each document's text in a metadata field; empty where it lacks the field.
    pub fn field_texts(&self, name: &str) -> Vec<String> {
        self.documents
            .iter()
            .map(|query_match| {
                query_match.field(name).map(|value| record::text(value).into_owned()).unwrap_or_default()
            })
            .collect()
    }

    /// Adds the documents as a field's texts show them.
    pub fn add_field(
        &mut self,
        name: &str,
        passages: Vec<Passage>,
        lexicon: &Lexicon,
        similarity: Option<&dyn Similarity>,
    ) {
        self.fields.insert(name.to_owned(), Self::new(self.query.clone(), passages, lexicon, similarity));
    }

    /// A word's similarity to each query term. Row `t` is query term `t`.
    #[inline]
    pub fn similarities(&self, row: u32) -> &[f64] {
        let width = self.query.terms.len();
        &self.similarities[row as usize * width..][..width]
    }
}

/// A distinct word of the candidates.
struct WordRow {
    term: TermId,
    form: TermId,
    /// The first row with the same term; below the query's width, that is a query term's index.
    first: u32,
    /// In a first row: the last document that had this term, and its index in that one's vocabulary.
    stamp: u32,
    distinct: u32,
}

/// Numbers the candidates' words densely, in order of appearance.
struct WordRows {
    words: Vec<WordRow>,
    /// One more than the row of each form, and than the first row of each term.
    by_id: foldhash::HashMap<TermId, [u32; 2]>,
}

impl WordRows {
    fn new(query: &Query, tokens: usize) -> Self {
        let mut rows = Self { words: Vec::new(), by_id: Default::default() };
        rows.by_id.reserve((tokens / 2).min(1 << 15));
        for term in &query.terms {
            rows.add(term.id, term.forms[0]);
        }
        rows
    }

    fn add(&mut self, term: TermId, form: TermId) -> u32 {
        let row = self.words.len() as u32;
        let first = &mut self.by_id.entry(term).or_default()[1];
        if *first == 0 {
            *first = row + 1;
        }
        self.words.push(WordRow { term, form, first: *first - 1, stamp: 0, distinct: 0 });
        self.by_id.entry(form).or_default()[0] = row + 1;
        row
    }

    fn query_match(&mut self, query: &Query, passage: Passage, stamp: u32) -> QueryMatch {
        let mut query_match =
            QueryMatch { counts: vec![0; query.terms.len()], grade: f64::NAN, ..QueryMatch::default() };
        query_match.words.reserve(passage.tokens.len());
        query_match.vocabulary.reserve(passage.tokens.len());
        for (position, token) in (0..).zip(&passage.tokens) {
            // A server's analyser can give one word several terms.
            let known = self
                .by_id
                .get(&token.form)
                .and_then(|rows| rows[0].checked_sub(1))
                .filter(|&row| self.words[row as usize].term == token.term);
            let row = known.unwrap_or_else(|| self.add(token.term, token.form));
            let first = self.words[row as usize].first as usize;
            query_match.words.push(row);
            let seen = &mut self.words[first];
            if std::mem::replace(&mut seen.stamp, stamp) == stamp {
                query_match.vocabulary[seen.distinct as usize].count += 1;
            } else {
                seen.distinct = query_match.vocabulary.len() as u32;
                query_match.vocabulary.push(Distinct { row, position, count: 1, in_query: first < query.terms.len() });
            }
            if let Some(term) = query.terms.get(first) {
                query_match.matched += u32::from(query_match.counts[first] == 0);
                query_match.counts[first] += 1;
                query_match.hits.push(Hit { position, term: first as u16, exact: term.forms.contains(&token.form) });
            }
        }
        QueryMatch { passage, ..query_match }
    }
}

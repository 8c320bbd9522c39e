//! One query and its documents, analysed once into what measures read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use serde_json::Value;

use crate::collection::{Passage, Similarity, Source, Word};
use crate::data::column_type::ColumnType;
use crate::data::{DocId, record};
use crate::error::{Error, Result};
use crate::text::{Lexicon, TermId, Token};

/// The most distinct terms that a query may have.
const TERM_LIMIT: usize = 2048;
/// A word at least this similar to a query term can stand in for it.
pub const STAND_IN: f64 = 0.5;

/// What a set of axioms reads beyond the documents' terms.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Needs {
    pub similarity: bool,
    /// Word vectors, where co-occurrence is no substitute.
    pub vectors: bool,
    /// Every term's idf, and our own search of the collection.
    pub feedback: bool,
    pub judgments: bool,
    pub other_runs: bool,
    /// Metadata fields whose values are read.
    pub values: BTreeSet<String>,
    /// Those of them that are read as numbers.
    pub numbers: BTreeSet<String>,
    /// Metadata fields whose text is analysed.
    pub texts: BTreeSet<String>,
}

#[derive(Debug, Clone)]
pub struct QueryTerm {
    pub term: String,
    /// Its first word in the query, in lower case and unstemmed.
    pub form: String,
    /// How often it stands in the query.
    pub count: u32,
    pub idf: f64,
    /// Whether any document of the collection holds it.
    pub in_collection: bool,
    /// Its share of the query's summed idf.
    pub weight: f64,
    id: TermId,
    forms: Vec<TermId>,
}

impl QueryTerm {
    pub fn word(&self) -> Word<'_> {
        Word { term: &self.term, form: &self.form }
    }
}

/// An analysed query.
#[derive(Debug, Clone)]
pub struct Query {
    pub text: String,
    /// Its distinct terms, sorted.
    pub terms: Vec<QueryTerm>,
    /// The index in `terms` of each of its tokens.
    pub sequence: Vec<usize>,
    /// Of the collection's documents, in words.
    pub mean_length: f64,
}

impl Query {
    pub fn new(text: &str, source: &dyn Source, lexicon: &mut Lexicon) -> Result<Self> {
        let tokens = source.analyse_query(text, lexicon)?;
        let mut query = Self::of_tokens(text, &tokens, lexicon);
        if query.terms.len() > TERM_LIMIT {
            return Err(Error::new(format!(
                "the query {} has more than {TERM_LIMIT} distinct terms",
                crate::error::quote(text)
            ))
            .advise("That is the limit. Check that the topics are not documents."));
        }
        let terms: Vec<_> = query.terms.iter().map(|term| &term.term[..]).collect();
        let frequencies = source.document_frequencies(&terms)?;
        let idfs: Vec<_> = frequencies.iter().map(|&frequency| source.summary().idf(frequency)).collect();
        for (term, frequency) in query.terms.iter_mut().zip(frequencies) {
            term.in_collection = frequency > 0;
        }
        query.set_statistics(&idfs, source.summary().mean_length() / source.summary().tokens_per_word);
        Ok(query)
    }

    pub(super) fn of_tokens(text: &str, tokens: &[Token], lexicon: &Lexicon) -> Self {
        let mut terms = BTreeMap::new();
        for token in tokens {
            let term = terms.entry(lexicon.string(token.term)).or_insert_with(|| QueryTerm {
                term: lexicon.string(token.term).to_owned(),
                form: lexicon.string(token.form).to_owned(),
                count: 0,
                idf: 0.0,
                in_collection: true,
                weight: 0.0,
                id: token.term,
                forms: Vec::new(),
            });
            term.count += 1;
            term.forms.push(token.form);
        }
        let terms: Vec<_> = terms.into_values().collect();
        let index = |token: &Token| terms.partition_point(|term| &term.term[..] < lexicon.string(token.term));
        Self { text: text.to_owned(), sequence: tokens.iter().map(index).collect(), terms, mean_length: 0.0 }
    }

    pub(super) fn set_statistics(&mut self, idfs: &[f64], mean_length: f64) {
        self.mean_length = mean_length;
        let total: f64 = idfs.iter().sum();
        for (term, &idf) in self.terms.iter_mut().zip(idfs) {
            (term.idf, term.weight) = (idf, idf / total);
        }
    }
}

/// An occurrence of a query term.
#[derive(Debug, Clone, Copy)]
pub struct Hit {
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

/// What the collection says about a pool's words, apart from any run.
#[derive(Debug, Default)]
pub struct Feedback {
    /// The query's good matches.
    pub witnesses: Vec<DocId>,
    /// By row.
    pub terms: Vec<FeedbackTerm>,
}

#[derive(Debug, Clone, Copy)]
pub struct FeedbackTerm {
    pub idf: f64,
    /// How many of the witnesses hold the term.
    pub witnesses: u32,
}

/// A document, as one query sees it.
#[derive(Debug, Clone, Default)]
pub struct QueryMatch {
    pub passage: Passage,
    /// Of each query term.
    pub counts: Vec<u32>,
    pub hits: Vec<Hit>,
    /// How many query terms it holds.
    pub matched: u32,
    /// Each token's row in the pool's table of similarities.
    pub words: Vec<u32>,
    /// In order of appearance.
    pub vocabulary: Vec<Distinct>,
    /// For each query term, whether the document lacks it and has a stand-in. Needs similarity.
    pub stand_ins: Vec<bool>,
    /// Its grade, or NaN.
    pub grade: f64,
    /// Its score in each other run, or NaN.
    pub other_scores: Vec<f64>,
    pub(super) groups: OnceLock<[f64; 3]>,
}

impl QueryMatch {
    pub fn length(&self) -> u32 {
        self.words.len() as u32
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        self.passage.document.field(name)
    }
}

/// A query and the documents to compare for it.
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
    pub column_types: BTreeMap<String, ColumnType>,
}

impl Candidates {
    pub fn new(query: Query, passages: Vec<Passage>, lexicon: &Lexicon, similarity: Option<&dyn Similarity>) -> Self {
        let width = query.terms.len();
        let mut rows = Rows::new(&query, lexicon);
        let mut documents: Vec<_> =
            (1..).zip(passages).map(|(stamp, passage)| rows.profile(&query, passage, stamp)).collect();
        let mut similarities = Vec::new();
        if let Some(similarity) = similarity.filter(|_| width > 0) {
            let words: Vec<_> = rows
                .words
                .iter()
                .map(|row| Word { term: lexicon.string(row.term), form: lexicon.string(row.form) })
                .collect();
            similarities = similarity.table(&words[..width], &words);
            for (cells, row) in similarities.chunks_exact_mut(width).zip(&rows.words) {
                cells.get_mut(row.first as usize).into_iter().for_each(|cell| *cell = 1.0);
            }
            // An estimate need not be symmetric, and the query's own terms are seen from both sides.
            for (t, u) in (0..width).flat_map(|t| (0..t).map(move |u| (t, u))) {
                let mean = f64::midpoint(similarities[t * width + u], similarities[u * width + t]);
                (similarities[t * width + u], similarities[u * width + t]) = (mean, mean);
            }
            let stands_in = |(cells, row): (&[f64], &Row)| {
                row.first as usize >= width && cells.iter().any(|&cell| cell >= STAND_IN - 1e-9)
            };
            let stands_in: Vec<_> = similarities.chunks_exact(width).zip(&rows.words).map(stands_in).collect();
            for profile in &mut documents {
                profile.stand_ins = vec![false; width];
                for &row in profile.words.iter().filter(|&&row| stands_in[row as usize]) {
                    let cells = &similarities[row as usize * width..][..width];
                    for ((has, &cell), &count) in profile.stand_ins.iter_mut().zip(cells).zip(&profile.counts) {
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
        }
    }

    /// Counts which terms the witnesses hold. They come from the lexicon that analysed the pool.
    pub fn add_feedback(&mut self, witnesses: &[Passage], mut idf: impl FnMut(TermId) -> Result<f64>) -> Result<()> {
        let mut holding = foldhash::HashMap::default();
        for (number, witness) in (1..).zip(witnesses) {
            for token in &witness.tokens {
                let (count, last) = holding.entry(token.term).or_insert((0, 0));
                *count += u32::from(std::mem::replace(last, number) != number);
            }
        }
        let witnessed = |&term: &TermId| {
            Ok(FeedbackTerm { idf: idf(term)?, witnesses: holding.get(&term).map_or(0, |held| held.0) })
        };
        self.feedback.terms = self.terms.iter().map(witnessed).collect::<Result<_>>()?;
        self.feedback.witnesses = witnesses.iter().map(|witness| witness.document.id.clone()).collect();
        Ok(())
    }

    /// Each document's text in a metadata field; empty where it lacks the field.
    pub fn field_texts(&self, name: &str) -> Vec<String> {
        self.documents
            .iter()
            .map(|profile| profile.field(name).map(|value| record::text(value).into_owned()).unwrap_or_default())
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

/// A distinct word of the pool.
struct Row {
    term: TermId,
    form: TermId,
    /// The first row with the same term; below the query's width, that is a query term's index.
    first: u32,
    /// In a first row: the last document that had this term, and its index in that one's vocabulary.
    stamp: u32,
    distinct: u32,
}

/// Numbers a pool's words densely, in order of appearance.
struct Rows {
    words: Vec<Row>,
    /// One more than the row of each form, and than the first row of each term.
    by_id: Vec<[u32; 2]>,
}

impl Rows {
    fn new(query: &Query, lexicon: &Lexicon) -> Self {
        let mut rows = Self { words: Vec::new(), by_id: vec![[0; 2]; lexicon.size()] };
        for term in &query.terms {
            rows.add(term.id, term.forms[0]);
        }
        rows
    }

    fn add(&mut self, term: TermId, form: TermId) -> u32 {
        let row = self.words.len() as u32;
        let first = &mut self.by_id[term.index()][1];
        if *first == 0 {
            *first = row + 1;
        }
        self.words.push(Row { term, form, first: *first - 1, stamp: 0, distinct: 0 });
        self.by_id[form.index()][0] = row + 1;
        row
    }

    fn profile(&mut self, query: &Query, passage: Passage, stamp: u32) -> QueryMatch {
        let mut profile = QueryMatch { counts: vec![0; query.terms.len()], grade: f64::NAN, ..QueryMatch::default() };
        profile.words.reserve(passage.tokens.len());
        profile.vocabulary.reserve(passage.tokens.len());
        for (position, token) in (0..).zip(&passage.tokens) {
            // A server's analyser can give one word several terms.
            let known = self.by_id[token.form.index()][0]
                .checked_sub(1)
                .filter(|&row| self.words[row as usize].term == token.term);
            let row = known.unwrap_or_else(|| self.add(token.term, token.form));
            let first = self.words[row as usize].first as usize;
            profile.words.push(row);
            let seen = &mut self.words[first];
            if std::mem::replace(&mut seen.stamp, stamp) == stamp {
                profile.vocabulary[seen.distinct as usize].count += 1;
            } else {
                seen.distinct = profile.vocabulary.len() as u32;
                profile.vocabulary.push(Distinct { row, position, count: 1, in_query: first < query.terms.len() });
            }
            if let Some(term) = query.terms.get(first) {
                profile.matched += u32::from(profile.counts[first] == 0);
                profile.counts[first] += 1;
                profile.hits.push(Hit { position, term: first as u16, exact: term.forms.contains(&token.form) });
            }
        }
        QueryMatch { passage, ..profile }
    }
}

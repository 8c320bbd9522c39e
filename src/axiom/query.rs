//! A query, analysed into terms with their statistics.

use std::collections::BTreeMap;

use crate::collection::{Source, Word};
use crate::data::Record;
use crate::error::{Error, Result};
use crate::text::{Lexicon, TermId, Token, words};

/// The most distinct terms that a query may have.
const TERM_LIMIT: usize = 2048;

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
    pub(super) id: TermId,
    pub(super) forms: Vec<TermId>,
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
    /// Its words that give no term, each with its place among all its words.
    pub stop_words: Vec<(usize, String)>,
    /// Those of its topic.
    pub fields: Record,
    /// Of the collection's documents, in words.
    pub mean_length: f64,
}

impl Query {
    pub fn new(text: &str, source: &dyn Source, lexicon: &mut Lexicon) -> Result<Self> {
        let tokens = source.analyse_query(text, lexicon)?;
        let mut query = Self::of_tokens(text, &tokens, lexicon);
        if query.terms.len() > TERM_LIMIT {
            return Err(Error::input(format!(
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
        let (mut stop_words, mut spans) = (Vec::new(), tokens.iter().map(Token::span).peekable());
        let mut place = 0;
        words(text, |word| {
            while spans.next_if(|span| span.end <= word.start).is_some() {}
            if spans.peek().is_none_or(|span| span.start >= word.end) {
                stop_words.push((place, text[word].to_owned()));
            }
            place += 1;
        });
        Self {
            stop_words,
            text: text.to_owned(),
            sequence: tokens.iter().map(index).collect(),
            terms,
            fields: Record::new(),
            mean_length: 0.0,
        }
    }

    pub(super) fn set_statistics(&mut self, idfs: &[f64], mean_length: f64) {
        self.mean_length = mean_length;
        let total: f64 = idfs.iter().sum();
        for (term, &idf) in self.terms.iter_mut().zip(idfs) {
            (term.idf, term.weight) = (idf, idf / total);
        }
    }
}

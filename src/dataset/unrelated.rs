//! Words and sentences of the collection that have nothing to do with a query.

use std::collections::BTreeMap;

use crate::axiom::{Query, STAND_IN};
use crate::collection::{Collection, Similarity, Word};
use crate::error::Result;
use crate::text::sentences;

const SAMPLE: u64 = 200;

/// A sample of the collection.
pub struct UnrelatedText {
    /// Each word's term, by the word.
    words: BTreeMap<String, String>,
    /// Each with its terms.
    sentences: Vec<(String, Vec<String>)>,
}

impl UnrelatedText {
    pub fn of(collection: &Collection) -> Result<Self> {
        let mut unrelated_text = Self { words: BTreeMap::new(), sentences: Vec::new() };
        collection.with_lexicon(|lexicon| {
            for passage in collection.source().sample(SAMPLE, lexicon)? {
                let (text, tokens) = (&passage.document.text, &passage.tokens[..passage.tokens.len().min(500)]);
                let words = tokens
                    .iter()
                    .map(|token| (lexicon.string(token.form).to_owned(), lexicon.string(token.term).to_owned()));
                unrelated_text.words.extend(words.filter(|(form, _)| form.chars().all(char::is_alphabetic)));
                for sentence in sentences(text).into_iter().take(10) {
                    let inside = passage.tokens.iter().filter(|token| sentence.contains(&token.span().start));
                    let terms: Vec<_> = inside.map(|token| lexicon.string(token.term).to_owned()).collect();
                    if (4..=40).contains(&terms.len()) {
                        unrelated_text.sentences.push((text[sentence].to_owned(), terms));
                    }
                }
            }
            Ok(unrelated_text)
        })
    }

    /// Words that are neither query terms nor stand-ins for one.
    pub fn fillers(&self, query: &Query, similarity: Option<&dyn Similarity>) -> Vec<&str> {
        let words: Vec<_> = self.words.iter().map(|(form, term)| Word { term, form }).collect();
        let terms: Vec<_> = query.terms.iter().map(|term| term.word()).collect();
        let table = similarity
            .map_or_else(|| vec![0.0; words.len() * terms.len()], |similarity| similarity.table(&terms, &words));
        let unrelated = |(word, cells): &(&Word, &[f64])| {
            terms.iter().zip(*cells).all(|(term, &cell)| term.term != word.term && cell < STAND_IN)
        };
        words.iter().zip(table.chunks(terms.len().max(1))).filter(unrelated).map(|(word, _)| word.form).collect()
    }

    /// Sentences without a query term.
    pub fn sentences(&self, query: &Query) -> Vec<&str> {
        let unrelated =
            |(_, terms): &&(String, Vec<String>)| query.terms.iter().all(|term| !terms.contains(&term.term));
        self.sentences.iter().filter(unrelated).map(|(sentence, _)| &sentence[..]).collect()
    }
}

//! Measures of generated answers (Merker et al. 2025). An answer's distinct terms stand in for its aspects.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Builtin, Kind, Phrase, Reads, share};
use crate::axiom::{Candidates, QueryMatch};
use crate::collection::{Similarity, Word};
use crate::data::record;
use crate::stats::mean;
use crate::text::{Lexicon, TermId, Token, rouge_l_sum, sentences, words};

/// The field that holds the passages that an answer was written from.
pub const PASSAGES: &str = "passages";
/// Only so many of a text's distinct terms are compared with others, since the work grows with their square.
const COMPARED: usize = 2000;

/// `[3]`, `[0, 10]` or `[2-4]`.
static CITATION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\[\s*\d+(?:\s*[,;–-]\s*\d+)*\s*\]").ok());

pub const MEASURES: &[Builtin] = &[
    Builtin {
        name: "word-length-spread",
        meaning: "The standard deviation, over sentences, of the mean length of a word; none with one sentence.",
        phrase: Phrase::Name("the spread of word lengths"),
        kind: Kind::Real(|_, document| {
            let answer = Answer::of(document);
            let length = |word: &&str| word.chars().count() as f64;
            let lengths: Vec<_> = answer.words().filter_map(|words| mean(words.iter().map(length))).collect();
            let usual = mean(lengths.iter().copied()).filter(|_| lengths.len() > 1).unwrap_or(f64::NAN);
            mean(lengths.iter().map(|length| (length - usual).powi(2))).unwrap_or(f64::NAN).sqrt()
        }),
        reads: Reads::Terms,
    },
    Builtin {
        name: "distinct-terms",
        meaning: "Distinct terms in the document, citations aside.",
        phrase: Phrase::Unit("distinct terms"),
        kind: Kind::Exact(|_, document| Answer::of(document).aspects(0..usize::MAX).len() as f64),
        reads: Reads::Terms,
    },
    Builtin {
        name: "inner-similarity",
        meaning: "The mean similarity of two distinct terms of the document.",
        phrase: Phrase::Name("the mean similarity among its terms"),
        kind: Kind::Real(|_, document| document.relations.among_terms),
        reads: Reads::Relations(None),
    },
    Builtin {
        name: "sentence-similarity",
        meaning: "Over sentences, the sum of the mean similarity of their terms to the query's.",
        phrase: Phrase::Name("its sentences' similarity to the query"),
        kind: Kind::Real(|candidates, document| {
            let to_query = |at: usize| mean(candidates.similarities(document.words[at]).iter().copied());
            Answer::of(document).sum_over_sentences(to_query)
        }),
        reads: Reads::Similarity,
    },
    Builtin {
        name: "passage-similarity",
        meaning: "Over sentences, the sum of the mean similarity of their terms to those of the document's `passages`.",
        phrase: Phrase::Name("its sentences' similarity to the passages"),
        kind: Kind::Real(|_, document| document.relations.to_passages),
        reads: Reads::Relations(Some(PASSAGES)),
    },
    Builtin {
        name: "passage-overlap",
        meaning: "ROUGE-Lsum F1 against the document's `passages`.",
        phrase: Phrase::Name("the overlap with the passages"),
        kind: Kind::Real(|_, document| {
            let lower = |answer: Answer| -> Vec<Vec<_>> {
                answer.words().map(|words| words.into_iter().map(str::to_lowercase).collect()).collect()
            };
            let against =
                |passages: String| rouge_l_sum(&lower(Answer::of(document)), &lower(Answer::new(&passages, &[])));
            passages(document).map_or(f64::NAN, against)
        }),
        reads: Reads::Field(PASSAGES),
    },
    Builtin {
        name: "cited-sentences",
        meaning: "The share of sentences with a citation, such as [3] or [0, 10].",
        phrase: Phrase::Name("the share of sentences with a citation"),
        kind: Kind::Exact(|_, document| {
            let Answer { sentences, citations, .. } = Answer::of(document);
            // A citation may follow its sentence's full stop.
            let sentence = |citation: &Range<usize>| sentences.partition_point(|own| own.start < citation.start).max(1);
            let mut cited: Vec<_> = citations.iter().map(sentence).collect();
            cited.dedup();
            share(cited.len() as f64, sentences.len() as f64)
        }),
        reads: Reads::Terms,
    },
    Builtin {
        name: "reading-ease",
        meaning: "Flesch's reading ease, with English syllables counted by their vowels.",
        phrase: Phrase::Name("the reading ease"),
        kind: Kind::Real(|_, document| {
            let answer = Answer::of(document);
            let syllables: Vec<_> = answer.words().flatten().map(syllables).collect();
            let sentence_length = syllables.len() as f64 / answer.sentences.len() as f64;
            206.835 - 1.015 * sentence_length - 84.6 * mean(syllables).unwrap_or(f64::NAN)
        }),
        reads: Reads::Terms,
    },
];

/// What an answer's terms have to do with words other than the query's; NaN where there is nothing to compare.
#[derive(Debug, Clone, Copy, Default)]
pub struct Relations {
    among_terms: f64,
    to_passages: f64,
}

impl Candidates {
    /// Compares each document's terms with each other, and with those of its passages. `analyse` gives a text's tokens.
    pub fn add_relations(
        &mut self,
        similarity: &dyn Similarity,
        lexicon: &mut Lexicon,
        analyse: impl Fn(&str, &mut Lexicon) -> crate::error::Result<Vec<Token>>,
    ) -> crate::error::Result<()> {
        for document in &mut self.documents {
            let source = passages(document).unwrap_or_default();
            let (tokens, answer) = (analyse(&source, lexicon)?, Answer::of(document));
            let distinct = |answer: &Answer| -> Vec<Token> {
                answer.aspects(0..usize::MAX).into_iter().take(COMPARED).map(|at| answer.tokens[at]).collect()
            };
            let (own, others) = (distinct(&answer), distinct(&Answer::new(&source, &tokens)));
            let word = |token: &Token| Word { term: lexicon.string(token.term), form: lexicon.string(token.form) };
            let all: Vec<_> = own.iter().chain(&others).map(word).collect();
            let table = similarity.table(&all[..own.len()], &all);
            let cell = |row: usize, column: usize| {
                if all[row].term == all[column].term { 1.0 } else { table[row * own.len() + column] }
            };
            let pairs = (0..own.len()).flat_map(|row| (0..own.len()).map(move |column| (row, column)));
            let to_passages = |column: usize| mean((own.len()..all.len()).map(|row| cell(row, column)));
            let by_term: foldhash::HashMap<TermId, _> =
                own.iter().enumerate().map(|(column, token)| (token.term, to_passages(column))).collect();
            let summed = answer.sum_over_sentences(|at| *by_term.get(&answer.tokens[at].term)?);
            document.relations = Relations {
                among_terms: mean(pairs.filter(|(a, b)| a != b).map(|(a, b)| cell(a, b))).unwrap_or(f64::NAN),
                to_passages: if others.is_empty() { f64::NAN } else { summed },
            };
        }
        Ok(())
    }
}

/// The passages' texts, each on its own line. They are a text or a list, which in a table's cell is JSON.
fn passages(document: &QueryMatch) -> Option<String> {
    let value = document.field(PASSAGES)?;
    let parsed = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok()).filter(Value::is_array);
    let value = parsed.as_ref().unwrap_or(value);
    let items =
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|item| !item.is_null());
    let texts: Vec<_> = items.map(|item| record::text(item.get("text").unwrap_or(item))).collect();
    Some(texts.join("\n")).filter(|text| !text.trim().is_empty())
}

/// A text in which a line's end ends a sentence too, as in a list, and a citation is no word.
struct Answer<'a> {
    /// With blanks in the citations' places.
    text: String,
    tokens: &'a [Token],
    sentences: Vec<Range<usize>>,
    citations: Vec<Range<usize>>,
}

impl<'a> Answer<'a> {
    fn of(document: &'a QueryMatch) -> Self {
        Self::new(&document.passage.document.text, &document.passage.tokens)
    }

    fn new(text: &str, tokens: &'a [Token]) -> Self {
        let citations: Vec<_> =
            CITATION.iter().flat_map(|own| own.find_iter(text)).map(|found| found.range()).collect();
        let (mut text, mut found, mut start) = (text.to_owned(), Vec::new(), 0);
        citations.iter().for_each(|span| text.replace_range(span.clone(), &" ".repeat(span.len())));
        for line in text.split_inclusive('\n') {
            // The number of a list's item is no sentence.
            let spans = sentences(line).into_iter().filter(|span| line[span.clone()].contains(char::is_alphabetic));
            found.extend(spans.map(|span| start + span.start..start + span.end));
            start += line.len();
        }
        Self { text, tokens, sentences: found, citations }
    }

    /// Each sentence's words, stop words included.
    fn words(&self) -> impl Iterator<Item = Vec<&str>> {
        self.sentences.iter().map(|span| {
            let (sentence, mut found) = (&self.text[span.clone()], Vec::new());
            words(sentence, |word| found.push(&sentence[word]));
            found
        })
    }

    /// The first token of each distinct term in these bytes.
    fn aspects(&self, span: Range<usize>) -> Vec<usize> {
        let [from, to] =
            [span.start, span.end].map(|end| self.tokens.partition_point(|token| token.span().start < end));
        let is_word = |token: &Token| self.text.as_bytes().get(token.span().start).is_some_and(|&byte| byte != b' ');
        let mut seen = foldhash::HashSet::default();
        (from..to).filter(|&at| is_word(&self.tokens[at]) && seen.insert(self.tokens[at].term)).collect()
    }

    /// The sum over sentences of the mean value of their aspects.
    fn sum_over_sentences(&self, value: impl Fn(usize) -> Option<f64>) -> f64 {
        self.sentences.iter().filter_map(|span| mean(self.aspects(span.clone()).into_iter().filter_map(&value))).sum()
    }
}

/// Runs of vowels, less a silent final e, and at least one.
fn syllables(word: &str) -> f64 {
    let word = word.to_ascii_lowercase();
    let spoken = word.strip_suffix('e').filter(|rest| !rest.ends_with('l')).unwrap_or(&word);
    spoken.split(|letter| !"aeiouy".contains(letter)).filter(|run| !run.is_empty()).count().max(1) as f64
}

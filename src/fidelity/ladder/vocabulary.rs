//! The words and two-word phrases of one query's documents, as columns. Nothing here reads a run.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::axiom::{Candidates, QueryMatch};
use crate::collection::Summary;
use crate::collection::scoring::Scorer;
use crate::stats::across::standardised;
use crate::stats::sparse::{Choices, Column, Gram};

/// An occurrence after this many tokens counts half.
const HALF_AT: f64 = 15.0;
/// Only this many of the query's terms get a weight of their own, the rarest.
const QUERY_TERMS: usize = 32;
const SHORT_QUERY: f64 = 3.0;
/// A word that this many documents hold can be chosen. One that two hold still informs the choice.
const CHOOSABLE: usize = 3;
/// Before any order is seen, all words together are expected to move a score by this variance, however long the texts are.
const VARIANCE_OF_ALL: f64 = 1.5;
pub const PENALTY_OF_CHOSEN: f64 = 0.5;

/// Long documents have millions, so it is small.
struct Occurrence {
    word: u32,
    position: u32,
    row: u16,
    is_phrase: bool,
}

pub struct Vocabulary<'a> {
    documents: Vec<&'a QueryMatch>,
    /// The query's own terms, by how early and how often they occur.
    pub terms: Vec<Column>,
    /// The other words and the phrases that can be chosen, in the same way.
    pub words: Choices,
    /// Those, and the rarer ones too, under a penalty that suits their number.
    pub all_words: Gram,
    /// The query's terms by their part in BM25, and with them the whole score and the length.
    pub term_gains: Vec<Column>,
    /// The same for each word that can be chosen. A phrase's is empty.
    pub gains: Choices,
    occurrences: Vec<Occurrence>,
    /// Each word's column, if it has one.
    columns: Vec<Option<usize>>,
}

fn prominence(position: usize) -> f64 {
    HALF_AT / (HALF_AT + position as f64)
}

/// From 0 to 1, with each further occurrence adding less.
fn saturated(prominence: f64) -> f64 {
    prominence / (prominence + 1.0)
}

impl<'a> Vocabulary<'a> {
    pub fn new(candidates: &'a Candidates, slots: impl Iterator<Item = u32>, summary: &Summary) -> Self {
        let documents: Vec<_> = slots.map(|slot| &candidates.documents[slot as usize]).collect();
        let (occurrences, holders) = occurrences(&documents);
        let mut kept: Vec<_> = (0..holders.len()).filter(|&word| holders[word] > 1).collect();
        kept.sort_by_key(|&word| holders[word] < CHOOSABLE);
        let mut columns = vec![None; holders.len()];
        kept.iter().enumerate().for_each(|(column, &word)| columns[word] = Some(column));

        let mut words: Vec<_> = kept.iter().map(|&word| Column(Vec::with_capacity(holders[word]))).collect();
        let mut gains = vec![Column::default(); kept.partition_point(|&word| holders[word] >= CHOOSABLE)];
        for occurrence in &occurrences {
            let Some(column) = columns[occurrence.word as usize] else { continue };
            let row = usize::from(occurrence.row);
            let add = |column: &mut Column, value| match column.0.last_mut().filter(|cell| cell.0 == row) {
                Some(cell) => cell.1 += value,
                None => column.0.push((row, value)),
            };
            add(&mut words[column], prominence(occurrence.position as usize));
            gains.get_mut(column).filter(|_| !occurrence.is_phrase).into_iter().for_each(|counts| add(counts, 1.0));
        }
        let scorer = Scorer::bm25([("", 1, 1.0)].into_iter(), summary);
        let most = scorer.gain(&scorer.terms[0], 1e9, scorer.mean_length);
        let gain = |row: usize, count: f64| scorer.gain(&scorer.terms[0], count, documents[row].length().into()) / most;
        words.iter_mut().flat_map(|column| &mut column.0).for_each(|cell| cell.1 = saturated(cell.1));
        gains.iter_mut().flat_map(|column| &mut column.0).for_each(|cell| cell.1 = gain(cell.0, cell.1));
        let (terms, term_gains) = query_terms(candidates, &documents, gain);
        let squares: f64 = words.iter().flat_map(|word| &word.0).map(|cell| cell.1 * cell.1).sum();
        let penalty = (squares / documents.len() as f64 / VARIANCE_OF_ALL).max(PENALTY_OF_CHOSEN);
        let all_words = Gram::new(documents.len()).with(&words, penalty);
        words.truncate(gains.len());
        let [words, gains] = [words, gains].map(Choices::new);
        Self { documents, terms, words, all_words, term_gains, gains, occurrences, columns }
    }

    /// How the documents most often write a column's word, in lower case.
    pub fn spelling(&self, column: usize) -> String {
        let mut counts = BTreeMap::<_, usize>::new();
        for found in self.occurrences.iter().filter(|found| self.columns[found.word as usize] == Some(column)) {
            let (passage, first) = (&self.documents[usize::from(found.row)].passage, found.position as usize);
            let [first, last] = [first, first + usize::from(found.is_phrase)].map(|at| passage.tokens[at].span());
            let text = passage.document.text.get(first.start..last.end);
            *counts.entry(text.unwrap_or_default().to_lowercase()).or_default() += 1;
        }
        counts.into_iter().rev().max_by_key(|entry| entry.1).unwrap_or_default().0
    }
}

/// Every word but the query's own and every phrase, numbered as they appear; and how many documents hold each.
fn occurrences(documents: &[&QueryMatch]) -> (Vec<Occurrence>, Vec<usize>) {
    let tokens: usize = documents.iter().map(|document| document.passage.tokens.len()).sum();
    let mut numbers = HashMap::with_capacity_and_hasher(tokens.min(1 << 16), Default::default());
    let (mut occurrences, mut holders) = (Vec::with_capacity(2 * tokens), Vec::new());
    for (row, document) in documents.iter().enumerate() {
        let (tokens, text) = (&document.passage.tokens, &document.passage.document.text);
        let mut hits = document.hits.iter().peekable();
        for (position, token) in tokens.iter().enumerate() {
            let is_own = hits.next_if(|hit| hit.position as usize == position).is_some();
            let word = (!is_own).then_some((token.term, None));
            let next = tokens.get(position + 1);
            let next =
                next.filter(|next| matches!(text.get(token.span().end..next.span().start), Some("" | " " | "-")));
            let phrase = next.map(|next| (token.term, Some(next.term)));
            for key in word.into_iter().chain(phrase) {
                let (word, last_row) = numbers.entry(key).or_insert_with(|| {
                    holders.push(1);
                    (holders.len() - 1, row)
                });
                holders[*word] += usize::from(std::mem::replace(last_row, row) != row);
                occurrences.push(Occurrence {
                    word: *word as u32,
                    row: row as u16,
                    position: position as u32,
                    is_phrase: key.1.is_some(),
                });
            }
        }
    }
    (occurrences, holders)
}

/// `gain` is BM25's for a row and a count, from 0 to 1.
fn query_terms(
    candidates: &Candidates,
    documents: &[&QueryMatch],
    gain: impl Fn(usize, f64) -> f64,
) -> (Vec<Column>, Vec<Column>) {
    let (terms, rows) = (&candidates.query.terms, || 0..documents.len());
    let is_shared = |&term: &usize| documents.iter().filter(|document| document.counts[term] > 0).count() > 1;
    let mut kept: Vec<_> = (0..terms.len()).filter(is_shared).collect();
    kept.sort_by(|&a, &b| terms[b].idf.total_cmp(&terms[a].idf));
    kept.truncate(QUERY_TERMS);
    // Together the terms of a long query may move a score no further than those of a short one.
    let share = (SHORT_QUERY / kept.len() as f64).min(1.0).sqrt();
    let as_word = |row: usize, term: usize| {
        let hits = documents[row].hits.iter().filter(|hit| usize::from(hit.term) == term);
        saturated(hits.map(|hit| prominence(hit.position as usize)).sum())
    };
    let in_bm25 = |row: usize, term: usize| gain(row, documents[row].counts[term].into());
    let columns = |value: &dyn Fn(usize, usize) -> f64, scale: f64| -> Vec<_> {
        kept.iter().map(|&term| Column::scaled(rows().map(|row| value(row, term)), scale)).collect()
    };
    let whole =
        |row| terms.iter().enumerate().map(|(at, term)| f64::from(term.count) * term.idf * in_bm25(row, at)).sum();
    let lengths: Vec<_> = documents.iter().map(|document| f64::from(document.length()).ln_1p()).collect();
    let mut gains = columns(&in_bm25, 3.0 * share);
    gains.push(Column::scaled(standardised(&rows().map(whole).collect::<Vec<_>>()), 1.0));
    gains.push(Column::scaled(standardised(&lengths), 0.2));
    (columns(&as_word, 1.5 * share), gains)
}

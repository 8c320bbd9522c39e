//! The words and two-word phrases of one query's documents, as columns. Nothing here reads a run.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use crate::axiom::{Candidates, QueryMatch};
use crate::collection::Summary;
use crate::collection::scoring::Scorer;
use crate::stats::sparse::Column;

/// An occurrence after this many tokens counts half.
const HALF_AT: f64 = 15.0;
/// Only this many of the query's terms get a weight of their own, the rarest.
const QUERY_TERMS: usize = 32;
const SHORT_QUERY: f64 = 3.0;
/// A word that this many documents hold can be chosen. One that two hold still informs the choice.
const CHOOSABLE: usize = 3;

struct Occurrence {
    word: usize,
    row: usize,
    position: usize,
    span: Range<usize>,
}

pub struct Vocabulary<'a> {
    documents: Vec<&'a QueryMatch>,
    /// Two for each of the query's own terms: its value as a word, and its part in BM25.
    pub terms: Vec<Column>,
    /// The other words and the phrases, first those that can be chosen.
    pub words: Vec<Column>,
    pub choosable: usize,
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
        for occurrence in &occurrences {
            let Some(column) = columns[occurrence.word] else { continue };
            match words[column].0.last_mut().filter(|cell| cell.0 == occurrence.row) {
                Some(cell) => cell.1 += prominence(occurrence.position),
                None => words[column].0.push((occurrence.row, prominence(occurrence.position))),
            }
        }
        words.iter_mut().flat_map(|column| &mut column.0).for_each(|cell| cell.1 = saturated(cell.1));
        let choosable = kept.partition_point(|&word| holders[word] >= CHOOSABLE);
        Self { terms: query_terms(candidates, &documents, summary), documents, words, choosable, occurrences, columns }
    }

    /// How the documents most often write a column's word, in lower case.
    pub fn spelling(&self, column: usize) -> String {
        let mut counts = BTreeMap::<_, usize>::new();
        for found in self.occurrences.iter().filter(|found| self.columns[found.word] == Some(column)) {
            let text = self.documents[found.row].passage.document.text.get(found.span.clone());
            *counts.entry(text.unwrap_or_default().to_lowercase()).or_default() += 1;
        }
        counts.into_iter().rev().max_by_key(|entry| entry.1).unwrap_or_default().0
    }
}

/// Every word but the query's own and every phrase, numbered as they appear; and how many documents hold each.
fn occurrences(documents: &[&QueryMatch]) -> (Vec<Occurrence>, Vec<usize>) {
    let (mut numbers, mut occurrences, mut holders) = (HashMap::default(), Vec::new(), Vec::new());
    for (row, document) in documents.iter().enumerate() {
        let (tokens, text) = (&document.passage.tokens, &document.passage.document.text);
        let mut hits = document.hits.iter().peekable();
        for (position, token) in tokens.iter().enumerate() {
            let is_own = hits.next_if(|hit| hit.position as usize == position).is_some();
            let word = (!is_own).then(|| ((token.term, None), token.span()));
            let next = tokens.get(position + 1);
            let next =
                next.filter(|next| matches!(text.get(token.span().end..next.span().start), Some("" | " " | "-")));
            let phrase = next.map(|next| ((token.term, Some(next.term)), token.span().start..next.span().end));
            for (key, span) in word.into_iter().chain(phrase) {
                let (word, last_row) = numbers.entry(key).or_insert_with(|| {
                    holders.push(1);
                    (holders.len() - 1, row)
                });
                holders[*word] += usize::from(std::mem::replace(last_row, row) != row);
                occurrences.push(Occurrence { word: *word, row, position, span });
            }
        }
    }
    (occurrences, holders)
}

fn query_terms(candidates: &Candidates, documents: &[&QueryMatch], summary: &Summary) -> Vec<Column> {
    let terms = &candidates.query.terms;
    let scorer = Scorer::bm25(terms.iter().map(|term| (&term.term[..], 1, 1.0)), summary);
    let is_shared = |&term: &usize| documents.iter().filter(|document| document.counts[term] > 0).count() > 1;
    let mut kept: Vec<_> = (0..terms.len()).filter(is_shared).collect();
    kept.sort_by(|&a, &b| terms[b].idf.total_cmp(&terms[a].idf));
    kept.truncate(QUERY_TERMS);
    // Together the terms of a long query may move a score no further than those of a short one.
    let share = (SHORT_QUERY / kept.len() as f64).min(1.0).sqrt();
    let columns = |term: usize| {
        let as_word = |document: &&QueryMatch| {
            let hits = document.hits.iter().filter(|hit| usize::from(hit.term) == term);
            saturated(hits.map(|hit| prominence(hit.position as usize)).sum())
        };
        let in_bm25 = |document: &&QueryMatch| {
            scorer.gain(&scorer.terms[term], document.counts[term].into(), document.length().into())
        };
        [
            Column::scaled(documents.iter().map(as_word), 1.5 * share),
            Column::scaled(documents.iter().map(in_bm25), 0.5 * share),
        ]
    };
    kept.into_iter().flat_map(columns).collect()
}

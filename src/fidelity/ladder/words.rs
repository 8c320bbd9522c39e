//! The few words that account for what general rules leave of one query's ranking.
//!
//! A ridge regression on every word shares weight among those that occur together. The ten words are then
//! chosen to reproduce its predictions, which are less noisy than the ranks themselves.

use serde::Serialize;

use super::vocabulary::Vocabulary;
use crate::fidelity::FOLDS;
use crate::stats::sparse::{Column, Selection, predict};

/// Words are fitted only to a query with this many documents.
pub const FEWEST_DOCUMENTS: usize = 30;
const WORDS: usize = 10;
/// Before any order is seen, all words together are expected to move a score by this variance, however long the texts are.
const VARIANCE_OF_ALL: f64 = 1.5;
const PENALTY_OF_CHOSEN: f64 = 0.5;
/// A word is shown if this many folds chose it too, and it has this weight.
const STABLE: usize = 4;
const LEAST_WEIGHT: f64 = 0.1;

/// A word or a phrase that a ranker rewards or punishes for one query.
#[derive(Debug, Clone, Serialize)]
pub struct QueryWord {
    /// As the documents write it, never a stem.
    pub term: String,
    /// In standard deviations of rank. One occurrence at the start of a document earns half of it.
    pub weight: f64,
}

/// Corrects a general model's scores for one query, from the order of some of its documents.
pub struct WordModel<'a> {
    vocabulary: &'a Vocabulary<'a>,
    base: &'a [f64],
    /// An intercept, the base score and the query's own terms.
    fixed: Vec<Column>,
    /// What the base scores leave of the order.
    targets: Vec<f64>,
    /// Each document's fold.
    folds: &'a [usize],
}

impl<'a> WordModel<'a> {
    pub fn new(vocabulary: &'a Vocabulary, base: &'a [f64], order: &[f64], folds: &'a [usize]) -> Self {
        let mut fixed = vec![Column::scaled(base.iter().map(|_| 1.0), 1.0), Column::scaled(base.iter().copied(), 0.4)];
        fixed.extend_from_slice(&vocabulary.terms);
        Self {
            vocabulary,
            base,
            fixed,
            targets: order.iter().zip(base).map(|(order, base)| order - base).collect(),
            folds,
        }
    }

    /// Each document's score from a fit that did not see the order of its fold.
    fn held_out(&self, mut correct: impl FnMut(&[bool]) -> Vec<f64>) -> Vec<f64> {
        let without = |fold| correct(&self.folds.iter().map(|&own| own != fold).collect::<Vec<_>>());
        let corrections: Vec<_> = (0..FOLDS).map(without).collect();
        (0..self.base.len()).map(|row| self.base[row] + corrections[self.folds[row]][row]).collect()
    }

    /// Held-out scores with a weight for each of the query's terms, and no other word.
    pub fn by_term_weights(&self) -> Vec<f64> {
        self.held_out(|training| predict(&[(&self.fixed, 1.0)], &self.targets, training))
    }

    /// Held-out scores with ten words and, if they are to be `shown`, the stable ones of a fit to all documents.
    pub fn by_words(&self, shown: bool) -> (Vec<f64>, Vec<QueryWord>) {
        let words = &self.vocabulary.words;
        let selection =
            Selection::new(self.base.len(), &self.fixed, &words[..self.vocabulary.choosable], PENALTY_OF_CHOSEN);
        let squares: f64 = words.iter().flat_map(|word| &word.0).map(|cell| cell.1 * cell.1).sum();
        let penalty = (squares / self.base.len() as f64 / VARIANCE_OF_ALL).max(PENALTY_OF_CHOSEN);
        let fit = |training: &[bool]| {
            let by_all = predict(&[(&self.fixed, 1.0), (words, penalty)], &self.targets, training);
            selection.clone().fit(&by_all, WORDS)
        };
        let mut in_folds = Vec::new();
        let scores = self.held_out(|training| {
            let selected = fit(training);
            in_folds.extend(selected.weights);
            selected.predictions
        });
        let is_stable = |&(word, weight): &(usize, f64)| {
            let again = in_folds.iter().filter(|other| other.0 == word && other.1 * weight > 0.0).count();
            again >= STABLE && weight.abs() >= LEAST_WEIGHT
        };
        let chosen = shown.then(|| fit(&vec![true; self.base.len()]).weights).into_iter().flatten().filter(is_stable);
        (scores, chosen.map(|(word, weight)| QueryWord { term: self.vocabulary.spelling(word), weight }).collect())
    }
}

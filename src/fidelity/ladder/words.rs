//! The few words that account for what general rules leave of one query's ranking.

use serde::Serialize;

use super::vocabulary::{PENALTY_OF_CHOSEN, Vocabulary};
use crate::fidelity::FOLDS;
use crate::stats::sparse::{Column, Gram, Selected, Selection, predict};

/// Words are fitted only to a query with this many documents.
pub const FEWEST_DOCUMENTS: usize = 30;
const WORDS: usize = 10;
/// A word is shown if this many folds chose it too, and it has this weight.
const STABLE: usize = 4;
const LEAST_WEIGHT: f64 = 0.1;

/// A word or a phrase that goes with a high or a low rank for one query.
#[derive(Debug, Clone, Serialize)]
pub struct QueryWord {
    /// As the documents write it, never a stem.
    pub term: String,
    /// In standard deviations of the query's ranks or scores. One plain occurrence earns about half of it.
    pub weight: f64,
}

/// Two ways in which a ranker may use words.
#[derive(Clone, Copy)]
pub enum Kind {
    /// It weighs many words a little, early ones more. A ridge regression of ranks on every word shares weight among
    /// those that occur together. Ten are then chosen to reproduce its predictions, which are less noisy than the ranks.
    Topical,
    /// It is BM25 with a longer query. The words are chosen to fit the scores themselves.
    Expansion,
}

/// One query's documents, as a general model and a run see them.
pub struct Ranking<'a> {
    pub base: &'a [f64],
    /// The run's ranks and scores, standardised. Higher is better.
    pub order: &'a [f64],
    pub scores: &'a [f64],
    /// Each document's fold.
    pub folds: &'a [usize],
}

/// Learns one query's scores from the order of some of its documents.
pub struct WordModel<'a> {
    kind: Kind,
    vocabulary: &'a Vocabulary<'a>,
    folds: &'a [usize],
    /// An intercept, the base score and the query's own terms.
    fixed: Vec<Column>,
    /// What a fit is added to, and what that leaves to fit.
    offsets: Vec<f64>,
    targets: Vec<f64>,
}

impl<'a> WordModel<'a> {
    pub fn new(kind: Kind, vocabulary: &'a Vocabulary, ranking: &Ranking<'a>) -> Self {
        let base = ranking.base;
        let (intercept, terms, truth, offsets) = match kind {
            Kind::Topical => (1.0, &vocabulary.terms, ranking.order, base.to_vec()),
            Kind::Expansion => (3.0, &vocabulary.term_gains, ranking.scores, vec![0.0; base.len()]),
        };
        let mut fixed =
            vec![Column::scaled(base.iter().map(|_| 1.0), intercept), Column::scaled(base.iter().copied(), 0.4)];
        fixed.extend_from_slice(terms);
        let targets = truth.iter().zip(&offsets).map(|(truth, offset)| truth - offset).collect();
        Self { kind, vocabulary, folds: ranking.folds, fixed, offsets, targets }
    }

    /// Each document's score from a fit that did not see the order of its fold.
    fn held_out(&self, mut fit: impl FnMut(&[bool]) -> Vec<f64>) -> Vec<f64> {
        let without = |fold| fit(&self.folds.iter().map(|&own| own != fold).collect::<Vec<_>>());
        let fits: Vec<_> = (0..FOLDS).map(without).collect();
        (0..self.folds.len()).map(|row| self.offsets[row] + fits[self.folds[row]][row]).collect()
    }

    /// Held-out scores with a weight for each of the query's terms, and no other word.
    pub fn by_term_weights(&self) -> Vec<f64> {
        let gram = Gram::new(self.folds.len()).with(&self.fixed, 1.0);
        self.held_out(|training| predict(&gram, &self.targets, training))
    }

    /// Held-out scores with ten words and, if they are to be `shown`, the stable ones of a fit to all documents.
    pub fn by_words(&self, shown: bool) -> (Vec<f64>, Vec<QueryWord>) {
        let (Vocabulary { words, all_words, gains, .. }, all) = (self.vocabulary, vec![true; self.folds.len()]);
        let topical = matches!(self.kind, Kind::Topical).then(|| {
            (Selection::new(&self.fixed, words, PENALTY_OF_CHOSEN, &all), all_words.clone().with(&self.fixed, 1.0))
        });
        let fit = |training: &[bool]| -> Selected {
            match &topical {
                Some((selection, gram)) => {
                    let by_all = predict(gram, &self.targets, training);
                    selection.clone().fit(&by_all, WORDS)
                }
                None => Selection::new(&self.fixed, gains, PENALTY_OF_CHOSEN, training).fit(&self.targets, WORDS),
            }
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
        let chosen = shown.then(|| fit(&all).weights).into_iter().flatten().filter(is_stable);
        (scores, chosen.map(|(word, weight)| QueryWord { term: self.vocabulary.spelling(word), weight }).collect())
    }
}

//! Weights on a model's tokens, and carrying them over to the document's own words.

use serde::Serialize;

use super::case::Case;
use super::finding::Finding;
use super::statement::TokenSum;
use super::units::Units;
use crate::data::DocId;
use crate::error::Result;
use crate::models::internals::{Attribution, Token};

/// What a method found inside a model.
#[derive(Debug, Default, Serialize)]
pub struct TokenWeights {
    /// The ranker's score of the document.
    pub score: f64,
    /// The score that it is compared with, if the method has one.
    pub baseline_score: Option<f64>,
    /// The document's tokens, in order; for `maxsim` the query's, and for `attention` all that the model reads.
    pub tokens: Vec<TokenWeight>,
    /// The documents that `deepshap` compares it with.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<DocId>,
    /// For `attention`, each layer's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attention: Vec<AttentionShares>,
}

/// A token of the model's vocabulary.
#[derive(Debug, Serialize)]
pub struct TokenWeight {
    /// As the vocabulary has it, such as `##ing`.
    pub token: String,
    /// What it adds; the method says in what unit.
    pub weight: f64,
    /// For `maxsim`, the word of the document that it matches best.
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    pub best_match: Option<String>,
}

/// Where one layer's attention goes. The four sum to 1.
#[derive(Debug, Default, Serialize)]
pub struct AttentionShares {
    /// From 0.
    pub layer: usize,
    /// To separators and prompts.
    pub special: f64,
    /// To the query, in a cross-encoder.
    pub query: f64,
    /// To the document's stop words and punctuation.
    pub stop_words: f64,
    /// To its other words.
    pub words: f64,
}

pub fn listed<'t>(weighted: impl IntoIterator<Item = (&'t Token, f64)>) -> Vec<TokenWeight> {
    let entry = |(token, weight): (&Token, f64)| TokenWeight { token: token.text.clone(), weight, best_match: None };
    weighted.into_iter().map(entry).collect()
}

/// A finding in which each unit has the sum of its tokens' weights.
pub fn on_words(case: &mut Case, units: &Units, weighted: &[(&Token, f64)]) -> Result<Finding> {
    let mut weights = vec![0.0; units.count()];
    for (token, weight) in weighted {
        // A token that reaches into two units is divided between them.
        let touched: Vec<_> =
            (0..units.count()).filter(|&unit| units.spans[unit].iter().any(|span| token.overlaps(span))).collect();
        touched.iter().for_each(|&unit| weights[unit] += weight / touched.len() as f64);
    }
    units.finding(case, &weights)
}

/// The finding of an attribution to the document's tokens, and what its weights sum to.
pub fn attributed(case: &mut Case, units: &Units, tokens: &[Token], found: Attribution) -> Result<(Finding, TokenSum)> {
    let weighted: Vec<_> = tokens.iter().zip(found.weights).filter(|(token, _)| token.is_of_document()).collect();
    let (finding, score, baseline_score) = (on_words(case, units, &weighted)?, found.score, found.baseline_score);
    let sum = weighted.iter().map(|(_, weight)| weight).sum::<f64>();
    let elsewhere = sum - finding.terms.iter().map(|term| term.weight).sum::<f64>();
    let inside = TokenWeights {
        score,
        baseline_score: Some(baseline_score),
        tokens: listed(weighted),
        ..TokenWeights::default()
    };
    Ok((Finding { inside: Some(inside), ..finding }, TokenSum { sum, elsewhere, score, baseline_score }))
}

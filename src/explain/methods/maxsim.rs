//! ColBERT's own sum (Khattab and Zaharia 2020): each query token's best match in the document, and its share.

use super::statement::Fact;
use super::tokens::{TokenWeight, TokenWeights, on_words};
use super::units::{TEST_CALLS, Units};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::{Error, Result};
use crate::models::internals::{Family, Place, Token};
use crate::text::words;

pub const METHOD: Method = Method {
    name: "maxsim",
    question: "Which word of this document does each query token match, in a ColBERT model?",
    ranker: Asks::Always,
    options: &["unit"],
    scope: Scope::Query,
    documents: 1..=1,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let (model, units) = (case.internals()?, Units::new(&case.asked[0], case.options.unit)?);
    if model.family() != Family::LateInteraction {
        return Err(Error::usage("this model's score is no sum of matches, so maxsim would explain another ranker")
            .advise("It is for ColBERT models. Use --method=gradients or --method=kernels."));
    }
    case.plan(2 + TEST_CALLS, 0, 0)?;
    case.passes(1, 0);
    let text = &units.text.text;
    let found = model.similarities(&case.query.text, &[text])?.remove(0);
    let best = |row: &Vec<f32>| {
        let (at, &product) = row.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
        Some((&found.document[at], f64::from(product)))
    };
    let matches: Vec<_> = found.rows.iter().filter_map(best).collect();
    let entry = |(own, &(matched, weight)): (&Token, &(&Token, f64))| TokenWeight {
        token: own.text.clone(),
        weight,
        best_match: Some(surface_word(matched, text)),
    };
    let inside = TokenWeights {
        score: case.score(&[text])?[0],
        baseline_score: Some(0.0),
        tokens: found.query.iter().zip(&matches).map(entry).collect(),
        ..TokenWeights::default()
    };
    let added = found.query.iter().zip(&matches).filter(|(own, _)| own.place == Place::Special);
    let fact = Fact::SumOfMatches { of_added_tokens: added.map(|(_, (_, weight))| weight).sum() };
    Ok(Finding { fact: Some(fact), inside: Some(inside), ..on_words(case, &units, &matches)? })
}

/// The word that a token is part of, or else the token itself.
fn surface_word(token: &Token, text: &str) -> String {
    let mut found = None;
    words(text, |word| found = found.or(token.overlaps(&word).then(|| &text[word])));
    found.unwrap_or(&token.text).to_owned()
}

//! The attention that each token receives (Qiao et al. 2019; Zhan et al. 2020). It describes a model and claims nothing.

use super::statement::Fact;
use super::tokens::{AttentionShares, TokenWeights, listed, on_words};
use super::units::{TEST_CALLS, Units};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::Result;
use crate::models::internals::Place;

pub const METHOD: Method = Method {
    name: "attention",
    question: "Where does an hf: model's attention go in this document? A description, not a reason.",
    ranker: Asks::Always,
    options: &["unit"],
    scope: Scope::Query,
    documents: 1..=1,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let (model, units) = (case.internals()?, Units::new(&case.asked[0], case.options.unit)?);
    case.plan(2 + TEST_CALLS, 0, 0)?;
    case.passes(1, 0);
    let text = &units.text.text;
    let (tokens, layers) = (model.tokens(&case.query.text, text)?, model.attention(&case.query.text, text)?);
    let shares = |(layer, received): (usize, &Vec<f64>)| {
        let mut shares = AttentionShares { layer, ..AttentionShares::default() };
        for (token, share) in tokens.iter().zip(received) {
            *match token.place {
                Place::Special => &mut shares.special,
                Place::Query => &mut shares.query,
                Place::Document(_) if units.text.words.iter().any(|word| token.overlaps(&word.span)) => {
                    &mut shares.words
                }
                Place::Document(_) => &mut shares.stop_words,
            } += share;
        }
        shares
    };
    let mean = |at: usize| layers.iter().map(|received| received[at]).sum::<f64>() / layers.len() as f64;
    let weighted: Vec<_> = tokens.iter().zip((0..).map(mean)).collect();
    let finding = on_words(case, &units, &weighted)?;
    let inside = TokenWeights {
        score: case.score(&[text])?[0],
        attention: layers.iter().enumerate().map(shares).collect(),
        tokens: listed(weighted),
        ..TokenWeights::default()
    };
    Ok(Finding { claim: None, fact: Some(Fact::AttentionGoes), inside: Some(inside), ..finding })
}

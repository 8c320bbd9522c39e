//! DeepSHAP (Lundberg and Lee 2017; Fernando et al. 2019): DeepLIFT's attributions, averaged over reference texts.

use super::statement::Fact;
use super::tokens::attributed;
use super::units::{TEST_CALLS, Units};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::Result;
use crate::models::internals::{Attribution, Baseline};

const REFERENCES: usize = 10;

pub const METHOD: Method = Method {
    name: "deepshap",
    question: "Which tokens lift this document above the ranking's last ones, in an hf: model?",
    ranker: Asks::Always,
    options: &["unit", "samples"],
    scope: Scope::Query,
    documents: 1..=1,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let (model, units) = (case.internals()?, Units::new(&case.asked[0], case.options.unit)?);
    let wanted = case.plan(TEST_CALLS, 2, REFERENCES)?;
    let others = case.ranked.iter().rev().filter(|other| other.id != units.text.id);
    let references: Vec<_> = others.take(wanted).cloned().collect();
    let progress = case.passes(2 * references.len(), references.len());
    let (query, text) = (&case.query.text, &units.text.text);
    let (tokens, share) = (model.tokens(query, text)?, 1.0 / references.len() as f64);
    let mut mean = Attribution { score: 0.0, baseline_score: 0.0, weights: vec![0.0; tokens.len()] };
    for reference in &references {
        let own = model.attribute(query, text, Baseline::Text(&reference.text), 1, progress)?;
        mean.score += share * own.score;
        mean.baseline_score += share * own.baseline_score;
        mean.weights.iter_mut().zip(own.weights).for_each(|(mean, own)| *mean += share * own);
    }
    let (mut finding, sum) = attributed(case, &units, &tokens, mean)?;
    if let Some(inside) = &mut finding.inside {
        inside.references = references.into_iter().map(|reference| reference.id).collect();
    }
    Ok(Finding { fact: Some(Fact::FromReferences(sum)), ..finding })
}

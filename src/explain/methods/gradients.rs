//! Integrated gradients (Sundararajan et al. 2017; Zhan et al. 2020), from padding in the document's place.

use super::statement::Fact;
use super::tokens::attributed;
use super::units::{TEST_CALLS, Units};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::Result;
use crate::models::internals::Baseline;

const STEPS: usize = 50;

pub const METHOD: Method = Method {
    name: "gradients",
    question: "How does an hf: model's score divide among this document's tokens?",
    ranker: Asks::Always,
    options: &["unit", "samples"],
    scope: Scope::Query,
    documents: 1..=1,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let (model, units) = (case.internals()?, Units::new(&case.asked[0], case.options.unit)?);
    let steps = case.plan(1 + TEST_CALLS, 1, STEPS)?;
    let progress = case.passes(1 + steps, steps);
    let (query, text) = (&case.query.text, &units.text.text);
    let (tokens, found) =
        (model.tokens(query, text)?, model.attribute(query, text, Baseline::Padding, steps, progress)?);
    let (finding, sum) = attributed(case, &units, &tokens, found)?;
    Ok(Finding { fact: Some(Fact::FromPadding(sum)), ..finding })
}

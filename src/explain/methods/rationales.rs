//! Sentence rationales (after Leonhardt et al. 2021): the few sentences that alone score highest.

use super::finding::Term;
use super::statement::Claim;
use super::units::{TEST_CALLS, Units};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::Result;
use crate::explain::options::Unit;

const MOST: usize = 3;

pub const METHOD: Method = Method {
    name: "rationales",
    question: "Which sentences carry this document's score?",
    ranker: Asks::Always,
    options: &[],
    scope: Scope::Query,
    documents: 1..=1,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let units = Units::new(&case.asked[0], Unit::Sentence)?;
    // Most of a short passage would explain nothing, so at most a third of it is taken.
    let size = MOST.min(units.count().div_ceil(3));
    case.plan(1 + size * units.count() + TEST_CALLS, 0, 0)?;
    let (mut order, mut gains): (Vec<_>, _) = ((0..units.count()).collect(), Vec::new());
    let mut reached = case.score(&[""])?[0];
    for taken in 0..size {
        let tried: Vec<_> = order[taken..]
            .iter()
            .map(|&next| units.keeping(|unit| unit == next || order[..taken].contains(&unit)))
            .collect();
        let (best, score) =
            case.score(&tried)?.into_iter().enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        order[taken..=taken + best].rotate_right(1);
        gains.push((order[taken], score - std::mem::replace(&mut reached, score)));
    }
    let terms: Vec<_> = gains.iter().map(|&(unit, gain)| Term::new(units.name(unit), gain)).collect();
    Ok(Finding {
        claim: Some(Claim::RestsOnSentences { doc: units.text.id.clone(), sentences: units.count() }),
        terms,
        texts: vec![units.weighted(gains.into_iter().map(|(unit, _)| (unit, 1.0)))],
        faithfulness: units.test(case, &order, &[size])?,
        tested_on: "The sentences were chosen for their sufficiency, so comprehensiveness, the score lost by deleting them, is the test.",
        ..Finding::default()
    })
}

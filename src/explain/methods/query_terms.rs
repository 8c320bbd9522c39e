//! Leave one query term out (Formal et al. 2021): a term matters as much as the ranking changes without it.

use super::faithfulness::{Criterion, mean_by_trial};
use super::finding::Term;
use super::statement::{Claim, Note};
use super::units::Units;
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::{Error, Result};
use crate::explain::options::Unit;
use crate::stats::correlation::{ranks, tau_ap};

pub const METHOD: Method = Method {
    name: "query-terms",
    question: "Which of the query's terms does the ranking depend on?",
    ranker: Asks::Always,
    options: &[],
    scope: Scope::Query,
    documents: 0..=0,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let parts = Units::new(&case.query, Unit::Term)
        .map_err(|_| Error::usage("a query of one term has none to spare").advise("Choose another query or method."))?;
    case.plan((1 + parts.count()) * case.ranked.len(), 0, 0)?;
    let texts: Vec<_> = case.ranked.iter().map(|text| text.text.clone()).collect();
    let whole = case.top_scores(texts.len())?;
    let idfs = case.idfs(&parts.text.distinct().iter().map(|word| &word.term[..]).collect::<Vec<_>>())?;
    let (mut terms, mut held_out) = (Vec::new(), Vec::new());
    for (part, idf) in idfs.into_iter().enumerate() {
        let without = case.score_for(&parts.keeping(|other| other != part), &texts)?;
        let half = |first: usize| {
            [&whole, &without].map(|scores| scores.iter().skip(first).step_by(2).copied().collect::<Vec<_>>())
        };
        let [before, after] = half(0);
        let change = tau_ap(&before, &after).map_or(0.0, |tau| 1.0 - tau);
        terms.push(Term::new(parts.name(part), change).noted(Note::Idf(idf)));
        let [before, after] = half(1).map(|scores| ranks(&scores));
        held_out.push(before.iter().zip(&after).map(|(a, b)| (a - b).abs() / before.len() as f64).collect::<Vec<_>>());
    }
    let best = (0..terms.len()).rev().max_by(|&a, &b| terms[a].weight.total_cmp(&terms[b].weight)).unwrap_or_default();
    let test = Criterion::share("the mean move without the top term")
        .test(held_out.remove(best), &mean_by_trial(&held_out))?;
    terms.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    Ok(Finding {
        claim: Some(Claim::DependsOnFirstTerm),
        terms,
        faithfulness: vec![test],
        tested_on: "A weight is 1 less τ_AP on every other document. The test is how far each of the rest moves, as a share of the list, against leaving out each other term.",
        ..Finding::default()
    })
}

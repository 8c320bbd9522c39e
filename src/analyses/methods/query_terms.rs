//! Leave one query term out (Formal et al. 2021): a term matters as much as the ranking changes without it.

use super::finding::{Faithfulness, Term, named};
use super::units::{Unit, Units};
use super::{Case, Finding, Method, term_sets};
use crate::error::{Error, Result};
use crate::stats::correlation::tau_ap;

pub const METHOD: Method = Method {
    name: "query-terms",
    question: "Which of the query's terms does the ranking depend on?",
    needs_ranker: true,
    whole_run: false,
    documents: 0..=0,
    explain,
};

fn explain(case: &mut Case) -> Result<Finding> {
    let parts = Units::new(&case.query, Unit::Term)
        .map_err(|_| Error::new("a query of one term has none to spare").advise("Choose another query or method."))?;
    case.plan((1 + parts.count()) * case.ranked.len(), 0, 0)?;
    let texts: Vec<_> = case.ranked.iter().map(|text| text.text.clone()).collect();
    let whole = case.top_scores(texts.len())?;
    let idfs = case.idfs(&parts.text.distinct().iter().map(|word| &word.term[..]).collect::<Vec<_>>())?;
    let (mut terms, mut held_out) = (Vec::new(), Vec::new());
    for (part, idf) in idfs.into_iter().enumerate() {
        let without = case.score_for(&parts.keeping(|other| other != part), &texts)?;
        let change = |half: usize| {
            let [whole, without] =
                [&whole, &without].map(|scores| scores.iter().skip(half).step_by(2).copied().collect::<Vec<_>>());
            tau_ap(&whole, &without).map(|tau| 1.0 - tau)
        };
        terms.push(Term::new(parts.name(part), change(0).unwrap_or_default()).noted(format!("idf {idf:.2}")));
        held_out.extend(change(1));
    }
    let best = (0..held_out.len()).rev().max_by(|&a, &b| terms[a].weight.total_cmp(&terms[b].weight));
    let test =
        best.map(|best| Faithfulness::higher("the change without the top term", held_out.remove(best), &held_out));
    terms.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    Ok(Finding {
        answer: format!("The ranking depends most on {}.", named(&terms, 1)),
        terms,
        faithfulness: term_sets::enough(test.into_iter().collect())?,
        tested_on: "A weight is 1 less τ_AP on every other document. The test is on the rest, against leaving out each other term.",
        ..Finding::default()
    })
}

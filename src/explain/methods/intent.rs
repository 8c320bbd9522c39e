//! Intent terms (Singh and Anand 2020): the words that, added to the query, make BM25 rebuild the run.

use super::finding::Term;
use super::statement::{Claim, Fact, Note};
use super::term_sets::{self, Fitted, MOST_TERMS, TermCandidates};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::Result;

const PAIRS: usize = 2000;

pub const METHOD: Method = Method {
    name: "intent",
    question: "Which words does the ranker behave as if the query had?",
    ranker: Asks::Never,
    options: &[],
    scope: Scope::Query,
    documents: 0..=0,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let (Fitted { candidates, chosen, .. }, coverage) = fit(case, &(0..case.ranked.len()).collect::<Vec<_>>())?;
    let term = |(&term, step): (&usize, &[f64])| {
        Term::new(&candidates.forms[term], step[1] - step[0]).noted(Note::Covered(step[1]))
    };
    let terms: Vec<_> = chosen[candidates.own..].iter().zip(coverage.windows(2)).map(term).collect();
    Ok(Finding {
        claim: (!terms.is_empty()).then_some(Claim::AsIfQueryHad),
        fact: terms.is_empty().then_some(Fact::NoTermAdds),
        terms,
        faithfulness: term_sets::cross_validate(case, &[], |places| Ok(fit(case, places)?.0))?,
        tested_on: term_sets::CROSS_VALIDATED,
        ..Finding::default()
    })
}

/// Adds the term that covers the most pairs until none covers more. Also returns the share covered after each step.
fn fit(case: &Case, places: &[usize]) -> Result<(Fitted, Vec<f64>)> {
    let candidates = TermCandidates::among(case, places)?;
    let (gains, pairs) = (candidates.bm25(case)?, term_sets::pairs(case, places, PAIRS));
    let mut chosen: Vec<_> = (0..candidates.own).collect();
    let mut covered = Vec::new();
    loop {
        let scores = term_sets::summed(&gains, &chosen);
        covered.push(pairs.iter().filter(|&&[a, b]| scores[a] > scores[b]).count());
        let with = |term: usize| {
            pairs.iter().filter(|&&[a, b]| scores[a] + gains[term][a] > scores[b] + gains[term][b]).count()
        };
        let best = (0..gains.len())
            .filter(|term| !chosen.contains(term))
            .rev()
            .map(|term| (with(term), term))
            .max_by_key(|best| best.0);
        match best {
            Some((count, term)) if Some(&count) > covered.last() && covered.len() <= MOST_TERMS => chosen.push(term),
            _ => break,
        }
    }
    let fitted = Fitted { candidates, chosen, scores: Box::new(move |set| vec![term_sets::summed(&gains, set)]) };
    Ok((fitted, covered.into_iter().map(|count| count as f64 / pairs.len().max(1) as f64).collect()))
}

//! What the top of a ranking has that its bottom lacks (after CtrsGen, Zhang et al. 2020).

use super::annotation::confirm;
use super::case::{TOP, Text};
use super::finding::Term;
use super::statement::{Fact, Note};
use super::term_sets::MOST_TERMS;
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::{Error, Result};

const TASK: &str = "Describe in one sentence what a searcher wants. The terms set the best results for the query apart from the worst.";

pub const METHOD: Method = Method {
    name: "description",
    question: "What do the top results have that the bottom ones lack?",
    ranker: Asks::IfGiven,
    options: &["writer"],
    scope: Scope::Query,
    documents: 0..=0,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let half = case.ranked.len() / 2;
    let (top, bottom) = (&case.ranked[..half.min(TOP)], &case.ranked[case.ranked.len() - half..]);
    if half < 2 || top[0].score == bottom[half - 1].score {
        return Err(Error::too_little(
            "the ranking has no top and bottom to compare: it is too short, or its scores tie",
        )
        .advise("Use a deeper run, or choose another query."));
    }
    let (mut found, mut seen) = (Vec::new(), foldhash::HashSet::default());
    for word in top.iter().flat_map(|text| &text.words).filter(|word| seen.insert(&word.term)) {
        let holding = |texts: &[Text]| texts.iter().filter(|text| text.count(&word.term) > 0.0).count();
        let counts = [[holding(top), top.len()], [holding(bottom), bottom.len()]];
        let weight = standard_log_odds(counts);
        if counts[0][0] > 1 && weight > 0.0 && counts[0][0] * bottom.len() > counts[1][0] * top.len() {
            found.push((word, Term::new(&word.form, weight).noted(Note::HeldBy(counts))));
        }
    }
    found.sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight));
    let (picked, terms): (Vec<_>, Vec<_>) =
        found.into_iter().take(MOST_TERMS).map(|(word, term)| (word.term.clone(), term)).unzip();
    let annotated: Vec<_> =
        top.iter().filter(|_| !picked.is_empty()).map(|text| (text.clone(), picked.clone())).collect();
    Ok(Finding {
        fact: Some(Fact::TopHas { top: top.len(), bottom: half }),
        phrase: case.phrase(TASK, &Vec::from_iter(terms.iter().map(|term| term.term.clone())))?,
        terms,
        ..confirm(case, &annotated, |_| true)?
    })
}

/// The smoothed log odds ratio over its standard error (Monroe et al. 2008). The ratio alone would favour any word
/// that the bottom happens to lack.
fn standard_log_odds(counts: [[usize; 2]; 2]) -> f64 {
    let [top, bottom] = counts.map(|[holding, all]| [holding as f64 + 0.5, (all - holding) as f64 + 0.5]);
    let variance: f64 = top.iter().chain(&bottom).map(|count| count.recip()).sum();
    (top[0] / top[1] * bottom[1] / bottom[0]).ln() / variance.sqrt()
}

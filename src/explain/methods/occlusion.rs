//! Occlusion (Qiao et al. 2019): a part's weight is the score lost without it.

use std::collections::BTreeMap;

use super::case::TOP;
use super::finding::Term;
use super::statement::{Claim, MINOR};
use super::units::{TEST_CALLS, Units};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::Result;
use crate::explain::Unit;

pub const METHOD: Method = Method {
    name: "occlusion",
    question: "Which parts of this document raise its score, or lift it above another?",
    ranker: Asks::Always,
    options: &["unit"],
    scope: Scope::Query,
    documents: 1..=2,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let mut texts = case.asked.iter().map(|text| Units::new(text, case.options.unit)).collect::<Result<Vec<_>>>()?;
    let is_pair = texts.len() == 2;
    case.plan(
        texts.iter().map(|units| units.count() + 1 + TEST_CALLS).sum::<usize>() + usize::from(is_pair) * (2 + TOP),
        0,
        0,
    )?;
    let query = case.query.text.clone();
    if !is_pair {
        let weights = texts[0].drops(case, &query)?;
        return texts[0].finding(case, &weights);
    }

    let scores = case.score(&[&texts[0].text.text, &texts[1].text.text])?;
    texts.rotate_left(usize::from(scores[1] > scores[0]));
    let (mut both, mut leads) = (Finding::default(), BTreeMap::<String, Term>::new());
    let mut largest = Vec::new();
    for (units, side) in texts.iter().zip([1.0, -1.0]) {
        let (weights, stems) = (units.drops(case, &query)?, units.text.distinct());
        // A part of both texts counts once, by what it adds to the winner's lead.
        for (unit, weight) in weights.iter().enumerate() {
            let key = if case.options.unit == Unit::Term {
                stems[unit].term.clone()
            } else {
                units.name(unit).to_lowercase()
            };
            leads.entry(key).or_insert_with(|| Term::new(units.name(unit), 0.0)).weight += side * weight;
        }
        largest.push(weights.iter().fold(0.0, |largest, weight| f64::max(largest, side * weight)));
        let mut own = units.finding(case, &weights)?;
        own.faithfulness.iter_mut().for_each(|test| test.measure += &format!(" in {}", units.text.id));
        both.faithfulness.extend(own.faithfulness);
        both.texts.extend(own.texts);
        both.tested_on = own.tested_on;
    }
    // The first measure decides. The loser's text must pass it too, if a part of it could be named.
    if largest[1] >= MINOR * largest[0] && both.faithfulness[0].beats_random && !both.faithfulness[2].beats_random {
        both.faithfulness.rotate_left(2);
    }
    both.terms = leads.into_values().collect();
    both.terms.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
    let [winner, loser] = [0, 1].map(|at| texts[at].text.id.clone());
    Ok(Finding { claim: (scores[0] != scores[1]).then_some(Claim::Outranks { winner, loser }), ..both })
}

//! Alignment (after Kim et al. 2022): the window of a document whose worth depends most on each query term.

use super::case::TRIALS;
use super::faithfulness::{Criterion, Faithfulness};
use super::finding::Term;
use super::statement::{Claim, Fact, Note};
use super::units::Units;
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::{Error, Result};
use crate::explain::options::Unit;

const WINDOW: usize = 5;

pub const METHOD: Method = Method {
    name: "alignment",
    question: "Which part of this document answers each part of the query?",
    ranker: Asks::Always,
    options: &[],
    scope: Scope::Query,
    documents: 1..=1,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let parts = Units::new(&case.query, Unit::Term)
        .map_err(|_| Error::usage("alignment needs a query of two terms or more").advise("Use --method=occlusion."))?;
    let windows = Units::windows(&case.asked[0], WINDOW)?;
    case.plan((1 + parts.count()) * (windows.count() + 1) + 3 * TRIALS, 0, 0)?;
    let range = case.score_range()?;
    let whole = windows.drops(case, &parts.text.text)?;
    let (mut terms, mut marked, mut links) = (Vec::new(), vec![0.0f64; windows.count()], Vec::new());
    for part in 0..parts.count() {
        let without = windows.drops(case, &parts.keeping(|other| other != part))?;
        let strengths = whole.iter().zip(without).map(|(with, without)| with - without);
        let (best, strength) = strengths.enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        if strength <= 1e-9 * range {
            terms.push(Term::new(parts.name(part), 0.0).noted(Note::Unanswered));
            continue;
        }
        terms.push(Term::new(parts.name(part), strength).noted(Note::AnsweredBy(windows.name(best).to_owned())));
        marked[best] += strength;
        links.push((parts.name(part), best));
    }
    let strongest = terms.iter().filter(|term| term.weight > 0.0).max_by(|a, b| a.weight.total_cmp(&b.weight));
    Ok(Finding {
        claim: match strongest {
            Some(Term { term, note: Some(Note::AnsweredBy(window)), .. }) => {
                Some(Claim::StrongestLink { term: term.clone(), window: window.clone() })
            }
            _ => None,
        },
        fact: links.is_empty().then_some(Fact::NothingAnswers),
        terms,
        texts: vec![windows.weighted(marked.into_iter().enumerate())],
        faithfulness: vec![necessity(case, &windows, &links, range)?],
        tested_on: "Necessity is the score lost by deleting a term's window when that term alone is the query, as a share of the top 10's range and on fresh copies of the text.",
        ..Finding::default()
    })
}

/// Each link is a query term and its window. The trials take them in turn.
fn necessity(case: &mut Case, windows: &Units, links: &[(&str, usize)], range: f64) -> Result<Faithfulness> {
    let (mut values, mut randoms) = (vec![0.0; TRIALS], [0.0; TRIALS]);
    let mut rng = case.seed.named("random").rng();
    for (trial, (start, &(term, window))) in
        case.fresh_starts(&windows.text).iter().zip(links.iter().cycle()).enumerate()
    {
        let deleted = [None, Some(window), Some(rng.u32(..windows.count() as u32) as usize)];
        let texts = deleted.map(|deleted| format!("{start}{}", windows.keeping(|unit| Some(unit) != deleted)));
        let scores = case.score_for(term, &texts)?;
        (values[trial], randoms[trial]) = ((scores[0] - scores[1]) / range, (scores[0] - scores[2]) / range);
    }
    Criterion::score("necessity").test(values, &randoms)
}

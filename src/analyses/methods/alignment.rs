//! Alignment (after Kim et al. 2022): the window of a document whose worth depends most on each query term.

use super::case::TOP;
use super::finding::{Faithfulness, RANDOM_DRAWS, Term};
use super::units::{Unit, Units};
use super::{Case, Finding, Method};
use crate::error::{Error, Result};

const WINDOW: usize = 5;

pub const METHOD: Method = Method {
    name: "alignment",
    question: "Which part of this document answers each part of the query?",
    needs_ranker: true,
    whole_run: false,
    documents: 1..=1,
    explain,
};

fn explain(case: &mut Case) -> Result<Finding> {
    let parts = Units::new(&case.query, Unit::Term)
        .map_err(|_| Error::new("alignment needs a query of two terms or more").advise("Use --method occlusion."))?;
    let windows = Units::windows(&case.asked[0], WINDOW)?;
    case.plan((1 + 2 * parts.count()) * (windows.count() + 1), 0, 0)?;
    case.top_scores(TOP)?;
    let whole = windows.drops(case, &parts.text.text)?;
    let (mut terms, mut marked) = (Vec::new(), vec![0.0f64; windows.count()]);
    let (mut necessity, mut rng) = ([0.0; 1 + RANDOM_DRAWS], case.seed.named("random").rng());
    for part in 0..parts.count() {
        let without = windows.drops(case, &parts.keeping(|other| other != part))?;
        let strengths = whole.iter().zip(without).map(|(with, without)| with - without);
        let (best, strength) = strengths.enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        if strength <= 1e-9 {
            terms.push(Term::new(parts.name(part), 0.0).noted("nothing answers it"));
            continue;
        }
        terms.push(Term::new(parts.name(part), strength).noted(windows.name(best)));
        marked[best] += strength;
        let alone = windows.drops(case, parts.name(part))?;
        let tested = std::iter::once(best).chain(std::iter::repeat_with(|| rng.u32(..alone.len() as u32) as usize));
        necessity.iter_mut().zip(tested).for_each(|(sum, window)| *sum += alone[window] / parts.count() as f64);
    }
    let strongest = terms.iter().filter(|term| term.weight > 0.0).max_by(|a, b| a.weight.total_cmp(&b.weight));
    Ok(Finding {
        answer: strongest.map_or_else(
            || "No part of the document answers any part of the query.".to_owned(),
            |term| format!("The strongest link is from \"{}\" to \"{}\".", term.term, term.note),
        ),
        terms,
        texts: vec![windows.weighted(marked.into_iter().enumerate())],
        faithfulness: vec![Faithfulness::higher("necessity", necessity[0], &necessity[1..])],
        tested_on: "Necessity is the score lost by deleting a term's window when that term alone is the query, which the alignment never saw.",
        ..Finding::default()
    })
}

//! Words that describe results without asking the ranker, and the test by which a ranker can confirm them.

use std::collections::BTreeMap;

use super::case::{Case, TRIALS, Text, Word};
use super::faithfulness::Criterion;
use super::finding::Finding;
use super::statement::{Claim, MINOR};
use crate::error::Result;
use crate::text::splice;

const TESTED_ON: &str = "Comprehensiveness is the score lost by deleting these words from fresh copies of the top documents, as a share of the top 10's range, against deleting as many others.";

/// A document, and the terms that were picked for it.
pub type Annotated = (Text, Vec<String>);

/// Tests whether the picked terms carry more of the score than as many other words that pass `could_be_picked`.
/// Without a ranker there is no test.
pub fn confirm(case: &mut Case, annotated: &[Annotated], could_be_picked: impl Fn(&Word) -> bool) -> Result<Finding> {
    let untested = Finding { is_annotation: true, tested_on: TESTED_ON, ..Finding::default() };
    if !case.has_ranker() || annotated.is_empty() {
        return Ok(untested);
    }
    case.plan(3 * TRIALS + annotated.iter().map(|(_, terms)| 1 + terms.len()).sum::<usize>(), 0, 0)?;
    let (range, mut rng, mut copies) = (case.score_range()?, case.seed.named("random").rng(), Vec::new());
    for (trial, (text, terms)) in annotated.iter().cycle().take(TRIALS).enumerate() {
        let picked: Vec<_> = text.words.iter().filter(|word| terms.contains(&word.term)).collect();
        let random = rng.choose_multiple(text.words.iter().filter(|word| could_be_picked(word)), picked.len());
        let start = &case.fresh_starts(text)[trial];
        copies.extend([Vec::new(), picked, random].map(|deleted| format!("{start}{}", without(text, deleted))));
    }
    let scores = case.score(&copies)?;
    let [lost, at_random] =
        [1, 2].map(|at| Vec::from_iter(scores.chunks(3).map(|trial| (trial[0] - trial[at]) / range)));
    let test = Criterion::score("comprehensiveness").test(lost, &at_random)?;
    Ok(Finding {
        claim: Some(Claim::WordsCarryScore(heaviest(case, annotated)?)),
        faithfulness: vec![test.and_beats("deleting nothing", &[0.0; TRIALS])],
        ..untested
    })
}

fn without<'t>(text: &Text, deleted: impl IntoIterator<Item = &'t Word>) -> String {
    splice(&text.text, deleted.into_iter().map(|word| (word.span.clone(), " ")).collect())
}

/// Up to three of the picked words: those whose deletion alone costs most, summed over the documents.
fn heaviest(case: &mut Case, annotated: &[Annotated]) -> Result<Vec<String>> {
    let mut losses = BTreeMap::new();
    for (text, terms) in annotated {
        let held: Vec<_> = text.distinct().into_iter().filter(|word| terms.contains(&word.term)).collect();
        let copies = held.iter().map(|own| without(text, text.words.iter().filter(|word| word.term == own.term)));
        let scores = case.score(&Vec::from_iter(copies.chain([text.text.clone()])))?;
        for (word, score) in held.iter().zip(&scores) {
            losses.entry(&word.term).or_insert((0.0, &word.form)).0 += scores[held.len()] - score;
        }
    }
    let mut losses = Vec::from_iter(losses.into_values());
    losses.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = MINOR * losses.first().map_or(0.0, |first| first.0.max(0.0));
    Ok(losses.into_iter().take(3).filter(|(loss, _)| *loss > least).map(|(_, form)| form.clone()).collect())
}

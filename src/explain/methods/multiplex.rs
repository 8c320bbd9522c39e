//! Multiplex (Lyu and Anand 2023): intent terms for three simple rankers at once, so that a pair can
//! be explained by matching, by position or by meaning.

use std::collections::{BTreeMap, BTreeSet};

use super::case::Text;
use super::finding::Term;
use super::statement::Claim;
use super::term_sets::{self, Fitted, MOST_TERMS, TermCandidates};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::collection::Word;
use crate::error::{Error, Result};
use crate::text::sentences;

const RANKERS: [&str; 3] = ["matching", "position", "meaning"];
const PAIRS: usize = 500;
const STEPS: usize = 60;

pub const METHOD: Method = Method {
    name: "multiplex",
    question: "Which words explain the ranking by matching, by position or by meaning?",
    ranker: Asks::Never,
    options: &["vectors"],
    scope: Scope::Query,
    documents: 0..=0,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let (Fitted { candidates, chosen, .. }, weights) = fit(case, &(0..case.ranked.len()).collect::<Vec<_>>())?;
    let terms: Vec<_> =
        chosen[candidates.own..].iter().map(|&term| Term::new(&candidates.forms[term], weights[term])).collect();
    Ok(Finding {
        claim: Some(Claim::BestExplainedBy),
        terms,
        faithfulness: term_sets::cross_validate(case, &RANKERS, |places| Ok(fit(case, places)?.0))?,
        tested_on: term_sets::CROSS_VALIDATED,
        ..Finding::default()
    })
}

/// For each ranker, term and document, a score. Each ranker's are scaled to a like size.
fn matrices(case: &Case, candidates: &TermCandidates) -> Result<[Vec<Vec<f64>>; 3]> {
    let similarity = case
        .study
        .collection
        .similarity()?
        .ok_or_else(|| Error::usage("multiplex needs word similarities").advise("Pass --vectors."))?;
    let terms: Vec<_> =
        candidates.terms.iter().zip(&candidates.forms).map(|(term, form)| Word { term, form }).collect();
    let (mut rows, mut words) = (foldhash::HashMap::default(), Vec::new());
    let mut counts = vec![BTreeMap::<usize, f64>::new(); case.ranked.len()];
    for (text, counts) in case.ranked.iter().zip(&mut counts) {
        for word in &text.words {
            let row = *rows.entry((&word.term, &word.form)).or_insert(words.len());
            words.extend((row == words.len()).then_some(Word { term: &word.term, form: &word.form }));
            *counts.entry(row).or_default() += 1.0;
        }
    }
    let mut table = similarity.table(&terms, &words);
    // The term itself is a match, which the first ranker counts.
    for (row, word) in table.chunks_mut(terms.len()).zip(&words) {
        row.iter_mut().zip(&terms).filter(|(_, term)| term.term == word.term).for_each(|(cell, _)| *cell = 0.0);
    }
    let mut matrices = [(); 3].map(|()| vec![Vec::new(); terms.len()]);
    for (text, counts) in case.ranked.iter().zip(counts) {
        let (length, positions) = (text.length().max(1.0), by_position(text, &terms));
        let mut meaning = vec![0.0; terms.len()];
        for (row, count) in counts {
            meaning.iter_mut().zip(&table[row * terms.len()..]).for_each(|(sum, cell)| *sum += count * cell);
        }
        for (at, word) in terms.iter().enumerate() {
            let scores = [
                text.count(word.term) / length,
                positions.get(word.term).copied().unwrap_or_default(),
                meaning[at] / length,
            ];
            for (matrix, score) in matrices.iter_mut().zip(scores) {
                matrix[at].push(score);
            }
        }
    }
    for matrix in &mut matrices {
        let own = term_sets::summed(matrix, &(0..candidates.own).collect::<Vec<_>>());
        let spread = crate::stats::correlation::residual(&own, &[]).iter().map(|value| value * value).sum::<f64>()
            / own.len() as f64;
        for score in matrix.iter_mut().flatten() {
            *score /= if spread > 0.0 { spread.sqrt() } else { 1.0 }
        }
    }
    Ok(matrices)
}

/// For each term, the share of sentences that hold it, times a sum that favours early ones.
fn by_position<'t>(text: &Text, terms: &[Word<'t>]) -> foldhash::HashMap<&'t str, f64> {
    let sentences = sentences(&text.text);
    let mut holding: foldhash::HashMap<_, _> = terms.iter().map(|word| (word.term, BTreeSet::new())).collect();
    for word in &text.words {
        if let Some(held) = holding.get_mut(&word.term[..]) {
            held.insert(sentences.partition_point(|sentence| sentence.end <= word.span.start));
        }
    }
    let score = |held: BTreeSet<usize>| {
        held.len() as f64 / sentences.len().max(1) as f64
            * held.iter().map(|&at| (1.0 / (1.0 + at as f64)).exp2()).sum::<f64>().ln_1p()
    };
    holding.into_iter().map(|(term, held)| (term, score(held))).collect()
}

/// Projected gradient descent on each term's share. The query's own terms stay at 1.
fn fit(case: &Case, places: &[usize]) -> Result<(Fitted, Vec<f64>)> {
    let candidates = TermCandidates::among(case, places)?;
    let (matrices, pairs, own) = (matrices(case, &candidates)?, term_sets::pairs(case, places, PAIRS), candidates.own);
    let mut shares: Vec<f64> = (0..candidates.terms.len()).map(|term| (term < own).into()).collect();
    for _ in 0..STEPS {
        let scores = matrices.each_ref().map(|matrix| {
            (0..case.ranked.len())
                .map(|place| matrix.iter().zip(&shares).map(|(row, share)| row[place] * share).sum())
                .collect::<Vec<f64>>()
        });
        let mut pulls = [(); 3].map(|()| vec![0.0; case.ranked.len()]);
        for &[a, b] in &pairs {
            let leads = scores.each_ref().map(|scores| (scores[a] - scores[b]).tanh());
            let outer = 1.0 - leads.iter().sum::<f64>().tanh().powi(2);
            for (pulls, lead) in pulls.iter_mut().zip(leads) {
                pulls[a] += outer * (1.0 - lead * lead);
                pulls[b] -= outer * (1.0 - lead * lead);
            }
        }
        for (term, share) in shares.iter_mut().enumerate().skip(own) {
            let gain: f64 = matrices
                .iter()
                .zip(&pulls)
                .flat_map(|(matrix, pulls)| matrix[term].iter().zip(pulls))
                .map(|(score, pull)| score * pull)
                .sum();
            *share = (*share + (gain - 1.0) / pairs.len().max(1) as f64).clamp(0.0, 1.0);
        }
        let excess = (shares[own..].iter().sum::<f64>() / MOST_TERMS as f64).max(1.0);
        for share in &mut shares[own..] {
            *share /= excess;
        }
    }
    let mut added: Vec<_> = (own..shares.len()).filter(|&term| shares[term] > 0.0).collect();
    added.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
    let scores = move |set: &[usize]| {
        let each = matrices.each_ref().map(|matrix| term_sets::summed(matrix, set));
        [term_sets::summed(&each, &[0, 1, 2])].into_iter().chain(each).collect()
    };
    Ok((
        Fitted {
            candidates,
            chosen: (0..own).chain(added.into_iter().take(MOST_TERMS)).collect(),
            scores: Box::new(scores),
        },
        shares,
    ))
}

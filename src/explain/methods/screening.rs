//! Finds, among a collection's words, those that move a ranker's scores most when they stand before a document.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::case::{Case, Text};
use super::held_out::{Ranking, Scores};
use crate::error::Result;
use crate::stats::{mean, quantile};

const MOST_WORDS: usize = 10_000;
const SAMPLED_DOCUMENTS: u64 = 2_000;
/// Each word is tried in so many groups, each time with another query.
const ROUNDS: usize = 4;
/// A model that reads a few hundred words would not reach the end of a larger group.
const LARGEST_GROUP: usize = 64;
/// Then the best are tried alone, on this many documents.
const ALONE: usize = 8;

/// A document of a query, with its score.
pub struct Sample<'a> {
    query: &'a Text,
    text: &'a str,
    score: f64,
    range: f64,
}

impl Sample<'_> {
    /// The change in score with each of these before the text, as a share of the top 10's range.
    pub fn shifts(&self, case: &mut Case, starts: impl Iterator<Item = String>) -> Result<Vec<f64>> {
        let texts: Vec<_> = starts.map(|start| format!("{} {}", start.trim_start(), self.text)).collect();
        Ok(case.score_for(&self.query.text, &texts)?.iter().map(|score| (score - self.score) / self.range).collect())
    }

    /// A word of the query raises a document for that query alone.
    pub fn asks_for(&self, case: &Case, word: &str) -> bool {
        case.study.collection.with_lexicon(|lexicon| {
            lexicon.analyse(word).iter().any(|token| self.query.count(lexicon.string(token.term)) > 0.0)
        })
    }
}

/// So many of the scored documents, from each query in turn.
pub fn samples<'a>(case: &Case, rankings: &'a [Ranking], scores: &[Scores], count: usize) -> Vec<Sample<'a>> {
    let mut rng = case.seed.named("samples").rng();
    let sample = |(ranking, scores): (&'a Ranking, &Scores)| {
        let at = rng.usize(..scores.all.len());
        Sample { query: &ranking.query, text: &ranking.ranked[at].text, score: scores.all[at], range: scores.range }
    };
    rankings.iter().zip(scores).cycle().take(count).map(sample).collect()
}

/// The commonest words that are no stop words, in a sample of the collection and in these rankings. The commonest is first.
pub fn vocabulary(case: &Case, rankings: &[Ranking]) -> Result<Vec<String>> {
    let (collection, mut counts) = (&case.study.collection, BTreeMap::<String, usize>::new());
    let mut count = |mut words: Vec<&str>| {
        words.sort_unstable();
        words.dedup();
        words.into_iter().for_each(|word| *counts.entry(word.to_owned()).or_default() += 1);
    };
    collection.with_lexicon(|lexicon| -> Result<()> {
        for passage in collection.source().sample(SAMPLED_DOCUMENTS, lexicon)? {
            count(passage.tokens.iter().map(|token| lexicon.string(token.form)).collect());
        }
        Ok(())
    })?;
    for text in rankings.iter().flat_map(|ranking| &ranking.ranked) {
        count(text.words.iter().map(|word| &word.form[..]).collect());
    }
    let mut words = Vec::from_iter(counts);
    words.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    Ok(words.into_iter().take(MOST_WORDS).map(|(word, _)| word).collect())
}

/// The `count` words that raise the samples most, and those that sink them most, within so many calls; and how many were tried.
pub fn screen<'w>(
    case: &mut Case,
    words: &'w [String],
    samples: &[Sample],
    calls: usize,
    count: usize,
) -> Result<([Vec<&'w str>; 2], usize)> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let (guesses, spent) = match case.internals() {
        Ok(model) => {
            let progress = case.passes(samples.len(), samples.len());
            let slopes = |sample: &Sample| {
                progress.check_cancelled()?;
                let slopes = model.slopes(&sample.query.text, sample.text, &words).inspect(|_| progress.advance(1))?;
                Ok(slopes.into_iter().map(|slope| slope / sample.range).collect())
            };
            (samples.par_iter().map(slopes).collect::<Result<_>>()?, samples.len())
        }
        Err(_) => (in_groups(case, &words, &samples[..ROUNDS], calls / 2)?, calls / 2),
    };
    let shortlist = extremes(&words, &guesses, (calls - spent) / (2 * ALONE)).concat();
    let shortlist = Vec::from_iter(std::collections::BTreeSet::from_iter(shortlist));
    let alone = |sample: &Sample| sample.shifts(case, shortlist.iter().map(|&word| word.to_owned()));
    let shifts = samples.iter().rev().take(ALONE).map(alone).collect::<Result<Vec<_>>>()?;
    Ok((extremes(&shortlist, &shifts, count), guesses[0].len()))
}

/// For each sample, the shift of each word's group, less the median group's. The rarest words may be left out.
fn in_groups(case: &mut Case, words: &[&str], samples: &[Sample], calls: usize) -> Result<Vec<Vec<f64>>> {
    let groups = (calls / samples.len()).max(1);
    let size = words.len().div_ceil(groups).min(LARGEST_GROUP);
    let (mut order, mut rng) = (Vec::from_iter(0..words.len().min(groups * size)), case.seed.named("groups").rng());
    let round = |sample: &Sample| {
        rng.shuffle(&mut order);
        let starts = order.chunks(size).map(|group| Vec::from_iter(group.iter().map(|&at| words[at])).join(" "));
        let (shifts, mut by_word) = (sample.shifts(case, starts)?, vec![0.0; order.len()]);
        let usual = quantile(&mut shifts.clone(), 0.5).unwrap_or_default();
        for (group, shift) in order.chunks(size).zip(shifts) {
            group.iter().for_each(|&at| by_word[at] = shift - usual);
        }
        Ok(by_word)
    };
    samples.iter().map(round).collect()
}

/// The words with the highest values over the samples, and those with the lowest. A word's own highest and
/// lowest are set aside, since one query may ask for it.
fn extremes<'w>(words: &[&'w str], by_sample: &[Vec<f64>], count: usize) -> [Vec<&'w str>; 2] {
    let value = |at: usize| {
        let mut values: Vec<_> = by_sample.iter().map(|values| values[at]).collect();
        values.sort_by(f64::total_cmp);
        mean(values[1..values.len() - 1].iter().copied()).unwrap_or_default()
    };
    let values: Vec<_> = (0..by_sample[0].len()).map(value).collect();
    [-1.0, 1.0].map(|side: f64| {
        let mut order = Vec::from_iter(0..values.len());
        order.sort_by(|&a, &b| (side * values[a] + 0.0).total_cmp(&(side * values[b] + 0.0)));
        order.into_iter().take(count).map(|at| words[at]).collect()
    })
}

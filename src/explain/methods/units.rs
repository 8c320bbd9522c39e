//! The parts of a document that get a weight, and testing such weights by deleting parts.

use std::ops::Range;

use super::case::{Case, TRIALS, Text};
use super::faithfulness::{Criterion, Faithfulness};
use super::finding::{Finding, Term, Weighted};
use super::statement::Claim;
use crate::error::{Error, Result, quote};
use crate::explain::options::Unit;
use crate::text::{sentences, splice};

/// An explanation's top shares that are deleted, or kept alone (DeYoung et al. 2020).
const SHARES: [f64; 5] = [0.01, 0.05, 0.1, 0.2, 0.5];
/// The calls that testing takes.
pub const TEST_CALLS: usize = 5 * TRIALS;
const UNIT_LIMIT: usize = 3000;

pub struct Units {
    pub text: Text,
    /// Each unit's places in the text.
    pub spans: Vec<Vec<Range<usize>>>,
}

impl Units {
    pub fn new(text: &Text, unit: Unit) -> Result<Self> {
        match unit {
            Unit::Term => Self::of(
                text,
                text.distinct().iter().map(|first| {
                    text.words.iter().filter(|word| word.term == first.term).map(|word| word.span.clone()).collect()
                }),
            ),
            Unit::Token => Self::windows(text, 1),
            Unit::Window => Self::windows(text, 10),
            Unit::Sentence => Self::of(text, sentences(&text.text).into_iter().map(|span| vec![span])),
        }
    }

    pub fn windows(text: &Text, width: usize) -> Result<Self> {
        Self::of(
            text,
            text.words
                .chunks(width)
                .map(|words| std::iter::once(words[0].span.start..words[words.len() - 1].span.end).collect()),
        )
    }

    fn of(text: &Text, spans: impl Iterator<Item = Vec<Range<usize>>>) -> Result<Self> {
        let spans: Vec<_> = spans.take(UNIT_LIMIT + 1).collect();
        if !(2..=UNIT_LIMIT).contains(&spans.len()) {
            let count = if spans.len() < 2 {
                "fewer than 2".to_owned()
            } else {
                format!("more than the limit of {UNIT_LIMIT}")
            };
            return Err(Error::usage(format!("document {} has {count} parts to weigh", quote(&text.id)))
                .advise("Try occlusion with another --unit."));
        }
        Ok(Self { text: text.clone(), spans })
    }

    pub fn count(&self) -> usize {
        self.spans.len()
    }

    /// A unit as it is first written.
    pub fn name(&self, unit: usize) -> &str {
        &self.text.text[self.spans[unit][0].clone()]
    }

    /// The text without the units that do not pass. With none left it is empty, stop words and all.
    pub fn keeping(&self, keep: impl Fn(usize) -> bool) -> String {
        if !(0..self.count()).any(&keep) {
            return String::new();
        }
        let deleted = (0..self.count()).filter(|&unit| !keep(unit)).flat_map(|unit| &self.spans[unit]);
        splice(&self.text.text, deleted.map(|span| (span.clone(), " ")).collect())
    }

    /// The drop in score from deleting each unit.
    pub fn drops(&self, case: &mut Case, query: &str) -> Result<Vec<f64>> {
        let texts: Vec<_> = (0..=self.count()).map(|deleted| self.keeping(|unit| unit != deleted)).collect();
        let scores = case.score_for(query, &texts)?;
        Ok(scores[..self.count()].iter().map(|without| scores[self.count()] - without).collect())
    }

    /// The weights as a finding, tested by deleting the top shares of the units. One unit alone is
    /// what occlusion was fitted to, so at least two go.
    pub fn finding(&self, case: &mut Case, weights: &[f64]) -> Result<Finding> {
        let mut order: Vec<_> = (0..self.count()).collect();
        case.seed.named("ties").rng().shuffle(&mut order);
        order.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        let sizes = SHARES.map(|share| ((share * self.count() as f64).ceil() as usize).max(2).min(self.count() - 1));
        let mut terms: Vec<_> = (0..self.count()).map(|unit| Term::new(self.name(unit), weights[unit])).collect();
        terms.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
        Ok(Finding {
            claim: Some(Claim::ScoreRestsOn(self.text.id.clone())),
            terms,
            texts: vec![self.weighted(weights.iter().copied().enumerate())],
            faithfulness: self.test(case, &order, &sizes)?,
            tested_on: "Comprehensiveness is the score lost by deleting the top parts, and sufficiency the score lost by keeping them alone, both as a share of the top 10's range and on fresh copies of the text. Deleting words makes unnatural text, so this is evidence, not proof.",
            ..Finding::default()
        })
    }

    pub fn weighted(&self, weights: impl Iterator<Item = (usize, f64)>) -> Weighted {
        let spans = weights.flat_map(|(unit, weight)| self.spans[unit].iter().map(move |span| (span.clone(), weight)));
        Weighted::new("The text, with weights as shares of the largest", &self.text, spans.collect())
    }

    /// Comprehensiveness and sufficiency of the first units in `order`, averaged over `sizes`.
    pub fn test(&self, case: &mut Case, order: &[usize], sizes: &[usize]) -> Result<Vec<Faithfulness>> {
        let (range, mut texts) = (case.score_range()?, Vec::new());
        let (mut random, mut rng) = (order.to_vec(), case.seed.named("random").rng());
        for (start, &size) in case.fresh_starts(&self.text).iter().zip(sizes.iter().cycle()) {
            rng.shuffle(&mut random);
            texts.push(format!("{start}{}", self.text.text));
            for (order, kept) in [(order, false), (&random, false), (order, true), (&random, true)] {
                texts.push(format!("{start}{}", self.keeping(|unit| order[..size].contains(&unit) == kept)));
            }
        }
        let scores = case.score(&texts)?;
        let [deleted, deleted_at_random, alone, alone_at_random] =
            [1, 2, 3, 4].map(|at| scores.chunks(5).map(|trial| (trial[0] - trial[at]) / range).collect::<Vec<_>>());
        Ok(vec![
            Criterion::score("comprehensiveness").test(deleted, &deleted_at_random)?,
            Criterion { higher_is_better: false, ..Criterion::score("sufficiency") }.test(alone, &alone_at_random)?,
        ])
    }
}

//! Fits the models to one split and tallies how they do on its test pairs.

use super::bins::{BINS, Edges};
use super::splits::Split;
use super::{Experiment, Miss, Protocol};
use crate::pairs::TOP;
use crate::stats::forest::{Forest, Importance, Settings};
use crate::stats::logistic::Logistic;
use crate::stats::{Ratio, Seed, TrainingRows};

const CONTROL_TREES: usize = 2;

/// What to compute beside the forest's accuracy.
#[derive(Clone, Copy)]
pub enum Extras<'a> {
    None,
    /// Nothing, and a held-out forest is small. It is for the control, whose figure would be a half with any number of trees.
    FewTrees,
    /// Nothing, and a logistic regression takes the forest's place.
    LogisticInstead,
    /// The other models, and accuracy by these bins of rank and score gaps.
    All(&'a [Edges; 2]),
}

/// One query's credit over its test pairs.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    pub forest: Ratio,
    /// By the bin that a forest was fitted to.
    pub groups: [Ratio; BINS],
    pub top: Ratio,
    pub logistic: Ratio,
    pub vote: Ratio,
    pub best_axiom: Ratio,
    pub bins: [[Ratio; BINS]; 2],
    pub miss: Option<Miss>,
}

pub struct FoldResult {
    tallies: Vec<(usize, Tally)>,
    models: Option<(Vec<Importance>, Logistic)>,
    best_axiom: usize,
}

/// The outcomes of all splits, summed.
pub struct Totals {
    pub tallies: Vec<Tally>,
    importance: Vec<Importance>,
    weights: Vec<Ratio>,
    /// In how many splits each feature was the best alone.
    best_in: Vec<usize>,
}

impl Totals {
    pub fn new(samples: usize, features: usize) -> Self {
        Self {
            tallies: vec![Tally::default(); samples],
            importance: vec![Importance::default(); features],
            weights: vec![Ratio::default(); features],
            best_in: vec![0; features],
        }
    }

    pub fn add(&mut self, result: FoldResult) {
        self.best_in[result.best_axiom] += 1;
        for (sample, new) in result.tallies {
            let total = &mut self.tallies[sample];
            let sums = [&mut total.forest, &mut total.top, &mut total.logistic, &mut total.vote, &mut total.best_axiom];
            let sums = sums.into_iter().chain(&mut total.groups).chain(total.bins.as_flattened_mut());
            let parts = [new.forest, new.top, new.logistic, new.vote, new.best_axiom]
                .into_iter()
                .chain(new.groups)
                .chain(new.bins.into_iter().flatten());
            for (sum, part) in sums.zip(parts) {
                *sum += part;
            }
            total.miss = worse(total.miss, new.miss);
        }
        if let Some((importance, Logistic { weights, .. })) = result.models {
            for (total, new) in self.importance.iter_mut().zip(importance) {
                total.share += new.share;
                total.signed += new.signed;
            }
            for (total, weight) in self.weights.iter_mut().zip(weights) {
                *total += Ratio::new(weight, 1);
            }
        }
    }

    /// The feature that was the best alone in most splits, if one was.
    pub fn best_axiom(&self) -> Option<usize> {
        let splits: usize = self.best_in.iter().sum();
        self.best_in.iter().position(|&chosen| 2 * chosen > splits)
    }

    /// Each feature's importance and weight, averaged over the models. No importance if no tree split.
    pub fn models(&self) -> (Vec<Importance>, Vec<f64>) {
        let total: f64 = self.importance.iter().map(|importance| importance.share).sum();
        let shares = self
            .importance
            .iter()
            .filter(|_| total > 0.0)
            .map(|sum| Importance { share: sum.share / total, signed: sum.signed / total });
        (shares.collect(), self.weights.iter().filter_map(|weight| weight.value()).collect())
    }
}

fn worse(old: Option<Miss>, new: Option<Miss>) -> Option<Miss> {
    new.filter(|new| old.is_none_or(|old| new.confidence > old.confidence)).or(old)
}

pub fn forest<'a>(experiment: &Experiment, training: &'a TrainingRows, seed: Seed) -> Forest<'a> {
    let settings = if experiment.protocol == Protocol::Paper { Settings::PAPER } else { Settings::smoothed(training) };
    Forest { training, settings, seed }
}

/// 1 for the right order, 0 for the wrong one and a half for no answer.
pub fn credit(margin: f64) -> Ratio {
    Ratio::new(0.5 + 0.5 * (f64::from(margin > 1e-12) - f64::from(margin < -1e-12)), 1)
}

pub fn run(experiment: &Experiment, split: &Split, extras: Extras) -> FoldResult {
    let mut distinct = TrainingRows::new(experiment.features);
    let mut indices = Vec::with_capacity(split.test.len());
    for of_sample in split.test.chunk_by(|a, b| a.0 == b.0) {
        let sample = &experiment.samples[of_sample[0].0 as usize];
        let mut known = vec![None; if of_sample.len() > sample.distinct_rows() { sample.distinct_rows() } else { 0 }];
        indices.extend(of_sample.iter().map(|&(_, pair)| match known.get_mut(usize::from(pair.row)) {
            Some(known) => *known.get_or_insert_with(|| distinct.add(sample.row(pair).blocks())),
            None => distinct.add(sample.row(pair).blocks()),
        }));
    }
    let rows = distinct.rows();
    let mut forest = forest(experiment, &split.train, split.seed);
    if matches!(extras, Extras::FewTrees) && experiment.protocol == Protocol::HeldOut {
        forest.settings.trees = CONTROL_TREES;
    }
    let edges = if let Extras::All(edges) = extras { Some(edges) } else { None };
    let (margins, importance) = if split.inspect && edges.is_some() {
        forest.margins_and_importance(rows)
    } else if matches!(extras, Extras::LogisticInstead) {
        let logistic = Logistic::fit(&split.train);
        (rows.iter().map(|row| logistic.margin(row)).collect(), Vec::new())
    } else {
        (forest.margins(rows), Vec::new())
    };
    let logistic = edges.map(|_| Logistic::fit(&split.train));
    let (best, sign) = edges.map_or((0, 0.0), |_| best_axiom(&split.train));
    let log_odds: Vec<_> = logistic.iter().flat_map(|logistic| rows.iter().map(|row| logistic.margin(row))).collect();

    let mut by_sample: Vec<Option<Box<Tally>>> = vec![None; experiment.samples.len()];
    for (&(sample, pair), (index, negated)) in split.test.iter().zip(indices) {
        let tally = by_sample[sample as usize].get_or_insert_default();
        let (index, side) = (index as usize, if negated { -1.0 } else { 1.0 });
        let (margin, row) = (side * margins[index], rows.get(index));
        let earned = credit(margin);
        tally.forest += earned;
        tally.groups[split.group] += earned;
        let Some(edges) = edges else { continue };
        if u32::from(pair.ranks[1]) < TOP {
            tally.top += earned;
        }
        tally.logistic += credit(side * log_odds[index]);
        tally.vote += credit(side * row.sum());
        tally.best_axiom += credit(side * sign * f64::from(row.get(best)));
        for (bins, edges) in tally.bins.iter_mut().zip(edges) {
            bins[edges.bin(&experiment.samples[sample as usize], pair)] += earned;
        }
        // Near neighbours swap by chance, so only a pair far apart counts as a miss.
        if margin < 0.0 && usize::from(pair.ranks[1] - pair.ranks[0]) * 4 >= experiment.samples[sample as usize].depth()
        {
            tally.miss = worse(tally.miss, Some(Miss { ranks: pair.ranks, confidence: (1.0 - margin) / 2.0 }));
        }
    }
    let tallies = by_sample.into_iter().enumerate().filter_map(|(sample, tally)| Some((sample, *tally?))).collect();
    FoldResult {
        tallies,
        best_axiom: best,
        models: logistic.filter(|_| split.inspect && split.train.total() > 0).map(|logistic| (importance, logistic)),
    }
}

/// The feature that alone does best on these examples, and the sign to give it.
fn best_axiom(training: &TrainingRows) -> (usize, f64) {
    let mut leads = vec![0.0; training.features.capacity()];
    for (row, &[first, second]) in training.rows().iter().zip(&training.counts) {
        row.each_feature(|feature, value| leads[feature] += value * (f64::from(first) - f64::from(second)));
    }
    let best = leads.into_iter().enumerate().rev().max_by(|a, b| f64::total_cmp(&a.1.abs(), &b.1.abs()));
    best.map_or((0, 0.0), |(feature, lead)| (feature, lead.signum()))
}

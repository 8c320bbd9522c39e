//! Finds an axiom's heads by activation patching (Chen et al. 2024), and checks them by ablation on other queries.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::Sample;
use crate::dataset::Instance;
use crate::error::{Error, Result};
use crate::models::internals::{Contrast, Head, Internals};
use crate::progress::Progress;
use crate::stats::significance::{Standard, Test};
use crate::stats::{Ratio, Seed, mean, quantile};

/// How many heads are ablated.
const TOP: usize = 5;
/// With fewer pairs, a heat map is mostly chance.
const FEWEST_PAIRS: usize = 5;
/// Scores that differ by less than this share of their size differ by rounding.
const ROUNDING: f64 = 1e-4;
/// The heads must take away a tenth of the axiom's effect more than random ones do.
const CARRIED: Standard = Standard::with_least_effect(0.1);

/// What `--inside heads` finds.
#[derive(Debug, Clone, Serialize)]
pub struct Heads {
    /// For each axiom, every head.
    pub heads: Vec<HeadEffect>,
    /// For each axiom, its top heads and their test.
    pub ablations: Vec<Ablation>,
    /// The axioms with too few pairs that differ by an edit, and clearly in score.
    pub not_patched: Vec<String>,
}

/// One head's part in one axiom.
#[derive(Debug, Clone, Serialize)]
pub struct HeadEffect {
    /// The axiom or the probe.
    pub axiom: String,
    /// From 0.
    pub layer: usize,
    /// From 0.
    pub head: usize,
    /// The mean share of the gap between two texts' scores that the other text closes with this head's output
    /// from the preferred one.
    pub effect: f64,
}

/// An axiom's effect with and without its top heads, on the held-out queries.
#[derive(Debug, Clone, Serialize)]
pub struct Ablation {
    /// The axiom or the probe.
    pub axiom: String,
    /// Those with the largest effects in patching.
    pub heads: Vec<Head>,
    /// The pairs that were patched.
    pub patched: usize,
    /// The effect of patching all of the first layer's input, which must be 1.
    pub whole_input: f64,
    /// That of patching a text with itself, which must be 0.
    pub itself: f64,
    /// The held-out instances.
    pub instances: usize,
    /// Their queries.
    pub queries: usize,
    /// The preferred text's score less the other's, on average.
    pub effect: f64,
    /// The same when the top heads always give their mean output.
    pub ablated: f64,
    /// The same for as many heads, drawn afresh for each instance.
    pub random: f64,
    /// The largest of three randomisation tests over queries, corrected for the number of axioms: that there is an
    /// effect, that the heads lower it, and that they lower it more than random ones.
    pub p: f64,
    /// It passes all three.
    pub carried: bool,
    #[serde(skip)]
    test: Option<Test>,
}

fn contrast(instance: &Instance) -> Contrast<'_> {
    Contrast { query: &instance.query, source: &instance.preferred.text, target: &instance.other.text }
}

pub(super) fn find(model: &dyn Internals, sample: &Sample, progress: &dyn Progress) -> Result<Heads> {
    let mut found = Heads { heads: Vec::new(), ablations: Vec::new(), not_patched: Vec::new() };
    for (axiom, instances) in &sample.axioms {
        // Two real documents differ all over, however many tokens they share.
        let is_edit = |own: &&Instance| own.preferred.doc == own.other.doc;
        let (held_out, own): (Vec<_>, Vec<_>) = instances
            .iter()
            .copied()
            .filter(is_edit)
            .map(contrast)
            .partition(|own| sample.held_out.contains(own.query));
        let search = Search { model, axiom, seed: sample.seed.named(axiom), progress };
        let clear = search.clear_pairs(&own)?;
        if clear.len().min(held_out.len()) < FEWEST_PAIRS {
            found.not_patched.push((*axiom).to_owned());
            continue;
        }
        progress.stage(&format!("Patching and ablating {axiom}"), Some((clear.len() + held_out.len()) as u64));
        let patching = search.patch(&clear)?;
        found.ablations.push(search.ablate(&patching, &own, &held_out)?);
        let effect = |(Head { layer, head }, effect)| HeadEffect { axiom: (*axiom).to_owned(), layer, head, effect };
        found.heads.extend(model.heads().into_iter().zip(patching.effects).map(effect));
    }
    if found.ablations.is_empty() {
        return Err(Error::too_little("no axiom has enough pairs that differ by one edit, and clearly in score")
            .advise("Make the dataset with `exir dataset perturb`, from more documents."));
    }
    let decisions = CARRIED.decide_all(&Vec::from_iter(found.ablations.iter().map(|ablation| ablation.test)));
    for (ablation, decision) in found.ablations.iter_mut().zip(decisions) {
        (ablation.p, ablation.carried) = decision.map_or((1.0, false), |decision| (decision.p, decision.is_gain()));
    }
    Ok(found)
}

/// The work on one axiom.
struct Search<'a> {
    model: &'a dyn Internals,
    axiom: &'a str,
    seed: Seed,
    progress: &'a dyn Progress,
}

/// Mean effects over some pairs.
struct Patching {
    pairs: usize,
    effects: Vec<f64>,
    whole_input: f64,
    itself: f64,
}

impl Search<'_> {
    fn each<T: Sync, U: Send>(&self, items: &[T], work: impl Fn(usize, &T) -> Result<U> + Sync) -> Result<Vec<U>> {
        let checked = |(at, item)| self.progress.check_cancelled().and_then(|()| work(at, item));
        items.par_iter().with_max_len(1).enumerate().map(checked).collect()
    }

    /// The half of the pairs whose padded scores differ most, with those scores. A small gap would divide by noise.
    fn clear_pairs<'c>(&self, contrasts: &[Contrast<'c>]) -> Result<Vec<(Contrast<'c>, [f64; 2])>> {
        let scores = self.each(contrasts, |_, &contrast| self.model.padded_scores(contrast))?;
        let mut pairs: Vec<_> =
            contrasts.iter().zip(scores).filter_map(|(&own, scores)| Some((own, scores?))).collect();
        let gap = |[source, target]: [f64; 2]| (source - target).abs();
        let median = quantile(&mut Vec::from_iter(pairs.iter().map(|pair| gap(pair.1))), 0.5).unwrap_or_default();
        pairs.retain(|&(_, scores)| {
            gap(scores) >= median && gap(scores) > ROUNDING * scores[0].abs().max(scores[1].abs())
        });
        Ok(pairs)
    }

    fn patch(&self, pairs: &[(Contrast, [f64; 2])]) -> Result<Patching> {
        let patched = self.each(pairs, |_, pair| self.model.patch(pair.0).inspect(|_| self.progress.advance(1)))?;
        let effect = |score: &dyn Fn(usize) -> f64| {
            let closed =
                |(at, (_, [source, target])): (usize, &(_, [f64; 2]))| (score(at) - target) / (source - target);
            mean(pairs.iter().enumerate().map(closed)).unwrap_or_default()
        };
        Ok(Patching {
            pairs: pairs.len(),
            effects: (0..self.model.heads().len()).map(|head| effect(&|at| patched[at].by_head[head])).collect(),
            whole_input: effect(&|at| patched[at].whole_input),
            itself: effect(&|at| patched[at].itself),
        })
    }

    fn ablate(&self, patching: &Patching, own: &[Contrast], held_out: &[Contrast]) -> Result<Ablation> {
        let (all, means) = (self.model.heads(), self.model.head_means(own)?);
        let mut order = Vec::from_iter(0..all.len());
        order.sort_by(|&a, &b| patching.effects[b].total_cmp(&patching.effects[a]));
        let heads: Vec<_> = order.into_iter().take(TOP.min(all.len().div_ceil(2))).map(|at| all[at]).collect();
        let gap = |contrast, heads: &[Head]| {
            self.model.ablate(contrast, heads, &means).map(|[source, target]| source - target)
        };
        // A ranker can go against an axiom. Which way it goes is settled before the held-out queries are seen.
        let side = self.each(own, |_, &contrast| gap(contrast, &[]))?.iter().sum::<f64>().signum();
        let gaps = self.each(held_out, |at, &contrast| {
            let random = self.seed.numbered(at).rng().choose_multiple(all.iter().copied(), heads.len());
            self.progress.advance(1);
            Ok(Gaps { whole: gap(contrast, &[])?, ablated: gap(contrast, &heads)?, random: gap(contrast, &random)? })
        })?;
        let by_query = |value: fn(&Gaps) -> f64| {
            let mut sums = BTreeMap::<_, Ratio>::new();
            for (contrast, gaps) in held_out.iter().zip(&gaps) {
                *sums.entry(contrast.query).or_default() += Ratio::new(side * value(gaps), 1);
            }
            Vec::from_iter(sums.into_values())
        };
        let [effect, ablated, random] = [|own: &Gaps| own.whole, |own: &Gaps| own.ablated, |own: &Gaps| own.random]
            .map(|value| mean(gaps.iter().map(value)).unwrap_or_default());
        let tests =
            [|own: &Gaps| own.whole, |own: &Gaps| own.whole - own.ablated, |own: &Gaps| own.random - own.ablated]
                .map(|lead| Test::of_rate(&by_query(lead), 0.0));
        let weakest =
            tests.into_iter().flatten().reduce(|a, b| Test { effect: a.effect.min(b.effect), p: a.p.max(b.p) });
        Ok(Ablation {
            axiom: self.axiom.to_owned(),
            heads,
            patched: patching.pairs,
            whole_input: patching.whole_input,
            itself: patching.itself,
            instances: held_out.len(),
            queries: by_query(|_| 0.0).len(),
            effect,
            ablated,
            random,
            p: 1.0,
            carried: false,
            test: weakest.filter(|_| effect != 0.0).map(|test| Test { effect: test.effect / effect.abs(), ..test }),
        })
    }
}

/// One instance's preferred score less its other, with no head ablated, with the top ones, and with random ones.
struct Gaps {
    whole: f64,
    ablated: f64,
    random: f64,
}

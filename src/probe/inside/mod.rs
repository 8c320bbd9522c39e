//! Looks for an axiom inside a model. Whatever is found on half of the queries is tested on the other half.

mod heads;
mod layers;
mod properties;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{ProbeOptions, groups};
use crate::dataset::{Dataset, Expect, Instance};
use crate::error::{Error, Result, check_range};
use crate::message::Message;
use crate::progress::Progress;
use crate::ranker::Statistics;
use crate::stats::Seed;
use crate::stats::significance::Standard;

pub use heads::{Ablation, HeadEffect, Heads};
pub use layers::{LayerScore, Layers};

/// Of each axiom, unless the user says otherwise.
const INSTANCES: usize = 200;

/// The part of a model to look into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Inside {
    /// Where can a property be decoded?
    Layers,
    /// Which attention heads carry an axiom?
    Heads,
}

/// What was found there.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Interior {
    /// By linear probes.
    Layers(Layers),
    /// By patching and ablation.
    Heads(Heads),
}

/// The instances that are looked at.
struct Sample<'d> {
    /// Each axiom's, spread over its queries.
    axioms: Vec<(&'d str, Vec<&'d Instance>)>,
    /// The queries that nothing is fitted to or found on.
    held_out: BTreeSet<&'d str>,
    seed: Seed,
}

/// Up to `count` items in random order, in which no query has its next before each has had its turn.
fn spread<'q, T>(items: impl IntoIterator<Item = (&'q str, T)>, count: usize, seed: Seed) -> Vec<T> {
    let (mut items, mut turns) = (Vec::from_iter(items), BTreeMap::<_, usize>::new());
    seed.rng().shuffle(&mut items);
    let mut turn = |query| *turns.entry(query).and_modify(|turn| *turn += 1).or_default();
    let mut items: Vec<_> = items.into_iter().map(|(query, item)| (turn(query), item)).collect();
    items.sort_by_key(|(turn, _)| *turn);
    items.into_iter().take(count).map(|(_, item)| item).collect()
}

impl<'d> Sample<'d> {
    fn new(dataset: &'d Dataset, options: &ProbeOptions) -> Result<Self> {
        let (seed, count) = (Seed(options.seed), options.instances.unwrap_or(INSTANCES));
        check_range("instances", count, ProbeOptions::INSTANCES)?;
        // A triple's gains and an unordered pair have no preferred text.
        let ordered =
            |(_, instances): &(_, Vec<&Instance>)| !matches!(instances[0].expect, Expect::SmallerGain | Expect::Change);
        let drawn = |(name, instances): (&'d str, Vec<&'d Instance>)| {
            (name, spread(instances.into_iter().map(|own| (&own.query[..], own)), count, seed.named(name)))
        };
        let axioms: Vec<_> = groups(dataset).into_iter().filter(ordered).map(drawn).collect();
        let queries: BTreeSet<_> =
            axioms.iter().flat_map(|(_, instances)| instances).map(|own| &own.query[..]).collect();
        let needed = 2 * Standard::with_least_effect(0.0).units_needed(2);
        if queries.len() < needed {
            return Err(Error::too_little(format!(
                "the dataset has ordered pairs for {} queries, and a test on half of them needs {needed} or more",
                queries.len()
            ))
            .advise("Make it from more queries."));
        }
        let halves = seed.named("halves").deal(queries.iter().copied(), 2);
        let held_out = queries.into_iter().zip(halves).filter(|(_, half)| *half == 1).map(|(query, _)| query).collect();
        Ok(Self { axioms, held_out, seed })
    }
}

/// Looks into the one ranker of these options.
pub fn look(inside: Inside, dataset: &Dataset, options: &ProbeOptions, progress: &dyn Progress) -> Result<Interior> {
    let ([ranker], []) = (&options.rankers[..], &options.runs[..]) else {
        return Err(Error::usage(Message::option("inside").then(" looks into one model, and into no run"))
            .advise("Give --ranker once, as hf:MODEL."));
    };
    if !options.floors.is_empty() {
        return Err(Error::usage("a floor is on an axiom's score, which --inside does not give").advise("Probe twice."));
    }
    ranker.check_internals(Message::option("inside"))?;
    let sample = Sample::new(dataset, options)?;
    let model = ranker.open(Statistics::Stored(&dataset.statistics), progress)?.internals()?;
    Ok(match inside {
        Inside::Layers => {
            Interior::Layers(layers::decode(&*model, &sample, dataset, options.features.as_ref(), progress)?)
        }
        Inside::Heads => Interior::Heads(heads::find(&*model, &sample, progress)?),
    })
}

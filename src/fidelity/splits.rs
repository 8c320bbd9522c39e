//! The protocols: which pairs train each model, and which test it.

use std::sync::Arc;

use super::bins::{BINS, Edges, Gap};
use super::sample::Labelled;
use super::{Experiment, Protocol};
use crate::data::QueryId;
use crate::stats::{Seed, TrainingRows};

pub const FOLDS: usize = 5;
/// The paper's random splits of each model's pairs.
pub const PAPER_SPLITS: usize = 10;
/// The control's figure is a mean over all models, so it needs fewer.
pub const CONTROL_SPLITS: usize = 2;
/// Under the disjoint protocol, a query with fewer test pairs is skipped.
pub const DISJOINT_MINIMUM: f64 = 20.0;
/// A held-out forest trains on this many pairs of each query, and this many in all.
const PAIRS_OF_A_QUERY: usize = 600;
const PAIRS_IN_ALL: usize = 60_000;
/// About this many pairs are in one part of a held-out fold.
const TESTED_AT_ONCE: usize = 750_000;

/// Which pairs share a forest.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    /// The protocol's own: folds of queries, or single queries.
    Main,
    /// Each query's pairs, all for training.
    Refit,
    /// Each bin, over all queries.
    Bins(&'a Edges),
    /// Each bin of each query.
    QueryBins(Gap),
}

/// A pair, and the index of its sample.
pub type Place = (u32, Labelled);

pub struct Split {
    pub train: Arc<TrainingRows>,
    pub test: Vec<Place>,
    /// The bin that the forest is for, if it is for one.
    pub group: usize,
    /// Whether the models' importances and weights are wanted.
    pub inspect: bool,
    pub seed: Seed,
}

/// A split, made only when its turn comes.
pub type Pending<'a> = Box<dyn FnOnce() -> Split + Send + 'a>;

pub struct Plan<'a> {
    experiment: &'a Experiment<'a>,
    scope: Scope<'a>,
    splits: usize,
}

impl<'a> Plan<'a> {
    pub fn new(experiment: &'a Experiment<'a>, scope: Scope<'a>, splits: usize) -> Self {
        Self { experiment, scope, splits }
    }

    pub fn models(&self) -> usize {
        match (self.scope, self.experiment.protocol) {
            (Scope::Bins(edges), _) => edges.bins.len(),
            (_, Protocol::HeldOut) => FOLDS,
            _ => self.experiment.samples.len(),
        }
    }

    pub fn splits(&self, model: usize) -> Vec<Pending<'a>> {
        let experiment = self.experiment;
        let of_query = || places(experiment, model).collect::<Vec<_>>();
        let seed = || experiment.seed.named(&experiment.samples[model].query);
        match (self.scope, experiment.protocol) {
            (Scope::Main, Protocol::HeldOut) => held_out(experiment, model),
            (Scope::Main, Protocol::Disjoint) => {
                (0..FOLDS).map(|fold| Box::new(move || disjoint(experiment, model, fold)) as Pending).collect()
            }
            (Scope::Main, Protocol::Paper) => self.at_random(of_query(), 0, seed()),
            (Scope::Refit, _) => {
                let split = Split {
                    train: training_rows(experiment, of_query()).into(),
                    test: Vec::new(),
                    group: 0,
                    inspect: true,
                    seed: seed(),
                };
                vec![Box::new(|| split)]
            }
            (Scope::Bins(edges), _) => {
                let all = (0..experiment.samples.len()).flat_map(|sample| places(experiment, sample));
                let pairs =
                    all.filter(|&(sample, pair)| edges.bin(&experiment.samples[sample as usize], pair) == model);
                self.at_random(pairs.collect(), model, experiment.seed.named("bins").numbered(model))
            }
            (Scope::QueryBins(gap), _) => {
                let sample = &experiment.samples[model];
                let (edges, mut bins) = (Edges::of(std::slice::from_ref(sample), gap), vec![Vec::new(); BINS]);
                for place in places(experiment, model) {
                    bins[edges.bin(sample, place.1)].push(place);
                }
                bins.into_iter()
                    .enumerate()
                    .flat_map(|(bin, pairs)| self.at_random(pairs, bin, seed().named("bins").numbered(bin)))
                    .collect()
            }
        }
    }

    /// The paper's splits: each tests on a tenth of the pairs, drawn afresh.
    fn at_random(&self, pairs: Vec<Place>, group: usize, seed: Seed) -> Vec<Pending<'a>> {
        let (experiment, pairs) = (self.experiment, Arc::new(pairs));
        let pending = |number| {
            let (pairs, seed) = (Arc::clone(&pairs), seed.numbered(number));
            Box::new(move || {
                let mut test = pairs.to_vec();
                seed.named("split").rng().shuffle(&mut test);
                let train = test.split_off(pairs.len().div_ceil(10));
                Split { train: training_rows(experiment, train).into(), test, group, inspect: false, seed }
            }) as Pending
        };
        (0..self.splits).filter(|_| pairs.len() > 1).map(pending).collect()
    }
}

fn places<'a>(experiment: &Experiment<'a>, sample: usize) -> impl Iterator<Item = Place> + use<'a> {
    experiment.samples[sample].pairs.iter().map(move |&pair| (sample as u32, pair))
}

fn training_rows(experiment: &Experiment, places: impl IntoIterator<Item = Place>) -> TrainingRows {
    TrainingRows::of(
        experiment.features,
        places.into_iter().map(|(sample, pair)| experiment.samples[sample as usize].row(pair)),
    )
}

fn folds(experiment: &Experiment) -> Vec<usize> {
    experiment.seed.named("folds").deal(experiment.samples.iter().map(|sample| &*sample.query), FOLDS)
}

/// A large fold is tested in parts, to bound memory. Each part grows the same forest again.
fn held_out<'a>(experiment: &'a Experiment<'a>, fold: usize) -> Vec<Pending<'a>> {
    let dealt = folds(experiment);
    let samples: Vec<_> = (0..dealt.len()).filter(|&sample| dealt[sample] == fold).collect();
    let (train, seed) = training(experiment, &dealt, fold);
    let (train, largest) = (Arc::new(train), experiment.samples.iter().map(|sample| sample.pairs.len()).max());
    let part = |(number, samples): (usize, &[usize])| {
        let (samples, train) = (samples.to_vec(), Arc::clone(&train));
        Box::new(move || Split {
            train,
            test: samples.into_iter().flat_map(|sample| places(experiment, sample)).collect(),
            group: 0,
            inspect: number == 0,
            seed,
        }) as Pending
    };
    samples.chunks(TESTED_AT_ONCE.div_ceil(largest.unwrap_or(1).max(1))).enumerate().map(part).collect()
}

/// The training pairs and seed of the fold that holds this query out. `None` with too few queries.
pub fn held_out_from(experiment: &Experiment, query: &QueryId) -> Option<(TrainingRows, Seed)> {
    let folds = folds(experiment);
    let fold =
        experiment.samples.iter().position(|sample| sample.query == *query).map_or(FOLDS, |sample| folds[sample]);
    (folds.len() >= FOLDS).then(|| training(experiment, &folds, fold))
}

fn training(experiment: &Experiment, folds: &[usize], fold: usize) -> (TrainingRows, Seed) {
    let samples: Vec<_> = (0..folds.len()).filter(|&sample| folds[sample] != fold).collect();
    let each = PAIRS_OF_A_QUERY.min(PAIRS_IN_ALL.div_ceil(samples.len().max(1)));
    let drawn = |sample: usize| {
        let mut rng = experiment.seed.named("training").named(&experiment.samples[sample].query).rng();
        let mut pairs = experiment.samples[sample].pairs.clone();
        let count = each.min(pairs.len());
        for at in 0..count {
            let other = rng.usize(at..pairs.len());
            pairs.swap(at, other);
        }
        pairs.into_iter().take(count).map(move |pair| (sample as u32, pair))
    };
    (training_rows(experiment, samples.into_iter().flat_map(drawn)), experiment.seed.numbered(fold))
}

fn disjoint(experiment: &Experiment, sample: usize, fold: usize) -> Split {
    let seed = experiment.seed.named(&experiment.samples[sample].query);
    let mut rng = seed.named("folds").rng();
    let block = |_| {
        let mut folds: [usize; FOLDS] = std::array::from_fn(|fold| fold);
        rng.shuffle(&mut folds);
        folds
    };
    let folds: Vec<_> = (0..experiment.samples[sample].depth().div_ceil(FOLDS)).flat_map(block).collect();
    let inside = |(_, pair): &Place| pair.ranks.iter().filter(|&&rank| folds[usize::from(rank)] == fold).count();
    let train = training_rows(experiment, places(experiment, sample).filter(|place| inside(place) == 0));
    Split {
        train: train.into(),
        test: places(experiment, sample).filter(|place| inside(place) == 2).collect(),
        group: 0,
        inspect: true,
        seed: seed.numbered(fold),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::sample::Sample;
    use super::*;
    use crate::data::Entry;
    use crate::stats::{Block, FeatureSet, Row, Rows};

    /// Pairs as a query and two ranks.
    type Pairs = BTreeSet<[u64; 3]>;

    /// The training and test pairs of every split of 10 queries of 30 documents. Each row spells out its pair.
    fn splits(protocol: Protocol) -> Vec<[Pairs; 2]> {
        let entries: Vec<_> = (0..30)
            .map(|tier| Entry { doc: tier.to_string().as_str().into(), score: -f64::from(tier), tier })
            .collect();
        let ranks: Vec<_> = crate::pairs::all_pairs(entries.len()).collect();
        let sample = |query: u32| {
            let row = |&[a, b]: &[u32; 2]| Block { positive: (query * 10_000 + a * 100 + b).into(), negative: 0 };
            Sample::new(
                &query.to_string().as_str().into(),
                &entries,
                &ranks,
                &Rows { width: 1, blocks: ranks.iter().map(row).collect() },
            )
        };
        let samples: Vec<_> = (0..10).map(sample).collect();
        let features = FeatureSet::all(Block::WIDTH);
        let experiment =
            Experiment { samples: &samples, features: &features, protocol, scored: true, seed: Seed(0), progress: &() };
        let plan = Plan::new(&experiment, Scope::Main, PAPER_SPLITS);
        let pair = |row: Row| [10_000, 100, 1].map(|place| row.0[0].positive / place % 100);
        let pairs = |pending: Pending| {
            let Split { train, test, .. } = pending();
            let tested = test.into_iter().map(|(sample, labelled)| pair(samples[sample as usize].row(labelled)));
            [train.rows().iter().map(pair).collect(), tested.collect()]
        };
        (0..plan.models()).flat_map(|model| plan.splits(model)).map(pairs).collect()
    }

    #[test]
    fn held_out_tests_every_pair_once_and_never_on_a_query_it_trained_on() {
        let splits = splits(Protocol::HeldOut);
        let queries = |pairs: &Pairs| pairs.iter().map(|pair| pair[0]).collect::<BTreeSet<_>>();
        for [train, test] in &splits {
            assert!(queries(train).len() == 8 && queries(train).is_disjoint(&queries(test)));
        }
        assert_eq!(splits.iter().map(|[_, test]| test.len()).sum::<usize>(), 10 * 435);
    }

    #[test]
    fn disjoint_never_tests_on_a_document_it_trained_on() {
        let documents = |pairs: &Pairs| pairs.iter().flat_map(|pair| [pair[1], pair[2]]).collect::<BTreeSet<_>>();
        for [train, test] in splits(Protocol::Disjoint) {
            assert_eq!([documents(&train).len(), documents(&test).len()], [24, 6]);
            assert!(documents(&train).is_disjoint(&documents(&test)));
        }
    }

    #[test]
    fn the_paper_tests_on_a_fresh_tenth_of_the_pairs_and_trains_on_the_rest() {
        let splits = splits(Protocol::Paper);
        assert_eq!(splits.iter().collect::<BTreeSet<_>>().len(), 10 * PAPER_SPLITS);
        for [train, test] in splits {
            assert!([train.len(), test.len()] == [391, 44] && train.is_disjoint(&test));
        }
    }
}

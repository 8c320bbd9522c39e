//! Fidelity: how much of a run's pair order a forest rebuilds from the axioms' verdicts alone.

mod bins;
mod depth;
mod fold;
pub mod ladder;
mod observation;
mod reading;
mod sample;
mod splits;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{QueryId, Run};
use crate::pairs::Study;
use crate::progress::Progress;
use crate::stats::bootstrap::Bootstrap;
use crate::stats::forest::Importance;
use crate::stats::significance::{Standard, Test};
use crate::stats::{Estimate, FeatureSet, Ratio, Rows, Seed, mean};
use bins::{Edges, Gap};
use fold::{Extras, Tally, Totals};
use splits::{Plan, Scope};

pub use depth::CommonDepth;
pub use fold::credit;
pub use observation::{DEPTH_LIMIT, Observed, Observing, observe};
pub use sample::Sample;
pub use splits::FOLDS;

/// What it takes to tell a fidelity from chance, or from another. A new seed moves one by a few thousandths.
pub const FIDELITY: Standard = Standard::with_least_effect(0.01);

/// How pairs are split between training and testing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    /// Test on queries that the forest never saw.
    #[default]
    HeldOut,
    /// Fit each query, and test on documents that the forest never saw.
    Disjoint,
    /// Völske et al.'s five scopes, where training and test pairs share documents.
    Paper,
}

impl Protocol {
    /// Its name, as the option takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::HeldOut => "held-out",
            Self::Disjoint => "disjoint",
            Self::Paper => "paper",
        }
    }
}

/// Why a run has no fidelity. It displays and serialises as words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoFidelity {
    /// It has only this many queries, too few to hold some out.
    TooFewQueries(usize),
    /// No query has enough pairs to test on.
    TooShallow,
}

/// A run's fidelity. Every rate is an accuracy on pairs that the forest was not trained on.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Fidelity {
    /// How it was measured.
    pub protocol: Protocol,
    /// Why there are no figures, if there are none.
    pub unavailable: Option<NoFidelity>,
    /// The per-query fidelity of the same run with its documents shuffled.
    pub shuffled: Option<f64>,
    /// The headline: the forest's accuracy for each query, and their mean.
    pub query: ByQuery,
    /// By a test over queries. `None` under the paper's protocol, where a shuffled run is above 0.5 too.
    pub above_chance: Option<bool>,
    /// By the gap between a pair's ranks.
    pub rank_diff: Curve,
    /// Empty for a run without scores.
    pub score_diff: Curve,
    /// The paper's model for each query and bin of rank gaps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_rank_diff: Option<Curve>,
    /// The same for score gaps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_score_diff: Option<Curve>,
    /// On the pairs within the top 20 alone.
    pub top20: Estimate,
    /// Of a logistic regression.
    pub logistic: Estimate,
    /// Of an unweighted vote of the axioms.
    pub vote: Option<f64>,
    /// Of the one axiom, signed, that does best on the training pairs.
    pub best_axiom: Option<f64>,
    /// That axiom, if most of the models chose the same one.
    pub best_axiom_name: Option<String>,
    /// How often BM25 orders a pair as the run does. It is a yardstick, not a feature.
    pub bm25: Option<f64>,
    /// The share of pairs on which no axiom prefers a document.
    pub silent_pairs: Option<f64>,
    /// Queries with too few test pairs for the protocol.
    pub queries_skipped: usize,
    /// What each further kind of knowledge explains, by linear models and under any protocol.
    pub ladder: Vec<ladder::Step>,
    /// Why the ladder has no step for words, if it has none.
    pub no_words: Option<ladder::NoWords>,
}

/// Fidelity, query by query.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ByQuery {
    /// The mean over queries.
    #[serde(flatten)]
    pub overall: Estimate,
    /// Each query's own.
    pub by_query: BTreeMap<QueryId, f64>,
}

impl ByQuery {
    /// Its fidelity less the other, for each query that has both.
    pub fn less(&self, other: &BTreeMap<QueryId, f64>) -> Vec<f64> {
        self.by_query.iter().filter_map(|(query, own)| Some(own - other.get(query)?)).collect()
    }
}

/// Fidelity by the gap between a pair's ranks or scores.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Curve {
    /// The unweighted mean over bins; under the paper's protocol, over models.
    #[serde(flatten)]
    pub overall: Estimate,
    /// From the smallest gaps to the largest.
    pub bins: Vec<Bin>,
    /// The shuffled control of this scope, under the paper's protocol.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shuffled: Option<f64>,
}

/// The pairs whose gap lies in a range.
#[derive(Debug, Clone, Serialize)]
pub struct Bin {
    /// The smallest gap.
    pub from: serde_json::Number,
    /// The largest.
    pub to: serde_json::Number,
    /// How many they are.
    pub pairs: usize,
    /// The accuracy on them.
    pub fidelity: Option<f64>,
    /// Its 95% interval, over queries.
    pub interval: Option<[f64; 2]>,
}

/// The pair of a query that the forest most confidently got wrong.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Miss {
    pub ranks: [u16; 2],
    /// The forest's probability for the other order.
    pub confidence: f64,
}

/// A run's fidelity, and what the models made of each axiom.
#[derive(Default)]
pub struct Fit {
    pub fidelity: Fidelity,
    /// Both are empty if nothing could be fitted.
    pub importance: Vec<Importance>,
    pub weights: Vec<f64>,
    pub misses: Vec<(QueryId, Miss)>,
}

/// One run's pairs, and how to fit them.
pub struct Experiment<'a> {
    pub samples: &'a [Sample],
    /// The axioms to use.
    pub features: &'a FeatureSet,
    pub protocol: Protocol,
    pub scored: bool,
    pub seed: Seed,
    /// Once it cancels, no more is fitted and the figures mean nothing.
    pub progress: &'a dyn Progress,
}

impl<'a> Experiment<'a> {
    pub fn new(
        study: &'a Study,
        run: &Run,
        samples: &'a [Sample],
        features: &'a FeatureSet,
        protocol: Protocol,
    ) -> Self {
        Self { samples, features, protocol, scored: run.scored, seed: Seed(study.seed), progress: &*study.progress }
    }

    /// Fits and tests every model. `shuffled` holds the control's pairs, and `names` the features' names.
    pub fn run(&self, shuffled: &[Sample], names: &[&str]) -> Fit {
        let mut fidelity = Fidelity { protocol: self.protocol, ..Fidelity::default() };
        if self.protocol == Protocol::HeldOut && self.samples.len() < FOLDS {
            let reason = NoFidelity::TooFewQueries(self.samples.len());
            return Fit { fidelity: Fidelity { unavailable: Some(reason), ..fidelity }, ..Fit::default() };
        }
        let control = Experiment { samples: shuffled, ..*self };
        let edges = [Gap::Rank, Gap::Score].map(|gap| Edges::of(self.samples, gap));
        let main = || self.totals(Scope::Main, Extras::All(&edges), splits::PAPER_SPLITS);
        let (totals, shuffled) =
            rayon::join(main, || mean(control.by_query(Extras::FewTrees, splits::CONTROL_SPLITS).into_values()));
        let tested: Vec<_> = self.samples.iter().zip(&totals.tallies).filter(|(_, tally)| self.counts(tally)).collect();
        if tested.is_empty() {
            let reason = NoFidelity::TooShallow;
            return Fit { fidelity: Fidelity { unavailable: Some(reason), ..fidelity }, ..Fit::default() };
        }
        let per_query = |ratio: fn(&Tally) -> Ratio| {
            Bootstrap::of(tested.iter().map(|(_, tally)| ratio(tally).levelled()), self.seed)
        };
        let by_query: BTreeMap<_, _> =
            tested.iter().filter_map(|(sample, tally)| Some((sample.query.clone(), tally.forest.value()?))).collect();
        let curve = |gap: Gap| match self.protocol {
            _ if gap == Gap::Score && !self.scored => Curve::default(),
            Protocol::Paper => self.paper_curve(Scope::Bins(&edges[gap as usize]), &control, gap),
            _ => {
                let table: Vec<_> = tested
                    .iter()
                    .map(|(_, tally)| tally.bins[gap as usize].iter().map(|ratio| ratio.levelled()).collect())
                    .collect();
                let pairs =
                    |bin: usize| tested.iter().map(|(_, tally)| tally.bins[gap as usize][bin].whole as usize).sum();
                self.curve(&table, &edges[gap as usize], pairs)
            }
        };
        let within_queries = |gap| {
            (self.protocol == Protocol::Paper && (self.scored || gap == Gap::Rank))
                .then(|| self.paper_curve(Scope::QueryBins(gap), &control, gap))
        };
        let over_chance: Vec<_> = by_query.values().map(|fidelity| fidelity - 0.5).collect();
        let over_chance = Test::paired(&over_chance).filter(|_| self.protocol != Protocol::Paper);
        fidelity = Fidelity {
            shuffled,
            above_chance: over_chance.map(|test| FIDELITY.decide(test).is_gain()),
            best_axiom_name: totals.best_axiom().map(|feature| names[feature].to_owned()),
            query: ByQuery { overall: per_query(|tally| tally.forest), by_query },
            rank_diff: curve(Gap::Rank),
            score_diff: curve(Gap::Score),
            query_rank_diff: within_queries(Gap::Rank),
            query_score_diff: within_queries(Gap::Score),
            top20: per_query(|tally| tally.top),
            logistic: per_query(|tally| tally.logistic),
            vote: mean(tested.iter().filter_map(|(_, tally)| tally.vote.value())),
            best_axiom: mean(tested.iter().filter_map(|(_, tally)| tally.best_axiom.value())),
            bm25: mean(tested.iter().filter_map(|(sample, _)| sample.bm25.value())),
            silent_pairs: self.samples.iter().map(Sample::silent).sum::<Ratio>().value(),
            queries_skipped: self.samples.len() - tested.len(),
            ..fidelity
        };
        let misses = tested.iter().filter_map(|(sample, tally)| Some((sample.query.clone(), tally.miss?))).collect();
        let (importance, weights) = if self.protocol == Protocol::Paper {
            self.totals(Scope::Refit, Extras::All(&edges), 1).models()
        } else {
            totals.models()
        };
        Fit { fidelity, importance, weights, misses }
    }

    /// The forest's fidelity on each query, with nothing else computed.
    pub fn forest_fidelity(&self) -> BTreeMap<QueryId, f64> {
        self.by_query(Extras::None, splits::PAPER_SPLITS)
    }

    /// The same for the logistic regression.
    pub fn logistic_fidelity(&self) -> BTreeMap<QueryId, f64> {
        self.by_query(Extras::LogisticInstead, splits::PAPER_SPLITS)
    }

    /// The margins that the held-out forest gives to rows of a query that it never saw.
    pub fn held_out_margins(&self, query: &QueryId, rows: &Rows) -> Option<Vec<f64>> {
        let (training, seed) = splits::held_out_from(self, query)?;
        Some(fold::forest(self, &training, seed).margins(rows))
    }

    fn by_query(&self, extras: Extras, splits: usize) -> BTreeMap<QueryId, f64> {
        let totals = self.totals(Scope::Main, extras, splits);
        let tested = self.samples.iter().zip(&totals.tallies).filter(|(_, tally)| self.counts(tally));
        tested.filter_map(|(sample, tally)| Some((sample.query.clone(), tally.forest.value()?))).collect()
    }

    fn counts(&self, tally: &Tally) -> bool {
        tally.forest.whole >= if self.protocol == Protocol::Disjoint { splits::DISJOINT_MINIMUM } else { 1.0 }
    }

    fn totals(&self, scope: Scope, extras: Extras, splits: usize) -> Totals {
        let plan = Plan::new(self, scope, splits);
        let mut totals = Totals::new(self.samples.len(), self.features.capacity());
        let models: Vec<_> = (0..plan.models()).collect();
        // In batches, so that the results waiting to be summed in order stay few.
        for batch in models.chunks(256) {
            let fit = |&model: &usize| {
                plan.splits(model)
                    .into_par_iter()
                    .filter(|_| !self.progress.is_cancelled())
                    .map(|split| fold::run(self, &split(), extras))
                    .collect::<Vec<_>>()
            };
            batch
                .par_iter()
                .with_max_len(1)
                .map(fit)
                .collect::<Vec<_>>()
                .into_iter()
                .flatten()
                .for_each(|result| totals.add(result));
        }
        totals
    }

    /// One of the paper's four scopes that fit a model to each bin.
    fn paper_curve(&self, scope: Scope, control: &Experiment, gap: Gap) -> Curve {
        let accuracies = |experiment: &Experiment, scope, splits| -> Vec<Vec<Ratio>> {
            experiment
                .totals(scope, Extras::None, splits)
                .tallies
                .into_iter()
                .map(|tally| tally.groups.to_vec())
                .collect()
        };
        let table = accuracies(self, scope, splits::PAPER_SPLITS);
        let over_models = |table: &[Vec<Ratio>]| {
            table.iter().map(|bins| bins.iter().map(|bin| bin.levelled()).sum::<Ratio>()).collect::<Vec<_>>()
        };
        match scope {
            Scope::Bins(edges) => {
                let shuffled =
                    accuracies(control, Scope::Bins(&Edges::of(control.samples, gap)), splits::CONTROL_SPLITS);
                let shuffled = mean(
                    (0..bins::BINS).filter_map(|bin| shuffled.iter().map(|bins| bins[bin]).sum::<Ratio>().value()),
                );
                Curve { shuffled, ..self.curve(&table, edges, |bin| edges.bins[bin].pairs) }
            }
            _ => {
                let shuffled =
                    over_models(&accuracies(control, scope, splits::CONTROL_SPLITS)).into_iter().sum::<Ratio>().value();
                Curve { overall: Bootstrap::of(over_models(&table), self.seed), bins: Vec::new(), shuffled }
            }
        }
    }

    fn curve(&self, table: &[Vec<Ratio>], edges: &Edges, pairs: impl Fn(usize) -> usize) -> Curve {
        let bootstrap = Bootstrap::new(table, edges.bins.len(), self.seed);
        let bin = |at: usize| {
            let (Estimate { mean, interval }, [from, to]) = (bootstrap.column(at), edges.range(at));
            Bin { from, to, pairs: pairs(at), fidelity: mean, interval }
        };
        Curve { overall: bootstrap.mean_of_columns(), bins: (0..edges.bins.len()).map(bin).collect(), shuffled: None }
    }
}

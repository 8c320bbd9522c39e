//! Fits a ranker that explains itself: a curve for each feature and, as in ILMART (Lucchese et al. 2022), a table for
//! a few pairs of them. The score is their sum.

mod additive;
mod boosting;
mod growing;
mod objective;
mod result;
mod terms;

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::data::{DocId, Features, Qrels, QueryId, Run};
use crate::error::{Error, Result, check_range};
use crate::metrics::Metric;
use crate::pairs::{Provenance, SCHEMA, Study, check_judgments, measures};
use crate::ranker::RankerSpec;
use crate::stats::bootstrap::Bootstrap;
use crate::stats::correlation::Concordance;
use crate::stats::significance::{Standard, Test};
use crate::stats::{PairedDifference, Ratio, Seed, mean};
use additive::Additive;
use objective::{Lists, Objective};

pub use result::{CurveStep, FeatureCurve, FeaturePair, Fitted, HeldOut};

/// With fewer, too few are left to stop by and to test on.
const FEWEST_QUERIES: usize = 15;
/// With more, a fifth of them is no loss, and the model that was tested is the one that is kept.
const PLENTY: usize = 2000;
const GAIN: Standard = Standard::with_least_effect(0.01);
/// How many random orders a list's nDCG is held against.
const SHUFFLES: usize = 20;

/// The kind of model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ModelKind {
    /// A curve for each feature.
    #[default]
    Gam,
    /// Those, and a table for each of a few pairs.
    Ilmart,
}

/// What to fit, and to what.
#[derive(Debug, Clone, Default)]
pub struct FitOptions {
    /// The kind of model.
    pub model: ModelKind,
    /// The run whose order to imitate. Without one, the model learns from the study's judgments or its features' labels.
    /// With texts and judgments, it supplies the documents.
    pub run: Option<Run>,
    /// The ranker whose order to imitate: of the run's documents, or else of all rows or of BM25's results.
    pub ranker: Option<RankerSpec>,
    /// A run's documents for each query; by default all with features, and 100 with texts.
    pub depth: Option<usize>,
}

impl FitOptions {
    /// The depths that are accepted.
    pub const DEPTHS: RangeInclusive<usize> = 2..=1_000_000;
}

/// What the model learns.
enum Target<'a> {
    Grades(Qrels),
    Order(&'a Run),
}

/// One query's rows, in random order, so that no tie is broken by where a row stood.
struct List<'a> {
    query: &'a QueryId,
    docs: Vec<&'a DocId>,
    rows: Vec<&'a [f64]>,
    targets: Vec<f64>,
}

fn lists<'a>(features: &'a Features, target: &Target, depth: usize, seed: Seed) -> Vec<List<'a>> {
    let list = |query: &'a QueryId| {
        let wanted: foldhash::HashMap<_, _> = match target {
            Target::Grades(qrels) => qrels.queries.get(query)?.iter().map(|(doc, &grade)| (doc, grade)).collect(),
            Target::Order(run) => {
                let entries = run.top(query, depth);
                entries.iter().map(|entry| (&entry.doc, entries[entry.tier as usize].score)).collect()
            }
        };
        let mut rows: Vec<_> =
            features.rows(query).filter_map(|(doc, row)| Some((doc, (row, *wanted.get(doc)?)))).collect();
        seed.named(query).rng().shuffle(&mut rows);
        let (docs, (rows, targets)): (Vec<_>, (Vec<_>, Vec<_>)) = rows.into_iter().unzip();
        targets.iter().any(|&own| own != targets[0]).then_some(List { query, docs, rows, targets })
    };
    let mut lists: Vec<_> = features.queries().filter_map(list).collect();
    lists.sort_by_key(|list| seed.named("order").named(list.query));
    lists
}

/// Fits the model, and tests it on queries that it never saw. The summary is left empty.
pub fn fit(study: &Study, options: &FitOptions) -> Result<Fitted> {
    let depth = options.depth.unwrap_or(if study.features.is_some() { *FitOptions::DEPTHS.end() } else { 100 });
    check_range("depth", depth, FitOptions::DEPTHS)?;
    let features = match (&study.features, &options.run) {
        (_, Some(run)) => measures::features_for(study, run, depth)?,
        (Some(features), None) => features.clone(),
        (None, None) => {
            return Err(Error::usage("there is nothing to fit")
                .advise("Give --features, or a --run whose documents have texts."));
        }
    };
    let target = match (&study.qrels, &options.run) {
        (Some(qrels), Some(run)) if study.features.is_none() => {
            check_judgments(qrels, run).map(|()| Target::Grades(qrels.clone()))?
        }
        (Some(_), Some(_)) => {
            return Err(Error::usage("a model is fitted to judgments or to an order, not to both")
                .advise("Leave out --qrels, or the order."));
        }
        (None, Some(run)) => Target::Order(run),
        (qrels, None) => Target::Grades(qrels.clone().or_else(|| features.labels()).ok_or_else(|| {
            Error::usage("the features have no labels")
                .advise("Add a column `label`. Or give --qrels, or an order to imitate with --run or --ranker.")
        })?),
    };
    let seed = Seed(study.seed);
    let lists = lists(&features, &target, depth, seed);
    if lists.len() < FEWEST_QUERIES {
        let cause = format!(
            "only {} queries have rows that differ in what is to be learned, and a fit needs {FEWEST_QUERIES}",
            lists.len()
        );
        return Err(Error::too_little(cause).advise("Give more queries, and check that all inputs have the same ids."));
    }
    let train = |lists: &[List], stage: &str| {
        let joined = Lists::new(lists.iter().map(|list| &list.targets[..]), matches!(target, Target::Grades(_)));
        let rows: Vec<_> = lists.iter().flat_map(|list| list.rows.iter().copied()).collect();
        study.progress.stage(stage, None);
        Additive::fit(&rows, &Objective::of(joined), options.model, lists.len() < PLENTY, &*study.progress)
    };
    let (unseen, known) = lists.split_at((lists.len() / 5).max(10.min(lists.len() / 3)));
    let tested = train(known, "Fitting a model to test")?;
    let held_out = test(&tested, unseen, &target, seed);
    let refitted = lists.len() < PLENTY;
    let model = if refitted { train(&lists, "Fitting it to all queries")? } else { tested };
    let (curves, pairs) = result::describe(&model, features.names());
    Ok(Fitted {
        schema: SCHEMA,
        summary: Vec::new(),
        model: options.model,
        imitates: if let Target::Order(run) = target { Some(run.name.clone()) } else { None },
        queries: lists.len(),
        rows: lists.iter().map(|list| list.rows.len()).sum(),
        refitted,
        held_out,
        intercept: model.intercept,
        curves,
        pairs,
        provenance: Provenance::new(study, &Vec::from_iter(&options.run)),
        text: model.to_lightgbm(&features)?,
    })
}

fn test(model: &Additive, lists: &[List], target: &Target, seed: Seed) -> HeldOut {
    let measure = |list: &List, scores: &[f64]| match target {
        Target::Order(_) => Concordance::Kendall.of(&list.targets, scores).unwrap_or_default(),
        Target::Grades(qrels) => {
            let mut ranked: Vec<_> = list.docs.iter().map(|&doc| doc.clone()).zip(scores.iter().copied()).collect();
            ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
            let run = Run::in_order("", [(list.query.clone(), ranked)]);
            Metric::NDCG_10.score(run.top(list.query, 10), &qrels.queries[list.query], 1.0)
        }
    };
    let of_model = |with_pairs: bool| -> Vec<_> {
        lists
            .iter()
            .map(|list| measure(list, &Vec::from_iter(list.rows.iter().map(|row| model.score(row, with_pairs)))))
            .collect()
    };
    let by_chance = |list: &List| {
        let mut rng = seed.named("random").named(list.query).rng();
        let draws = (0..SHUFFLES).filter(|_| matches!(target, Target::Grades(_)));
        mean(draws.map(|_| measure(list, &Vec::from_iter(list.rows.iter().map(|_| rng.f64()))))).unwrap_or(0.0)
    };
    let (values, random) = (of_model(true), Vec::from_iter(lists.iter().map(by_chance)));
    let leads = |others: &[f64]| Vec::from_iter(values.iter().zip(others).map(|(own, other)| own - other));
    let mut gain_of_pairs = model.has_pairs().then(|| PairedDifference::of(&leads(&of_model(false)), seed)).flatten();
    PairedDifference::decide(GAIN, &mut gain_of_pairs);
    HeldOut {
        measure: if let Target::Order(_) = target { "tau" } else { "nDCG@10" },
        mean: mean(values.iter().copied()).unwrap_or_default(),
        interval: Bootstrap::of(values.iter().map(|&value| Ratio::new(value, 1)), seed).interval,
        random: mean(random.iter().copied()).unwrap_or_default(),
        beats_random: Test::paired(&leads(&random)).is_some_and(|test| GAIN.decide(test).is_gain()),
        gain_of_pairs,
        by_query: lists.iter().map(|list| list.query.clone()).zip(values.iter().copied()).collect(),
    }
}

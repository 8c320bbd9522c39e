//! Re-ranks a run by axioms with KwikSort (Hagen et al. 2016), or by a model of the judgments.

use std::ops::RangeInclusive;

use rayon::prelude::*;
use serde::Serialize;

use super::fidelity::FOLDS;
use crate::axiom::Pair;
use crate::data::{Entry, QueryId, Run};
use crate::error::{Error, Result, check_range};
use crate::message::Message;
use crate::metrics::Metric;
use crate::pairs::{self, Coverage, PreparedAxioms, Skipped, Study, Unavailable};
use crate::stats::forest::{Forest, Settings};
use crate::stats::kept_trees::Trees;
use crate::stats::significance::Test;
use crate::stats::{Row, Rows, Seed, TrainingRows, mean};

/// How to re-rank.
#[derive(Debug, Clone)]
pub struct RerankOptions {
    /// Documents per query to re-rank; the rest keep their places.
    pub depth: usize,
    /// Whether the preference is a forest that is fitted to other queries' judgments, and not the sum of the verdicts.
    pub learn: bool,
}

impl RerankOptions {
    /// The depths that are accepted.
    pub const DEPTHS: RangeInclusive<usize> = 2..=1000;
}

impl Default for RerankOptions {
    fn default() -> Self {
        Self { depth: 20, learn: false }
    }
}

/// What `exir rerank` makes.
#[derive(Debug)]
pub struct Reranked {
    /// The run in its new order. Its scores only count down its ranks.
    pub run: Run,
    /// Whether any document moved.
    pub moved: bool,
    /// What that did to effectiveness, if there are judgments.
    pub effect: Option<Effect>,
    /// What was left out.
    pub skipped: Skipped,
    /// The axioms that lack something.
    pub unavailable: Vec<Unavailable>,
    /// The same, in words.
    pub notes: Vec<Message>,
}

/// nDCG@10 over the judged queries.
#[derive(Debug, Clone, Serialize)]
pub struct Effect {
    /// Of the run as it was.
    pub before: f64,
    /// Of the re-ranked one.
    pub after: f64,
    /// With the same documents sorted by grade.
    pub ceiling: f64,
    /// Of a two-sided paired t-test.
    pub p: Option<f64>,
    /// How many are judged.
    pub queries: usize,
}

/// A forest learns from about this many pairs at most.
const TRAINING_PAIRS: usize = 200_000;

/// One query's documents with text: their ranks in the run, and the places among those in the new order and by grade.
struct Sorted {
    ranks: Vec<usize>,
    by_axioms: Vec<usize>,
    by_grade: Vec<usize>,
}

/// Re-ranks each query's top `depth`. Other documents, and those without text, keep their places.
pub fn rerank(study: &Study, run: &Run, options: &RerankOptions) -> Result<Reranked> {
    let depth = options.depth;
    check_range("depth", depth, RerankOptions::DEPTHS)?;
    // Here ORIG is the run itself.
    let study = &Study { other_runs: [std::slice::from_ref(run), &study.other_runs].concat(), ..study.clone() };
    let prepared = PreparedAxioms::new(study)?;
    if let Some(qrels) = &study.qrels {
        pairs::check_judgments(qrels, run)?;
    }
    let queries = pairs::check_topics(study, run)?;
    let folds = Seed(study.seed).named("folds").deal(queries.iter().map(|query| &***query), FOLDS);
    let forests = options.learn.then(|| learn(&prepared, run, &queries, &folds, depth)).transpose()?;
    study.progress.stage("Sorting", Some(queries.len() as u64));
    let sort = |query: &QueryId| {
        let forest = forests.as_ref().map(|forests| &forests[folds[queries.partition_point(|&other| other < query)]]);
        sort(&prepared, query, run.top(query, depth), |row| forest.map_or_else(|| row.sum(), |own| own.margin(row)))
    };
    let (coverages, sorted): (Vec<_>, Vec<_>) = study.each_query(&queries, sort)?.into_iter().unzip();
    let skipped = Coverage::sum(coverages).check(study, run)?;
    let sorted = || queries.iter().copied().zip(&sorted);
    let reranked = reordered(run, sorted().map(|(query, own)| (query, &own.ranks, &own.by_axioms)));
    let effect = study.qrels.as_ref().and_then(|qrels| {
        let ideal = reordered(run, sorted().map(|(query, own)| (query, &own.ranks, &own.by_grade)));
        let [before, after, ceiling] = [run, &reranked, &ideal]
            .map(|run| Metric::NDCG_10.by_query(run, qrels, 1.0).into_values().collect::<Vec<_>>());
        let p = Test::student(&before.iter().zip(&after).map(|(before, after)| after - before).collect::<Vec<_>>())
            .map(|test| test.p);
        Some(Effect { queries: before.len(), before: mean(before)?, after: mean(after)?, ceiling: mean(ceiling)?, p })
    });
    let moved = reranked
        .rankings
        .iter()
        .any(|(query, entries)| pairs::docs(entries).ne(pairs::docs(run.top(query, usize::MAX))));
    Ok(Reranked { run: reranked, moved, effect, skipped, unavailable: prepared.unavailable, notes: Vec::new() })
}

fn sort(
    prepared: &PreparedAxioms,
    query: &QueryId,
    entries: &[Entry],
    margin: impl Fn(Row) -> f64,
) -> Result<(Coverage, Sorted)> {
    let (candidates, ranked) = prepared.loader.load_ranking(query, entries)?;
    let (ranks, slots): (Vec<_>, Vec<u32>) =
        ranked.slots.iter().enumerate().filter_map(|(rank, slot)| Some((rank, (*slot)?))).unzip();
    let measured = prepared.compiled.measure(&candidates)?;
    let margins = |pairs: &[[usize; 2]]| {
        let pairs: Vec<Pair> = pairs.iter().map(|pair| pair.map(|at| slots[at])).collect();
        pairs::rows(&measured.judge(&pairs)).iter().map(&margin).collect()
    };
    let by_axioms = kwiksort(slots.len(), margins, Seed(prepared.study.seed).named("pivots").named(query));
    let (grade, mut by_grade) =
        (|at: usize| candidates.documents[slots[at] as usize].grade.max(0.0), Vec::from_iter(0..slots.len()));
    by_grade.sort_by(|&a, &b| grade(b).total_cmp(&grade(a)));
    Ok((Coverage::of(prepared.study, query, &candidates, &ranked), Sorted { ranks, by_axioms, by_grade }))
}

/// For each fold, a forest that is fitted to the judged pairs of the others.
fn learn(
    prepared: &PreparedAxioms,
    run: &Run,
    queries: &[&QueryId],
    folds: &[usize],
    depth: usize,
) -> Result<Vec<Trees>> {
    let (study, seed) = (prepared.study, Seed(prepared.study.seed));
    if study.qrels.is_none() || prepared.compiled.needs.judgments {
        return Err(Error::usage("learning needs judgments as its labels, and cannot have ORACLE among its axioms")
            .advise("Pass --qrels, and leave ORACLE out."));
    }
    study.progress.stage("Judging pairs", Some(queries.len() as u64));
    let examples = |query: &QueryId| {
        let (candidates, ranked) = prepared.loader.load_ranking(query, run.top(query, depth))?;
        let (slots, grade) = (Vec::from_iter(ranked.found()), |slot: u32| candidates.documents[slot as usize].grade);
        let better_first = pairs::all_pairs(slots.len())
            .map(|pair| pair.map(|at| slots[at as usize]))
            .filter_map(|[a, b]| (grade(a) > grade(b)).then_some([a, b]).or((grade(b) > grade(a)).then_some([b, a])));
        let drawn = seed
            .named("training")
            .named(query)
            .rng()
            .choose_multiple(better_first, TRAINING_PAIRS.div_ceil(queries.len()));
        let rows = pairs::rows(&prepared.compiled.measure(&candidates)?.judge(&drawn));
        Ok((Coverage::of(study, query, &candidates, &ranked), rows))
    };
    let (coverages, rows): (Vec<_>, Vec<Rows>) = study.each_query(queries, examples)?.into_iter().unzip();
    Coverage::sum(coverages).check(study, run)?;
    let forest = |fold: usize| {
        study.progress.check_cancelled()?;
        let others = rows.iter().zip(folds).filter(|(_, other)| **other != fold).flat_map(|(rows, _)| rows.iter());
        let training = TrainingRows::of(&prepared.features(), others);
        if queries.len() < FOLDS || training.total() == 0 {
            return Err(Error::too_little(format!(
                "learning needs {FOLDS} queries or more, with ranked documents of different grades"
            ))
            .advise("If only relevant documents are judged, pass --unjudged-as-zero."));
        }
        Ok(Forest { training: &training, settings: Settings::smoothed(&training), seed: seed.numbered(fold) }.trees())
    };
    (0..FOLDS).into_par_iter().map(forest).collect()
}

/// Sorts `count` items, asking only for the margins of the pairs that it compares. A pair's earlier item is its first,
/// and stays so where the margin is 0.
fn kwiksort(count: usize, margins: impl Fn(&[[usize; 2]]) -> Vec<f64>, seed: Seed) -> Vec<usize> {
    let (mut rng, mut sorted, mut parts) = (seed.rng(), Vec::new(), vec![(0..count).collect::<Vec<_>>()]);
    while let Some(mut part) = parts.pop() {
        if part.len() <= 1 {
            sorted.extend(part);
            continue;
        }
        let pivot = part.remove(rng.u32(..part.len() as u32) as usize);
        let mut margins =
            margins(&Vec::from_iter(part.iter().map(|&item| [item.min(pivot), item.max(pivot)]))).into_iter();
        let (before, after) = part.iter().partition(|&&item| (item < pivot) == (margins.next() >= Some(0.0)));
        parts.extend([after, vec![pivot], before]);
    }
    sorted
}

/// The run with the documents at these ranks of each query in a new order, and strictly falling scores throughout.
fn reordered<'t>(run: &Run, orders: impl Iterator<Item = (&'t QueryId, &'t Vec<usize>, &'t Vec<usize>)>) -> Run {
    let mut rankings = run.rankings().clone();
    for (query, ranks, order) in orders {
        let (before, after) = (&run.rankings[query], rankings.entry(query.clone()).or_default());
        for (&place, &item) in ranks.iter().zip(order) {
            after[place] = before[ranks[item]].clone();
        }
    }
    let rescored = rankings.into_iter().map(|(query, entries)| {
        (query, entries.into_iter().rev().zip(1u32..).map(|(entry, score)| (entry.doc, score.into())).collect())
    });
    Run::sorted(&format!("{}-reranked", run.name), rescored)
}

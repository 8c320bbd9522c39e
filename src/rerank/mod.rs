//! Re-ranks a run by axioms with KwikSort (Hagen et al. 2016), or by a model of the judgments.

use std::ops::RangeInclusive;

use serde::Serialize;

use super::fidelity::FOLDS;
use crate::axiom::Pair;
use crate::data::{QueryId, Run};
use crate::error::{Error, Result, check_range};
use crate::message::Message;
use crate::metrics::Metric;
use crate::pairs::{self, Coverage, PreparedAxioms, Skipped, Study, Unavailable};
use crate::stats::forest::{Forest, Settings};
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

/// One query's documents with text, and the verdicts on each pair of them.
struct Table {
    query: QueryId,
    ranks: Vec<usize>,
    /// In the order of `all_pairs`.
    rows: Rows,
    grades: Vec<f64>,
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
    study.progress.stage("Judging pairs", Some(queries.len() as u64));
    let (coverages, tables): (Vec<_>, Vec<_>) =
        study.each_query(&queries, |query| table(&prepared, query, run, depth))?.into_iter().unzip();
    let skipped = Coverage::sum(coverages).check(study, run)?;
    let margins = if options.learn {
        learned(&prepared, &tables)?
    } else {
        tables.iter().map(|table| table.rows.iter().map(Row::sum).collect()).collect()
    };
    let seed = Seed(study.seed).named("pivots");
    let reranked = reordered(
        run,
        tables
            .iter()
            .zip(&margins)
            .map(|(table, margins)| (table, kwiksort(table.ranks.len(), margins, seed.named(&table.query)))),
    );
    let effect = study.qrels.as_ref().and_then(|qrels| {
        let by_grade = |table: &Table| {
            let mut order: Vec<_> = (0..table.ranks.len()).collect();
            order.sort_by(|&a, &b| table.grades[b].max(0.0).total_cmp(&table.grades[a].max(0.0)));
            order
        };
        let ideal = reordered(run, tables.iter().map(|table| (table, by_grade(table))));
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

fn table(prepared: &PreparedAxioms, query: &QueryId, run: &Run, depth: usize) -> Result<(Coverage, Table)> {
    let (candidates, ranked) = prepared.loader.load_ranking(query, run.top(query, depth))?;
    let (ranks, slots): (Vec<_>, Vec<u32>) =
        ranked.slots.iter().enumerate().filter_map(|(rank, slot)| Some((rank, (*slot)?))).unzip();
    let pairs: Vec<Pair> = pairs::all_pairs(slots.len()).map(|pair| pair.map(|at| slots[at as usize])).collect();
    let rows = pairs::rows(&prepared.compiled.measure(&candidates)?.judge(&pairs));
    let grades = slots.iter().map(|&slot| candidates.documents[slot as usize].grade).collect();
    Ok((Coverage::of(prepared.study, query, &candidates, &ranked), Table { query: query.clone(), ranks, rows, grades }))
}

fn learned(prepared: &PreparedAxioms, tables: &[Table]) -> Result<Vec<Vec<f64>>> {
    if prepared.study.qrels.is_none() || prepared.compiled.needs.judgments {
        return Err(Error::usage("learning needs judgments as its labels, and cannot have ORACLE among its axioms")
            .advise("Pass --qrels, and leave ORACLE out."));
    }
    let seed = Seed(prepared.study.seed);
    let folds = seed.named("folds").deal(tables.iter().map(|table| &*table.query), FOLDS);
    let mut margins = vec![Vec::new(); tables.len()];
    for fold in 0..FOLDS {
        prepared.study.progress.check_cancelled()?;
        let mut training = TrainingRows::new(&prepared.features());
        for (table, _) in tables.iter().zip(&folds).filter(|(_, other)| **other != fold) {
            for ([a, b], row) in pairs::all_pairs(table.ranks.len()).zip(table.rows.iter()) {
                let (first, second) = (table.grades[a as usize], table.grades[b as usize]);
                if first > second {
                    training.add(row.blocks());
                } else if first < second {
                    training.add(row.negated());
                }
            }
        }
        if tables.len() < FOLDS || training.total() == 0 {
            return Err(Error::too_little(format!(
                "learning needs {FOLDS} queries or more, with ranked documents of different grades"
            ))
            .advise("If only relevant documents are judged, pass --unjudged-as-zero."));
        }
        let held_out = || (0..tables.len()).filter(|&at| folds[at] == fold);
        let forest = Forest { training: &training, settings: Settings::smoothed(&training), seed: seed.numbered(fold) };
        let blocks = held_out().flat_map(|at| &tables[at].rows.blocks).copied().collect();
        let mut predicted = forest.margins(&Rows { width: training.rows().width, blocks }).into_iter();
        for at in held_out() {
            margins[at] = predicted.by_ref().take(tables[at].rows.count()).collect();
        }
    }
    Ok(margins)
}

/// Sorts `count` items by the margins of their pairs. Where a margin is 0, the earlier item stays first.
fn kwiksort(count: usize, margins: &[f64], seed: Seed) -> Vec<usize> {
    let stays_first = |a: usize, b: usize| margins[a * (2 * count - a - 1) / 2 + b - a - 1] >= 0.0;
    let (mut rng, mut sorted, mut parts) = (seed.rng(), Vec::new(), vec![(0..count).collect::<Vec<_>>()]);
    while let Some(part) = parts.pop() {
        if part.len() <= 1 {
            sorted.extend(part);
            continue;
        }
        let pivot = part[rng.u32(..part.len() as u32) as usize];
        let (before, after) = part
            .iter()
            .filter(|&&item| item != pivot)
            .partition(|&&item| if item < pivot { stays_first(item, pivot) } else { !stays_first(pivot, item) });
        parts.extend([after, vec![pivot], before]);
    }
    sorted
}

/// The run with these queries' documents in new orders, and strictly falling scores throughout.
fn reordered<'t>(run: &Run, orders: impl Iterator<Item = (&'t Table, Vec<usize>)>) -> Run {
    let mut rankings = run.rankings().clone();
    for (table, order) in orders {
        let (before, after) = (&run.rankings[&table.query], rankings.entry(table.query.clone()).or_default());
        for (&place, item) in table.ranks.iter().zip(order) {
            after[place] = before[table.ranks[item]].clone();
        }
    }
    let rescored = rankings.into_iter().map(|(query, entries)| {
        (query, entries.into_iter().rev().zip(1u32..).map(|(entry, score)| (entry.doc, score.into())).collect())
    });
    Run::sorted(&format!("{}-reranked", run.name), rescored)
}

//! Re-ranks a run by axioms with KwikSort (Hagen et al. 2016), or by a model of the judgments.

use serde::Serialize;

use super::fidelity::FOLDS;
use crate::axiom::{CompiledAxioms, Pair};
use crate::data::{QueryId, Run};
use crate::error::{Error, Result};
use crate::metrics::Metric;
use crate::pairs::{self, Coverage, PreparedAxioms, Skipped, Study, Unavailable};
use crate::stats::forest::{Forest, Settings};
use crate::stats::significance::Test;
use crate::stats::{Row, Seed, TrainingRows, mean};

/// What gives the preference between two documents.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Preference {
    /// The sum of the axioms' verdicts.
    Axioms,
    /// A forest that predicts ORACLE from the verdicts, fitted to other queries.
    Learned,
}

pub struct Reranked {
    pub run: Run,
    pub effect: Option<Effect>,
    pub skipped: Skipped,
    pub unavailable: Vec<Unavailable>,
}

/// nDCG@10 over the judged queries.
#[derive(Debug, Clone, Serialize)]
pub struct Effect {
    pub before: f64,
    pub after: f64,
    /// With the same documents sorted by grade.
    pub ceiling: f64,
    pub p: Option<f64>,
    pub queries: usize,
}

/// One query's documents with text, and the verdicts on each pair of them.
struct Table<'r> {
    query: &'r QueryId,
    ranks: Vec<usize>,
    /// In the order of `all_pairs`.
    rows: Vec<Row>,
    grades: Vec<f64>,
}

/// Re-ranks each query's top `depth`. Other documents, and those without text, keep their places.
pub fn rerank(study: &Study, run: &Run, depth: usize, preference: Preference) -> Result<Reranked> {
    let (axioms, unavailable) = study.available(&study.axioms)?;
    let prepared = study.prepare_with(CompiledAxioms::new(axioms, study.form), unavailable)?;
    prepared.check_width()?;
    study.qrels.map_or(Ok(()), |qrels| pairs::check_judgments(qrels, run))?;
    let queries = pairs::check_topics(study, run)?;
    study.progress.stage("Judging pairs", Some(queries.len() as u64));
    let (coverages, tables): (Vec<_>, Vec<_>) =
        study.each_query(&queries, |query| table(&prepared, query, run, depth))?.into_iter().unzip();
    let skipped = Coverage::sum(coverages).check(study, run)?;
    let margins = match preference {
        Preference::Axioms => tables
            .iter()
            .map(|table| table.rows.iter().map(|row| row.features().map(|(_, value)| value).sum()).collect())
            .collect(),
        Preference::Learned => learned(&prepared, &tables)?,
    };
    let seed = Seed(study.seed).named("pivots");
    let reranked = reordered(
        run,
        tables
            .iter()
            .zip(&margins)
            .map(|(table, margins)| (table, kwiksort(table.ranks.len(), margins, seed.named(table.query)))),
    );
    let effect = study.qrels.and_then(|qrels| {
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
    Ok(Reranked { run: reranked, effect, skipped, unavailable: prepared.unavailable })
}

fn table<'r>(prepared: &PreparedAxioms, query: &QueryId, run: &'r Run, depth: usize) -> Result<(Coverage, Table<'r>)> {
    let (query, _) = run.rankings.get_key_value(query).ok_or_else(|| Error::new("the query is not in the run"))?;
    let (candidates, ranked_lists) = prepared.load(query, &[run.top(query, depth)])?;
    let (ranks, slots): (Vec<_>, Vec<u32>) =
        ranked_lists[0].slots.iter().enumerate().filter_map(|(rank, slot)| Some((rank, (*slot)?))).unzip();
    let pairs: Vec<Pair> = pairs::all_pairs(slots.len()).map(|pair| pair.map(|at| slots[at as usize])).collect();
    let rows = pairs::rows(&prepared.compiled.measure(&candidates)?.judge(&pairs));
    let grades = slots.iter().map(|&slot| candidates.documents[slot as usize].grade).collect();
    Ok((Coverage::of(prepared.study, query, &candidates, &ranked_lists[0]), Table { query, ranks, rows, grades }))
}

fn learned(prepared: &PreparedAxioms, tables: &[Table]) -> Result<Vec<Vec<f64>>> {
    if prepared.study.qrels.is_none() || prepared.compiled.needs.judgments {
        return Err(Error::new("learning needs judgments as its labels, and cannot have ORACLE among its axioms")
            .advise("Pass --qrels, and leave ORACLE out."));
    }
    let seed = Seed(prepared.study.seed);
    let folds = seed.named("folds").deal(tables.iter().map(|table| &**table.query), FOLDS);
    let mut margins = vec![Vec::new(); tables.len()];
    for fold in 0..FOLDS {
        let labelled = |table: &Table| {
            let better_first =
                |([a, b], &row): (Pair, &Row)| match table.grades[a as usize].partial_cmp(&table.grades[b as usize])? {
                    std::cmp::Ordering::Equal => None,
                    order => Some(if order.is_gt() { row } else { -row }),
                };
            pairs::all_pairs(table.ranks.len()).zip(&table.rows).filter_map(better_first).collect::<Vec<_>>()
        };
        let examples: TrainingRows = tables
            .iter()
            .zip(&folds)
            .filter(|(_, other)| **other != fold)
            .flat_map(|(table, _)| labelled(table))
            .collect();
        if tables.len() < FOLDS || examples.total() == 0 {
            return Err(Error::new(format!(
                "learning needs {FOLDS} queries or more, with ranked documents of different grades"
            ))
            .advise("If only relevant documents are judged, pass --unjudged-as-zero."));
        }
        let held_out = || (0..tables.len()).filter(|&at| folds[at] == fold);
        let forest = Forest {
            examples: &examples,
            features: prepared.features(),
            settings: Settings::smoothed(&examples),
            seed: seed.numbered(fold),
        };
        let mut predicted =
            forest.margins(&held_out().flat_map(|at| tables[at].rows.clone()).collect::<Vec<_>>()).into_iter();
        held_out().for_each(|at| margins[at] = predicted.by_ref().take(tables[at].rows.len()).collect());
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
fn reordered<'t>(run: &Run, orders: impl Iterator<Item = (&'t Table<'t>, Vec<usize>)>) -> Run {
    let mut rankings = run.rankings.clone();
    for (table, order) in orders {
        let (before, after) = (&run.rankings[table.query], rankings.entry(table.query.clone()).or_default());
        table.ranks.iter().zip(order).for_each(|(&place, item)| after[place] = before[table.ranks[item]].clone());
    }
    let rescored = rankings.into_iter().map(|(query, entries)| {
        (query, entries.into_iter().rev().zip(1u32..).map(|(entry, score)| (entry.doc, score.into())).collect())
    });
    Run::new(&format!("{}-reranked", run.name), rescored)
}

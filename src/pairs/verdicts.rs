//! Every pair's verdicts, for other tools.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Deserialize;

use super::coverage::{check_topics, survey};
use super::prepared::Unavailable;
use super::sampling::all_pairs;
use super::study::Study;
use crate::axiom::{Axiom, Verdict};
use crate::data::{Entry, QueryId, Run};
use crate::error::{Error, Result, check_range, quote};
use crate::message::Message;
use crate::pairs::{Coverage, PreparedAxioms, Skipped, Ties};

/// About this many pairs are held in memory at once.
const BATCH_PAIRS: usize = 1 << 20;

/// Which pairs to export.
#[derive(Debug, Clone)]
pub struct PairOptions {
    /// Documents per query.
    pub depth: usize,
    /// What to do with tied pairs.
    pub ties: Ties,
    /// What to add beside the verdicts.
    pub columns: Vec<PairColumns>,
}

/// Further columns of a table of pairs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PairColumns {
    /// `rank1` and `rank2`, from 1.
    Ranks,
    /// `score1` and `score2`; empty if the run has only ranks.
    Scores,
    /// `grade1` and `grade2`; empty where unjudged.
    Grades,
    /// `tied`: 1 if the run has no preference.
    Ties,
}

/// One such column.
pub struct ExtraColumn {
    /// Its heading.
    pub name: &'static str,
    /// Whether it holds whole numbers.
    pub whole: bool,
    /// For each pair; NaN where there is none.
    pub values: Vec<f64>,
}

/// The columns that are asked for, in a fixed order.
fn extra_columns(
    asked: &[PairColumns],
    study: &Study,
    run: &Run,
    query: &QueryId,
    pairs: &[[u32; 2]],
) -> Vec<ExtraColumn> {
    let (entries, mut columns) = (run.top(query, usize::MAX), Vec::new());
    let mut add = |kind, names: [&'static str; 2], value: &dyn Fn(usize) -> Option<f64>| {
        for (side, name) in names.into_iter().enumerate().filter(|_| asked.contains(&kind)) {
            let values = pairs.iter().map(|pair| value(pair[side] as usize).unwrap_or(f64::NAN)).collect();
            columns.push(ExtraColumn { name, whole: kind == PairColumns::Ranks, values });
        }
    };
    add(PairColumns::Ranks, ["rank1", "rank2"], &|rank| Some(rank as f64 + 1.0));
    add(PairColumns::Scores, ["score1", "score2"], &|rank| run.scored.then_some(entries[rank].score));
    add(PairColumns::Grades, ["grade1", "grade2"], &|rank| study.qrels.as_ref()?.grade(query, &entries[rank].doc));
    if asked.contains(&PairColumns::Ties) {
        let tied = |&[a, b]: &[u32; 2]| f64::from(entries[a as usize].tier == entries[b as usize].tier);
        columns.push(ExtraColumn { name: "tied", whole: true, values: pairs.iter().map(tied).collect() });
    }
    columns
}

impl PairOptions {
    /// The depths that are accepted.
    pub const DEPTHS: RangeInclusive<usize> = 2..=2000;
}

impl Default for PairOptions {
    fn default() -> Self {
        Self { depth: 100, ties: Ties::Keep, columns: Vec::new() }
    }
}

/// One query's pairs, with every axiom's verdict on each.
pub struct PairTable<'a> {
    /// The query.
    pub query: QueryId,
    /// The axioms, in the order of `columns`.
    pub axioms: &'a [Arc<Axiom>],
    /// The query's ranking.
    pub entries: &'a [Entry],
    /// Each pair as two indices into `entries`, the better one first.
    pub pairs: Vec<[u32; 2]>,
    /// For each axiom, its verdict on each pair.
    pub columns: Vec<Vec<Verdict>>,
    /// The further columns that were asked for.
    pub extra: Vec<ExtraColumn>,
}

/// What [`pairs`](crate::pairs()) left out.
#[derive(Debug)]
pub struct PairReport {
    /// Tied pairs are counted even when they are kept.
    pub skipped: Skipped,
    /// The axioms that lack something.
    pub unavailable: Vec<Unavailable>,
    /// The same, in words.
    pub notes: Vec<Message>,
}

/// Calls `sink` with each query's table, in order.
pub fn each(
    study: &Study,
    run: &Run,
    options: &PairOptions,
    sink: &mut dyn FnMut(PairTable) -> Result<()>,
) -> Result<PairReport> {
    let PairOptions { depth, ties, .. } = *options;
    check_range("depth", depth, PairOptions::DEPTHS)?;
    let prepared = PreparedAxioms::explaining(study, &[run])?;
    let queries = check_topics(study, run)?;
    if options.columns.contains(&PairColumns::Grades) {
        let qrels =
            study.qrels.as_ref().ok_or_else(|| Error::usage("grades need judgments").advise("Pass --qrels."))?;
        super::check_judgments(qrels, run)?;
    }
    for column in queries.iter().take(1).flat_map(|query| extra_columns(&options.columns, study, run, query, &[])) {
        if prepared.compiled.axioms.iter().any(|axiom| axiom.name == column.name) {
            return Err(Error::usage(format!("an axiom and a column are both named {}", quote(column.name)))
                .advise("Rename the axiom."));
        }
    }
    let judged = |query: &QueryId| {
        let entries = run.top(query, depth);
        let (candidates, ranked) = prepared.loader.load_ranking(query, entries)?;
        let mut coverage = Coverage::of(study, query, &candidates, &ranked);
        let mut ranks = all_pairs(entries.len()).collect();
        coverage.skipped.tied_pairs = ranked.retain_labelled(&mut ranks, ties);
        let columns = prepared.compiled.measure(&candidates)?.judge(&ranked.slots_of(&ranks));
        let extra = extra_columns(&options.columns, study, run, query, &ranks);
        Ok((
            coverage,
            PairTable {
                query: query.clone(),
                axioms: &prepared.compiled.axioms,
                entries,
                pairs: ranks,
                columns,
                extra,
            },
        ))
    };
    let deepest = run.rankings.values().map(Vec::len).max().unwrap_or(0).min(depth);
    let batch = (2 * BATCH_PAIRS / (deepest * deepest).max(1)).max(1);
    // Rows cannot be taken back from a pipe, so files that do not fit are refused before the first.
    let checked = (queries.len() > batch).then(|| survey(study, run, depth)).transpose()?;
    study.progress.stage("Judging pairs", Some(queries.len() as u64));
    let mut total = Coverage::default();
    for queries in queries.chunks(batch) {
        let (coverages, tables): (Vec<_>, Vec<_>) = study.each_query(queries, judged)?.into_iter().unzip();
        for coverage in coverages {
            total.add(coverage);
        }
        if checked.is_none() {
            total.clone().check(study, run)?;
        }
        tables.into_iter().try_for_each(&mut *sink)?;
    }
    Ok(PairReport { skipped: total.check(study, run)?, unavailable: prepared.unavailable.clone(), notes: Vec::new() })
}

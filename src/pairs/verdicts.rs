//! Every pair's verdicts, for other tools.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::coverage::{check_topics, survey};
use super::prepared::Unavailable;
use super::sampling::all_pairs;
use super::study::Study;
use crate::axiom::{Axiom, Verdict};
use crate::data::{Entry, QueryId, Run};
use crate::error::{Result, check_range};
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
}

impl PairOptions {
    /// The depths that are accepted.
    pub const DEPTHS: RangeInclusive<usize> = 2..=2000;
}

impl Default for PairOptions {
    fn default() -> Self {
        Self { depth: 100, ties: Ties::Keep }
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
    let PairOptions { depth, ties } = *options;
    check_range("depth", depth, PairOptions::DEPTHS)?;
    let prepared = PreparedAxioms::explaining(study, &[run])?;
    let queries = check_topics(study, run)?;
    let judged = |query: &QueryId| {
        let entries = run.top(query, depth);
        let (candidates, ranked) = prepared.loader.load_ranking(query, entries)?;
        let mut coverage = Coverage::of(study, query, &candidates, &ranked);
        let mut ranks = all_pairs(entries.len()).collect();
        coverage.skipped.tied_pairs = ranked.retain_labelled(&mut ranks, ties);
        let columns = prepared.compiled.measure(&candidates)?.judge(&ranked.slots_of(&ranks));
        Ok((
            coverage,
            PairTable { query: query.clone(), axioms: &prepared.compiled.axioms, entries, pairs: ranks, columns },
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

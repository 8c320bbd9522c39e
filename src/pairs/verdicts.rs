//! Every pair's verdicts, for other tools.

use crate::axiom::{Pair, Verdict};
use crate::data::{Entry, QueryId, Run};
use crate::error::Result;
use crate::pairs::{self, Coverage, PreparedAxioms, Skipped, Ties};

/// About this many pairs are held in memory at once.
const BATCH_PAIRS: usize = 1 << 20;

/// One query's pairs.
pub struct Verdicts<'a> {
    pub query: QueryId,
    pub entries: &'a [Entry],
    /// Of ranks, the better one first.
    pub pairs: Vec<Pair>,
    /// For each axiom, its verdict on each pair.
    pub columns: Vec<Vec<Verdict>>,
}

/// Calls `sink` with each query's verdicts, in order. Tied pairs are counted even when kept.
pub fn each<'r>(
    prepared: &PreparedAxioms,
    run: &'r Run,
    depth: usize,
    ties: Ties,
    sink: &mut dyn FnMut(Verdicts<'r>) -> Result<()>,
) -> Result<Skipped> {
    let study = prepared.study;
    let queries = pairs::check_topics(study, run)?;
    let judged = |query: &QueryId| {
        let entries = run.top(query, depth);
        let (candidates, ranked_lists) = prepared.load(query, &[entries])?;
        let mut coverage = Coverage::of(study, query, &candidates, &ranked_lists[0]);
        let mut ranks = pairs::all_pairs(entries.len()).collect();
        coverage.skipped.tied_pairs = ranked_lists[0].retain_labelled(&mut ranks, ties);
        let columns = prepared.compiled.measure(&candidates)?.judge(&ranked_lists[0].slots_of(&ranks));
        Ok((coverage, Verdicts { query: query.clone(), entries, pairs: ranks, columns }))
    };
    let deepest = run.rankings.values().map(Vec::len).max().unwrap_or(0).min(depth);
    let batch = (2 * BATCH_PAIRS / (deepest * deepest).max(1)).max(1);
    // Rows cannot be taken back from a pipe, so files that do not fit are refused before the first.
    let checked = (queries.len() > batch).then(|| pairs::survey(prepared, run, depth)).transpose()?;
    study.progress.stage("Judging pairs", Some(queries.len() as u64));
    let mut total = Coverage::default();
    for queries in queries.chunks(batch) {
        let (coverages, tables): (Vec<_>, Vec<_>) = study.each_query(queries, judged)?.into_iter().unzip();
        coverages.into_iter().for_each(|coverage| total.add(coverage));
        if checked.is_none() {
            total.clone().check(study, run)?;
        }
        tables.into_iter().try_for_each(&mut *sink)?;
    }
    total.check(study, run)
}

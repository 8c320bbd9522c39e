//! Makes a run with a team's own query on their server.

use super::{RESCORED_DEPTH, SearchOptions, SearchReport};
use crate::collection::cluster::{Hit, Server, Template};
use crate::data::{DocId, Run, Topics};
use crate::error::{Result, check_range};
use crate::progress::Progress;

/// Searches in one request to a server.
const SEARCHES: usize = 20;

/// How to search a server.
#[derive(Debug, Clone)]
pub struct ServerSearchOptions {
    /// Documents per query.
    pub depth: usize,
    /// Whether to drop a result whose id is its query's, as BEIR does.
    pub ignore_identical_ids: bool,
}

impl Default for ServerSearchOptions {
    fn default() -> Self {
        Self { depth: RESCORED_DEPTH, ignore_identical_ids: false }
    }
}

/// Each topic's best documents by a team's own query on their server.
pub fn by_template(
    server: &Server,
    template: &Template,
    topics: &Topics,
    options: &ServerSearchOptions,
    progress: &dyn Progress,
) -> Result<SearchReport> {
    check_range("depth", options.depth, SearchOptions::DEPTHS)?;
    let (queries, texts): (Vec<_>, Vec<_>) = topics.iter().map(|(query, text)| (query.clone(), text)).unzip();
    progress.stage("Searching", Some(queries.len() as u64));
    let mut rankings = Vec::new();
    for batch in texts.chunks(SEARCHES) {
        progress.check_cancelled()?;
        rankings.extend(template.search(server, batch, options.depth)?);
        progress.advance(batch.len() as u64);
    }
    let follows_scores =
        |hits: &Vec<Hit>| hits.iter().all(|hit| hit.score.is_some()) && hits.is_sorted_by(|a, b| a.score >= b.score);
    let scored = rankings.iter().all(follows_scores);
    let run =
        Run::in_order("server", queries.iter().cloned().zip(rankings.iter().map(|hits| falling_scores(hits, scored))));
    Ok(SearchReport { ranks_only: !scored, ..SearchReport::new(run, queries.len(), options.ignore_identical_ids)? })
}

/// Scores that give the server's order to whatever reads the run. Where a further sort key breaks a tie,
/// the later result gets the next lower number that the server's own precision has.
fn falling_scores(hits: &[Hit], scored: bool) -> Vec<(DocId, f64)> {
    let mut scores: Vec<f64> = Vec::new();
    for (at, hit) in hits.iter().enumerate() {
        scores.push(match (hit.score.filter(|_| scored), scores.last()) {
            (None, _) => (hits.len() - at) as f64,
            (Some(_), Some(&above)) if hit.score == hits[at - 1].score && hit.sort == hits[at - 1].sort => above,
            (Some(score), Some(&above)) if score as f32 >= above as f32 => (above as f32).next_down().into(),
            (Some(score), _) => score,
        });
    }
    hits.iter().map(|hit| hit.doc.clone()).zip(scores).collect()
}

//! Makes a run: by searching a local index, or by scoring candidates with any ranker.

use crate::axiom::CompiledAxioms;
use crate::collection::cluster::{Hit, Server, Template};
use crate::collection::scoring::{Formula, Scorer};
use crate::data::{DocId, Document, QueryId, Run, Topics};
use crate::error::{Error, Result};
use crate::pairs::{self, Study};
use crate::progress::Progress;
use crate::ranker::{Job, Scoring};
use crate::report::wording::counted;

/// Searches in one request to a server.
const SEARCHES: usize = 20;
const EXHAUSTIVE_LIMIT: u64 = 100_000;

/// Each topic's `depth` best documents. A topic that matches nothing has no results.
pub fn search(study: &Study, model: Formula, depth: usize, name: &str) -> Result<Run> {
    let collection = study.collection;
    let index = collection.source().index().ok_or_else(|| {
        Error::new("searching with a built-in ranker needs a local index")
            .advise("Give --docs; or on a server, your own query with --template.")
    })?;
    let queries: Vec<&QueryId> = study.topics.iter().map(|(query, _)| query).collect();
    study.progress.stage("Searching", Some(queries.len() as u64));
    let rankings = study.each_query(&queries, |query| {
        let text = study.topics.get(query).unwrap_or_default();
        let scorer = collection.with_lexicon(|lexicon| Scorer::new(model, text, index, lexicon))?;
        Ok((query.clone(), index.search(&scorer, depth)?))
    })?;
    Ok(Run::new(name, rankings))
}

/// Each topic's `depth` best documents by a team's own query on their server.
pub fn by_template(
    server: &Server,
    template: &Template,
    topics: &Topics,
    depth: usize,
    progress: &dyn Progress,
) -> Result<Run> {
    let (queries, texts): (Vec<_>, Vec<_>) = topics.iter().map(|(query, text)| (query.clone(), text)).unzip();
    progress.stage("Searching", Some(queries.len() as u64));
    let mut rankings = Vec::new();
    for batch in texts.chunks(SEARCHES) {
        rankings.extend(template.search(server, batch, depth)?);
        progress.advance(batch.len() as u64);
    }
    let follows_scores =
        |hits: &Vec<Hit>| hits.iter().all(|hit| hit.score.is_some()) && hits.is_sorted_by(|a, b| a.score >= b.score);
    let scored = rankings.iter().all(follows_scores);
    if !scored {
        progress.notice(
            "The server does not order the results by their scores, so the run's scores only count down its ranks.",
        );
    }
    let mut run =
        Run::new("server", queries.iter().cloned().zip(rankings.iter().map(|hits| falling_scores(hits, scored))));
    // Results that tie in every way keep their equal scores, and stand in the server's order.
    for (query, hits) in queries.iter().zip(rankings) {
        for (entry, hit) in run.rankings.get_mut(query).into_iter().flatten().zip(hits) {
            entry.doc = hit.doc;
        }
    }
    Ok(run)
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

/// The top `depth` of a run, scored anew. A result without text cannot be scored, and is dropped.
pub fn rescore(study: &Study, run: &Run, scoring: &mut Scoring, depth: usize) -> Result<Run> {
    let prepared = study.prepare_with(CompiledAxioms::new(Vec::new(), study.form), Vec::new())?;
    let dropped = pairs::survey(&prepared, run, depth)?.documents_without_text;
    if dropped > 0 {
        study.progress.notice(&format!("Left out: {} without text in the collection.", counted(dropped, "result")));
    }
    let mut rankings = Vec::new();
    for batch in pairs::check_topics(study, run)?.chunks(200_000usize.div_ceil(depth)) {
        let documents = |query: &QueryId| {
            let (candidates, ranked_lists) = prepared.load(query, &[run.top(query, depth)])?;
            // A listwise ranker expects them in the run's order.
            Ok(ranked_lists[0]
                .slots
                .iter()
                .flatten()
                .map(|&slot| candidates.documents[slot as usize].passage.document.clone())
                .collect::<Vec<_>>())
        };
        let documents = study.each_query(batch, documents)?;
        rankings.extend(scored(
            study,
            batch.iter().copied().zip(documents.iter().map(Vec::as_slice)).collect(),
            scoring,
        )?);
    }
    Ok(Run::new(&scoring.name, rankings))
}

/// Each topic's `depth` best among all documents.
pub fn score_all(study: &Study, scoring: &mut Scoring, depth: usize) -> Result<Run> {
    let index = study
        .collection
        .source()
        .index()
        .filter(|_| study.collection.summary().documents <= EXHAUSTIVE_LIMIT)
        .ok_or_else(|| {
            Error::new(format!("--exhaustive needs a local collection of at most {EXHAUSTIVE_LIMIT} documents"))
                .advise("Re-rank a --run instead.")
        })?;
    let documents = index.documents(u64::MAX).collect::<Result<Vec<_>>>()?;
    let mut run = Run::new(
        &scoring.name.clone(),
        scored(study, study.topics.iter().map(|(query, _)| (query, &documents[..])).collect(), scoring)?,
    );
    run.rankings.values_mut().for_each(|entries| entries.truncate(depth));
    Ok(run)
}

type Scored = (QueryId, Vec<(DocId, f64)>);

fn scored(study: &Study, candidates: Vec<(&QueryId, &[Document])>, scoring: &mut Scoring) -> Result<Vec<Scored>> {
    let jobs: Vec<Job> = candidates
        .iter()
        .map(|(query, documents)| {
            (study.topics.get(query).unwrap_or_default(), documents.iter().map(|document| &document.text[..]).collect())
        })
        .collect();
    let scored = |((query, documents), scores): ((&QueryId, &[Document]), Vec<f64>)| {
        (query.clone(), documents.iter().map(|document| document.id.clone()).zip(scores).collect())
    };
    let scores = scoring.jobs(&jobs)?;
    Ok(candidates.into_iter().zip(scores).map(scored).collect())
}

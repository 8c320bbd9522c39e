//! Makes a run by searching a local index.

use crate::collection::scoring::{Model, Scorer};
use crate::error::{Error, Result};
use crate::formats::QueryId;
use crate::formats::run::Run;
use crate::pairs::Study;

/// Each topic's `depth` best documents. A topic that matches nothing has no results.
pub fn search(study: &Study, model: Model, depth: usize, name: &str) -> Result<Run> {
    let collection = study.collection;
    let index = collection
        .source()
        .index()
        .ok_or_else(|| Error::new("searching with a built-in ranker needs a local index").advise("Give --docs."))?;
    let queries: Vec<&QueryId> = study.topics.iter().map(|(query, _)| query).collect();
    study.progress.stage("Searching", Some(queries.len() as u64));
    let rankings = study.each_query(&queries, |query| {
        let text = study.topics.get(query).unwrap_or_default();
        let scorer = collection.with_lexicon(|lexicon| Scorer::new(model, text, index, lexicon))?;
        Ok((query.clone(), index.search(&scorer, depth)?))
    })?;
    Ok(Run::new(name, rankings))
}

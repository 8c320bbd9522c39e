//! Finds the query and the documents that an explanation is asked about.

use crate::data::{Entry, QueryId, Run};
use crate::error::{Error, Result, quote};
use crate::pairs::Study;
use crate::pairs::evidence::rank_of;

/// The id of the query that has this id or, failing that, this text.
pub fn query_id(study: &Study, run: &Run, query: &str) -> QueryId {
    if run.rankings.contains_key(query) || study.topics.get(query).is_some() {
        return query.into();
    }
    let by_text = study.topics.by_text();
    let ids = by_text.ids(query);
    ids.iter().find(|&&id| run.rankings.contains_key(id)).or(ids.first()).map_or_else(|| query.into(), |&id| id.clone())
}

/// The run's results for a query; a mistyped id gets the nearest.
pub fn ranking<'r>(study: &Study, run: &'r Run, query: &str) -> Result<(&'r QueryId, &'r [Entry])> {
    if !run.rankings.contains_key(query) && study.topics.get(query).is_some() {
        return Err(Error::too_little(format!("run {} has no results for query {}", quote(&run.name), quote(query)))
            .advise("Choose a query that it answers."));
    }
    let (id, entries) = run
        .rankings
        .get_key_value(query)
        .ok_or_else(|| Error::unknown("query", query, run.rankings.keys().map(|id| &**id)))?;
    if study.topics.get(id).is_none() {
        return Err(Error::mismatch(format!("query {} has no topic", quote(query)))
            .advise("Give the topics that the run was made for with --topics."));
    }
    Ok((id, entries))
}

/// The error for a document that has no text.
pub fn absent(doc: &str, entries: &[Entry]) -> Error {
    match rank_of(entries, doc) {
        Some(_) => Error::mismatch(format!("document {} is ranked but is not in the collection", quote(doc)))
            .advise("Give the documents that the run was made from."),
        None => Error::unknown("document", doc, entries.iter().map(|entry| &*entry.doc)),
    }
}

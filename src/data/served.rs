//! Lists as a live system serves them: in its own order, perhaps with a result twice, perhaps in a log.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use super::{DocId, Document, Entry, QueryId, Run, Topics};
use crate::error::Result;

/// One search's documents, best first, each with its score if it has one.
pub type Hits = Vec<(DocId, Option<f64>)>;

/// What a log says beside the order of its hits.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Log {
    /// Every query that was asked, answered or not.
    pub topics: Topics,
    /// Each document as its first hit shows it. Its text is empty if the hit has none.
    pub documents: BTreeMap<DocId, Document>,
}

impl Run {
    /// The run of a log. Its scores count only if they give the hits' order, as similarities or as distances.
    pub(crate) fn logged(name: &str, lists: Vec<(QueryId, Hits)>, log: Log) -> Self {
        let gives_order = |sign: &f64| {
            lists.iter().all(|(_, hits)| {
                hits.iter().all(|hit| hit.1.is_some())
                    && hits.iter().filter_map(|hit| hit.1).is_sorted_by(|above, below| sign * above >= sign * below)
            })
        };
        let sign = [1.0, -1.0].into_iter().find(gives_order);
        let scored = |hits: Hits| {
            let score = |rank: u32, own: Option<f64>| sign.zip(own).map_or(-f64::from(rank), |(sign, own)| sign * own);
            (1..).zip(hits).map(|(rank, (doc, own))| (doc, score(rank, own))).collect()
        };
        let run = Self::in_order(name, lists.into_iter().map(|(query, hits)| (query, scored(hits))));
        Self { scored: run.scored && sign.is_some(), log: Some(Arc::new(log)), ..run.with_repeats_set_aside() }
    }

    /// The run with each document once in a ranking. [`served`](Self::served) keeps the repeats.
    pub(crate) fn with_repeats_set_aside(self) -> Self {
        let distinct = self.renamed(Some);
        let mut repeating = Arc::unwrap_or_clone(self.rankings);
        repeating.retain(|query, entries| entries.len() > distinct.rankings[query].len());
        Self { repeating: Arc::new(repeating), ..distinct }
    }

    /// A query's results down to `depth`, with any repeats.
    pub(crate) fn served(&self, query: &str, depth: usize) -> &[Entry] {
        self.repeating.get(query).map_or_else(|| self.top(query, depth), |entries| &entries[..depth.min(entries.len())])
    }

    /// The log with each query that only its text names under the id that these topics give that text.
    pub(crate) fn named_by(self, topics: &Topics) -> Result<Self> {
        let Some(log) = self.log.as_ref().filter(|log| log.topics.iter().all(|(id, text)| **id == *text)) else {
            return Ok(self);
        };
        let ids: BTreeMap<_, _> = topics.iter().map(|(id, text)| (text, id)).collect();
        let id = |query: &QueryId| ids.get(&**query).copied().unwrap_or(query).clone();
        let mut renamed = Topics::default();
        for (query, text) in log.topics.iter() {
            renamed.insert(&id(query), text)?;
            for (name, value) in log.topics.fields(query).into_iter().flatten() {
                renamed.set_field(&id(query), name, value.clone())?;
            }
        }
        let rename = |lists: &BTreeMap<QueryId, Vec<Entry>>| {
            Arc::new(lists.iter().map(|(query, list)| (id(query), list.clone())).collect())
        };
        let log = Some(Arc::new(Log { topics: renamed, documents: log.documents.clone() }));
        Ok(Self { rankings: rename(&self.rankings), repeating: rename(&self.repeating), log, ..self })
    }

    /// The run under other ids. A result that gets none, or the id of one above it, is dropped.
    pub(crate) fn renamed<'a>(&'a self, id: impl Fn(&'a DocId) -> Option<&'a DocId>) -> Self {
        self.rewritten(|_, doc| id(doc))
    }

    /// The same, where a result's id may depend on its query.
    pub(crate) fn rewritten<'a>(&'a self, id: impl Fn(&'a QueryId, &'a DocId) -> Option<&'a DocId>) -> Self {
        let rename = |(query, entries): (&'a QueryId, &'a Vec<Entry>)| {
            let (mut seen, mut kept, mut above) = (HashSet::default(), Vec::<Entry>::new(), None);
            for entry in entries {
                let Some(doc) = id(query, &entry.doc).filter(|&doc| seen.insert(doc)) else { continue };
                let tied = kept.last().filter(|_| above == Some(entry.tier));
                let tier = tied.map_or(kept.len() as u32, |tied| tied.tier);
                kept.push(Entry { doc: doc.clone(), score: entry.score, tier });
                above = Some(entry.tier);
            }
            (!kept.is_empty()).then(|| (query.clone(), kept))
        };
        let rankings = Arc::new(self.rankings.iter().filter_map(rename).collect());
        Self { rankings, repeating: Arc::default(), ..self.clone() }
    }
}

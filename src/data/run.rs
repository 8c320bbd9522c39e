//! Runs: for each query, documents in the order a ranker gave them.

use std::collections::BTreeMap;

use super::ids::{DocId, Fingerprint, QueryId};
use super::{rank_scores, ties};

/// One ranked document.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    /// The document.
    pub doc: DocId,
    /// Its score; minus its rank in a run without scores.
    pub score: f64,
    /// The position of the first document that it ties with, or its own.
    pub tier: u32,
}

/// A ranker's results.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    /// What reports call it.
    pub name: String,
    /// False if there are only ranks, or scores that follow from them.
    pub scored: bool,
    /// Each query's documents, best first.
    pub rankings: BTreeMap<QueryId, Vec<Entry>>,
}

impl Run {
    /// Orders scored documents as trec_eval does, and finds the ties.
    pub fn new(name: &str, scores: impl IntoIterator<Item = (QueryId, Vec<(DocId, f64)>)>) -> Self {
        let rank = |scored: Vec<(DocId, f64)>| {
            let mut entries: Vec<_> =
                scored.into_iter().map(|(doc, score)| Entry { doc, score: score + 0.0, tier: 0 }).collect();
            entries.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| b.doc.cmp(&a.doc)));
            entries
        };
        let filled = scores.into_iter().filter(|(_, scored)| !scored.is_empty());
        let mut rankings = filled.map(|(query, scored)| (query, rank(scored))).collect();
        ties::mark(&mut rankings);
        Self { name: name.to_owned(), scored: !rank_scores::restate_ranks(&rankings), rankings }
    }

    /// The run without the results whose id is their query's. BEIR drops them, since some of its
    /// collections hold the queries as documents.
    #[must_use]
    pub fn without_identical_ids(self) -> Self {
        let others = self.rankings.into_iter().map(|(query, entries)| {
            let others = entries
                .into_iter()
                .filter(|entry| *entry.doc != *query)
                .map(|entry| (entry.doc, entry.score))
                .collect();
            (query, others)
        });
        Self { scored: self.scored, ..Self::new(&self.name, others) }
    }

    /// A query's documents down to `depth`; none if the run does not answer it.
    pub fn top(&self, query: &str, depth: usize) -> &[Entry] {
        self.rankings.get(query).map_or(&[], |entries| &entries[..depth.min(entries.len())])
    }

    /// A hash of the queries, documents and scores.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for (query, entries) in &self.rankings {
            for entry in entries {
                fingerprint.add(&[query.as_bytes(), entry.doc.as_bytes(), &entry.score.to_le_bytes()]);
            }
        }
        fingerprint
    }
}

//! Runs: for each query, documents in the order a ranker gave them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ids::{self, DocId, Fingerprint, QueryId};
use super::{rank_scores, ties};
use crate::error::{Error, Result, quote};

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

/// A ranker's results. It is cheap to clone.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    /// What reports call it.
    pub name: String,
    /// False if there are only ranks, or scores that follow from them.
    pub(crate) scored: bool,
    pub(crate) rankings: Arc<BTreeMap<QueryId, Vec<Entry>>>,
}

impl Run {
    /// A run of these queries, documents and scores, in any order. A higher score is better.
    ///
    /// As in a file, it is an error if there are none, if an id is empty or too long, if a score is
    /// not finite, or if a query has a document twice.
    pub fn new(name: &str, results: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>, f64)>) -> Result<Self> {
        let in_run = |error: Error| error.at(format_args!("run {}", quote(name)));
        let mut scores = BTreeMap::<QueryId, Vec<(DocId, f64)>>::new();
        for (query, doc, score) in results {
            let (query, doc) = (query.as_ref(), doc.as_ref());
            ids::check(&[query, doc]).and_then(|()| check_finite("score", query, doc, score)).map_err(in_run)?;
            scores.entry(query.into()).or_default().push((doc.into(), score));
        }
        if scores.is_empty() {
            return Err(in_run(empty_run()));
        }
        for (query, scored) in &scores {
            if let Some(repeat) = Repeat::among(scored.iter().map(|(doc, _)| doc)) {
                return Err(in_run(repeat.error(query, "")));
            }
        }
        Ok(Self::sorted(name, scores))
    }

    /// Each query's documents, best first.
    pub fn rankings(&self) -> &BTreeMap<QueryId, Vec<Entry>> {
        &self.rankings
    }

    /// False if there are only ranks, or scores that follow from them.
    pub fn is_scored(&self) -> bool {
        self.scored
    }

    /// Orders documents as trec_eval does, and finds the ties. They must pass the checks of `new`.
    pub(crate) fn sorted(name: &str, scores: impl IntoIterator<Item = (QueryId, Vec<(DocId, f64)>)>) -> Self {
        let rank = |scored: Vec<(DocId, f64)>| {
            let mut entries: Vec<_> =
                scored.into_iter().map(|(doc, score)| Entry { doc, score: score + 0.0, tier: 0 }).collect();
            entries.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| b.doc.cmp(&a.doc)));
            entries
        };
        let filled = scores.into_iter().filter(|(_, scored)| !scored.is_empty());
        let mut rankings = filled.map(|(query, scored)| (query, rank(scored))).collect();
        ties::mark(&mut rankings);
        Self { name: name.to_owned(), scored: !rank_scores::restate_ranks(&rankings), rankings: Arc::new(rankings) }
    }

    /// The run without the results whose id is their query's. BEIR drops them, since some of its
    /// collections hold the queries as documents.
    #[must_use]
    pub fn without_identical_ids(self) -> Self {
        let others = Arc::unwrap_or_clone(self.rankings).into_iter().map(|(query, entries)| {
            let others = entries
                .into_iter()
                .filter(|entry| *entry.doc != *query)
                .map(|entry| (entry.doc, entry.score))
                .collect();
            (query, others)
        });
        Self { scored: self.scored, ..Self::sorted(&self.name, others) }
    }

    /// A query's documents down to `depth`; none if the run does not answer it.
    pub fn top(&self, query: &str, depth: usize) -> &[Entry] {
        self.rankings.get(query).map_or(&[], |entries| &entries[..depth.min(entries.len())])
    }

    /// A hash of the queries, documents and scores.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for (query, entries) in self.rankings.iter() {
            for entry in entries {
                fingerprint.add(&[query.as_bytes(), entry.doc.as_bytes(), &entry.score.to_le_bytes()]);
            }
        }
        fingerprint
    }
}

pub fn empty_run() -> Error {
    Error::input("the run is empty").advise("Check that the ranker wrote its results.")
}

/// Fails if a score or a grade is infinite or not a number.
pub fn check_finite(what: &str, query: &str, doc: &str, value: f64) -> Result<()> {
    if value.is_finite() {
        return Ok(());
    }
    Err(Error::input(format!("query {} gives document {} the {what} {value}", quote(query), quote(doc)))
        .advise(format!("Give it a finite {what}, or leave it out.")))
}

/// A document that a ranking holds twice, and its two positions.
pub struct Repeat<'a> {
    doc: &'a DocId,
    pub first: usize,
    pub again: usize,
}

impl<'a> Repeat<'a> {
    pub fn among(docs: impl ExactSizeIterator<Item = &'a DocId>) -> Option<Self> {
        let mut seen = foldhash::HashMap::with_capacity_and_hasher(docs.len(), Default::default());
        docs.enumerate().find_map(|(again, doc)| Some(Self { doc, first: seen.insert(doc, again)?, again }))
    }

    /// `places` ends the cause.
    pub fn error(&self, query: &str, places: &str) -> Error {
        Error::input(format!("query {} ranks document {} twice{places}", quote(query), quote(self.doc)))
            .advise("Keep one of the two. For passages of one document, keep the best.")
    }
}

//! Runs: for each query, documents in the order a ranker gave them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ids::{self, DocId, Fingerprint, QueryId};
use super::{Log, rank_scores, ties};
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
    /// The rankings that hold a document twice, as they were served.
    pub(crate) repeating: Arc<BTreeMap<QueryId, Vec<Entry>>>,
    /// What else its log says, if it is one.
    pub(crate) log: Option<Arc<Log>>,
}

impl Run {
    /// A run of these queries, documents and scores, in any order. A higher score is better.
    ///
    /// As in a file, it is an error if there are none, if an id is empty or too long, if a score is
    /// not finite, or if a query has a document twice.
    pub fn new(name: &str, results: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>, f64)>) -> Result<Self> {
        Self::with_repeats(name, results)?
            .refusing_repeats()
            .map_err(|error| error.at(format_args!("run {}", quote(name))))
    }

    /// As [`new`](Self::new), but a query may have a document twice. [`compare`](crate::compare()) and
    /// [`check`](crate::check) report that; everything else sees its first place only.
    pub fn with_repeats(
        name: &str,
        results: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>, f64)>,
    ) -> Result<Self> {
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
        Ok(Self::sorted(name, scores).with_repeats_set_aside())
    }

    /// The run, unless a query has a document twice.
    pub(crate) fn refusing_repeats(self) -> Result<Self> {
        for (query, entries) in self.repeating.iter() {
            if let Some(repeat) = Repeat::among(entries.iter().map(|entry| &entry.doc)) {
                return Err(repeat.error(query, ""));
            }
        }
        Ok(self)
    }

    /// The run under another name.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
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
        let sorted = scores.into_iter().map(|(query, mut scored)| {
            scored.sort_by(|a, b| (b.1 + 0.0).total_cmp(&(a.1 + 0.0)).then_with(|| b.0.cmp(&a.0)));
            (query, scored)
        });
        Self::in_order(name, sorted)
    }

    /// Takes lists whose scores do not rise, and leaves their ties in the order given.
    pub(crate) fn in_order(name: &str, lists: impl IntoIterator<Item = (QueryId, Vec<(DocId, f64)>)>) -> Self {
        let entry = |(doc, score): (DocId, f64)| Entry { doc, score: score + 0.0, tier: 0 };
        let filled = lists.into_iter().filter(|(_, scored)| !scored.is_empty());
        let mut rankings = filled.map(|(query, scored)| (query, scored.into_iter().map(entry).collect())).collect();
        ties::mark(&mut rankings);
        let scored = !rank_scores::restate_ranks(&rankings);
        Self { name: name.to_owned(), scored, rankings: Arc::new(rankings), repeating: Arc::default(), log: None }
    }

    /// The run without the results whose id is their query's. BEIR drops them, since some of its
    /// collections hold the queries as documents.
    #[must_use]
    pub fn without_identical_ids(self) -> Self {
        let others = self.rankings.keys().map(|query| {
            let others = self.served(query, usize::MAX).iter().filter(|entry| *entry.doc != **query);
            (query.clone(), others.map(|entry| (entry.doc.clone(), entry.score)).collect())
        });
        Self {
            scored: self.scored,
            log: self.log.clone(),
            ..Self::in_order(&self.name, others).with_repeats_set_aside()
        }
    }

    /// A query's documents down to `depth`; none if the run does not answer it.
    pub fn top(&self, query: &str, depth: usize) -> &[Entry] {
        self.rankings.get(query).map_or(&[], |entries| &entries[..depth.min(entries.len())])
    }

    /// Whether it is the other in all but name, scale or depth: they never order two documents differently.
    pub(crate) fn has_order_of(&self, other: &Self) -> bool {
        let (mut agreeing, mut opposing) = (0, 0);
        for (query, entries) in self.rankings.iter() {
            let tiers: foldhash::HashMap<_, _> =
                other.top(query, usize::MAX).iter().map(|entry| (&entry.doc, entry.tier)).collect();
            let shared: Vec<_> =
                entries.iter().filter_map(|entry| Some((entry.tier, *tiers.get(&entry.doc)?))).collect();
            for step in shared.windows(2).filter(|step| step[0].0 != step[1].0) {
                agreeing += usize::from(step[0].1 < step[1].1);
                opposing += usize::from(step[0].1 > step[1].1);
            }
        }
        (agreeing == 0) != (opposing == 0)
    }

    /// A hash of the queries, documents and scores.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for query in self.rankings.keys() {
            for entry in self.served(query, usize::MAX) {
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

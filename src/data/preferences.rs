//! Judgments of pairs: which of two documents is better for a query.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ids::{self, DocId, Fingerprint, QueryId};
use super::{Qrels, Topics};
use crate::error::{Error, Result, quote};

/// How often each document was preferred to another, by query. It is cheap to clone.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Preferences {
    /// The preferred document is the first of a pair.
    pub(crate) queries: Arc<BTreeMap<QueryId, BTreeMap<[DocId; 2], u32>>>,
}

impl Preferences {
    /// Judgments of a query, the document that was preferred, and the other. A pair may be judged many times, and either way.
    pub fn new<T: AsRef<str>>(judgments: impl IntoIterator<Item = [T; 3]>) -> Result<Self> {
        let mut preferences = Self::default();
        for [query, preferred, other] in judgments {
            preferences.insert(query.as_ref(), preferred.as_ref(), other.as_ref())?;
        }
        Ok(preferences)
    }

    pub(crate) fn insert(&mut self, query: &str, preferred: &str, other: &str) -> Result<()> {
        ids::check(&[query, preferred, other])?;
        if preferred == other {
            return Err(Error::input(format!("document {} is preferred to itself", quote(other)))
                .advise("Remove the row, or make it a tie."));
        }
        let pairs = Arc::make_mut(&mut self.queries).entry(query.into()).or_default();
        *pairs.entry([preferred.into(), other.into()]).or_default() += 1;
        Ok(())
    }

    /// A query that is named by its text gets the ids of the topics that have that text.
    pub(crate) fn named_by(self, topics: &Topics) -> Self {
        let (by_text, mut named) = (topics.by_text(), BTreeMap::<_, BTreeMap<_, u32>>::new());
        for (query, pairs) in self.queries.iter() {
            for id in by_text.named(topics, query) {
                let own = named.entry(id.clone()).or_default();
                pairs.iter().for_each(|(pair, times)| *own.entry(pair.clone()).or_default() += times);
            }
        }
        Self { queries: Arc::new(named) }
    }

    /// The documents that were compared, all with one grade.
    pub(crate) fn documents(&self) -> Qrels {
        let level = |pairs: &BTreeMap<[DocId; 2], u32>| pairs.keys().flatten().map(|doc| (doc.clone(), 0.0)).collect();
        Qrels { queries: Arc::new(self.queries.iter().map(|(query, pairs)| (query.clone(), level(pairs))).collect()) }
    }

    /// 1 if the first was preferred more often, -1 if the second was, and otherwise 0.
    pub(crate) fn majority(&self, query: &str, first: &DocId, second: &DocId) -> i8 {
        let times = |a: &DocId, b: &DocId| self.queries.get(query).and_then(|pairs| pairs.get(&[a.clone(), b.clone()]));
        times(first, second).cmp(&times(second, first)) as i8
    }

    /// A hash of the judgments.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for (query, pairs) in self.queries.iter() {
            for ([preferred, other], times) in pairs {
                fingerprint.add(&[query.as_bytes(), preferred.as_bytes(), other.as_bytes(), &times.to_le_bytes()]);
            }
        }
        fingerprint
    }
}

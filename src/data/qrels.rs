//! Relevance judgments.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use super::ids::{self, DocId, Fingerprint, QueryId};
use super::run::check_finite;
use super::topics::Topics;
use crate::error::{Error, Result, quote};

/// One query's judged documents and their grades.
pub type Grades = BTreeMap<DocId, f64>;

/// Relevance grades by query and document. A document without a grade is unjudged, not 0. It is cheap to clone.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Qrels {
    pub(crate) queries: Arc<BTreeMap<QueryId, Grades>>,
}

impl Qrels {
    /// Judgments of these queries, documents and grades.
    ///
    /// As in a file, it is an error if there are none, if an id is empty or too long, if a grade is
    /// not finite, or if a document has two.
    pub fn new(judgments: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>, f64)>) -> Result<Self> {
        let mut qrels = Self::default();
        for (query, doc, grade) in judgments {
            qrels.insert(query.as_ref(), doc.as_ref(), grade)?;
        }
        if qrels.queries.is_empty() {
            return Err(Error::input("there are no judgments").advise("Give some, or leave --qrels out."));
        }
        Ok(qrels)
    }

    /// Adds a judgment. An exact repeat is harmless.
    pub(crate) fn insert(&mut self, query: &str, doc: &str, grade: f64) -> Result<()> {
        ids::check(&[query, doc])?;
        check_finite("grade", query, doc, grade)?;
        match Arc::make_mut(&mut self.queries).entry(query.into()).or_default().insert(doc.into(), grade) {
            Some(earlier) if earlier != grade => Err(Self::two_grades(query, doc, [earlier, grade])),
            _ => Ok(()),
        }
    }

    pub(crate) fn two_grades(query: &str, doc: &str, [first, second]: [impl Display; 2]) -> Error {
        Error::input(format!("query {} grades document {} both {first} and {second}", quote(query), quote(doc)))
            .advise("Keep one grade for each document.")
    }

    /// These judgments and the others.
    pub(crate) fn with(mut self, other: &Self) -> Result<Self> {
        for (query, grades) in other.queries.iter() {
            grades.iter().try_for_each(|(doc, &grade)| self.insert(query, doc, grade))?;
        }
        Ok(self)
    }

    /// Judging tools name a query by its text. Such a query gets the ids of the topics that have that text.
    pub(crate) fn named_by(self, topics: &Topics) -> Result<Self> {
        if self.queries.keys().all(|query| topics.get(query).is_some()) {
            return Ok(self);
        }
        let (by_text, mut named) = (topics.by_text(), Self::default());
        for (query, grades) in self.queries.iter() {
            for id in by_text.named(topics, query) {
                grades.iter().try_for_each(|(doc, &grade)| named.insert(id, doc, grade))?;
            }
        }
        Ok(named)
    }

    /// The grades of each judged query.
    pub fn queries(&self) -> &BTreeMap<QueryId, Grades> {
        &self.queries
    }

    /// A document's grade, if it was judged for the query.
    pub fn grade(&self, query: &str, doc: &str) -> Option<f64> {
        self.queries.get(query)?.get(doc).copied()
    }

    /// A hash of the judgments.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for (query, grades) in self.queries.iter() {
            for (doc, grade) in grades {
                fingerprint.add(&[query.as_bytes(), doc.as_bytes(), &grade.to_le_bytes()]);
            }
        }
        fingerprint
    }
}

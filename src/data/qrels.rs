//! Relevance judgments.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ids::{self, DocId, Fingerprint, QueryId};
use super::run::check_finite;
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
            Some(earlier) if earlier != grade => Err(Error::input(format!(
                "query {} grades document {} both {earlier} and {grade}",
                quote(query),
                quote(doc)
            ))
            .advise("Keep one grade for each document.")),
            _ => Ok(()),
        }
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

//! Relevance judgments.

use std::collections::BTreeMap;

use super::ids::{DocId, Fingerprint, QueryId};

/// One query's judged documents and their grades.
pub type Grades = BTreeMap<DocId, f64>;

/// Relevance grades by query and document. A document without a grade is unjudged, not 0.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Qrels {
    /// The grades of each judged query.
    pub queries: BTreeMap<QueryId, Grades>,
}

impl Qrels {
    /// A document's grade, if it was judged for the query.
    pub fn grade(&self, query: &str, doc: &str) -> Option<f64> {
        self.queries.get(query)?.get(doc).copied()
    }

    /// A hash of the judgments.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for (query, grades) in &self.queries {
            for (doc, grade) in grades {
                fingerprint.add(&[query.as_bytes(), doc.as_bytes(), &grade.to_le_bytes()]);
            }
        }
        fingerprint
    }
}

//! Topics: the text of each query.

use std::collections::BTreeMap;

use super::ids::{self, Fingerprint, QueryId};
use super::record;
use crate::error::{Error, Result, quote};

/// The longest query, in bytes.
const TEXT_LIMIT: usize = 64 << 10;

/// The text of each query.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Topics {
    pub(crate) texts: BTreeMap<QueryId, String>,
    /// Old TREC topics write `051` where their judgments write `51`; both find the topic.
    pub(crate) padded: BTreeMap<QueryId, QueryId>,
}

impl Topics {
    /// A query's text.
    pub fn get(&self, id: &str) -> Option<&str> {
        self.texts.get(id).or_else(|| self.texts.get(self.padded.get(id)?)).map(String::as_str)
    }

    /// Every topic, in order of id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&QueryId, &str)> {
        self.texts.iter().map(|(id, text)| (id, text.as_str()))
    }

    /// A hash of the texts of these queries.
    pub fn fingerprint<'a>(&self, queries: impl IntoIterator<Item = &'a QueryId>) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for query in queries {
            self.get(query).into_iter().for_each(|text| fingerprint.add(&[query.as_bytes(), text.as_bytes()]));
        }
        fingerprint
    }

    /// Adds a topic. An exact repeat is harmless.
    pub fn insert(&mut self, id: &str, text: &str) -> Result<()> {
        ids::check_lengths(&[id])?;
        if text.len() > TEXT_LIMIT {
            return Err(Error::new(format!("query {} is over the limit of 64 KiB", quote(id)))
                .advise("Check that the file holds topics, not documents."));
        }
        let text = record::collapse(text);
        match self.texts.insert(id.into(), text.clone()) {
            Some(earlier) if earlier != text => {
                Err(Error::new(format!("query {} has two texts: {} and {}", quote(id), quote(&earlier), quote(&text)))
                    .advise("Keep one text for each query."))
            }
            _ => Ok(()),
        }
    }
}

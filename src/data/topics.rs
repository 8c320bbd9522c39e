//! Topics: the text of each query.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::ids::{self, Fingerprint, QueryId};
use super::record::{self, Record};
use crate::error::{Error, Result, quote};

/// The longest query, in bytes.
const TEXT_LIMIT: usize = 64 << 10;

/// The text of each query, and any other fields that it has. It is cheap to clone.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Topics {
    texts: Arc<BTreeMap<QueryId, String>>,
    fields: Arc<BTreeMap<QueryId, Record>>,
    /// Old TREC topics write `051` where their judgments write `51`; both find the topic.
    aliases: Arc<BTreeMap<QueryId, QueryId>>,
}

/// Finds topics by their text.
#[derive(Default)]
pub struct ByText<'a> {
    exact: foldhash::HashMap<&'a str, Vec<&'a QueryId>>,
    loosely: foldhash::HashMap<String, Vec<&'a QueryId>>,
}

fn loose(text: &str) -> String {
    Vec::from_iter(text.to_lowercase().split_whitespace()).join(" ")
}

impl<'a> ByText<'a> {
    /// The ids that a judged query stands for: those of the topics with that text, unless it is a topic's id or no topic's text.
    pub fn named<'q>(&'q self, topics: &Topics, query: &'q QueryId) -> Vec<&'q QueryId> {
        match self.ids(query) {
            ids @ [_, ..] if topics.get(query).is_none() => ids.to_vec(),
            _ => vec![query],
        }
    }

    /// The topics with this text or, if there are none, with it in another letter case or with other spaces.
    pub fn ids(&self, text: &str) -> &[&'a QueryId] {
        let text = record::collapse(text);
        self.exact.get(&text[..]).or_else(|| self.loosely.get(&loose(&text))).map_or(&[], Vec::as_slice)
    }
}

impl Topics {
    /// Topics of these ids and texts.
    ///
    /// As in a file, it is an error if there are none, if an id or a text is too long, or if a query has two texts.
    pub fn new(queries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Result<Self> {
        let mut topics = Self::default();
        for (id, text) in queries {
            topics.insert(id.as_ref(), text.as_ref())?;
        }
        if topics.texts.is_empty() {
            return Err(Error::input("there are no topics").advise("Give each query's id and text."));
        }
        Ok(topics)
    }

    /// Gives a topic a field, which a rule reads as `query.NAME`.
    pub fn set_field(&mut self, id: &str, name: &str, value: impl Into<Value>) -> Result<()> {
        if !self.texts.contains_key(id) {
            return Err(Error::unknown("query", id, self.texts.keys().map(|id| &**id)));
        }
        Arc::make_mut(&mut self.fields).entry(id.into()).or_default().insert(name.to_owned(), value.into());
        Ok(())
    }

    /// A query's fields, other than its id and text.
    pub fn fields(&self, id: &str) -> Option<&Record> {
        self.fields.get(id)
    }

    /// Adds the other topics that are `wanted`. A query that both have keeps its fields.
    pub(crate) fn merge(&mut self, other: &Self, wanted: impl Fn(&str) -> bool) -> Result<()> {
        other.iter().filter(|(id, _)| wanted(id)).try_for_each(|(id, text)| self.insert(id, text))?;
        for (id, fields) in other.with_fields().filter(|(id, _)| wanted(id)) {
            Arc::make_mut(&mut self.fields).entry(id.clone()).or_insert_with(|| fields.clone());
        }
        Ok(())
    }

    /// These, and one without a text for each other query of the runs.
    pub(crate) fn including(mut self, runs: &[super::Run]) -> Result<Self> {
        for query in runs.iter().flat_map(|run| run.rankings.keys()) {
            if self.get(query).is_none() {
                self.insert(query, "")?;
            }
        }
        Ok(self)
    }

    /// Every topic that has fields, with them.
    pub(crate) fn with_fields(&self) -> impl Iterator<Item = (&QueryId, &Record)> {
        self.fields.iter()
    }

    pub(crate) fn add_alias(&mut self, alias: &str, id: &str) {
        Arc::make_mut(&mut self.aliases).insert(alias.into(), id.into());
    }

    /// A query's text.
    pub fn get(&self, id: &str) -> Option<&str> {
        self.texts.get(id).or_else(|| self.texts.get(self.aliases.get(id)?)).map(String::as_str)
    }

    /// Whether nearly all are queries of the run.
    pub(crate) fn select_from(&self, run: &super::Run) -> bool {
        10 * run.rankings.keys().filter(|query| self.get(query).is_some()).count() > 9 * self.texts.len()
    }

    pub(crate) fn by_text(&self) -> ByText<'_> {
        let mut found = ByText::default();
        for (id, text) in self.iter() {
            found.exact.entry(text).or_default().push(id);
            found.loosely.entry(loose(text)).or_default().push(id);
        }
        found
    }

    /// Every topic, in order of id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&QueryId, &str)> {
        self.texts.iter().map(|(id, text)| (id, text.as_str()))
    }

    /// A hash of the texts of these queries.
    pub fn fingerprint<'a>(&self, queries: impl IntoIterator<Item = &'a QueryId>) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for query in queries {
            if let Some(text) = self.get(query) {
                fingerprint.add(&[query.as_bytes(), text.as_bytes()]);
            }
        }
        fingerprint
    }

    /// Adds a topic. An exact repeat is harmless.
    pub fn insert(&mut self, id: &str, text: &str) -> Result<()> {
        ids::check(&[id])?;
        if text.len() > TEXT_LIMIT {
            return Err(Error::input(format!("query {} is over the limit of 64 KiB", quote(id)))
                .advise("Check that the file holds topics, not documents."));
        }
        let text = record::collapse(text);
        match Arc::make_mut(&mut self.texts).insert(id.into(), text.clone()) {
            Some(earlier) if earlier != text => Err(Error::input(format!(
                "query {} has two texts: {} and {}",
                quote(id),
                quote(&earlier),
                quote(&text)
            ))
            .advise("Keep one text for each query.")),
            _ => Ok(()),
        }
    }
}

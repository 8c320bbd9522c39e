//! A document: an id, a text and other fields.

use serde_json::Value;

use super::ids::{DocId, Fingerprint};
use super::record::{self, Record};

/// A document of the collection.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Document {
    /// Its id.
    pub id: DocId,
    /// Its title, if it has one, and its text.
    pub text: String,
    /// Its other fields, the title among them.
    pub metadata: Record,
}

impl Document {
    /// A document without other fields.
    pub fn new(id: &str, text: impl Into<String>) -> Self {
        Self { id: id.into(), text: text.into(), metadata: Record::new() }
    }

    /// The document with a further field, which a rule reads as `meta.NAME` or with `in NAME`.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.metadata.insert(name.to_owned(), value.into());
        self
    }

    /// A field, by a name in any case. `a.b` is the field `b` inside `a`, and BEIR's `metadata` object
    /// need not be named.
    pub fn field(&self, name: &str) -> Option<&Value> {
        record::field(&self.metadata, name)
    }

    /// Its text without the title that it starts with.
    pub(crate) fn body(&self) -> &str {
        let title = self.field("title").and_then(Value::as_str).unwrap_or_default();
        self.text.strip_prefix(title).unwrap_or(&self.text).trim_start()
    }

    /// A hash of all that it says. A number and its digits are the same, and so are a blank field and
    /// none, so the form of the file does not show.
    pub fn fingerprint(&self) -> Fingerprint {
        record::fingerprint(&[&self.id, &self.text], &self.metadata)
    }
}

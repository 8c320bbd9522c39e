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
    /// A metadata field, by a name in any case. `a.b` is the field `b` inside `a`, and BEIR's
    /// `metadata` object need not be named.
    pub fn field(&self, name: &str) -> Option<&Value> {
        fn find<'a>(record: &'a Record, name: &str) -> Option<&'a Value> {
            let alike = || record.iter().find(|(key, _)| record::same_name(key, name)).map(|(_, value)| value);
            record.get(name).or_else(alike).or_else(|| {
                let (outer, inner) = name.split_once('.')?;
                find(find(record, outer)?.as_object()?, inner)
            })
        }
        find(&self.metadata, name)
            .or_else(|| find(self.metadata.get("metadata")?.as_object()?, name))
            .filter(|value| !value.is_null())
    }

    /// A hash of all that it says. A number and its digits are the same, and so are a blank field and
    /// none, so the form of the file does not show.
    pub fn fingerprint(&self) -> Fingerprint {
        let filled = self.metadata.iter().filter(|(_, value)| !value.is_null() && *value != "");
        let mut metadata: Vec<_> = filled.map(|(name, value)| (name, record::text(value))).collect();
        metadata.sort();
        let mut parts = vec![self.id.as_bytes(), self.text.as_bytes()];
        parts.extend(metadata.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]));
        let mut fingerprint = Fingerprint::default();
        fingerprint.add(&parts);
        fingerprint
    }
}

//! Named fields, as a row of a table or a JSON object has them.

use std::borrow::Cow;

use serde_json::Value;

use super::ids::Fingerprint;

/// A row of a table or a JSON object.
pub type Record = serde_json::Map<String, Value>;

/// Whether two field names differ only in case, spaces, hyphens and underscores.
pub fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes()
            .filter(|byte| !b" _-".contains(byte) && !byte.is_ascii_control())
            .map(|byte| byte.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

/// A string as it is, and any other value as JSON writes it.
pub fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(other.to_string()),
    }
}

/// Text with each run of white space made one space.
pub fn collapse(text: &str) -> String {
    text.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}

/// A field by a name in any case. `a.b` is the field `b` inside `a`, and `a.0` is the first item of a list.
pub fn at_path<'a>(record: &'a Record, name: &str) -> Option<&'a Value> {
    fn inside<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
        let Some(items) = value.as_array() else { return at_path(value.as_object()?, path) };
        let item = |number: &str| items.get(number.parse::<usize>().ok()?);
        path.split_once('.').map_or_else(|| item(path), |(number, rest)| inside(item(number)?, rest))
    }
    let alike = || record.iter().find(|(key, _)| same_name(key, name)).map(|(_, value)| value);
    record.get(name).or_else(alike).or_else(|| {
        let (outer, inner) = name.split_once('.')?;
        // What is inside null is null.
        at_path(record, outer).and_then(|outer| if outer.is_null() { Some(outer) } else { inside(outer, inner) })
    })
}

/// Such a field, unless it is null. BEIR's `metadata` object need not be named.
pub fn field<'a>(record: &'a Record, name: &str) -> Option<&'a Value> {
    at_path(record, name)
        .or_else(|| at_path(record.get("metadata")?.as_object()?, name))
        .filter(|value| !value.is_null())
}

/// A hash of these leading parts and of the fields that are not blank, each as its text.
pub fn fingerprint(leading: &[&str], record: &Record) -> Fingerprint {
    let filled = record.iter().filter(|(_, value)| !value.is_null() && *value != "");
    let mut fields: Vec<_> = filled.map(|(name, value)| (name, text(value))).collect();
    fields.sort();
    let mut parts: Vec<_> = leading.iter().map(|part| part.as_bytes()).collect();
    parts.extend(fields.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]));
    let mut fingerprint = Fingerprint::default();
    fingerprint.add(&parts);
    fingerprint
}

/// Whose field a rule reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Document,
    Query,
}

impl Owner {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Document => "document",
            Self::Query => "query",
        }
    }

    /// What stands before a field's name in a rule.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Document => "meta.",
            Self::Query => "query.",
        }
    }
}

//! Named fields, as a row of a table or a JSON object has them.

use std::borrow::Cow;

use serde_json::Value;

/// A row of a table or a JSON object.
pub type Record = serde_json::Map<String, Value>;

/// Whether two field names differ only in case, spaces, hyphens and underscores.
pub fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b" _-".contains(byte)).map(|byte| byte.to_ascii_lowercase())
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

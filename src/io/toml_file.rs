//! Parses the TOML that users write, with errors that name the line and the nearest valid key.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// Parses `text`, which came from `path`.
pub fn parse<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let message = error.message().trim();
        // serde words these as: unknown field `x`, expected one of `a`, `b`.
        let mut names = message.split('`').skip(1).step_by(2);
        let cause = match (message.split(" `").next(), names.next()) {
            (Some("unknown field"), Some(name)) => Error::unknown("key", name, names),
            (Some("unknown variant"), Some(name)) => Error::unknown("value", name, names),
            _ => Error::input(message.to_owned()).advise("The file is TOML: text needs quotes, as in key = \"text\"."),
        };
        cause.at_line(path, line_of(text, error.span().map_or(0, |span| span.start)))
    })
}

/// The number of the line that holds this byte.
pub fn line_of(text: &str, offset: usize) -> u64 {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u64
}

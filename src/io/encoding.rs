//! The encoding of text files, where the user names one.

use std::str::FromStr;

use crate::error::{Error, Result, quote};

/// How a file's bytes stand for text. The default is UTF-8, or UTF-16 with its byte-order mark.
///
/// It parses from a label of the WHATWG Encoding Standard, such as `windows-1252` or `shift_jis`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Encoding(pub(super) Option<&'static encoding_rs::Encoding>);

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(label: &str) -> Result<Self> {
        // Python writes `latin-1` and `utf_16_le`, where the standard has `latin1` and `utf-16le`.
        let spellings = [label.to_owned(), label.replace('_', "-"), label.replace(['-', '_'], "")];
        let found =
            spellings.iter().find_map(|label| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()));
        let found = found.ok_or_else(|| {
            Error::usage(format!("unknown encoding {}", quote(label)))
                .advise("Give a name such as windows-1252, iso-8859-2, shift_jis or utf-16le.")
        })?;
        Ok(Self(Some(found).filter(|&found| found != encoding_rs::UTF_8)))
    }
}

//! Identifiers of queries, documents and whole inputs.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::{Error, Result, quote};

/// The longest id, in bytes.
pub const ID_LIMIT: usize = 4096;

/// Fails if one of these ids is empty or over the limit.
pub fn check(ids: &[&str]) -> Result<()> {
    for id in ids {
        if id.is_empty() {
            return Err(Error::input("an id is empty").advise("Give every query and document an id."));
        }
        if id.len() > ID_LIMIT {
            return Err(Error::input(format!("the id {} is over the limit of 4,096 bytes", quote(id)))
                .advise("Check that the ids and the texts are not exchanged."));
        }
    }
    Ok(())
}

macro_rules! identifier {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(CompactString);

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.into())
            }
        }

        impl Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

identifier! {
    /// A query's id: an opaque string, so `007` is not `7`.
    QueryId
}
identifier! {
    /// A document's id: an opaque string, ordered bytewise.
    DocId
}

/// A hash of what an input says, whatever its form or the order of its entries.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fingerprint(pub(crate) u64);

impl Fingerprint {
    /// Adds one entry, made of these parts.
    pub(crate) fn add(&mut self, parts: &[&[u8]]) {
        let entry = parts.iter().fold(0, |seed, part| xxh3_64_with_seed(part, seed));
        self.0 = self.0.wrapping_add(entry);
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

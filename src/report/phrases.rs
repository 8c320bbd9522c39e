//! The parts of results that are kinds in Rust and words in JSON.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::explain::methods::Note;
use crate::fidelity::{FOLDS, NoFidelity};
use crate::pairs::Lack;
use crate::pairs::reason::Reason;

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "needs {}", self.wanted())
    }
}

impl fmt::Display for NoFidelity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooFewQueries(count) => {
                write!(f, "holding out queries needs {FOLDS} and the run has {count}; try --protocol disjoint")
            }
            Self::TooShallow => f.write_str("no query has enough test pairs; the run is too shallow for this protocol"),
        }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Idf(idf) => write!(f, "idf {idf:.2}"),
            Self::Rarity(idf) => write!(f, "idf {idf:.1}"),
            Self::IdfRange(low, high) => write!(f, "idf {low:.1} to {high:.1}"),
            Self::Covered(share) => write!(f, "{share:.3} of pairs covered"),
            Self::InQuery => f.write_str("in the query"),
            Self::Added => f.write_str("added"),
            Self::AnsweredBy(window) => f.write_str(window),
            Self::Unanswered => f.write_str("nothing answers it"),
            Self::Needed => f.write_str("the fit needs it"),
            Self::AspectOf { doc, is_new } => write!(f, "in {doc}{}", if *is_new { ", new at its rank" } else { "" }),
            Self::HeldBy([top, bottom]) => {
                write!(f, "in {} of the top {} and {} of the bottom {}", top[0], top[1], bottom[0], bottom[1])
            }
        }
    }
}

macro_rules! serialise_as_words {
    ($($kind:ty),*) => {$(
        impl Serialize for $kind {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    )*};
}

serialise_as_words!(Lack, NoFidelity, Note, Reason);

//! When two numbers count as the same.

use serde::{Deserialize, Serialize};

/// Reals this close are equal.
pub const EPSILON: f64 = 1e-9;

/// How exactly an axiom's conditions must hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// Within a 10% margin, which applies to many more pairs.
    #[default]
    Relaxed,
    /// Exactly, as exir's analyser counts words.
    Strict,
}

impl Form {
    pub(crate) fn margin(self) -> Margin {
        match self {
            Self::Relaxed => Margin::SIMILAR,
            Self::Strict => Margin::EQUAL,
        }
    }

    /// Its name, as the option takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Relaxed => "relaxed",
            Self::Strict => "strict",
        }
    }
}

/// How far apart two numbers may be: a share of the larger, plus a fixed amount.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Margin {
    pub relative: f64,
    pub absolute: f64,
}

impl Margin {
    pub const EQUAL: Self = Self { relative: 0.0, absolute: 0.0 };
    pub const SIMILAR: Self = Self { relative: 0.1, absolute: 0.0 };

    #[inline]
    pub fn holds(self, x: f64, y: f64) -> bool {
        // Infinity is close to itself alone.
        let slack = self.relative * x.abs().max(y.abs()).min(f64::MAX) + self.absolute + EPSILON;
        (x == y) | ((x - y).abs() <= slack)
    }
}

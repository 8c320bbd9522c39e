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
    /// The share of the larger.
    pub relative: f64,
    /// The fixed amount.
    pub absolute: f64,
}

impl std::str::FromStr for Margin {
    type Err = &'static str;

    /// A share such as `10%` or `0.1`, or a whole number.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text.strip_suffix('%').map(str::parse::<f64>), text.parse::<u32>(), text.parse::<f64>()) {
            (Some(Ok(percent @ 0.0..=100.0)), ..) => Ok(Self { relative: percent / 100.0, absolute: 0.0 }),
            (_, Ok(tokens), _) => Ok(Self { relative: 0.0, absolute: tokens.into() }),
            (.., Ok(relative @ 0.0..1.0)) => Ok(Self { relative, absolute: 0.0 }),
            _ => Err("expected a share such as 10%, or a number of tokens such as 10"),
        }
    }
}

impl Margin {
    /// No margin.
    pub const EQUAL: Self = Self { relative: 0.0, absolute: 0.0 };
    /// 10% of the larger.
    pub const SIMILAR: Self = Self { relative: 0.1, absolute: 0.0 };

    #[inline]
    pub(crate) fn holds(self, x: f64, y: f64) -> bool {
        // Infinity is close to itself alone.
        let slack = self.relative * x.abs().max(y.abs()).min(f64::MAX) + self.absolute + EPSILON;
        (x == y) | ((x - y).abs() <= slack)
    }
}

/// Something that an axiom has in each form.
#[derive(Debug, Clone, PartialEq)]
pub struct ByForm<T> {
    pub relaxed: T,
    pub strict: T,
}

impl<T> ByForm<T> {
    pub fn of(&self, form: Form) -> &T {
        match form {
            Form::Relaxed => &self.relaxed,
            Form::Strict => &self.strict,
        }
    }

    pub fn both(&self) -> [&T; 2] {
        [&self.relaxed, &self.strict]
    }
}

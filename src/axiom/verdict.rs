//! What an axiom says about a pair.

use std::fmt;
use std::ops::Neg;

/// An axiom's answer for an ordered pair of documents.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Verdict {
    /// It applies, and prefers neither.
    Indifferent = 0,
    /// It prefers the first document.
    First = 1,
    /// It prefers the second.
    Second = 2,
    /// Its condition does not hold.
    NotApplicable = 3,
}

impl Verdict {
    /// The verdict of an axiom that applies, from whether each document wins.
    #[inline]
    pub fn of(first: bool, second: bool) -> Self {
        match (first, second) {
            (true, false) => Self::First,
            (false, true) => Self::Second,
            _ => Self::Indifferent,
        }
    }

    /// The verdict of a pattern, which applies only where it has a winner.
    #[inline]
    pub fn of_pattern(first: bool, second: bool) -> Self {
        if first || second { Self::of(first, second) } else { Self::NotApplicable }
    }

    /// 1, -1, or 0 for both kinds of silence.
    #[inline]
    pub fn sign(self) -> i8 {
        i8::from(self == Self::First) - i8::from(self == Self::Second)
    }
}

impl Neg for Verdict {
    type Output = Self;

    fn neg(self) -> Self {
        match self {
            Self::First => Self::Second,
            Self::Second => Self::First,
            silent => silent,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["0", "+1", "-1", "NA"][*self as usize])
    }
}

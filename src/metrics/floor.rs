//! The lowest value that a user accepts.

use serde::Serialize;

/// A floor and the value that met it or did not.
#[derive(Debug, Clone, Serialize)]
pub struct Floor {
    /// The axiom or the measure.
    pub name: String,
    /// The lowest acceptable value.
    pub floor: f64,
    /// The measured one.
    pub value: f64,
    /// Whether that is enough.
    pub passed: bool,
}

impl Floor {
    pub(crate) fn new(name: &str, floor: f64, value: f64) -> Self {
        Self { name: name.to_owned(), floor, value, passed: value >= floor - 1e-12 }
    }
}

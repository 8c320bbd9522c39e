//! The lowest value that a user accepts.

use serde::Serialize;

/// A floor and the value that met it or did not.
#[derive(Debug, Clone, Serialize)]
pub struct Floor {
    pub name: String,
    pub floor: f64,
    pub value: f64,
    pub passed: bool,
}

impl Floor {
    pub fn new(name: &str, floor: f64, value: f64) -> Self {
        Self { name: name.to_owned(), floor, value, passed: value >= floor - 1e-12 }
    }

    /// Says that it was not met.
    pub fn breach(&self) -> String {
        format!("{} is {:.3}, below its floor of {}.", self.name, self.value, self.floor)
    }
}

//! How large a change must be to fail a release.

use serde::Serialize;

use crate::data::same_name;
use crate::error::{Error, Result, check_range};

/// The limits of the checks that need no axiom. Each is a share, from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Thresholds {
    /// A query is upended if its overlap falls below this.
    pub upended: f64,
    /// A few queries can change a lot under any change; this share of them, and at least two, cannot.
    pub many: f64,
    /// The lowest mean overlap. Retuning and lower precision stay above 0.9.
    pub overlap: f64,
    /// The share of results that may not go missing, nor leave the list from its upper half.
    pub missing: f64,
    /// The share of the collection that may not be deleted at once.
    pub deleted: f64,
    /// The rise in repeated results on the first page that fails. Healthy runs have a few.
    pub duplicates: f64,
    /// The least difference in gain that a judge is believed on. It marks down rankers better than itself.
    pub judge: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { upended: 0.5, many: 0.05, overlap: 0.85, missing: 0.05, deleted: 0.1, duplicates: 0.05, judge: 0.08 }
    }
}

impl Thresholds {
    fn by_name(&mut self) -> [(&'static str, &mut f64); 7] {
        let Self { upended, many, overlap, missing, deleted, duplicates, judge } = self;
        [
            ("upended", upended),
            ("many", many),
            ("overlap", overlap),
            ("missing", missing),
            ("deleted", deleted),
            ("duplicates", duplicates),
            ("judge", judge),
        ]
    }

    /// Sets the threshold of this name.
    pub fn set(&mut self, name: &str, value: f64) -> Result<()> {
        let names = self.by_name().map(|(name, _)| name);
        let found = self.by_name().into_iter().find(|(known, _)| same_name(known, name));
        *found.ok_or_else(|| Error::unknown("threshold", name, names).about(name))?.1 = value;
        Ok(())
    }

    pub(super) fn validate(mut self) -> Result<()> {
        self.by_name().into_iter().try_for_each(|(_, value)| check_range("threshold", *value, 0.0..=1.0))
    }

    /// Other chunks give other scores under the same ranker, so twice the movement is let pass.
    pub(super) fn for_other_chunks(self) -> Self {
        Self { many: 2.0 * self.many, missing: 2.0 * self.missing, overlap: 2.0 * self.overlap - 1.0, ..self }
    }

    /// Whether this many queries are many, out of all.
    pub(super) fn are_many(&self, queries: usize, all: usize) -> bool {
        queries >= 2 && queries as f64 >= self.many * all as f64
    }
}

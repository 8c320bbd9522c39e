//! Changes that were meant: one query each, and what it now returns.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::check::Check;
use crate::compare::FIRST_PAGE;
use crate::data::{DocId, QueryId, Run};
use crate::error::{Error, Result};
use crate::io::json;
use crate::io::source::Lines;

const VERSION: u64 = 1;

/// A change to one query. It is a line of JSON in a file of accepted changes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AcceptedChange {
    /// Of this layout.
    pub version: u64,
    /// The query's id.
    pub query: QueryId,
    /// Its text, for the reader.
    #[serde(default)]
    pub text: String,
    /// The checks that find something in it.
    pub checks: Vec<String>,
    /// The candidate's first page.
    pub results: Vec<DocId>,
}

impl AcceptedChange {
    pub(super) fn new(query: &QueryId, text: &str, found: &[Check], candidate: &Run) -> Self {
        Self {
            version: VERSION,
            query: query.clone(),
            text: text.to_owned(),
            checks: found.iter().map(|check| check.id().to_owned()).collect(),
            results: candidate.served(query, FIRST_PAGE).iter().map(|entry| entry.doc.clone()).collect(),
        }
    }

    /// Reads a file of them. Blank lines and those that start with `#` are left out.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let (mut lines, mut changes) = (Lines::open(path)?, Vec::new());
        while let Some((number, line)) = lines.next_line()? {
            if !line.trim().is_empty() && !line.trim_start().starts_with('#') {
                changes.push(Self::parse(line).map_err(|error| error.at_line(path, number))?);
            }
        }
        Ok(changes)
    }

    /// Reads one line of such a file.
    pub fn parse(line: &str) -> Result<Self> {
        let broken = |error| json::broken(&error).advise("Copy each line whole, as `exir check` prints it.");
        let value: serde_json::Value = serde_json::from_str(line).map_err(broken)?;
        if let Some(version) = value.get("version").filter(|version| **version != VERSION) {
            return Err(Error::input(format!("the line has version {version}, and this exir reads version {VERSION}"))
                .advise("Upgrade exir."));
        }
        serde_json::from_str(line).map_err(broken)
    }

    /// The line that stands for it in such a file.
    pub fn line(&self) -> String {
        json::inert(self, "#")
    }

    /// Whether the candidate's first page is still this one, ties aside, and no other check finds anything.
    pub(super) fn covers(&self, found: &[Check], candidate: &Run) -> bool {
        let list = candidate.served(&self.query, usize::MAX);
        let in_place =
            |(at, doc): (usize, &DocId)| list.iter().any(|entry| entry.doc == *doc && entry.tier == list[at].tier);
        self.results.len() == list.len().min(FIRST_PAGE)
            && self.results.iter().enumerate().all(in_place)
            && found.iter().all(|check| self.checks.iter().any(|accepted| accepted == check.id()))
    }
}

//! How often a regular expression matches a text or a field.

use regex::Regex;

use crate::axiom::{Candidates, QueryMatch};
use crate::data::record::{self, Owner};
use crate::error::{Error, Result, quote};

/// `text matches '\d+'`, `query matches 'how many'`, or the same of `meta.title` or `query.intent`.
#[derive(Debug, Clone)]
pub struct Pattern {
    pub owner: Owner,
    /// `None` for its own text.
    pub field: Option<String>,
    pub regex: Regex,
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        (self.owner, &self.field, self.regex.as_str()) == (other.owner, &other.field, other.regex.as_str())
    }
}

impl Pattern {
    /// What is matched and the pattern, if the text has that form.
    pub fn split(text: &str) -> Option<(&str, &str)> {
        let (subject, quoted) = text.split_once(" matches ").filter(|(subject, _)| !subject.contains(" is "))?;
        let unquoted = |mark| quoted.trim().strip_prefix(mark)?.strip_suffix(mark);
        Some((subject.trim(), unquoted('\'').or_else(|| unquoted('"'))?))
    }

    pub fn new(subject: &str, pattern: &str) -> Result<Self> {
        let of_field = |owner: Owner| Some((owner, Some(subject.strip_prefix(owner.prefix())?.to_owned())));
        let (owner, field) = match subject {
            "text" => (Owner::Document, None),
            "query" | "query.text" => (Owner::Query, None),
            _ => of_field(Owner::Document).or_else(|| of_field(Owner::Query)).ok_or_else(|| {
                Error::input(format!("a pattern cannot be matched against {}", quote(subject)))
                    .advise("Write `text`, `query`, `meta.NAME` or `query.NAME` before `matches`.")
            })?,
        };
        if pattern.contains('\u{8}') {
            return Err(Error::input("the pattern holds a backspace, which is what \\b means in TOML's double quotes")
                .advise("Put the rule in single quotes, and the pattern in double ones."));
        }
        let regex = Regex::new(pattern).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::input(format!("the pattern {} cannot be read: {cause}", quote(pattern)))
                .advise("Write a regular expression, without look-around or back-references.")
        })?;
        Ok(Self { owner, field, regex })
    }

    /// For each candidate; NaN where the field is missing.
    pub fn counts(&self, candidates: &Candidates) -> Vec<f64> {
        let count = |text: &str| self.regex.find_iter(text).filter(|found| !found.is_empty()).count() as f64;
        let in_field = |value: Option<&serde_json::Value>| value.map_or(f64::NAN, |value| count(&record::text(value)));
        let of_document = |document: &QueryMatch| match &self.field {
            Some(name) => in_field(document.field(name)),
            None => count(&document.passage.document.text),
        };
        let (query, documents) = (&candidates.query, &candidates.documents);
        match (self.owner, &self.field) {
            (Owner::Document, _) => documents.iter().map(of_document).collect(),
            (Owner::Query, Some(name)) => vec![in_field(record::field(&query.fields, name)); documents.len()],
            (Owner::Query, None) => vec![count(&query.text); documents.len()],
        }
    }
}

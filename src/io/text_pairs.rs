//! A table of queries, each with two texts to compare.

use std::path::Path;

use super::records::{Cells, Shape};
use super::roles::Role;
use super::source::Source;
use super::table::Table;
use crate::data::{Record, record};
use crate::error::{Error, Result, quote};

const QUERY: Role = Role::new("query", &[&["query"], &["question", "title"]]);
const FIRST: Role = Role::new("first text", &[&["text1", "text_a", "first", "d1", "doc1", "preferred", "edited"]]);
const SECOND: Role = Role::new("second text", &[&["text2", "text_b", "second", "d2", "doc2", "other", "original"]]);
const PROBE: Role = Role::new("probe", &[&["probe"]]);

/// A query with two texts to compare.
#[derive(Debug, Clone)]
pub struct TextPair {
    /// The query's text.
    pub query: String,
    /// The text that has more of some property, or was edited.
    pub first: String,
    /// The other.
    pub second: String,
    /// The probe that it belongs to, if it names one.
    pub probe: Option<String>,
}

impl TextPair {
    /// Reads a table with the fields `query`, `text1` and `text2`, and perhaps `probe`.
    pub fn read_all(path: &Path, encoding: super::Encoding) -> Result<Vec<Self>> {
        let Shape::Records(records) =
            Shape::of(Source::open(path, encoding)?, path, Cells::Texts, &[QUERY, FIRST, SECOND])
        else {
            return Err(Error::input("no header names the query and the two texts")
                .advise("Give CSV, TSV, JSON Lines or Parquet with the fields query, text1 and text2.")
                .in_file(path));
        };
        let mut pairs = Vec::new();
        records.read(&mut |_, record| Self::of_record(&record).map(|pair| pairs.push(pair)))?;
        if pairs.is_empty() {
            return Err(Error::input("the table holds no pairs")
                .advise("Check that it is the right file.")
                .in_file(path));
        }
        Ok(pairs)
    }

    /// The same, from a table in memory.
    pub fn of_table(table: &dyn Table) -> Result<Vec<Self>> {
        let mut pairs = Vec::new();
        table.each("the pairs", |row| Self::of_record(&table.record(row)).map(|pair| pairs.push(pair)))?;
        Ok(pairs)
    }

    fn of_record(record: &Record) -> Result<Self> {
        let text =
            |role: Role| match role.require(record)? {
                (_, value) if value.is_string() || value.is_number() => Ok(record::text(value).into_owned()),
                (name, _) => Err(Error::input(format!("the field {} holds no text", quote(name)))
                    .advise("Fill it, or remove the row.")),
            };
        let probe = PROBE.find(record)?.map(|_| text(PROBE)).transpose()?;
        Ok(Self { query: text(QUERY)?, first: text(FIRST)?, second: text(SECOND)?, probe })
    }
}

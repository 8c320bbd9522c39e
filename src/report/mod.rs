//! Formats results. Nothing here computes a figure that the JSON does not hold.

pub mod catalog;
mod csv;
mod diagnosis;
pub mod markdown;
pub mod page;
pub mod terminal;
pub mod verdicts;

use std::io::Write;

use serde::{Deserialize, Serialize};

pub use diagnosis::left_out;
use page::{Page, Table};

use crate::error::{Error, Result};

/// A form that a result can be written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// For a terminal, with ANSI styles.
    Text,
    /// Everything, for programs.
    Json,
    /// The main table.
    Csv,
    /// For a pull request or a notebook.
    Markdown,
}

/// A result that can be shown.
pub trait Report: Serialize {
    /// What a person reads.
    fn page(&self) -> Page;

    /// The main table, with every digit.
    fn table(&self) -> Table;
}

/// Writes a report. Text is laid out for `width` columns.
pub fn write(report: &impl Report, format: Format, width: usize, out: &mut dyn Write) -> Result<()> {
    match format {
        Format::Text => terminal::write(&report.page(), width, out),
        Format::Markdown => markdown::write(&report.page(), out),
        Format::Csv => csv::write(&report.table(), out),
        Format::Json => json(report, out),
    }
}

pub fn json(value: &impl Serialize, out: &mut dyn Write) -> Result<()> {
    serde_json::to_writer_pretty(&mut *out, value).map_err(|error| Error::from(std::io::Error::from(error)))?;
    Ok(writeln!(out)?)
}

//! Writes tables as CSV that a spreadsheet opens without running anything.

use std::borrow::Cow;
use std::io::Write;

use super::page::Table;
use super::terminal::plain;
use crate::error::{Error, Result};

impl From<csv::Error> for Error {
    fn from(error: csv::Error) -> Self {
        let message = error.to_string();
        match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            _ => Self::internal(message),
        }
    }
}

/// A cell's text, with an apostrophe before anything that a spreadsheet or a CI runner would run.
pub fn cell(text: &str) -> Cow<'_, str> {
    let text = plain(text);
    let formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse::<f64>().is_ok_and(f64::is_finite);
    // One generated id in 64 starts with a hyphen. Without brackets or a bar it can call nothing.
    let is_id = text.starts_with('-') && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if formula && !is_id || text.trim_start().starts_with("::") { format!("'{text}").into() } else { text }
}

/// The one writer of CSV and TSV. Pass every cell through [`cell`] first.
pub fn writer<W: Write>(separator: u8, out: W) -> csv::Writer<W> {
    csv::WriterBuilder::new().delimiter(separator).flexible(true).from_writer(out)
}

pub fn write(table: &Table, out: &mut dyn Write) -> Result<()> {
    let mut csv = writer(b',', out);
    csv.write_record(table.columns.iter().map(|column| cell(&column.heading).into_owned()))?;
    for row in &table.rows {
        csv.write_record(row.iter().map(|span| cell(&span.text).into_owned()))?;
    }
    Ok(csv.flush()?)
}

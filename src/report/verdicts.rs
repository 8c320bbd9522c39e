//! Writes pairs and their verdicts a query at a time, as CSV, TSV, JSON Lines or Parquet.

use std::io::Write;

use serde_json::Value;

use super::Format;
use super::csv::{self, cell};
use super::parquet::PairFile;
use crate::error::{Error, Result, quote};
use crate::message::Message;
use crate::pairs::verdicts::PairTable;

/// Writes the tables that [`pairs`](crate::pairs()) gives, a row for each pair.
pub struct PairWriter<W> {
    format: Format,
    started: bool,
    parquet: Option<PairFile>,
    /// An id that a cell could not hold as it is.
    altered: Option<String>,
    out: W,
}

fn not_parquet(error: parquet::errors::ParquetError) -> Error {
    Error::internal(format!("the pairs cannot be written as Parquet: {error}"))
}

impl<W: Write> PairWriter<W> {
    /// A writer of CSV, of text with tabs, of JSON Lines or of Parquet. Any other format is an error.
    pub fn new(format: Format, out: W) -> Result<Self> {
        if !matches!(format, Format::Csv | Format::Text | Format::Json | Format::Parquet) {
            return Err(
                Error::usage("this command does not write that format").advise("Use .csv, .tsv, .jsonl or .parquet.")
            );
        }
        Ok(Self { format, started: false, parquet: None, altered: None, out })
    }

    /// Writes one query's rows, and before the first of all, any header.
    pub fn write(&mut self, table: &PairTable) -> Result<()> {
        match self.format {
            Format::Json => self.write_json(table),
            Format::Parquet => {
                let file = self.parquet.take().map_or_else(|| PairFile::new(table), Ok).map_err(not_parquet)?;
                Ok(self.out.write_all(&self.parquet.insert(file).add(table).map_err(not_parquet)?)?)
            }
            format => self.write_cells(table, if format == Format::Csv { b',' } else { b'\t' }),
        }
    }

    /// Ends the file, without which Parquet cannot be read.
    pub fn finish(mut self) -> Result<()> {
        let rest = self.parquet.map(PairFile::finish).transpose().map_err(not_parquet)?;
        Ok(self.out.write_all(&rest.unwrap_or_default())?)
    }

    /// Says so if an id had to be escaped.
    pub fn note(&self) -> Option<Message> {
        let escaped = format!(
            "Ids such as {} are escaped, with an apostrophe where a spreadsheet would run them.",
            quote(self.altered.as_ref()?)
        );
        Some(Message::from(escaped).then(" --format=json keeps them exactly."))
    }

    fn write_cells(&mut self, table: &PairTable, separator: u8) -> Result<()> {
        if !std::mem::replace(&mut self.started, true) {
            let names = ["query", "doc1", "doc2"].into_iter().chain(table.extra.iter().map(|extra| extra.name));
            let names = names.chain(table.axioms.iter().map(|axiom| &axiom.name[..]));
            let mut header = csv::writer(separator, &mut self.out);
            header.write_record(names.map(|name| cell(name).into_owned()))?;
            header.flush()?;
        }
        let ids: Vec<_> = table.entries.iter().map(|entry| &*entry.doc).chain([&*table.query]).collect();
        if self.altered.is_none() {
            self.altered = ids.iter().find(|&&id| cell(id) != id).map(|&id| id.to_owned());
        }
        // An id stands in many rows, so it is quoted once. A cell holds no line break.
        let mut quoted = Vec::new();
        let mut writer = csv::writer(separator, &mut quoted);
        for id in ids {
            writer.write_record([cell(id).as_bytes()])?;
        }
        drop(writer);
        let ids: Vec<_> = quoted.split(|&byte| byte == b'\n').collect();
        let verdicts = ["0", "1", "-1", ""].map(|text| {
            let mut cell = [separator, 0, 0, 0];
            cell[1..=text.len()].copy_from_slice(text.as_bytes());
            (cell, 1 + text.len())
        });
        let mut line = Vec::new();
        for (at, pair) in table.pairs.iter().enumerate() {
            line.clear();
            line.extend(ids[table.entries.len()]);
            for rank in pair {
                line.push(separator);
                line.extend(ids[*rank as usize]);
            }
            for value in table.extra.iter().map(|extra| extra.values[at]) {
                line.push(separator);
                if !value.is_nan() {
                    write!(line, "{value}")?;
                }
            }
            for column in &table.columns {
                // Four bytes are copied and the spare ones dropped, which needs no branch.
                let (cell, length) = verdicts[column[at] as usize];
                line.extend(cell);
                line.truncate(line.len() + length - 4);
            }
            line.push(b'\n');
            self.out.write_all(&line)?;
        }
        Ok(())
    }

    fn write_json(&mut self, table: &PairTable) -> Result<()> {
        let quoted = |text: &str| Value::from(text).to_string();
        let (query, names): (_, Vec<_>) =
            (quoted(&table.query), table.axioms.iter().map(|axiom| quoted(&axiom.name)).collect());
        let docs: Vec<_> = table.entries.iter().map(|entry| quoted(&entry.doc)).collect();
        let mut line = Vec::new();
        for (at, pair) in table.pairs.iter().enumerate() {
            let [above, below] = pair.map(|rank| &docs[rank as usize]);
            line.clear();
            write!(line, r#"{{"query":{query},"doc1":{above},"doc2":{below}"#)?;
            for extra in &table.extra {
                let value = if extra.whole { Value::from(extra.values[at] as i64) } else { extra.values[at].into() };
                write!(line, r#","{}":{value}"#, extra.name)?;
            }
            for (name, column) in names.iter().zip(&table.columns) {
                write!(line, ",{name}:{}", ["0", "1", "-1", "null"][column[at] as usize])?;
            }
            line.extend(b"}\n");
            self.out.write_all(&line)?;
        }
        Ok(())
    }
}

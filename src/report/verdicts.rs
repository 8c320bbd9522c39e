//! Writes pairs and their verdicts a query at a time, as CSV, TSV or JSON Lines.

use std::io::Write;

use serde_json::Value;

use super::Format;
use super::csv::{self, cell};
use crate::error::{Error, Result, quote};
use crate::message::Message;
use crate::pairs::verdicts::PairTable;

/// Writes the tables that [`pairs`](crate::pairs()) gives, a row for each pair.
pub struct PairWriter<W> {
    /// `None` for JSON Lines.
    separator: Option<u8>,
    started: bool,
    /// An id that a cell could not hold as it is.
    altered: Option<String>,
    out: W,
}

impl<W: Write> PairWriter<W> {
    /// A writer of CSV, of text with tabs, or of JSON Lines. Any other format is an error.
    pub fn new(format: Format, out: W) -> Result<Self> {
        let separator = match format {
            Format::Csv => Some(b','),
            Format::Text => Some(b'\t'),
            Format::Json => None,
            _ => {
                return Err(Error::usage("this command does not write that format").advise("Use .csv, .tsv or .jsonl."));
            }
        };
        Ok(Self { separator, started: false, altered: None, out })
    }

    /// Writes one query's rows, and before the first of all, any header.
    pub fn write(&mut self, table: &PairTable) -> Result<()> {
        match self.separator {
            Some(separator) => self.write_cells(table, separator),
            None => self.write_json(table),
        }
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
            let names = ["query", "doc1", "doc2"].into_iter().chain(table.axioms.iter().map(|axiom| &axiom.name[..]));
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
            for (name, column) in names.iter().zip(&table.columns) {
                write!(line, ",{name}:{}", ["0", "1", "-1", "null"][column[at] as usize])?;
            }
            line.extend(b"}\n");
            self.out.write_all(&line)?;
        }
        Ok(())
    }
}

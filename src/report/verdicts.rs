//! Writes pairs and their verdicts a query at a time, as CSV, TSV or JSON Lines.

use std::io::Write;

use super::csv::cell;
use crate::error::Result;
use crate::pairs::verdicts::Verdicts;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Layout {
    Csv,
    Tsv,
    JsonLines,
}

pub struct Writer<'a> {
    layout: Layout,
    /// Each axiom's name, as a JSON key or a cell.
    names: Vec<String>,
    started: bool,
    /// An id that a cell could not hold as it is.
    pub altered: Option<String>,
    out: &'a mut dyn Write,
}

impl<'a> Writer<'a> {
    pub fn new<'n>(layout: Layout, axioms: impl Iterator<Item = &'n str>, out: &'a mut dyn Write) -> Self {
        Self { layout, names: axioms.map(|name| quoted(layout, name)).collect(), started: false, altered: None, out }
    }

    pub fn write(&mut self, table: &Verdicts) -> Result<()> {
        let query = quoted(self.layout, &table.query);
        let docs: Vec<_> = table.entries.iter().map(|entry| quoted(self.layout, &entry.doc)).collect();
        if self.layout != Layout::JsonLines && self.altered.is_none() {
            let mut ids = table.entries.iter().map(|entry| &*entry.doc).chain([&*table.query]);
            self.altered = ids.find(|&id| cell(id) != id).map(String::from);
        }
        let separator = if self.layout == Layout::Tsv { "\t" } else { "," };
        if !std::mem::replace(&mut self.started, true) && self.layout != Layout::JsonLines {
            writeln!(
                self.out,
                "{}{separator}{}",
                ["query", "doc1", "doc2"].join(separator),
                self.names.join(separator)
            )?;
        }
        let cells = ["0", "1", "-1", ""].map(|text| {
            let mut cell = [0; 4];
            cell[..1 + text.len()].copy_from_slice(format!("{separator}{text}").as_bytes());
            (cell, 1 + text.len())
        });
        let mut line = Vec::new();
        for (at, pair) in table.pairs.iter().enumerate() {
            let [above, below] = pair.map(|rank| &docs[rank as usize]);
            line.clear();
            if self.layout == Layout::JsonLines {
                write!(line, r#"{{"query":{query},"doc1":{above},"doc2":{below}"#)?;
                for (name, column) in self.names.iter().zip(&table.columns) {
                    write!(line, ",{name}:{}", ["0", "1", "-1", "null"][column[at] as usize])?;
                }
                line.push(b'}');
            } else {
                [&query[..], separator, above, separator, below].iter().for_each(|part| line.extend(part.as_bytes()));
                for column in &table.columns {
                    // Four bytes are copied and the spare ones dropped, which needs no branch.
                    let (cell, length) = cells[column[at] as usize];
                    line.extend(cell);
                    line.truncate(line.len() + length - 4);
                }
            }
            line.push(b'\n');
            self.out.write_all(&line)?;
        }
        Ok(())
    }
}

/// A name or an id, ready to stand in a row.
fn quoted(layout: Layout, text: &str) -> String {
    if layout == Layout::JsonLines {
        return serde_json::Value::from(text).to_string();
    }
    let text = cell(text);
    if text.contains('"') || layout == Layout::Csv && text.contains(',') {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.into_owned()
    }
}

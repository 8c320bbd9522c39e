//! Tells the form of a file, and reads the forms that have named fields.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::delimited::{self, Header, Separator};
use super::json::{self, Sink};
use super::parquet;
use super::roles::{DOCUMENT, QUERY, Role};
use super::source::{Lines, Source};
use crate::data::Record;
use crate::error::{Error, Result, quote};

/// A file, by its form.
pub enum Shape {
    /// Rows with named fields.
    Records(Records),
    /// One JSON object of objects.
    Nested(Lines),
    /// Columns without a header, or markup.
    Bare(Lines),
}

/// Rows with named fields, not yet read.
pub enum Records {
    Json(Lines),
    Table(Lines, Header),
    Parquet(Box<dyn Read>, PathBuf),
}

/// What a file's cells may hold, which decides whether blanks can separate them.
#[derive(PartialEq, Clone, Copy)]
pub enum Cells {
    Words,
    Texts,
}

impl Shape {
    /// Tells the form of a file, whose header would name these roles. The first is that of an id.
    pub fn of(source: Source, path: &Path, cells: Cells, roles: &[Role]) -> Self {
        let lines = match source {
            Source::Parquet(reader) => return Self::Records(Records::Parquet(reader, path.to_owned())),
            Source::Text(lines) => lines,
        };
        if json::starts(lines.head()) {
            return if roles[0].named.is_none() && json::is_nested(lines.head()) {
                Self::Nested(lines)
            } else {
                Self::Records(Records::Json(lines))
            };
        }
        let markup = lines.head().trim_start().starts_with('<');
        let plays =
            |role: &Role, cells: &[&str]| cells.iter().any(|cell| role.accepts(cell) && cell.parse::<u32>().is_err());
        let (head, blanks) = (lines.head(), cells == Cells::Words);
        let known = delimited::find_header(head, blanks, &|cells| {
            cells.len() > 1 && roles.iter().all(|role| plays(role, cells))
        });
        match known
            .or_else(|| delimited::unknown_header(head, blanks, &|cells| roles.iter().any(|role| plays(role, cells))))
        {
            Some(header) if !markup => Self::Records(Records::Table(lines, header)),
            _ => Self::Bare(lines),
        }
    }
}

impl Records {
    /// Calls `sink` with each record and its line.
    pub fn read(self, sink: Sink) -> Result<()> {
        match self {
            Self::Json(lines) => json::records(lines, sink),
            Self::Parquet(reader, path) => parquet::records(reader, &path, sink).map_err(|error| error.in_file(&path)),
            Self::Table(lines, header) => table(lines, &header, sink),
        }
    }
}

fn table(lines: Lines, header: &Header, sink: Sink) -> Result<()> {
    cells_under(lines, header, &mut |line, cells| {
        let named = header.names.iter().zip(cells).filter(|(name, _)| !name.is_empty());
        sink(line, named.map(|(name, &cell)| (name.clone(), Value::from(cell))).collect::<Record>())
    })
}

/// Calls `row` with the line and the cells of each row of data.
pub fn cells_under(mut lines: Lines, header: &Header, row: &mut dyn FnMut(u64, &[&str]) -> Result<()>) -> Result<()> {
    let names = &header.names;
    check_header(&lines, header)?;
    delimited::rows(&mut lines, header.separator, header.line, &mut |line, cells| {
        let comment = cells.len() < names.len() && cells[0].starts_with('#');
        // Tables joined with `cat` repeat their header.
        if comment || cells.iter().map(|cell| cell.trim()).eq(names.iter().map(String::as_str)) {
            return Ok(());
        }
        if cells.iter().skip(names.len()).any(|cell| !cell.trim().is_empty()) {
            return Err(Error::input(format!("this row has {} cells and the header has {}", cells.len(), names.len()))
                .advise("Put quotes around a cell that holds the separator."));
        }
        row(line, cells)
    })
}

/// Refuses a header that names a column twice, or that has rows of data above it.
fn check_header(lines: &Lines, header: &Header) -> Result<()> {
    let names = &header.names;
    if let Some((_, name)) = names.iter().enumerate().find(|(at, name)| !name.is_empty() && names[..*at].contains(name))
    {
        return Err(Error::input(format!("two columns are called {}", quote(name)))
            .advise("Rename or remove one of them.")
            .at_line(lines.path(), header.line));
    }
    let separator = if let Separator::Quoted(byte) = header.separator { char::from(byte) } else { ' ' };
    let is_data = |text: &str| {
        let cells: Vec<_> = text.trim().split(separator).filter(|cell| !cell.is_empty()).collect();
        cells.len() == names.len() && cells[0].contains(|c: char| c.is_ascii_digit()) && !cells[0].contains([' ', '#'])
    };
    match (1..header.line).zip(lines.head().lines()).find(|(_, text)| is_data(text)) {
        Some((line, _)) => {
            Err(Error::input(format!("this looks like data, but the header is on line {}", header.line))
                .advise("Move the header to the top.")
                .at_line(lines.path(), line))
        }
        None => Ok(()),
    }
}

/// Reads columns of words with no header, separated by blanks or as a spreadsheet saved them.
/// A line that starts with `#` is a comment.
pub fn bare_words(lines: &mut Lines, row: &mut dyn FnMut(u64, &[&str]) -> Result<()>) -> Result<()> {
    let mut filled = lines.head().lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric));
    let first = filled.find(|line| !line.starts_with('#')).unwrap_or_default();
    let by_blanks = first.split_ascii_whitespace().filter(|word| !word.ends_with([',', ';'])).count() >= 3;
    let saved = [b';', b',', b'|'].into_iter().find(|&byte| !by_blanks && first.split(char::from(byte)).count() >= 3);
    delimited::rows(lines, saved.map_or(Separator::Blanks, Separator::Quoted), 0, &mut |line, cells| {
        if cells[0].starts_with('#') {
            return Ok(());
        }
        if saved.is_none() {
            return row(line, cells);
        }
        let filled = cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
        let cells: Vec<_> = cells[..filled].iter().map(|cell| cell.trim()).collect();
        if cells.contains(&"") {
            return Err(Error::input("a cell of this row is empty").advise("Fill it, or remove the row."));
        }
        row(line, &cells)
    })
}

/// For each role, the cell that the user chose by its column's number.
pub fn chosen<'c, const N: usize>(cells: &[&'c str], roles: [Role; N]) -> Result<[Option<&'c str>; N]> {
    let mut found = [None; N];
    for (cell, role) in found.iter_mut().zip(roles) {
        let beyond = |column: usize| {
            Error::input(format!("the row has {} columns, and so no column {}", cells.len(), column + 1))
                .advise("Count the columns from 1.")
        };
        *cell = role.column()?.map(|column| cells.get(column).copied().ok_or_else(|| beyond(column))).transpose()?;
    }
    Ok(found)
}

/// The rows in `{"query": [item, …]}`, each with its place in its list, from 1. An item is a document's id, an id and a
/// score, or an object.
pub fn listed_by_query(record: &Record) -> Option<impl Iterator<Item = (usize, Record)>> {
    let row = |query: &String, item: &Value| {
        let mut row = match (item, item.as_array().map(Vec::as_slice)) {
            (Value::Object(fields), _) => fields.clone(),
            (_, Some([doc, score])) => {
                Record::from_iter([("docno".into(), doc.clone()), ("score".into(), score.clone())])
            }
            _ => Record::from_iter([("docno".into(), item.clone())]),
        };
        if let (Ok(None), Some(id)) = (DOCUMENT.find(&row), row.get("id").cloned()) {
            row.insert("docno".into(), id);
        }
        row.entry("qid").or_insert_with(|| query.clone().into());
        row
    };
    let rows = record.iter().flat_map(move |(query, list)| {
        (1..).zip(list.as_array().into_iter().flatten().map(move |item| row(query, item)))
    });
    // Under `qid` and `docno`, the lists are a table's columns.
    (record.values().all(Value::is_array) && !record.keys().any(|key| DOCUMENT.accepts(key) || QUERY.accepts(key)))
        .then_some(rows)
}

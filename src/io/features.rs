//! Reads features from a table with named columns, and tells such a file from LETOR's rows.

use std::borrow::Cow;
use std::path::Path;

use serde_json::Value;

use super::letor;
use super::number::Numbers;
use super::records::{Cells, Records, Shape, cells_under};
use super::roles::{DOCUMENT, QUERY, Role};
use super::source::Source;
use super::table::{Cell, Table};
use crate::data::features::{FeatureRows, NewRow};
use crate::data::{Features, Record, record};
use crate::error::{Error, Result, quote};

/// A `rating` is as likely a product's as a judge's, so it stays a feature.
const LABEL: Role = Role::new("label", &[&["label", "relevance", "rel", "grade", "judgment", "judgement"]]);

impl Features {
    /// Reads LETOR or SVMlight rows, or a table with a query's id and named columns of numbers. A table may have a
    /// document's id and a label too, and a blank cell has no value.
    pub fn read(path: &Path, encoding: super::Encoding) -> Result<Self> {
        let records = match Source::open(path, encoding)? {
            Source::Text(lines) if letor::starts(lines.head()) => return letor::read(lines),
            source => Shape::of(source, path, Cells::Words, &[QUERY]),
        };
        let mut reader = Reader::default();
        match records {
            Shape::Records(Records::Table(lines, header)) => cells_under(lines, &header, &mut |line, cells| {
                reader.row(&header.names, line, |column| cells.get(column).map_or(Cell::Null, |cell| Cell::Text(cell)))
            })?,
            Shape::Records(records) => records.read(&mut |line, record| reader.record(line, record))?,
            Shape::Nested(_) | Shape::Bare(_) => {
                return Err(Error::input(
                    "found neither rows like `2 qid:7 1:0.5 2:3` nor a column for the query's id",
                )
                .advise("Start a table with a header such as `qid,docno,label,clicks`.")
                .in_file(path));
            }
        }
        reader.finish(|error, line| error.at_line(path, line)).map_err(|error| error.in_file(path))
    }

    /// The same from a table. Without a document's id, a row is named by its number, from 1.
    pub fn of_table(table: &dyn Table) -> Result<Self> {
        let (mut reader, place) = (Reader::default(), "the features");
        table.each(place, |row| reader.row(table.columns(), row as u64 + 1, |column| table.cell(column, row)))?;
        reader
            .finish(|error, line| error.at(format_args!("{place}, row {}", line - 1)))
            .map_err(|error| error.at(place))
    }
}

#[derive(Default)]
struct Reader {
    rows: FeatureRows,
    /// Every column seen so far.
    header: Vec<String>,
    /// The places in it of the ids and the label, and of the features.
    roles: Vec<usize>,
    features: Vec<Column>,
    labels: Numbers,
}

#[derive(Default)]
struct Column {
    at: usize,
    numbers: Numbers,
    /// How many more of its cells are numbers than words.
    lead: i64,
    /// The line of the first that is no number, and why. That is an error unless the column turns out to be text.
    fault: Option<(u64, Error)>,
}

fn number(cell: Cell, numbers: &mut Numbers, name: &str) -> Result<f64> {
    let text = match cell {
        Cell::Null => return Ok(f64::NAN),
        Cell::Integer(number) => return Ok(number as f64),
        Cell::Number(number) if !number.is_infinite() => return Ok(number + 0.0),
        Cell::Number(number) => Cow::Owned(number.to_string()),
        Cell::Text("") => return Ok(f64::NAN),
        Cell::Text(text) => Cow::Borrowed(text.trim()),
        Cell::Other(value) => Cow::Owned(record::text(&value).into_owned()),
    };
    let is = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(&text));
    match numbers.parse(&text, "value") {
        Ok(number) => Ok(number),
        Err(_) if is(&["", "nan", "na", "n/a", "null"]) => Ok(f64::NAN),
        Err(_) if is(&["true", "false"]) => Ok(f64::from(is(&["true"]))),
        Err(error) => Err(error.in_part(format!("column {}", quote(name))).advise(
            "Keep to the ids and columns of plain numbers, with one decimal mark. Give a category as its code.",
        )),
    }
}

impl Reader {
    /// Records need not all have the same fields.
    fn record(&mut self, line: u64, record: Record) -> Result<()> {
        let mut names = self.header.clone();
        names.extend(record.keys().filter(|name| !self.header.contains(name)).cloned());
        self.row(&names, line, |column| match record.get(&names[column]) {
            None | Some(Value::Null) => Cell::Null,
            Some(Value::String(text)) => Cell::Text(text),
            Some(Value::Number(number)) if number.is_f64() => Cell::Number(number.as_f64().unwrap_or(f64::NAN)),
            Some(other) => Cell::Other(other.clone()),
        })
    }

    /// `names` are those of the last row, and perhaps more.
    fn row<'c>(&mut self, names: &[String], line: u64, cell: impl Fn(usize) -> Cell<'c>) -> Result<()> {
        for (at, name) in names.iter().enumerate().skip(self.header.len()) {
            self.header.push(name.clone());
            if [QUERY, DOCUMENT, LABEL].iter().any(|role| role.accepts(name)) {
                self.roles.push(at);
            // pandas saves its index under an empty name, and reads that back as `Unnamed: 0`.
            } else if !name.is_empty() && !name.starts_with("Unnamed: ") && !name.starts_with("__index_level_") {
                self.features.push(Column { at, ..Column::default() });
            }
        }
        let ids: Record = self.roles.iter().map(|&at| (names[at].clone(), cell(at).into())).collect();
        let (query, doc) = (QUERY.id(&ids)?, DOCUMENT.find(&ids)?.map(|_| DOCUMENT.id(&ids)).transpose()?);
        let label = |(name, value): (&str, &Value)| number(Cell::Other(value.clone()), &mut self.labels, name);
        let label = LABEL.find(&ids)?.map(label).transpose()?;
        if let Some(text) = ids.get("query").and_then(Value::as_str).filter(|_| !self.rows.texts.contains_key(&*query))
        {
            self.rows.texts.insert(query[..].into(), text.to_owned());
        }
        let values = self.rows.add(NewRow { query: &query, doc: doc.as_deref(), line, label }, self.features.len())?;
        for (value, column) in values.iter_mut().zip(&mut self.features) {
            match number(cell(column.at), &mut column.numbers, &names[column.at]) {
                Ok(number) => (*value, column.lead) = (number, column.lead + i64::from(!number.is_nan())),
                Err(error) => {
                    let own = Value::from(cell(column.at));
                    let is_words =
                        record::text(&own).trim_start_matches(['"', '[', '{']).starts_with(char::is_alphabetic);
                    column.lead -= i64::from(is_words);
                    column.fault.get_or_insert((line, error));
                }
            }
        }
        Ok(())
    }

    /// `placed` puts an error at its line.
    fn finish(mut self, placed: impl Fn(Error, u64) -> Error) -> Result<Features> {
        let is_text = |column: &Column| column.lead < 0;
        let has_numbers = !self.features.iter().all(is_text);
        let (mut kept, mut names) = (Vec::new(), Vec::new());
        for (place, column) in self.features.into_iter().enumerate() {
            let name = self.header[column.at].clone();
            if has_numbers && is_text(&column) {
                self.rows.left_out.push(name);
                continue;
            }
            column.fault.map_or(Ok(()), |(line, error)| Err(placed(error, line)))?;
            column.numbers.finish()?;
            kept.push(place);
            names.push(name);
        }
        self.rows.keep(&kept);
        self.rows.finish(names)
    }
}

//! Reads a table of values for each query and document.

use std::path::Path;

use foldhash::HashSet;
use serde_json::Value;

use super::number::Numbers;
use super::records::{Cells, Shape};
use super::roles::{DOCUMENT, QUERY, Role};
use super::source::Source;
use super::table::Table;
use crate::data::{Record, Run, record};
use crate::error::{Error, Result, quote};

impl Run {
    /// Reads a file with a query's id, a document's id and named columns of numbers. Each column becomes a run whose
    /// scores are its values, for [`Study::with_measures`](crate::Study::with_measures). A blank cell has no value.
    pub fn read_features(path: &Path) -> Result<Vec<Self>> {
        let has = |cells: &[&str], role: Role| cells.iter().any(|cell| role.accepts(cell));
        let is_header = |cells: &[&str]| has(cells, QUERY) && has(cells, DOCUMENT);
        let Shape::Records(records) = Shape::of(Source::open(path)?, path, Cells::Words, &is_header) else {
            return Err(Error::input("found no columns for the query's id and the document's")
                .advise("Start the table with a header such as `qid,docno,clicks`.")
                .in_file(path));
        };
        let mut reader = Reader::default();
        records.read(&mut |_, record| reader.record(&record))?;
        reader.finish().map_err(|error| error.in_file(path))
    }

    /// The same from a table.
    pub fn features_of_table(table: &dyn Table) -> Result<Vec<Self>> {
        let (mut reader, place) = (Reader::default(), "the features");
        table.each(place, |row| reader.record(&table.record(row)))?;
        reader.finish().map_err(|error| error.at(place))
    }
}

#[derive(Default)]
struct Reader {
    rows: Vec<[String; 2]>,
    seen: HashSet<[String; 2]>,
    columns: Vec<Column>,
}

#[derive(Default)]
struct Column {
    name: String,
    numbers: Numbers,
    /// Each with its row.
    values: Vec<(usize, f64)>,
}

impl Reader {
    fn record(&mut self, record: &Record) -> Result<()> {
        let ids = [QUERY.id(record)?.into_owned(), DOCUMENT.id(record)?.into_owned()];
        if !self.seen.insert(ids.clone()) {
            let cause = format!("document {} of query {} has two rows", quote(&ids[1]), quote(&ids[0]));
            return Err(Error::input(cause).advise("Keep one."));
        }
        // pandas saves its index under an empty name.
        for (name, value) in
            record.iter().filter(|(name, _)| !(name.is_empty() || QUERY.accepts(name) || DOCUMENT.accepts(name)))
        {
            let at = self.columns.iter().position(|column| column.name == *name).unwrap_or_else(|| {
                self.columns.push(Column { name: name.clone(), ..Column::default() });
                self.columns.len() - 1
            });
            let column = &mut self.columns[at];
            let number = match (value, &record::text(value).trim().to_lowercase()[..]) {
                (Value::Null, _) | (_, "" | "nan" | "na" | "n/a" | "null") => continue,
                (_, "true") => 1.0,
                (_, "false") => 0.0,
                _ => {
                    column.numbers.parse(&record::text(value), &format!("{} value", quote(name))).map_err(|error| {
                        error.advise("Keep to the two ids and columns of plain numbers, with one decimal mark.")
                    })?
                }
            };
            column.values.push((self.rows.len(), number));
        }
        self.rows.push(ids);
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<Run>> {
        self.columns.retain(|column| !column.values.is_empty());
        if self.columns.is_empty() {
            return Err(Error::input("there are no values").advise("Add a column of numbers beside the two ids."));
        }
        let run = |column: Column| {
            column.numbers.finish()?;
            Run::new(
                &column.name,
                column.values.iter().map(|&(row, value)| (&self.rows[row][0], &self.rows[row][1], value)),
            )
        };
        self.columns.into_iter().map(run).collect()
    }
}

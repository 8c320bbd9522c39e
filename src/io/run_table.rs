//! A run as a table in memory, which may also hold its queries' texts, its documents and other measures.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::documents::{self, DocumentFields};
use super::roles::{DOCUMENT, QUERY, RANK, Role, SCORE};
use super::run::{DISTANCE, Reader, RunFields, RunOptions, SYSTEM};
use super::run_order::{Columns, Row};
use super::table::{Cell, Table};
use crate::data::{DocId, Log, Run, Topics, record, same_name};
use crate::error::{Error, Result, quote};

const QUERY_TEXT: Role = Role::new("query text", &[&["query", "query_text"]]);

/// The columns that say which result a row is.
struct Results<'a> {
    table: &'a dyn Table,
    /// The roles of the query and the document, and their columns.
    ids: [(Role<'a>, usize); 2],
    place: String,
}

impl<'a> Results<'a> {
    fn of(table: &'a dyn Table, name: &str, fields: &'a RunFields) -> Result<Self> {
        let (place, [query, doc, ..]) = (format!("run {}", quote(name)), fields.roles());
        let names = table.columns().iter().map(|name| (name.clone(), name.clone().into())).collect();
        let column =
            |role| table.column(role).map(|column| (role, column)).ok_or_else(|| role.missing(&names).at(&place));
        Ok(Self { table, ids: [column(query)?, column(doc)?], place })
    }

    /// A row's query and document. Only a cell that is neither a plain text nor a whole number needs a closer look.
    fn ids(&self, row: usize) -> Result<[Cow<'a, str>; 2]> {
        let id = |(role, column): (Role, usize)| match self.table.cell(column, row) {
            Cell::Text(id) if !id.trim_ascii().is_empty() => Ok(id.trim_ascii().into()),
            Cell::Integer(id) => Ok(id.to_string().into()),
            _ => role.id(&self.table.record_of([column], row)).map(|id| id.into_owned().into()),
        };
        Ok([id(self.ids[0])?, id(self.ids[1])?])
    }

    fn number(&self, column: usize, row: usize) -> Option<f64> {
        match self.table.cell(column, row) {
            Cell::Integer(number) => Some(number as f64),
            Cell::Number(number) => Some(number),
            Cell::Text(text) => text.trim().parse().ok(),
            Cell::Other(value) => value.as_bool().map(f64::from),
            Cell::Null => None,
        }
    }
}

impl Run {
    /// Reads a run from a table with the columns that a file may have.
    pub fn of_table(name: &str, table: &dyn Table, options: &RunOptions) -> Result<Self> {
        let (results, mut reader) = (Results::of(table, name, &options.columns)?, Reader::new(&options.columns));
        let [_, _, score, rank] = options.columns.roles();
        let [rank, system] = [rank, SYSTEM].map(|role| table.column(role));
        let score = table.column(score).or(table.column(DISTANCE));
        table.each(&results.place, |row| {
            score.or(rank).map_or(Ok(()), |column| table.check_number(column, row))?;
            let rank = rank.and_then(|column| results.number(column, row)).map(|rank| rank as f32);
            let same_system = system.is_none_or(|column| table.cell(column, row) == table.cell(column, 0));
            let whole_rank = rank.filter(|rank| rank.fract() == 0.0);
            // The first row settles what the columns are, and any odd one gets the errors that a file's would.
            match reader.columns.filter(|&columns| same_system && (columns != Columns::Rank || whole_rank.is_some())) {
                None => reader.record(0, &table.record(row)),
                Some(columns) => {
                    let ([query, doc], score) =
                        (results.ids(row)?, score.and_then(|column| results.number(column, row)));
                    let (score, rank) = (score.unwrap_or(0.0) + 0.0, whole_rank.unwrap_or(f32::NAN));
                    reader.push(columns, &query, Row { doc: (*doc).into(), score, rank, line: 0 })
                }
            }
        })?;
        reader.finish(name.to_owned(), Path::new(&results.place), options)
    }

    /// The run with the queries' texts that its table holds and, given `fields`, the documents, as a log has them.
    /// A column that differs between two rows of one document is about the search, and is no field of the document.
    pub fn with_texts_of(
        self,
        table: &dyn Table,
        columns: &RunFields,
        fields: Option<&DocumentFields>,
    ) -> Result<Self> {
        let (results, mut topics) = (Results::of(table, &self.name, columns)?, Topics::default());
        let (text, names) = (table.column(QUERY_TEXT), table.columns());
        let fields =
            fields.filter(|fields| !fields.text.is_empty() || names.iter().any(|name| documents::is_text(name)));
        let about_the_search = |name: &str| {
            [QUERY, DOCUMENT, RANK, SCORE, DISTANCE, SYSTEM, QUERY_TEXT]
                .iter()
                .chain(&columns.roles())
                .any(|role| role.accepts(name))
                || ["query_", "score_", "rank_"].iter().any(|start| name.starts_with(start))
        };
        let mut own: Vec<_> =
            (0..names.len()).filter(|&column| fields.is_some() && !about_the_search(&names[column])).collect();
        let is_text = |name: &str| {
            documents::is_text(name) || fields.iter().flat_map(|fields| &fields.text).any(|text| same_name(text, name))
        };
        let (mut first_rows, mut incomplete_rows) = (BTreeMap::<DocId, usize>::new(), BTreeMap::new());
        table.each(&results.place, |row| {
            let same_as_above = |column| row > 0 && table.cell(column, row) == table.cell(column, row - 1);
            if let Some(column) = text.filter(|&column| !same_as_above(column) || !same_as_above(results.ids[0].1)) {
                let Cell::Text(text) = table.cell(column, row) else {
                    return Err(Error::input(format!("the column {} holds no text", quote(&names[column])))
                        .advise("Give every row its query's text."));
                };
                topics.insert(&results.ids(row)?[0], text)?;
            }
            // Another row may have the text that this one lacks.
            let lacks_text = |column: &usize| is_text(&names[*column]) && table.cell(*column, row) == Cell::Null;
            if fields.is_some() && own.iter().any(lacks_text) {
                incomplete_rows.entry((*results.ids(row)?[1]).into()).or_insert(row);
            } else if fields.is_some() {
                let first = *first_rows.entry((*results.ids(row)?[1]).into()).or_insert(row);
                let differs = |column: &usize| first < row && table.cell(*column, row) != table.cell(*column, first);
                if let Some(&column) = own.iter().find(|&column| differs(column) && is_text(&names[*column])) {
                    let cause = format!(
                        "document {} has another {} in row {first}",
                        quote(&results.ids(row)?[1]),
                        quote(&names[column])
                    );
                    return Err(Error::input(cause)
                        .advise("Give each text its own id, or give the documents with --collection."));
                }
                own.retain(|column| !differs(column));
            }
            Ok(())
        })?;

        let mut log = Log { topics, ..Log::default() };
        incomplete_rows.append(&mut first_rows);
        for (id, row) in incomplete_rows {
            let mut record = table.record_of(own.iter().copied(), row);
            record.retain(|name, _| !record::same_name(name, "id"));
            record.insert("id".to_owned(), (*id).into());
            let document =
                documents::of_record(record, &DocumentFields { id: None, ..fields.cloned().unwrap_or_default() });
            let document = document.map_err(|error| error.at(format_args!("{}, row {row}", results.place)))?;
            log.documents.extend(document.map(|document| (id, document)));
        }
        Ok(Self { log: Some(Arc::new(log)).filter(|log| **log != Log::default()), ..self })
    }

    /// The values that one column of a run's table gives its results, as the scores of a run. A result
    /// without a value is left out.
    pub fn of_column(name: &str, table: &dyn Table, columns: &RunFields, column: &str) -> Result<Self> {
        let (results, names) = (Results::of(table, name, columns)?, table.columns());
        let unknown = || Error::unknown("column", column, names.iter().map(String::as_str));
        let (column, mut values) = (names.iter().position(|name| name == column).ok_or_else(unknown)?, Vec::new());
        table.each(&results.place, |row| {
            match (results.number(column, row), table.cell(column, row)) {
                (Some(value), _) if value.is_finite() => values.push((results.ids(row)?, value)),
                (None, Cell::Null) => {}
                (Some(value), _) if value.is_nan() => {}
                _ => table.check_number(column, row)?,
            }
            Ok(())
        })?;
        Self::with_repeats(name, values.iter().map(|([query, doc], value)| (query, doc, *value)))
    }
}

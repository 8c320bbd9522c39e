//! Tables in memory, as data frames are. They are read by column, under the names that files may have.

use serde_json::Value;

use super::roles::Role;
use crate::data::Record;
use crate::error::{Error, Result, quote};

/// One value of a [`Table`].
#[derive(Debug, Clone, PartialEq)]
pub enum Cell<'a> {
    /// No value.
    Null,
    /// A string.
    Text(&'a str),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Number(f64),
    /// A truth value, a list or an object.
    Other(Value),
}

impl From<Cell<'_>> for Value {
    fn from(cell: Cell) -> Self {
        match cell {
            Cell::Null => Self::Null,
            Cell::Text(text) => text.into(),
            Cell::Integer(number) => number.into(),
            Cell::Number(number) => number.into(),
            Cell::Other(value) => value,
        }
    }
}

/// Named columns of one length. Runs, judgments, topics and documents can be read from one.
pub trait Table: Sync {
    /// The columns' names.
    fn columns(&self) -> &[String];
    /// How many rows there are.
    fn rows(&self) -> usize;
    /// The value in a column and a row, both counted from 0.
    fn cell(&self, column: usize, row: usize) -> Cell<'_>;
}

impl dyn Table + '_ {
    /// A row with these of its columns.
    pub(super) fn record_of(&self, columns: impl IntoIterator<Item = usize>, row: usize) -> Record {
        columns.into_iter().map(|column| (self.columns()[column].clone(), self.cell(column, row).into())).collect()
    }

    pub(super) fn record(&self, row: usize) -> Record {
        self.record_of(0..self.columns().len(), row)
    }

    /// Calls `sink` with each row. An error says `what` the table is, and which row.
    pub(super) fn each(&self, what: &str, mut sink: impl FnMut(usize) -> Result<()>) -> Result<()> {
        let names = self.columns();
        if let Some((_, name)) = names.iter().enumerate().find(|(at, name)| names[..*at].contains(name)) {
            return Err(Error::input(format!("two columns are called {}", quote(name)))
                .advise("Rename or remove one of them.")
                .at(what));
        }
        if self.rows() == 0 {
            return Err(Error::input("the table has no rows").advise("Check how it was made.").at(what));
        }
        (0..self.rows()).try_for_each(|row| sink(row).map_err(|error| error.at(format_args!("{what}, row {row}"))))
    }

    /// The column that plays a role, if one does.
    pub(super) fn column(&self, role: Role) -> Option<usize> {
        role.among(self.columns())
    }

    /// Fails unless a cell is a finite number, or a text that may be one.
    pub(super) fn check_number(&self, column: usize, row: usize) -> Result<()> {
        let held = match self.cell(column, row) {
            Cell::Integer(_) => return Ok(()),
            Cell::Number(number) if number.is_finite() => return Ok(()),
            Cell::Text(text) if text.trim().parse::<f64>().is_ok_and(f64::is_finite) => return Ok(()),
            Cell::Null => "NaN or no value".to_owned(),
            Cell::Number(number) => number.to_string().replace("inf", "infinity"),
            Cell::Text(text) => quote(text),
            Cell::Other(value) => quote(&value.to_string()),
        };
        Err(Error::input(format!("the column {} holds {held}, not a finite number", quote(&self.columns()[column])))
            .advise("Give every row a number, or drop the rows that have none."))
    }
}

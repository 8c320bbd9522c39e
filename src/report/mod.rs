//! Formats results. Nothing here computes a figure that the JSON does not hold.

mod cases;
pub mod catalog;
mod check;
mod csv;
pub mod diagnosis;
mod explain;
mod html;
pub mod markdown;
pub mod page;
mod probe;
pub mod terminal;
pub mod verdicts;
pub mod wording;
mod words;

use std::io::Write;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::metrics::Floor;
use cases::{Case, Status};
use page::{Page, Table, Tone, decimal, exact};

pub use diagnosis::left_out;

/// The limit of what a strict instance shows.
const STRICT_FORM: &str = "Strict conditions are exact for exir's analyser. A ranker with other stop words or stems counts other lengths and matches, so a violation is a fact about it only if it analyses text the same way.";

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
    /// One file to pass on.
    Html,
    /// Test cases in XML.
    Junit,
    /// Annotations for GitHub Actions.
    Github,
}

/// A result that can be shown.
pub trait Report: Serialize {
    /// The template of its HTML.
    const TEMPLATE: &str = "base.html";

    /// What a person reads.
    fn page(&self) -> Page;

    /// The main table, with every digit.
    fn table(&self) -> Table;

    /// What passed and what failed, the verdict first; nothing unless it is a gate.
    fn cases(&self) -> Vec<Case> {
        Vec::new()
    }
}

/// Writes a report. Text is laid out for `width` columns.
pub fn write(report: &impl Report, format: Format, width: usize, out: &mut dyn Write) -> Result<()> {
    match format {
        Format::Text => terminal::write(&report.page(), width, out),
        Format::Markdown => markdown::write(&report.page(), out),
        Format::Csv => csv::write(&report.table(), out),
        Format::Json => json(report, out),
        Format::Html => html::write(report, out),
        Format::Junit => cases::junit(&report.cases(), out),
        Format::Github => cases::github(&report.cases(), out),
    }
}

pub fn json(value: &impl Serialize, out: &mut dyn Write) -> Result<()> {
    serde_json::to_writer_pretty(&mut *out, value).map_err(|error| Error::from(std::io::Error::from(error)))?;
    Ok(writeln!(out)?)
}

fn floors(floors: &[Floor], page: &mut Page) {
    if !floors.is_empty() {
        page.heading("Floors");
        let mut table = Table::new(&["Name", ">Floor", ">Value", "Outcome"]);
        for floor in floors {
            let outcome = if floor.passed { Tone::Good.of("met") } else { Tone::Bad.of("breached") };
            table.row([(&floor.name).into(), exact(Some(floor.floor)), decimal(Some(floor.value), 3), outcome]);
        }
        page.table(table);
    }
}

fn floor_case(floor: &Floor) -> Case {
    let status = if floor.passed { Status::Passed } else { Status::Failed };
    Case {
        group: "floors",
        name: floor.name.clone(),
        status,
        message: format!("It is {:.3} and its floor is {}.", floor.value, floor.floor),
    }
}

//! Puts results in words, and formats them. Nothing here computes a figure that the JSON does not hold.

mod cases;
pub mod catalog;
mod cells;
mod changes;
mod check;
mod comparison;
mod csv;
pub mod diagnosis;
mod diagnosis_rows;
mod dialogs;
mod explain;
mod features;
mod fit;
mod html;
mod inside;
mod instances;
pub mod judged;
mod ladder;
mod latex;
pub mod markdown;
pub mod notes;
pub mod page;
mod parquet;
mod phrases;
mod probe;
mod reason;
pub mod saving;
mod side_by_side;
pub mod summary;
pub mod terminal;
pub mod verdicts;
mod wording;
mod words;

use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::io::output::write_file;
use crate::message::Spelling;
use crate::metrics::Floor;
use cases::{Case, Status};
use cells::{decimal, exact};
use dialogs::Dialog;
use page::{Folds, Page, Table, Tone};

/// The limit of what a strict instance shows.
const STRICT_FORM: &str = "Strict conditions are exact for exir's analyser. A ranker with other stop words or stems counts other lengths and matches, so a violation is a fact about it only if it analyses text the same way.";

/// A form that a result can be written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// For a terminal.
    Text,
    /// Everything, for programs.
    Json,
    /// The main table.
    Csv,
    /// For a pull request or a notebook.
    Markdown,
    /// One file to pass on.
    Html,
    /// The tables, for a paper.
    Latex,
    /// For pairs only.
    Parquet,
    /// Test cases in XML.
    Junit,
    /// Annotations for GitHub Actions.
    Github,
}

/// How a result is laid out.
trait Layout: Serialize {
    /// The template of its HTML.
    const TEMPLATE: &str = "base.html";

    /// The heading of its HTML.
    fn title(&self) -> String;

    /// What a person reads.
    fn page(&self) -> Page;

    /// What the names of its axioms open in HTML.
    fn dialogs(&self) -> Result<Vec<Dialog>> {
        Ok(Vec::new())
    }

    /// The page whose tables go into a paper.
    fn for_a_paper(&self) -> Page {
        self.page()
    }

    /// The main table, with every digit.
    fn table(&self) -> Table;

    /// What passed and what failed, the verdict first; nothing unless it is a gate.
    fn cases(&self) -> Vec<Case> {
        Vec::new()
    }

    /// The model that it describes, as a file has it.
    fn model(&self) -> Option<&str> {
        None
    }
}

/// How text is laid out. The default suits a file or a log.
#[derive(Debug, Clone, Copy)]
pub struct TextStyle {
    /// In columns.
    pub width: usize,
    /// Whether to use ANSI colours.
    pub colour: bool,
    /// Whether to show the lesser columns, examples and notes too. The other formats always have them.
    pub details: bool,
    /// How the line that offers those spells the option.
    pub spelling: Spelling,
}

impl Default for TextStyle {
    fn default() -> Self {
        Self { width: 100, colour: false, details: false, spelling: Spelling::Flags }
    }
}

/// A result that can be shown: a [`Diagnosis`](crate::Diagnosis), a [`RunComparison`](crate::RunComparison),
/// a [`Gate`](crate::Gate), an
/// [`Explanation`](crate::Explanation), a [`Probing`](crate::Probing) or a part of the catalogue.
pub trait Report {
    /// The report in a format. Only text has a style.
    fn render(&self, format: Format, style: TextStyle) -> Result<String>;

    /// Writes it to a file, whole or not at all, in the format that the file's name suggests. Under a name that
    /// suggests no report, a [`Fitted`](crate::Fitted) writes its model.
    fn save(&self, path: &Path) -> Result<()>;

    /// Whether it passes or fails, and so can be written as test cases.
    fn is_gate(&self) -> bool;
}

impl<T: Layout> Report for T {
    fn render(&self, format: Format, style: TextStyle) -> Result<String> {
        let mut bytes = Vec::new();
        let out = &mut bytes;
        match format {
            Format::Junit | Format::Github if !self.is_gate() => {
                Err(Error::usage("only a result that passes or fails has test cases")
                    .advise("Choose another --format."))
            }
            Format::Text => terminal::write(&for_a_terminal(self.page(), style), style.width, out),
            Format::Markdown => markdown::write(&self.page().in_full(Folds::Opened), out),
            Format::Parquet => {
                Err(Error::usage("only pairs are written as Parquet").advise("Choose another --format."))
            }
            Format::Latex => latex::write(&self.for_a_paper().in_full(Folds::Opened), out),
            Format::Csv => csv::write(&self.table(), out),
            Format::Json => json(self, out),
            Format::Html => html::write(self, out),
            Format::Junit => cases::junit(&self.cases(), out),
            Format::Github => cases::github(&self.cases(), out),
        }?;
        if format == Format::Text && !style.colour {
            bytes = anstream::adapter::strip_bytes(&bytes).into_vec();
        }
        String::from_utf8(bytes).map_err(|error| Error::internal("a report is not UTF-8").caused_by(error))
    }

    fn save(&self, path: &Path) -> Result<()> {
        saving::check_ending(path, if self.is_gate() { saving::GATE_ENDINGS } else { saving::REPORT_ENDINGS })?;
        let text = match self.model().filter(|_| saving::is_for_a_model(path)) {
            Some(model) => model.to_owned(),
            None => self.render(Format::of_path(path).unwrap_or(Format::Text), TextStyle::default())?,
        };
        write_file(path, |out| Ok(out.write_all(text.as_bytes())?))
    }

    fn is_gate(&self) -> bool {
        !self.cases().is_empty()
    }
}

fn for_a_terminal(mut page: Page, style: TextStyle) -> Page {
    if !style.details && page.shorten() {
        page.note(match style.spelling {
            Spelling::Flags => "For more, add --details, or --output report.html.",
            Spelling::Keywords => "For more, call render(details=True) or save(\"report.html\").",
        });
    }
    page.in_full(Folds::Opened)
}

fn json(value: &impl Serialize, out: &mut dyn Write) -> Result<()> {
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

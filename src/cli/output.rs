//! Where results go, and in what format.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::Context;
use super::options::choice;
use crate::error::{Error, Result};
use crate::io::output;
use crate::report::saving::{OWN_ENDINGS, RUN_ENDINGS, check_ending};
use crate::report::{Format, Report};
use crate::{Run, TextStyle};

/// The formats of a command that passes or fails.
pub const GATE_FORMATS: &[&str] = &["text", "json", "csv", "markdown", "html", "latex", "junit", "github"];

/// The output, unless its name promises a format other than those `written`.
pub fn named<'a>(output: &'a Option<PathBuf>, written: &[&str]) -> Result<Option<&'a Path>> {
    output.as_deref().map(|path| check_ending(path, written).map(|()| path)).transpose()
}

#[derive(Args)]
pub struct Output {
    /// Format [default: by the output's extension, or text]
    #[arg(long, value_parser = choice::<Format>(&["text", "json", "csv", "markdown", "html", "latex"]), help_heading = "Output")]
    pub format: Option<Format>,

    /// Write to this file, such as report.html; repeat it for several formats
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    output: Vec<PathBuf>,

    /// Also print the lesser columns, examples and notes
    #[arg(long, help_heading = "Output")]
    details: bool,
}

impl Output {
    /// The files to write, if their endings are among these or --format overrules that.
    pub fn files(&self, endings: &[&str]) -> Result<&[PathBuf]> {
        let own: Vec<_> = OWN_ENDINGS.split(' ').chain(endings.iter().copied()).collect();
        let endings = if self.format.is_some() && self.output.len() == 1 { &own } else { endings };
        self.output.iter().try_for_each(|path| check_ending(path, endings))?;
        if let Some(format) = self.format.filter(|&format| self.targets().all(|(_, other)| other != Some(format))) {
            return Err(Error::usage(format!(
                "no output is left for the format {}",
                format!("{format:?}").to_lowercase()
            ))
            .advise("With several outputs, each file's ending gives its format. Add --output=- for standard output."));
        }
        Ok(&self.output)
    }

    /// The files that pass, and the output without them.
    pub fn without(&self, passes: fn(&Path) -> bool) -> (Vec<PathBuf>, Self) {
        let (taken, output) = self.output.iter().cloned().partition(|path| passes(path));
        (taken, Self { output, ..*self })
    }

    /// The one file of a command that writes as it goes.
    pub fn file(&self, endings: &[&str]) -> Result<Option<&Path>> {
        match self.files(endings)? {
            [_, _, ..] => Err(Error::usage("this command writes one output").advise("Give --output once.")),
            files => Ok(files.first().map(PathBuf::as_path)),
        }
    }

    /// Each file, or standard output, with its format. --format overrules the name of a single file; among
    /// several, it is for those whose name suggests none.
    fn targets(&self) -> impl Iterator<Item = (Option<&Path>, Option<Format>)> {
        let files = self.output.iter().map(|path| match self.output.len() {
            1 => (Some(path.as_path()), self.format.or(Format::of_path(path))),
            _ => (Some(path.as_path()), Format::of_path(path).or(self.format)),
        });
        files.chain(self.output.is_empty().then_some((None, self.format)))
    }

    /// The formats asked for, or that the files' names suggest.
    pub fn formats(&self) -> impl Iterator<Item = Format> {
        self.targets().filter_map(|(_, format)| format)
    }

    /// Writes a report. If it goes to a file, the log still gets its summary.
    pub fn with_summary(&self, report: &impl Report, summary: &[String], context: &Context) -> Result<()> {
        self.report(report, context)?;
        if !self.output.is_empty() {
            context.console.notes([summary.join(" ")]);
        }
        Ok(())
    }

    /// Every format is made before any is written.
    pub fn report(&self, report: &impl Report, context: &Context) -> Result<()> {
        let mut style = TextStyle { details: self.details, ..TextStyle::default() };
        if self.output.is_empty() {
            style.colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
            if io::stdout().is_terminal() {
                style.width = textwrap::termwidth().clamp(60, style.width);
            }
        }
        let render =
            |(path, format): (_, Option<Format>)| Ok((path, report.render(format.unwrap_or(Format::Text), style)?));
        for (path, text) in self.targets().map(render).collect::<Result<Vec<_>>>()? {
            stream(path, context, |out| Ok(out.write_all(text.as_bytes())?))?;
        }
        Ok(())
    }
}

/// Where a command that makes a run writes it.
#[derive(Args)]
pub struct RunOutput {
    /// Write to this file instead of standard output: a TREC run, or JSON if it ends in .json
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
}

impl RunOutput {
    pub fn file(&self) -> Result<Option<&Path>> {
        named(&self.output, RUN_ENDINGS)
    }

    /// The file for a log.
    pub fn log_file(&self) -> Result<Option<&Path>> {
        named(&self.output, &["jsonl", "ndjson", "json"])
    }

    pub fn write(&self, run: &Run, context: &Context) -> Result<()> {
        match self.output.as_deref().filter(|path| *path != Path::new("-")) {
            Some(path) => run.save(path).map(|()| context.console.clear()),
            None => stream(None, context, |out| run.write(out)),
        }
    }
}

/// Writes to a file, whole or not at all, or else to standard output. If its reader has gone, as
/// `head` does, that is no error.
pub fn stream(path: Option<&Path>, context: &Context, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    if let Some(path) = path.filter(|path| *path != Path::new("-")) {
        output::write_file(path, write)?;
        context.console.clear();
        return Ok(());
    }
    let mut out = BufWriter::with_capacity(1 << 16, Stdout { context, closed: false });
    let written = write(&mut out).and_then(|()| Ok(out.flush()?));
    context.console.clear();
    if out.into_parts().0.closed { Ok(()) } else { written }
}

struct Stdout<'a> {
    context: &'a Context<'a>,
    closed: bool,
}

impl Write for Stdout<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if io::stdout().is_terminal() {
            self.context.console.clear();
        }
        io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()).map(|()| bytes.len()).map_err(|error| {
            self.closed = error.kind() == ErrorKind::BrokenPipe;
            io::Error::other(Error::io(format!("cannot write the result: {error}")))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

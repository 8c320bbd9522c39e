//! Where results go, and in what format.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::Context;
use super::options::choice;
use crate::Run;
use crate::error::{Error, Result};
use crate::io::output;
use crate::progress::Progress;
use crate::report::{self, Format, Report};

/// Text is laid out for this many columns, or a narrower terminal's.
const WIDTH: usize = 100;

/// The formats of a command that passes or fails.
pub const GATE_FORMATS: &[&str] = &["text", "json", "csv", "markdown", "html", "junit", "github"];

/// The endings of files that hold a report, and of those that hold a gate's.
pub const REPORT_ENDINGS: &[&str] = &["json", "csv", "md", "markdown", "html", "htm"];
pub const GATE_ENDINGS: &[&str] = &["json", "csv", "md", "markdown", "html", "htm", "xml"];
/// The endings that promise a format which some command writes, and those that promise another.
const OWN_ENDINGS: &str = "json jsonl csv tsv md markdown html htm xml";
const FOREIGN_ENDINGS: &str = "parquet pq arrow feather avro orc h5 npy npz pkl pickle db sqlite xls xlsx ods doc docx \
    odt rtf pdf tex latex rst ipynb svg png jpg jpeg yaml yml toml ndjson bz2 xz lz4 zstd zip 7z tar tgz";

/// The output as a list, unless its name promises a format other than those `written`. An ending
/// that promises nothing, as in `run.bm25`, is free.
pub fn named<'a>(output: &'a Option<PathBuf>, written: &[&str]) -> Result<&'a [PathBuf]> {
    let promises = |ending: &String| {
        [OWN_ENDINGS, FOREIGN_ENDINGS].iter().flat_map(|list| list.split_whitespace()).any(|known| known == ending)
    };
    match output.as_deref().and_then(|path| Some((path, extension(path).filter(promises)?))) {
        Some((path, ending)) if !written.contains(&&ending[..]) => {
            let written: Vec<_> = written.iter().chain(&["txt"]).map(|ending| format!(".{ending}")).collect();
            Err(Error::new(format!("this command does not write .{ending} files"))
                .advise(format!("Use {}, with .gz or .zst after it to compress.", written.join(", ")))
                .in_file(path))
        }
        _ => Ok(output.as_slice()),
    }
}

#[derive(Args)]
pub struct Output {
    /// Format [default: by the output's extension, or text]
    #[arg(long, value_parser = choice::<Format>(&["text", "json", "csv", "markdown", "html"]), help_heading = "Output")]
    pub format: Option<Format>,

    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
}

impl Output {
    /// The file to write, if its ending is one of these or --format overrules it.
    pub fn files(&self, endings: &[&str]) -> Result<&[PathBuf]> {
        match self.format {
            Some(_) => named(&self.output, &OWN_ENDINGS.split(' ').collect::<Vec<_>>()),
            None => named(&self.output, endings),
        }
    }

    /// The format asked for, or the one that the file's name suggests.
    pub fn format(&self) -> Option<Format> {
        self.format.or_else(|| match &extension(self.output.as_deref()?)?[..] {
            "json" | "jsonl" => Some(Format::Json),
            "csv" => Some(Format::Csv),
            "md" | "markdown" => Some(Format::Markdown),
            "html" | "htm" => Some(Format::Html),
            "xml" => Some(Format::Junit),
            "txt" | "tsv" => Some(Format::Text),
            _ => None,
        })
    }

    /// Writes a gate's report. If it goes to a file, the log still gets the verdict.
    pub fn gate(&self, report: &impl Report, summary: &[String], context: &Context) -> Result<()> {
        self.report(report, context)?;
        self.output.iter().for_each(|_| context.console.notice(&summary.join(" ")));
        Ok(())
    }

    pub fn report(&self, report: &impl Report, context: &Context) -> Result<()> {
        let format = self.format().unwrap_or(Format::Text);
        let on_screen = self.output.is_none() && io::stdout().is_terminal();
        let width = if on_screen { textwrap::termwidth().clamp(60, WIDTH) } else { WIDTH };
        let mut bytes = Vec::new();
        report::write(report, format, width, &mut bytes)?;
        if format == Format::Text
            && (self.output.is_some() || anstream::AutoStream::choice(&io::stdout()) == anstream::ColorChoice::Never)
        {
            bytes = anstream::adapter::strip_bytes(&bytes).into_vec();
        }
        stream(self.output.as_deref(), context, |out| Ok(out.write_all(&bytes)?))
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
    pub fn files(&self) -> Result<&[PathBuf]> {
        named(&self.output, &["trec", "json"])
    }

    pub fn write(&self, run: &Run, context: &Context) -> Result<()> {
        let path = self.output.as_deref();
        let json = path.and_then(extension).is_some_and(|extension| extension == "json");
        stream(path, context, |out| if json { run.write_json(out) } else { run.write(out) })
    }
}

/// A file's extension in lower case, before any that marks compression.
pub fn extension(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    Some(name.trim_end_matches(".gz").trim_end_matches(".zst").rsplit_once('.')?.1.to_owned())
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
            io::Error::other(Error::new(format!("cannot write the result: {error}")))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

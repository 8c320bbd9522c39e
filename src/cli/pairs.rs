//! `exir pairs`.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::options::{SourceArgs, StudyArgs, choice, count};
use super::output::{self, Output};
use super::{Context, Outcome};
use crate::error::{Error, Result};
use crate::pairs::Ties;
use crate::report::Format;
use crate::{PairColumns, PairOptions, PairWriter};

/// Export every pair's verdicts as a table for other tools
///
/// A verdict is 1 if the axiom prefers doc1, which the run ranks higher; -1 if it prefers doc2; 0 if
/// it is indifferent; and empty if it does not apply. The formats are CSV (the default), text with
/// tabs, JSON Lines and Parquet.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir pairs --run run.trec --depth 20 --output pairs.csv")]
#[command(mut_arg("format", |arg| arg.help("Format [default: by the output's extension, or csv]").value_parser(choice::<Format>(&["csv", "text", "json", "parquet"]))))]
#[command(mut_arg("output", |arg| arg.help("Write to this file instead of standard output")))]
#[command(mut_arg("details", |arg| arg.hide(true)))]
pub struct Args {
    /// The run whose pairs to judge
    #[arg(long)]
    run: PathBuf,

    #[command(flatten)]
    study: StudyArgs,

    /// Documents per query
    #[arg(long, value_name = "N", default_value_t = PairOptions::default().depth, value_parser = count(PairOptions::DEPTHS))]
    depth: usize,

    /// Keep pairs with tied scores, in trec_eval's order, or leave them out
    #[arg(long, default_value = "keep", value_parser = choice::<Ties>(&["keep", "drop"]))]
    ties: Ties,

    /// Further columns, with commas between them
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = choice::<PairColumns>(&["ranks", "scores", "grades", "ties"]))]
    columns: Vec<PairColumns>,

    #[command(flatten)]
    sources: SourceArgs,

    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let path = args.output.file(&["csv", "tsv", "json", "jsonl", "parquet"])?;
    let format = args.output.formats().next().unwrap_or(Format::Csv);
    if format == Format::Parquet && path.is_none_or(|path| path == "-") && std::io::stdout().is_terminal() {
        return Err(Error::usage("Parquet is not for a terminal").advise("Name a file with --output."));
    }
    let mut loader = context.loader(args.sources.sources(), path)?;
    let run = loader.run(&args.run)?;
    let study = args.study.options(&mut loader)?;
    let study = context.study(&mut loader, &study, std::slice::from_ref(&run))?;
    let mut notes = Vec::new();
    output::stream(path, context, |out| {
        let mut writer = PairWriter::new(format, out)?;
        let options = PairOptions { depth: args.depth, ties: args.ties, columns: args.columns.clone() };
        let report = crate::pairs(&study, &run, &options, |table| writer.write(&table))?;
        notes.extend(writer.note().into_iter().chain(report.notes));
        writer.finish()
    })?;
    context.console.notes(notes);
    Ok(Outcome::Done)
}

//! `exir pairs`.

use std::path::PathBuf;

use super::inputs::Loader;
use super::options::{Judging, Sources, choice, count};
use super::output::{self, Output};
use super::{Context, Outcome};
use crate::error::{Error, Result, quote};
use crate::pairs::{Skipped, Ties, verdicts};
use crate::progress::Progress;
use crate::report::verdicts::{Layout, Writer};
use crate::report::wording::counted;
use crate::report::{Format, left_out};

/// Export every pair's verdicts as a table for other tools
///
/// A verdict is 1 if the axiom prefers doc1, which the run ranks higher; -1 if it prefers doc2; 0 if
/// it is indifferent; and empty if it does not apply. The formats are CSV (the default), text with
/// tabs, and JSON Lines.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir pairs --run run.trec --depth 20 --output pairs.csv")]
#[command(mut_arg("format", |arg| arg.help("Format [default: by the output's extension, or csv]").value_parser(choice::<Format>(&["csv", "text", "json"]))))]
pub struct Args {
    /// The run whose pairs to judge
    #[arg(long)]
    run: PathBuf,

    #[command(flatten)]
    judging: Judging,

    /// Documents per query
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = count::<2, 2000>)]
    depth: usize,

    /// Keep pairs with tied scores, in trec_eval's order, or leave them out
    #[arg(long, default_value = "keep", value_parser = choice::<Ties>(&["keep", "drop"]))]
    ties: Ties,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let layout = match args.output.format() {
        None | Some(Format::Csv) => Layout::Csv,
        Some(Format::Text) => Layout::Tsv,
        Some(Format::Json) => Layout::JsonLines,
        Some(_) => {
            return Err(Error::new("this command does not write that format").advise("Use .csv, .tsv or .jsonl."));
        }
    };
    let mut loader = Loader::new(context, args.output.files(&["csv", "tsv", "json", "jsonl"])?)?;
    let run = loader.run(&args.run, &args.sources)?;
    let inputs = loader.inputs(&args.sources, &args.judging, &[&run], "default")?;
    let study = inputs.study(&args.sources, &args.judging, context);
    let prepared = study.prepare(&[&run])?;
    let (mut skipped, mut altered) = (Skipped::default(), None);
    output::stream(args.output.output.as_deref(), context, |out| {
        let mut writer = Writer::new(layout, prepared.compiled.axioms.iter().map(|axiom| &axiom.name[..]), out);
        skipped = verdicts::each(&prepared, &run, args.depth, args.ties, &mut |table| writer.write(&table))?;
        altered = writer.altered;
        Ok(())
    })?;
    if let Some(id) = altered {
        context.console.notice(&format!(
            "Ids such as {} are escaped, with an apostrophe where a spreadsheet would run them. --format json keeps them exactly.",
            quote(&id)
        ));
    }
    if args.ties == Ties::Keep && skipped.tied_pairs > 0 {
        let tied = counted(std::mem::take(&mut skipped.tied_pairs), "pair");
        context.console.notice(&format!(
            "The table holds {tied} with tied scores, whose order is no label. --ties drop leaves them out."
        ));
    }
    left_out(&skipped).iter().for_each(|note| context.console.notice(note));
    crate::pairs::Unavailable::notes(&prepared.unavailable).iter().for_each(|note| context.console.notice(note));
    Ok(Outcome::Done)
}

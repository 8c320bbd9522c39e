//! `exir explain`.

use std::path::PathBuf;

use super::inputs::Loader;
use super::options::{Judging, Sources, count};
use super::output::Output;
use super::{Context, Outcome};
use crate::analyses::diagnosis::DEPTH_LIMIT;
use crate::analyses::explain::explain;
use crate::error::Result;
use crate::formats::DocId;

/// Why this ranking, this document, or this pair?
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir explain --run run.trec --query 7 --doc d12 --doc d40")]
pub struct Args {
    /// The run to explain
    #[arg(long)]
    run: PathBuf,

    /// The query's id
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    query: String,

    /// A document's id; give two to compare them
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    doc: Vec<String>,

    #[command(flatten)]
    judging: Judging,

    /// Documents per query
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = count::<2, DEPTH_LIMIT>, hide_short_help = true)]
    depth: usize,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = Loader::new(context, args.output.files())?;
    let run = loader.run(&args.run, &args.sources)?;
    let inputs = loader.inputs(&args.sources, &args.judging, &[&run], "default")?;
    let study = inputs.study(&args.sources, &args.judging, context);
    let docs: Vec<DocId> = args.doc.iter().map(|doc| doc[..].into()).collect();
    let mut explanation = explain(&study, &run, &args.query, &docs, args.depth)?;
    explanation.provenance.command = Some(context.invocation.command());
    args.output.report(&explanation, context)?;
    Ok(Outcome::Done)
}

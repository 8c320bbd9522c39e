//! `exir axioms`.

use std::path::PathBuf;

use super::inputs::Loader;
use super::options::{Judging, Relevance, Sources, choice, count};
use super::output::{Output, REPORT_ENDINGS};
use super::{Context, Outcome};
use crate::diagnose::{self, DEPTH_LIMIT};
use crate::error::Result;
use crate::pairs::Ties;
use crate::report::Format;
use crate::{DiagnosisOptions, Protocol};

/// Which axioms does a ranker follow, and how much of its order do they explain?
#[derive(clap::Args)]
#[command(after_help = "Example, in a folder that holds the collection:\n  exir axioms --run run.trec --qrels")]
pub struct Args {
    /// The run to diagnose; give several, or a folder, to compare them
    #[arg(long, required = true, num_args = 1..)]
    run: Vec<PathBuf>,

    #[command(flatten)]
    judging: Judging,

    /// Documents per query
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = count::<2, DEPTH_LIMIT>)]
    depth: usize,

    /// Test on unseen queries, on unseen documents, or as Völske et al. did
    #[arg(long, default_value = "held-out", value_parser = choice::<Protocol>(&["held-out", "disjoint", "paper"]), hide_short_help = true)]
    protocol: Protocol,

    /// Leave out pairs with tied scores, or label them by rank as the paper did
    #[arg(long, default_value = "drop", value_parser = choice::<Ties>(&["drop", "keep"]), hide_short_help = true)]
    ties: Ties,

    /// Also refit without each axiom and family, and report the fidelity lost
    #[arg(long, hide_short_help = true)]
    drop_importance: bool,

    #[command(flatten)]
    relevance: Relevance,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = Loader::new(context, args.output.files(REPORT_ENDINGS)?)?;
    let runs = loader.runs(&args.run, &args.sources)?;
    let inputs = loader.inputs(&args.sources, &args.judging, &runs.iter().collect::<Vec<_>>(), "default")?;
    let options = DiagnosisOptions {
        depth: args.depth,
        protocol: args.protocol,
        ties: args.ties,
        relevance_level: args.relevance.relevance_level,
        drop_importance: args.drop_importance,
        examples: matches!(args.output.format(), Some(Format::Json | Format::Html)),
    };
    let mut diagnosis = crate::diagnose(&inputs.study(&args.sources, &args.judging, context), &runs, &options)?;
    diagnosis.provenance.command = Some(context.invocation.command());
    args.output.report(&diagnosis, context)?;
    Ok(Outcome::Done)
}

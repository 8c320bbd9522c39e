//! `exir rerank`.

use std::path::PathBuf;

use super::options::{SourceArgs, StudyArgs, count};
use super::output::RunOutput;
use super::{Context, Outcome};
use crate::RerankOptions;
use crate::error::Result;

/// Re-rank a run by axioms, or by a model of the judgments fitted to their verdicts
///
/// Several axioms are summed; for anything else, write an expression such as 'cascade(all(M-AND, TFC1),
/// ORIG)'. ORIG is the run itself. With --qrels, nDCG@10 is reported before and after.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  exir rerank --run run.trec --axioms '2*ORIG + M-AND + PROX1 + PROX2' --output new.trec"
)]
pub struct Args {
    /// The run to re-rank
    #[arg(long)]
    run: PathBuf,

    #[command(flatten)]
    study: StudyArgs,

    /// Learn the preference from the judgments, always on other queries than the one re-ranked
    #[arg(long, requires = "qrels")]
    learn: bool,

    /// Documents per query to re-rank; the rest keep their places
    #[arg(long, value_name = "N", default_value_t = RerankOptions::default().depth, value_parser = count(RerankOptions::DEPTHS))]
    depth: usize,

    #[command(flatten)]
    sources: SourceArgs,

    #[command(flatten)]
    output: RunOutput,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = context.loader(args.sources.sources(), args.output.file()?)?;
    let run = loader.run(&args.run)?;
    let study = args.study.options(&mut loader)?;
    let study = context.study(&mut loader, &study, std::slice::from_ref(&run))?;
    let reranked = crate::rerank(&study, &run, &RerankOptions { depth: args.depth, learn: args.learn })?;
    args.output.write(&reranked.run, context)?;
    context.console.notes(reranked.notes);
    Ok(Outcome::Done)
}

//! `exir compare`.

use std::path::PathBuf;

use super::options::{SourceArgs, StudyArgs, count};
use super::output::Output;
use super::{Context, Outcome};
use crate::error::Result;
use crate::report::saving::REPORT_ENDINGS;
use crate::{CompareOptions, Loader};

/// What changed between two runs, and towards which signals?
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir compare --baseline runs/bm25.trec --run runs/minilm.trec")]
pub struct Args {
    /// The run, or the log, to compare with: production, or a re-ranker's first stage
    #[arg(long, value_name = "RUN")]
    baseline: PathBuf,

    /// The new run
    #[arg(long)]
    run: PathBuf,

    #[command(flatten)]
    comparison: ComparisonArgs,

    #[command(flatten)]
    study: StudyArgs,

    #[command(flatten)]
    sources: SourceArgs,

    #[command(flatten)]
    output: Output,
}

/// How two runs are compared.
#[derive(clap::Args)]
pub struct ComparisonArgs {
    /// Documents per query
    #[arg(long, value_name = "N", default_value_t = CompareOptions::default().depth, value_parser = count(CompareOptions::DEPTHS), hide_short_help = true)]
    depth: usize,

    /// Fields of the topics to group the queries by [default: any with a few values]
    #[arg(long, value_name = "FIELDS", value_delimiter = ',', hide_short_help = true)]
    group_by: Vec<String>,

    /// The baseline's documents, where --docs has the new run's; results with the same text are the same
    #[arg(long, value_name = "PATH", help_heading = "Collection")]
    baseline_docs: Option<PathBuf>,

    /// Compare chunks by this field, which names the document that they come from
    #[arg(long, value_name = "NAME", help_heading = "Collection", hide_short_help = true)]
    parent_field: Option<String>,
}

impl ComparisonArgs {
    pub fn options(&self, loader: &mut Loader) -> Result<CompareOptions> {
        Ok(CompareOptions {
            depth: self.depth,
            baseline_collection: self
                .baseline_docs
                .as_deref()
                .map(|path| loader.baseline_collection(path))
                .transpose()?,
            parent_field: self.parent_field.clone(),
            group_by: self.group_by.clone(),
        })
    }
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = context.loader(args.sources.sources(), args.output.files(REPORT_ENDINGS)?)?;
    loader.comparing = true;
    let runs = loader.each_run(&[args.baseline.clone(), args.run.clone()])?;
    let study = context.study(&mut loader, &args.study.options(), &runs)?;
    let options = args.comparison.options(&mut loader)?;
    args.output.report(&crate::compare(&study, &runs[0], &runs[1], &options)?, context)?;
    Ok(Outcome::Done)
}

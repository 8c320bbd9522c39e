//! `exir compare`.

use std::path::PathBuf;

use super::options::{SourceArgs, StudyArgs, count};
use super::output::Output;
use super::{Context, Outcome};
use crate::error::{Error, Result};
use crate::report::saving::REPORT_ENDINGS;
use crate::{Baseline, CompareOptions, Loader, RankerSpec, Run, Study};

/// What changed between two runs, and towards which signals?
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir compare --baseline runs/bm25.trec --run runs/minilm.trec")]
pub struct Args {
    /// The run, or the log, to compare with: production, or a re-ranker's first stage
    #[arg(long, value_name = "RUN")]
    baseline: Option<PathBuf>,

    /// The new run
    #[arg(long)]
    run: Option<PathBuf>,

    /// The baseline's model, as trees:FILE, if it is not that of --ranker
    #[arg(long, value_name = "SPEC", hide_short_help = true)]
    baseline_ranker: Option<String>,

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

    /// The new model, as trees:FILE; it scores the --features, in place of a run
    #[arg(long, value_name = "SPEC", hide_short_help = true)]
    ranker: Option<String>,

    /// The baseline's rows, where --features has the new release's
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    baseline_features: Option<PathBuf>,

    /// Compare chunks by this field, which names the document that they come from
    #[arg(long, value_name = "NAME", help_heading = "Collection", hide_short_help = true)]
    parent_field: Option<String>,
}

/// What is given of both releases, apart from their features.
pub struct Releases<'a> {
    pub baseline: &'a Option<PathBuf>,
    pub baseline_ranker: Option<RankerSpec>,
    pub run: &'a Option<PathBuf>,
}

impl ComparisonArgs {
    /// Whether there is a baseline of any kind.
    pub fn has_baseline(&self, releases: &Releases) -> bool {
        let has_model = releases.baseline_ranker.as_ref().is_some_and(|ranker| ranker.model_file().is_some());
        releases.baseline.is_some() || self.baseline_features.is_some() || has_model
    }

    /// The study, the runs with any baseline's first, and how to compare them.
    pub fn load(
        &self,
        releases: Releases,
        study: &StudyArgs,
        loader: &mut Loader,
        context: &Context,
    ) -> Result<(Study, Vec<Run>, CompareOptions)> {
        loader.comparing = self.has_baseline(&releases);
        let mut options = CompareOptions {
            depth: self.depth,
            parent_field: self.parent_field.clone(),
            group_by: self.group_by.clone(),
            model: loader.rankers(self.ranker.as_slice(), false)?.pop(),
            ..CompareOptions::default()
        };
        let mut given = loader.each_run(&Vec::from_iter(releases.baseline.iter().chain(releases.run).cloned()))?;
        let (run, mut study) = (given.pop_if(|_| releases.run.is_some()), study.options(loader)?);
        let features = self.baseline_features.as_ref().map(|file| loader.features(file)).transpose()?;
        let baseline = Baseline { run: given.pop(), features, ranker: releases.baseline_ranker };
        let runs = loader.runs_to_compare(baseline, run, &mut study.features, &mut options)?;
        let study = context.study(loader, &study, &runs)?;
        options.baseline_collection =
            self.baseline_docs.as_deref().map(|path| loader.baseline_collection(path)).transpose()?;
        Ok((study, runs, options))
    }
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = context.loader(args.sources.sources(), args.output.files(REPORT_ENDINGS)?)?;
    let baseline_ranker = loader.rankers(args.baseline_ranker.as_slice(), false)?.pop();
    let baseline_ranker = loader.only_trees(baseline_ranker, "baseline-ranker")?;
    let releases = Releases { baseline: &args.baseline, baseline_ranker, run: &args.run };
    if !args.comparison.has_baseline(&releases) {
        return Err(Error::usage("there is nothing to compare with")
            .advise("Give --baseline=RUN. For a model of features, give --baseline-features or --baseline-ranker."));
    }
    let (study, runs, options) = args.comparison.load(releases, &args.study, &mut loader, context)?;
    args.output.report(&crate::compare(&study, &runs[0], &runs[1], &options)?, context)?;
    Ok(Outcome::Done)
}

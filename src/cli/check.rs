//! `exir check`.

use std::path::PathBuf;

use super::compare::{ComparisonArgs, Releases};
use super::options::{Relevance, SourceArgs, StudyArgs, choice, floor, share};
use super::output::{GATE_FORMATS, Output};
use super::{Context, Outcome};
use crate::error::Result;
use crate::report::Format;
use crate::report::saving::GATE_ENDINGS;
use crate::{AcceptedChange, Metric, Policy, Thresholds};

/// Did this release break something, and what? Needs no relevance judgments
///
/// Exits 0 if the run passes, 1 if it fails, and 2 if there is too little evidence to tell.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir check --baseline production.trec --run candidate.trec")]
#[command(mut_arg("format", |arg| arg.value_parser(choice::<Format>(GATE_FORMATS))))]
pub struct Args {
    /// The run, or the log, of the ranker in production
    #[arg(long, value_name = "RUN")]
    baseline: Option<PathBuf>,

    /// The run of the release to check
    #[arg(long)]
    run: Option<PathBuf>,

    #[command(flatten)]
    study: StudyArgs,

    #[command(flatten)]
    comparison: ComparisonArgs,

    /// A ranker that says whether the results are better or worse: hf:MODEL, chat:URL and so on
    #[arg(long, value_name = "SPEC")]
    judge: Option<String>,

    /// Production's model, such as hf:MODEL or trees:FILE, to tell what broke
    #[arg(long, value_name = "SPEC", hide_short_help = true)]
    baseline_ranker: Option<String>,

    /// A file of changes that were meant, in the lines that a failure prints
    #[arg(long, value_name = "FILE", help_heading = "Policy")]
    accept: Option<PathBuf>,

    /// How large a change must be to fail, such as overlap=0.9: upended, many, overlap, missing, deleted, duplicates or judge
    #[arg(long, value_name = "NAME=VALUE", value_parser = floor, help_heading = "Policy", hide_short_help = true)]
    threshold: Vec<(String, f64)>,

    /// Axioms, families or checks that only warn
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Policy")]
    warn: Vec<String>,

    /// Axioms, families or checks to ignore
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Policy", hide_short_help = true)]
    allow: Vec<String>,

    /// Axioms, families or checks that fail the release
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Policy", hide_short_help = true)]
    deny: Vec<String>,

    /// Lowest acceptable agreement or measure, such as LNC1=0.9
    ///
    /// It needs no baseline.
    #[arg(long, value_name = "NAME=VALUE", value_parser = floor, help_heading = "Policy")]
    floor: Vec<(String, f64)>,

    /// Smallest fall in agreement that counts
    #[arg(long, value_name = "X", default_value_t = Policy::default().min_effect, value_parser = share, help_heading = "Policy", hide_short_help = true)]
    min_effect: f64,

    /// Significance level
    #[arg(long, value_name = "X", default_value_t = Policy::default().alpha, value_parser = share, help_heading = "Policy", hide_short_help = true)]
    alpha: f64,

    /// The measure to compare when there are judgments
    #[arg(long, value_name = "NAME", default_value_t = Policy::default().metric, help_heading = "Policy", hide_short_help = true)]
    measure: Metric,

    #[command(flatten)]
    relevance: Relevance,

    #[command(flatten)]
    sources: SourceArgs,

    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = context.loader(args.sources.sources(), args.output.files(GATE_ENDINGS)?)?;
    let mut thresholds = Thresholds::default();
    args.threshold.iter().try_for_each(|(name, value)| thresholds.set(name, *value))?;
    let accepted = args.accept.as_deref().map(|file| loader.claim(file).and_then(|()| AcceptedChange::read_all(file)));
    let accepted = accepted.transpose()?.unwrap_or_default();
    let judge = loader.rankers(args.judge.as_slice(), false)?.pop();
    let baseline_ranker = loader.rankers(args.baseline_ranker.as_slice(), false)?.pop();
    let releases = Releases { baseline: &args.baseline, baseline_ranker: baseline_ranker.clone(), run: &args.run };
    if !args.comparison.has_baseline(&releases) && !args.floor.is_empty() {
        loader.given.check_floors_alone()?;
    }
    let (study, runs, compare) = args.comparison.load(releases, &args.study, &mut loader, context)?;
    let policy = Policy {
        compare,
        thresholds,
        judge,
        baseline_ranker,
        accepted,
        alpha: args.alpha,
        min_effect: args.min_effect,
        metric: args.measure,
        relevance_level: args.relevance.relevance_level,
        allow: args.allow.clone(),
        warn: args.warn.clone(),
        deny: args.deny.clone(),
        floors: args.floor.iter().cloned().collect(),
    };
    let gate = crate::check(&study, runs.iter().rev().nth(1), &runs[runs.len() - 1], &policy)?;
    args.output.with_summary(&gate, &gate.summary, context)?;
    Ok(Outcome::of(gate.passed))
}

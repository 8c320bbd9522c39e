//! `exir fit`.

use std::path::PathBuf;

use super::options::{Resuming, SourceArgs, StudyArgs, choice, count};
use super::output::{self, Output};
use super::{Context, Outcome};
use crate::error::Result;
use crate::report::saving::{REPORT_ENDINGS, is_for_a_model};
use crate::{FitOptions, ModelKind};

/// Fit a ranker that explains itself, to labels or as a surrogate of another ranker
///
/// An --output that ends in .html, .json, .csv, .md or .tex gets the report. Any other gets the model, in LightGBM's text format.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  exir fit --features train.txt --model ilmart --output model.txt --output curves.html\n  exir fit --features rows.txt --ranker trees:lambdamart.txt"
)]
#[command(mut_arg("output", |arg| arg.help("Write the model here, or the report if it ends in .html or the like; repeat it for both")))]
#[command(mut_arg("axioms", |arg| arg.hide(true)), mut_arg("form", |arg| arg.hide(true)))]
#[command(mut_arg("orig", |arg| arg.hide(true)), mut_arg("unjudged_as_zero", |arg| arg.hide(true)))]
#[command(mut_arg("features", |arg| arg.hide_short_help(false).help("LETOR rows, or a table of features [default: exir's measures of the run's texts]")))]
pub struct Args {
    /// A curve for each feature, or also a few pairs of them
    #[arg(long, default_value = "gam", value_parser = choice::<ModelKind>(&["gam", "ilmart"]))]
    model: ModelKind,

    /// Imitate this run's order
    #[arg(long)]
    run: Option<PathBuf>,

    /// Imitate this ranker: trees:FILE on the features, or any other on the texts
    #[arg(long, value_name = "SPEC")]
    ranker: Option<String>,

    /// A run's documents per query [default: all with --features, otherwise 100]
    #[arg(long, value_name = "N", value_parser = count(FitOptions::DEPTHS), hide_short_help = true)]
    depth: Option<usize>,

    #[command(flatten)]
    study: StudyArgs,

    #[command(flatten)]
    resuming: Resuming,

    #[command(flatten)]
    sources: SourceArgs,

    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let (models, reports) = args.output.without(is_for_a_model);
    let mut loader = context.loader(args.sources.sources(), reports.files(REPORT_ENDINGS)?.iter().chain(&models))?;
    loader.given.check_fit()?;
    let ranker = loader.rankers(args.ranker.as_slice(), args.resuming.resume)?.pop();
    let run = args.run.as_ref().map(|path| loader.run(path)).transpose()?;
    let mut study = args.study.options(&mut loader)?;
    loader.pair_up(ranker.as_ref(), &mut study.features)?;
    let study = context.study(&mut loader, &study, run.as_slice())?;
    let fitted = crate::fit(&study, &FitOptions { model: args.model, run, ranker, depth: args.depth })?;
    reports.with_summary(&fitted, &fitted.summary, context)?;
    for file in &models {
        output::stream(Some(file), context, |out| Ok(out.write_all(fitted.text.as_bytes())?))?;
    }
    if models.is_empty() {
        context.console.notes(["The model is not saved. For that, add --output model.txt."]);
    }
    Ok(Outcome::Done)
}

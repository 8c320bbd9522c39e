//! `exir explain`.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};

use super::options::{Relevance, Resuming, SourceArgs, StudyArgs, choice, count};
use super::output::Output;
use super::{Context, Outcome};
use crate::error::Result;
use crate::explain::methods::METHODS;
use crate::report::saving::REPORT_ENDINGS;
use crate::{ExplainOptions, Label, Method, Sampling, Unit};

/// Why this ranking, this document, or this pair?
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  exir explain --run run.trec --query 7 --doc d12 --doc d40\n  exir explain --run run.trec --query 7 --doc d12 --method occlusion --ranker bm25"
)]
pub struct Args {
    /// The run to explain
    #[arg(long)]
    run: Option<PathBuf>,

    /// The query's id
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    query: Option<String>,

    /// A document's id; give two to compare them
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    doc: Vec<String>,

    #[command(flatten)]
    study: StudyArgs,

    /// Documents per query [default: 1000, or 100 with --method]
    #[arg(long, value_name = "N", value_parser = count(ExplainOptions::DEPTHS), hide_short_help = true)]
    depth: Option<usize>,

    /// Explain by words or features instead of axioms: occlusion, gradients, shap and more (see --help-all)
    #[arg(long, value_name = "NAME", value_parser = method_names(), help_heading = "Methods")]
    method: Option<String>,

    /// The ranker that made the run, for the methods that score anew; trees:FILE with --features needs no run
    #[arg(long, value_name = "SPEC", help_heading = "Methods")]
    ranker: Option<String>,

    /// The most texts to ask the ranker about
    #[arg(
        long,
        value_name = "N",
        default_value_t = ExplainOptions::default().budget,
        help_heading = "Methods",
        hide_short_help = true
    )]
    budget: usize,

    /// Variants for lirme and exs, orders for shapley, steps for gradients, references for deepshap or queries for kernels [default: 200, 1000, 100, 50, 10, 30]
    #[arg(long, value_name = "N", value_parser = count(ExplainOptions::SAMPLES), help_heading = "Methods", hide_short_help = true)]
    samples: Option<usize>,

    /// What occlusion, shapley and the methods on a model's tokens weigh; a window is ten tokens
    #[arg(long, default_value = "term", value_parser = choice::<Unit>(&["term", "token", "window", "sentence"]), help_heading = "Methods", hide_short_help = true)]
    unit: Unit,

    /// How lirme and exs choose the words to delete
    #[arg(long, default_value = "uniform", value_parser = choice::<Sampling>(&["uniform", "tf-idf", "chunks"]), help_heading = "Methods", hide_short_help = true)]
    sampling: Sampling,

    /// How exs turns a score into a label
    #[arg(long, default_value = "score", value_parser = choice::<Label>(&["score", "rank", "binary"]), help_heading = "Methods", hide_short_help = true)]
    label: Label,

    /// The rank that edit aims for [default: 1, or 11 for the top document]
    #[arg(long, value_name = "N", value_parser = count(ExplainOptions::TARGET_RANKS), help_heading = "Methods", hide_short_help = true)]
    target_rank: Option<usize>,

    /// A chat model, as chat:URL, to phrase what aspects and description find
    #[arg(long, value_name = "SPEC", help_heading = "Methods", hide_short_help = true)]
    writer: Option<String>,

    #[command(flatten)]
    relevance: Relevance,

    #[command(flatten)]
    resuming: Resuming,

    #[command(flatten)]
    sources: SourceArgs,

    #[command(flatten)]
    output: Output,
}

fn method_names() -> PossibleValuesParser {
    PossibleValuesParser::new(METHODS.iter().map(|method| PossibleValue::new(method.name).help(method.question)))
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = context.loader(args.sources.sources(), args.output.files(REPORT_ENDINGS)?)?;
    let mut options = ExplainOptions {
        query: args.query.clone(),
        docs: args.doc.iter().map(|doc| doc[..].into()).collect(),
        depth: args.depth,
        method: args.method.clone(),
        ranker: None,
        writer: args.writer.as_deref().map(|spec| loader.ranker(spec)).transpose()?,
        budget: args.budget,
        samples: args.samples,
        unit: args.unit,
        sampling: args.sampling,
        label: args.label,
        target_rank: args.target_rank,
        relevance_level: args.relevance.relevance_level,
    };
    let method = options.method()?;
    let specs = if method.is_none_or(Method::takes_ranker) { args.ranker.as_slice() } else { &[] };
    options.ranker = loader.rankers(specs, args.resuming.resume)?.pop();
    if method.is_none() {
        options.ranker = loader.only_trees(options.ranker, "ranker")?;
    }
    options.validate()?;
    loader.given.check_method(method)?;
    let (run, mut study) =
        (args.run.as_ref().map(|path| loader.run(path)).transpose()?, args.study.options(&mut loader)?);
    let run = loader.run_or_rows(run, options.ranker.as_ref(), &mut study.features)?;
    let study = context.study(&mut loader, &study, std::slice::from_ref(&run))?;
    args.output.report(&crate::explain(&study, &run, &options)?, context)?;
    Ok(Outcome::Done)
}

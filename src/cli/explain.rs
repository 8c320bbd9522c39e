//! `exir explain`.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};

use super::inputs::Loader;
use super::options::{Judging, Relevance, Resuming, Sources, choice, count};
use super::output::{Output, REPORT_ENDINGS};
use super::{Context, Outcome};
use crate::DocId;
use crate::error::{Error, Result};
use crate::explain::by_axioms::explain;
use crate::explain::methods::{Label, METHODS, Method, MethodOptions, Sampling, Unit};
use crate::ranker::{Scoring, Statistics};

/// Why this ranking, this document, or this pair?
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  exir explain --run run.trec --query 7 --doc d12 --doc d40\n  exir explain --run run.trec --query 7 --doc d12 --method occlusion --ranker bm25"
)]
pub struct Args {
    /// The run to explain
    #[arg(long)]
    run: PathBuf,

    /// The query's id
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    query: Option<String>,

    /// A document's id; give two to compare them
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    doc: Vec<String>,

    #[command(flatten)]
    judging: Judging,

    /// Documents per query [default: 1000, or 100 with --method]
    #[arg(long, value_name = "N", value_parser = count::<2, 1000>, hide_short_help = true)]
    depth: Option<usize>,

    /// Explain by words instead of axioms: occlusion, lirme, exs, intent and more (see --help)
    #[arg(long, value_name = "NAME", value_parser = method_names(), help_heading = "Word-level methods")]
    method: Option<String>,

    /// The ranker that made the run, for the methods that score new texts
    #[arg(long, value_name = "SPEC", help_heading = "Word-level methods")]
    ranker: Option<String>,

    /// The most texts to ask the ranker about
    #[arg(
        long,
        value_name = "N",
        default_value_t = 20_000,
        help_heading = "Word-level methods",
        hide_short_help = true
    )]
    budget: usize,

    /// Variants for lirme and exs, or orders for shapley [default: 200, 1000, 100]
    #[arg(long, value_name = "N", value_parser = count::<2, 100_000>, help_heading = "Word-level methods", hide_short_help = true)]
    samples: Option<usize>,

    /// What occlusion and shapley weigh; a window is ten tokens
    #[arg(long, default_value = "term", value_parser = choice::<Unit>(&["term", "token", "window", "sentence"]), help_heading = "Word-level methods", hide_short_help = true)]
    unit: Unit,

    /// How lirme and exs choose the words to delete
    #[arg(long, default_value = "uniform", value_parser = choice::<Sampling>(&["uniform", "tf-idf", "chunks"]), help_heading = "Word-level methods", hide_short_help = true)]
    sampling: Sampling,

    /// How exs turns a score into a label
    #[arg(long, default_value = "score", value_parser = choice::<Label>(&["score", "rank", "binary"]), help_heading = "Word-level methods", hide_short_help = true)]
    label: Label,

    /// The rank that edit aims for [default: 1, or 11 for the top document]
    #[arg(long, value_name = "N", value_parser = count::<1, 1000>, help_heading = "Word-level methods", hide_short_help = true)]
    target_rank: Option<usize>,

    #[command(flatten)]
    relevance: Relevance,

    #[command(flatten)]
    resuming: Resuming,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    output: Output,
}

fn method_names() -> PossibleValuesParser {
    PossibleValuesParser::new(METHODS.iter().map(|method| PossibleValue::new(method.name).help(method.question)))
}

/// Refuses the options of other methods.
fn refuse_unread(method: Option<&Method>, context: &Context) -> Result<()> {
    let mut unread: Vec<_> = METHODS.iter().flat_map(|method| method.options).copied().collect();
    unread.retain(|option| !method.map_or(&["vectors"][..], |method| method.options).contains(option));
    if !method.is_some_and(|method| method.needs_ranker) {
        unread.extend(["ranker", "budget"]);
    }
    match method {
        Some(method) => {
            unread.extend(["axioms", "form", "orig"]);
            context.invocation.refuse(&unread, &format!("with --method {}", method.name))
        }
        None => context.invocation.refuse(&unread, "without --method"),
    }
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let method = METHODS.iter().find(|method| Some(method.name) == args.method.as_deref());
    match method {
        Some(method) => method.accepts(args.query.is_some(), args.doc.len(), args.ranker.is_some())?,
        None if args.query.is_none() => {
            return Err(Error::new("there is no query to explain").advise("Name it with --query."));
        }
        None => {}
    }
    let mut loader = Loader::new(context, args.output.files(REPORT_ENDINGS)?)?;
    refuse_unread(method, context)?;
    let spec = loader
        .rankers(if method.is_some_and(|method| method.needs_ranker) { args.ranker.as_slice() } else { &[] })?
        .pop();
    let run = loader.run(&args.run, &args.sources)?;
    let inputs = loader.inputs(&args.sources, &args.judging, &[&run], "default")?;
    let study = inputs.study(&args.sources, &args.judging, context);
    let docs: Vec<DocId> = args.doc.iter().map(|doc| doc[..].into()).collect();
    let command = Some(context.invocation.command());
    let Some(method) = method else {
        let mut explanation =
            explain(&study, &run, args.query.as_deref().unwrap_or_default(), &docs, args.depth.unwrap_or(1000))?;
        explanation.provenance.command = command;
        args.output.report(&explanation, context)?;
        return Ok(Outcome::Done);
    };
    let Args { budget, samples, unit, sampling, label, target_rank, .. } = *args;
    let options = MethodOptions {
        depth: args.depth.unwrap_or(100),
        budget,
        samples,
        unit,
        sampling,
        label,
        target_rank,
        relevance_level: args.relevance.relevance_level,
    };
    let mut scoring = spec
        .map(|spec| {
            spec.open(
                Statistics::Collection(study.collection),
                &args.sources.connection(),
                args.resuming.resume,
                context.console,
            )
        })
        .transpose()?;
    let mut explanation = method.run(&study, &run, (args.query.as_deref(), &docs), scoring.as_mut(), &options)?;
    explanation.provenance.command = command;
    args.output.report(&explanation, context)?;
    scoring.map_or(Ok(()), Scoring::finish)?;
    Ok(Outcome::Done)
}

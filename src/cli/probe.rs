//! `exir probe`.

use std::path::PathBuf;

use super::options::{Resuming, SourceArgs, choice, count, finite, floor};
use super::output::{GATE_FORMATS, Output};
use super::{Context, Outcome};
use crate::dataset::Dataset;
use crate::error::Result;
use crate::probe::{Inside, ProbeOptions};
use crate::report::Format;
use crate::report::saving::GATE_ENDINGS;

/// Score rankers on a dataset from `exir dataset`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir probe edits.jsonl --ranker bm25 --ranker 'cmd:python ranker.py'")]
#[command(mut_arg("format", |arg| arg.value_parser(choice::<Format>(GATE_FORMATS))))]
pub struct Args {
    /// The dataset
    dataset: PathBuf,

    /// bm25, ql, hf:MODEL, 'cmd:PROGRAM ARGS' or a /rerank address; NAME=SPEC names it; repeat it to compare
    #[arg(long, value_name = "SPEC")]
    ranker: Vec<String>,

    /// A run over the files from `exir dataset export`, in place of a ranker
    #[arg(long)]
    run: Vec<PathBuf>,

    /// Lowest acceptable score of an axiom, such as LNC1=0.9; a breach exits 1
    #[arg(long, value_name = "NAME=VALUE", value_parser = floor)]
    floor: Vec<(String, f64)>,

    /// Look into an hf: model: where a property can be decoded, or which heads carry an axiom
    #[arg(long, value_name = "PART", value_parser = choice::<Inside>(&["layers", "heads"]))]
    inside: Option<Inside>,

    /// The most instances of each axiom for --inside [default: 200]
    #[arg(long, value_name = "N", value_parser = count(ProbeOptions::INSTANCES), hide_short_help = true)]
    instances: Option<usize>,

    /// Properties of your own for --inside layers: a table of query, document and columns of numbers
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    features: Option<PathBuf>,

    /// Score difference up to which a probe's pair is neutral [default: each ranker's median gap]
    #[arg(long, value_name = "X", value_parser = finite, hide_short_help = true)]
    delta: Option<f64>,

    /// Seed of the intervals, and of what --inside draws
    #[arg(long, value_name = "N", default_value_t = 0, hide_short_help = true)]
    seed: u64,

    #[command(flatten)]
    resuming: Resuming,

    #[command(flatten)]
    sources: SourceArgs,

    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = context.loader(args.sources.sources(), args.output.files(GATE_ENDINGS)?)?;
    let rankers = loader.rankers(&args.ranker, args.resuming.resume)?;
    loader.given.check_inside(args.inside)?;
    loader.claim(&args.dataset)?;
    let dataset = Dataset::read(&args.dataset)?;
    let features = args.features.as_ref().filter(|_| args.inside == Some(Inside::Layers));
    let mut options = ProbeOptions {
        rankers,
        runs: loader.runs(&args.run)?,
        collection: None,
        delta: args.delta,
        floors: args.floor.iter().cloned().collect(),
        inside: args.inside,
        instances: args.instances,
        features: features.map(|file| loader.features(file)).transpose()?,
        seed: args.seed,
        command: Some(context.invocation.command()),
    };
    if options.needs_collection(&dataset) {
        options.collection = Some(loader.collection()?);
    } else {
        loader.given.check_probe_without_collection()?;
    }
    let probing = crate::probe(&dataset, &options, &*loader.progress)?;
    args.output.with_summary(&probing, &probing.summary, context)?;
    Ok(Outcome::of(probing.passed))
}

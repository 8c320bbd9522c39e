//! `exir probe`.

use std::path::PathBuf;

use super::inputs::Loader;
use super::options::{ANALYSER_OPTIONS, FIELD_OPTIONS, Resuming, Sources, choice, finite, floor};
use super::output::{GATE_ENDINGS, GATE_FORMATS, Output};
use super::{Context, Outcome};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::probe::{self, ProbeOptions, Scores};
use crate::ranker::{Kind, Statistics};
use crate::report::Format;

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

    /// Score difference up to which a probe's pair is neutral [default: each ranker's median gap]
    #[arg(long, value_name = "X", value_parser = finite, hide_short_help = true)]
    delta: Option<f64>,

    /// Seed of the intervals
    #[arg(long, value_name = "N", default_value_t = 0, hide_short_help = true)]
    seed: u64,

    #[command(flatten)]
    resuming: Resuming,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    if args.ranker.is_empty() && args.run.is_empty() {
        return Err(Error::new("there is no ranker to probe").advise("Name one, as in --ranker bm25."));
    }
    let mut loader = Loader::new(context, args.output.files(GATE_ENDINGS)?)?;
    let specs = loader.rankers(&args.ranker)?;
    loader.claim(&args.dataset)?;
    let dataset = Dataset::read(&args.dataset)?;
    let options =
        ProbeOptions { delta: args.delta.map(f64::abs), floors: args.floor.iter().cloned().collect(), seed: args.seed };
    probe::validate(&dataset, &options)?;
    let runs = loader.runs(&args.run, &args.sources)?;
    let lacks_statistics =
        dataset.statistics.is_empty() && specs.iter().any(|spec| matches!(spec.kind, Kind::Lexical(_)));
    if !lacks_statistics {
        let unread = [ANALYSER_OPTIONS, FIELD_OPTIONS].concat();
        context.invocation.refuse(&unread, "here, since the dataset holds its own texts and statistics")?;
    }
    let collection = lacks_statistics.then(|| loader.collection(&args.sources)).transpose()?;
    let (mut scores, mut rankers) = (Vec::new(), Vec::new());
    for spec in &specs {
        let statistics =
            collection.as_ref().map_or(Statistics::QueryStatistics(&dataset.statistics), Statistics::Collection);
        let mut scoring = spec.open(statistics, &args.sources.connection(), args.resuming.resume, context.console)?;
        scores.push(Scores::ask(&dataset, &mut scoring)?);
        rankers.push(scoring);
    }
    for run in &runs {
        let mut of_run = Scores::of_run(&dataset, run)?;
        if scores.iter().any(|other| other.ranker == of_run.ranker) {
            of_run.ranker = format!("{} (run)", run.name);
        }
        scores.push(of_run);
    }
    let mut probing = probe::probe(&dataset, &scores, &options)?;
    probing.command = Some(context.invocation.command());
    args.output.gate(&probing, &probing.summary, context)?;
    rankers.into_iter().try_for_each(crate::ranker::Scoring::finish)?;
    Ok(if probing.passed { Outcome::Done } else { Outcome::Failed })
}

//! `exir search`.

use std::path::{Path, PathBuf};

use super::inputs::Loader;
use super::options::{ANALYSER_OPTIONS, Resuming, Sources, count};
use super::output::RunOutput;
use super::{Context, Outcome};
use crate::Run;
use crate::collection::cluster::Template;
use crate::collection::scoring::Formula;
use crate::error::{Error, Result};
use crate::pairs::Study;
use crate::progress::Progress;
use crate::ranker::{Kind, Statistics};
use crate::report::wording::counted;
use crate::search::{by_template, rescore, score_all, search};

/// Make a run: search the collection for every topic, or re-rank a run with any ranker
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir search --ranker bm25:k1=0.9,b=0.4 --output bm25.trec")]
pub struct Args {
    /// bm25[:k1=1.2,b=0.75], ql[:mu=1000], hf:MODEL, 'cmd:PROGRAM ARGS' or a /rerank address; NAME=SPEC names it
    #[arg(long, value_name = "SPEC", default_value = "bm25")]
    ranker: String,

    /// Run this search body on the server in --index, with "{{query}}" for each topic's text
    #[arg(long, value_name = "FILE", conflicts_with_all = ["ranker", "run", "exhaustive"])]
    template: Option<PathBuf>,

    /// Re-rank this run [default: bm25 and ql search; other rankers re-rank BM25's results]
    #[arg(long)]
    run: Option<PathBuf>,

    /// Score every document for every topic, as a small collection allows
    #[arg(long, conflicts_with = "run", hide_short_help = true)]
    exhaustive: bool,

    /// Documents per query [default: 1000 to search a local index, otherwise 100]
    #[arg(long, value_name = "N", value_parser = count::<1, 1_000_000>)]
    depth: Option<usize>,

    #[command(flatten)]
    resuming: Resuming,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    output: RunOutput,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = Loader::new(context, args.output.files()?)?;
    let (run, asked) = match &args.template {
        Some(template) => on_server(args, template, &mut loader, context)?,
        None => with_ranker(args, &mut loader, context)?,
    };
    let run = args.sources.as_asked(run);
    let unanswered = asked - run.rankings.len();
    if run.rankings.is_empty() {
        return Err(Error::new("no topic matches any document")
            .advise("Check that the topics and the documents belong together."));
    } else if unanswered > 0 {
        context.console.notice(&format!("No results for {}.", counted(unanswered, "topic")));
    }
    args.output.write(&run, context)?;
    Ok(Outcome::Done)
}

/// The run, and how many queries were asked.
fn with_ranker(args: &Args, loader: &mut Loader, context: &Context) -> Result<(Run, usize)> {
    let spec = loader.rankers(std::slice::from_ref(&args.ranker))?.remove(0);
    let given = args.run.as_ref().map(|path| loader.run(path, &args.sources)).transpose()?;
    let topics = loader.topics(&args.sources, given.is_some())?;
    let asked = given.as_ref().map_or(topics.iter().len(), |run| run.rankings.len());
    let collection = loader.collection(&args.sources)?;
    let study = Study {
        progress: context.console,
        trust_topics: args.sources.trust_topics,
        ..Study::new(&collection, &topics, Vec::new())
    };
    let run = match (&spec.kind, given) {
        (&Kind::Lexical(model), None) if !args.exhaustive => {
            search(&study, model, args.depth.unwrap_or(1000), &spec.name)?
        }
        (_, given) => {
            let depth = args.depth.unwrap_or(100);
            let mut scoring = spec.open(
                Statistics::Collection(&collection),
                &args.sources.connection(),
                args.resuming.resume,
                context.console,
            )?;
            let run = match given {
                None if args.exhaustive => score_all(&study, &mut scoring, depth)?,
                None => rescore(&study, &search(&study, Formula::BM25, depth, "bm25")?, &mut scoring, depth)?,
                Some(run) => rescore(&study, &run, &mut scoring, depth)?,
            };
            scoring.finish()?;
            run
        }
    };
    Ok((run, asked))
}

fn on_server(args: &Args, template: &Path, loader: &mut Loader, context: &Context) -> Result<(Run, usize)> {
    let server = args
        .sources
        .server()
        .ok_or_else(|| Error::new("a template needs a server").advise("Give its index's address with --index."))??;
    context.invocation.refuse(&[ANALYSER_OPTIONS, &["text-field", "resume"]].concat(), "on the server's own search")?;
    loader.claim(template)?;
    let (template, topics) = (Template::read(template)?, loader.topics(&args.sources, false)?);
    Ok((by_template(&server, &template, &topics, args.depth.unwrap_or(100), context.console)?, topics.iter().len()))
}

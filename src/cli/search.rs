//! `exir search`.

use std::path::{Path, PathBuf};

use super::inputs::Loader;
use super::options::{Sources, count};
use super::{Context, Outcome, output};
use crate::analyses::search::search;
use crate::analyses::wording::counted;
use crate::collection::scoring::Model;
use crate::error::{Error, Result};
use crate::formats::run::Run;
use crate::pairs::Study;
use crate::progress::Progress;

/// Make a run: search the collection for every topic
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir search --ranker bm25:k1=0.9,b=0.4 --output bm25.trec")]
pub struct Args {
    /// bm25[:k1=1.2,b=0.75] or ql[:mu=1000]
    #[arg(long, value_name = "SPEC", default_value = "bm25")]
    ranker: String,

    /// Documents per query
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = count::<1, 1_000_000>)]
    depth: usize,

    #[command(flatten)]
    sources: Sources,

    /// Write to this file instead of standard output: a TREC run, or JSON if it ends in .json
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let model = Model::parse(&args.ranker)?.ok_or_else(|| Error::unknown("ranker", &args.ranker, ["bm25", "ql"]))?;
    let mut loader = Loader::new(context, args.output.as_slice())?;
    let topics = loader.topics(&args.sources, false)?;
    let collection = loader.collection(&args.sources)?;
    let study = Study { progress: context.console, ..Study::new(&collection, &topics, Vec::new()) };
    let run = search(&study, model, args.depth, &args.ranker)?;
    let unanswered = topics.iter().len() - run.rankings.len();
    if run.rankings.is_empty() {
        return Err(Error::new("no topic matches any document")
            .advise("Check that the topics and the documents belong together."));
    } else if unanswered > 0 {
        context.console.notice(&format!("No results for {}.", counted(unanswered, "topic")));
    }
    write_run(&run, args.output.as_deref(), context)?;
    Ok(Outcome::Done)
}

pub fn write_run(run: &Run, path: Option<&Path>, context: &Context) -> Result<()> {
    let json = path.and_then(output::extension).is_some_and(|extension| extension == "json");
    output::stream(path, context, |out| if json { run.write_json(out) } else { run.write(out) })
}

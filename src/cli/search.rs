//! `exir search`.

use std::path::{Path, PathBuf};

use super::options::{Resuming, SourceArgs, count};
use super::output::{self, RunOutput};
use super::{Context, Outcome};
use crate::api::{Loader, StudyOptions};
use crate::collection::cluster::Template;
use crate::error::{Error, Result};
use crate::{EndpointOptions, SearchOptions, SearchReport, ServerSearchOptions};

/// Make a run: search the collection for every topic, or re-rank a run with any ranker
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir search --ranker bm25:k1=0.9,b=0.4 --output bm25.trec")]
pub struct Args {
    /// bm25[:k1=1.2,b=0.75], ql[:mu=1000], hf:MODEL, trees:FILE, 'cmd:PROGRAM ARGS', chat:URL or a /rerank address; NAME=SPEC names it
    #[arg(long, value_name = "SPEC", default_value = "bm25")]
    ranker: String,

    /// Ask this HTTP search service and write a log of its hits; {{query}} in it stands for each topic's text
    #[arg(long, value_name = "URL", conflicts_with_all = ["ranker", "run", "exhaustive"])]
    endpoint: Option<String>,

    /// The path to the hits in that service's answer, such as data.products [default: a usual one]
    #[arg(long, value_name = "PATH", requires = "endpoint")]
    hits: Option<String>,

    /// Send this JSON body to --endpoint or to the server in --index, with "{{query}}" for each topic's text
    #[arg(long, value_name = "FILE", conflicts_with_all = ["ranker", "run", "exhaustive"])]
    template: Option<PathBuf>,

    /// Re-rank this run [default: bm25 and ql search; other rankers re-rank BM25's results]
    #[arg(long)]
    run: Option<PathBuf>,

    /// The rows that a trees: model scores: LETOR, or a table [default: exir's measures of the texts]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["endpoint", "template"], hide_short_help = true)]
    features: Option<PathBuf>,

    /// Score every document for every topic, as a small collection allows
    #[arg(long, conflicts_with = "run", hide_short_help = true)]
    exhaustive: bool,

    /// Documents per query [default: 1000 to search a local index, all of a service's hits, otherwise 100]
    #[arg(long, value_name = "N", value_parser = count(SearchOptions::DEPTHS))]
    depth: Option<usize>,

    #[command(flatten)]
    resuming: Resuming,

    #[command(flatten)]
    sources: SourceArgs,

    #[command(flatten)]
    output: RunOutput,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    if let Some(address) = &args.endpoint {
        return of_endpoint(args, address, context);
    }
    let mut loader = context.loader(args.sources.sources(), args.output.file()?)?;
    let report = match &args.template {
        Some(template) => on_server(args, template, &mut loader)?,
        None => with_ranker(args, &mut loader)?,
    };
    context.console.notes(&report.notes);
    args.output.write(&report.run, context)?;
    Ok(Outcome::Done)
}

fn of_endpoint(args: &Args, address: &str, context: &Context) -> Result<Outcome> {
    let file = args.output.log_file()?;
    let mut loader = context.loader(args.sources.sources(), file)?;
    loader.given.check_endpoint_search()?;
    let options = EndpointOptions {
        address: address.to_owned(),
        template: args
            .template
            .as_deref()
            .map(|path| loader.claim(path).and_then(|()| Template::read(path)))
            .transpose()?,
        hits: args.hits.clone(),
        id_field: args.sources.documents.id_field.clone(),
        depth: args.depth,
        connection: loader.sources.connection.clone(),
    };
    let log = crate::search_endpoint(&loader.topics(&[])?, &options, &*loader.progress)?;
    context.console.notes(&log.notes);
    output::stream(file, context, |out| log.write(out))?;
    Ok(Outcome::Done)
}

fn with_ranker(args: &Args, loader: &mut Loader) -> Result<SearchReport> {
    let ranker = loader.rankers(std::slice::from_ref(&args.ranker), args.resuming.resume)?.remove(0);
    let run = args.run.as_ref().map(|path| loader.run(path)).transpose()?;
    if ranker.model_file().is_none() {
        loader.given.refuse(&["features"], "unless the ranker is trees:FILE")?;
    }
    let file = args.features.as_ref().filter(|_| ranker.model_file().is_some());
    let mut features = file.map(|file| loader.features(file)).transpose()?;
    loader.pair_up(Some(&ranker), &mut features)?;
    let study = loader.study(&StudyOptions { features, ..StudyOptions::default() }, run.as_slice())?;
    crate::search(&study, &SearchOptions { ranker, run, exhaustive: args.exhaustive, depth: args.depth })
}

fn on_server(args: &Args, template: &Path, loader: &mut Loader) -> Result<SearchReport> {
    let server = loader.server()?.ok_or_else(|| {
        Error::usage("a template needs a server")
            .advise("Give its index's address with --index, or any service's with --endpoint.")
    })?;
    loader.given.check_server_search()?;
    loader.claim(template)?;
    let (template, topics) = (Template::read(template)?, loader.topics(&[])?);
    let options = ServerSearchOptions {
        depth: args.depth.unwrap_or(ServerSearchOptions::default().depth),
        ignore_identical_ids: args.sources.ignore_identical_ids,
    };
    crate::search_server(&server, &template, &topics, &options, &*loader.progress)
}

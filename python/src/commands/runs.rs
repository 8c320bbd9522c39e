//! The commands whose result is a table.

use exir::{EndpointOptions, PairOptions, RerankOptions, Result, SearchOptions, ServerSearchOptions, Template};
use serde_json::Value;

use super::required;
use crate::call::{Call, StudyKeywords};
use crate::errors::usage;
use crate::frames;
use crate::results::Output;
use crate::table::Table;

pub fn pairs(mut call: Call) -> Result<Output> {
    let mut options = PairOptions::default();
    call.keywords.set("depth", &mut options.depth)?;
    call.keywords.set("ties", &mut options.ties)?;
    options.columns = serde_json::from_value(call.keywords.names("columns")?.into())
        .map_err(|error| usage(format!("`columns` is wrong: {error}")))?;
    let (run, study) = (required(call.keywords.input("run")?, "run")?, call.study_keywords()?);
    call.start()?;
    let runs = call.each_run([("run", Some(run))])?;
    let (study, mut batches) = (call.study(study, &runs, options.depth)?, Vec::new());
    let report =
        exir::pairs(&study, &runs[0], &options, |pairs| frames::of_pairs(&pairs).map(|batch| batches.push(batch)))?;
    call.link.notes(report.notes);
    required(batches.first(), "a run with results")?;
    Ok(Output::Table(Table::of_batches(batches)))
}

pub fn rerank(mut call: Call) -> Result<Output> {
    let mut options = RerankOptions { learn: call.keywords.flag("learn")?, ..Default::default() };
    call.keywords.set("depth", &mut options.depth)?;
    let (run, study) = (required(call.keywords.input("run")?, "run")?, call.study_keywords()?);
    call.start()?;
    let runs = call.each_run([("run", Some(run))])?;
    let study = call.study(study, &runs, options.depth)?;
    let reranked = exir::rerank(&study, &runs[0], &options)?;
    call.link.notes(reranked.notes);
    frames::of_run(&reranked.run, &study.topics).map(Output::Table)
}

pub fn search(mut call: Call) -> Result<Output> {
    let depth = call.keywords.take("depth")?;
    let template = match call.keywords.take("template")? {
        Some(Value::String(path)) => Some(Template::read(path.as_ref())?),
        body => body.map(Template::new).transpose()?,
    };
    match (call.keywords.take("endpoint")?, template) {
        (Some(address), template) => {
            of_endpoint(call, EndpointOptions { address, template, depth, ..Default::default() })
        }
        (None, Some(template)) => on_server(call, &template, depth),
        (None, None) => with_ranker(call, depth),
    }
}

fn with_ranker(mut call: Call, depth: Option<usize>) -> Result<Output> {
    let keywords = &mut call.keywords;
    let (ranker, resume, run) = (keywords.input("ranker")?, keywords.flag("resume")?, keywords.input("run")?);
    let mut study = StudyKeywords::default();
    study.features = keywords.input("features")?;
    let mut options = SearchOptions { depth, exhaustive: keywords.flag("exhaustive")?, ..Default::default() };
    call.start()?;
    if let Some(ranker) = ranker {
        options.ranker = call.ranker(ranker, resume)?;
    }
    options.run = call.each_run([("run", run)])?.pop();
    let features = call.features_of(&mut study)?;
    call.loader.pair_up(Some(&options.ranker), features)?;
    let study = call.study(study, options.run.as_slice(), 0)?;
    let report = exir::search(&study, &options)?;
    call.link.notes(report.notes);
    frames::of_run(&report.run, &study.topics).map(Output::Table)
}

fn on_server(mut call: Call, template: &Template, depth: Option<usize>) -> Result<Output> {
    call.start()?;
    let missing =
        || usage("a template needs a server".to_owned()).advise("Give its address with --index or --endpoint.");
    let server = call.loader.server()?.ok_or_else(missing)?;
    call.loader.given.check_server_search()?;
    let options = ServerSearchOptions {
        depth: depth.unwrap_or(ServerSearchOptions::default().depth),
        ignore_identical_ids: call.loader.sources.ignore_identical_ids,
    };
    let topics = call.loader.topics(&[])?;
    let report = exir::search_server(&server, template, &topics, &options, &*call.link)?;
    call.link.notes(report.notes);
    frames::of_run(&report.run, &topics).map(Output::Table)
}

/// The log, as its lines.
fn of_endpoint(mut call: Call, mut options: EndpointOptions) -> Result<Output> {
    options.hits = call.keywords.take("hits")?;
    call.start()?;
    call.loader.given.check_endpoint_search()?;
    options.id_field = call.loader.sources.index_options.fields.id.clone();
    options.connection = call.loader.sources.connection.clone();
    let (log, mut lines) = (exir::search_endpoint(&call.loader.topics(&[])?, &options, &*call.link)?, Vec::new());
    log.write(&mut lines)?;
    call.link.notes(log.notes);
    Ok(Output::Text(String::from_utf8_lossy(&lines).into_owned()))
}

//! The commands that answer a question about runs with a report.

use std::collections::BTreeMap;

use exir::{AcceptedChange, CompareOptions, DiagnosisOptions, ExplainOptions, Policy, Result};
use serde_json::Value;

use super::required;
use crate::call::Call;
use crate::errors::usage;
use crate::keywords::Keywords;
use crate::results::Output;

pub fn axioms(mut call: Call) -> Result<Output> {
    let (mut options, keywords) = (DiagnosisOptions { examples: true, ..Default::default() }, &mut call.keywords);
    keywords.set("depth", &mut options.depth)?;
    keywords.set("protocol", &mut options.protocol)?;
    keywords.set("ties", &mut options.ties)?;
    keywords.set("relevance_level", &mut options.relevance_level)?;
    keywords.set("drop_importance", &mut options.drop_importance)?;
    keywords.set("common_candidates", &mut options.common_candidates)?;
    options.group_by = keywords.names("group_by")?;
    let (reference, runs, study) = (keywords.input("reference")?, keywords.inputs("run"), call.study_keywords()?);
    call.start()?;
    options.reference = reference.map(|reference| call.ranker(reference, false)).transpose()?;
    let runs = call.runs(runs, "run")?;
    let study = call.study(study, &runs, options.depth)?;
    Ok(call.report(exir::diagnose(&study, &runs, &options)?))
}

fn comparison(keywords: &mut Keywords) -> Result<CompareOptions> {
    let mut options = CompareOptions {
        parent_field: keywords.take("parent_field")?,
        group_by: keywords.names("group_by")?,
        ..Default::default()
    };
    keywords.set("depth", &mut options.depth).map(|()| options)
}

pub fn compare(mut call: Call) -> Result<Output> {
    let keywords = &mut call.keywords;
    let (mut options, baseline_docs) = (comparison(keywords)?, keywords.input("baseline_docs")?);
    let runs = [
        ("baseline", Some(required(keywords.input("baseline")?, "baseline")?)),
        ("run", Some(required(keywords.input("run")?, "run")?)),
    ];
    let study = call.study_keywords()?;
    call.start()?;
    call.loader.comparing = true;
    let runs = call.each_run(runs)?;
    let study = call.study(study, &runs, options.depth)?;
    options.baseline_collection = call.baseline_collection(baseline_docs)?;
    Ok(call.report(exir::compare(&study, &runs[0], &runs[1], &options)?))
}

pub fn check(mut call: Call) -> Result<Output> {
    let keywords = &mut call.keywords;
    let mut policy = Policy {
        compare: comparison(keywords)?,
        allow: keywords.names("allow")?,
        warn: keywords.names("warn")?,
        deny: keywords.names("deny")?,
        metric: keywords.parsed("measure")?.unwrap_or(Policy::default().metric),
        ..Policy::default()
    };
    keywords.set("alpha", &mut policy.alpha)?;
    keywords.set("min_effect", &mut policy.min_effect)?;
    keywords.set("relevance_level", &mut policy.relevance_level)?;
    keywords.set("floor", &mut policy.floors)?;
    for (name, value) in keywords.take::<BTreeMap<String, f64>>("threshold")?.unwrap_or_default() {
        policy.thresholds.set(&name, value)?;
    }
    let (accept, baseline_docs) = (keywords.take::<Value>("accept")?, keywords.input("baseline_docs")?);
    let (judge, baseline_ranker) = (keywords.input("judge")?, keywords.input("baseline_ranker")?);
    let runs = [("baseline", keywords.input("baseline")?), ("run", Some(required(keywords.input("run")?, "run")?))];
    let study = call.study_keywords()?;
    call.start()?;

    call.loader.comparing = runs[0].1.is_some();
    if !call.loader.comparing && !policy.floors.is_empty() {
        call.loader.given.check_floors_alone()?;
    }
    policy.accepted = match accept {
        None => Vec::new(),
        Some(Value::String(file)) => {
            call.loader.claim(file.as_ref()).and_then(|()| AcceptedChange::read_all(file.as_ref()))?
        }
        Some(Value::Array(changes)) => {
            changes.iter().map(|change| AcceptedChange::parse(&change.to_string())).collect::<Result<_>>()?
        }
        Some(other) => return Err(usage(format!("`accept` cannot be {other}: expected a path, or a list of changes"))),
    };
    policy.judge = judge.map(|judge| call.ranker(judge, false)).transpose()?;
    policy.baseline_ranker = baseline_ranker.map(|ranker| call.ranker(ranker, false)).transpose()?;
    let runs = call.each_run(runs)?;
    let study = call.study(study, &runs, policy.compare.depth)?;
    policy.compare.baseline_collection = call.baseline_collection(baseline_docs)?;
    let (baseline, candidate) = runs.split_at(runs.len() - 1);
    Ok(call.report(exir::check(&study, baseline.first(), &candidate[0], &policy)?))
}

pub fn explain(mut call: Call) -> Result<Output> {
    let keywords = &mut call.keywords;
    let mut options = ExplainOptions {
        query: keywords.list("query")?.pop(),
        docs: keywords.list("doc")?.iter().map(|doc| doc[..].into()).collect(),
        depth: keywords.take("depth")?,
        method: keywords.take("method")?,
        samples: keywords.take("samples")?,
        target_rank: keywords.take("target_rank")?,
        ..ExplainOptions::default()
    };
    keywords.set("budget", &mut options.budget)?;
    keywords.set("unit", &mut options.unit)?;
    keywords.set("sampling", &mut options.sampling)?;
    keywords.set("label", &mut options.label)?;
    keywords.set("relevance_level", &mut options.relevance_level)?;
    let (ranker, resume, run) =
        (keywords.input("ranker")?, keywords.flag("resume")?, required(keywords.input("run")?, "run")?);
    let study = call.study_keywords()?;
    call.start()?;

    options.ranker = ranker.map(|ranker| call.ranker(ranker, resume)).transpose()?;
    options.validate()?;
    call.loader.given.check_method(options.method()?)?;
    let runs = call.each_run([("run", Some(run))])?;
    let study = call.study(study, &runs, options.depth())?;
    Ok(call.report(exir::explain(&study, &runs[0], &options)?))
}

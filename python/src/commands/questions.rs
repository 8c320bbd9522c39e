//! The commands that answer a question about runs with a report.

use std::collections::BTreeMap;

use exir::{
    AcceptedChange, Baseline, CompareOptions, DiagnosisOptions, ExplainOptions, FitOptions, Policy, RankerSpec, Result,
    Run, Study,
};
use serde_json::Value;

use super::required;
use crate::call::{Call, StudyKeywords};
use crate::errors::usage;
use crate::keywords::Named;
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
    let (reference, ranker, runs) = (keywords.input("reference")?, keywords.input("ranker")?, keywords.inputs("run"));
    let mut study = call.study_keywords()?;
    call.start()?;
    options.reference = reference.map(|reference| call.ranker(reference, false)).transpose()?;
    let (runs, ranker) = (call.runs(runs, "run")?, ranker.map(|ranker| call.ranker(ranker, false)).transpose()?);
    call.features_of(&mut study)?;
    let runs = call.loader.runs_to_diagnose(runs, ranker, &mut study.options)?;
    let study = call.study(study, &runs, options.depth)?;
    if runs.is_empty() {
        return Ok(call.report(exir::judged_axioms(&study)?));
    }
    Ok(call.report(exir::diagnose(&study, &runs, &options)?))
}

/// The keywords of two releases, taken before any work starts.
struct Releases {
    options: CompareOptions,
    runs: [(&'static str, Option<Named>); 2],
    ranker: Option<Named>,
    baseline_ranker: Option<Named>,
    baseline_features: Option<Named>,
    baseline_docs: Option<Named>,
    study: StudyKeywords,
}

/// Two releases, loaded. A baseline's run is the first.
struct Loaded {
    study: Study,
    runs: Vec<Run>,
    options: CompareOptions,
    baseline_ranker: Option<RankerSpec>,
}

impl Releases {
    fn take(call: &mut Call) -> Result<Self> {
        let keywords = &mut call.keywords;
        let mut options = CompareOptions {
            parent_field: keywords.take("parent_field")?,
            group_by: keywords.names("group_by")?,
            ..Default::default()
        };
        keywords.set("depth", &mut options.depth)?;
        Ok(Self {
            options,
            runs: [("baseline", keywords.input("baseline")?), ("run", keywords.input("run")?)],
            ranker: keywords.input("ranker")?,
            baseline_ranker: keywords.input("baseline_ranker")?,
            baseline_features: keywords.input("baseline_features")?,
            baseline_docs: keywords.input("baseline_docs")?,
            study: call.study_keywords()?,
        })
    }

    fn has_baseline(&self) -> bool {
        self.runs[0].1.is_some()
            || self.baseline_features.is_some()
            || self.baseline_ranker.is_some() && self.study.features.is_some()
    }

    fn load(mut self, call: &mut Call) -> Result<Loaded> {
        call.loader.comparing = self.has_baseline();
        let (mut options, has_run) = (self.options, self.runs[1].1.is_some());
        options.model = self.ranker.map(|ranker| call.ranker(ranker, false)).transpose()?;
        let baseline_ranker = self.baseline_ranker.map(|ranker| call.ranker(ranker, false)).transpose()?;
        let mut given = call.each_run(self.runs)?;
        let (run, features) = (given.pop_if(|_| has_run), call.features(self.baseline_features)?);
        let baseline = Baseline { run: given.pop(), features, ranker: baseline_ranker.clone() };
        let features = call.features_of(&mut self.study)?;
        let runs = call.loader.runs_to_compare(baseline, run, features, &mut options)?;
        let study = call.study(self.study, &runs, options.depth)?;
        options.baseline_collection = call.baseline_collection(self.baseline_docs)?;
        Ok(Loaded { study, runs, options, baseline_ranker })
    }
}

pub fn compare(mut call: Call) -> Result<Output> {
    let releases = Releases::take(&mut call)?;
    call.start()?;
    required(releases.has_baseline().then_some(()), "baseline")?;
    let Loaded { study, runs, options, baseline_ranker } = releases.load(&mut call)?;
    call.loader.only_trees(baseline_ranker, "baseline-ranker")?;
    Ok(call.report(exir::compare(&study, required(runs.iter().rev().nth(1), "baseline")?, &runs[1], &options)?))
}

pub fn fit(mut call: Call) -> Result<Output> {
    let (keywords, mut options) = (&mut call.keywords, FitOptions::default());
    keywords.set("model", &mut options.model)?;
    options.depth = keywords.take("depth")?;
    let (ranker, resume, run) = (keywords.input("ranker")?, keywords.flag("resume")?, keywords.input("run")?);
    let mut study = call.study_keywords()?;
    call.start()?;
    call.loader.given.check_fit()?;
    options.ranker = ranker.map(|ranker| call.ranker(ranker, resume)).transpose()?;
    let (mut runs, features) = (call.each_run([("run", run)])?, call.features_of(&mut study)?);
    call.loader.pair_up(options.ranker.as_ref(), features)?;
    let study = call.study(study, &runs, options.depth.unwrap_or(100))?;
    Ok(call.report(exir::fit(&study, &FitOptions { run: runs.pop(), ..options })?))
}

pub fn check(mut call: Call) -> Result<Output> {
    let keywords = &mut call.keywords;
    let mut policy = Policy {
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
    let (accept, judge) = (keywords.take::<Value>("accept")?, keywords.input("judge")?);
    let releases = Releases::take(&mut call)?;
    call.start()?;

    if !releases.has_baseline() && !policy.floors.is_empty() {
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
    let Loaded { study, runs, options, baseline_ranker } = releases.load(&mut call)?;
    (policy.compare, policy.baseline_ranker) = (options, baseline_ranker);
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
    let (ranker, resume, run) = (keywords.input("ranker")?, keywords.flag("resume")?, keywords.input("run")?);
    let writer = keywords.take::<String>("writer")?;
    let mut study = call.study_keywords()?;
    call.start()?;

    options.writer = writer.map(|spec| call.loader.ranker(&spec)).transpose()?;
    options.ranker = ranker.map(|ranker| call.ranker(ranker, resume)).transpose()?;
    if options.method.is_none() {
        options.ranker = call.loader.only_trees(options.ranker, "ranker")?;
    }
    options.validate()?;
    call.loader.given.check_method(options.method()?)?;
    let (run, features) = (call.each_run([("run", run)])?.pop(), call.features_of(&mut study)?);
    let runs = [call.loader.run_or_rows(run, options.ranker.as_ref(), features)?];
    let study = call.study(study, &runs, options.depth())?;
    Ok(call.report(exir::explain(&study, &runs[0], &options)?))
}

//! The main job: which axioms a run follows, and how much of its order they explain.

mod comparison;
mod examples;
mod groups;
mod judged;
mod refits;
mod reranking;
mod run_report;

pub use comparison::{Comparison, Contrast, Side};
pub use groups::{GroupAgreement, GroupReport};
pub use judged::{JudgedAxiom, JudgedAxioms, judged_axioms};
pub use reranking::SharedTail;
pub use run_report::{FamilyReport, FidelityDifference, Judged, Ranked, RunReport, Surprise, Unexplained};

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rayon::prelude::*;
use serde::Serialize;

use super::fidelity::{Experiment, FIDELITY, Fit, Protocol, Sample};
use crate::axiom::Description;
use crate::data::{QueryId, Run};
use crate::error::{Error, Result, check_finite, check_range};
use crate::fidelity::ladder::{self, Climb};
use crate::fidelity::{CommonDepth, DEPTH_LIMIT, Observed, Observing, observe};
use crate::metrics::Metric;
use crate::pairs::agreement::AxiomReport;
use crate::pairs::{PreparedAxioms, Provenance, SCHEMA, Study, Ties, Unavailable, classes};
use crate::ranker::RankerSpec;
use crate::stats::{PairedDifference, Ratio, Seed, mean};
use examples::ExampleCandidates;

/// How to diagnose.
#[derive(Debug, Clone)]
pub struct DiagnosisOptions {
    /// Documents per query.
    pub depth: usize,
    /// How fidelity is measured.
    pub protocol: Protocol,
    /// What to do with tied pairs.
    pub ties: Ties,
    /// The lowest grade that counts as relevant.
    pub relevance_level: f64,
    /// Whether to refit without each axiom and family.
    pub drop_importance: bool,
    /// Whether to collect each axiom's worst violations, and the top of the rankings.
    pub examples: bool,
    /// Another ranker, whose scores are the ladder's last step.
    pub reference: Option<RankerSpec>,
    /// Fields of the topics, or automatic classes, to break the figures down by.
    pub group_by: Vec<String>,
    /// Whether to keep to the documents that all the runs rank.
    pub common_candidates: bool,
}

impl DiagnosisOptions {
    /// The depths that are accepted.
    pub const DEPTHS: RangeInclusive<usize> = 2..=DEPTH_LIMIT;
}

impl Default for DiagnosisOptions {
    fn default() -> Self {
        Self {
            depth: 1000,
            protocol: Protocol::HeldOut,
            ties: Ties::Drop,
            relevance_level: 1.0,
            drop_importance: false,
            examples: true,
            reference: None,
            group_by: Vec::new(),
            common_candidates: false,
        }
    }
}

/// What `exir axioms` reports. It serialises to the JSON report.
#[derive(Debug, Clone, Serialize)]
pub struct Diagnosis {
    /// The version of the JSON's layout.
    pub schema: u32,
    /// The answer, in a few sentences.
    pub summary: Vec<String>,
    /// One for each run, in their order.
    pub runs: Vec<RunReport>,
    /// With several runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    /// The axioms that lack something.
    pub unavailable: Vec<Unavailable>,
    /// The source of word similarity, if an axiom read one.
    pub similarity: Option<SimilarityReport>,
    /// The texts of the queries.
    pub topics: BTreeMap<QueryId, String>,
    /// The axioms that were used.
    pub definitions: Vec<Description>,
    /// How the result was made.
    pub provenance: Provenance,
}

/// A source of word similarity.
#[derive(Debug, Clone, Serialize)]
pub struct SimilarityReport {
    /// What it is.
    pub source: String,
    /// The share of query terms that it knows.
    pub known: Option<f64>,
}

/// Diagnoses each run. `score` has a ranker score the top of runs. The summary is left empty.
pub fn diagnose(
    study: &Study,
    runs: &[Run],
    options: &DiagnosisOptions,
    score: impl FnOnce(&RankerSpec, &[Run], usize) -> Result<Vec<Run>>,
) -> Result<Diagnosis> {
    check_range("depth", options.depth, DiagnosisOptions::DEPTHS)?;
    check_finite("relevance-level", options.relevance_level)?;
    classes::check_names(&study.topics, &options.group_by)?;
    if runs.is_empty() {
        return Err(Error::usage("there is no run to diagnose").advise("Give one with --run."));
    }
    let given: Vec<_> = runs.iter().collect();
    let prepared = PreparedAxioms::explaining(study, &given)?;
    let common = CommonDepth::of(&given, options.depth);
    let kept = if options.common_candidates { comparison::common_candidates(&common, &given)? } else { runs.to_vec() };
    let runs: Vec<_> = kept.iter().collect();
    let mut observed = observe(
        &prepared,
        &runs,
        &common,
        Observing { ties: options.ties, violations: options.examples, protocol: options.protocol },
    )?;
    let agreements: Vec<_> = observed.iter().filter(|_| runs.len() > 1).map(Observed::agreements).collect();
    let known = observed.iter().map(|observed| observed.known).sum::<Ratio>().value();

    let depth = common.depth.min(ladder::DEPTH);
    let references =
        options.reference.as_ref().map(|ranker| score(ranker, &kept, depth)).transpose()?.unwrap_or_default();
    let climb = |(at, observed): (usize, &mut Observed)| Climb {
        run: runs[at],
        lists: std::mem::take(&mut observed.lists),
        reference: references.get(at),
        with_control: true,
    };
    let ladders = ladder::climb(&prepared, observed.iter_mut().enumerate().map(climb).collect())?;

    study.progress.stage("Fitting models", Some(runs.len() as u64));
    let report = |(run, observed): (&&Run, Observed)| {
        report(&prepared, run, observed, options).inspect(|_| study.progress.advance(1))
    };
    let reports: Vec<_> = given.par_iter().zip(observed).with_max_len(1).map(report).collect();
    study.progress.check_cancelled()?;
    let (mut reports, example_candidates): (Vec<_>, Vec<_>) = reports.into_iter().collect::<Result<_>>()?;
    for (report, ladder) in reports.iter_mut().zip(ladders) {
        (report.fidelity.ladder, report.fidelity.no_words, report.query_words) =
            (ladder.steps, ladder.no_words, ladder.words);
    }
    examples::add(&prepared, &runs, example_candidates, &mut reports, options.examples)?;
    let queries = runs.iter().flat_map(|run| run.rankings.keys());
    AxiomReport::decide(reports.iter_mut().flat_map(|report| &mut report.axioms));
    let axioms = reports.iter_mut().flat_map(|report| &mut report.axioms);
    PairedDifference::decide(FIDELITY, axioms.filter_map(|axiom| axiom.added_fidelity.as_mut()));
    let comparison = (runs.len() > 1).then(|| Comparison {
        common_candidates: options.common_candidates,
        ..Comparison::of(&common, &given, &mut reports, &agreements, Seed(study.seed))
    });
    let mut provenance = Provenance::new(study, &given);
    references.iter().for_each(|scores| provenance.add(&format!("reference {}", scores.name), &scores.fingerprint()));
    Ok(Diagnosis {
        schema: SCHEMA,
        summary: Vec::new(),
        runs: reports,
        comparison,
        unavailable: prepared.unavailable.clone(),
        similarity: prepared.loader.similarity.map(|similarity| SimilarityReport { source: similarity.name(), known }),
        topics: queries.filter_map(|query| Some((query.clone(), study.topics.get(query)?.to_owned()))).collect(),
        definitions: prepared.compiled.descriptions(),
        provenance,
    })
}

fn report(
    prepared: &PreparedAxioms,
    run: &Run,
    observed: Observed,
    options: &DiagnosisOptions,
) -> Result<(RunReport, ExampleCandidates)> {
    let study = prepared.study;
    let features = prepared.features();
    let experiment = Experiment::new(study, run, &observed.samples, &features, options.protocol);
    let names: Vec<_> = prepared.compiled.axioms.iter().map(|axiom| &axiom.name[..]).collect();
    let Fit { fidelity, importance, weights, misses } = experiment.run(&observed.shuffled, &names);
    let mut axioms = AxiomReport::all(&prepared.compiled.axioms, &observed.counts, Seed(study.seed));
    let mut families: Vec<FamilyReport> = Vec::new();
    for (at, axiom) in axioms.iter_mut().enumerate() {
        axiom.importance = importance.get(at).map(|importance| importance.share);
        axiom.direction = importance
            .get(at)
            .filter(|importance| importance.share > 0.0)
            .map(|importance| importance.signed.signum() as i8);
        axiom.weight = weights.get(at).copied();
        match families.iter_mut().find(|family| family.name == axiom.family) {
            Some(family) => family.importance = family.importance.zip(axiom.importance).map(|(sum, own)| sum + own),
            None => families.push(FamilyReport {
                name: axiom.family.clone(),
                importance: axiom.importance,
                drop_importance: None,
                drop_significant: None,
            }),
        }
    }
    if fidelity.unavailable.is_none() {
        let own: Vec<_> = (0..axioms.len()).filter(|&at| prepared.compiled.axioms[at].origin.is_some()).collect();
        // Without texts, there are no other axioms for the features' to add to.
        if study.has_texts() {
            refits::add_gains(&experiment, &mut axioms, &own);
        }
        if options.drop_importance {
            refits::add_drop_importance(&experiment, &fidelity, &mut axioms, &mut families);
        }
    }
    let by_query =
        |metric: Metric| study.qrels.as_ref().map(|qrels| metric.by_query(run, qrels, options.relevance_level));
    let effectiveness = Metric::REPORTED
        .into_iter()
        .map(|metric| Some((metric.to_string(), mean(by_query(metric)?.into_values()).into())))
        .collect();
    let judged = study.qrels.as_ref().zip(by_query(Metric::NDCG_10)).map(|(qrels, ndcg)| Judged {
        queries: ndcg.len(),
        unanswered: qrels.queries.len() - ndcg.len(),
        relevance_level: options.relevance_level,
        ndcg_by_query: ndcg.into_iter().map(|(query, ndcg)| (query.clone(), ndcg)).collect(),
    });
    let mut report = RunReport {
        name: run.name.clone(),
        queries: observed.samples.len(),
        pairs: observed.samples.iter().map(|sample| sample.pairs.len() as u64).sum(),
        depth: observed.samples.iter().map(Sample::depth).max().unwrap_or(0),
        scored: run.scored,
        skipped: observed.coverage.skipped.clone(),
        effectiveness,
        judged,
        axioms,
        families,
        fidelity,
        query_words: BTreeMap::new(),
        groups: Vec::new(),
        unexplained: Unexplained::default(),
        rankings: BTreeMap::new(),
        fidelity_against_first: None,
        overlap_with_first: None,
    };
    report.groups = groups::of(study, run, &options.group_by, &observed, &report)?;
    Ok((report, ExampleCandidates { misses, violations: observed.violations }))
}

//! The main job: which axioms a run follows, and how much of its order they explain.

mod comparison;
mod examples;
mod summary;

pub use comparison::Agreements;
pub use examples::ExampleCandidates;
use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::fidelity::{Experiment, FIDELITY, Fidelity, Fit, Protocol, Sample};
use crate::axiom::Description;
use crate::data::{QueryId, Run};
use crate::error::Result;
use crate::fidelity::{CommonDepth, Observed, observe};
use crate::metrics::Metric;
use crate::pairs::agreement::AxiomReport;
use crate::pairs::{PreparedAxioms, Provenance, SCHEMA, Skipped, Study, Ties, Unavailable};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::significance::Test;
use crate::stats::{Estimate, Ratio, Seed, mean};
use comparison::Comparison;
use examples::{Ranked, Unexplained};

/// The deepest rank that can be diagnosed.
pub const DEPTH_LIMIT: usize = 10_000;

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
        }
    }
}

/// What `exir axioms` reports. It serialises to the JSON report.
#[derive(Debug, Clone, Serialize)]
pub struct Diagnosis {
    pub schema: u32,
    /// The answer, in a few sentences.
    pub summary: Vec<String>,
    pub runs: Vec<RunReport>,
    /// With several runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    pub unavailable: Vec<Unavailable>,
    pub similarity: Option<SimilarityReport>,
    /// The texts of the queries.
    pub topics: BTreeMap<QueryId, String>,
    pub definitions: Vec<Description>,
    pub provenance: Provenance,
}

#[derive(Debug, Clone, Serialize)]
pub struct SimilarityReport {
    pub source: String,
    /// The share of query terms that it knows.
    pub known: Option<f64>,
}

/// The diagnosis of one run.
#[derive(Debug, Clone, Serialize)]
pub struct RunReport {
    pub name: String,
    /// Queries with at least one pair.
    pub queries: usize,
    pub pairs: u64,
    /// The deepest rank looked at.
    pub depth: usize,
    pub scored: bool,
    pub skipped: Skipped,
    pub effectiveness: Option<serde_json::Map<String, serde_json::Value>>,
    pub judged: Option<Judged>,
    pub axioms: Vec<AxiomReport>,
    pub families: Vec<FamilyReport>,
    pub fidelity: Fidelity,
    pub unexplained: Unexplained,
    /// The top of the least explained queries' rankings.
    pub rankings: BTreeMap<QueryId, Vec<Ranked>>,
    /// This run's fidelity minus the first run's, paired by query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fidelity_against_first: Option<Estimate>,
    /// The share of its documents that the first run ranks too, to their common depth.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap_with_first: Option<f64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Judged {
    /// Judged queries that the run answers, over which effectiveness is averaged.
    pub queries: usize,
    pub unanswered: usize,
    pub relevance_level: f64,
    pub ndcg_by_query: BTreeMap<QueryId, f64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct FamilyReport {
    pub name: String,
    pub importance: Option<f64>,
    pub drop_importance: Option<f64>,
    /// That loss can be told from none.
    pub drop_significant: Option<bool>,
}

/// Diagnoses each run.
pub fn diagnose(study: &Study, runs: &[Run], options: &DiagnosisOptions) -> Result<Diagnosis> {
    let runs: Vec<_> = runs.iter().collect();
    let prepared = study.prepare(&runs)?;
    let common = CommonDepth::of(&runs, options.depth);
    let observed = observe(&prepared, &runs, &common, options)?;
    let agreements: Vec<_> = observed.iter().filter(|_| runs.len() > 1).map(Observed::agreements).collect();
    let known = observed.iter().map(|observed| observed.known).sum::<Ratio>().value();
    study.progress.stage("Fitting models", Some(runs.len() as u64));
    let report = |(run, observed): (&&Run, Observed)| {
        let reported = report(&prepared, run, observed, options);
        study.progress.advance(1);
        reported
    };
    let reports: Vec<_> = runs.par_iter().zip(observed).with_max_len(1).map(report).collect();
    let (mut reports, leads): (Vec<_>, Vec<_>) = reports.into_iter().unzip();
    examples::add(&prepared, &runs, leads, &mut reports, options.examples)?;
    let queries = runs.iter().flat_map(|run| run.rankings.keys());
    AxiomReport::decide(reports.iter_mut().flat_map(|report| &mut report.axioms));
    for at in (1..runs.len()).filter(|&at| common.reached[at]) {
        let differences = reports[at].fidelity.query.less(&reports[0].fidelity.query.by_query);
        let differences = differences.into_iter().map(|difference| Ratio::new(difference, 1));
        reports[at].fidelity_against_first = Some(Bootstrap::of(differences, Seed(study.seed)));
        reports[at].overlap_with_first = common.overlap(runs[0], runs[at]);
    }
    let comparison = (runs.len() > 1).then(|| Comparison::of(&common, &reports, &agreements));
    Ok(Diagnosis {
        schema: SCHEMA,
        summary: summary::sentences(&reports, comparison.as_ref()),
        runs: reports,
        comparison,
        unavailable: prepared.unavailable.clone(),
        similarity: prepared.similarity.map(|similarity| SimilarityReport { source: similarity.name(), known }),
        topics: queries.filter_map(|query| Some((query.clone(), study.topics.get(query)?.to_owned()))).collect(),
        definitions: prepared.compiled.axioms.iter().map(|axiom| Description::of(axiom)).collect(),
        provenance: Provenance::new(study, &runs),
    })
}

pub(crate) fn experiment<'a>(
    prepared: &'a PreparedAxioms,
    run: &Run,
    samples: &'a [Sample],
    protocol: Protocol,
) -> Experiment<'a> {
    let features = prepared.features();
    Experiment { samples, features, protocol, scored: run.scored, seed: Seed(prepared.study.seed) }
}

fn report(
    prepared: &PreparedAxioms,
    run: &Run,
    observed: Observed,
    options: &DiagnosisOptions,
) -> (RunReport, ExampleCandidates) {
    let study = prepared.study;
    let experiment = experiment(prepared, run, &observed.samples, options.protocol);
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
    if options.drop_importance && fidelity.unavailable.is_none() {
        add_drop_importance(&experiment, &fidelity, &mut axioms, &mut families);
    }
    let by_query = |metric: Metric| study.qrels.map(|qrels| metric.by_query(run, qrels, options.relevance_level));
    let effectiveness = Metric::REPORTED
        .into_iter()
        .map(|metric| Some((metric.to_string(), mean(by_query(metric)?.into_values()).into())))
        .collect();
    let judged = study.qrels.zip(by_query(Metric::NDCG_10)).map(|(qrels, ndcg)| Judged {
        queries: ndcg.len(),
        unanswered: qrels.queries.len() - ndcg.len(),
        relevance_level: options.relevance_level,
        ndcg_by_query: ndcg.into_iter().map(|(query, ndcg)| (query.clone(), ndcg)).collect(),
    });
    let report = RunReport {
        name: run.name.clone(),
        queries: observed.samples.len(),
        pairs: observed.samples.iter().map(|sample| sample.pairs.len() as u64).sum(),
        depth: observed.samples.iter().map(Sample::depth).max().unwrap_or(0),
        scored: run.scored,
        skipped: observed.coverage.skipped,
        effectiveness,
        judged,
        axioms,
        families,
        fidelity,
        unexplained: Unexplained::default(),
        rankings: BTreeMap::new(),
        fidelity_against_first: None,
        overlap_with_first: None,
    };
    (report, ExampleCandidates { misses, ..observed.leads })
}

/// Refits without each axiom and each family, and tests the losses together.
fn add_drop_importance(
    experiment: &Experiment,
    whole: &Fidelity,
    axioms: &mut [AxiomReport],
    families: &mut [FamilyReport],
) {
    let members = |family: &FamilyReport| {
        (0..axioms.len()).filter(|&at| axioms[at].family == family.name).map(|at| 1u64 << at).sum::<u64>()
    };
    let loss = |dropped: u64| {
        let without = Experiment { features: experiment.features & !dropped, ..*experiment }.forest_fidelity();
        Test::paired(&whole.query.less(&without))
    };
    let losses: Vec<_> = (0..axioms.len()).map(|at| 1 << at).chain(families.iter().map(members)).map(loss).collect();
    let of_axioms = axioms.iter_mut().map(|axiom| (&mut axiom.drop_importance, &mut axiom.drop_significant));
    let of_families = families.iter_mut().map(|family| (&mut family.drop_importance, &mut family.drop_significant));
    for ((lost, significant), decision) in of_axioms.chain(of_families).zip(FIDELITY.decide_all(&losses)) {
        (*lost, *significant) = decision.map(|decision| (decision.effect, decision.is_gain())).unzip();
    }
}

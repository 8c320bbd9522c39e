//! The main job: which axioms a run follows, and how much of its order they explain.

mod comparison;
mod examples;
mod run_report;

pub use comparison::{Comparison, Contrast, Side};
pub use run_report::{FamilyReport, Judged, Ranked, RunReport, Surprise, Unexplained};

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rayon::prelude::*;
use serde::Serialize;

use super::fidelity::{Experiment, FIDELITY, Fidelity, Fit, Protocol, Sample};
use crate::axiom::Description;
use crate::data::{QueryId, Run};
use crate::error::{Error, Result, check_finite, check_range};
use crate::fidelity::{CommonDepth, DEPTH_LIMIT, Observed, Observing, observe};
use crate::metrics::Metric;
use crate::pairs::agreement::AxiomReport;
use crate::pairs::{PreparedAxioms, Provenance, SCHEMA, Study, Ties, Unavailable};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::significance::Test;
use crate::stats::{Ratio, Seed, mean};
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

/// Diagnoses each run. The summary is left empty.
pub fn diagnose(study: &Study, runs: &[Run], options: &DiagnosisOptions) -> Result<Diagnosis> {
    check_range("depth", options.depth, DiagnosisOptions::DEPTHS)?;
    check_finite("relevance-level", options.relevance_level)?;
    if runs.is_empty() {
        return Err(Error::usage("there is no run to diagnose").advise("Give one with --run."));
    }
    let runs: Vec<_> = runs.iter().collect();
    let prepared = PreparedAxioms::explaining(study, &runs)?;
    let common = CommonDepth::of(&runs, options.depth);
    let observed = observe(&prepared, &runs, &common, Observing { ties: options.ties, violations: options.examples })?;
    let agreements: Vec<_> = observed.iter().filter(|_| runs.len() > 1).map(Observed::agreements).collect();
    let known = observed.iter().map(|observed| observed.known).sum::<Ratio>().value();
    study.progress.stage("Fitting models", Some(runs.len() as u64));
    let report = |(run, observed): (&&Run, Observed)| {
        let reported = report(&prepared, run, observed, options);
        study.progress.advance(1);
        reported
    };
    let reports: Vec<_> = runs.par_iter().zip(observed).with_max_len(1).map(report).collect();
    study.progress.check_cancelled()?;
    let (mut reports, example_candidates): (Vec<_>, Vec<_>) = reports.into_iter().unzip();
    examples::add(&prepared, &runs, example_candidates, &mut reports, options.examples)?;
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
        summary: Vec::new(),
        runs: reports,
        comparison,
        unavailable: prepared.unavailable.clone(),
        similarity: prepared.loader.similarity.map(|similarity| SimilarityReport { source: similarity.name(), known }),
        topics: queries.filter_map(|query| Some((query.clone(), study.topics.get(query)?.to_owned()))).collect(),
        definitions: prepared.compiled.axioms.iter().map(|axiom| Description::of(axiom)).collect(),
        provenance: Provenance::new(study, &runs),
    })
}

fn report(
    prepared: &PreparedAxioms,
    run: &Run,
    observed: Observed,
    options: &DiagnosisOptions,
) -> (RunReport, ExampleCandidates) {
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
    if options.drop_importance && fidelity.unavailable.is_none() {
        add_drop_importance(&experiment, &fidelity, &mut axioms, &mut families);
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
    (report, ExampleCandidates { misses, violations: observed.violations })
}

/// Refits without each axiom and each family, and tests the losses together.
fn add_drop_importance(
    experiment: &Experiment,
    whole: &Fidelity,
    axioms: &mut [AxiomReport],
    families: &mut [FamilyReport],
) {
    let members = |family: &FamilyReport| (0..axioms.len()).filter(|&at| axioms[at].family == family.name).collect();
    let loss = |dropped: Vec<usize>| {
        let without = Experiment { features: &experiment.features.without(&dropped), ..*experiment }.forest_fidelity();
        Test::paired(&whole.query.less(&without))
    };
    let losses: Vec<_> = (0..axioms.len()).map(|at| vec![at]).chain(families.iter().map(members)).map(loss).collect();
    let of_axioms = axioms.iter_mut().map(|axiom| (&mut axiom.drop_importance, &mut axiom.drop_significant));
    let of_families = families.iter_mut().map(|family| (&mut family.drop_importance, &mut family.drop_significant));
    for ((lost, significant), decision) in of_axioms.chain(of_families).zip(FIDELITY.decide_all(&losses)) {
        (*lost, *significant) = decision.map(|decision| (decision.effect, decision.is_gain())).unzip();
    }
}

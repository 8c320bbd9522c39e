//! The main job: which axioms a run follows, and how much of its order they explain.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::agreement::AxiomReport;
use super::effectiveness::Metric;
use super::exhibits::{self, Leads, Ranked, Unexplained};
use super::fidelity::{Experiment, Fidelity, Fit, Protocol, Sample};
use super::observation::{Observed, observe};
use super::provenance::Provenance;
use super::{SCHEMA, summary};
use crate::axiom::Description;
use crate::error::Result;
use crate::formats::QueryId;
use crate::formats::run::Run;
use crate::pairs::{Judge, Skipped, Study, Ties, Unavailable};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::{Estimate, Ratio, Seed, mean};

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
}

/// Diagnoses each run.
pub fn diagnose(study: &Study, runs: &[Run], options: &DiagnosisOptions) -> Result<Diagnosis> {
    let runs: Vec<_> = runs.iter().collect();
    let judge = study.judge(&runs)?;
    let observed = observe(&judge, &runs, options)?;
    let known = observed.iter().map(|observed| observed.known).sum::<Ratio>().value();
    study.progress.stage("Fitting models", Some(runs.len() as u64));
    let report = |(run, observed): (&&Run, Observed)| {
        let reported = report(&judge, run, observed, options);
        study.progress.advance(1);
        reported
    };
    let reports: Vec<_> = runs.par_iter().zip(observed).with_max_len(1).map(report).collect();
    let (mut reports, leads): (Vec<_>, Vec<_>) = reports.into_iter().unzip();
    exhibits::add(&judge, &runs, leads, &mut reports, options.examples)?;
    let queries = runs.iter().flat_map(|run| run.rankings.keys());
    if let [first, others @ ..] = &mut reports[..] {
        for other in others {
            let by_query = other.fidelity.query.by_query.iter();
            let differences = by_query.filter_map(|(query, fidelity)| {
                Some(Ratio::new(fidelity - first.fidelity.query.by_query.get(query)?, 1))
            });
            other.fidelity_against_first = Some(Bootstrap::of(differences, Seed(study.seed)));
        }
    }
    Ok(Diagnosis {
        schema: SCHEMA,
        summary: summary::sentences(&reports),
        runs: reports,
        unavailable: judge.unavailable.clone(),
        similarity: judge.similarity.map(|similarity| SimilarityReport { source: similarity.name(), known }),
        topics: queries.filter_map(|query| Some((query.clone(), study.topics.get(query)?.to_owned()))).collect(),
        definitions: judge.panel.axioms.iter().map(|axiom| Description::of(axiom)).collect(),
        provenance: Provenance::new(study, &runs),
    })
}

pub(super) fn experiment<'a>(judge: &'a Judge, run: &Run, samples: &'a [Sample], protocol: Protocol) -> Experiment<'a> {
    let features = judge.features();
    Experiment { samples, features, protocol, scored: run.scored, seed: Seed(judge.study.seed) }
}

fn report(judge: &Judge, run: &Run, observed: Observed, options: &DiagnosisOptions) -> (RunReport, Leads) {
    let study = judge.study;
    let experiment = experiment(judge, run, &observed.samples, options.protocol);
    let Fit { fidelity, importance, weights, misses } = experiment.run(&observed.shuffled);
    let lost_without = |mask: u64| {
        let whole = fidelity.query.overall.mean.filter(|_| options.drop_importance)?;
        Some(whole - Experiment { features: experiment.features & !mask, ..experiment }.forest_fidelity()?)
    };
    let mut axioms = AxiomReport::all(&judge.panel.axioms, &observed.counts, Seed(study.seed));
    let mut families: Vec<(FamilyReport, u64)> = Vec::new();
    for (at, axiom) in axioms.iter_mut().enumerate() {
        axiom.importance = importance.get(at).map(|importance| importance.share);
        axiom.direction = importance
            .get(at)
            .filter(|importance| importance.share > 0.0)
            .map(|importance| importance.signed.signum() as i8);
        axiom.weight = weights.get(at).copied();
        axiom.drop_importance = lost_without(1 << at);
        match families.iter_mut().find(|(family, _)| family.name == axiom.family) {
            Some((family, mask)) => {
                (family.importance, *mask) =
                    (family.importance.zip(axiom.importance).map(|(sum, own)| sum + own), *mask | 1 << at)
            }
            None => families.push((
                FamilyReport { name: axiom.family.clone(), importance: axiom.importance, drop_importance: None },
                1 << at,
            )),
        }
    }
    let families = families
        .into_iter()
        .map(|(family, mask)| FamilyReport { drop_importance: lost_without(mask), ..family })
        .collect();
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
    };
    (report, Leads { misses, ..observed.leads })
}

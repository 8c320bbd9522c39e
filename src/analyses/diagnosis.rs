//! The main job: which axioms a run follows, and how much of its order they explain.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use super::agreement::{AxiomReport, Counts};
use super::effectiveness::Metric;
use super::fidelity::{Experiment, Fidelity, Fit, Protocol, Sample};
use super::provenance::Provenance;
use super::{SCHEMA, summary};
use crate::axiom::{Measured, Pair, Pool};
use crate::collection::scoring::Scorer;
use crate::error::{Error, Result, quote};
use crate::formats::QueryId;
use crate::formats::run::Run;
use crate::pairs::{self, Coverage, Judge, Lineup, Skipped, Study, Ties, Unavailable};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::{Estimate, Ratio, Row, Seed, mean};

/// The deepest rank that can be diagnosed.
pub const DEPTH_LIMIT: usize = 10_000;
/// The shuffled control uses about this many queries at most, which is ample for two decimals.
const CONTROL_QUERIES: usize = 500;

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
}

impl Default for DiagnosisOptions {
    fn default() -> Self {
        Self {
            depth: 1000,
            protocol: Protocol::HeldOut,
            ties: Ties::Drop,
            relevance_level: 1.0,
            drop_importance: false,
        }
    }
}

/// What `exir axioms` reports. The manual describes each field under its JSON name.
#[derive(Debug, Clone, Serialize)]
pub struct Diagnosis {
    pub schema: u32,
    /// The answer, in a few sentences.
    pub summary: Vec<String>,
    pub runs: Vec<RunReport>,
    pub unavailable: Vec<Unavailable>,
    pub similarity: Option<SimilarityReport>,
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

/// One run's pairs, over all queries.
#[derive(Default)]
pub(super) struct Observed {
    coverage: Coverage,
    counts: Vec<Vec<Counts>>,
    pub samples: Vec<Sample>,
    shuffled: Vec<Sample>,
    known: Ratio,
}

/// Diagnoses each run.
pub fn diagnose(study: &Study, runs: &[Run], options: &DiagnosisOptions) -> Result<Diagnosis> {
    let runs: Vec<_> = runs.iter().collect();
    let judge = study.judge(&runs)?;
    let observed = observe(&judge, &runs, options)?;
    let known = observed.iter().map(|observed| observed.known).sum::<Ratio>().value();
    study.progress.stage("Fitting models", Some(runs.len() as u64));
    let report = |(run, observed): (&&Run, Observed)| {
        report(&judge, run, observed, options).inspect(|_| study.progress.advance(1))
    };
    let reports: Vec<_> = runs.par_iter().zip(observed).with_max_len(1).map(report).collect();
    let mut reports = reports.into_iter().collect::<Result<Vec<_>>>()?;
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
        provenance: Provenance::new(study, &runs),
    })
}

/// Judges every run's sampled pairs. A query's documents are analysed once for all runs.
pub(super) fn observe(judge: &Judge, runs: &[&Run], options: &DiagnosisOptions) -> Result<Vec<Observed>> {
    let study = judge.study;
    if judge.panel.axioms.len() > Row::WIDTH {
        return Err(Error::new(format!(
            "{} axioms are more than the limit of {}",
            judge.panel.axioms.len(),
            Row::WIDTH
        ))
        .advise("Choose fewer --axioms."));
    }
    let mut queries = BTreeSet::new();
    let mut control_shares = Vec::new();
    for run in runs {
        let known = pairs::check_topics(study, run)?;
        study.qrels.map_or(Ok(()), |qrels| pairs::check_judgments(qrels, run))?;
        control_shares.push(CONTROL_QUERIES as f64 / known.len() as f64);
        queries.extend(known);
    }
    let queries: Vec<_> = queries.into_iter().collect();
    study.progress.stage("Judging pairs", Some(queries.len() as u64));
    let by_query = study.each_query(&queries, |query| {
        let rankings: Vec<_> = runs.iter().map(|run| run.top(query, options.depth.min(DEPTH_LIMIT))).collect();
        let (pool, lineups) = judge.pool(query, &rankings)?;
        let observer = Observer::new(judge, query, &pool, options.ties)?;
        Ok(lineups
            .iter()
            .zip(&control_shares)
            .map(|(lineup, &share)| observer.observe(lineup, share))
            .collect::<Vec<_>>())
    })?;
    let mut totals: Vec<Observed> = runs.iter().map(|_| Observed::default()).collect();
    for (total, observed) in by_query.into_iter().flat_map(|observed| observed.into_iter().enumerate()) {
        let total = &mut totals[total];
        total.coverage.add(observed.coverage);
        total.counts.extend(observed.counts);
        total.samples.extend(observed.samples);
        total.shuffled.extend(observed.shuffled);
        total.known += observed.known;
    }
    for (run, total) in runs.iter().zip(&mut totals) {
        total.coverage.skipped = total.coverage.clone().check(study, run)?;
        if total.samples.is_empty() {
            return Err(Error::new(format!(
                "run {} orders no pair: every query has one document with text, or all its scores tie",
                quote(&run.name)
            ))
            .advise("Check that it is a run, and that --depth is 2 or more."));
        }
    }
    Ok(totals)
}

/// One query's pool, ready for each run's ranking of it.
struct Observer<'a> {
    judge: &'a Judge<'a>,
    query: &'a QueryId,
    measured: Measured<'a>,
    ties: Ties,
    grades: Vec<f64>,
    bm25: Vec<f64>,
    seed: Seed,
}

impl<'a> Observer<'a> {
    fn new(judge: &'a Judge<'a>, query: &'a QueryId, pool: &'a Pool, ties: Ties) -> Result<Self> {
        let study = judge.study;
        let grade = |id| study.qrels.and_then(|qrels| qrels.grade(query, id)).unwrap_or(f64::NAN);
        let scorer = Scorer::bm25(
            pool.query.terms.iter().map(|term| (&term.term[..], term.count, term.idf)),
            study.collection.summary(),
        );
        Ok(Self {
            judge,
            query,
            measured: judge.panel.measure(pool)?,
            ties,
            grades: pool.documents.iter().map(|document| grade(&document.passage.document.id)).collect(),
            bm25: pool
                .documents
                .iter()
                .map(|document| {
                    scorer.score(document.counts.iter().map(|&count| count.into()), document.length().into())
                })
                .collect(),
            seed: Seed(study.seed).named(query),
        })
    }

    fn observe(&self, lineup: &Lineup, control_share: f64) -> Observed {
        if lineup.entries.is_empty() {
            return Observed::default();
        }
        let pool = self.measured.pool;
        let mut observed =
            Observed { coverage: Coverage::of(self.judge.study, self.query, pool, lineup), ..Observed::default() };
        let mut ranks = pairs::sampled_pairs(lineup.entries.len(), self.seed.named("pairs"));
        let tied = lineup.retain_labelled(&mut ranks, self.ties);
        observed.coverage.skipped.tied_pairs = if self.ties == Ties::Drop { tied } else { 0 };
        observed.coverage.skipped.queries_without_pairs = ranks.is_empty().into();
        if ranks.is_empty() {
            return observed;
        }
        let documents = lineup.in_pool(&ranks);
        let verdicts = self.measured.judge(&documents);
        observed.counts.push(Counts::of(&verdicts, &documents, &self.grades));
        let mut sample = Sample::new(self.query, lineup.entries, &ranks, &pairs::rows(&verdicts));
        let credit =
            |&[a, b]: &Pair| (1.0 + f64::from(self.bm25[a as usize].total_cmp(&self.bm25[b as usize]) as i8)) / 2.0;
        sample.bm25 = Ratio::new(documents.iter().map(credit).sum::<f64>(), documents.len() as f64);
        observed.samples.push(sample);
        if self.seed.named("control").rng().f64() < control_share {
            let verdicts = self.measured.judge(&lineup.shuffled(self.seed.named("shuffle")).in_pool(&ranks));
            observed.shuffled.push(Sample::new(self.query, lineup.entries, &ranks, &pairs::rows(&verdicts)));
        }
        let known = |term: &&_| {
            self.judge.similarity.is_some_and(|similarity| similarity.knows(crate::axiom::QueryTerm::word(term)))
        };
        observed.known =
            Ratio::new(pool.query.terms.iter().filter(known).count() as f64, pool.query.terms.len() as f64);
        observed
    }
}

pub(super) fn experiment<'a>(judge: &'a Judge, run: &Run, samples: &'a [Sample], protocol: Protocol) -> Experiment<'a> {
    let features = u64::MAX >> (Row::WIDTH - judge.panel.axioms.len());
    Experiment {
        samples,
        features,
        protocol,
        scored: run.scored,
        seed: Seed(judge.study.seed),
        progress: judge.study.progress,
    }
}

fn report(judge: &Judge, run: &Run, observed: Observed, options: &DiagnosisOptions) -> Result<RunReport> {
    let study = judge.study;
    let experiment = experiment(judge, run, &observed.samples, options.protocol);
    let Fit { fidelity, importance, weights, misses: _ } = experiment.run(&observed.shuffled);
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
    Ok(RunReport {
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
        fidelity_against_first: None,
    })
}

//! Diagnostic datasets: instances with a known expected outcome, as JSON Lines.

mod abnirml;
mod ares;
pub(crate) mod biases;
pub(crate) mod edits;
pub mod export;
mod import;
mod instance;
mod manipulations;
mod mine;
mod perturb;
mod sink;
mod unrelated;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::collection::scoring::Formula;
use crate::data::{Entry, QueryId, Run};
use crate::error::{Result, check_range};
use crate::message::Message;
use crate::pairs::{self, Provenance, Skipped, Study, Unavailable};
use crate::ranker::QueryStatistics;
use crate::search::retrieve;
use sink::Numbering;

pub use abnirml::{AbnirmlOptions, abnirml};
pub use ares::{AresOptions, AresReport, ares};
pub use import::{ImportOptions, import};
pub use instance::{Dataset, Expect, Instance, Text, empty_dataset};
pub use mine::{MineOptions, mine};
pub use perturb::{PerturbOptions, perturb};
pub use sink::{InstanceSink, JsonLines};

/// One query's instances. They are made as they are written, so that memory does not follow their number.
pub type Instances<'a> = Box<dyn Iterator<Item = Instance> + Send + 'a>;

/// The depths that datasets are made at.
pub const DEPTHS: RangeInclusive<usize> = 1..=2000;

/// What an `exir dataset` command made.
#[derive(Debug, Default)]
pub struct DatasetReport {
    /// Instances, by axiom or probe.
    pub counts: BTreeMap<String, u64>,
    /// The documents that instances were sought in.
    pub documents: u64,
    /// What was left out.
    pub skipped: Skipped,
    /// The axioms that lack something.
    pub unavailable: Vec<Unavailable>,
    /// The axioms for which mining found no instance.
    pub not_found: Vec<String>,
    /// Each edit that some documents do not allow, and how many they are.
    pub not_edited: Vec<(&'static str, u64)>,
    /// The same, in words.
    pub notes: Vec<Message>,
}

/// The run that supplies a dataset's documents: this one, or else BM25's.
fn source_run(study: &Study, run: Option<&Run>, depth: usize) -> Result<Run> {
    check_range("depth", depth, DEPTHS)?;
    let run = match run {
        Some(run) => run.clone(),
        None if study.ignore_identical_ids => retrieve(study, Formula::BM25, depth, "bm25")?.without_identical_ids(),
        None => retrieve(study, Formula::BM25, depth, "bm25")?,
    };
    if let Some(qrels) = &study.qrels {
        pairs::check_judgments(qrels, &run)?;
    }
    Ok(run)
}

/// Gives `sink` the instances that `make` makes of each query's top `depth` documents.
fn generate<'a>(
    study: &Study,
    run: &Run,
    depth: usize,
    sink: &mut dyn InstanceSink,
    make: impl Fn(&QueryId, &[Entry]) -> Result<Instances<'a>> + Sync,
) -> Result<DatasetReport> {
    let skipped = pairs::survey(study, run, depth)?;
    let queries = pairs::check_topics(study, run)?;
    let mut numbering = Numbering::new(Provenance::new(study, &[run]), sink);
    study.progress.stage("Making instances", Some(queries.len() as u64));
    for batch in queries.chunks(2 * rayon::current_num_threads()) {
        let prepare = |query: &QueryId| {
            let statistics = QueryStatistics::of(&study.collection, study.topics.get(query).unwrap_or_default())?;
            Ok((statistics, make(query, run.top(query, depth))?))
        };
        for (&query, (statistics, instances)) in batch.iter().zip(study.each_query(batch, prepare)?) {
            let text = study.topics.get(query).unwrap_or_default();
            for instance in instances {
                numbering.add(Instance {
                    query_id: Some(query.clone()),
                    query: text.to_owned(),
                    statistics: statistics.clone(),
                    ..instance
                })?;
            }
        }
    }
    let results: usize = queries.iter().map(|query| run.top(query, depth).len()).sum();
    let documents = results as u64 - skipped.documents_without_text;
    Ok(DatasetReport { counts: numbering.finish()?, documents, skipped, ..DatasetReport::default() })
}

/// At most `cap` of the items, drawn evenly and kept in order. A cap of 0 is none.
fn capped<T: Ord>(items: impl Iterator<Item = T>, cap: usize, seed: crate::stats::Seed) -> Vec<T> {
    let mut rng = seed.rng();
    let mut kept = Vec::new();
    for (seen, item) in (0u64..).zip(items) {
        if cap == 0 || kept.len() < cap {
            kept.push(item);
        } else if let Some(slot) = kept.get_mut(rng.u64(..=seen) as usize) {
            *slot = item;
        }
    }
    kept.sort_unstable();
    kept
}

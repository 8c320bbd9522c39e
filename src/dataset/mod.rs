//! Diagnostic datasets: instances with a known expected outcome, as JSON Lines.

mod abnirml;
mod edits;
pub mod export;
mod instance;
mod manipulations;
mod mine;
mod perturb;
mod unrelated;

use std::collections::BTreeMap;
use std::io::Write;

use crate::data::{Entry, QueryId, Run};
use crate::error::{Error, Result};
use crate::pairs::{self, PreparedAxioms, Provenance, Skipped};
use crate::ranker::QueryStatistics;

pub use abnirml::{Abnirml, import};
pub use instance::{Dataset, Expect, Instance, Text};
pub use mine::Mine;
pub use perturb::Perturb;

/// One query's instances. They are made as they are written, so that memory does not follow their number.
pub type Instances<'a> = Box<dyn Iterator<Item = Instance> + Send + 'a>;

/// A way to make instances for a query.
pub trait Maker: Sync {
    fn instances<'a>(
        &'a self,
        prepared: &'a PreparedAxioms,
        query: &QueryId,
        entries: &[Entry],
    ) -> Result<Instances<'a>>;
}

/// What was written.
#[derive(Debug, Default)]
pub struct Made {
    /// Instances, by axiom or probe.
    pub counts: BTreeMap<String, u64>,
    /// The documents that instances were sought in.
    pub documents: u64,
    pub skipped: Skipped,
}

/// Writes instances a line each. The first line also records how they were made.
pub struct Writer<'a> {
    record: Option<Provenance>,
    made: Made,
    /// Held back, since it may turn out to be the last.
    pending: Option<Instance>,
    out: &'a mut dyn Write,
}

impl<'a> Writer<'a> {
    pub fn new(record: Option<Provenance>, out: &'a mut dyn Write) -> Self {
        Self { record, made: Made::default(), pending: None, out }
    }

    pub fn write(&mut self, instance: Instance) -> Result<()> {
        let line = Some(self.pending.as_ref().and_then(|pending| pending.line).unwrap_or(0) + 1);
        self.flush(false)?;
        self.pending = Some(Instance { line, made: self.record.take(), ..instance });
        Ok(())
    }

    fn flush(&mut self, last: bool) -> Result<()> {
        let Some(instance) = self.pending.take().map(|pending| Instance { last, ..pending }) else { return Ok(()) };
        serde_json::to_writer(&mut *self.out, &instance).map_err(std::io::Error::from)?;
        *self.made.counts.entry(instance.axiom).or_default() += 1;
        Ok(self.out.write_all(b"\n")?)
    }

    pub fn finish(mut self) -> Result<Made> {
        self.flush(true)?;
        if self.made.counts.is_empty() {
            return Err(Error::new("no instance was found")
                .advise("Raise --depth, relax the --form, or choose other --axioms."));
        }
        Ok(self.made)
    }
}

/// Makes and writes the instances of each query, from the top `depth` documents of `candidates`.
pub fn generate(
    prepared: &PreparedAxioms,
    candidates: &Run,
    depth: usize,
    maker: &dyn Maker,
    mut writer: Writer,
) -> Result<Made> {
    let study = prepared.study;
    let skipped = pairs::survey(prepared, candidates, depth)?;
    let queries = pairs::check_topics(study, candidates)?;
    study.progress.stage("Making instances", Some(queries.len() as u64));
    for batch in queries.chunks(2 * rayon::current_num_threads()) {
        let prepare = |query: &QueryId| {
            let statistics = QueryStatistics::of(study.collection, study.topics.get(query).unwrap_or_default())?;
            Ok((statistics, maker.instances(prepared, query, candidates.top(query, depth))?))
        };
        for (query, (statistics, instances)) in batch.iter().zip(study.each_query(batch, prepare)?) {
            let text = study.topics.get(query).unwrap_or_default();
            for instance in instances {
                writer.write(Instance {
                    query_id: Some((*query).clone()),
                    query: text.to_owned(),
                    statistics: statistics.clone(),
                    ..instance
                })?;
            }
        }
    }
    let results: usize = queries.iter().map(|query| candidates.top(query, depth).len()).sum();
    Ok(Made { documents: results as u64 - skipped.documents_without_text, skipped, ..writer.finish()? })
}

/// At most `cap` of the items, drawn evenly and kept in order.
fn capped<T: Ord>(items: impl Iterator<Item = T>, cap: usize, seed: crate::stats::Seed) -> Vec<T> {
    let mut rng = seed.rng();
    let mut kept = Vec::new();
    for (seen, item) in (0u64..).zip(items) {
        if kept.len() < cap {
            kept.push(item);
        } else if let Some(slot) = kept.get_mut(rng.u64(..=seen) as usize) {
            *slot = item;
        }
    }
    kept.sort_unstable();
    kept
}

//! Finds instances among real documents (Rennings et al. 2019; Câmara and Hauff 2020).

use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::HashMap;

use super::sink::InstanceSink;
use super::{DatasetReport, Expect, Instance, Instances, Text, capped, generate, source_run};
use crate::axiom::{Candidates, Margin};
use crate::data::{Entry, QueryId, Run};
use crate::error::Result;
use crate::pairs::evidence::oriented;
use crate::pairs::{self, PreparedAxioms, Study};
use crate::stats::Seed;

/// The name of TFC2's classic test, which needs three documents.
pub const TRIPLES: &str = "TFC2-triple";

/// How to find instances among real documents.
#[derive(Debug, Clone)]
pub struct MineOptions {
    /// The run whose documents to use; by default, BM25's.
    pub run: Option<Run>,
    /// Documents per query.
    pub depth: usize,
    /// The most instances of one axiom for one query; 0 for no limit.
    pub cap: usize,
    /// What counts as the same length; by default, what the study's form says.
    pub length_margin: Option<Margin>,
}

impl MineOptions {
    /// The depths that are accepted.
    pub const DEPTHS: RangeInclusive<usize> = super::DEPTHS;
}

impl Default for MineOptions {
    fn default() -> Self {
        Self { run: None, depth: 100, cap: 100, length_margin: None }
    }
}

pub fn mine(study: &Study, options: &MineOptions, sink: &mut dyn InstanceSink) -> Result<DatasetReport> {
    let run = source_run(study, options.run.as_ref(), options.depth)?;
    let prepared = PreparedAxioms::with_length_margin(study, options.length_margin)?;
    let miner = Miner {
        prepared: &prepared,
        cap: options.cap,
        length_margin: options.length_margin.unwrap_or(study.form.margin()),
    };
    let report = generate(study, &run, options.depth, sink, |query, entries| miner.instances(query, entries))?;
    let names = prepared.compiled.axioms.iter().map(|axiom| &axiom.name);
    let not_found = names.filter(|name| !report.counts.contains_key(*name)).cloned().collect();
    Ok(DatasetReport { not_found, unavailable: prepared.unavailable.clone(), ..report })
}

struct Miner<'a> {
    prepared: &'a PreparedAxioms<'a>,
    cap: usize,
    length_margin: Margin,
}

impl<'a> Miner<'a> {
    fn instances(&self, query: &QueryId, entries: &[Entry]) -> Result<Instances<'a>> {
        let prepared = self.prepared;
        // Candidates are in order of id, so nothing of the run's order reaches the dataset.
        let candidates = Arc::new(prepared.loader.load(query, pairs::docs(entries))?);
        let pairs: Vec<_> = pairs::all_pairs(candidates.documents.len()).collect();
        let seed = Seed(prepared.study.seed).named(query);
        let mut found: Vec<(&str, Expect, Vec<[u32; 3]>)> = Vec::new();
        for (axiom, verdicts) in
            prepared.compiled.axioms.iter().zip(prepared.compiled.measure(&candidates)?.judge(&pairs))
        {
            let decided = verdicts
                .into_iter()
                .zip(&pairs)
                .filter_map(|(verdict, &pair)| oriented(verdict, pair))
                .map(|[a, b]| [a, b, 0]);
            found.push((
                &axiom.name,
                if axiom.weak { Expect::NotLower } else { Expect::Higher },
                capped(decided, self.cap, seed.named(&axiom.name)),
            ));
            if axiom.name == "TFC2" {
                found.push((TRIPLES, Expect::SmallerGain, self.triples(&candidates, seed.named(TRIPLES))));
            }
        }
        // With its own margin, an instance is of neither form.
        let form = Some(prepared.compiled.form).filter(|form| form.margin() == self.length_margin);
        Ok(Box::new(found.into_iter().flat_map(move |(name, expect, slots)| {
            let candidates = Arc::clone(&candidates);
            slots.into_iter().map(move |[preferred, other, further]| {
                let text = |slot: u32| Text::of(&candidates.documents[slot as usize]);
                let further = (expect == Expect::SmallerGain).then(|| text(further));
                Instance { form, further, ..Instance::new(name, expect, "mined", [text(preferred), text(other)]) }
            })
        })))
    }

    /// Documents of one length whose counts rise in two equal steps: the middle one, the first, the last.
    fn triples(&self, candidates: &Candidates, seed: Seed) -> Vec<[u32; 3]> {
        let mut by_counts: HashMap<&[u32], Vec<u32>> = HashMap::default();
        for (slot, document) in (0..).zip(&candidates.documents) {
            by_counts.entry(&document.counts).or_default().push(slot);
        }
        let document = |slot: u32| &candidates.documents[slot as usize];
        let as_long =
            |a: u32, b: u32| self.length_margin.holds(document(a).length().into(), document(b).length().into());
        let steps = pairs::all_pairs(candidates.documents.len()).flat_map(|[a, b]| [[a, b], [b, a]]).filter(
            |&[first, second]| {
                let (before, after) = (document(first), document(second));
                !before.hits.is_empty()
                    && before.hits.len() < after.hits.len()
                    && as_long(first, second)
                    && before.counts.iter().zip(&after.counts).all(|(a, b)| a <= b)
            },
        );
        let triples = steps.flat_map(|[first, second]| {
            let next: Vec<_> =
                document(first).counts.iter().zip(&document(second).counts).map(|(a, b)| 2 * b - a).collect();
            let thirds = by_counts.get(&next[..]).into_iter().flatten();
            thirds
                .filter(move |&&third| as_long(first, third) && as_long(second, third))
                .map(move |&third| [second, first, third])
        });
        capped(triples, self.cap, seed)
    }
}

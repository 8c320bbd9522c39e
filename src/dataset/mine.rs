//! Finds instances among real documents (Rennings et al. 2019; Câmara and Hauff 2020).

use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::HashMap;

use super::sink::InstanceSink;
use super::{DatasetReport, Expect, Instance, Instances, Text, capped, generate, source_run};
use crate::axiom::{Candidates, Margin, Measured};
use crate::data::{Entry, QueryId, Run};
use crate::error::Result;
use crate::pairs::evidence::oriented;
use crate::pairs::reason::Reason;
use crate::pairs::{self, PreparedAxioms, Study};
use crate::stats::Seed;

/// The name of TFC2's classic test, which needs three documents.
pub const TRIPLES: &str = "TFC2-triple";
/// Without a cap a query has millions of instances, so their reasons are not all held.
const REASONS_AT_ONCE: usize = 50_000;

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

/// An axiom's place with a pair, or `None` with a triple.
type Found = (Option<usize>, [u32; 3]);

/// The next of what was found, with the reasons for the pairs.
fn with_reasons(measured: &Measured, found: &mut impl Iterator<Item = Found>) -> Vec<(Found, Option<String>)> {
    let reason =
        |(axiom, [preferred, other, _]): Found| Some(Reason::of(measured, axiom?, [preferred, other]).to_string());
    found.take(REASONS_AT_ONCE).map(|found| (found, reason(found))).collect()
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
        let mut found: Vec<(Option<usize>, Vec<[u32; 3]>)> = Vec::new();
        let axioms = &prepared.compiled.axioms;
        let measured = prepared.compiled.measure(&candidates)?;
        for (at, verdicts) in measured.judge(&pairs).into_iter().enumerate() {
            let decided = verdicts
                .into_iter()
                .zip(&pairs)
                .filter_map(|(verdict, &pair)| oriented(verdict, pair))
                .map(|[a, b]| [a, b, 0]);
            found.push((Some(at), capped(decided, self.cap, seed.named(&axioms[at].name))));
            if axioms[at].name == "TFC2" {
                found.push((None, self.triples(&candidates, seed.named(TRIPLES))));
            }
        }
        // With its own margin, an instance is of neither form.
        let form = Some(prepared.compiled.form).filter(|form| form.margin() == self.length_margin);
        let mut found =
            found.into_iter().flat_map(|(axiom, slots)| slots.into_iter().map(move |slots| (axiom, slots))).peekable();
        // Queries are worked on in parallel and written in turn, so the first reasons, usually all, are found now.
        let first = with_reasons(&measured, &mut found);
        let documents = Arc::clone(&candidates);
        let later = std::iter::from_fn(move || {
            found.peek()?;
            Some(with_reasons(&prepared.compiled.measure(&candidates).expect("it was measured above"), &mut found))
        });
        Ok(Box::new(first.into_iter().chain(later.flatten()).map(
            move |((axiom, [preferred, other, further]), reason)| {
                let text = |slot: u32| Text::of(&documents.documents[slot as usize]);
                let (name, expect) = match axiom.map(|at| &axioms[at]) {
                    Some(axiom) => (&axiom.name[..], if axiom.weak { Expect::NotLower } else { Expect::Higher }),
                    None => (TRIPLES, Expect::SmallerGain),
                };
                let further = (expect == Expect::SmallerGain).then(|| text(further));
                Instance {
                    form,
                    further,
                    reason,
                    ..Instance::new(name, expect, "mined", [text(preferred), text(other)])
                }
            },
        )))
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

//! The depth at which several runs are read, and how far they overlap there.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::data::{QueryId, Run};
use crate::stats::mean;

/// Up to one run in this many is set aside for being shallow, so that it does not cut all the others short.
const SET_ASIDE: usize = 10;

/// How deep each query is read, so that no run gets easier pairs than another.
pub struct CommonDepth {
    pub depth: usize,
    /// For each run, whether it reaches that depth.
    pub reached: Vec<bool>,
    by_query: BTreeMap<QueryId, usize>,
}

impl CommonDepth {
    pub fn of(runs: &[&Run], limit: usize) -> Self {
        let deepest = |run: &&Run| run.rankings.values().map(Vec::len).max().unwrap_or(0).min(limit);
        let depths: Vec<_> = runs.iter().map(deepest).collect();
        let mut sorted = depths.clone();
        sorted.sort_unstable();
        // The others are compared with the first, so it is never set aside.
        let depth = sorted.get(runs.len() / SET_ASIDE).min(depths.first()).copied().unwrap_or(0);
        let reached: Vec<_> = depths.iter().map(|&own| own >= depth).collect();
        let mut by_query = BTreeMap::new();
        for (run, _) in runs.iter().zip(&reached).filter(|(_, reached)| **reached) {
            for (query, entries) in run.rankings.iter().filter(|(_, entries)| entries.len() > 1) {
                let common = by_query.entry(query.clone()).or_insert(depth);
                *common = entries.len().min(*common);
            }
        }
        Self { depth, reached, by_query }
    }

    pub fn of_query(&self, query: &QueryId) -> usize {
        self.by_query.get(query).copied().unwrap_or(self.depth)
    }

    /// The runs with only the documents that all of them rank at this depth.
    pub fn common_candidates(&self, runs: &[&Run]) -> Vec<Run> {
        let mut holders = HashMap::<_, usize>::default();
        let compared: Vec<_> = runs.iter().zip(&self.reached).filter(|(_, reached)| **reached).collect();
        for (run, _) in &compared {
            for query in run.rankings.keys() {
                for entry in run.top(query, self.of_query(query)) {
                    *holders.entry((query, &entry.doc)).or_default() += 1;
                }
            }
        }
        let is_common = |query, doc| holders.get(&(query, doc)) == Some(&compared.len());
        runs.iter().map(|run| run.rewritten(|query, doc| is_common(query, doc).then_some(doc))).collect()
    }

    /// The share of a query's documents that both runs rank, as a mean over the queries that both answer.
    pub fn overlap(&self, first: &Run, other: &Run) -> Option<f64> {
        mean(first.rankings.keys().filter_map(|query| {
            let [ours, theirs] = [first, other].map(|run| run.top(query, self.of_query(query)));
            let documents: HashSet<_> = ours.iter().map(|entry| &entry.doc).collect();
            let shared = theirs.iter().filter(|entry| documents.contains(&entry.doc)).count();
            (!theirs.is_empty()).then(|| shared as f64 / ours.len().max(theirs.len()) as f64)
        }))
    }
}

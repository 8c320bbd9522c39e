//! Sets several runs side by side: at what depth, on how many of the same documents, and where they differ.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::Serialize;

use super::agreement::{AGREEMENT, FEW_PAIRS};
use super::diagnosis::RunReport;
use crate::formats::QueryId;
use crate::formats::run::Run;
use crate::stats::significance::Test;
use crate::stats::{Ratio, mean};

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

/// What holds of several runs together.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    /// Each query is read to the length of its shortest ranking, and no deeper than this.
    pub depth: usize,
    /// The runs that end above that depth, and are not compared.
    pub too_shallow: Vec<String>,
    /// The largest difference in agreement that can be told from chance.
    pub contrast: Option<Contrast>,
}

/// Two runs' agreement with one axiom, on the queries that both answer.
#[derive(Debug, Clone, Serialize)]
pub struct Contrast {
    pub axiom: String,
    pub meaning: String,
    pub higher: Side,
    pub lower: Side,
    /// Of a two-sided randomisation test over queries, corrected for every axiom and pair of runs.
    pub p: f64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Side {
    pub run: String,
    pub agreement: f64,
}

/// One run's agreement, for each query and axiom.
pub type Agreements = BTreeMap<QueryId, Vec<Ratio>>;

impl Comparison {
    pub fn of(common: &CommonDepth, reports: &[RunReport], agreements: &[Agreements]) -> Self {
        let (compared, shallow): (Vec<_>, Vec<_>) = (0..reports.len()).partition(|&run| common.reached[run]);
        Self {
            depth: common.depth,
            too_shallow: shallow.into_iter().map(|run| reports[run].name.clone()).collect(),
            contrast: contrast(&compared, reports, agreements),
        }
    }
}

fn contrast(compared: &[usize], reports: &[RunReport], agreements: &[Agreements]) -> Option<Contrast> {
    let shared = |a: usize, b: usize| -> Vec<_> {
        agreements[a].iter().filter_map(|(query, own)| Some([own, agreements[b].get(query)?])).collect()
    };
    let mut differences = Vec::new();
    for (at, &a) in compared.iter().enumerate() {
        for &b in &compared[..at] {
            let shared = shared(a, b);
            for axiom in 0..reports[a].axioms.len() {
                let [ours, theirs] = [0, 1].map(|run| shared.iter().map(|both| both[run][axiom]).sum::<Ratio>());
                if ours.whole.min(theirs.whole) >= FEW_PAIRS as f64 {
                    let mut sides = [(a, ours.part / ours.whole), (b, theirs.part / theirs.whole)];
                    sides.sort_by(|x, y| y.1.total_cmp(&x.1));
                    differences.push((sides[0].1 - sides[1].1, axiom, sides));
                }
            }
        }
    }
    differences.sort_by(|x, y| y.0.total_cmp(&x.0));
    differences.iter().take_while(|(gap, ..)| *gap >= AGREEMENT.least_effect).find_map(|&(_, axiom, sides)| {
        let shared = shared(sides[0].0, sides[1].0);
        let [higher, lower] = [0, 1].map(|run| shared.iter().map(|both| both[run][axiom]).collect::<Vec<_>>());
        let decision = AGREEMENT.decide_one_of(Test::between_rates(&higher, &lower)?, differences.len());
        let [higher, lower] = sides.map(|(run, agreement)| Side { run: reports[run].name.clone(), agreement });
        let axiom = &reports[0].axioms[axiom];
        decision.significant.then(|| Contrast {
            axiom: axiom.name.clone(),
            meaning: axiom.meaning.clone(),
            higher,
            lower,
            p: decision.p,
        })
    })
}

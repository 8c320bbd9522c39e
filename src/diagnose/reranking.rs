//! Finds runs that differ at the top and share their order below, as a shallow re-ranking and its first stage do.

use foldhash::HashMap;
use serde::Serialize;

use crate::data::Run;
use crate::fidelity::CommonDepth;
use crate::pairs::{TOP, sampled_pairs};
use crate::stats::{Ratio, Seed};

/// The runs must share this much of their documents, and this much of their order below the top.
const SAME_DOCUMENTS: f64 = 0.95;
const SAME_ORDER: f64 = 0.8;
/// And at the top they must share this much less.
const CONTRAST: f64 = 0.1;
const QUERIES: usize = 50;

/// Two runs whose figures over the whole list mostly describe one first stage.
#[derive(Debug, Clone, Serialize)]
pub struct SharedTail {
    /// The later of the two.
    pub run: String,
    /// The earlier.
    pub with: String,
    /// The last rank of the top.
    pub rank: usize,
    /// The share of pairs in the top that they order alike.
    pub above: f64,
    /// The same below it.
    pub below: f64,
}

/// For each run, the first earlier one that it shares its tail with.
pub fn shared_tails(runs: &[&Run], common: &CommonDepth, seed: Seed) -> Vec<SharedTail> {
    let rank = (TOP as usize).min(common.depth / 2);
    let shared = |run: &Run, with: &Run| {
        common.overlap(with, run).filter(|&overlap| overlap >= SAME_DOCUMENTS)?;
        [(run, with), (with, run)].into_iter().find_map(|(own, other)| {
            let [above, below] = alike(own, other, common, rank, seed).map(Ratio::value);
            let (above, below) =
                above.zip(below).filter(|&(above, below)| below >= SAME_ORDER.max(above + CONTRAST))?;
            Some(SharedTail { run: run.name.clone(), with: with.name.clone(), rank, above, below })
        })
    };
    (1..runs.len()).filter_map(|at| runs[..at].iter().find_map(|with| shared(runs[at], with))).collect()
}

/// How often the other orders a pair of one run's top alike, and how often a pair below it.
fn alike(run: &Run, other: &Run, common: &CommonDepth, rank: usize, seed: Seed) -> [Ratio; 2] {
    let mut alike = [Ratio::default(); 2];
    for query in run.rankings.keys().step_by(run.rankings.len().div_ceil(QUERIES).max(1)) {
        let [ours, theirs] = [run, other].map(|run| run.top(query, common.of_query(query)));
        let tiers: HashMap<_, _> = theirs.iter().map(|entry| (&entry.doc, entry.tier)).collect();
        let tiers: Vec<_> = ours.iter().map(|entry| tiers.get(&entry.doc)).collect();
        for [a, b] in sampled_pairs(ours.len(), seed.named(query)).into_iter().map(|pair| pair.map(|at| at as usize)) {
            let untied = tiers[a].zip(tiers[b]).filter(|(x, y)| x != y && ours[a].tier != ours[b].tier);
            if let Some((x, y)) = untied.filter(|_| b < rank || a >= rank) {
                alike[usize::from(a >= rank)] += Ratio::new(x < y, 1);
            }
        }
    }
    alike
}

//! Judges two runs on the same pairs, and tests each axiom for a fall in agreement.

use serde::Serialize;

use super::policy::Policy;
use crate::axiom::{CompiledAxioms, Level, Measured, Verdict};
use crate::data::{DocId, Entry};
use crate::pairs::agreement::FEW_PAIRS;
use crate::pairs::evidence::oriented;
use crate::pairs::{self, RankedCandidates};
use crate::stats::Ratio;
use crate::stats::significance::Test;

/// The place of a document that a run did not return: below all that it did.
const ABSENT: u32 = u32::MAX;

/// Where each document of a pool stands in both runs, down to their common depth.
pub struct RankPositions {
    /// Each run's rank of each document.
    pub ranks: [Vec<u32>; 2],
    /// The same, with tied documents level.
    pub tiers: [Vec<u32>; 2],
}

impl RankPositions {
    /// `whole` holds the two rankings to their common depth.
    pub fn new(measured: &Measured, whole: [&[Entry]; 2]) -> Self {
        let places = whole.map(|entries| {
            let places: foldhash::HashMap<_, _> =
                entries.iter().zip(0..).map(|(entry, rank)| (&entry.doc, (rank, entry.tier))).collect();
            measured
                .candidates
                .documents
                .iter()
                .map(|document| places.get(&document.passage.document.id).copied().unwrap_or((ABSENT, ABSENT)))
                .unzip()
        });
        let [(ranks_before, tiers_before), (ranks_after, tiers_after)] = places;
        Self { ranks: [ranks_before, ranks_after], tiers: [tiers_before, tiers_after] }
    }
}

/// One axiom on one query at one depth.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// The pairs where it prefers a document and at least one run does.
    pairs: u32,
    /// For each run, those it agrees on less those it violates.
    lead: [i32; 2],
    pub worst: Option<Flip>,
}

impl Tally {
    /// A run's agreement, where a pair that it ties counts half.
    fn agreement(&self, run: usize) -> Ratio {
        Ratio::new(f64::midpoint(self.pairs.into(), self.lead[run].into()), self.pairs)
    }
}

/// A pair that the baseline orders as an axiom does, and the candidate the other way.
#[derive(Debug, Clone)]
pub struct Flip {
    pub severity: f64,
    /// The preferred document, then the other.
    pub docs: [DocId; 2],
}

/// Each axiom's tally on the union of both runs' top `depth`.
pub fn tallies(
    measured: &Measured,
    ranked_lists: &[RankedCandidates],
    positions: &RankPositions,
    depth: usize,
) -> Vec<Tally> {
    let mut union: Vec<u32> =
        ranked_lists.iter().flat_map(|ranked| ranked.slots.iter().take(depth).flatten().copied()).collect();
    union.sort_unstable();
    union.dedup();
    let order =
        |run: usize, [a, b]: [u32; 2]| positions.tiers[run][b as usize].cmp(&positions.tiers[run][a as usize]) as i8;
    let all = pairs::all_pairs(union.len()).map(|pair| pair.map(|at| union[at as usize]));
    let pairs: Vec<_> = all.filter(|&pair| order(0, pair) != 0 || order(1, pair) != 0).collect();
    let orders = [0, 1].map(|run| pairs.iter().map(|&pair| order(run, pair)).collect::<Vec<_>>());
    // A flip is worse the higher the two documents stand, one before and the other after, and the further they moved.
    let height = |run: usize, slot: u32| 1.0 / (f64::from(positions.ranks[run][slot as usize]) + 5.0);
    let heights =
        [0, 1].map(|run| (0..positions.ranks[run].len() as u32).map(|slot| height(run, slot)).collect::<Vec<_>>());
    let gap = |run: usize, [a, b]: [u32; 2]| (heights[run][a as usize] - heights[run][b as usize]).abs();
    let flipped: Vec<_> = (0..pairs.len())
        .filter(|&at| orders[0][at] == -orders[1][at])
        .map(|at| (at, gap(0, pairs[at]) * gap(1, pairs[at])))
        .collect();
    let tally = |verdicts: Vec<Verdict>| {
        let worst =
            flipped.iter().filter(|&&(at, _)| verdicts[at].sign() == orders[0][at]).max_by(|a, b| a.1.total_cmp(&b.1));
        let flip = |&(at, severity): &(usize, f64)| {
            let pair = oriented(verdicts[at], pairs[at])?;
            Some(Flip {
                severity,
                docs: pair.map(|slot| measured.candidates.documents[slot as usize].passage.document.id.clone()),
            })
        };
        Tally {
            pairs: verdicts.iter().map(|verdict| u32::from(verdict.sign() != 0)).sum(),
            lead: [0, 1].map(|run| {
                verdicts.iter().zip(&orders[run]).map(|(verdict, order)| i32::from(verdict.sign() * order)).sum()
            }),
            worst: worst.and_then(flip),
        }
    };
    measured.judge(&pairs).into_iter().map(tally).collect()
}

/// One axiom at one depth, in both runs. Agreement is pooled over pairs, as in a diagnosis.
#[derive(Debug, Clone, Serialize)]
pub struct AxiomTest {
    pub axiom: String,
    pub depth: usize,
    pub baseline: Option<f64>,
    pub candidate: Option<f64>,
    pub queries: usize,
    pub pairs: u64,
    /// Of a one-sided randomisation test over queries for a fall, corrected for the number of tests.
    /// `None` if it was not tested.
    pub p: Option<f64>,
    /// What a finding does to the release.
    pub level: Level,
    pub meaning: String,
    /// Too few queries or pairs to test it.
    pub too_few: bool,
    /// The fall is significant, and large enough.
    pub fell: bool,
    /// In a finding, the worst pairs that flipped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flips: Vec<super::Flipped>,
    #[serde(skip)]
    pub place: [usize; 2],
}

impl AxiomTest {
    pub fn fall(&self) -> f64 {
        self.baseline.zip(self.candidate).map_or(0.0, |(before, after)| before - after)
    }
}

/// Compares the runs on each axiom and depth. `by_query` has tallies by depth, then by axiom.
pub fn compare(
    compiled: &CompiledAxioms,
    depths: &[usize],
    by_query: &[&[Vec<Tally>]],
    policy: &Policy,
    needed: usize,
) -> Vec<AxiomTest> {
    let (mut comparisons, mut tests) = (Vec::new(), Vec::new());
    for (axiom_at, axiom) in compiled.axioms.iter().enumerate() {
        for (depth_at, &depth) in depths.iter().enumerate() {
            let tallies: Vec<_> =
                by_query.iter().map(|tallies| &tallies[depth_at][axiom_at]).filter(|tally| tally.pairs > 0).collect();
            let [before, after] =
                [0, 1].map(|run| tallies.iter().map(|tally| tally.agreement(run)).collect::<Vec<_>>());
            let [baseline, candidate] = [&before, &after].map(|rates| rates.iter().copied().sum::<Ratio>().value());
            let (level, pairs) = (policy.of_axiom(axiom), tallies.iter().map(|tally| u64::from(tally.pairs)).sum());
            let too_few = tallies.len() < needed || pairs < FEW_PAIRS;
            let test = Test::between_rates(&after, &before).filter(|_| !too_few && level != Level::Allow);
            tests.push(test.map(Test::for_a_fall));
            let (axiom, meaning) = (axiom.name.clone(), axiom.meaning.clone());
            comparisons.push(AxiomTest {
                axiom,
                depth,
                baseline,
                candidate,
                queries: tallies.len(),
                pairs,
                p: None,
                level,
                meaning,
                too_few,
                fell: false,
                flips: Vec::new(),
                place: [depth_at, axiom_at],
            });
        }
    }
    for (comparison, decision) in comparisons.iter_mut().zip(policy.standard().decide_all(&tests)) {
        comparison.p = decision.map(|decision| decision.p);
        comparison.fell = decision.is_some_and(|decision| decision.significant);
    }
    comparisons
}

//! Judges two runs on the same pairs, and tests each axiom for a fall in agreement.

use serde::Serialize;

use super::policy::Policy;
use crate::axiom::{Candidates, CompiledAxioms, Level, Measured, Pair, Verdict};
use crate::data::{DocId, Entry, QueryId, Run};
use crate::error::Result;
use crate::pairs::agreement::FEW_PAIRS;
use crate::pairs::evidence::{Violation, oriented, rank_of};
use crate::pairs::{self, PreparedAxioms};
use crate::stats::Ratio;
use crate::stats::significance::Test;

/// How many flipped pairs a finding shows.
const EXAMPLES: usize = 3;
/// The place of a document that a run did not return: below all that it did.
const ABSENT: u32 = u32::MAX;

/// Where each candidate stands in one run, down to the two runs' common depth.
pub struct RankPositions {
    pub ranks: Vec<u32>,
    /// The same, with tied documents level.
    pub tiers: Vec<u32>,
}

impl RankPositions {
    pub fn new(candidates: &Candidates, entries: &[Entry]) -> Self {
        let absent = vec![ABSENT; candidates.documents.len()];
        let mut positions = Self { ranks: absent.clone(), tiers: absent };
        for (rank, entry) in (0..).zip(entries) {
            if let Some(slot) = candidates.slot(&entry.doc) {
                (positions.ranks[slot as usize], positions.tiers[slot as usize]) = (rank, entry.tier);
            }
        }
        positions
    }

    /// Scores that give its order, with ties level.
    pub fn scores(&self) -> Vec<f64> {
        self.tiers.iter().map(|&tier| -f64::from(tier)).collect()
    }

    pub fn in_top(&self, slot: usize, depth: usize) -> bool {
        (self.ranks[slot] as usize) < depth
    }

    /// 1 if the run puts the first document higher, -1 if the second, and 0 for a tie.
    fn order(&self, [a, b]: Pair) -> i8 {
        self.tiers[b as usize].cmp(&self.tiers[a as usize]) as i8
    }

    /// How far apart two documents stand, counting places near the top for more.
    fn gap(&self, [a, b]: Pair) -> f64 {
        let height = |slot: u32| 1.0 / (f64::from(self.ranks[slot as usize]) + 5.0);
        (height(a) - height(b)).abs()
    }
}

/// One axiom on one query at one depth.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// The pairs where it prefers a document and at least one run does.
    pairs: u32,
    /// Those that the baseline agrees on, less those that it violates.
    baseline_lead: i32,
    candidate_lead: i32,
    pub worst: Option<Flip>,
}

impl Tally {
    /// The agreement of a run with this lead, where a pair that it ties counts half.
    fn agreement(&self, lead: i32) -> Ratio {
        Ratio::new(f64::midpoint(self.pairs.into(), lead.into()), self.pairs)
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
pub fn tallies(measured: &Measured, baseline: &RankPositions, candidate: &RankPositions, depth: usize) -> Vec<Tally> {
    let in_either = |&slot: &usize| baseline.in_top(slot, depth) || candidate.in_top(slot, depth);
    let union: Vec<_> = (0..baseline.ranks.len()).filter(in_either).collect();
    let all = pairs::all_pairs(union.len()).map(|pair| pair.map(|at| union[at as usize] as u32));
    let pairs: Vec<_> = all.filter(|&pair| baseline.order(pair) != 0 || candidate.order(pair) != 0).collect();
    let [before, after] =
        [baseline, candidate].map(|run| pairs.iter().map(|&pair| run.order(pair)).collect::<Vec<_>>());
    // A flip is worse the higher the two documents stand, one before and the other after, and the further they moved.
    let flipped: Vec<_> = (0..pairs.len())
        .filter(|&at| before[at] == -after[at])
        .map(|at| (at, baseline.gap(pairs[at]) * candidate.gap(pairs[at])))
        .collect();
    let tally = |verdicts: Vec<Verdict>| {
        let lead =
            |orders: &[i8]| verdicts.iter().zip(orders).map(|(verdict, order)| i32::from(verdict.sign() * order)).sum();
        let worst =
            flipped.iter().filter(|&&(at, _)| verdicts[at].sign() == before[at]).max_by(|a, b| a.1.total_cmp(&b.1));
        let flip = |&(at, severity): &(usize, f64)| {
            let pair = oriented(verdicts[at], pairs[at])?;
            Some(Flip {
                severity,
                docs: pair.map(|slot| measured.candidates.documents[slot as usize].passage.document.id.clone()),
            })
        };
        Tally {
            pairs: verdicts.iter().map(|verdict| u32::from(verdict.sign() != 0)).sum(),
            baseline_lead: lead(&before),
            candidate_lead: lead(&after),
            worst: worst.and_then(flip),
        }
    };
    measured.judge(&pairs).into_iter().map(tally).collect()
}

/// A pair that the baseline orders as an axiom does, and the candidate the other way.
#[derive(Debug, Clone, Serialize)]
pub struct Flipped {
    /// The pair, with its ranks in the candidate.
    #[serde(flatten)]
    pub pair: Violation,
    /// The ranks that the preferred document and the other had in the baseline.
    pub baseline_ranks: [Option<usize>; 2],
}

/// One axiom at one depth, in both runs. Agreement is pooled over pairs, as in a diagnosis.
#[derive(Debug, Clone, Serialize)]
pub struct AxiomTest {
    /// The axiom's name.
    pub axiom: String,
    /// How many top documents of each run were compared.
    pub depth: usize,
    /// The baseline's agreement.
    pub baseline: Option<f64>,
    /// The candidate's.
    pub candidate: Option<f64>,
    /// The queries in which the axiom decides a pair.
    pub queries: usize,
    /// The pairs that it decides.
    pub pairs: u64,
    /// Of a one-sided randomisation test over queries for a fall, corrected for the number of tests.
    /// `None` if it was not tested.
    pub p: Option<f64>,
    /// What a finding does to the release.
    pub level: Level,
    /// What the axiom prefers, in a sentence.
    pub meaning: String,
    /// Too few queries or pairs to test it.
    pub too_few: bool,
    /// The fall is significant, and large enough.
    pub fell: bool,
    /// In a finding, the worst pairs that flipped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flips: Vec<super::Flipped>,
    #[serde(skip)]
    pub(super) depth_index: usize,
    #[serde(skip)]
    pub(super) axiom_index: usize,
}

impl AxiomTest {
    /// The baseline's agreement less the candidate's.
    pub fn fall(&self) -> f64 {
        self.baseline.zip(self.candidate).map_or(0.0, |(before, after)| before - after)
    }
}

/// Compares the runs on each axiom and depth. `by_query` has tallies by depth, then by axiom.
pub fn compare(
    compiled: &CompiledAxioms,
    depths: &[usize],
    by_query: &[(&QueryId, &[Vec<Tally>])],
    policy: &Policy,
    needed: usize,
) -> Vec<AxiomTest> {
    let (mut comparisons, mut tests) = (Vec::new(), Vec::new());
    for (axiom_at, axiom) in compiled.axioms.iter().enumerate() {
        for (depth_at, &depth) in depths.iter().enumerate() {
            let tallies: Vec<_> = by_query
                .iter()
                .map(|(_, tallies)| &tallies[depth_at][axiom_at])
                .filter(|tally| tally.pairs > 0)
                .collect();
            let before: Vec<_> = tallies.iter().map(|tally| tally.agreement(tally.baseline_lead)).collect();
            let after: Vec<_> = tallies.iter().map(|tally| tally.agreement(tally.candidate_lead)).collect();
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
                depth_index: depth_at,
                axiom_index: axiom_at,
            });
        }
    }
    for (comparison, decision) in comparisons.iter_mut().zip(policy.standard().decide_all(&tests)) {
        comparison.p = decision.map(|decision| decision.p);
        comparison.fell = decision.is_some_and(|decision| decision.significant);
    }
    comparisons
}

/// For each axiom that fell, the test where it fell most, with its worst flipped pairs. The largest fall first.
pub fn findings(
    tests: &[AxiomTest],
    prepared: &PreparedAxioms,
    by_query: &[(&QueryId, &[Vec<Tally>])],
    baseline: &Run,
    candidate: &Run,
) -> Result<Vec<AxiomTest>> {
    let mut findings: Vec<_> = tests.iter().filter(|test| test.fell).cloned().collect();
    findings.sort_by(|a, b| b.fall().total_cmp(&a.fall()));
    let mut named = foldhash::HashSet::default();
    findings.retain(|finding| named.insert(finding.axiom.clone()));
    for finding in &mut findings {
        let (depth, axiom) = (finding.depth_index, finding.axiom_index);
        let mut worst: Vec<_> = by_query
            .iter()
            .filter_map(|(query, tallies)| Some((*query, tallies[depth][axiom].worst.as_ref()?)))
            .collect();
        worst.sort_by(|a, b| b.1.severity.total_cmp(&a.1.severity));
        let flipped = |&(query, flip): &(&QueryId, &Flip)| {
            Ok(Flipped {
                pair: Violation::new(prepared, axiom, query, &flip.docs, candidate.top(query, usize::MAX))?,
                baseline_ranks: flip.docs.each_ref().map(|doc| rank_of(baseline.top(query, usize::MAX), doc)),
            })
        };
        finding.flips = worst.iter().take(EXAMPLES).map(flipped).collect::<Result<_>>()?;
    }
    Ok(findings)
}

//! Chooses the pairs of a ranking to prepared.

use serde::Deserialize;

use super::loader::RankedCandidates;
use crate::axiom::{Pair, Verdict};
use crate::stats::{Block, Rows, Seed};

/// Every pair among this many top ranks is judged.
pub const TOP: u32 = 20;
/// About this many other pairs are.
const OTHER_PAIRS: f64 = 5000.0;

/// What to do with a pair whose scores tie.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ties {
    /// Leave it out: the ranker has no preference.
    #[default]
    Drop,
    /// Keep it, in trec_eval's order.
    Keep,
}

/// Every pair of ranks, the better one first.
pub fn all_pairs(depth: usize) -> impl Iterator<Item = Pair> {
    (0..depth as u32).flat_map(move |above| (above + 1..depth as u32).map(move |below| [above, below]))
}

/// Every pair of the top ranks, and each other pair with the same chance.
pub fn sampled_pairs(depth: usize, seed: Seed) -> Vec<Pair> {
    let top = depth.min(TOP as usize);
    let others = (depth * depth.saturating_sub(1) - top * top.saturating_sub(1)) / 2;
    let chance = OTHER_PAIRS / others as f64;
    if chance >= 1.0 {
        return all_pairs(depth).collect();
    }
    let mut pairs: Vec<_> = all_pairs(top).collect();
    let mut rng = seed.rng();
    let (mut above, mut below) = (0, top);
    loop {
        // The number of pairs passed over is geometric, so the cost follows the sample.
        above += ((1.0 - rng.f64()).ln() / (-chance).ln_1p()) as usize;
        while above >= below && below < depth {
            (above, below) = (above - below, below + 1);
        }
        if below >= depth {
            return pairs;
        }
        pairs.push([above as u32, below as u32]);
        above += 1;
    }
}

impl RankedCandidates<'_> {
    /// Keeps the pairs of ranks that have texts and a label. Returns how many tied.
    pub fn retain_labelled(&self, pairs: &mut Vec<Pair>, ties: Ties) -> u64 {
        let mut tied = 0;
        pairs.retain(|pair| {
            let [above, below] = pair.map(|rank| rank as usize);
            let has_text = self.slots[above].is_some() && self.slots[below].is_some();
            let ties_here = has_text && self.entries[above].tier == self.entries[below].tier;
            tied += u64::from(ties_here);
            has_text && (!ties_here || ties == Ties::Keep)
        });
        tied
    }

    /// Pairs of ranks as pairs of candidates. All must have text.
    pub fn slots_of(&self, pairs: &[Pair]) -> Vec<Pair> {
        pairs.iter().map(|pair| pair.map(|rank| self.slots[rank as usize].unwrap_or_default())).collect()
    }

    /// The same ranks and scores, dealt to the documents at random.
    #[must_use]
    pub fn shuffled(&self, seed: Seed) -> Self {
        let mut documents: Vec<_> = self.slots.iter().flatten().copied().collect();
        seed.rng().shuffle(&mut documents);
        Self {
            entries: self.entries,
            slots: self.slots.iter().map(|slot| slot.and_then(|_| documents.pop())).collect(),
        }
    }
}

/// Each pair's verdicts as a row of features.
pub fn rows(verdicts: &[Vec<Verdict>]) -> Rows {
    let (pairs, width) = (verdicts.first().map_or(0, Vec::len), verdicts.len().div_ceil(Block::WIDTH).max(1));
    let mut rows = Rows { width, blocks: vec![Block::default(); pairs * width] };
    // Bytes are filled eight axioms at a time, which the compiler does for 16 or more pairs at once.
    let (mut positive, mut negative) = (vec![0u8; pairs], vec![0u8; pairs]);
    for (byte, columns) in verdicts.chunks(8).enumerate() {
        positive.fill(0);
        negative.fill(0);
        for (bit, column) in columns.iter().enumerate() {
            for ((positive, negative), &verdict) in positive.iter_mut().zip(&mut negative).zip(column) {
                *positive |= u8::from(verdict == Verdict::First) << bit;
                *negative |= u8::from(verdict == Verdict::Second) << bit;
            }
        }
        for ((row, &positive), &negative) in rows.blocks.chunks_exact_mut(width).zip(&positive).zip(&negative) {
            row[byte / 8].positive |= u64::from(positive) << (8 * (byte % 8));
            row[byte / 8].negative |= u64::from(negative) << (8 * (byte % 8));
        }
    }
    rows
}

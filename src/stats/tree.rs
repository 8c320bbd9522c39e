//! Grows one tree of the forest: Gini splits on a few features drawn at each node.

use std::ops::Range;

use multiversion::multiversion;

use super::forest::{Importance, Settings};
use super::{Row, Seed};

/// A probability of 1. Leaves add whole numbers, so that their sum is exact.
pub const UNIT: u32 = 1 << 20;

/// How often a row was drawn as "first" and as "second", packed so that one addition adds both.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Weights(u64);

impl Weights {
    #[inline]
    pub fn new([first, second]: [u32; 2]) -> Self {
        Self(u64::from(first) | u64::from(second) << 32)
    }

    #[inline]
    fn counts(self) -> (f32, f32) {
        (self.0 as i32 as f32, (self.0 >> 32) as i32 as f32)
    }
}

/// A distinct training row.
#[derive(Debug, Clone, Copy, Default)]
pub struct Item {
    pub row: Row,
    pub weights: Weights,
}

/// A row to predict.
#[derive(Debug, Clone, Copy)]
pub struct Probe {
    pub row: Row,
    pub index: u32,
}

struct Node {
    items: Range<usize>,
    probes: Range<usize>,
    weights: Weights,
    depth: u32,
    /// Follows from the path to the node, so leaving out one branch changes no other.
    seed: u64,
}

struct Split {
    /// One bit: the rows that have it go to one side.
    test: Row,
    weights: Weights,
    gain: f32,
}

pub struct Grower {
    /// The bit of each feature that may be drawn.
    features: [u8; Row::WIDTH],
    count: usize,
    settings: Settings,
    stack: Vec<Node>,
    /// For each probe, its leaves' probabilities of "first", summed over trees.
    pub sums: Vec<u32>,
}

impl Grower {
    pub fn new(mask: u64, settings: Settings, probes: usize) -> Self {
        let mut features = [0; Row::WIDTH];
        features.iter_mut().zip((0..64).filter(|bit| mask >> bit & 1 == 1)).for_each(|(feature, bit)| *feature = bit);
        Self { features, count: mask.count_ones() as usize, settings, stack: Vec::new(), sums: vec![0; probes] }
    }

    /// Grows a tree and adds its predictions to `sums`. With `importance`, every branch is grown.
    pub fn grow(
        &mut self,
        items: &mut [Item],
        probes: &mut [Probe],
        seed: Seed,
        importance: Option<&mut [Importance]>,
    ) {
        let mut gains = importance.as_ref().map(|_| [Importance::default(); Row::WIDTH]);
        let weights = Weights(items.iter().map(|item| item.weights.0).sum());
        self.stack.push(Node { items: 0..items.len(), probes: 0..probes.len(), weights, depth: 0, seed: seed.0 });
        if self.count.isqrt() <= 4 {
            descend::<4>(self, items, probes, gains.as_mut())
        } else {
            descend::<8>(self, items, probes, gains.as_mut())
        }
        if let (Some(importance), Some(gains)) = (importance, gains) {
            let total: f64 = gains.iter().map(|gain| gain.share).sum();
            for (importance, gain) in importance.iter_mut().zip(gains).filter(|_| total > 0.0) {
                importance.share += gain.share / total;
                importance.signed += gain.signed / total;
            }
        }
    }

    /// The best split among the square root of the number of features. As in scikit-learn, constant
    /// features count as drawn, and drawing goes on until one is not constant.
    #[inline(always)]
    fn split<const LANES: usize>(&self, items: &[Item], node: &Node) -> Option<Split> {
        let (first, second) = node.weights.counts();
        let min_leaf = self.settings.min_leaf as f32;
        if items.len() < 2
            || first == 0.0
            || second == 0.0
            || first + second < 2.0 * min_leaf
            || node.depth >= self.settings.max_depth
        {
            return None;
        }
        let mut rng = Seed(node.seed).rng();
        let mut random = u128::from(rng.u64(..)) << 64 | u128::from(rng.u64(..));
        let mut features = self.features;
        let mut masks = [0u64; LANES];
        for (drawn, mask) in masks.iter_mut().enumerate().take(self.count.isqrt()) {
            let pick = (drawn + ((usize::from(random as u16) * (self.count - drawn)) >> 16)) % Row::WIDTH;
            *mask = 1 << features[pick];
            features[pick] = features[drawn];
            random >>= 16;
        }
        let (mut sides, varying) = tally(items, &masks);
        if masks.iter().all(|mask| mask & varying == 0) {
            let skipped = (u64::from(rng.u32(..)) * u64::from(varying.count_ones())) >> 32;
            let left = (0..skipped).fold(varying, |left, _| left & (left - 1));
            masks[0] = left & left.wrapping_neg();
            sides = tally(items, &masks).0;
        }
        // Both sides' weights times their purity; higher is a lower Gini impurity.
        let purity = |weights: u64| {
            let (a, b) = Weights(weights).counts();
            let (c, d) = (first - a, second - b);
            let purity = (a * a + b * b) / (a + b) + (c * c + d * d) / (c + d);
            if (a + b >= min_leaf) & (c + d >= min_leaf) { purity } else { 0.0 }
        };
        let purities = sides.map(|side| side.map(purity));
        // On a tie the feature drawn first wins. The side alternates, so neither sign is favoured.
        let flip = node.seed as usize & 1;
        let key =
            |at: usize| u64::from(purities[at & 1][at / 2].to_bits()) << 32 | (2 * LANES - 1 - (at ^ flip)) as u64;
        let best = (0..2 * LANES).map(key).max()?;
        let (purity, at) = (f32::from_bits((best >> 32) as u32), (2 * LANES - 1 - best as u32 as usize) ^ flip);
        let (side, lane) = (at & 1, at / 2 % LANES);
        let test = Row {
            positive: masks[lane] & (side as u64).wrapping_sub(1),
            negative: masks[lane] & (side as u64).wrapping_neg(),
        };
        let gain = purity - (first * first + second * second) / (first + second);
        (purity > 0.0).then_some(Split { test, weights: Weights(sides[side][lane]), gain })
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt+lzcnt"))]
fn descend<const LANES: usize>(
    grower: &mut Grower,
    items: &mut [Item],
    probes: &mut [Probe],
    mut gains: Option<&mut [Importance; Row::WIDTH]>,
) {
    while let Some(node) = grower.stack.pop() {
        let (items, probes) = (&mut items[node.items.clone()], &mut probes[node.probes.clone()]);
        let Some(split) = grower.split::<LANES>(items, &node) else {
            let (first, second) = node.weights.counts();
            let probability = (first / (first + second) * UNIT as f32) as u32;
            probes.iter().for_each(|probe| grower.sums[probe.index as usize] += probability);
            continue;
        };
        let rest = Weights(node.weights.0 - split.weights.0);
        if let Some(gains) = &mut gains {
            let ((a, b), (c, d)) = (split.weights.counts(), rest.counts());
            let follows = (a * d > b * c) == (split.test.positive != 0);
            let (importance, gain) = (
                &mut gains[(split.test.positive | split.test.negative).trailing_zeros() as usize],
                f64::from(split.gain.max(0.0)),
            );
            importance.share += gain;
            importance.signed += if follows { gain } else { -gain };
        }
        let passes = |row: Row| row.positive & split.test.positive | row.negative & split.test.negative != 0;
        let item = node.items.start + partition(items, |item| passes(item.row));
        let probe = node.probes.start + partition(probes, |probe| passes(probe.row));
        let children = [
            (item..node.items.end, probe..node.probes.end, rest),
            (node.items.start..item, node.probes.start..probe, split.weights),
        ];
        for (side, (items, probes, weights)) in children.into_iter().enumerate() {
            if gains.is_some() || !probes.is_empty() {
                let seed = Seed(node.seed ^ (side as u64 + 1) << 60).rng().u64(..);
                grower.stack.push(Node { items, probes, weights, depth: node.depth + 1, seed });
            }
        }
    }
}

/// For each mask, the weights of the rows where it is 1 and where it is -1; and the features that vary.
#[inline(always)]
fn tally<const LANES: usize>(items: &[Item], masks: &[u64; LANES]) -> ([[u64; LANES]; 2], u64) {
    let (mut positive, mut negative, mut varying) = ([0; LANES], [0; LANES], 0);
    let base = items[0].row;
    for &Item { row, weights } in items {
        for lane in 0..LANES {
            positive[lane] += if row.positive & masks[lane] == 0 { 0 } else { weights.0 };
            negative[lane] += if row.negative & masks[lane] == 0 { 0 } else { weights.0 };
        }
        varying |= row.positive ^ base.positive | row.negative ^ base.negative;
    }
    ([positive, negative], varying)
}

/// Moves the values that pass to the front, without branching. Returns how many there are.
#[inline(always)]
fn partition<T: Copy>(values: &mut [T], passes: impl Fn(&T) -> bool) -> usize {
    let mut front = 0;
    for at in 0..values.len() {
        let passed = passes(&values[at]);
        values.swap(front, at);
        front += usize::from(passed);
    }
    front
}

//! Grows one tree of the forest: Gini splits on a few features drawn at each node.
//!
//! A node owns a range of indices into the training rows and into the rows to predict, and a split
//! reorders those indices in place.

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
    /// One draw of an example labelled "first", or "second".
    #[inline]
    pub fn add_one(&mut self, second: bool) {
        self.0 += 1 << (32 * u32::from(second));
    }

    #[inline]
    fn counts(self) -> (f32, f32) {
        (self.0 as i32 as f32, (self.0 >> 32) as i32 as f32)
    }
}

/// A distinct training row.
#[derive(Debug, Clone, Copy)]
pub struct Item {
    pub row: Row,
    pub weights: Weights,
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
}

/// How splits are chosen.
struct Chooser {
    /// The bit of each feature that may be drawn.
    features: [u8; Row::WIDTH],
    count: usize,
    /// How many of them a node draws.
    draws: usize,
    settings: Settings,
}

pub struct Grower<'a> {
    chooser: Chooser,
    /// The rows to predict.
    probes: &'a [Row],
    item_order: Vec<u32>,
    probe_order: Vec<u32>,
    stack: Vec<Node>,
    /// For each probe, its leaves' probabilities of "first", summed over trees.
    pub sums: Vec<u32>,
}

type Gains = [Importance; Row::WIDTH];

impl<'a> Grower<'a> {
    pub fn new(mask: u64, settings: Settings, probes: &'a [Row]) -> Self {
        let (mut features, count) = ([0; Row::WIDTH], mask.count_ones() as usize);
        features.iter_mut().zip((0..64).filter(|bit| mask >> bit & 1 == 1)).for_each(|(feature, bit)| *feature = bit);
        let chooser = Chooser { features, count, draws: count.isqrt(), settings };
        Self {
            chooser,
            probes,
            item_order: Vec::new(),
            probe_order: (0..probes.len() as u32).collect(),
            stack: Vec::new(),
            sums: vec![0; probes.len()],
        }
    }

    /// Grows a tree and adds its predictions to `sums`. With `importance`, every branch is grown.
    pub fn grow(&mut self, items: &[Item], seed: Seed, importance: Option<&mut [Importance]>) {
        let (mut drawn, mut weights) = (0, 0);
        self.item_order.resize(items.len(), 0);
        for (index, item) in (0..).zip(items) {
            self.item_order[drawn] = index;
            drawn += usize::from(item.weights.0 != 0);
            weights += item.weights.0;
        }
        self.stack.push(Node {
            items: 0..drawn,
            probes: 0..self.probes.len(),
            weights: Weights(weights),
            depth: 0,
            seed: seed.0,
        });
        let mut gains = importance.as_ref().map(|_| [Importance::default(); Row::WIDTH]);
        if self.chooser.draws <= 4 {
            descend::<4>(self, items, gains.as_mut())
        } else {
            descend::<8>(self, items, gains.as_mut())
        }
        if let (Some(importance), Some(gains)) = (importance, gains) {
            let total: f64 = gains.iter().map(|gain| gain.share).sum();
            for (importance, gain) in importance.iter_mut().zip(gains).filter(|_| total > 0.0) {
                importance.share += gain.share / total;
                importance.signed += gain.signed / total;
            }
        }
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt+lzcnt"))]
fn descend<const LANES: usize>(grower: &mut Grower<'_>, items: &[Item], mut gains: Option<&mut Gains>) {
    while let Some(mut node) = grower.stack.pop() {
        loop {
            let (own, probes) =
                (&mut grower.item_order[node.items.clone()], &mut grower.probe_order[node.probes.clone()]);
            let Some(split) = grower.chooser.split::<LANES>(items, own, &node) else {
                let (first, second) = node.weights.counts();
                let probability = (first / (first + second) * UNIT as f32) as u32;
                probes.iter().for_each(|&probe| grower.sums[probe as usize] += probability);
                break;
            };
            let rest = Weights(node.weights.0 - split.weights.0);
            gains.iter_mut().for_each(|gains| split.credit(rest, gains));
            let passes = |row: Row| row.positive & split.test.positive | row.negative & split.test.negative != 0;
            let probe = node.probes.start + partition(probes, |probe| passes(grower.probes[probe]));
            let item = node.items.start + partition(own, |item| passes(items[item].row));
            let child = |items, probes, weights, side| Node {
                items,
                probes,
                weights,
                depth: node.depth + 1,
                seed: mix(node.seed, side),
            };
            let passed = child(node.items.start..item, node.probes.start..probe, split.weights, 0);
            let failed = child(item..node.items.end, probe..node.probes.end, rest, 1);
            let (next, other) = if passed.probes.is_empty() { (failed, passed) } else { (passed, failed) };
            if gains.is_some() || !other.probes.is_empty() {
                grower.stack.push(other);
            }
            node = next;
        }
    }
}

impl Chooser {
    /// The best split among the square root of the number of features. As in scikit-learn, constant
    /// features count as drawn, and drawing goes on until one is not constant.
    #[inline(always)]
    fn split<const LANES: usize>(&self, items: &[Item], own: &[u32], node: &Node) -> Option<Split> {
        let ((first, second), min_leaf) = (node.weights.counts(), self.settings.min_leaf as f32);
        if (own.len() < 2)
            | (first == 0.0)
            | (second == 0.0)
            | (first + second < 2.0 * min_leaf)
            | (node.depth >= self.settings.max_depth)
        {
            return None;
        }
        let mut masks = self.draw::<LANES>(node.seed);
        let (mut sides, varying) = tally(items, own, &masks);
        if masks.iter().fold(0, |all, mask| all | mask) & varying == 0 {
            let skipped = ((mix(node.seed, 3) >> 32) * u64::from(varying.count_ones())) >> 32;
            let left = (0..skipped).fold(varying, |left, _| left & (left - 1));
            masks[0] = left & left.wrapping_neg();
            sides = tally(items, own, &masks).0;
        }
        // A key is both sides' weights times their purity; higher is a lower Gini impurity. Its low
        // bits give way to the candidate's number, so that on a tie the feature drawn first wins.
        let flip = (mix(node.seed, 3) & 1) as u32;
        let mut keys = [[0; LANES]; 2];
        for (at, (key, &weights)) in (0..).zip(keys.as_flattened_mut().iter_mut().zip(sides.as_flattened())) {
            let (a, b) = Weights(weights).counts();
            let (c, d) = (first - a, second - b);
            let purity = ((a * a + b * b) * (c + d) + (c * c + d * d) * (a + b)) / ((a + b) * (c + d));
            let number = 2 * (at % LANES as u32) + ((at / LANES as u32) ^ flip);
            *key = (purity.to_bits() & !15 | (15 - number)) & u32::from((a + b).min(c + d) >= min_leaf).wrapping_neg();
        }
        let best = keys.as_flattened().iter().fold(0, |best, &key| key.max(best));
        let (side, lane) = (((15 - (best & 15)) & 1 ^ flip) as usize, (15 - (best & 15)) as usize / 2 % LANES);
        let test = Row {
            positive: masks[lane] & (side as u64).wrapping_sub(1),
            negative: masks[lane] & (side as u64).wrapping_neg(),
        };
        (best > 0).then_some(Split { test, weights: Weights(sides[side][lane]) })
    }

    /// Distinct features, as masks; lanes beyond the number to draw are empty.
    #[inline(always)]
    fn draw<const LANES: usize>(&self, seed: u64) -> [u64; LANES] {
        let mut random = u128::from(mix(seed, 2)) << 64 | u128::from(seed);
        let (mut features, mut masks) = (self.features, [0; LANES]);
        for (drawn, mask) in masks.iter_mut().enumerate() {
            let pick = (drawn + ((usize::from(random as u16) * self.count.saturating_sub(drawn)) >> 16)) % Row::WIDTH;
            *mask = u64::from(drawn < self.draws) << (features[pick] % 64);
            features[pick] = features[drawn];
            random >>= 16;
        }
        masks
    }
}

impl Split {
    /// Adds its decrease in impurity to its feature's importance.
    fn credit(&self, rest: Weights, gains: &mut Gains) {
        let [(a, b), (c, d)] =
            [self.weights, rest].map(|weights| (f64::from(weights.counts().0), f64::from(weights.counts().1)));
        let gain = 2.0 * (a * d - b * c).powi(2) / ((a + b) * (c + d) * (a + b + c + d));
        let importance = &mut gains[(self.test.positive | self.test.negative).trailing_zeros() as usize];
        importance.share += gain;
        importance.signed += if (a * d > b * c) == (self.test.positive != 0) { gain } else { -gain };
    }
}

/// A new seed from an old one, by one step of wyrand.
#[inline(always)]
fn mix(seed: u64, branch: u64) -> u64 {
    fastrand::Rng::with_seed(seed ^ branch << 61).u64(..)
}

/// For each mask, the weights of the rows where it is 1 and where it is -1; and the features that vary.
#[inline(always)]
fn tally<const LANES: usize>(items: &[Item], own: &[u32], masks: &[u64; LANES]) -> ([[u64; LANES]; 2], u64) {
    let (mut positive, mut negative, mut varying) = ([0; LANES], [0; LANES], 0);
    let base = items[own[0] as usize].row;
    for &index in own {
        let Item { row, weights } = items[index as usize];
        for lane in 0..LANES {
            positive[lane] += if row.positive & masks[lane] == 0 { 0 } else { weights.0 };
            negative[lane] += if row.negative & masks[lane] == 0 { 0 } else { weights.0 };
        }
        varying |= row.positive ^ base.positive | row.negative ^ base.negative;
    }
    ([positive, negative], varying)
}

/// Moves the indices that pass to the front, without branching. Returns how many there are.
#[inline(always)]
fn partition(indices: &mut [u32], passes: impl Fn(usize) -> bool) -> usize {
    let mut front = 0;
    for at in 0..indices.len() {
        let passed = passes(indices[at] as usize);
        indices.swap(front, at);
        front += usize::from(passed);
    }
    front
}

//! Grows one tree of the forest: Gini splits on a few features drawn at each node.
//!
//! A node owns a range of indices into the training rows and into the rows to predict, and a split
//! reorders those indices in place. Both kinds of rows are stored by block: the first block of every
//! row, then the second of every row, and so on. So a split reads one block's column, however wide rows are.

use std::ops::Range;

use multiversion::multiversion;

use super::Seed;
use super::kept_trees::Trees;
use super::rows::{Block, FeatureSet, TrainingRows};

/// A probability of 1. Leaves add whole numbers, so that their sum is exact.
pub const UNIT: u32 = 1 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub trees: usize,
    pub max_depth: u32,
    /// The fewest drawn rows in a leaf.
    pub min_leaf: u32,
}

impl Settings {
    /// Those of Völske et al.
    pub const PAPER: Self = Self { trees: 128, max_depth: 20, min_leaf: 1 };

    /// Leaves of 100 rows, or fewer on a small input. Leaves of one row learn the training queries by heart. The
    /// larger the leaves, the less the trees differ: with 100 rows, accuracy levels off by 10 trees.
    pub fn smoothed(training: &TrainingRows) -> Self {
        let min_leaf = (training.total() / 100).clamp(1, 100);
        Self { min_leaf: min_leaf as u32, trees: (1000 / min_leaf).min(Self::PAPER.trees), ..Self::PAPER }
    }
}

/// How much a feature's splits lower the impurity.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Importance {
    /// Its share of the whole decrease.
    pub share: f64,
    /// The same, counting as negative the splits where a higher value makes "first" less likely.
    pub signed: f64,
}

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

/// One block of a distinct training row.
#[derive(Debug, Clone, Copy)]
pub struct Item {
    pub block: Block,
    pub weights: Weights,
}

struct Node {
    items: Range<usize>,
    probes: Range<usize>,
    weights: Weights,
    depth: u32,
    /// Follows from the path to the node, so leaving out one branch changes no other.
    seed: u64,
    /// Its place among the kept nodes.
    place: usize,
}

struct Split {
    /// The number of the block that it tests.
    block: usize,
    /// One bit: the rows that have it go to one side.
    test: Block,
    /// Higher is a lower impurity.
    purity: u32,
    weights: Weights,
}

/// How splits are chosen.
struct Chooser {
    /// The features that may be drawn.
    features: Vec<u32>,
    /// The same, for rows of one block.
    bits: [u8; Block::WIDTH],
    blocks: usize,
    /// How many of them a node draws.
    draws: usize,
    /// For rows of one block, the features that the next roots get, from the end. They are dealt and not drawn, so
    /// that a few trees give each about the same chance at the split that counts most.
    deck: Vec<u8>,
    root: [u64; 8],
    settings: Settings,
}

pub struct Grower<'a> {
    chooser: Chooser,
    /// The rows to predict.
    probes: &'a [Block],
    item_order: Vec<u32>,
    probe_order: Vec<u32>,
    stack: Vec<Node>,
    /// The trees, if they are kept.
    pub kept: Option<Trees>,
    /// For each probe, its leaves' probabilities of "first", summed over trees.
    pub sums: Vec<u32>,
}

impl<'a> Grower<'a> {
    pub fn new(features: &FeatureSet, settings: Settings, probes: &'a [Block]) -> Self {
        let (blocks, features): (_, Vec<_>) =
            (features.0.len(), features.iter().map(|feature| feature as u32).collect());
        let bits = std::array::from_fn(|at| features.get(at).map_or(0, |&feature| feature as u8));
        Self {
            chooser: Chooser {
                bits,
                blocks,
                draws: features.len().isqrt(),
                deck: Vec::new(),
                root: [0; 8],
                features,
                settings,
            },
            probes,
            item_order: Vec::new(),
            probe_order: (0..(probes.len() / blocks) as u32).collect(),
            stack: Vec::new(),
            kept: None,
            sums: vec![0; probes.len() / blocks],
        }
    }

    /// Grows a tree and adds its predictions to `sums`. With `importance`, every branch is grown.
    pub fn grow(&mut self, items: &[Item], seed: Seed, importance: Option<&mut [Importance]>) {
        let (mut drawn, mut weights) = (0, 0);
        self.item_order.resize(items.len() / self.chooser.blocks, 0);
        for (index, item) in (0..).zip(&items[..items.len() / self.chooser.blocks]) {
            self.item_order[drawn] = index;
            drawn += usize::from(item.weights.0 != 0);
            weights += item.weights.0;
        }
        self.chooser.deal(seed);
        self.stack.push(Node {
            items: 0..drawn,
            probes: 0..self.probe_order.len(),
            weights: Weights(weights),
            depth: 0,
            seed: seed.0,
            place: self.kept.as_mut().map_or(0, Trees::add_root),
        });
        let mut gains = importance.as_ref().map(|importance| vec![Importance::default(); importance.len()]);
        if self.chooser.blocks > 1 {
            descend::<8, true>(self, items, gains.as_deref_mut());
        } else if self.chooser.draws <= 4 {
            descend::<4, false>(self, items, gains.as_deref_mut());
        } else {
            descend::<8, false>(self, items, gains.as_deref_mut());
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
fn descend<const LANES: usize, const WIDE: bool>(
    grower: &mut Grower<'_>,
    items: &[Item],
    mut gains: Option<&mut [Importance]>,
) {
    let (item_count, probe_count) = (grower.item_order.len(), grower.probe_order.len());
    while let Some(mut node) = grower.stack.pop() {
        loop {
            let (own, probes) =
                (&mut grower.item_order[node.items.clone()], &mut grower.probe_order[node.probes.clone()]);
            let split = if grower.chooser.is_leaf(own, &node) {
                None
            } else if WIDE {
                grower.chooser.split_wide::<LANES>(items, own, &node)
            } else {
                grower.chooser.split::<LANES>(items, own, &node)
            };
            let Some(split) = split else {
                let (first, second) = node.weights.counts();
                let probability = (first / (first + second) * UNIT as f32) as u32;
                if let Some(kept) = &mut grower.kept {
                    kept.set_leaf(node.place, probability);
                }
                for &probe in probes.iter() {
                    grower.sums[probe as usize] += probability;
                }
                break;
            };
            let rest = Weights(node.weights.0 - split.weights.0);
            if let Some(gains) = &mut gains {
                split.credit(rest, gains);
            }
            let block = if WIDE { split.block } else { 0 };
            let (probe_blocks, item_blocks) = (&grower.probes[block * probe_count..], &items[block * item_count..]);
            let passes = |row: Block| row.positive & split.test.positive | row.negative & split.test.negative != 0;
            let probe = node.probes.start + partition(probes, |probe| passes(probe_blocks[probe]));
            let item = node.items.start + partition(own, |item| passes(item_blocks[item].block));
            let place = grower.kept.as_mut().map_or(0, |kept| kept.set_split(node.place, block, split.test));
            let child = |items, probes, weights, side| Node {
                items,
                probes,
                weights,
                depth: node.depth + 1,
                seed: mix(node.seed, side),
                place: place + side as usize,
            };
            let passed = child(node.items.start..item, node.probes.start..probe, split.weights, 0);
            let failed = child(item..node.items.end, probe..node.probes.end, rest, 1);
            let (next, other) = if passed.probes.is_empty() { (failed, passed) } else { (passed, failed) };
            if gains.is_some() || grower.kept.is_some() || !other.probes.is_empty() {
                grower.stack.push(other);
            }
            node = next;
        }
    }
}

impl Chooser {
    fn deal(&mut self, seed: Seed) {
        for lane in (0..self.draws).filter(|_| self.blocks == 1) {
            if self.deck.is_empty() {
                self.deck.extend(&self.bits[..self.features.len()]);
                seed.named("deck").rng().shuffle(&mut self.deck);
            }
            self.root[lane] = self.deck.pop().map_or(0, |bit| 1 << bit);
        }
    }

    #[inline(always)]
    fn is_leaf(&self, own: &[u32], node: &Node) -> bool {
        let (first, second) = node.weights.counts();
        (own.len() < 2)
            | (first == 0.0)
            | (second == 0.0)
            | (first + second < 2.0 * self.settings.min_leaf as f32)
            | (node.depth >= self.settings.max_depth)
    }

    /// The best split among the square root of the number of features. As in scikit-learn, constant
    /// features count as drawn, and drawing goes on until one is not constant.
    #[inline(always)]
    fn split<const LANES: usize>(&self, items: &[Item], own: &[u32], node: &Node) -> Option<Split> {
        let mut masks =
            if node.depth == 0 { std::array::from_fn(|lane| self.root[lane]) } else { self.draw::<LANES>(node.seed) };
        let (mut sides, varying) = tally(items, own, &masks);
        if masks.iter().fold(0, |all, mask| all | mask) & varying == 0 {
            let skipped = ((mix(node.seed, 3) >> 32) * u64::from(varying.count_ones())) >> 32;
            let left = (0..skipped).fold(varying, |left, _| left & (left - 1));
            masks[0] = left & left.wrapping_neg();
            sides = tally(items, own, &masks).0;
        }
        self.best(&masks, &sides, node)
    }

    /// As `split`, for rows of several blocks. The features drawn from one block are tallied together.
    #[inline(always)]
    fn split_wide<const LANES: usize>(&self, items: &[Item], own: &[u32], node: &Node) -> Option<Split> {
        let (mut rng, mut left) = (fastrand::Rng::with_seed(mix(node.seed, 2)), self.features.clone());
        // Of equal splits the first wins, so the blocks' order must not favour any.
        let turn = rng.u32(..self.blocks as u32) as usize;
        let (mut best, mut wanted, mut varies) = (None::<Split>, self.draws, false);
        while !varies && !left.is_empty() {
            let mut drawn: Vec<_> =
                (0..wanted).map(|_| left.swap_remove(rng.u32(..left.len() as u32) as usize) as usize).collect();
            drawn.sort_by_key(|feature| (feature / Block::WIDTH + turn) % self.blocks);
            let of_one_block = drawn.chunk_by(|a, b| a / Block::WIDTH == b / Block::WIDTH);
            for features in of_one_block.flat_map(|features| features.chunks(LANES)) {
                let block = features[0] / Block::WIDTH;
                let masks =
                    std::array::from_fn(|lane| features.get(lane).map_or(0, |feature| 1 << (feature % Block::WIDTH)));
                let (sides, varying) = tally::<LANES>(&items[block * (items.len() / self.blocks)..], own, &masks);
                varies |= masks.iter().any(|mask| mask & varying != 0);
                if let Some(split) = self.best(&masks, &sides, node)
                    && best.as_ref().is_none_or(|best| split.purity > best.purity)
                {
                    best = Some(Split { block, ..split });
                }
            }
            wanted = 1;
        }
        best
    }

    /// The best split on one of these features of a block, given the weights where each is 1 and -1.
    #[inline(always)]
    fn best<const LANES: usize>(&self, masks: &[u64; LANES], sides: &[[u64; LANES]; 2], node: &Node) -> Option<Split> {
        let ((first, second), min_leaf) = (node.weights.counts(), self.settings.min_leaf as f32);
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
        let test = Block {
            positive: masks[lane] & (side as u64).wrapping_sub(1),
            negative: masks[lane] & (side as u64).wrapping_neg(),
        };
        (best > 0).then_some(Split { block: 0, test, purity: best & !15, weights: Weights(sides[side][lane]) })
    }

    /// Distinct features, as masks; lanes beyond the number to draw are empty.
    #[inline(always)]
    fn draw<const LANES: usize>(&self, seed: u64) -> [u64; LANES] {
        let mut random = u128::from(mix(seed, 2)) << 64 | u128::from(seed);
        let (mut features, mut masks) = (self.bits, [0; LANES]);
        for (drawn, mask) in masks.iter_mut().enumerate() {
            let pick = (drawn + ((usize::from(random as u16) * self.features.len().saturating_sub(drawn)) >> 16))
                % Block::WIDTH;
            *mask = u64::from(drawn < self.draws) << (features[pick] % 64);
            features[pick] = features[drawn];
            random >>= 16;
        }
        masks
    }
}

impl Split {
    /// Adds its decrease in impurity to its feature's importance.
    fn credit(&self, rest: Weights, gains: &mut [Importance]) {
        let [(a, b), (c, d)] =
            [self.weights, rest].map(|weights| (f64::from(weights.counts().0), f64::from(weights.counts().1)));
        let gain = 2.0 * (a * d - b * c).powi(2) / ((a + b) * (c + d) * (a + b + c + d));
        let importance =
            &mut gains[self.block * Block::WIDTH + (self.test.positive | self.test.negative).trailing_zeros() as usize];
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
    let base = items[own[0] as usize].block;
    for &index in own {
        let Item { block: row, weights } = items[index as usize];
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

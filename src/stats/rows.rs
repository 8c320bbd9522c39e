//! Rows of features that are 1, -1 or 0, where negating a row swaps its label.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Neg;

use hashbrown::HashTable;

/// 64 features, a bit each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Block {
    pub positive: u64,
    pub negative: u64,
}

impl Block {
    pub const WIDTH: usize = 64;
}

impl Neg for Block {
    type Output = Self;

    fn neg(self) -> Self {
        Self { positive: self.negative, negative: self.positive }
    }
}

/// One row, in as many blocks as its features take.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row<'a>(pub &'a [Block]);

impl<'a> Row<'a> {
    pub fn get(self, feature: usize) -> i8 {
        let (block, bit) = (self.0[feature / Block::WIDTH], feature % Block::WIDTH);
        (block.positive >> bit & 1) as i8 - (block.negative >> bit & 1) as i8
    }

    /// Which of eight features are 1 and which -1, as bits. `at` counts eights.
    #[inline]
    pub(super) fn byte(self, at: usize) -> [usize; 2] {
        let block = self.0[at / 8];
        [block.positive, block.negative].map(|bits| usize::from((bits >> (8 * (at % 8))) as u8))
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> + Clone + 'a {
        self.0.iter().copied()
    }

    pub fn negated(self) -> impl Iterator<Item = Block> + Clone + 'a {
        self.blocks().map(Block::neg)
    }

    pub fn is_zero(self) -> bool {
        self.blocks().all(|block| block == Block::default())
    }

    /// The sum of its features.
    pub fn sum(self) -> f64 {
        self.blocks().map(|block| f64::from(block.positive.count_ones()) - f64::from(block.negative.count_ones())).sum()
    }

    /// Calls `visit` with each feature that is not 0, and its value.
    #[inline]
    pub fn each_feature(self, mut visit: impl FnMut(usize, f64)) {
        for (number, block) in self.0.iter().enumerate() {
            let mut left = block.positive | block.negative;
            while left != 0 {
                let bit = left.trailing_zeros() as usize;
                left &= left - 1;
                visit(number * Block::WIDTH + bit, f64::from((block.positive >> bit & 1) as i8 * 2 - 1));
            }
        }
    }
}

/// Some of a row's features, as a mask for each block.
#[derive(Debug, Clone)]
pub struct FeatureSet(pub Vec<u64>);

impl FeatureSet {
    pub fn all(count: usize) -> Self {
        let mut masks = vec![0; count.div_ceil(Block::WIDTH).max(1)];
        for feature in 0..count {
            masks[feature / Block::WIDTH] |= 1 << (feature % Block::WIDTH);
        }
        Self(masks)
    }

    #[must_use]
    pub fn without(&self, features: &[usize]) -> Self {
        let mut masks = self.0.clone();
        for feature in features {
            masks[feature / Block::WIDTH] &= !(1 << (feature % Block::WIDTH));
        }
        Self(masks)
    }

    /// How many features its blocks have room for.
    pub fn capacity(&self) -> usize {
        self.0.len() * Block::WIDTH
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.capacity()).filter(|feature| self.0[feature / Block::WIDTH] >> (feature % Block::WIDTH) & 1 == 1)
    }
}

/// Rows of one width, end to end.
#[derive(Debug, Clone)]
pub struct Rows {
    /// Blocks in a row.
    pub width: usize,
    pub blocks: Vec<Block>,
}

impl Rows {
    pub fn new(width: usize) -> Self {
        Self { width, blocks: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.blocks.len() / self.width
    }

    #[inline]
    pub fn get(&self, index: usize) -> Row<'_> {
        Row(&self.blocks[index * self.width..][..self.width])
    }

    pub fn iter(&self) -> impl Iterator<Item = Row<'_>> {
        self.blocks.chunks_exact(self.width).map(Row)
    }
}

/// Rows without repeats, in order of appearance.
#[derive(Debug)]
pub struct DistinctRows {
    pub rows: Rows,
    indices: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
}

impl DistinctRows {
    pub fn new(width: usize) -> Self {
        Self { rows: Rows::new(width), indices: HashTable::new(), hasher: Default::default() }
    }

    /// Adds a row unless it is there already. Returns its index.
    #[inline]
    pub fn add(&mut self, row: impl Iterator<Item = Block> + Clone) -> u32 {
        let Self { rows, indices, hasher } = self;
        let found = indices.entry(
            hash(hasher, row.clone()),
            |&index| rows.get(index as usize).blocks().eq(row.clone()),
            |&index| hash(hasher, rows.get(index as usize).blocks()),
        );
        let next = || {
            rows.blocks.extend(row);
            rows.count() as u32 - 1
        };
        *found.or_insert_with(next).get()
    }
}

#[inline]
fn hash(hasher: &impl BuildHasher, row: impl Iterator<Item = Block>) -> u64 {
    let mut state = hasher.build_hasher();
    for block in row {
        block.hash(&mut state);
    }
    state.finish()
}

/// Rows labelled "first". Each also stands for its negation, labelled "second".
#[derive(Debug)]
pub struct TrainingRows {
    /// The features that count. The others are set to 0.
    pub features: FeatureSet,
    /// Of a row and its negation, one stands for both.
    distinct: DistinctRows,
    /// How often each was given as it is, and how often negated.
    pub counts: Vec<[u32; 2]>,
}

impl TrainingRows {
    pub fn new(features: &FeatureSet) -> Self {
        Self { features: features.clone(), distinct: DistinctRows::new(features.0.len()), counts: Vec::new() }
    }

    pub fn of<'a>(features: &FeatureSet, rows: impl IntoIterator<Item = Row<'a>>) -> Self {
        let mut training = Self::new(features);
        for row in rows {
            training.add(row.blocks());
        }
        training
    }

    /// Adds a row. Returns its index and whether it is kept negated.
    #[inline]
    pub fn add(&mut self, row: impl Iterator<Item = Block> + Clone) -> (u32, bool) {
        let masked = row
            .zip(&self.features.0)
            .map(|(block, mask)| Block { positive: block.positive & mask, negative: block.negative & mask });
        let leading = masked.clone().find(|&block| block != Block::default()).unwrap_or_default();
        let negated = leading.positive < leading.negative;
        let index = self.distinct.add(masked.map(|block| if negated { -block } else { block }));
        if index as usize == self.counts.len() {
            self.counts.push([0, 0]);
        }
        self.counts[index as usize][usize::from(negated)] += 1;
        (index, negated)
    }

    /// The distinct rows, in step with `counts`.
    pub fn rows(&self) -> &Rows {
        &self.distinct.rows
    }

    /// How many rows were added.
    pub fn total(&self) -> usize {
        self.counts.iter().flatten().map(|&count| count as usize).sum()
    }
}

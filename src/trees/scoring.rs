//! Scores 64 rows at a time. A split tests them all at once, and a node's rows are a mask, so nothing branches on a value.

use multiversion::multiversion;
use rayon::prelude::*;

use super::{Built, Model, Split, Test, Tree};
use crate::data::features::ABSENT;

pub const BLOCK: usize = 64;
/// LightGBM takes anything smaller for 0.
const TINY: f64 = 1e-35f32 as f64;

/// Up to 64 rows, with a column for each of the model's inputs.
pub struct Block {
    pub columns: Vec<[f64; BLOCK]>,
    missing: Vec<u64>,
    /// Those that it has.
    pub rows: u64,
}

#[inline(always)]
fn mask(column: &[f64; BLOCK], passes: impl Fn(f64) -> bool) -> u64 {
    column.iter().enumerate().fold(0, |mask, (row, &value)| mask | (u64::from(passes(value)) << row))
}

/// The rows of a mask.
pub fn rows_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let row = (mask != 0).then(|| mask.trailing_zeros() as usize % BLOCK);
        mask &= mask.wrapping_sub(1);
        row
    })
}

impl Block {
    pub fn new(model: &Model, rows: &[&[f64]]) -> Self {
        let (ensemble, inputs) = (&model.ensemble, model.ensemble.inputs.names.len());
        let mut block = Self {
            columns: vec![[0.0; BLOCK]; inputs],
            missing: vec![0; inputs],
            rows: u64::MAX >> (BLOCK - rows.len()),
        };
        for (at, row) in rows.iter().enumerate() {
            for &(input, column) in &model.read {
                let value = column.map_or(ABSENT, |column| row[column]);
                let is_missing = ensemble.absent_is_missing && value.to_bits() == ABSENT.to_bits();
                block.columns[input][at] = if is_missing { f64::NAN } else { value };
            }
        }
        for scaling in &ensemble.scalings {
            for value in &mut block.columns[scaling.input] {
                *value = ((if value.is_nan() { 0.0 } else { *value as f32 } - scaling.less) / scaling.over).into();
            }
        }
        model.read.iter().for_each(|&(input, _)| block.missing[input] = mask(&block.columns[input], f64::is_nan));
        block
    }

    /// The rows that pass a split.
    #[inline(always)]
    pub fn passing(&self, split: &Split) -> u64 {
        let (column, mut missing) = (&self.columns[split.input], self.missing[split.input]);
        if split.zero_is_missing {
            missing |= mask(column, |value| value.abs() <= TINY);
        }
        let passing = match &split.test {
            &Test::AtMost(threshold) => mask(column, |value| value <= threshold),
            Test::Among(codes) => mask(column, |value| value > -1.0 && codes.binary_search(&(value as u32)).is_ok()),
        };
        if split.missing_passes { passing | missing } else { passing & !missing }
    }

    /// An input's value in a linear model, to which a missing one is 0.
    pub fn linear_value(&self, input: usize, row: usize) -> f64 {
        Some(self.columns[input][row]).filter(|value| !value.is_nan()).unwrap_or(0.0)
    }
}

/// Sets `reached` to the rows that reach each node.
#[multiversion(targets("x86_64+avx512f+avx512dq", "x86_64+avx2"))]
pub fn descend(tree: &Tree, block: &Block, reached: &mut Vec<u64>) {
    reached.resize(tree.nodes.len(), 0);
    reached[0] = block.rows;
    for (at, node) in tree.nodes.iter().enumerate() {
        if let Built::Split(split, [first, second]) = node {
            let (rows, passing) = (reached[at], if reached[at] == 0 { 0 } else { block.passing(split) });
            (reached[*first], reached[*second]) = (rows & passing, rows & !passing);
        }
    }
}

impl Model {
    /// The score of each row.
    pub fn scores(&self, rows: &[&[f64]]) -> Vec<f64> {
        rows.par_chunks(BLOCK)
            .with_min_len(4)
            .flat_map_iter(|rows| self.of_block(rows).into_iter().take(rows.len()))
            .collect()
    }

    fn of_block(&self, rows: &[&[f64]]) -> [f64; BLOCK] {
        let (ensemble, block) = (&self.ensemble, Block::new(self, rows));
        let (mut sums, mut leaves, mut reached) = ([ensemble.base; BLOCK], [0.0; BLOCK], Vec::new());
        for tree in &ensemble.trees {
            descend(tree, &block, &mut reached);
            for (node, &rows) in tree.nodes.iter().zip(&reached) {
                if let Built::Leaf(value) = node {
                    rows_of(rows).for_each(|row| leaves[row] = *value);
                }
            }
            sums.iter_mut().zip(leaves).for_each(|(sum, leaf)| *sum += leaf);
            if ensemble.single_precision {
                sums = sums.map(|sum| f64::from(sum as f32));
            }
        }
        for &(input, weight) in &ensemble.weights {
            (0..rows.len()).for_each(|row| sums[row] += weight * block.linear_value(input, row));
        }
        sums
    }
}

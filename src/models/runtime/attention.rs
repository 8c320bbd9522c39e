//! Multi-head self-attention, forward and backward. Its input has each token's queries, keys and values side by side.

use std::ops::Range;

use rayon::prelude::*;
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Ln, Softmax, Sum};

use super::matrix::{Matrix, dot};

/// MPNet's buckets of distance: half are for each side, and half of those for one distance each.
pub const BUCKETS: usize = 32;

/// One text among the rows of a batch.
#[derive(Debug, Clone)]
pub struct Extent {
    pub rows: Range<usize>,
    /// Only so many of its first tokens are attended to.
    pub visible: usize,
}

impl Extent {
    fn seen(&self) -> Range<usize> {
        self.rows.start..self.rows.start + self.visible
    }
}

#[derive(Clone)]
pub struct Attention {
    pub heads: usize,
    /// Of all heads together.
    pub width: usize,
    /// MPNet's bias, with a row for each bucket and a column for each head.
    pub by_distance: Option<Matrix>,
}

#[derive(Clone, Copy)]
enum Part {
    Query,
    Key,
    Value,
}

fn bucket(from: usize, to: usize) -> usize {
    let distance = from.abs_diff(to);
    let near = if distance < 8 { distance } else { (8 + (distance * distance / 64).ilog2() as usize).min(15) };
    near + if to > from { BUCKETS / 2 } else { 0 }
}

impl Attention {
    /// A head's columns in the output.
    pub fn columns(&self, head: usize) -> Range<usize> {
        let size = self.width / self.heads;
        head * size..(head + 1) * size
    }

    fn part(&self, part: Part, head: usize) -> Range<usize> {
        let (own, before) = (self.columns(head), part as usize * self.width);
        before + own.start..before + own.end
    }

    fn scale(&self) -> f32 {
        ((self.width / self.heads) as f32).sqrt().recip()
    }

    /// How the text's first `asking` tokens divide this head's attention among those that are visible.
    pub fn weights(&self, input: &Matrix, text: &Extent, head: usize, asking: usize) -> Matrix {
        let queries = input.block(text.rows.start..text.rows.start + asking, self.part(Part::Query, head));
        let keys = input.block(text.seen(), self.part(Part::Key, head));
        let mut weights = Matrix::product(queries, keys.transposed(), self.scale());
        if let Some(table) = &self.by_distance {
            // The bias of a row is a window on that of all distances.
            let all: Vec<_> = (0..asking + text.visible).map(|to| table.row(bucket(asking, to))[head]).collect();
            weights.rows_mut().enumerate().for_each(|(from, row)| super::matrix::add(row, &all[asking - from..], 1.0));
        }
        for row in weights.rows_mut() {
            Softmax::new_mut(row).dispatch();
        }
        weights
    }

    /// The heads' outputs for each token, or for each text's first alone.
    pub fn forward(&self, input: &Matrix, texts: &[Extent], first_only: bool) -> Matrix {
        let mut output = Matrix::zeros(if first_only { texts.len() } else { input.height() }, self.width);
        for (number, text) in texts.iter().enumerate() {
            let (start, asking) = if first_only { (number, 1) } else { (text.rows.start, text.rows.len()) };
            for head in 0..self.heads {
                let values = input.block(text.seen(), self.part(Part::Value, head));
                let mixed = Matrix::product(self.weights(input, text, head, asking).view(), values, 1.0);
                output.paste(start, self.columns(head).start, &mixed);
            }
        }
        output
    }

    /// In each of the two products, a factor gets the other's mean as its multiplier, which is its Shapley value.
    pub fn backward(&self, multipliers: &Matrix, inputs: [&Matrix; 2], text: &Extent) -> Matrix {
        let mean = inputs[0].towards(inputs[1], 0.5);
        let of_head = |head: usize| {
            let [first, second] = inputs.map(|input| self.weights(input, text, head, text.rows.len()));
            let own = multipliers.block(text.rows.clone(), self.columns(head));
            let mut logits =
                Matrix::product(own, mean.block(text.seen(), self.part(Part::Value, head)).transposed(), 1.0);
            for (row, (first, second)) in logits.rows_mut().zip(first.rows().zip(second.rows())) {
                through_softmax(row, first, second);
            }
            let queries = mean.block(text.rows.clone(), self.part(Part::Query, head));
            let keys = mean.block(text.seen(), self.part(Part::Key, head));
            [
                (Part::Query, Matrix::product(logits.view(), keys, self.scale())),
                (Part::Key, Matrix::product(logits.view().transposed(), queries, self.scale())),
                (Part::Value, Matrix::product(first.towards(&second, 0.5).view().transposed(), own, 1.0)),
            ]
        };
        let mut spread = Matrix::zeros(mean.height(), mean.width);
        for (head, parts) in (0..self.heads).into_par_iter().map(of_head).collect::<Vec<_>>().iter().enumerate() {
            parts.iter().for_each(|(part, block)| spread.paste(0, self.part(*part, head).start, block));
        }
        spread
    }
}

/// A weight changes by its logarithmic mean times the change of its logarithm. So the softmax's own gradient,
/// with those means in place of the weights, divides the change exactly.
fn through_softmax(multipliers: &mut [f32], first: &[f32], second: &[f32]) {
    const TINY: f32 = 1e-30;
    let mut means: Vec<_> = first.iter().zip(second).map(|(a, b)| (a + TINY) / (b + TINY)).collect();
    Ln::default().map_mut(&mut means);
    for (mean, (a, b)) in means.iter_mut().zip(first.iter().zip(second)) {
        *mean = if mean.abs() < 0.01 { 0.5 * (a + b) } else { (a - b) / *mean };
    }
    let centre = dot(multipliers, &means) / Sum::new(&means).dispatch();
    multipliers.iter_mut().zip(means).for_each(|(own, mean)| *own = mean * (*own - centre));
}

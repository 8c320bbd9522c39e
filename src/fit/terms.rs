//! The terms of an additive model. Each cuts one feature or two into bins, and has a value for each cell.

use std::ops::Range;

use crate::error::Result;
use crate::trees::{Built, Split, Test, Tree};

/// A curve has about so many bins of equal size, and each side of a pair's table so many.
const FINE: usize = 128;
const COARSE: usize = 16;
/// Bins are placed on a sample of about so many rows.
const SAMPLE: usize = 100_000;
/// Every value is at most this, so a split here sets the missing ones apart.
const ABOVE_ALL: f64 = 1e300;

/// One feature's bins. If rows lack it, they have a last bin of their own; otherwise a missing value is 0.
#[derive(Clone)]
pub struct Axis {
    pub feature: usize,
    /// Bin `n` ends at edge `n`, which it includes.
    pub edges: Vec<f64>,
    pub has_missing: bool,
}

/// After which of these counts to cut them into about so many equal parts. A count that fills a part has it alone.
fn cuts(counts: &[usize], parts: usize) -> Vec<usize> {
    let (size, mut filled, mut cuts) = (counts.iter().sum::<usize>().div_ceil(parts), 0, Vec::new());
    for (at, two) in counts.windows(2).enumerate() {
        filled += two[0];
        if filled >= size || two[1] >= size {
            cuts.push(at);
            filled = 0;
        }
    }
    cuts
}

impl Axis {
    pub fn new(feature: usize, values: &[f64]) -> Self {
        let mut sample: Vec<_> = values
            .iter()
            .step_by(values.len().div_ceil(SAMPLE))
            .filter(|own| !own.is_nan())
            .map(|own| own + 0.0)
            .collect();
        sample.sort_by(f64::total_cmp);
        let distinct: Vec<_> = sample.chunk_by(|a, b| a == b).collect();
        let between = |at: usize| {
            Some(distinct[at][0].midpoint(distinct[at + 1][0]))
                .filter(|&edge| edge < distinct[at + 1][0])
                .unwrap_or(distinct[at][0])
        };
        let edges =
            cuts(&Vec::from_iter(distinct.iter().map(|same| same.len())), FINE).into_iter().map(between).collect();
        Self { feature, edges, has_missing: values.iter().any(|value| value.is_nan()) }
    }

    pub fn bins(&self) -> usize {
        self.edges.len() + 1 + usize::from(self.has_missing)
    }

    pub fn bin(&self, value: f64) -> usize {
        match value.is_nan() {
            true if self.has_missing => self.edges.len() + 1,
            true => self.bin(0.0),
            false => self.edges.partition_point(|&edge| edge < value),
        }
    }

    /// The bin of this axis that holds a bin of a finer one.
    pub fn holding(&self, finer: &Self, bin: usize) -> usize {
        self.bin(finer.edges.get(bin).copied().unwrap_or(if bin == finer.edges.len() { f64::MAX } else { f64::NAN }))
    }

    /// The split that lets the bins below this one pass.
    fn split_before(&self, bin: usize) -> Split {
        let test = Test::AtMost(self.edges.get(bin - 1).copied().unwrap_or(ABOVE_ALL));
        if self.has_missing {
            Split::new(self.feature, test, false)
        } else {
            Split::without_missing(self.feature, test)
        }
    }
}

pub struct Term {
    /// One or two. The second varies faster among the cells.
    pub axes: Vec<Axis>,
    /// Each row's.
    pub cells: Vec<u16>,
    /// How many rows each cell has.
    pub counts: Vec<usize>,
}

impl Term {
    fn new(axes: Vec<Axis>, cells: Vec<u16>) -> Self {
        let mut counts = vec![0; axes.iter().map(Axis::bins).product()];
        cells.iter().for_each(|&cell| counts[usize::from(cell)] += 1);
        Self { axes, cells, counts }
    }

    pub fn curve(feature: usize, values: &[f64]) -> Self {
        let axis = Axis::new(feature, values);
        Self::new(vec![axis.clone()], values.iter().map(|&value| axis.bin(value) as u16).collect())
    }

    /// The same curve with fewer bins, about so many.
    fn coarse(&self, parts: usize) -> (Axis, Vec<usize>) {
        let fine = &self.axes[0];
        let edges = cuts(&self.counts[..=fine.edges.len()], parts).into_iter().map(|at| fine.edges[at]).collect();
        let axis = Axis { edges, ..fine.clone() };
        let bins = (0..fine.bins()).map(|bin| axis.holding(fine, bin)).collect();
        (axis, bins)
    }

    pub fn pair(first: &Self, second: &Self) -> Self {
        let ((across, of_first), (down, of_second)) = (first.coarse(COARSE), second.coarse(COARSE));
        let cell = |(&a, &b): (&u16, &u16)| (of_first[usize::from(a)] * down.bins() + of_second[usize::from(b)]) as u16;
        let cells = first.cells.iter().zip(&second.cells).map(cell).collect();
        Self::new(vec![across, down], cells)
    }

    /// The number of bins on its first axis, and on its second.
    pub fn shape(&self) -> [usize; 2] {
        [self.axes[0].bins(), self.axes.get(1).map_or(1, Axis::bins)]
    }

    pub fn cell_of(&self, row: &[f64]) -> usize {
        self.axes.iter().fold(0, |cell, axis| cell * axis.bins() + axis.bin(row[axis.feature]))
    }

    /// A tree that gives each cell its value. It halves the longer side until the values are all one.
    pub fn to_tree(&self, values: &[f64]) -> Result<Tree> {
        let shape = self.shape();
        Tree::build(shape.map(|bins| 0..bins), usize::MAX, |region: [Range<usize>; 2]| {
            let cells =
                || region[0].clone().flat_map(|first| region[1].clone().map(move |second| first * shape[1] + second));
            // LightGBM divides by a node's count, so no cell may count for nothing.
            let cover = Some(cells().map(|cell| self.counts[cell].max(1)).sum::<usize>() as f64);
            let value = values[region[0].start * shape[1] + region[1].start];
            if cells().all(|cell| values[cell] == value) {
                return Ok((Built::Leaf(value), cover));
            }
            let (side, mut halves) = (usize::from(region[1].len() > region[0].len()), [region.clone(), region.clone()]);
            let middle = region[side].start + region[side].len() / 2;
            (halves[0][side].end, halves[1][side].start) = (middle, middle);
            Ok((Built::Split(self.axes[side].split_before(middle), halves), cover))
        })
    }
}

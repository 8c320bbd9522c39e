//! One step of boosting on one term: a small tree over its cells.

use std::ops::{Add, Range, Sub};

use super::objective::Slope;
use super::terms::Term;

/// The most leaves of a step on a curve. A step on a pair has four.
const LEAVES: usize = 8;
/// The fewest rows in a leaf.
const FEWEST_ROWS: f64 = 20.0;
/// The L2 penalty on a leaf's value.
const PENALTY: f64 = 1.0;

/// Over some rows.
#[derive(Clone, Copy, Default)]
struct Sums {
    gradient: f64,
    hessian: f64,
    rows: f64,
}

impl Add for Sums {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            gradient: self.gradient + other.gradient,
            hessian: self.hessian + other.hessian,
            rows: self.rows + other.rows,
        }
    }
}

impl Sub for Sums {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self {
            gradient: self.gradient - other.gradient,
            hessian: self.hessian - other.hessian,
            rows: self.rows - other.rows,
        }
    }
}

impl Sums {
    /// How far the loss falls if these rows get their best common value.
    fn gain(self) -> f64 {
        self.gradient * self.gradient / (self.hessian + PENALTY)
    }
}

/// Bins on the first axis and on the second.
type Region = [Range<usize>; 2];

/// A term's slopes, summed up to each corner of its cells.
pub struct Histogram {
    corners: Vec<Sums>,
    shape: [usize; 2],
}

/// A region cut in two, and the gain.
type Cut = (f64, [Region; 2]);

/// Leaves, and what they gain together.
#[derive(Default)]
pub struct Step {
    pub gain: f64,
    leaves: Vec<Region>,
}

impl Histogram {
    /// `slopes` are those of each list's rows, for the lists that are trained on.
    pub fn new(term: &Term, slopes: &[(Range<usize>, Vec<Slope>)]) -> Self {
        let (shape, mut cells) = (term.shape(), vec![Sums::default(); term.counts.len()]);
        for (span, slopes) in slopes {
            for (&cell, own) in term.cells[span.clone()].iter().zip(slopes) {
                let cell = &mut cells[usize::from(cell)];
                *cell = *cell + Sums { gradient: own.gradient, hessian: own.hessian, rows: 1.0 };
            }
        }
        let (width, mut corners) = (shape[1] + 1, vec![Sums::default(); (shape[0] + 1) * (shape[1] + 1)]);
        for (first, row) in cells.chunks(shape[1]).enumerate() {
            let mut so_far = Sums::default();
            for (second, &cell) in row.iter().enumerate() {
                so_far = so_far + cell;
                corners[(first + 1) * width + second + 1] = corners[first * width + second + 1] + so_far;
            }
        }
        Self { corners, shape }
    }

    fn sums(&self, [first, second]: &Region) -> Sums {
        let corner = |first: usize, second: usize| self.corners[first * (self.shape[1] + 1) + second];
        corner(first.end, second.end)
            - corner(first.start, second.end)
            - (corner(first.end, second.start) - corner(first.start, second.start))
    }

    /// Every cut of a region on this side that leaves enough rows in both halves.
    fn cuts(&self, region: &Region, side: usize) -> impl Iterator<Item = Cut> {
        let whole = self.sums(region);
        (region[side].start + 1..region[side].end).filter_map(move |at| {
            let mut halves = [region.clone(), region.clone()];
            (halves[0][side].end, halves[1][side].start) = (at, at);
            let low = self.sums(&halves[0]);
            (low.rows.min(whole.rows - low.rows) >= FEWEST_ROWS)
                .then(|| (low.gain() + (whole - low).gain() - whole.gain(), halves))
        })
    }

    fn best_cut(&self, region: &Region, side: usize) -> Option<Cut> {
        self.cuts(region, side).max_by(|a, b| a.0.total_cmp(&b.0)).filter(|cut| cut.0 > 0.0)
    }

    /// What decides between terms: a curve's best single cut, or a pair's best cut on one side with each half cut on the other.
    /// Two cuts are sought together, since in a pure interaction neither gains alone.
    pub fn start(&self) -> Step {
        let whole = self.shape.map(|bins| 0..bins);
        let step = |side: usize, (gain, halves): Cut| {
            let mut step = Step { gain, leaves: Vec::new() };
            for half in halves {
                let (gain, leaves) =
                    self.best_cut(&half, 1 - side).map_or((0.0, vec![half]), |(gain, own)| (gain, own.to_vec()));
                step.gain += gain;
                step.leaves.extend(leaves);
            }
            step
        };
        if self.shape[1] == 1 {
            return self.best_cut(&whole, 0).map(|cut| step(0, cut)).unwrap_or_default();
        }
        let steps = (0..2)
            .flat_map(|side| self.cuts(&whole, side).map(move |cut| (side, cut)))
            .map(|(side, cut)| step(side, cut));
        steps.max_by(|a, b| a.gain.total_cmp(&b.gain)).unwrap_or_default()
    }

    /// The change in each cell's value. A curve's step first grows its other leaves.
    pub fn finish(&self, Step { mut leaves, .. }: Step, rate: f64) -> Vec<f64> {
        while self.shape[1] == 1 && leaves.len() < LEAVES {
            let cuts = leaves.iter().enumerate().filter_map(|(at, leaf)| Some((at, self.best_cut(leaf, 0)?)));
            let Some((at, (_, halves))) = cuts.max_by(|a, b| a.1.0.total_cmp(&b.1.0)) else { break };
            leaves.splice(at..=at, halves);
        }
        let mut changes = vec![0.0; self.shape[0] * self.shape[1]];
        for leaf in leaves {
            let sums = self.sums(&leaf);
            for first in leaf[0].clone() {
                changes[first * self.shape[1]..][leaf[1].clone()]
                    .fill(-rate * sums.gradient / (sums.hessian + PENALTY));
            }
        }
        changes
    }
}

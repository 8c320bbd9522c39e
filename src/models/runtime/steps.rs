//! Activations, normalisation and pooling, forward and backward.
//!
//! Backward, a step gets its input in two passes. It turns the multipliers of its output into those of its
//! input, so that the input's differences times their multipliers sum to the same as the output's
//! (Shrikumar et al. 2017). Where the two passes are one, the multipliers are the gradient.

use std::ops::Range;

use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Ln1p, Normalize, NormalizeOptions, Sum, SumSquareSub, Tanh};

use super::Pool;
use super::matrix::{Matrix, add, dot};
use super::weights::Weights;
use crate::error::Result;

#[derive(Debug, Clone, Copy)]
pub enum Activation {
    Gelu,
    Tanh,
    Relu,
    /// ln(1 + x), which follows a ReLU in SPLADE.
    Log,
}

impl Activation {
    pub fn forward(self, values: &mut [f32]) {
        match self {
            Self::Gelu => Gelu {}.map_mut(values),
            Self::Tanh => Tanh {}.map_mut(values),
            Self::Relu => values.iter_mut().for_each(|value| *value = value.max(0.0)),
            Self::Log => Ln1p::default().map_mut(values),
        }
    }

    /// DeepLIFT's rescale rule: the slope of the secant between the two inputs.
    pub fn backward(self, multipliers: &mut [f32], [first, second]: [&[f32]; 2]) {
        // A narrower secant would be lost in rounding. A ReLU does not round, and has a kink to keep sharp.
        let least = if let Self::Relu = self { 1e-4 } else { 1e-2 };
        let end = |side: f32| -> Vec<f32> {
            first.iter().zip(second).map(|(a, b)| 0.5 * (a + b) + side * (0.5 * (a - b).abs()).max(least)).collect()
        };
        let (mut low, mut high) = (end(-1.0), end(1.0));
        multipliers
            .iter_mut()
            .zip(low.iter().zip(&high))
            .for_each(|(own, (low, high))| *own /= (high - low).max(least));
        self.forward(&mut low);
        self.forward(&mut high);
        multipliers.iter_mut().zip(low.iter().zip(&high)).for_each(|(own, (low, high))| *own *= high - low);
    }
}

/// Scales each row: to length 1, or as a layer norm does.
pub enum Norm {
    Unit,
    Layer { weight: Vec<f32>, bias: Vec<f32>, epsilon: f32 },
}

/// Gives a vector length 1.
pub fn normalise(vector: &mut [f32]) {
    Norm::Unit.forward(vector);
}

impl Norm {
    pub fn load(weights: &Weights, name: &str, width: usize, epsilon: f32) -> Result<Self> {
        let part = |part: &str| weights.get(&format!("{name}.{part}"), &[Some(width)]).map(|tensor| tensor.values());
        Ok(Self::Layer { weight: part("weight")?, bias: part("bias")?, epsilon })
    }

    /// What one square counts for in the square of a row's size.
    fn share(&self) -> f32 {
        match self {
            Self::Unit => 1.0,
            Self::Layer { weight, .. } => 1.0 / weight.len() as f32,
        }
    }

    /// What is taken from a row, and what the rest is divided by.
    fn centre_and_size(&self, row: &[f32]) -> (f32, f32) {
        let (centre, epsilon) = match self {
            Self::Unit => (0.0, 1e-24),
            Self::Layer { epsilon, .. } => (Sum::new(row).dispatch() * self.share(), *epsilon),
        };
        (centre, (SumSquareSub::new(row, centre).dispatch() * self.share() + epsilon).sqrt())
    }

    pub fn forward(&self, row: &mut [f32]) {
        let (centre, size) = self.centre_and_size(row);
        let mut options =
            NormalizeOptions { pre_scale_bias: centre, scale: size.recip(), ..NormalizeOptions::default() };
        if let Self::Layer { weight, bias, .. } = self {
            (options.element_scale, options.element_bias) = (Some(&weight[..]), Some(&bias[..]));
        }
        Normalize::new_mut(row, options).dispatch();
    }

    /// The output is a product of the centred row and 1 over its size. Each gets the other's mean as its multiplier.
    pub fn backward(&self, multipliers: &mut [f32], [first, second]: [&[f32]; 2]) {
        if let Self::Layer { weight, .. } = self {
            multipliers.iter_mut().zip(weight).for_each(|(own, weight)| *own *= weight);
        }
        let [(first_centre, a), (second_centre, b)] = [first, second].map(|row| self.centre_and_size(row));
        let centred: Vec<_> =
            first.iter().zip(second).map(|(x, y)| 0.5 * (x - first_centre + y - second_centre)).collect();
        let through_size = dot(multipliers, &centred) * 2.0 * self.share() / (a * b * (a + b));
        multipliers.iter_mut().for_each(|own| *own *= 0.5 / a + 0.5 / b);
        add(multipliers, &centred, -through_size);
        if let Self::Layer { .. } = self {
            let mean = Sum::new(multipliers).dispatch() * self.share();
            multipliers.iter_mut().for_each(|own| *own -= mean);
        }
    }
}

impl Pool {
    /// What a row counts for, unless the pooling is by the maximum.
    fn weight(self, row: usize, rows: &Range<usize>) -> f32 {
        match self {
            Self::Mean => 1.0 / rows.len() as f32,
            Self::First => f32::from(row == rows.start),
            Self::Last => f32::from(row + 1 == rows.end),
            Self::Max | Self::Sum => 1.0,
        }
    }

    pub(super) fn forward(self, states: &Matrix, rows: &Range<usize>) -> Vec<f32> {
        let mut pooled = vec![if self == Self::Max { f32::MIN } else { 0.0 }; states.width];
        for row in rows.clone() {
            match self {
                Self::Max => pooled.iter_mut().zip(states.row(row)).for_each(|(most, value)| *most = most.max(*value)),
                _ => add(&mut pooled, states.row(row), self.weight(row, rows)),
            }
        }
        pooled
    }

    /// A maximum's change lies between the changes of the two passes' winners, and so is shared between them.
    pub(super) fn backward(self, multipliers: &[f32], [first, second]: [&Matrix; 2]) -> Matrix {
        let (rows, mut spread) = (0..first.height(), Matrix::zeros(first.height(), first.width));
        if self != Self::Max {
            rows.clone().for_each(|row| add(spread.row_mut(row), multipliers, self.weight(row, &rows)));
            return spread;
        }
        for (column, multiplier) in multipliers.iter().enumerate().filter(|(_, multiplier)| **multiplier != 0.0) {
            let cell = |states: &Matrix, row: usize| states.row(row)[column];
            let [a, b] = [first, second].map(|states| {
                rows.clone().max_by(|&x, &y| cell(states, x).total_cmp(&cell(states, y))).unwrap_or_default()
            });
            let (first_lead, second_lead) = (cell(first, a) - cell(first, b), cell(second, b) - cell(second, a));
            let share = if first_lead + second_lead > 0.0 { first_lead / (first_lead + second_lead) } else { 0.5 };
            spread.row_mut(a)[column] += share * multiplier;
            spread.row_mut(b)[column] += (1.0 - share) * multiplier;
        }
        spread
    }
}

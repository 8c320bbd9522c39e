//! A matrix with a row for each token, and its products on rten's kernels.

use std::ops::Range;

use multiversion::multiversion;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::NdTensorView;
use rten_tensor::prelude::*;

pub type View<'a> = NdTensorView<'a, f32, 2>;

/// Shapes are checked when a model is loaded.
pub const SHAPES_FIT: &str = "the matrices' shapes fit";

#[derive(Debug, Clone, Default)]
pub struct Matrix {
    pub values: Vec<f32>,
    pub width: usize,
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn add(sum: &mut [f32], other: &[f32], factor: f32) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += factor * other);
}

/// Summed in lanes, so that it vectorises and yet is the same on every processor.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn dot(x: &[f32], y: &[f32]) -> f32 {
    let ((x, x_rest), (y, y_rest), mut lanes) = (x.as_chunks::<16>(), y.as_chunks::<16>(), [0.0; 16]);
    for (x, y) in x.iter().zip(y) {
        for lane in 0..16 {
            lanes[lane] += x[lane] * y[lane];
        }
    }
    lanes.into_iter().chain(x_rest.iter().zip(y_rest).map(|(x, y)| x * y)).sum()
}

impl Matrix {
    pub fn zeros(height: usize, width: usize) -> Self {
        Self { values: vec![0.0; height * width], width }
    }

    pub fn of_rows(width: usize, rows: impl IntoIterator<Item = impl AsRef<[f32]>>) -> Self {
        let mut values = Vec::new();
        rows.into_iter().for_each(|row| values.extend_from_slice(row.as_ref()));
        Self { values, width }
    }

    /// `scale` times the product.
    pub fn product(left: View, right: View, scale: f32) -> Self {
        let mut product = Self::zeros(left.size(0), right.size(1));
        let options = GemmOptions { alpha: scale, ..GemmOptions::default() };
        GemmExecutor::new()
            .gemm(&mut product.values, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), options)
            .expect(SHAPES_FIT);
        product
    }

    pub fn height(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.width..][..self.width]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.width..][..self.width]
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.width)
    }

    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, f32> {
        self.values.chunks_exact_mut(self.width)
    }

    /// These of its rows.
    #[must_use]
    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        Self::of_rows(self.width, rows.into_iter().map(|row| self.row(row)))
    }

    /// The mean of these rows; `None` of none.
    pub fn mean_of(&self, rows: impl IntoIterator<Item = usize>) -> Option<Vec<f32>> {
        let (rows, mut mean) = (Vec::from_iter(rows), vec![0.0; self.width]);
        rows.iter().for_each(|&row| add(&mut mean, self.row(row), 1.0 / rows.len() as f32));
        (!rows.is_empty()).then_some(mean)
    }

    pub fn view(&self) -> View<'_> {
        View::from_data([self.height(), self.width], &self.values[..])
    }

    pub fn block(&self, rows: Range<usize>, columns: Range<usize>) -> View<'_> {
        self.view().slice((rows, columns))
    }

    /// Copies a smaller matrix in, with its first cell at this row and column.
    pub fn paste(&mut self, row: usize, column: usize, block: &Self) {
        for (row, values) in (row..).zip(block.rows()) {
            self.row_mut(row)[column..][..block.width].copy_from_slice(values);
        }
    }

    /// The point that lies this share of the way to `other`.
    #[must_use]
    pub fn towards(&self, other: &Self, share: f32) -> Self {
        let values = self.values.iter().zip(&other.values).map(|(own, other)| own + share * (other - own)).collect();
        Self { values, width: self.width }
    }
}

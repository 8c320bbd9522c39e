//! A linear layer, with its weights packed once for the processor's widest kernel.

use std::sync::OnceLock;

use multiversion::multiversion;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::SimdOp;
use rten_tensor::NdTensorView;
use rten_vecmath::{ExtendInit, MinMax, Quantize};

use super::Precision;
use super::matrix::{Matrix, SHAPES_FIT};
use super::weights::{Tensor, Weights};
use crate::error::Result;

pub struct Linear {
    /// Each has a row for each of its outputs.
    parts: Vec<Tensor>,
    bias: Vec<f32>,
    packed: Packed,
    /// Only explanations go backward.
    transposed: OnceLock<PackedBMatrix<f32>>,
}

enum Packed {
    Float32(PackedBMatrix<f32>),
    /// With the scale of each output's weights.
    Int8(PackedBMatrix<i8>, Vec<f32>),
}

fn stacked(parts: &[Tensor]) -> Matrix {
    Matrix::of_rows(parts[0].shape[1], parts.iter().map(Tensor::values))
}

fn times(input: &Matrix, packed: &PackedBMatrix<f32>, bias: Option<&[f32]>) -> Matrix {
    let mut output = Matrix::zeros(input.height(), packed.cols());
    let options = GemmOptions { bias: bias.map(BiasVector::Row), ..GemmOptions::default() };
    GemmExecutor::new()
        .gemm(&mut output.values, GemmInputA::Unpacked(input.view()), GemmInputB::Packed(packed), options)
        .expect(SHAPES_FIT);
    output
}

impl Linear {
    /// The layers of these names as one, with their outputs side by side. Each has `outputs`, if that is given.
    pub fn load(
        weights: &Weights,
        names: &[String],
        inputs: usize,
        outputs: Option<usize>,
        precision: Precision,
    ) -> Result<Self> {
        let (mut parts, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            let part = weights.get(&format!("{name}.weight"), &[outputs, Some(inputs)])?;
            let (own, outputs) = (format!("{name}.bias"), part.shape[0]);
            bias.extend(if weights.has(&own) {
                weights.get(&own, &[Some(outputs)])?.values()
            } else {
                vec![0.0; outputs]
            });
            parts.push(part);
        }
        Ok(Self::new(parts, bias, precision))
    }

    pub fn new(parts: Vec<Tensor>, bias: Vec<f32>, precision: Precision) -> Self {
        let weights = stacked(&parts);
        let packed = match precision {
            Precision::Float32 => Packed::Float32(GemmExecutor::<f32>::new().prepack_b(weights.view().transposed())),
            Precision::Int8 => quantised(&weights),
        };
        Self { parts, bias, packed, transposed: OnceLock::new() }
    }

    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    pub fn forward(&self, input: &Matrix) -> Matrix {
        match &self.packed {
            Packed::Float32(packed) => times(input, packed, Some(&self.bias)),
            Packed::Int8(packed, scales) => self.forward_in_int8(input, packed, scales),
        }
    }

    /// The multipliers of its input, from those of its output.
    pub fn backward(&self, multipliers: &Matrix) -> Matrix {
        let pack = || GemmExecutor::<f32>::new().prepack_b(stacked(&self.parts).view());
        times(multipliers, self.transposed.get_or_init(pack), None)
    }

    /// Each token is quantised on its own range, so that a score does not depend on its batch.
    fn forward_in_int8(&self, input: &Matrix, packed: &PackedBMatrix<i8>, scales: &[f32]) -> Matrix {
        let (mut bytes, mut steps, mut zeros) = (Vec::with_capacity(input.values.len()), Vec::new(), Vec::new());
        for row in input.rows() {
            let (low, high) = MinMax::new(row).dispatch();
            let step = ((high.max(0.0) - low.min(0.0)) / 255.0).max(f32::MIN_POSITIVE);
            let zero = (-low / step).round() as u8;
            bytes.extend_init(|free| Quantize::new(row, &mut free[..row.len()], step.recip(), zero).dispatch());
            steps.push(step);
            zeros.push(zero);
        }
        let mut sums = vec![0; input.height() * self.outputs()];
        let left = GemmInputA::Unpacked(NdTensorView::from_data([input.height(), input.width], &bytes[..]));
        let options = GemmOptions { a_quant: Some(QuantParams { zero_point: &zeros }), ..GemmOptions::default() };
        GemmExecutor::<u8, i8, i32>::new()
            .gemm(&mut sums, left, GemmInputB::Packed(packed), options)
            .expect(SHAPES_FIT);
        let mut output = Matrix::zeros(input.height(), self.outputs());
        for ((row, sums), step) in output.rows_mut().zip(sums.chunks(self.outputs())).zip(steps) {
            rescale(row, sums, step, scales, &self.bias);
        }
        output
    }
}

fn quantised(weights: &Matrix) -> Packed {
    let executor = GemmExecutor::<u8, i8, i32>::new();
    // Without VNNI, two products are summed in 16 bits.
    let highest = if executor.may_saturate() { 63.0 } else { 127.0 };
    let scale = |row: &[f32]| row.iter().fold(f32::MIN_POSITIVE, |largest, weight| largest.max(weight.abs() / highest));
    let scales: Vec<_> = weights.rows().map(scale).collect();
    let rows = weights.rows().zip(&scales);
    let bytes: Vec<_> =
        rows.flat_map(|(row, scale)| row.iter().map(move |weight| (weight / scale).round() as i8)).collect();
    let view = NdTensorView::from_data([weights.height(), weights.width], &bytes[..]);
    Packed::Int8(executor.prepack_b(view.transposed()), scales)
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn rescale(row: &mut [f32], sums: &[i32], step: f32, scales: &[f32], bias: &[f32]) {
    for (((cell, &sum), scale), bias) in row.iter_mut().zip(sums).zip(scales).zip(bias) {
        *cell = sum as f32 * step * scale + bias;
    }
}

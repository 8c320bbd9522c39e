//! A model's tensors, from one safetensors file or from shards.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};

use super::hub::{Files, unsupported};
use crate::error::Result;
use crate::stats::Seed;

const FILE: &str = "model.safetensors";
/// An untrained weight is drawn evenly from within this of 0, which gives BERT's deviation of 0.02.
const UNTRAINED: f32 = 0.0346;

/// Numbers that stay in their file's bytes until they are needed.
#[derive(Clone)]
pub struct Tensor {
    file: Arc<Vec<u8>>,
    start: usize,
    dtype: Dtype,
    pub shape: Vec<usize>,
}

impl Tensor {
    fn of(shape: &[usize], mut value: impl FnMut() -> f32) -> Self {
        let bytes = (0..shape.iter().product()).flat_map(|_| value().to_le_bytes()).collect();
        Self { file: Arc::new(bytes), start: 0, dtype: Dtype::F32, shape: shape.to_vec() }
    }

    fn part(&self, part: Range<usize>) -> Vec<f32> {
        let size = self.dtype.bitsize() / 8;
        let bytes = &self.file[self.start + part.start * size..self.start + part.end * size];
        match self.dtype {
            Dtype::F16 => bytes.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
            Dtype::BF16 => bytes.as_chunks().0.iter().map(|&bytes| bf16::from_le_bytes(bytes).to_f32()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        }
    }

    pub fn values(&self) -> Vec<f32> {
        self.part(0..self.shape.iter().product())
    }

    /// A row of a table; `None` past its end.
    pub fn row(&self, row: usize) -> Option<Vec<f32>> {
        (row < self.shape[0]).then(|| self.part(row * self.shape[1]..(row + 1) * self.shape[1]))
    }
}

#[derive(Clone)]
pub struct Weights {
    model: String,
    tensors: BTreeMap<String, Tensor>,
}

impl Weights {
    /// The weights in this folder of the model, which is empty or ends in a slash.
    pub fn read(files: &mut Files, folder: &str) -> Result<Self> {
        let mut weights = Self { model: files.name().to_owned(), tensors: BTreeMap::new() };
        let single = format!("{folder}{FILE}");
        if let Some(bytes) = files.bytes(&single)? {
            weights.add(bytes).map_err(|error| files.broken(&single, &error))?;
            return Ok(weights);
        }
        let index = files.json(&format!("{single}.index.json"))?;
        let map = index["weight_map"].as_object().ok_or_else(|| files.lacks(&single))?;
        for shard in map.values().filter_map(|shard| shard.as_str()).collect::<BTreeSet<_>>() {
            let bytes = files.required(&format!("{folder}{shard}"))?;
            weights.add(bytes).map_err(|error| files.broken(shard, &error))?;
        }
        Ok(weights)
    }

    fn add(&mut self, bytes: Vec<u8>) -> Result<(), safetensors::SafeTensorError> {
        let (header, metadata) = SafeTensors::read_metadata(&bytes)?;
        let file = Arc::new(bytes);
        for (name, info) in metadata.tensors() {
            // The first BERT checkpoints kept TensorFlow's names.
            let name = name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias");
            let start = size_of::<u64>() + header + info.data_offsets.0;
            self.tensors
                .insert(name, Tensor { file: Arc::clone(&file), start, dtype: info.dtype, shape: info.shape.clone() });
        }
        Ok(())
    }

    /// Weights of the same shapes as they are before training.
    pub fn untrained(&self, seed: Seed) -> Self {
        let fresh = |(name, tensor): (&String, &Tensor)| {
            let mut rng = seed.named(name).rng();
            let tensor = match tensor.shape.len() {
                1 => Tensor::of(&tensor.shape, || if name.ends_with("weight") { 1.0 } else { 0.0 }),
                _ => Tensor::of(&tensor.shape, || UNTRAINED * (2.0 * rng.f32() - 1.0)),
            };
            (name.clone(), tensor)
        };
        Self { model: self.model.clone(), tensors: self.tensors.iter().map(fresh).collect() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    /// What stands before the encoder's names, such as `bert.`; a bare encoder has nothing there.
    pub fn prefix(&self) -> Result<&str> {
        let found = self.tensors.keys().find_map(|name| name.strip_suffix("embeddings.word_embeddings.weight"));
        found.ok_or_else(|| unsupported(&self.model, "has no table of word embeddings"))
    }

    /// A tensor of this shape, in which `None` is any size but 0.
    pub fn get(&self, name: &str, shape: &[Option<usize>]) -> Result<Tensor> {
        let tensor =
            self.tensors.get(name).ok_or_else(|| unsupported(&self.model, &format!("has no weights {name}")))?;
        if !matches!(tensor.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16) {
            return Err(unsupported(&self.model, &format!("has unsupported weights: {name} is {}", tensor.dtype)));
        }
        let fits = |(&size, wanted): (&usize, &Option<usize>)| size > 0 && wanted.is_none_or(|wanted| size == wanted);
        if tensor.shape.len() != shape.len() || !tensor.shape.iter().zip(shape).all(fits) {
            let what = format!("has weights that do not fit the others: {name} has the shape {:?}", tensor.shape);
            return Err(unsupported(&self.model, &what).advise("Check that its files belong together."));
        }
        Ok(tensor.clone())
    }
}

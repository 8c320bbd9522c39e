//! A model's input embeddings, used as word vectors.

use candle_core::{DType, Device, Tensor};
use tokenizers::Tokenizer;

use super::hub::Files;
use crate::collection::vectors::Embeddings;
use crate::error::Result;
use crate::progress::Progress;

pub struct EmbeddingTable {
    tokenizer: Tokenizer,
    rows: Vec<Vec<f32>>,
    unknown: Option<u32>,
    fingerprint: String,
}

impl EmbeddingTable {
    pub fn load(name: &str, progress: &dyn Progress) -> Result<Self> {
        let mut files = Files::open(name, progress)?;
        files.json("config.json")?;
        let tokenizer = files.tokenizer()?;
        let weights = candle_core::safetensors::BufferedSafetensors::new(files.required("model.safetensors")?)?;
        let name = weights
            .tensors()
            .into_iter()
            .map(|(name, _)| name)
            .filter(|name| name.ends_with("word_embeddings.weight"))
            .min();
        let table: Tensor =
            weights.load(&name.ok_or_else(|| files.unsupported("has no table of word embeddings"))?, &Device::Cpu)?;
        let unknown = ["[UNK]", "<unk>"].into_iter().find_map(|token| tokenizer.token_to_id(token));
        Ok(Self { tokenizer, rows: table.to_dtype(DType::F32)?.to_vec2()?, unknown, fingerprint: files.fingerprint() })
    }
}

impl Embeddings for EmbeddingTable {
    fn fingerprint(&self) -> String {
        self.fingerprint.clone()
    }

    /// The sum of the word's pieces.
    fn vector(&self, word: &str) -> Option<Vec<f32>> {
        let encoded = self.tokenizer.encode_fast(word, false).ok()?;
        let mut pieces =
            encoded.get_ids().iter().map(|&id| self.rows.get(id as usize).filter(|_| Some(id) != self.unknown));
        let first = pieces.next()??.clone();
        pieces.try_fold(first, |sum, piece| Some(sum.iter().zip(piece?).map(|(x, y)| x + y).collect()))
    }
}

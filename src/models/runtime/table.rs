//! A model's input embeddings, used as word vectors.

use tokenizers::Tokenizer;

use super::hub::Files;
use super::weights::{Tensor, Weights};
use crate::collection::vectors::Embeddings;
use crate::error::Result;
use crate::progress::Progress;

pub struct EmbeddingTable {
    tokenizer: Tokenizer,
    table: Tensor,
    unknown: Option<u32>,
    fingerprint: String,
}

impl EmbeddingTable {
    pub fn load(name: &str, progress: &dyn Progress) -> Result<Self> {
        let mut files = Files::open(name, progress)?;
        let tokenizer = files.tokenizer()?;
        let weights = Weights::read(&mut files, "")?;
        let table = weights.get(&format!("{}embeddings.word_embeddings.weight", weights.prefix()?), &[None, None])?;
        let unknown = ["[UNK]", "<unk>"].into_iter().find_map(|token| tokenizer.token_to_id(token));
        Ok(Self { tokenizer, table, unknown, fingerprint: files.fingerprint() })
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
            encoded.get_ids().iter().map(|&id| self.table.row(id as usize).filter(|_| Some(id) != self.unknown));
        let first = pieces.next()??;
        pieces.try_fold(first, |sum, piece| Some(sum.iter().zip(piece?).map(|(x, y)| x + y).collect()))
    }
}

//! Cross-encoders and bi-encoders, scored as sentence-transformers scores them.

use std::sync::{Mutex, PoisonError};

use candle_core::{DType, Device, Module, Tensor};
use candle_nn::{Linear, VarBuilder, linear};
use foldhash::HashMap;
use rayon::prelude::*;
use tokenizers::Encoding;
use xxhash_rust::xxh3::xxh3_128;

use super::bert::{Bert, Config};
use super::hub::Files;
use super::reader::Reader;
use super::settings::{Pooling, Settings};
use crate::error::{Error, Result};
use crate::progress::Progress;

/// A bi-encoder remembers the vectors of this many texts.
const REMEMBERED: usize = 200_000;
/// Raised whenever this code would give the same files another score, so that kept scores are not reused.
const REVISION: u32 = 2;

enum Head {
    /// The pooler and the classifier. The score is the logit, which a sigmoid would flatten.
    Cross(Linear, Linear),
    Bi(Pooling),
}

/// Padding tokens after a text, up to a length.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Padding {
    pub length: usize,
    /// The other tokens attend to them, as they do without an attention mask.
    pub attended: bool,
}

pub struct ModelRanker {
    bert: Bert,
    queries: Reader,
    documents: Reader,
    head: Head,
    identity: String,
    /// By a hash of the document's text.
    vectors: Mutex<HashMap<u128, Vec<f32>>>,
}

impl ModelRanker {
    /// A prompt that is given replaces the model's own.
    pub fn load(
        name: &str,
        query_prompt: Option<&str>,
        document_prompt: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mut files = Files::open(name, progress)?;
        let described = files.json("config.json")?;
        let mut settings = Settings::read(&mut files, &described)?;
        let config: Config = serde_json::from_value(described)
            .map_err(|error| files.unsupported(&format!("has an unsupported configuration: {error}")))?;
        if settings.pooling.is_none() && document_prompt.is_some() {
            return Err(
                Error::usage("a cross-encoder has one prompt, before the query").advise("Give it as #query=PROMPT.")
            );
        }
        for (input, given) in [(&mut settings.query, query_prompt), (&mut settings.document, document_prompt)] {
            if let Some(prompt) = given {
                prompt.clone_into(&mut input.prompt);
            }
        }
        let tokenizer = files.tokenizer()?;
        let queries = Reader::new(tokenizer.clone(), &settings.query, &settings)?;
        let documents = Reader::new(tokenizer, &settings.document, &settings)?;
        let weights =
            VarBuilder::from_buffered_safetensors(files.required("model.safetensors")?, DType::F32, &Device::Cpu)?;
        let encoder = if weights.contains_tensor("bert.embeddings.word_embeddings.weight") {
            weights.pp("bert")
        } else {
            weights.clone()
        };
        let width = config.hidden_size;
        let head = match settings.pooling {
            Some(pooling) => Head::Bi(pooling),
            None => Head::Cross(
                linear(width, width, encoder.pp("pooler.dense"))?,
                linear(width, 1, weights.pp("classifier"))?,
            ),
        };
        let prompts = [settings.query.prompt, settings.document.prompt];
        let identity = format!("{REVISION} {} {prompts:?}", files.fingerprint());
        Ok(Self { bert: Bert::load(&encoder, &config)?, queries, documents, head, identity, vectors: Mutex::default() })
    }

    /// The tokens that are scored for a document.
    fn encode(&self, query: &str, text: &str) -> Result<Encoding> {
        match self.head {
            Head::Cross(..) => self.queries.encode(query, Some(text)),
            Head::Bi(_) => self.documents.encode(text, None),
        }
    }

    fn states(&self, encoded: &Encoding, first_only: bool) -> Result<Tensor> {
        Ok(self.bert.forward(encoded.get_ids(), encoded.get_type_ids(), encoded.len(), first_only)?)
    }

    fn vector(&self, encoded: &Encoding, pooling: &Pooling) -> Result<Vec<f32>> {
        let mut vector: Vec<f32> = self.states(encoded, pooling.first_token)?.mean(0)?.to_vec1()?;
        pooling.finish(&mut vector);
        Ok(vector)
    }

    fn document_vector(&self, text: &str, pooling: &Pooling) -> Result<Vec<f32>> {
        let (key, remembered) =
            (xxh3_128(text.as_bytes()), || self.vectors.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(vector) = remembered().get(&key) {
            return Ok(vector.clone());
        }
        let vector = self.vector(&self.documents.encode(text, None)?, pooling)?;
        let mut remembered = remembered();
        if remembered.len() < REMEMBERED {
            remembered.insert(key, vector.clone());
        }
        Ok(vector)
    }

    pub fn scores(&self, query: &str, texts: &[&str]) -> Result<Vec<f64>> {
        let texts = texts.par_iter().with_max_len(1);
        match &self.head {
            Head::Cross(pooler, classifier) => {
                let score = |text: &&str| {
                    let pooled = pooler.forward(&self.states(&self.encode(query, text)?, true)?)?.tanh()?;
                    Ok(classifier.forward(&pooled)?.sum_all()?.to_scalar::<f32>()?.into())
                };
                texts.map(score).collect()
            }
            Head::Bi(pooling) => {
                let query = self.vector(&self.queries.encode(query, None)?, pooling)?;
                let score = |text: &&str| {
                    Ok(self.document_vector(text, pooling)?.iter().zip(&query).map(|(x, y)| x * y).sum::<f32>().into())
                };
                texts.map(score).collect()
            }
        }
    }

    /// How it pools, if it is a bi-encoder.
    pub fn pooling(&self) -> Option<Pooling> {
        match self.head {
            Head::Bi(pooling) => Some(pooling),
            Head::Cross(..) => None,
        }
    }

    /// What it puts before a query, and before a document.
    pub fn prompts(&self) -> [&str; 2] {
        [&self.queries.prompt, &self.documents.prompt]
    }

    /// The last layer's vector of each token of a text that already has its prompt.
    pub fn token_vectors(&self, text: &str, is_query: bool, padding: Option<Padding>) -> Result<Vec<Vec<f32>>> {
        let reader = if is_query { &self.queries } else { &self.documents };
        let mut tokens = reader.encode_as_it_is(text, None)?.get_ids().to_vec();
        let own = tokens.len();
        tokens.resize(padding.map_or(0, |padding| padding.length.min(reader.max_length)).max(own), reader.padding());
        let attended = if padding.is_some_and(|padding| padding.attended) { tokens.len() } else { own };
        Ok(self.bert.forward(&tokens, &vec![0; tokens.len()], attended, false)?.to_vec2()?)
    }

    /// How many of the texts are longer than the model reads.
    pub fn too_long(&self, query: &str, texts: &[&str]) -> usize {
        let overflows = |encoded: Encoding| !encoded.get_overflowing().is_empty();
        texts.par_iter().filter(|text| self.encode(query, text).is_ok_and(overflows)).count()
    }

    /// Covers the model's files, its prompts, and the code that runs it.
    pub fn identity(&self) -> String {
        self.identity.clone()
    }
}

//! Cross-encoders and bi-encoders, scored as sentence-transformers scores them.

use std::sync::{Mutex, PoisonError};

use candle_core::{DType, Device, Module, Tensor};
use candle_nn::{Linear, VarBuilder, linear};
use foldhash::HashMap;
use rayon::prelude::*;
use serde_json::Value;
use tokenizers::{EncodeInput, Tokenizer, TruncationParams};
use xxhash_rust::xxh3::xxh3_128;

use super::bert::{Bert, Config};
use super::hub::Files;
use crate::error::{Error, Result};
use crate::progress::Progress;

/// A bi-encoder remembers the vectors of this many texts.
const REMEMBERED: usize = 200_000;

enum Head {
    /// The pooler and the classifier. The score is the logit, which a sigmoid would flatten.
    Cross(Linear, Linear),
    Bi(Pooling),
}

struct Pooling {
    first_token: bool,
    cosine: bool,
    /// What stands before a query, and before a document.
    prompts: [String; 2],
}

pub struct ModelRanker {
    bert: Bert,
    tokenizer: Tokenizer,
    head: Head,
    fingerprint: String,
    vectors: Mutex<HashMap<u128, Vec<f32>>>,
}

impl ModelRanker {
    pub fn load(name: &str, progress: &dyn Progress) -> Result<Self> {
        let mut files = Files::open(name, progress)?;
        let described = files.json("config.json")?;
        for (key, supported) in
            [("model_type", "bert"), ("hidden_act", "gelu"), ("position_embedding_type", "absolute")]
        {
            if !described[key].is_null() && described[key] != supported {
                return Err(
                    files.unsupported(&format!("has an unsupported architecture: its {key} is {}", described[key]))
                );
            }
        }
        let config: Config = serde_json::from_value(described.clone())
            .map_err(|error| files.unsupported(&format!("has an unsupported configuration: {error}")))?;
        let cross = described["architectures"][0] == "BertForSequenceClassification";
        let labels = described["id2label"].as_object().map_or(2, serde_json::Map::len);
        if cross && labels != 1 {
            return Err(files.unsupported(&format!("has {labels} labels, not one relevance score")));
        }
        let pooling = (!cross).then(|| pooling(&mut files)).transpose()?;
        let lengths = [
            files.json("sentence_bert_config.json")?["max_seq_length"].take(),
            files.json("tokenizer_config.json")?["model_max_length"].take(),
        ];
        let max_length = lengths
            .iter()
            .find_map(Value::as_u64)
            .map_or(usize::MAX, |length| length as usize)
            .min(config.max_position_embeddings);
        let mut tokenizer = files.tokenizer()?;
        tokenizer
            .with_truncation(Some(TruncationParams { max_length, ..TruncationParams::default() }))
            .map_err(|error| files.unsupported(&error.to_string()))?;
        let weights =
            VarBuilder::from_buffered_safetensors(files.required("model.safetensors")?, DType::F32, &Device::Cpu)?;
        let encoder = if weights.contains_tensor("bert.embeddings.word_embeddings.weight") {
            weights.pp("bert")
        } else {
            weights.clone()
        };
        let width = config.hidden_size;
        let head = match pooling {
            Some(pooling) => Head::Bi(pooling),
            None => Head::Cross(
                linear(width, width, encoder.pp("pooler.dense"))?,
                linear(width, 1, weights.pp("classifier"))?,
            ),
        };
        Ok(Self {
            bert: Bert::load(&encoder, &config)?,
            tokenizer,
            head,
            fingerprint: files.fingerprint(),
            vectors: Mutex::default(),
        })
    }

    fn states<'t>(&self, input: impl Into<EncodeInput<'t>>, first_only: bool) -> Result<Tensor> {
        let encoded = self
            .tokenizer
            .encode_fast(input, true)
            .map_err(|error| Error::new(format!("the model's tokenizer failed: {error}")))?;
        Ok(self.bert.forward(encoded.get_ids(), encoded.get_type_ids(), first_only)?)
    }

    fn vector(&self, text: &str, pooling: &Pooling) -> Result<Vec<f32>> {
        let (key, remembered) =
            (xxh3_128(text.as_bytes()), || self.vectors.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(vector) = remembered().get(&key) {
            return Ok(vector.clone());
        }
        let mut vector: Vec<f32> = self.states(text, pooling.first_token)?.mean(0)?.to_vec1()?;
        let length = if pooling.cosine { vector.iter().map(|x| x * x).sum::<f32>().sqrt() } else { 1.0 };
        vector.iter_mut().for_each(|x| *x /= length);
        let mut remembered = remembered();
        if remembered.len() < REMEMBERED {
            remembered.insert(key, vector.clone());
        }
        Ok(vector)
    }

    pub fn scores(&self, query: &str, texts: &[&str]) -> Result<Vec<f64>> {
        let texts = texts.par_iter().with_max_len(1).map(|text| text.trim());
        match &self.head {
            Head::Cross(pooler, classifier) => {
                let score = |text| {
                    Ok(classifier
                        .forward(&pooler.forward(&self.states((query.trim(), text), true)?)?.tanh()?)?
                        .sum_all()?
                        .to_scalar::<f32>()?
                        .into())
                };
                texts.map(score).collect()
            }
            Head::Bi(pooling) => {
                let query = self.vector(&format!("{}{}", pooling.prompts[0], query.trim()), pooling)?;
                let score = |text| {
                    Ok(self
                        .vector(&format!("{}{text}", pooling.prompts[1]), pooling)?
                        .iter()
                        .zip(&query)
                        .map(|(x, y)| x * y)
                        .sum::<f32>()
                        .into())
                };
                texts.map(score).collect()
            }
        }
    }

    /// Covers the model's files, and the code that runs them.
    pub fn identity(&self) -> String {
        format!("{} {}", env!("CARGO_PKG_VERSION"), self.fingerprint)
    }
}

/// How a sentence-transformers model makes one vector of many, and compares two.
fn pooling(files: &mut Files) -> Result<Pooling> {
    let modules = files.json("modules.json")?;
    let kinds: Vec<_> = modules
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|module| module["type"].as_str()?.rsplit('.').next())
        .collect();
    let normalised = match kinds[..] {
        ["Transformer", "Pooling"] => false,
        ["Transformer", "Pooling", "Normalize"] => true,
        [] => return Err(files.unsupported("is neither a cross-encoder nor a sentence-transformers model")),
        _ => return Err(files.unsupported(&format!("has unsupported modules: {}", kinds.join(", ")))),
    };
    let (config, settings) = (files.json("1_Pooling/config.json")?, files.json("config_sentence_transformers.json")?);
    let flagged = config
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, on)| **on == true)
        .filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
    let modes: Vec<_> = config["pooling_mode"].as_str().into_iter().chain(flagged).collect();
    let similarity = settings["similarity_fn_name"].as_str().unwrap_or("cosine");
    if !matches!(modes[..], ["mean" | "mean_tokens" | "cls" | "cls_token"])
        || !["cosine", "dot"].contains(&similarity)
        || config["include_prompt"] == false
    {
        return Err(
            files.unsupported(&format!("has unsupported pooling ({}) or similarity ({similarity})", modes.join(", ")))
        );
    }
    let prompt = |names: &[&str]| {
        names.iter().find_map(|name| settings["prompts"][name].as_str()).unwrap_or_default().to_owned()
    };
    Ok(Pooling {
        first_token: modes[0].starts_with("cls"),
        cosine: normalised || similarity == "cosine",
        prompts: [prompt(&["query"]), prompt(&["document", "passage"])],
    })
}

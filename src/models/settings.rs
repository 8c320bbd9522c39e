//! What a model's files say about how to run it. A setting that would change a score is applied or refused.

use serde_json::Value;

use super::hub::Files;
use crate::error::Result;

/// Settings of the encoder, each with the one value that is supported.
const ARCHITECTURE: [(&str, &str); 5] = [
    ("model_type", "\"bert\""),
    ("hidden_act", "\"gelu\""),
    ("position_embedding_type", "\"absolute\""),
    ("is_decoder", "false"),
    ("add_cross_attention", "false"),
];
/// The keys of sentence_bert_config.json that are applied, or that change no score of a text model.
const ENCODING_KEYS: [&str; 8] = [
    "max_seq_length",
    "query_length",
    "document_length",
    "do_lower_case",
    "transformer_task",
    "modality_config",
    "module_output_name",
    "unpad_inputs",
];
/// Those of config_sentence_transformers.json. A cross-encoder's activation keeps the order, and is left off.
const SCORING_KEYS: [&str; 7] = [
    "prompts",
    "default_prompt_name",
    "similarity_fn_name",
    "truncate_dim",
    "__version__",
    "model_type",
    "activation_fn",
];

pub struct Settings {
    /// For a bi-encoder.
    pub pooling: Option<Pooling>,
    pub query: Input,
    pub document: Input,
    /// The text is put in lower case before the tokenizer sees it.
    pub lower_case: bool,
    /// tokenizer_config.json, which overrules the tokenizer's own file.
    pub tokenizer: Value,
}

/// How a query or a document is given to the model. A cross-encoder's pair is read as a query.
pub struct Input {
    pub prompt: String,
    /// In tokens.
    pub max_length: usize,
}

#[derive(Clone, Copy)]
pub struct Pooling {
    pub first_token: bool,
    /// The vector has length 1 before it is cut to its `dimensions`.
    pub normalised: bool,
    pub dimensions: usize,
    pub cosine: bool,
}

impl Settings {
    /// `config` is the model's config.json.
    pub fn read(files: &mut Files, config: &Value) -> Result<Self> {
        for (key, supported) in ARCHITECTURE {
            if !config[key].is_null() && config[key].to_string().as_str() != supported {
                return Err(
                    files.unsupported(&format!("has an unsupported architecture: its {key} is {}", config[key]))
                );
            }
        }
        let cross = config["architectures"][0] == "BertForSequenceClassification";
        let labels = config["id2label"].as_object().map_or(2, serde_json::Map::len);
        if cross && labels != 1 {
            return Err(files.unsupported(&format!("has {labels} labels, not one relevance score")));
        }
        let encoding = known(files, "sentence_bert_config.json", &ENCODING_KEYS)?;
        let scoring = known(files, "config_sentence_transformers.json", &SCORING_KEYS)?;
        let tokenizer = files.json("tokenizer_config.json")?;
        let max_length = |own: &str| {
            let own = if cross { &Value::Null } else { &encoding[own] };
            let stated =
                [own, &encoding["max_seq_length"], &tokenizer["model_max_length"]].into_iter().find_map(Value::as_u64);
            stated.into_iter().chain(config["max_position_embeddings"].as_u64()).min().unwrap_or(u64::MAX) as usize
        };
        let prompt = |names: &[&str]| {
            names.iter().filter_map(|name| scoring["prompts"][name].as_str()).find(|prompt| !prompt.is_empty())
        };
        let prompts = match (prompt(&["query"]), prompt(&["document", "passage", "corpus"])) {
            _ if cross => [prompt(scoring["default_prompt_name"].as_str().as_slice()), None],
            (None, None) if is_e5(files.name()) || config["_name_or_path"].as_str().is_some_and(is_e5) => {
                [Some("query: "), Some("passage: ")]
            }
            (query, document) => [query, document],
        };
        let input = |prompt: Option<&str>, length| Input {
            prompt: prompt.unwrap_or_default().to_owned(),
            max_length: max_length(length),
        };
        let (query, document) = (input(prompts[0], "query_length"), input(prompts[1], "document_length"));
        Ok(Self {
            pooling: (!cross).then(|| Pooling::read(files, &scoring)).transpose()?,
            query,
            document,
            lower_case: encoding["do_lower_case"] == true,
            tokenizer,
        })
    }
}

/// E5's model cards require prefixes that its files do not state.
fn is_e5(name: &str) -> bool {
    let name = name.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_lowercase();
    ["e5-small", "e5-base", "e5-large"].iter().any(|size| name.trim_start_matches("multilingual-").starts_with(size))
}

/// A file of settings, unless it sets something other than these keys.
fn known(files: &mut Files, file: &str, keys: &[&str]) -> Result<Value> {
    let settings = files.json(file)?;
    let is_set =
        |value: &Value| !value.is_null() && *value != false && value.as_object().is_none_or(|inner| !inner.is_empty());
    match settings.as_object().into_iter().flatten().find(|(key, value)| is_set(value) && !keys.contains(&&key[..])) {
        Some((key, _)) => Err(files.unsupported(&format!("has an unsupported setting: {key} in {file}"))),
        None => Ok(settings),
    }
}

/// Gives a vector length 1.
pub fn normalise(vector: &mut [f32]) {
    let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
    for x in vector.iter_mut() {
        *x /= length;
    }
}

impl Pooling {
    /// Makes a pooled vector ready for a dot product.
    pub fn finish(&self, vector: &mut Vec<f32>) {
        if self.normalised {
            normalise(vector);
        }
        vector.truncate(self.dimensions);
        if self.cosine {
            normalise(vector);
        }
    }

    /// How a sentence-transformers model makes one vector of many, and compares two.
    fn read(files: &mut Files, scoring: &Value) -> Result<Self> {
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
        let config = files.json("1_Pooling/config.json")?;
        let flagged = config
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, on)| **on == true)
            .filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
        let modes: Vec<_> = config["pooling_mode"].as_str().into_iter().chain(flagged).collect();
        let similarity = scoring["similarity_fn_name"].as_str().unwrap_or("cosine");
        if !matches!(modes[..], ["mean" | "mean_tokens" | "cls" | "cls_token"])
            || !["cosine", "dot"].contains(&similarity)
            || config["include_prompt"] == false
        {
            return Err(files
                .unsupported(&format!("has unsupported pooling ({}) or similarity ({similarity})", modes.join(", "))));
        }
        Ok(Self {
            first_token: modes[0].starts_with("cls"),
            normalised,
            dimensions: scoring["truncate_dim"].as_u64().map_or(usize::MAX, |dimensions| dimensions as usize),
            cosine: similarity == "cosine",
        })
    }
}

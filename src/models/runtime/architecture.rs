//! The encoders that exir runs. They differ in the names of their weights, and in how they mark positions.

use serde_json::Value;

use super::hub::Files;
use super::steps::Activation;
use crate::error::Result;

/// Settings of the encoder, each with the one value that is supported.
const FIXED: [(&str, &str); 8] = [
    ("hidden_act", "\"gelu\""),
    ("activation", "\"gelu\""),
    ("position_embedding_type", "\"absolute\""),
    ("is_decoder", "false"),
    ("add_cross_attention", "false"),
    ("relative_attention_num_buckets", "32"),
    // The model's own code, and weights that are packed in some way.
    ("auto_map", "{}"),
    ("quantization_config", "{}"),
];

/// A layer's weights, by their names.
pub struct LayerNames {
    /// What stands before a layer's number.
    pub layers: &'static str,
    /// Of queries, keys and values.
    pub projections: [&'static str; 3],
    pub attention_output: &'static str,
    pub attention_norm: &'static str,
    pub expansion: &'static str,
    pub contraction: &'static str,
    pub output_norm: &'static str,
}

/// A cross-encoder's head.
pub struct Classifier {
    /// BERT's is its pooler, and so part of the encoder.
    pub hidden: &'static str,
    pub activation: Activation,
    pub output: &'static str,
}

/// The head of a masked language model, whose logits SPLADE pools.
pub struct LanguageHead {
    pub hidden: &'static str,
    pub norm: &'static str,
    /// Most models save only the word embeddings, which it shares.
    pub decoder: &'static str,
    pub bias: &'static str,
}

pub struct Architecture {
    model_types: &'static [&'static str],
    pub layer: LayerNames,
    pub classifier: Classifier,
    pub language_head: Option<LanguageHead>,
    /// Positions count on from the padding token's id.
    positions_follow_padding: bool,
}

const BERT_LAYER: LayerNames = LayerNames {
    layers: "encoder.layer",
    projections: ["attention.self.query", "attention.self.key", "attention.self.value"],
    attention_output: "attention.output.dense",
    attention_norm: "attention.output.LayerNorm",
    expansion: "intermediate.dense",
    contraction: "output.dense",
    output_norm: "output.LayerNorm",
};

const ROBERTA: Architecture = Architecture {
    model_types: &["roberta", "xlm-roberta"],
    layer: BERT_LAYER,
    classifier: Classifier { hidden: "classifier.dense", activation: Activation::Tanh, output: "classifier.out_proj" },
    language_head: Some(LanguageHead {
        hidden: "lm_head.dense",
        norm: "lm_head.layer_norm",
        decoder: "lm_head.decoder.weight",
        bias: "lm_head.bias",
    }),
    positions_follow_padding: true,
};

const ARCHITECTURES: &[Architecture] = &[
    Architecture {
        model_types: &["bert"],
        layer: BERT_LAYER,
        classifier: Classifier { hidden: "bert.pooler.dense", activation: Activation::Tanh, output: "classifier" },
        language_head: Some(LanguageHead {
            hidden: "cls.predictions.transform.dense",
            norm: "cls.predictions.transform.LayerNorm",
            decoder: "cls.predictions.decoder.weight",
            bias: "cls.predictions.bias",
        }),
        positions_follow_padding: false,
    },
    Architecture {
        model_types: &["distilbert"],
        layer: LayerNames {
            layers: "transformer.layer",
            projections: ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
            attention_output: "attention.out_lin",
            attention_norm: "sa_layer_norm",
            expansion: "ffn.lin1",
            contraction: "ffn.lin2",
            output_norm: "output_layer_norm",
        },
        classifier: Classifier { hidden: "pre_classifier", activation: Activation::Relu, output: "classifier" },
        language_head: Some(LanguageHead {
            hidden: "vocab_transform",
            norm: "vocab_layer_norm",
            decoder: "vocab_projector.weight",
            bias: "vocab_projector.bias",
        }),
        positions_follow_padding: false,
    },
    ROBERTA,
    Architecture {
        model_types: &["electra"],
        classifier: Classifier { activation: Activation::Gelu, ..ROBERTA.classifier },
        language_head: None,
        positions_follow_padding: false,
        ..ROBERTA
    },
    Architecture {
        model_types: &["mpnet"],
        layer: LayerNames {
            projections: ["attention.attn.q", "attention.attn.k", "attention.attn.v"],
            attention_output: "attention.attn.o",
            attention_norm: "attention.LayerNorm",
            ..BERT_LAYER
        },
        ..ROBERTA
    },
];

/// What config.json says of the encoder. The other sizes are those of the weights.
pub struct Config {
    pub architecture: &'static Architecture,
    pub layers: usize,
    pub heads: usize,
    pub epsilon: f32,
    /// The padding token's id, if positions count on from it.
    pub position_of_padding: Option<usize>,
    /// The most tokens that have a position.
    pub max_length: usize,
}

impl Config {
    pub fn read(files: &Files) -> Result<Self> {
        let config = &files.config;
        let refusal =
            |key: &str| files.unsupported(&format!("has an unsupported architecture: its {key} is {}", config[key]));
        let model_type = config["model_type"].as_str().unwrap_or("bert");
        let architecture = ARCHITECTURES.iter().find(|architecture| architecture.model_types.contains(&model_type));
        let architecture = architecture.ok_or_else(|| refusal("model_type"))?;
        let stated = |key: &str| Some(&config[key]).filter(|value| !value.is_null()).map(ToString::to_string);
        if let Some((key, _)) = FIXED.iter().find(|(key, only)| stated(key).is_some_and(|stated| stated != *only)) {
            return Err(refusal(key));
        }
        let size = |keys: &[&str]| {
            let found = keys.iter().find_map(|key| config[key].as_u64()).filter(|size| (1..1 << 20).contains(size));
            found.map(|size| size as usize).ok_or_else(|| refusal(keys[0]))
        };
        let padding = Value::as_u64(&config["pad_token_id"]).unwrap_or(1) as usize;
        let position_of_padding = architecture.positions_follow_padding.then_some(padding);
        Ok(Self {
            architecture,
            layers: size(&["num_hidden_layers", "n_layers"])?,
            heads: size(&["num_attention_heads", "n_heads"])?,
            epsilon: config["layer_norm_eps"].as_f64().unwrap_or(1e-12) as f32,
            position_of_padding,
            max_length: size(&["max_position_embeddings"])?
                .saturating_sub(position_of_padding.map_or(0, |padding| padding.saturating_add(1))),
        })
    }
}

//! BERT's encoder, for one sequence, so that a score never depends on its batch.

use candle_core::{D, Device, Module, Result, Tensor};
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Config {
    vocab_size: usize,
    pub hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    intermediate_size: usize,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    layer_norm_eps: f64,
}

struct Layer {
    /// Query, key and value.
    projections: [Linear; 3],
    attended: (Linear, LayerNorm),
    expand: Linear,
    contract: (Linear, LayerNorm),
}

pub struct Bert {
    /// Of words, positions and segments.
    embeddings: [Embedding; 3],
    norm: LayerNorm,
    layers: Vec<Layer>,
    heads: usize,
}

impl Bert {
    pub fn load(weights: &VarBuilder, config: &Config) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let norm = |weights: &VarBuilder| layer_norm(width, config.layer_norm_eps, weights.pp("LayerNorm"));
        let closing = |from: usize, weights: VarBuilder| {
            Ok::<_, candle_core::Error>((linear(from, width, weights.pp("dense"))?, norm(&weights)?))
        };
        let layer = |number: usize| {
            let weights = weights.pp(format!("encoder.layer.{number}"));
            let projection = |name: &str| linear(width, width, weights.pp("attention.self").pp(name));
            Ok(Layer {
                projections: [projection("query")?, projection("key")?, projection("value")?],
                attended: closing(width, weights.pp("attention.output"))?,
                expand: linear(width, inner, weights.pp("intermediate.dense"))?,
                contract: closing(inner, weights.pp("output"))?,
            })
        };
        let table =
            |rows: usize, name: &str| embedding(rows, width, weights.pp(format!("embeddings.{name}_embeddings")));
        Ok(Self {
            embeddings: [
                table(config.vocab_size, "word")?,
                table(config.max_position_embeddings, "position")?,
                table(config.type_vocab_size, "token_type")?,
            ],
            norm: norm(&weights.pp("embeddings"))?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            heads: config.num_attention_heads,
        })
    }

    /// The last layer's vector of each token, or of the first alone, which saves most of that layer.
    /// Only the first `visible` tokens are attended to.
    pub fn forward(&self, tokens: &[u32], segments: &[u32], visible: usize, first_only: bool) -> Result<Tensor> {
        let positions: Vec<_> = (0..tokens.len() as u32).collect();
        let look_up = |table: usize, ids: &[u32]| self.embeddings[table].forward(&Tensor::new(ids, &Device::Cpu)?);
        let mut states =
            self.norm.forward(&(look_up(0, tokens)? + look_up(1, &positions)? + look_up(2, segments)?)?)?;
        for (number, layer) in (1..).zip(&self.layers) {
            let asking =
                if first_only && number == self.layers.len() { states.narrow(0, 0, 1)? } else { states.clone() };
            let by_head = |projection: usize, states: &Tensor| {
                layer.projections[projection]
                    .forward(states)?
                    .reshape((states.dim(0)?, self.heads, ()))?
                    .transpose(0, 1)?
                    .contiguous()
            };
            let seen = states.narrow(0, 0, visible)?;
            let (query, key, value) = (by_head(0, &asking)?, by_head(1, &seen)?, by_head(2, &seen)?);
            let scale = (query.dim(D::Minus1)? as f64).sqrt();
            let attention = candle_nn::ops::softmax_last_dim(&(query / scale)?.matmul(&key.t()?)?)?;
            let context = attention.matmul(&value)?.transpose(0, 1)?.reshape(asking.shape())?;
            let attended = layer.attended.1.forward(&(layer.attended.0.forward(&context)? + asking)?)?;
            states = layer
                .contract
                .1
                .forward(&(layer.contract.0.forward(&layer.expand.forward(&attended)?.gelu_erf()?)? + attended)?)?;
        }
        Ok(states)
    }
}

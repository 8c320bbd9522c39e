//! A transformer encoder: its embeddings, and its layers as a network's steps.

use rayon::prelude::*;

use super::Pool;
use super::Precision;
use super::architecture::Config;
use super::attention::{Attention, BUCKETS};
use super::linear::Linear;
use super::matrix::{Matrix, add};
use super::network::{Batch, Network, Route, Step};
use super::reader::Tokens;
use super::steps::{Activation, Norm};
use super::weights::{Tensor, Weights};
use crate::error::{Error, Result};

/// The steps of a layer that can be looked into, by their numbers in the network.
#[derive(Clone, Copy)]
pub struct Layer {
    pub input: usize,
    /// Its input is the queries, keys and values.
    pub attention: usize,
    /// Its input is the heads' outputs.
    pub after_heads: usize,
}

pub struct Encoder {
    pub words: Tensor,
    positions: Tensor,
    segments: Option<Tensor>,
    position_of_padding: Option<usize>,
    /// The layers, and then any head.
    pub network: Network,
    pub layers: Vec<Layer>,
    /// The number of the head's first step.
    pub head: usize,
    /// Every layer's is the same.
    pub attention: Attention,
}

fn mismatch(what: &str) -> Error {
    Error::ranker(format!("the model's {what}")).advise("Check that its files belong together.")
}

impl Encoder {
    pub fn load(weights: &Weights, config: &Config, precision: Precision) -> Result<Self> {
        let prefix = weights.prefix()?;
        let table = |name: &str| format!("{prefix}embeddings.{name}_embeddings.weight");
        let words = weights.get(&table("word"), &[None, None])?;
        let mut width = words.shape[1];
        let optional =
            |name: &str, shape: &[Option<usize>]| weights.has(name).then(|| weights.get(name, shape)).transpose();
        let positions = weights.get(&table("position"), &[None, Some(width)])?;
        let segments = optional(&table("token_type"), &[None, Some(width)])?;
        let mut steps =
            vec![Step::Norm(Norm::load(weights, &format!("{prefix}embeddings.LayerNorm"), width, config.epsilon)?)];
        // ELECTRA's embeddings can be narrower than its layers.
        let projection = format!("{prefix}embeddings_project");
        if weights.has(&format!("{projection}.weight")) {
            let linear = Linear::load(weights, &[projection], width, None, Precision::Float32)?;
            width = linear.outputs();
            steps.push(Step::Linear(linear));
        }
        if !width.is_multiple_of(config.heads) {
            return Err(mismatch(&format!("{} heads do not divide its {width} dimensions", config.heads)));
        }
        let by_distance =
            optional(&format!("{prefix}encoder.relative_attention_bias.weight"), &[Some(BUCKETS), Some(config.heads)])?
                .map(|table| Matrix { values: table.values(), width: config.heads });
        let attention = Attention { heads: config.heads, width, by_distance };
        let load = |number: usize| {
            layer(
                weights,
                &format!("{prefix}{}.{number}", config.architecture.layer.layers),
                config,
                &attention,
                precision,
            )
        };
        let mut layers = Vec::new();
        for own in (0..config.layers).into_par_iter().map(load).collect::<Vec<_>>() {
            let (own, input) = (own?, steps.len());
            let attention = input + own.iter().take_while(|step| !matches!(step, Step::Attention(_))).count();
            layers.push(Layer { input, attention, after_heads: attention + 1 });
            steps.extend(own);
        }
        let (position_of_padding, head) = (config.position_of_padding, steps.len());
        Ok(Self {
            words,
            positions,
            segments,
            position_of_padding,
            network: Network { steps },
            layers,
            head,
            attention,
        })
    }

    /// The word embeddings of these tokens.
    pub fn word_vectors(&self, ids: &[u32]) -> Result<Matrix> {
        let rows = ids.iter().map(|&id| self.words.row(id as usize)).collect::<Option<Vec<_>>>();
        Ok(Matrix::of_rows(
            self.words.shape[1],
            rows.ok_or_else(|| mismatch("tokenizer has tokens that its weights lack"))?,
        ))
    }

    /// What the first step gets: each token's word, position and segment, summed.
    pub fn embed(&self, tokens: &Tokens) -> Result<Matrix> {
        let mut states = self.word_vectors(&tokens.ids)?;
        let mut next = self.position_of_padding.map_or(0, |padding| padding + 1);
        for ((row, &id), &segment) in states.rows_mut().zip(&tokens.ids).zip(&tokens.segments) {
            let of_padding = self.position_of_padding.filter(|&padding| padding == id as usize);
            let position = self.positions.row(of_padding.unwrap_or(next));
            next += usize::from(of_padding.is_none());
            // A table with one row serves a model that does not tell segments apart.
            if let Some(table) = &self.segments {
                add(row, &table.row(segment as usize).or_else(|| table.row(0)).unwrap_or_default(), 1.0);
            }
            add(row, &position.ok_or_else(|| mismatch("weights have fewer positions than its settings"))?, 1.0);
        }
        Ok(states)
    }

    pub fn batch<'t>(&self, texts: impl IntoIterator<Item = &'t Tokens>) -> Result<Batch> {
        let embedded = texts.into_iter().map(|tokens| Ok((self.embed(tokens)?, tokens.visible)));
        Ok(Batch::new(embedded.collect::<Result<Vec<_>>>()?))
    }

    /// From this step to the end of the head.
    pub fn to_the_end(&self, from: usize) -> Route {
        let reads_first = matches!(self.network.steps.get(self.head), Some(Step::Pool(Pool::First)));
        let last = self.layers.last().filter(|_| reads_first);
        Route { steps: from..self.network.steps.len(), first_only_from: last.map(|layer| layer.attention) }
    }

    /// Through the layers, for every token.
    pub fn through_layers(&self) -> Route {
        Route { steps: 0..self.head, first_only_from: None }
    }
}

fn layer(
    weights: &Weights,
    name: &str,
    config: &Config,
    attention: &Attention,
    precision: Precision,
) -> Result<Vec<Step>> {
    let (names, width) = (&config.architecture.layer, attention.width);
    let linear = |parts: &[&str], inputs: usize, outputs: Option<usize>| {
        Linear::load(
            weights,
            &Vec::from_iter(parts.iter().map(|part| format!("{name}.{part}"))),
            inputs,
            outputs,
            precision,
        )
    };
    let norm = |part: &str| Norm::load(weights, &format!("{name}.{part}"), width, config.epsilon).map(Step::Norm);
    let expansion = linear(&[names.expansion], width, None)?;
    let contraction = linear(&[names.contraction], expansion.outputs(), Some(width))?;
    Ok(vec![
        Step::Branch,
        Step::Linear(linear(&names.projections, width, Some(width))?),
        Step::Attention(attention.clone()),
        Step::Linear(linear(&[names.attention_output], width, Some(width))?),
        Step::Join,
        norm(names.attention_norm)?,
        Step::Branch,
        Step::Linear(expansion),
        Step::Activation(Activation::Gelu),
        Step::Linear(contraction),
        Step::Join,
        norm(names.output_norm)?,
    ])
}

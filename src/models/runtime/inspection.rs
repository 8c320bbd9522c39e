//! Looks into a model: attributions, attention, similarities of tokens, and the vectors of its layers.

use std::ops::Range;

use rayon::prelude::*;

use super::Pool;
use super::Precision;
use super::attention::Extent;
use super::encoder::Encoder;
use super::internals::{
    Attribution, Baseline, Contrast, Family, Head, HeadMeans, Internals, LayerReader, LayerVectors, Patched, Place,
    Similarities, Token,
};
use super::matrix::{Matrix, add, dot};
use super::network::Batch;
use super::ranker::{ModelRanker, products, score};
use super::reader::{Text, Tokens};
use super::steps::normalise;
use crate::error::Result;
use crate::progress::Progress;
use crate::stats::Seed;

/// The word whose place another would take.
const PLACEHOLDER: &str = "the";

/// The score's multipliers of a text's output, between two passes.
fn multipliers_of_output(of_query: &Matrix, scored: &[usize], outputs: [&Matrix; 2]) -> Matrix {
    let [after, before] = outputs.map(|output| products(of_query, &output.select(scored.iter().copied())));
    let of_products = Pool::Max.backward(&vec![1.0; of_query.height()], [&after, &before]);
    let mut multipliers = Matrix::zeros(outputs[0].height(), outputs[0].width);
    for (&row, values) in scored.iter().zip(Matrix::product(of_products.view(), of_query.view(), 1.0).rows()) {
        multipliers.row_mut(row).copy_from_slice(values);
    }
    multipliers
}

impl Internals for ModelRanker {
    fn family(&self) -> Family {
        self.family
    }

    fn heads(&self) -> Vec<Head> {
        (0..self.config.layers).flat_map(|layer| (0..self.config.heads).map(move |head| Head { layer, head })).collect()
    }

    fn tokens(&self, query: &str, text: &str) -> Result<Vec<Token>> {
        let tokens = self.read(self.holding(query, text))?;
        Ok(self.documents.describe(&tokens, 0..tokens.ids.len()))
    }

    fn attribute(
        &self,
        query: &str,
        text: &str,
        baseline: Baseline,
        steps: usize,
        progress: &dyn Progress,
    ) -> Result<Attribution> {
        let tokens = self.read(self.holding(query, text))?;
        let (of_query, scored) = (self.query_vectors(&[query])?.remove(0), self.scored_rows(&self.documents, &tokens));
        let (own, start) = (self.encoder.embed(&tokens)?, self.embed_baseline(query, &tokens, baseline)?);
        let pass = |step: usize| {
            let input = start.towards(&own, step as f32 / steps as f32);
            self.encoder.network.trace(Batch::new([(input, tokens.visible)]))
        };
        let extent = Extent { rows: 0..own.height(), visible: tokens.visible };
        let (mut sum, (mut output, mut trace)) = (Matrix::zeros(own.height(), own.width), pass(0));
        let baseline_score = score(&of_query, &output.select(scored.iter().copied()));
        for step in 1..=steps {
            progress.check_cancelled()?;
            let (next_output, next_trace) = pass(step);
            let multipliers = multipliers_of_output(&of_query, &scored, [&next_output, &output]);
            let of_input = self.encoder.network.backward(multipliers, [&next_trace, &trace], &extent);
            add(&mut sum.values, &of_input.values, 1.0 / steps as f32);
            (output, trace) = (next_output, next_trace);
            progress.advance(1);
        }
        let mut change = own;
        add(&mut change.values, &start.values, -1.0);
        Ok(Attribution {
            score: score(&of_query, &output.select(scored)),
            baseline_score,
            weights: sum
                .rows()
                .zip(change.rows())
                .map(|(multipliers, change)| dot(multipliers, change).into())
                .collect(),
        })
    }

    fn slopes(&self, query: &str, text: &str, words: &[&str]) -> Result<Vec<f64>> {
        let tokens = self.read(self.holding(query, &format!("{PLACEHOLDER} {text}")))?;
        let Some(place) = tokens.of_document().next() else { return Ok(vec![0.0; words.len()]) };
        let (of_query, scored) = (self.query_vectors(&[query])?.remove(0), self.scored_rows(&self.documents, &tokens));
        let extent = Extent { rows: 0..tokens.ids.len(), visible: tokens.visible };
        let (output, trace) = self.encoder.network.trace(Batch::new([(self.encoder.embed(&tokens)?, tokens.visible)]));
        let multipliers = multipliers_of_output(&of_query, &scored, [&output; 2]);
        let gradient = self.encoder.network.backward(multipliers, [&trace; 2], &extent);
        let slope = |word: &&str| {
            let read = self.read(self.holding("", word))?;
            let vectors = self.encoder.word_vectors(&Vec::from_iter(read.of_document().map(|row| read.ids[row])))?;
            Ok(vectors.mean_of(0..vectors.height()).map_or(0.0, |vector| dot(gradient.row(place), &vector).into()))
        };
        words.iter().map(slope).collect()
    }

    fn attention(&self, query: &str, text: &str) -> Result<Vec<Vec<f64>>> {
        let (encoder, mut layers) = (&self.encoder, Vec::new());
        let batch = encoder.batch([&self.read(self.holding(query, text))?])?;
        encoder.network.forward(batch, &encoder.through_layers(), &mut |at, batch| {
            if encoder.layers.iter().any(|layer| layer.attention == at) {
                let (text, heads) = (&batch.texts[0], encoder.attention.heads);
                let mut received = vec![0.0; text.rows.len()];
                for head in 0..heads {
                    let weights = encoder.attention.weights(&batch.states, text, head, text.rows.len());
                    add(&mut received, &Pool::Mean.forward(&weights, &text.rows), 1.0 / heads as f32);
                }
                layers.push(received.into_iter().map(f64::from).collect());
            }
        });
        Ok(layers)
    }

    fn similarities(&self, query: &str, texts: &[&str]) -> Result<Vec<Similarities>> {
        let inputs: Vec<_> =
            [Text::Query(query)].into_iter().chain(texts.iter().map(|text| self.holding(query, text))).collect();
        let tokens = inputs.par_iter().map(|&input| self.read(input)).collect::<Result<Vec<_>>>()?;
        let states = match self.family {
            Family::CrossEncoder => tokens.iter().map(|own| self.encoder.word_vectors(&own.ids)).collect(),
            Family::BiEncoder => self.run(&tokens, &self.encoder.through_layers()),
            Family::LateInteraction => self.run(&tokens, &self.encoder.to_the_end(0)),
        }?;
        let side = |at: usize| {
            let (reader, tokens) = (self.reader(inputs[at]), &tokens[at]);
            let rows = match (self.family, at) {
                (Family::LateInteraction, _) => reader.matched(tokens),
                (_, 0) => (0..tokens.ids.len()).filter(|&row| tokens.places[row] == Place::Query).collect(),
                _ => tokens.of_document().collect(),
            };
            let mut vectors = states[at].select(rows.iter().copied());
            if self.family != Family::LateInteraction {
                vectors.rows_mut().for_each(normalise);
            }
            (reader.describe(tokens, rows), vectors)
        };
        let (query, of_query) = side(0);
        let against = |at: usize| {
            let (document, vectors) = side(at);
            let rows = of_query.rows().map(|own| vectors.rows().map(|other| dot(own, other)).collect()).collect();
            Similarities { query: query.clone(), document, rows }
        };
        Ok((1..inputs.len()).into_par_iter().map(against).collect())
    }

    fn layers(&self, untrained: Option<Seed>) -> Result<LayerReader<'_>> {
        let fresh = |seed| Encoder::load(&self.weights.untrained(seed), &self.config, Precision::Float32);
        let untrained = untrained.map(fresh).transpose()?;
        Ok(Box::new(move |query, text, words| {
            self.layer_vectors(untrained.as_ref().unwrap_or(&self.encoder), query, text, words)
        }))
    }

    fn padded_scores(&self, contrast: Contrast) -> Result<Option<[f64; 2]>> {
        let padded = self.padded(contrast)?;
        padded.map(|texts| self.scores_with(contrast.query, &texts, &mut |_, _| {})).transpose()
    }

    fn patch(&self, contrast: Contrast) -> Result<Patched> {
        self.patch_heads(contrast)
    }

    fn head_means(&self, contrasts: &[Contrast]) -> Result<HeadMeans> {
        self.mean_outputs(contrasts)
    }

    fn ablate(&self, contrast: Contrast, heads: &[Head], means: &HeadMeans) -> Result<[f64; 2]> {
        self.scores_with(contrast.query, &self.read_both(contrast)?, &mut |at, batch| {
            for head in heads.iter().filter(|head| self.encoder.layers[head.layer].after_heads == at) {
                let columns = self.encoder.attention.columns(head.head);
                for row in batch.states.rows_mut() {
                    row[columns.clone()].copy_from_slice(&means.0[head.layer][columns.clone()]);
                }
            }
        })
    }
}

impl ModelRanker {
    /// The input with other words in the document's places. Positions and segments stay.
    fn embed_baseline(&self, query: &str, tokens: &Tokens, baseline: Baseline) -> Result<Matrix> {
        let mut others = Vec::new();
        if let Baseline::Text(text) = baseline {
            let read = self.read(self.holding(query, text))?;
            others.extend(read.of_document().map(|row| read.ids[row]));
        }
        if others.is_empty() {
            others.push(self.documents.padding);
        }
        let mut states = self.encoder.embed(tokens)?;
        for (row, &other) in tokens.of_document().zip(others.iter().cycle()) {
            let mut words = self.encoder.word_vectors(&[other, tokens.ids[row]])?;
            let (other, own) = words.values.split_at_mut(words.width);
            add(other, own, -1.0);
            add(states.row_mut(row), other, 1.0);
        }
        Ok(states)
    }

    /// A text's vector is the mean of the document's tokens, and beside it what holds the query too: a
    /// cross-encoder's first token, or else that mean times the query's.
    fn layer_vectors(
        &self,
        encoder: &Encoder,
        query: &str,
        text: &str,
        words: &[Range<usize>],
    ) -> Result<Vec<LayerVectors>> {
        let mut texts = vec![self.read(self.holding(query, text))?];
        if self.family != Family::CrossEncoder {
            texts.push(self.read(Text::Query(query))?);
        }
        let tokens = self.documents.describe(&texts[0], 0..texts[0].ids.len());
        let of_layer = |batch: &Batch| {
            let states = &batch.states;
            let mut text = states.mean_of(texts[0].of_document()).unwrap_or_else(|| vec![0.0; states.width]);
            let with_query = match batch.texts.get(1) {
                Some(query) => Pool::Mean.forward(states, &query.rows).iter().zip(&text).map(|(x, y)| x * y).collect(),
                None => states.row(0).to_vec(),
            };
            text.extend(with_query);
            let of_word = |word| states.mean_of((0..tokens.len()).filter(|&row| tokens[row].overlaps(word)));
            LayerVectors { text, words: words.iter().map(of_word).collect() }
        };
        let mut layers = Vec::new();
        let last = encoder.network.forward(encoder.batch(&texts)?, &encoder.through_layers(), &mut |at, batch| {
            if encoder.layers.iter().any(|layer| layer.input == at) {
                layers.push(of_layer(batch));
            }
        });
        layers.push(of_layer(&last));
        Ok(layers)
    }
}

//! Runs a model with some heads' outputs replaced (Chen et al. 2024).

use rayon::prelude::*;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Pool;
use super::internals::{Contrast, HeadMeans, Patched, Place};
use super::matrix::{Matrix, add};
use super::network::Batch;
use super::ranker::{ModelRanker, packed, score};
use super::reader::Tokens;
use crate::error::{Error, Result};

/// Fills the gap that an edit leaves in the other text, as in the published experiments.
const NEUTRAL: &str = "a";

/// What one pass had at each layer.
#[derive(Default)]
struct Activations {
    inputs: Vec<Matrix>,
    heads: Vec<Matrix>,
}

impl ModelRanker {
    pub(super) fn read_both(&self, Contrast { query, source, target }: Contrast) -> Result<[Tokens; 2]> {
        Ok([self.read(self.holding(query, source))?, self.read(self.holding(query, target))?])
    }

    /// The two texts with their shared tokens in the same places. `None` if they are the same, if the shorter
    /// shares under half of its tokens, or if they no longer fit the model.
    pub(super) fn padded(&self, contrast: Contrast) -> Result<Option<[Tokens; 2]>> {
        let (texts, neutral) = (self.read_both(contrast)?, self.documents.id_of(NEUTRAL)?);
        let (mut padded, mut shared) = ([Tokens::default(), Tokens::default()], 0);
        for change in capture_diff_slices(Algorithm::Myers, &texts[0].ids, &texts[1].ids) {
            let (kind, first, second) = change.as_tag_tuple();
            if kind == DiffTag::Equal {
                shared += first.clone().filter(|&row| matches!(texts[0].places[row], Place::Document(_))).count();
            }
            let (longer, of_longer) =
                if first.len() >= second.len() { (&texts[0], &first) } else { (&texts[1], &second) };
            for ((own, text), rows) in padded.iter_mut().zip(&texts).zip([&first, &second]) {
                own.ids.extend(text.ids[rows.clone()].iter().chain(std::iter::repeat(&neutral)).take(of_longer.len()));
                own.segments.extend(&longer.segments[of_longer.clone()]);
                own.visible = own.ids.len();
            }
        }
        let shorter = texts.iter().map(|text| text.of_document().count()).min().unwrap_or_default();
        let limit = self.reader(self.holding("", "")).input.max_length;
        Ok((padded[0].ids != padded[1].ids && 2 * shared >= shorter && padded[0].ids.len() <= limit).then_some(padded))
    }

    /// The scores of a batch that has reached this step, where text `n` has the tokens `tokens(n)`.
    fn scores_from<'t>(
        &self,
        query: &str,
        (step, batch): (usize, Batch),
        tokens: impl Fn(usize) -> &'t Tokens,
        hook: &mut dyn FnMut(usize, &mut Batch),
    ) -> Result<Vec<f64>> {
        let query = self.query_vectors(&[query])?.remove(0);
        let done = self.encoder.network.forward(batch, &self.encoder.to_the_end(step), hook);
        let vectors = |text: usize| done.text(text).select(self.scored_rows(&self.documents, tokens(text)));
        Ok((0..done.texts.len()).map(|text| score(&query, &vectors(text))).collect())
    }

    /// The scores of two texts, with a hook that may change what each step gets.
    pub(super) fn scores_with(
        &self,
        query: &str,
        texts: &[Tokens; 2],
        hook: &mut dyn FnMut(usize, &mut Batch),
    ) -> Result<[f64; 2]> {
        let scores = self.scores_from(query, (0, self.encoder.batch(texts)?), |text| &texts[text], hook)?;
        Ok([scores[0], scores[1]])
    }

    fn activations(&self, tokens: &Tokens) -> Result<Activations> {
        let (encoder, mut found) = (&self.encoder, Activations::default());
        encoder.network.forward(encoder.batch([tokens])?, &encoder.to_the_end(0), &mut |at, batch| {
            for layer in &encoder.layers {
                found.inputs.extend((layer.input == at).then(|| batch.states.clone()));
                found.heads.extend((layer.after_heads == at).then(|| batch.states.clone()));
            }
        });
        Ok(found)
    }

    pub(super) fn patch_heads(&self, contrast: Contrast) -> Result<Patched> {
        let texts = self.padded(contrast)?.ok_or_else(|| Error::internal("the texts to patch cannot be aligned"))?;
        let (source, target) = (self.activations(&texts[0])?, self.activations(&texts[1])?);
        let (layers, length) = (&self.encoder.layers, texts[1].ids.len());
        // One copy of the target for each head. The layers below are as they were, so the copies start here.
        let patched = |layer: usize, heads: &[usize], from: &Activations| {
            let copies = Batch::new(heads.iter().map(|_| (target.inputs[layer].clone(), length)));
            self.scores_from(contrast.query, (layers[layer].input, copies), |_| &texts[1], &mut |at, batch| {
                for (copy, &head) in batch.texts.iter().zip(heads).filter(|_| at == layers[layer].after_heads) {
                    let columns = self.encoder.attention.columns(head);
                    for (row, taken) in copy.rows.clone().zip(from.heads[layer].rows()) {
                        batch.states.row_mut(row)[columns.clone()].copy_from_slice(&taken[columns.clone()]);
                    }
                }
            })
        };
        let (heads, mut by_head) = (Vec::from_iter(0..self.config.heads), Vec::new());
        for layer in 0..layers.len() {
            for heads in packed(&heads, |_| length) {
                by_head.extend(patched(layer, heads, &source)?);
            }
        }
        let whole_input = self.scores_from(
            contrast.query,
            (0, self.encoder.batch([&texts[1]])?),
            |_| &texts[0],
            &mut |at, batch| {
                if at == layers[0].input {
                    batch.states.clone_from(&source.inputs[0]);
                }
            },
        )?;
        Ok(Patched { by_head, whole_input: whole_input[0], itself: patched(0, &[0], &target)?[0] })
    }

    pub(super) fn mean_outputs(&self, contrasts: &[Contrast]) -> Result<HeadMeans> {
        let of_text = |contrast: &Contrast| {
            let found = self.activations(&self.read(self.holding(contrast.query, contrast.target))?)?;
            Ok(found.heads.iter().map(|heads| Pool::Mean.forward(heads, &(0..heads.height()))).collect())
        };
        let mut means = vec![vec![0.0; self.encoder.attention.width]; self.config.layers];
        for text in contrasts.par_iter().map(of_text).collect::<Result<Vec<Vec<_>>>>()? {
            means.iter_mut().zip(text).for_each(|(mean, own)| add(mean, &own, 1.0 / contrasts.len() as f32));
        }
        Ok(HeadMeans(means))
    }
}

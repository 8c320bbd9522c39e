//! A bi-encoder whose prompts, pooling and vectors can each be broken.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::broken::{Broken, Input, Pool};
use super::spec::Prompts;
use crate::error::Result;
use crate::models::{ModelRanker, Padding, Pooling, normalise};
use crate::progress::Progress;

/// A text as the model gets it: which input, with its prompt, and how it is padded.
type Given = (Input, String, Option<Padding>);

pub struct Encoder {
    model: ModelRanker,
    pooling: Pooling,
    /// Each text's vector under every pooling, in the order of [`Pool`].
    pooled: HashMap<Given, Arc<[Vec<f32>; 4]>>,
}

fn touches(input: Input, side: Input) -> bool {
    input == side || input == Input::Both
}

impl Encoder {
    /// `None` for a cross-encoder.
    pub fn load(name: &str, prompts: &Prompts, progress: &dyn Progress) -> Result<Option<Self>> {
        let model = ModelRanker::load(name, prompts.query.as_deref(), prompts.document.as_deref(), progress)?;
        Ok(model.pooling().map(|pooling| Self { model, pooling, pooled: HashMap::default() }))
    }

    /// `None` if the form is the model's own, or does not apply to it.
    pub fn scores(&mut self, query: &str, texts: &[&str], form: Option<Broken>) -> Result<Option<Vec<f64>>> {
        if matches!(form, Some(Broken::Padded(..))) && self.pooling.first_token {
            return Ok(None);
        }
        let query = self.vectors(Input::Query, &[query], form)?.concat();
        let documents = self.vectors(Input::Document, texts, form)?;
        Ok(Some(
            documents.iter().map(|vector| vector.iter().zip(&query).map(|(x, y)| f64::from(x * y)).sum()).collect(),
        ))
    }

    fn vectors(&mut self, side: Input, texts: &[&str], form: Option<Broken>) -> Result<Vec<Vec<f32>>> {
        let [of_query, of_documents] = self.model.prompts();
        let (own, other) = if side == Input::Query { (of_query, of_documents) } else { (of_documents, of_query) };
        let prompt = match form {
            Some(Broken::Prompts(given, _)) if side == Input::Query => given.unwrap_or(own),
            Some(Broken::Prompts(_, given)) => given.unwrap_or(own),
            Some(Broken::PromptOf(input)) if input != side => other,
            _ => own,
        };
        let padding = match form {
            Some(Broken::Padded(input, length, attended)) if touches(input, side) => Some(Padding { length, attended }),
            _ => None,
        };
        let given: Vec<Given> = texts.iter().map(|text| (side, format!("{prompt}{}", text.trim()), padding)).collect();
        let new = given.par_iter().with_max_len(1).filter(|given| !self.pooled.contains_key(*given)).map(|given| {
            let tokens = self.model.token_vectors(&given.1, side == Input::Query, padding)?;
            Ok((given.clone(), Arc::new(pooled(&tokens))))
        });
        let new: Vec<_> = new.collect::<Result<_>>()?;
        self.pooled.extend(new);
        Ok(given.iter().map(|given| self.finished(&self.pooled[given], side, form)).collect())
    }

    fn finished(&self, pooled: &[Vec<f32>; 4], side: Input, form: Option<Broken>) -> Vec<f32> {
        let pool = match form {
            Some(Broken::Pooling(input, pool)) if touches(input, side) => pool,
            _ if self.pooling.first_token => Pool::First,
            _ => Pool::Mean,
        };
        let mut vector = pooled[pool as usize].clone();
        match form {
            Some(Broken::Unnormalised) => vector.truncate(self.pooling.dimensions),
            Some(Broken::Binary) => vector = vector.iter().take(self.pooling.dimensions).map(|x| x.signum()).collect(),
            Some(Broken::Dimensions(kept)) => {
                vector.truncate(kept.min(self.pooling.dimensions));
                normalise(&mut vector);
            }
            _ => self.pooling.finish(&mut vector),
        }
        vector
    }
}

fn pooled(tokens: &[Vec<f32>]) -> [Vec<f32>; 4] {
    let [first, last] = [tokens.first(), tokens.last()].map(|token| token.cloned().unwrap_or_default());
    let column = |at: usize| tokens.iter().map(move |token| token[at]);
    let mean = (0..first.len()).map(|at| column(at).sum::<f32>() / tokens.len() as f32).collect();
    let max = (0..first.len()).map(|at| column(at).fold(f32::MIN, f32::max)).collect();
    [mean, first, last, max]
}

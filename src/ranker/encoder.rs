//! A bi-encoder whose prompts, pooling and vectors can each be broken.

use foldhash::HashMap;
use rayon::prelude::*;

use super::broken::{Broken, Input};
use crate::error::Result;
use crate::models::{ModelRanker, ModelSpec, Padding, Pool, normalise};
use crate::progress::Progress;

/// The poolings that one may be mistaken for, in their own order.
const POOLS: [Pool; 4] = [Pool::Mean, Pool::First, Pool::Last, Pool::Max];

/// A text as the model gets it: which input it is, its prompt, itself, and how it is padded.
type Given = (Input, String, String, Option<Padding>);

pub struct Encoder {
    model: ModelRanker,
    pool: Pool,
    /// Each text's vector under each of the [`POOLS`].
    pooled: HashMap<Given, Vec<Vec<f32>>>,
}

fn touches(input: Input, side: Input) -> bool {
    input == side || input == Input::Both
}

impl Encoder {
    /// `None` unless it is a dense bi-encoder.
    pub fn load(spec: &ModelSpec, progress: &dyn Progress) -> Result<Option<Self>> {
        let model = ModelRanker::load(spec, progress)?;
        Ok(model.pool().map(|pool| Self { model, pool, pooled: HashMap::default() }))
    }

    /// `None` if the form is the model's own, or does not apply to it.
    pub fn scores(&mut self, query: &str, texts: &[&str], form: Option<Broken>) -> Result<Option<Vec<f64>>> {
        if matches!(form, Some(Broken::Padded(..))) && self.pool != Pool::Mean {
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
        let given: Vec<Given> = texts.iter().map(|&text| (side, prompt.to_owned(), text.to_owned(), padding)).collect();
        let new = given.par_iter().with_max_len(1).filter(|given| !self.pooled.contains_key(*given)).map(|given| {
            Ok((given.clone(), self.model.pooled(prompt, &given.2, side == Input::Query, padding, &POOLS)?))
        });
        let new: Vec<_> = new.collect::<Result<_>>()?;
        self.pooled.extend(new);
        Ok(given.iter().map(|given| self.finished(&self.pooled[given], side, form)).collect())
    }

    fn finished(&self, pooled: &[Vec<f32>], side: Input, form: Option<Broken>) -> Vec<f32> {
        let pool = match form {
            Some(Broken::Pooling(input, pool)) if touches(input, side) => pool,
            _ => self.pool,
        };
        let mut vector = self.model.finish(&pooled[pool as usize], form != Some(Broken::Unnormalised));
        match form {
            Some(Broken::Binary) => vector.iter_mut().for_each(|x| *x = x.signum()),
            Some(Broken::Dimensions(kept)) => {
                vector.truncate(kept);
                normalise(&mut vector);
            }
            _ => {}
        }
        vector
    }
}

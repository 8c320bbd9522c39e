//! A ranker that is a Hugging Face model.

use super::{Keeping, Ranker};
use crate::error::Result;
use crate::models::ModelRanker;

impl Ranker for ModelRanker {
    fn score(&self, query: &str, texts: &[&str]) -> Result<Vec<f64>> {
        self.scores(query, texts)
    }

    fn truncated(&self, query: &str, texts: &[&str]) -> usize {
        self.too_long(query, texts)
    }

    fn keeping(&self) -> Keeping {
        Keeping::Always(self.identity())
    }
}

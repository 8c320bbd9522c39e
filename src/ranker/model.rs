//! A ranker that is a Hugging Face model.

use super::{Candidate, Ranker, Reuse};
use crate::error::Result;
use crate::models::ModelRanker;

impl Ranker for ModelRanker {
    fn score(&self, query: &str, candidates: &[Candidate]) -> Result<Vec<f64>> {
        self.scores(query, &super::texts(candidates))
    }

    fn truncated(&self, query: &str, candidates: &[Candidate]) -> usize {
        self.too_long(query, &super::texts(candidates))
    }

    fn reuse(&self) -> Reuse {
        Reuse::Always(self.identity())
    }
}

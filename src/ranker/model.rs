//! A ranker that is a Hugging Face model.

use super::{Batch, Candidate, Ranker, Reuse};
use crate::error::Result;
use crate::models::ModelRanker;

/// Enough texts to keep a thread busy for a second or more, so that little is lost while the last batch ends.
const TEXTS_PER_THREAD: usize = 128;

impl Ranker for ModelRanker {
    fn score(&self, query: &str, candidates: &[Candidate]) -> Result<Vec<f64>> {
        self.score_together(&[(query, candidates.to_vec())])
    }

    fn score_together(&self, batches: &[Batch]) -> Result<Vec<f64>> {
        let pairs = batches.iter().flat_map(|(query, candidates)| candidates.iter().map(|each| (*query, each.text)));
        self.scores(&pairs.collect::<Vec<_>>())
    }

    fn together(&self) -> usize {
        TEXTS_PER_THREAD * rayon::current_num_threads()
    }

    fn truncated(&self, query: &str, candidates: &[Candidate]) -> usize {
        self.too_long(query, &super::texts(candidates))
    }

    fn reuse(&self) -> Reuse {
        Reuse::Always(self.identity.clone())
    }
}

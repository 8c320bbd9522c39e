//! The same documents were cut into other chunks.

use super::evidence::{Evidence, percent};
use super::{KnownCause, Suspect};

pub struct Chunking;

impl KnownCause for Chunking {
    fn id(&self) -> &'static str {
        "chunking"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let churn = &evidence.alignment.churn;
        let both = churn.collections.as_ref().filter(|_| churn.rechunked)?;
        let [before, after] = [both.baseline, both.candidate]
            .map(|size| format!("{} chunks of {:.0} terms", size.documents, size.words as f64 / size.documents as f64));
        Some(Suspect {
            message: format!(
                "The chunks are other ones: {} of their texts changed, and {before} on average became {after}, which is {} as much text. Check the chunker, and what it puts before each chunk.",
                percent(both.texts_gone),
                percent(both.candidate.words as f64 / both.baseline.words.max(1) as f64),
            ),
            fit: both.texts_gone,
            // Both collections were read whole, so this is no estimate.
            p: 0.0,
            queries: evidence.moved,
            ..Suspect::default()
        })
    }
}

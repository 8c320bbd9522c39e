//! Finds a query's best documents in a local index.

use tantivy::DocAddress;

use super::Index;
use super::scoring::Scorer;
use crate::error::Result;
use crate::formats::DocId;

impl Index {
    /// The `depth` best of the documents that hold a query term, in trec_eval's order.
    pub(crate) fn search(&self, scorer: &Scorer, depth: usize) -> Result<Vec<(DocId, f64)>> {
        let mut best: Vec<(f64, DocAddress)> = Vec::new();
        let mut floor = f64::NEG_INFINITY;
        let mut room = depth.saturating_mul(4);
        for (ordinal, segment) in (0..).zip(&self.segments) {
            let length = |doc| segment.lengths.first(doc).unwrap_or_default() as f64;
            let mut gains = vec![0.0; segment.size as usize];
            let mut found = Vec::new();
            for term in &scorer.terms {
                self.postings(segment, &term.term, |doc, count| {
                    if gains[doc as usize] == 0.0 {
                        found.push(doc);
                    }
                    gains[doc as usize] += scorer.gain(term, count.into(), length(doc)).max(f64::MIN_POSITIVE);
                })?;
            }
            for doc in found {
                let score = gains[doc as usize] + scorer.base(length(doc));
                if score >= floor {
                    best.push((score, DocAddress::new(ordinal, doc)));
                }
                if best.len() > room {
                    floor = prune(&mut best, depth);
                    room = room.max(2 * best.len());
                }
            }
        }
        prune(&mut best, depth);
        let mut ranked = best
            .into_iter()
            .map(|(score, address)| Ok((self.document(address)?.id, score)))
            .collect::<Result<Vec<_>>>()?;
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| b.0.cmp(&a.0)));
        ranked.truncate(depth);
        Ok(ranked)
    }
}

/// Keeps the `depth` best and all that tie with the last of them, since ids break ties. Returns its score.
fn prune(best: &mut Vec<(f64, DocAddress)>, depth: usize) -> f64 {
    if depth == 0 || best.len() <= depth {
        return f64::NEG_INFINITY;
    }
    let floor = best.select_nth_unstable_by(depth - 1, |a, b| b.0.total_cmp(&a.0)).1.0;
    best.retain(|&(score, _)| score >= floor);
    floor
}

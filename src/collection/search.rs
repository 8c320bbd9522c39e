//! Finds a query's best documents in a local index.

use tantivy::DocAddress;
use tantivy::postings::BlockSegmentPostings;

use super::Index;
use super::index::Segment;
use super::scoring::Scorer;
use crate::data::DocId;
use crate::error::Result;

/// Documents are scored this many at a time, so that their running scores stay in the cache.
const WINDOW: u32 = 1 << 14;

impl Index {
    /// The `depth` best of the documents that hold a query term, in trec_eval's order.
    pub(crate) fn search(&self, scorer: &Scorer, depth: usize) -> Result<Vec<(DocId, f64)>> {
        let mut best = Best { found: Vec::new(), floor: f64::NEG_INFINITY, depth, room: depth.saturating_mul(4) };
        for (ordinal, segment) in (0..).zip(&self.segments) {
            self.score_segment(segment, scorer, |doc, score| best.offer(score, DocAddress::new(ordinal, doc)))?;
        }
        best.prune();
        let mut ranked = best
            .found
            .into_iter()
            .map(|(score, address)| Ok((self.document(address)?.id, score)))
            .collect::<Result<Vec<_>>>()?;
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| b.0.cmp(&a.0)));
        ranked.truncate(depth);
        Ok(ranked)
    }

    fn score_segment(&self, segment: &Segment, scorer: &Scorer, mut scored: impl FnMut(u32, f64)) -> Result<()> {
        let lengths = segment.lengths();
        let mut cursors: Vec<(_, BlockSegmentPostings, usize)> = Vec::new();
        for term in &scorer.terms {
            cursors.extend(self.postings(segment, &term.term)?.map(|postings| (term, postings, 0)));
        }
        let (mut gains, mut found) = (vec![0.0; WINDOW.min(segment.size) as usize], Vec::new());
        for start in (0..segment.size).step_by(WINDOW as usize) {
            for (term, postings, at) in &mut cursors {
                while let Some(&doc) = postings.docs().get(*at).filter(|&&doc| doc - start < WINDOW) {
                    let gain = &mut gains[(doc - start) as usize];
                    found.extend((*gain == 0.0).then_some(doc));
                    *gain += scorer
                        .gain(term, postings.freq(*at).into(), lengths[doc as usize].into())
                        .max(f64::MIN_POSITIVE);
                    *at += 1;
                    if *at == postings.docs().len() {
                        postings.advance();
                        *at = 0;
                    }
                }
            }
            found.drain(..).for_each(|doc| {
                scored(
                    doc,
                    std::mem::take(&mut gains[(doc - start) as usize]) + scorer.base(lengths[doc as usize].into()),
                )
            });
        }
        Ok(())
    }
}

/// The best documents so far, and all that tie with the last of them, since ids break ties.
struct Best {
    found: Vec<(f64, DocAddress)>,
    floor: f64,
    depth: usize,
    room: usize,
}

impl Best {
    #[inline]
    fn offer(&mut self, score: f64, address: DocAddress) {
        if score >= self.floor {
            self.found.push((score, address));
            if self.found.len() > self.room {
                self.prune();
                self.room = self.room.max(2 * self.found.len());
            }
        }
    }

    fn prune(&mut self) {
        if (1..self.found.len()).contains(&self.depth) {
            self.floor = self.found.select_nth_unstable_by(self.depth - 1, |a, b| b.0.total_cmp(&a.0)).1.0;
            self.found.retain(|&(score, _)| score >= self.floor);
        }
    }
}

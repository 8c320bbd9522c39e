//! What a local index does with its postings: above all, finding a query's best documents.

use tantivy::postings::BlockSegmentPostings;
use tantivy::schema::Value;
use tantivy::{DocAddress, TantivyDocument};

use super::index::Segment;
use super::scoring::Scorer;
use super::{Index, Postings, Source};
use crate::data::{DocId, Document};
use crate::error::Result;

/// Documents are scored this many at a time, so that their running scores stay in the cache.
const WINDOW: u32 = 1 << 14;

impl Postings for Index {
    fn search(&self, scorer: &Scorer, depth: usize) -> Result<Vec<(DocId, f64)>> {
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

    fn collection_frequency(&self, term: &str) -> Result<u64> {
        let mut total = 0;
        for segment in &self.segments {
            let Some(mut postings) = self.term_postings(segment, term)? else { continue };
            while !postings.docs().is_empty() {
                total += postings.freqs().iter().map(|&count| u64::from(count)).sum::<u64>();
                postings.advance();
            }
        }
        Ok(total)
    }

    fn origin(&self, doc: &DocId) -> Result<Option<u64>> {
        let Some(address) = self.address(doc)? else { return Ok(None) };
        let stored: TantivyDocument = self.segments[address.segment_ord as usize].store.get(address.doc_id)?;
        Ok(stored.get_first(self.fields.origin).and_then(|origin| origin.as_u64()))
    }

    fn picked(&self, size: u64) -> Box<dyn Iterator<Item = Result<Document>> + '_> {
        let limit = (u64::MAX / self.summary().documents).saturating_mul(size.saturating_add(1));
        let mut picked = Vec::new();
        for (ordinal, segment) in (0..).zip(&self.segments) {
            let hashes =
                (0..segment.size).filter_map(|doc| Some((segment.hashes.first(doc)?, DocAddress::new(ordinal, doc))));
            picked.extend(hashes.filter(|&(hash, _)| hash <= limit));
        }
        picked.sort_unstable();
        Box::new(picked.into_iter().map(|(_, address)| self.document(address)))
    }
}

impl Index {
    fn score_segment(&self, segment: &Segment, scorer: &Scorer, mut scored: impl FnMut(u32, f64)) -> Result<()> {
        let lengths = segment.lengths();
        let mut cursors: Vec<(_, BlockSegmentPostings, usize)> = Vec::new();
        for term in &scorer.terms {
            cursors.extend(self.term_postings(segment, &term.term)?.map(|postings| (term, postings, 0)));
        }
        let (mut gains, mut found) = (vec![0.0; WINDOW.min(segment.size) as usize], Vec::new());
        for start in (0..segment.size).step_by(WINDOW as usize) {
            for (term, postings, at) in &mut cursors {
                while let Some(&doc) = postings.docs().get(*at).filter(|&&doc| doc - start < WINDOW) {
                    let gain = &mut gains[(doc - start) as usize];
                    if *gain == 0.0 {
                        found.push(doc);
                    }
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
            for doc in found.drain(..) {
                scored(
                    doc,
                    std::mem::take(&mut gains[(doc - start) as usize]) + scorer.base(lengths[doc as usize].into()),
                );
            }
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

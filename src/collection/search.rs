//! What a local index does with its postings: above all, finding a query's best documents.

use super::scoring::Scorer;
use super::segment::{Blocks, Segment};
use super::term_sample::TermSample;
use super::{Index, Postings, Source};
use crate::data::{DocId, Document};
use crate::error::Result;
use crate::text::Lexicon;

/// Documents are scored this many at a time, so that their running scores stay in the cache.
const WINDOW: usize = 1 << 14;

/// A segment, and a document in it.
type Address = (usize, u32);

impl Postings for Index {
    fn search(&self, scorer: &Scorer, depth: usize) -> Result<Vec<(DocId, f64)>> {
        let mut best = Best { found: Vec::new(), floor: f64::NEG_INFINITY, depth, room: depth.saturating_mul(4) };
        for (ordinal, segment) in (0..).zip(&self.segments) {
            score_segment(&**segment, ordinal, scorer, &mut best)?;
        }
        best.prune();
        let mut ranked = best
            .found
            .into_iter()
            .map(|(score, (segment, doc))| Ok((self.segments[segment].id(doc)?, score)))
            .collect::<Result<Vec<_>>>()?;
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| b.0.cmp(&a.0)));
        ranked.truncate(depth);
        Ok(ranked)
    }

    fn collection_frequency(&self, term: &str) -> Result<u64> {
        let mut total = 0;
        for segment in &self.segments {
            total += segment.postings(term)?.flatten().map(|[_, count]| u64::from(count)).sum::<u64>();
        }
        Ok(total)
    }

    fn origin(&self, doc: &DocId) -> Result<Option<u64>> {
        Ok(self.find(doc)?.map(|stored| stored.origin))
    }

    fn term_sample(&self, lexicon: &mut Lexicon) -> Result<TermSample> {
        self.stored_sample().unwrap_or_else(|| TermSample::draw(self, lexicon))
    }

    fn picked(&self, size: u64) -> Box<dyn Iterator<Item = Result<Document>> + '_> {
        Box::new(self.pick(size).map(|(segment, doc)| Ok(self.segments[segment].at(doc)?.document)))
    }
}

impl Index {
    /// About `size` documents, picked by the hash of their ids and given in its order.
    pub(super) fn pick(&self, size: u64) -> impl Iterator<Item = Address> {
        let limit = (u64::MAX / self.summary().documents).saturating_mul(size.saturating_add(1));
        let mut picked = Vec::new();
        for (ordinal, segment) in (0..).zip(&self.segments) {
            let hashes = segment.hashes().zip(0..).map(|(hash, doc)| (hash, (ordinal, doc)));
            picked.extend(hashes.filter(|&(hash, _)| hash <= limit));
        }
        picked.sort_unstable();
        picked.into_iter().map(|(_, address)| address)
    }
}

/// A term's postings, a window at a time.
struct Cursor<'a> {
    /// What has been read. Those before `window` are done with.
    read: Vec<[u32; 2]>,
    window: std::ops::Range<usize>,
    rest: Blocks<'a>,
}

impl Cursor<'_> {
    /// Moves on to the next postings of the documents before `end`.
    fn advance(&mut self, end: usize) {
        let (is_inside, mut start) = (|&[doc, _]: &[u32; 2]| (doc as usize) < end, self.window.end);
        while self.read.last().is_none_or(is_inside)
            && let Some(block) = self.rest.next()
        {
            self.read.drain(..std::mem::take(&mut start));
            self.read.extend(block);
        }
        self.window = start..start + self.read[start..].partition_point(is_inside);
    }

    fn window(&self) -> &[[u32; 2]] {
        &self.read[self.window.clone()]
    }
}

/// As in MaxScore, a document is passed over if its terms together cannot reach the best so far.
fn score_segment(segment: &dyn Segment, ordinal: usize, scorer: &Scorer, best: &mut Best) -> Result<()> {
    let (lengths, mut cursors) = (segment.lengths(), Vec::new());
    for term in &scorer.terms {
        cursors.push((term, Cursor { read: Vec::new(), window: 0..0, rest: segment.postings(&term.term)? }));
    }
    let (mut bounds, mut gains) = (vec![0.0f32; WINDOW.min(lengths.len())], vec![0.0; WINDOW.min(lengths.len())]);
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for start in (0..lengths.len()).step_by(WINDOW) {
        for (term, cursor) in &mut cursors {
            cursor.advance(start + WINDOW);
            let most = scorer.most_gain(term) as f32 * 1.001;
            cursor.window().iter().for_each(|&[doc, _]| bounds[doc as usize - start] += most);
        }
        for (term, cursor) in &cursors {
            // Lengths lie far apart in memory, so they are fetched with nothing in between.
            open.clear();
            open.extend(
                cursor
                    .window()
                    .iter()
                    .filter(|[doc, _]| f64::from(bounds[*doc as usize - start]) >= best.floor)
                    .map(|&own| (own, 0)),
            );
            open.iter_mut().for_each(|([doc, _], length)| *length = lengths[*doc as usize]);
            for &([doc, count], length) in &open {
                let gain = &mut gains[doc as usize - start];
                if *gain == 0.0 {
                    found.push(doc);
                }
                *gain += scorer.gain(term, count.into(), length.into()).max(f64::MIN_POSITIVE);
            }
        }
        cursors.iter().flat_map(|(_, cursor)| cursor.window()).for_each(|&[doc, _]| bounds[doc as usize - start] = 0.0);
        for doc in found.drain(..) {
            let score = std::mem::take(&mut gains[doc as usize - start]) + scorer.base(lengths[doc as usize].into());
            best.offer(score, (ordinal, doc));
        }
    }
    Ok(())
}

/// The best documents so far, and all that tie with the last of them, since ids break ties.
struct Best {
    found: Vec<(f64, Address)>,
    floor: f64,
    depth: usize,
    room: usize,
}

impl Best {
    #[inline]
    fn offer(&mut self, score: f64, address: Address) {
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

//! One query's two lists, result by result.

use foldhash::HashMap;

use super::alignment::Alignment;
use super::signals::Lean;
use crate::data::{DocId, Entry, QueryId};
use crate::stats::correlation::rank_biased_overlap;

/// Overlap is measured down to this rank.
const OVERLAP_DEPTH: usize = 20;
/// With less overlap than this, a query has clearly changed.
pub const CHANGED: f64 = 0.8;
/// Two scores this close, as a share of their size, differ only by rounding.
const ROUNDING: f64 = 1e-5;

/// Where a result stands in one list.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    /// From 0.
    pub rank: usize,
    /// The same, with tied results level.
    pub tier: u32,
    pub score: f64,
}

/// How a result's text meets the query.
#[derive(Debug, Clone, Default)]
pub struct TextMatch {
    pub length: f64,
    pub bm25: f64,
    /// The share of the query's idf that it holds.
    pub coverage: f64,
    /// It holds every query term that the collection has.
    pub complete: bool,
    /// Its match score in each text field.
    pub fields: Vec<f64>,
}

/// A result of either list.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub doc: DocId,
    pub before: Option<Place>,
    pub after: Option<Place>,
    /// It was in the baseline's list and is not in the candidate's, and no tie at the cut-off explains that.
    pub left: bool,
    /// The reverse.
    pub arrived: bool,
    /// `None` if the collection lacks it.
    pub text: Option<TextMatch>,
}

pub fn same_score(a: f64, b: f64) -> bool {
    (a - b).abs() <= ROUNDING * a.abs().max(b.abs())
}

impl Outcome {
    /// Its places, if both lists have it.
    pub fn survived(&self) -> Option<(Place, Place)> {
        self.before.zip(self.after)
    }

    /// Whether it is in both lists with different scores.
    pub fn rescored(&self) -> bool {
        self.survived().is_some_and(|(before, after)| !same_score(before.score, after.score))
    }

    /// Its tier before and after. A result that a list lacks stands below all that it has.
    pub fn tiers(&self) -> [u32; 2] {
        [self.before, self.after].map(|place| place.map_or(u32::MAX, |place| place.tier))
    }
}

/// How one query's list changed.
#[derive(Debug, Clone)]
pub struct Difference {
    pub query: QueryId,
    /// The baseline's results in its order, then the others in the candidate's.
    pub results: Vec<Outcome>,
    /// How many results each list has.
    pub before: usize,
    pub after: usize,
    /// Rank-biased overlap, as deep as the shorter list; `None` if one is empty.
    pub overlap: Option<f64>,
    /// The same, but as deep as the longer list, so that it falls when a list shrinks or vanishes.
    pub likeness: f64,
    /// The query has a term that no document holds.
    pub unknown_words: bool,
    /// Its distinct terms that some document holds.
    pub terms: usize,
    /// The coverage of a document drawn at random.
    pub coverage_by_chance: f64,
    /// Pairs that both lists order, and those that they order differently.
    pub pairs: usize,
    pub flips: usize,
    /// For each signal, how the flips go.
    pub leans: Vec<Lean>,
}

impl Difference {
    /// The lists to the depth that both reach. The texts and the flips are left empty.
    pub fn new(alignment: &Alignment, query: &QueryId, depth: usize) -> Self {
        let cuts = [&alignment.baseline, &alignment.candidate].map(|release| release.cut_at(query));
        let horizon = cuts.into_iter().flatten().filter(|&cut| cut > 0).fold(depth, usize::min);
        let (old, new) =
            (alignment.baseline.run.top(query, usize::MAX), alignment.candidate.run.top(query, usize::MAX));
        let (old, new) = (favouring(old, new, horizon), favouring(new, old, horizon));
        let is_cut = [(cuts[0], &alignment.baseline), (cuts[1], &alignment.candidate)]
            .map(|(cut, release)| cut.is_some() || release.run.top(query, usize::MAX).len() > horizon);
        // Which of the results that tie for the last places are shown is chance.
        let by_chance = |entry: &Entry, list: &[&Entry], is_cut: bool| {
            let tied = list.iter().rev().take_while(|last| last.tier == entry.tier).count();
            is_cut && tied > 1
        };

        let place = |rank: usize, entry: &Entry| Place { rank, tier: entry.tier, score: entry.score };
        let mut new_places: HashMap<_, _> =
            new.iter().enumerate().map(|(rank, entry)| (&entry.doc, place(rank, entry))).collect();
        let mut results = Vec::with_capacity(old.len());
        for (rank, entry) in old.iter().enumerate() {
            let after = new_places.remove(&entry.doc);
            let left = after.is_none() && !by_chance(entry, &old, is_cut[0] && is_cut[1]);
            results.push(Outcome {
                doc: entry.doc.clone(),
                before: Some(place(rank, entry)),
                after,
                left,
                arrived: false,
                text: None,
            });
        }
        for entry in &new {
            if let Some(after) = new_places.remove(&entry.doc) {
                let arrived = !by_chance(entry, &new, is_cut[0] && is_cut[1]);
                results.push(Outcome {
                    doc: entry.doc.clone(),
                    before: None,
                    after: Some(after),
                    left: false,
                    arrived,
                    text: None,
                });
            }
        }
        let [old_ids, new_ids] = [&old, &new].map(|list| list.iter().map(|entry| &entry.doc).collect::<Vec<_>>());
        let overlap = |depth: usize| rank_biased_overlap(&old_ids, &new_ids, depth.min(OVERLAP_DEPTH));
        let shorter = old.len().min(new.len());
        // All of a list may be documents that the other collection lacks.
        let churned = shorter == 0
            && [&alignment.baseline, &alignment.candidate]
                .iter()
                .all(|release| !release.served.top(query, 1).is_empty());
        Self {
            query: query.clone(),
            before: old.len(),
            after: new.len(),
            overlap: (shorter > 0).then(|| overlap(shorter)),
            likeness: if churned { 1.0 } else { overlap(horizon) },
            results,
            unknown_words: false,
            terms: 0,
            coverage_by_chance: 0.0,
            pairs: 0,
            flips: 0,
            leans: Vec::new(),
        }
    }

    /// The results that both lists have, with their places.
    pub fn survivors(&self) -> impl Iterator<Item = (&Outcome, Place, Place)> {
        self.results.iter().filter_map(|result| result.survived().map(|(before, after)| (result, before, after)))
    }

    /// The baseline's results.
    pub fn old(&self) -> &[Outcome] {
        &self.results[..self.before]
    }

    /// Whether a result moved, left or arrived.
    pub fn moved(&self) -> bool {
        self.flips > 0 || self.results.iter().any(|result| result.left || result.arrived)
    }

    /// Whether the list clearly changed.
    pub fn changed(&self) -> bool {
        self.likeness < CHANGED
    }
}

/// The top of a list, with its ties in the other list's order, since their own order means nothing.
fn favouring<'a>(entries: &'a [Entry], other: &[Entry], depth: usize) -> Vec<&'a Entry> {
    let tiers: HashMap<_, _> = other.iter().take(2 * depth).map(|entry| (&entry.doc, entry.tier)).collect();
    let mut top: Vec<_> = entries.iter().take(depth).collect();
    top.sort_by_key(|entry| (entry.tier, tiers.get(&entry.doc).copied().unwrap_or(u32::MAX), &entry.doc));
    top
}

/// The rank-biased overlap of two lists' tops, as deep as the shorter; `None` if one is empty.
pub fn overlap(a: &[Entry], b: &[Entry]) -> Option<f64> {
    let depth = a.len().min(b.len()).min(OVERLAP_DEPTH);
    let ids =
        |list, other| favouring(list, other, depth).into_iter().map(|entry| entry.doc.clone()).collect::<Vec<_>>();
    (depth > 0).then(|| rank_biased_overlap(&ids(a, b), &ids(b, a), depth))
}

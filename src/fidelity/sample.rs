//! One query's labelled pairs, kept small enough that thousands of queries fit in memory.

use foldhash::HashMap;

use crate::axiom::Pair;
use crate::data::{Entry, QueryId};
use crate::stats::{Ratio, Row};

/// A pair whose first document the run ranks higher.
#[derive(Debug, Clone, Copy)]
pub struct Labelled {
    /// Its index among the sample's distinct rows.
    row: u16,
    pub ranks: [u16; 2],
}

#[derive(Debug, Clone)]
pub struct Sample {
    pub query: QueryId,
    pub pairs: Vec<Labelled>,
    /// How often BM25 orders these pairs the same way.
    pub bm25: Ratio,
    rows: Box<[Row]>,
    /// Halved, so that no difference overflows.
    scores: Vec<f64>,
    /// The smallest and largest gap between a pair's scores.
    gaps: [f64; 2],
}

impl Sample {
    /// Ranks and the number of pairs are below 65,536.
    pub fn new(query: &QueryId, entries: &[Entry], ranks: &[Pair], rows: &[Row]) -> Self {
        let mut distinct = Vec::new();
        let mut indices = HashMap::with_capacity_and_hasher(rows.len() / 2, Default::default());
        let labelled = |(ranks, &row): (&Pair, &Row)| {
            let row = *indices.entry(row).or_insert_with(|| {
                distinct.push(row);
                (distinct.len() - 1) as u16
            });
            Labelled { row, ranks: ranks.map(|rank| rank as u16) }
        };
        let pairs = ranks.iter().zip(rows).map(labelled).collect();
        let scores = entries.iter().map(|entry| entry.score / 2.0).collect();
        let sample =
            Self { query: query.clone(), pairs, bm25: Ratio::default(), rows: distinct.into(), scores, gaps: [0.0; 2] };
        let gaps = sample.pairs.iter().map(|&pair| sample.gap(pair));
        Self { gaps: gaps.fold([f64::MAX, 0.0], |[low, high], gap| [low.min(gap), high.max(gap)]), ..sample }
    }

    pub fn row(&self, pair: Labelled) -> Row {
        self.rows[usize::from(pair.row)]
    }

    pub fn depth(&self) -> usize {
        self.scores.len()
    }

    /// A pair's score gap, from 0 for the query's smallest to 1 for its largest.
    pub fn score_gap(&self, pair: Labelled) -> f32 {
        let [low, high] = self.gaps;
        if high > low { ((self.gap(pair) - low) / (high - low)) as f32 } else { 0.0 }
    }

    /// The pairs on which no axiom prefers a document.
    pub fn silent(&self) -> Ratio {
        Ratio::new(
            self.pairs.iter().filter(|&&pair| self.row(pair) == Row::default()).count() as f64,
            self.pairs.len() as f64,
        )
    }

    fn gap(&self, pair: Labelled) -> f64 {
        self.scores[usize::from(pair.ranks[0])] - self.scores[usize::from(pair.ranks[1])]
    }
}

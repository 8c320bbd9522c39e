//! One query's labelled pairs, kept small enough that thousands of queries fit in memory.

use crate::axiom::Pair;
use crate::data::{Entry, QueryId};
use crate::stats::{DistinctRows, Ratio, Row, Rows};

/// A pair whose first document the run ranks higher.
#[derive(Debug, Clone, Copy)]
pub struct Labelled {
    /// Its index among the sample's distinct rows.
    pub row: u16,
    pub ranks: [u16; 2],
}

#[derive(Debug, Clone)]
pub struct Sample {
    pub query: QueryId,
    pub pairs: Vec<Labelled>,
    /// How often BM25 orders these pairs the same way.
    pub bm25: Ratio,
    rows: Rows,
    /// Halved, so that no difference overflows.
    scores: Vec<f64>,
    /// The smallest and largest gap between a pair's scores.
    gaps: [f64; 2],
}

impl Sample {
    /// Ranks and the number of pairs are below 65,536.
    pub fn new(query: &QueryId, entries: &[Entry], ranks: &[Pair], rows: &Rows) -> Self {
        let mut distinct = DistinctRows::new(rows.width);
        let labelled = |(ranks, row): (&Pair, Row)| Labelled {
            row: distinct.add(row.blocks()) as u16,
            ranks: ranks.map(|rank| rank as u16),
        };
        let pairs = ranks.iter().zip(rows.iter()).map(labelled).collect();
        distinct.rows.blocks.shrink_to_fit();
        let scores = entries.iter().map(|entry| entry.score / 2.0).collect();
        let sample =
            Self { query: query.clone(), pairs, bm25: Ratio::default(), rows: distinct.rows, scores, gaps: [0.0; 2] };
        let gaps = sample.pairs.iter().map(|&pair| sample.gap(pair));
        Self { gaps: gaps.fold([f64::MAX, 0.0], |[low, high], gap| [low.min(gap), high.max(gap)]), ..sample }
    }

    pub fn row(&self, pair: Labelled) -> Row<'_> {
        self.rows.get(usize::from(pair.row))
    }

    pub fn distinct_rows(&self) -> usize {
        self.rows.count()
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
        Ratio::new(self.pairs.iter().filter(|&&pair| self.row(pair).is_zero()).count() as f64, self.pairs.len() as f64)
    }

    fn gap(&self, pair: Labelled) -> f64 {
        self.scores[usize::from(pair.ranks[0])] - self.scores[usize::from(pair.ranks[1])]
    }
}

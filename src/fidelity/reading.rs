//! Which of a ranking's documents a diagnosis reads. Reading takes most of the time on a very large run, whose figures
//! a sample gives as well.

use super::ladder;
use crate::axiom::Pair;
use crate::data::Entry;
use crate::pairs::{TOP, sampled_pairs};
use crate::stats::Seed;

/// About this many of a run's results are read at most.
const RESULTS: usize = 750_000;
/// So many documents have more pairs than are sampled.
const FEWEST: usize = 110;
/// Of the queries that are read in part, about this many are on the ladder, which needs all of their top.
const LADDER_QUERIES: usize = 500;

/// One query's pairs to judge, and what that takes.
pub struct Reading {
    /// As ranks. Each pair below the top has the same chance, however few documents are read.
    pub pairs: Vec<Pair>,
    /// The results to read, unless all are.
    pub part: Option<Vec<Entry>>,
    pub is_on_ladder: bool,
}

impl Reading {
    /// For a ranking among so many `queries`.
    pub fn of(entries: &[Entry], queries: usize, seed: Seed) -> Self {
        let (depth, allowed) = (entries.len(), (RESULTS / queries.max(1)).max(FEWEST));
        if depth <= allowed + ladder::DEPTH {
            return Self { pairs: sampled_pairs(depth, seed.named("pairs")), part: None, is_on_ladder: true };
        }
        let mut rng = seed.named("reading").rng();
        let (is_on_ladder, mut drawn) =
            (rng.usize(..queries) < LADDER_QUERIES, rng.choose_multiple(0..depth as u32, allowed));
        let mut is_read = vec![false; depth];
        is_read[..if is_on_ladder { ladder::DEPTH } else { TOP as usize }].fill(true);
        drawn.iter().for_each(|&rank| is_read[rank as usize] = true);
        // In a random order, it does no harm that the first few are passed over.
        rng.shuffle(&mut drawn);
        let others =
            sampled_pairs(allowed, seed.named("pairs")).into_iter().skip(crate::pairs::all_pairs(TOP as usize).count());
        let others = others.map(|pair| pair.map(|at| drawn[at as usize])).map(|[a, b]| [a.min(b), a.max(b)]);
        let pairs = crate::pairs::all_pairs(TOP as usize).chain(others.filter(|pair| pair[1] >= TOP)).collect();
        let part = entries.iter().zip(is_read).filter(|(_, is_read)| *is_read).map(|(entry, _)| entry.clone());
        Self { pairs, part: Some(part.collect()), is_on_ladder }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_has_the_pairs_of_the_whole_at_each_gap() {
        let entry = |tier: u32| Entry { doc: tier.to_string().as_str().into(), score: -f64::from(tier), tier };
        let entries: Vec<_> = (0..1000).map(entry).collect();
        let by_gap = |queries: usize| {
            let mut counts = [0.0; 4];
            for reading in (0..200).map(|seed| Reading::of(&entries, queries, Seed(seed))) {
                let read = reading.part.as_deref().unwrap_or(&entries);
                assert_eq!(read.len() < 300, queries > 1000);
                for [above, below] in reading.pairs {
                    assert!([above, below].iter().all(|rank| read.binary_search_by_key(rank, |own| own.tier).is_ok()));
                    counts[[20, 100, 500].partition_point(|&edge| edge <= below - above)] += 1.0;
                }
            }
            counts
        };
        let (whole, part) = (by_gap(100), by_gap(7000));
        assert!(whole.iter().zip(part).all(|(whole, part)| f64::abs(part / whole - 1.0) < 0.03), "{whole:?} {part:?}");
    }
}

//! A random forest for rows of 1, -1 and 0, with scikit-learn's choices.
//!
//! The rows to predict are mostly known before fitting, so they go down each tree as it grows and no tree
//! need be kept.

use super::kept_trees::Trees;
use super::rows::Rows;
use super::tree::{Grower, Item, UNIT, Weights};
use super::{Seed, TrainingRows};

pub use super::tree::{Importance, Settings};

/// What to fit.
pub struct Forest<'a> {
    pub training: &'a TrainingRows,
    pub settings: Settings,
    pub seed: Seed,
}

impl Forest<'_> {
    /// `P(x) - P(-x)` for each row, where `P` is the probability of "first". Branches that no
    /// row reaches are not grown.
    pub fn margins(&self, rows: &Rows) -> Vec<f64> {
        self.grow(rows, None, None).0
    }

    /// The same margins, and each feature's importance.
    pub fn margins_and_importance(&self, rows: &Rows) -> (Vec<f64>, Vec<Importance>) {
        let mut importance = vec![Importance::default(); self.training.features.capacity()];
        let margins = self.grow(rows, Some(&mut importance), None).0;
        let total: f64 = importance.iter().map(|importance| importance.share).sum();
        for importance in importance.iter_mut().filter(|_| total > 0.0) {
            *importance = Importance { share: importance.share / total, signed: importance.signed / total };
        }
        (margins, importance)
    }

    /// The trees themselves.
    pub(crate) fn trees(&self) -> Trees {
        self.grow(&Rows::new(self.training.rows().width), None, Some(Trees::default())).1.unwrap_or_default()
    }

    fn grow(
        &self,
        rows: &Rows,
        mut importance: Option<&mut [Importance]>,
        kept: Option<Trees>,
    ) -> (Vec<f64>, Option<Trees>) {
        let (distinct, slots) = self.slots();
        let blocks = || 0..distinct.width;
        let probes: Vec<_> = blocks().flat_map(|at| rows.iter().flat_map(move |row| [row.0[at], -row.0[at]])).collect();
        let item = |block| Item { block, weights: Weights::default() };
        let mut items: Vec<_> = blocks().flat_map(|at| distinct.iter().map(move |row| item(row.0[at]))).collect();
        let mut grower = Grower::new(&self.training.features, self.settings, &probes);
        grower.kept = kept;
        for tree in (0..self.settings.trees).filter(|_| !slots.is_empty()) {
            let seed = self.seed.numbered(tree);
            let (first_blocks, others) = items.split_at_mut(distinct.count());
            draw(&slots, first_blocks, seed);
            for (item, first) in others.iter_mut().zip(first_blocks.iter().cycle()) {
                item.weights = first.weights;
            }
            grower.grow(&items, seed.numbered(0), importance.as_deref_mut());
        }
        let scale = f64::from(UNIT) * self.settings.trees as f64;
        let margin = |&[row, negated]: &[u32; 2]| (f64::from(row) - f64::from(negated)) / scale;
        (grower.sums.as_chunks().0.iter().map(margin).collect(), grower.kept)
    }

    /// Every distinct row in both orientations, and for each example twice its row's index, plus 1 for "second".
    fn slots(&self) -> (Rows, Vec<u32>) {
        let (mut distinct, mut slots) = (Rows::new(self.training.rows().width), Vec::new());
        let mut add_slots = |rows: usize, counts: [u32; 2]| {
            for (label, count) in (0..).zip(counts) {
                slots.extend(std::iter::repeat_n(2 * (rows as u32 - 1) + label, count as usize));
            }
        };
        for (row, &[first, second]) in self.training.rows().iter().zip(&self.training.counts) {
            distinct.blocks.extend(row.blocks());
            add_slots(distinct.count(), [first, second]);
            // The row of zeros is its own negation.
            if !row.is_zero() {
                distinct.blocks.extend(row.negated());
            }
            add_slots(distinct.count(), [second, first]);
        }
        (distinct, slots)
    }
}

/// Draws as many examples as there are, with replacement, into counts. Their number is even.
fn draw(slots: &[u32], items: &mut [Item], seed: Seed) {
    for item in items.iter_mut() {
        item.weights = Weights::default();
    }
    let mut rng = seed.rng();
    for _ in 0..slots.len() / 2 {
        let bits = rng.u64(..);
        for half in [bits >> 32, bits & 0xffff_ffff] {
            let slot = slots[((half * slots.len() as u64) >> 32) as usize];
            items[slot as usize / 2].weights.add_one(slot % 2 == 1);
        }
    }
}

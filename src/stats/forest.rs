//! A random forest for rows of 1, -1 and 0, with scikit-learn's choices.
//!
//! The rows to predict are known before fitting, so they go down each tree as it grows and no tree
//! is kept.

use super::tree::{Grower, Item, UNIT, Weights};
use super::{Row, Seed, TrainingRows};

#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub trees: usize,
    pub max_depth: u32,
    /// The fewest drawn rows in a leaf.
    pub min_leaf: u32,
}

impl Settings {
    /// Those of Völske et al.
    pub const PAPER: Self = Self { trees: 128, max_depth: 20, min_leaf: 1 };

    /// Leaves of 100 rows, or fewer on a small input. Leaves of one row learn the training queries by heart.
    pub fn smoothed(examples: &TrainingRows) -> Self {
        Self { min_leaf: (examples.total() / 100).clamp(1, 100) as u32, ..Self::PAPER }
    }
}

/// How much a feature's splits lower the impurity.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Importance {
    /// Its share of the whole decrease.
    pub share: f64,
    /// The same, counting as negative the splits where a higher value makes "first" less likely.
    pub signed: f64,
}

/// What to fit.
pub struct Forest<'a> {
    pub examples: &'a TrainingRows,
    /// The features that trees may draw, as a mask. Rows are 0 outside it.
    pub features: u64,
    pub settings: Settings,
    pub seed: Seed,
}

impl Forest<'_> {
    /// `P(x) - P(-x)` for each row, where `P` is the probability of "first". Branches that no
    /// row reaches are not grown.
    pub fn margins(&self, rows: &[Row]) -> Vec<f64> {
        self.grow(rows, None)
    }

    /// The same margins, and each feature's importance.
    pub fn margins_and_importance(&self, rows: &[Row]) -> (Vec<f64>, Vec<Importance>) {
        let mut importance = vec![Importance::default(); Row::WIDTH];
        let margins = self.grow(rows, Some(&mut importance));
        let total: f64 = importance.iter().map(|importance| importance.share).sum();
        for importance in importance.iter_mut().filter(|_| total > 0.0) {
            *importance = Importance { share: importance.share / total, signed: importance.signed / total };
        }
        (margins, importance)
    }

    fn grow(&self, rows: &[Row], mut importance: Option<&mut [Importance]>) -> Vec<f64> {
        let (distinct, slots) = self.slots();
        let probes: Vec<_> = rows.iter().flat_map(|&row| [row, -row]).collect();
        let mut grower = Grower::new(self.features, self.settings, &probes);
        let mut items: Vec<_> = distinct.into_iter().map(|row| Item { row, weights: Weights::default() }).collect();
        for tree in (0..self.settings.trees).filter(|_| !slots.is_empty()) {
            let seed = self.seed.numbered(tree);
            draw(&slots, &mut items, seed);
            grower.grow(&items, seed.numbered(0), importance.as_deref_mut());
        }
        let scale = f64::from(UNIT) * self.settings.trees as f64;
        grower.sums.as_chunks().0.iter().map(|&[row, negated]| (f64::from(row) - f64::from(negated)) / scale).collect()
    }

    /// Every distinct row in both orientations, and for each example twice its row's index, plus 1 for "second".
    fn slots(&self) -> (Vec<Row>, Vec<u32>) {
        let (mut distinct, mut slots) = (Vec::new(), Vec::new());
        for (&row, &[first, second]) in self.examples.rows.iter().zip(&self.examples.counts) {
            for (row, counts) in [(row, [first, second]), (-row, [second, first])] {
                // The row of zeros is its own negation.
                if distinct.last() != Some(&row) {
                    distinct.push(row);
                }
                for (label, count) in (0..).zip(counts) {
                    slots.extend(std::iter::repeat_n(2 * (distinct.len() as u32 - 1) + label, count as usize));
                }
            }
        }
        (distinct, slots)
    }
}

/// Draws as many examples as there are, with replacement, into counts. Their number is even.
fn draw(slots: &[u32], items: &mut [Item], seed: Seed) {
    items.iter_mut().for_each(|item| item.weights = Weights::default());
    let mut rng = seed.rng();
    for _ in 0..slots.len() / 2 {
        let bits = rng.u64(..);
        for half in [bits >> 32, bits & 0xffff_ffff] {
            let slot = slots[((half * slots.len() as u64) >> 32) as usize];
            items[slot as usize / 2].weights.add_one(slot % 2 == 1);
        }
    }
}

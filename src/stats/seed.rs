//! Seeds that branch by name, so that no random choice depends on the order of work.

use xxhash_rust::xxh3::xxh3_64_with_seed;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seed(pub u64);

impl Seed {
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self(xxh3_64_with_seed(name.as_bytes(), self.0))
    }

    #[must_use]
    #[inline]
    pub fn numbered(self, number: usize) -> Self {
        Self(xxh3_64_with_seed(&(number as u64).to_le_bytes(), self.0))
    }

    pub fn rng(self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.0)
    }

    /// Deals named items evenly into folds, whatever their order. Returns each one's fold.
    pub fn deal<'a>(self, names: impl IntoIterator<Item = &'a str>, folds: usize) -> Vec<usize> {
        let mut order: Vec<_> = names.into_iter().map(|name| self.named(name)).zip(0..).collect();
        order.sort_unstable();
        let mut dealt = vec![0; order.len()];
        for (turn, (_, item)) in order.into_iter().enumerate() {
            dealt[item] = turn % folds;
        }
        dealt
    }
}

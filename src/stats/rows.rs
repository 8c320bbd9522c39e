//! Rows of features that are 1, -1 or 0, where negating a row swaps its label.

use std::ops::Neg;

use foldhash::HashMap;

/// Up to 64 features, a bit each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Row {
    pub positive: u64,
    pub negative: u64,
}

impl Row {
    pub const WIDTH: usize = 64;

    pub fn get(self, feature: usize) -> i8 {
        (self.positive >> feature & 1) as i8 - (self.negative >> feature & 1) as i8
    }

    /// The one of this row and its negation that stands for both, and whether it is the negation.
    #[inline]
    pub fn canonical(self) -> (Self, bool) {
        if self.positive >= self.negative { (self, false) } else { (-self, true) }
    }

    /// With all features outside the mask set to 0.
    pub fn masked(self, mask: u64) -> Self {
        Self { positive: self.positive & mask, negative: self.negative & mask }
    }

    /// Each feature that is not 0, with its value.
    #[inline]
    pub fn features(self) -> impl Iterator<Item = (usize, f64)> {
        let mut left = self.positive | self.negative;
        std::iter::from_fn(move || {
            let feature = (left != 0).then(|| left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some((feature, f64::from(self.get(feature))))
        })
    }
}

impl Neg for Row {
    type Output = Self;

    fn neg(self) -> Self {
        Self { positive: self.negative, negative: self.positive }
    }
}

/// Rows labelled "first". Each also stands for its negation, labelled "second".
#[derive(Debug, Default)]
pub struct TrainingRows {
    /// Distinct canonical rows, in order of appearance.
    pub rows: Vec<Row>,
    /// How often each was given as it is, and how often negated.
    pub counts: Vec<[u32; 2]>,
    indices: HashMap<Row, u32>,
}

impl TrainingRows {
    /// Adds a row. Returns its index and whether it is kept negated.
    #[inline]
    pub fn add(&mut self, row: Row) -> (u32, bool) {
        let (row, negated) = row.canonical();
        let index = *self.indices.entry(row).or_insert_with(|| {
            self.rows.push(row);
            self.counts.push([0, 0]);
            self.rows.len() as u32 - 1
        });
        self.counts[index as usize][usize::from(negated)] += 1;
        (index, negated)
    }

    /// How many rows were added.
    pub fn total(&self) -> usize {
        self.counts.iter().flatten().map(|&count| count as usize).sum()
    }
}

impl FromIterator<Row> for TrainingRows {
    fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
        let mut examples = Self::default();
        rows.into_iter().for_each(|row| _ = examples.add(row));
        examples
    }
}

//! Cuts pairs into bins of about equal size by the gap between their ranks or scores.

use rayon::slice::ParallelSliceMut;

use super::sample::{Labelled, Sample};

pub const BINS: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Gap {
    Rank,
    Score,
}

impl Gap {
    fn of(self, sample: &Sample, pair: Labelled) -> f32 {
        match self {
            Self::Rank => f32::from(pair.ranks[1] - pair.ranks[0]),
            Self::Score => sample.score_gap(pair),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Span {
    from: f32,
    to: f32,
    pub pairs: usize,
}

/// Quantile bins. Equal gaps share a bin, so there may be fewer than 24.
#[derive(Debug)]
pub struct Edges {
    gap: Gap,
    pub bins: Vec<Span>,
}

impl Edges {
    pub fn of(samples: &[Sample], gap: Gap) -> Self {
        let mut gaps = Vec::with_capacity(samples.iter().map(|sample| sample.pairs.len()).sum());
        // Gaps are not negative, so their bits sort as they do.
        gaps.extend(
            samples.iter().flat_map(|sample| sample.pairs.iter().map(move |&pair| gap.of(sample, pair).to_bits())),
        );
        gaps.par_sort_unstable();
        let (mut bins, mut start) = (Vec::new(), 0);
        for bin in 1..=BINS {
            let quantile = (gaps.len() * bin).div_ceil(BINS);
            if quantile > start {
                let to = gaps[quantile - 1];
                let end = gaps.partition_point(|&gap| gap <= to);
                bins.push(Span { from: f32::from_bits(gaps[start]), to: f32::from_bits(to), pairs: end - start });
                start = end;
            }
        }
        Self { gap, bins }
    }

    /// The bin of one of the pairs that the edges were cut from.
    #[inline]
    pub fn bin(&self, sample: &Sample, pair: Labelled) -> usize {
        let gap = self.gap.of(sample, pair);
        self.bins.partition_point(|bin| bin.to < gap)
    }

    /// A bin's smallest and largest gap, as JSON has them.
    pub fn range(&self, bin: usize) -> [serde_json::Number; 2] {
        [self.bins[bin].from, self.bins[bin].to].map(|gap| match self.gap {
            Gap::Rank => (gap as u64).into(),
            Gap::Score => {
                serde_json::Number::from_f64((f64::from(gap) * 1e6).round() / 1e6).unwrap_or_else(|| 0.into())
            }
        })
    }
}

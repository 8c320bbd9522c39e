//! Effectiveness measures, as trec_eval computes them.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::data::{Entry, Grades, Qrels, QueryId, Run};
use crate::error::Error;

/// A measure and its cut-off, named as ir_measures names it: `nDCG@10`, `AP`, `RR`, `P@10`, `R@100`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Metric {
    kind: Kind,
    cutoff: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Ndcg,
    AveragePrecision,
    ReciprocalRank,
    Precision,
    Recall,
}

const NAMES: &[(&str, Kind)] = &[
    ("nDCG", Kind::Ndcg),
    ("AP", Kind::AveragePrecision),
    ("RR", Kind::ReciprocalRank),
    ("P", Kind::Precision),
    ("R", Kind::Recall),
    ("MAP", Kind::AveragePrecision),
    ("MRR", Kind::ReciprocalRank),
    ("Recall", Kind::Recall),
];

impl Metric {
    /// nDCG@10.
    pub const NDCG_10: Self = Self { kind: Kind::Ndcg, cutoff: Some(10) };

    /// The measures in a report.
    pub const REPORTED: [Self; 5] = [
        Self::NDCG_10,
        Self { kind: Kind::AveragePrecision, cutoff: None },
        Self { kind: Kind::ReciprocalRank, cutoff: None },
        Self { kind: Kind::Precision, cutoff: Some(10) },
        Self { kind: Kind::Recall, cutoff: Some(100) },
    ];

    /// The score of each judged query that the run answers. A grade of `level` or more is relevant;
    /// nDCG takes the grade itself as the gain.
    pub fn by_query<'r>(self, run: &'r Run, qrels: &Qrels, level: f64) -> BTreeMap<&'r QueryId, f64> {
        let score = |(query, entries): (&'r QueryId, &Vec<Entry>)| {
            Some((query, self.score(entries, qrels.queries.get(query)?, level)))
        };
        run.rankings.iter().filter_map(score).collect()
    }

    pub(crate) fn score(self, entries: &[Entry], grades: &Grades, level: f64) -> f64 {
        let cutoff = self.cutoff.unwrap_or(usize::MAX);
        let found = entries.iter().take(cutoff).map(|entry| grades.get(&entry.doc).copied());
        let mut hits = (1u32..)
            .zip(found.clone())
            .filter(|(_, grade)| grade.is_some_and(|grade| grade >= level))
            .map(|(rank, _)| f64::from(rank));
        let relevant = grades.values().filter(|&&grade| grade >= level).count() as f64;
        let (part, whole) = match self.kind {
            Kind::Ndcg => {
                let mut ideal: Vec<_> = grades.values().copied().collect();
                ideal.sort_by(|a, b| b.total_cmp(a));
                (discounted(found.map(Option::unwrap_or_default)), discounted(ideal.into_iter().take(cutoff)))
            }
            Kind::AveragePrecision => ((1u32..).zip(hits).map(|(count, rank)| f64::from(count) / rank).sum(), relevant),
            Kind::ReciprocalRank => (1.0, hits.next().unwrap_or(0.0)),
            Kind::Precision => (hits.count() as f64, self.cutoff.unwrap_or(entries.len()) as f64),
            Kind::Recall => (hits.count() as f64, relevant),
        };
        if whole > 0.0 { part / whole + 0.0 } else { 0.0 }
    }
}

fn discounted(grades: impl Iterator<Item = f64>) -> f64 {
    (2u32..).zip(grades).map(|(place, grade)| grade.max(0.0) / f64::from(place).log2()).sum()
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES.iter().find(|(_, kind)| *kind == self.kind).map_or("", |(name, _)| name))?;
        match self.cutoff {
            Some(cutoff) => write!(f, "@{cutoff}"),
            None => Ok(()),
        }
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (name, cutoff) =
            text.split_once('@').map_or((text, None), |(name, cutoff)| (name, Some(cutoff.parse().unwrap_or(0))));
        match NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some(&(_, kind)) if cutoff != Some(0) => Ok(Self { kind, cutoff }),
            _ => {
                Err(Error::unknown("measure", text, []).advise("Use nDCG, AP, RR, P or R, with a cut-off such as @10."))
            }
        }
    }
}

//! Names the likely cause of a change.
//!
//! One fault lowers many axioms, so their pattern is a poor guide. Instead each known fault is put
//! into a plain BM25, which says which documents that fault would raise and which it would sink. A
//! cause fits if those are the documents that did move, beyond what the baseline's order and sound
//! BM25 already predict. Only the direction of moves is compared, so the ranker need not be BM25.

use serde::Serialize;

use super::FIRST_PAGE;
use super::drift::{ABSENT, Standings};
use super::lists::{Change, UPENDED};
use crate::analyses::wording::counted;
use crate::axiom::{Pool, Profile};
use crate::formats::QueryId;
use crate::stats::correlation::{pearson, ranks, residual, spearman};
use crate::stats::significance::PairedTest;

/// A fault is named if its moves correlate with the real ones at least this well. A different
/// ranker altogether resembles some fault a little, which must not be called its cause.
const FITS: f64 = 0.4;
/// A further fault is named if it fits nearly as well as the first.
const NEARLY: f64 = 0.95;

/// A likely cause.
#[derive(Debug, Clone, Serialize)]
pub struct Cause {
    pub id: &'static str,
    pub message: String,
    /// From 0 to 1: how well it accounts for the change.
    pub fit: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    IdfDropped,
    IdfInverted,
    LengthIgnored,
    DividedByLength,
    /// Counts enter the score as they are, with or without regard to length.
    Unsaturated(bool),
    CountsIgnored(bool),
    /// Every matched term scores 1.
    Boolean,
    LastTermsDropped(usize),
    FirstTermDropped,
    /// Only this share of the mean length is read.
    Truncated(f64),
    Unstemmed,
}

const FAULTS: &[Fault] = &[
    Fault::IdfDropped,
    Fault::IdfInverted,
    Fault::LengthIgnored,
    Fault::DividedByLength,
    Fault::Unsaturated(true),
    Fault::Unsaturated(false),
    Fault::CountsIgnored(true),
    Fault::CountsIgnored(false),
    Fault::Boolean,
    Fault::LastTermsDropped(1),
    Fault::LastTermsDropped(2),
    Fault::LastTermsDropped(4),
    Fault::FirstTermDropped,
    Fault::Truncated(0.125),
    Fault::Truncated(0.25),
    Fault::Truncated(0.5),
    Fault::Truncated(1.0),
    Fault::Unstemmed,
];

impl Fault {
    fn cause(self) -> (&'static str, &'static str) {
        match self {
            Self::None => ("", ""),
            Self::IdfDropped => (
                "idf",
                "Rare query terms no longer count for more than common ones. Check idf and the collection statistics.",
            ),
            Self::IdfInverted => {
                ("idf", "Common query terms now count for more than rare ones. Check the formula for idf.")
            }
            Self::LengthIgnored => (
                "length",
                "Document length no longer lowers scores. Check length normalisation: b, and whether norms are stored.",
            ),
            Self::DividedByLength => {
                ("length", "Short documents are now favoured far too much. Check whether length is normalised twice.")
            }
            Self::Unsaturated(_) => (
                "term-frequency",
                "Repeats of a term no longer level off, so stuffed documents win. Check saturation: k1.",
            ),
            Self::CountsIgnored(_) => (
                "term-frequency",
                "How often a term occurs no longer counts. Check whether frequencies are indexed, and the similarity.",
            ),
            Self::Boolean => (
                "term-frequency",
                "Every matched term now counts the same, however often it occurs. Check for a boolean similarity or a constant score.",
            ),
            Self::LastTermsDropped(_) => {
                ("query-terms", "The end of the query is ignored. Check query parsing and any limit on its length.")
            }
            Self::FirstTermDropped => ("query-terms", "The start of the query is ignored. Check query parsing."),
            Self::Truncated(_) => (
                "truncation",
                "Matches late in a document no longer count. Check limits on document length, and which fields are searched.",
            ),
            Self::Unstemmed => (
                "analysis",
                "Words no longer match their other inflections. Check the stemmer, at indexing and at query time.",
            ),
        }
    }

    /// BM25 with this fault.
    fn score(self, pool: &Pool, document: &Profile) -> f64 {
        let query = &pool.query;
        let read = if let Self::Truncated(share) = self { share * query.mean_length } else { f64::INFINITY };
        let mut counts = vec![0.0; query.terms.len()];
        let seen =
            document.hits.iter().filter(|hit| f64::from(hit.position) < read && (hit.exact || self != Self::Unstemmed));
        seen.for_each(|hit| counts[usize::from(hit.term)] += 1.0);
        let length = f64::from(document.length()).min(read) / query.mean_length.min(read);
        let norm = match self {
            Self::LengthIgnored | Self::Unsaturated(false) | Self::CountsIgnored(false) => 1.0,
            _ => 0.25 + 0.75 * length,
        };
        let asked = match self {
            Self::LastTermsDropped(count) => &query.sequence[..query.sequence.len().saturating_sub(count).max(1)],
            Self::FirstTermDropped if query.sequence.len() > 1 => &query.sequence[1..],
            _ => &query.sequence[..],
        };
        let gain = |&term: &usize| {
            let (idf, count) = (query.terms[term].idf, counts[term]);
            match self {
                Self::IdfDropped => count / (count + 1.2 * norm),
                Self::IdfInverted => count / (count + 1.2 * norm) / idf,
                Self::Boolean => f64::min(count, 1.0),
                Self::Unsaturated(_) => idf * count / norm,
                Self::CountsIgnored(_) => idf * f64::min(count, 1.0) / (1.0 + 1.2 * norm),
                _ => idf * count / (count + 1.2 * norm),
            }
        };
        asked.iter().map(gain).sum::<f64>() / if self == Self::DividedByLength { length.max(1e-9) } else { 1.0 }
    }
}

/// What one query says about each cause.
#[derive(Debug, Clone, Default)]
pub struct Clues {
    /// For each fault, the partial correlation; `None` if the query did not change.
    fits: Option<Vec<f64>>,
    reversed: bool,
}

impl Clues {
    pub fn of(pool: &Pool, standings: &Standings) -> Self {
        if pool.query.terms.is_empty() || pool.documents.len() < 5 {
            return Self::default();
        }
        let scores =
            |fault: Fault| pool.documents.iter().map(|document| fault.score(pool, document)).collect::<Vec<_>>();
        let [before, after] =
            [0, 1].map(|run| standings.tiers[run].iter().map(|&tier| -f64::from(tier)).collect::<Vec<_>>());
        let sound = scores(Fault::None);
        let known = residual(&ranks(&before), &[]);
        let known = [&known[..], &residual(&ranks(&sound), &[&known])];
        let moves = residual(&ranks(&after), &known);
        let fit = |&fault: &Fault| pearson(&moves, &residual(&ranks(&scores(fault)), &known)).unwrap_or(0.0);

        // Upside down: among the candidate's own results, against the baseline or, for new results, against BM25.
        let opposes = |reference: &[f64], keep: &dyn Fn(usize) -> bool| {
            let (after, reference): (Vec<_>, Vec<_>) =
                (0..after.len()).filter(|&at| keep(at)).map(|at| (after[at], reference[at])).unzip();
            after.len() >= 5 && spearman(&after, &reference).is_some_and(|correlation| correlation < -0.7)
        };
        let within = |at: usize, depth: u32| standings.ranks.iter().all(|ranks| ranks[at] < depth);
        let reversed = [FIRST_PAGE as u32, ABSENT].into_iter().any(|depth| opposes(&before, &|at| within(at, depth)))
            || opposes(&sound, &|at| standings.ranks[1][at] != ABSENT);
        Self { fits: (before != after).then(|| FAULTS.iter().map(fit).collect()), reversed }
    }
}

/// The causes that fit, the likeliest first.
pub fn likely(clues: &[(&QueryId, &Clues)], changes: &[Change]) -> Vec<Cause> {
    let upended: foldhash::HashSet<_> =
        changes.iter().filter(|change| change.overlap < UPENDED).map(|change| &change.query).collect();
    let reversed = clues.iter().filter(|(query, clues)| clues.reversed && upended.contains(query)).count();
    if reversed * 2 > upended.len() {
        let message = format!(
            "The order is upside down for {}. Check the direction of the sort, and whether scores are distances.",
            counted(reversed, "query")
        );
        return vec![Cause { id: "reversed", message, fit: reversed as f64 / upended.len() as f64 }];
    }
    let cause = |(at, fault): (usize, &Fault)| {
        let fits: Vec<_> = clues.iter().filter_map(|(_, clues)| Some(clues.fits.as_ref()?[at])).collect();
        let test = PairedTest::new(&fits).filter(|test| test.mean >= FITS && test.p_two_sided() < 0.01)?;
        let (id, message) = fault.cause();
        Some(Cause { id, message: message.to_owned(), fit: test.mean })
    };
    let mut fitting: Vec<_> = FAULTS.iter().enumerate().filter_map(cause).collect();
    fitting.sort_by(|a, b| b.fit.total_cmp(&a.fit));
    // A boolean similarity loses idf and length too.
    if let Some(fit) = fitting.first().filter(|cause| cause.message == Fault::Boolean.cause().1).map(|cause| cause.fit)
    {
        let also = [Fault::IdfDropped, Fault::LengthIgnored].map(Fault::cause).map(|(id, message)| Cause {
            id,
            message: message.to_owned(),
            fit,
        });
        fitting.splice(1..1, also);
    }
    let mut causes: Vec<Cause> = Vec::new();
    for cause in fitting {
        if causes.iter().all(|earlier| earlier.id != cause.id && cause.fit >= NEARLY * earlier.fit) {
            causes.push(cause);
        }
    }
    causes
}

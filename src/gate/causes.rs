//! Names the likely cause of a change.
//!
//! One fault lowers many axioms, so their pattern is a poor guide. Instead each known fault is put
//! into a plain BM25, which says which documents that fault would raise and which it would sink. A
//! cause fits if those are the documents that did move, beyond what the baseline's order and sound
//! BM25 already predict. Only the direction of moves is compared, so the ranker need not be BM25.

use foldhash::HashSet;
use serde::Serialize;

use super::FIRST_PAGE;
use super::drift::RankPositions;
use super::lists::{QueryChange, UPENDED};
use crate::axiom::{Candidates, QueryMatch};
use crate::data::QueryId;
use crate::stats::correlation::{chance_of_spearman, pearson, ranks, residual, spearman};
use crate::stats::significance::{Standard, Test};

/// A fault is named if its moves correlate with the real ones at least this well. A different
/// ranker altogether resembles some fault a little, which must not be called its cause.
const FITS: f64 = 0.4;
/// A further fault is named if it fits nearly as well as the first.
const NEARLY: f64 = 0.95;
/// A list is upside down if it correlates with what it should be below this.
const UPSIDE_DOWN: f64 = -0.7;
const REVERSED: &str = "The order is upside down. Check the direction of the sort, and whether scores are distances.";

/// A likely cause.
#[derive(Debug, Clone, Serialize)]
pub struct Cause {
    pub id: &'static str,
    pub message: String,
    /// From 0 to 1: how well it accounts for the change.
    pub fit: f64,
    /// The queries that it fits, each taken alone.
    pub queries: usize,
    /// Of a test over queries, corrected for all the causes tried.
    pub p: f64,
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
                "Every matched term now counts the same, however often it occurs, however rare it is and however long the document. Check for a boolean similarity or a constant score.",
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
    fn score(self, candidates: &Candidates, document: &QueryMatch) -> f64 {
        let query = &candidates.query;
        let read = if let Self::Truncated(share) = self { share * query.mean_length } else { f64::INFINITY };
        let mut counts = vec![0.0; query.terms.len()];
        let results =
            document.hits.iter().filter(|hit| f64::from(hit.position) < read && (hit.exact || self != Self::Unstemmed));
        results.for_each(|hit| counts[usize::from(hit.term)] += 1.0);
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
pub struct CauseFits {
    /// For each fault, the partial correlation; `None` if the query did not change.
    fits: Option<Vec<f64>>,
    reversed: bool,
    /// How likely an order drawn at random would be to look reversed.
    reversed_by_chance: f64,
    /// How likely it would be to look as reversed as this one does.
    as_reversed_by_chance: Option<f64>,
}

impl CauseFits {
    /// The pool holds both runs' top `depth`.
    pub fn of(candidates: &Candidates, positions: &RankPositions, depth: usize) -> Self {
        if candidates.query.terms.is_empty() || candidates.documents.len() < 5 {
            return Self::default();
        }
        let scores = |fault: Fault| {
            candidates.documents.iter().map(|document| fault.score(candidates, document)).collect::<Vec<_>>()
        };
        let [before, after] =
            [0, 1].map(|run| positions.tiers[run].iter().map(|&tier| -f64::from(tier)).collect::<Vec<_>>());
        let sound = scores(Fault::None);
        let known = residual(&ranks(&before), &[]);
        let known = [&known[..], &residual(&ranks(&sound), &[&known])];
        let moves = residual(&ranks(&after), &known);
        let fit = |&fault: &Fault| pearson(&moves, &residual(&ranks(&scores(fault)), &known)).unwrap_or(0.0);

        // Upside down: among the candidate's own results, against the baseline or, for new results, against BM25.
        // A document below `depth` is in the pool only for being high in the other run, so it would always look so.
        let in_top = |run: usize, depth: usize, at: usize| (positions.ranks[run][at] as usize) < depth;
        let in_both = |depth: usize| -> Vec<_> {
            (0..after.len()).filter(|&at| in_top(0, depth, at) && in_top(1, depth, at)).collect()
        };
        let returned = (0..after.len()).filter(|&at| in_top(1, depth, at)).collect();
        let views = [(&before, in_both(FIRST_PAGE.min(depth))), (&before, in_both(depth)), (&sound, returned)];
        let mut cause_fits =
            Self { fits: (before != after).then(|| FAULTS.iter().map(fit).collect()), ..Self::default() };
        let looks = views.len() as f64;
        for (reference, documents) in views {
            let (after, reference): (Vec<_>, Vec<_>) =
                documents.into_iter().map(|at| (after[at], reference[at])).unzip();
            if let Some(correlation) = spearman(&after, &reference).filter(|_| after.len() >= 5) {
                cause_fits.reversed |= correlation < UPSIDE_DOWN;
                cause_fits.reversed_by_chance += chance_of_spearman(UPSIDE_DOWN, after.len());
                if correlation < UPSIDE_DOWN {
                    let levels =
                        |values: &[f64]| values.iter().map(|value| value.to_bits()).collect::<HashSet<_>>().len();
                    let chance = looks * chance_of_spearman(correlation, levels(&after).min(levels(&reference)));
                    cause_fits.as_reversed_by_chance =
                        Some(chance.min(cause_fits.as_reversed_by_chance.unwrap_or(1.0)));
                }
            }
        }
        cause_fits
    }
}

/// The causes that fit, the likeliest first. Each is tested on its own evidence.
pub fn likely(cause_fits: &[(&QueryId, &CauseFits)], changes: &[QueryChange]) -> Vec<Cause> {
    let upended: HashSet<_> =
        changes.iter().filter(|change| change.overlap < UPENDED).map(|change| &change.query).collect();
    let suspects: Vec<_> =
        cause_fits.iter().filter(|(query, _)| upended.contains(query)).map(|(_, cause_fits)| *cause_fits).collect();
    let reversed = suspects.iter().filter(|cause_fits| cause_fits.reversed).count();
    let chances: Vec<_> = suspects.iter().map(|cause_fits| cause_fits.reversed_by_chance).collect();
    // Many short lists that look reversed are evidence, and so is a single long one.
    let clearest = suspects.iter().filter_map(|cause_fits| cause_fits.as_reversed_by_chance).fold(1.0, f64::min);
    let reversal = Test::of_count(reversed, &chances).map(|many| Test {
        effect: reversed as f64 / suspects.len() as f64,
        p: (2.0 * many.p.min(clearest * cause_fits.len() as f64)).min(1.0),
    });

    // Every fault would fit a reversed list, or none, so those say nothing about the other causes.
    let others = cause_fits.iter().filter(|(query, cause_fits)| !(cause_fits.reversed && upended.contains(query)));
    let others: Vec<_> = others.filter_map(|(_, cause_fits)| cause_fits.fits.as_ref()).collect();
    let fits = |fault: usize| others.iter().map(|fits| fits[fault]).collect::<Vec<_>>();
    let tests: Vec<_> = (0..FAULTS.len()).map(|fault| Test::student(&fits(fault))).chain([reversal]).collect();
    let mut decisions = Standard::with_least_effect(0.0).decide_all(&tests);
    let reversal = decisions.pop().flatten().filter(|decision| decision.is_gain());

    let mut fitting = Vec::new();
    for (at, decision) in decisions.into_iter().enumerate() {
        if let Some(decision) = decision.filter(|decision| decision.is_gain() && decision.effect >= FITS) {
            let ((id, message), queries) = (FAULTS[at].cause(), fits(at).iter().filter(|&&fit| fit >= FITS).count());
            fitting.push(Cause { id, message: message.to_owned(), fit: decision.effect, queries, p: decision.p });
        }
    }
    fitting.sort_by(|a, b| b.fit.total_cmp(&a.fit));
    let mut causes: Vec<Cause> = Vec::new();
    for cause in fitting {
        if causes.iter().all(|earlier| earlier.id != cause.id && cause.fit >= NEARLY * earlier.fit) {
            causes.push(cause);
        }
    }
    if let Some(decision) = reversal {
        let (fit, message) = (decision.effect, REVERSED.to_owned());
        let place = causes.iter().take_while(|cause| cause.queries > reversed).count();
        causes.insert(place, Cause { id: "reversed", message, fit, queries: reversed, p: decision.p });
    }
    causes
}

//! All that a cause may read.

use foldhash::HashMap;

use super::bm25;
use super::reversed::Reversal;
use crate::axiom::Candidates;
use crate::compare::Compared;
use crate::compare::alignment::Alignment;
use crate::compare::difference::{Difference, Outcome};
use crate::compare::signals::{self, Signal, SignalKind};
use crate::data::{DocId, Entry, Run};
use crate::gate::drift::RankPositions;
use crate::gate::trace::Trace;
use crate::gate::{Check, CheckOutcome};
use crate::stats::significance::Test;
use crate::stats::{Ratio, quantile};

/// Scores are mostly unchanged if this share of the results in both runs keeps its own.
const MOST_SCORES: f64 = 0.25;
/// A signal whose weight changed must change this share of the queries whose results differ in it.
const REACH: f64 = 1.0 / 3.0;

/// What can be found only while a query's texts are loaded.
#[derive(Debug, Clone, Default)]
pub struct QueryFits {
    /// For each broken BM25, how well its moves fit; `None` if the query did not change.
    pub(super) faults: Option<Vec<f64>>,
    pub(super) reversal: Reversal,
}

impl QueryFits {
    /// Looks at both runs' top `depth`.
    pub fn of(candidates: &Candidates, baseline: &RankPositions, candidate: &RankPositions, depth: usize) -> Self {
        let in_either = |&slot: &usize| baseline.in_top(slot, depth) || candidate.in_top(slot, depth);
        let slots: Vec<_> = (0..candidates.documents.len()).filter(in_either).collect();
        if candidates.query.terms.is_empty()
            || slots.len() < 5
            || slots.iter().all(|&slot| baseline.tiers[slot] == candidate.tiers[slot])
        {
            return Self::default();
        }
        let matches = bm25::Matches::new(candidates);
        let sound = bm25::Bm25::SOUND.scores(&matches);
        Self {
            faults: Some(bm25::fits(&matches, &sound, [baseline, candidate], &slots)),
            reversal: Reversal::of(baseline, candidate, &sound, depth),
        }
    }
}

pub struct Evidence<'a> {
    pub alignment: &'a Alignment<'a>,
    pub compared: &'a Compared,
    /// The queries, without those that are upside down: every cause would fit them, or none.
    pub queries: Vec<&'a Difference>,
    /// Their fits.
    pub fits: Vec<&'a QueryFits>,
    /// The upended queries, upside down or not.
    pub upended: Vec<(&'a Difference, &'a Reversal)>,
    /// In how many queries anything moved.
    pub moved: usize,
    pub trace: Trace,
    /// Both runs have scores.
    pub scored: bool,
    checks: &'a [CheckOutcome],
}

/// How far the flipped pairs go one way with a signal.
pub struct Pull<'a> {
    pub signal: &'a Signal,
    /// The flips toward it less those against it, as a share of all flips, averaged over queries.
    pub net: f64,
    /// Corrected for the signals that were looked at.
    pub p: f64,
    /// The queries whose flips mostly go that way.
    pub queries: usize,
    /// The share of all flips that does.
    pub share: f64,
}

impl<'a> Evidence<'a> {
    pub fn new(
        alignment: &'a Alignment,
        compared: &'a Compared,
        fits: &'a [QueryFits],
        checks: &'a [CheckOutcome],
    ) -> Self {
        let upended =
            checks.iter().find(|outcome| outcome.check == Check::Upended).map_or(&[][..], |outcome| &outcome.queries);
        let is_upended = |difference: &Difference| upended.binary_search(&difference.query).is_ok();
        let all = || compared.differences.iter().zip(fits);
        let (queries, fits): (Vec<_>, Vec<_>) =
            all().filter(|(each, fits)| !(fits.reversal.found && is_upended(each))).unzip();
        let scored = alignment.baseline.served.scored && alignment.candidate.served.scored;
        Self {
            alignment,
            compared,
            upended: all().filter(|(each, _)| is_upended(each)).map(|(each, fits)| (each, &fits.reversal)).collect(),
            moved: compared.differences.iter().filter(|each| each.moved()).count(),
            trace: Trace::of(queries.iter().copied(), scored),
            queries,
            fits,
            scored,
            checks,
        }
    }

    /// The outcome of a check, if it is grave.
    pub fn grave(&self, check: Check) -> Option<&CheckOutcome> {
        self.checks.iter().find(|outcome| outcome.check == check && outcome.grave)
    }

    /// The baseline's results, of all queries.
    pub fn old(&self) -> impl Iterator<Item = &'a Outcome> {
        self.queries.iter().flat_map(|each| each.old())
    }

    /// In how many queries one of the baseline's results passes this test.
    pub fn queries_with(&self, test: impl Fn(&Outcome) -> bool) -> usize {
        self.queries.iter().filter(|each| each.old().iter().any(&test)).count()
    }

    /// Whether many scores are as they were, so that one which is not stands out.
    pub fn scores_mostly_kept(&self) -> bool {
        self.trace.same_scores.value().is_some_and(|share| share >= MOST_SCORES)
    }

    /// Whether a run's scores could be cosines, shifted cosines or distances between unit vectors.
    pub fn looks_dense(&self, run: &Run) -> bool {
        let scores = || run.rankings.values().flatten().map(|entry| entry.score);
        let saturated =
            |entries: &&Vec<Entry>| [0.0, 1.0].iter().any(|top| (top - 0.01..=*top).contains(&entries[0].score));
        // Scores fused by reciprocal rank all lie near 0, and a classifier's best lie at certainty.
        run.scored
            && scores().all(|score| (-4.0..=2.0).contains(&score))
            && scores().any(|score| score.abs() > 0.1)
            && 4 * run.rankings.values().filter(saturated).count() < run.rankings.len()
    }

    /// The median of a survivor's new score over its old one, if both runs have scores.
    pub fn score_ratio(&self) -> Option<f64> {
        let survivors = self.queries.iter().flat_map(|each| each.survivors()).filter(|_| self.scored);
        quantile(&mut survivors.map(|(_, before, after)| after.score / before.score).collect::<Vec<_>>(), 0.5)
    }

    /// Whether the scores could be one ranker's: of one size, or missing from both runs.
    pub fn same_scale(&self) -> bool {
        let unscored = !self.alignment.baseline.served.scored && !self.alignment.candidate.served.scored;
        unscored || self.score_ratio().is_some_and(|ratio| (0.2..=5.0).contains(&ratio))
    }

    /// Of the other results of a document that has this `mark` in some list, those that have it too.
    /// Only results that `count` are looked at.
    pub fn marked_elsewhere(&self, count: impl Fn(&Outcome) -> bool, mark: impl Fn(&Outcome) -> bool) -> Ratio {
        let mut by_document = HashMap::<&DocId, Ratio>::default();
        for result in self.old().filter(|result| count(result)) {
            *by_document.entry(&result.doc).or_default() += Ratio::new(mark(result), 1);
        }
        // Whole numbers, so the order of the sum does not matter.
        let others = |marks: &Ratio| match marks.part {
            0.0 => Ratio::default(),
            part => Ratio::new(part * (part - 1.0), part * (marks.whole - 1.0)),
        };
        by_document.values().map(others).sum()
    }

    /// The signal of these kinds that the flips go with most, either way. One that fails to change the
    /// queries that it would have to change is left out.
    pub fn strongest(&self, kinds: &[SignalKind]) -> Option<Pull<'a>> {
        let signals: Vec<_> =
            self.compared.signals.iter().enumerate().filter(|(_, signal)| kinds.contains(&signal.kind)).collect();
        let pull = |&(at, signal): &(usize, &'a Signal)| {
            let nets = signals::net_shares(self.queries.iter().copied(), at);
            let test = Test::paired(&nets)?;
            let that_way = |each: &&Difference| {
                let lean = each.leans[at];
                Ratio::new(if test.effect > 0.0 { lean.toward } else { lean.against } as f64, each.flips as f64)
                    .levelled()
            };
            let open = self.queries.iter().filter(|each| each.leans[at].varies);
            let touched =
                |each: &&Difference| each.moved() || self.scored && each.results.iter().any(Outcome::rescored);
            let reach: Ratio = open.map(|each| Ratio::new(touched(each), 1)).sum();
            (reach.value()? >= REACH).then(|| Pull {
                signal,
                net: test.effect,
                p: test.p * signals.len() as f64,
                queries: nets.iter().filter(|net| *net * test.effect > 0.0).count(),
                share: self.queries.iter().map(that_way).sum::<Ratio>().value().unwrap_or(0.0),
            })
        };
        signals.iter().rev().filter_map(pull).max_by(|a, b| a.net.abs().total_cmp(&b.net.abs()))
    }
}

/// `69%`, for a share that is there.
pub fn percent(share: impl Into<Option<f64>>) -> String {
    crate::message::percent(share.into().unwrap_or(0.0))
}

/// The chance that this many queries all show something, if each is as likely to show its opposite.
pub fn chance_of_all(queries: usize) -> f64 {
    0.5f64.powi(queries.min(1000) as i32)
}

//! Decides, over all queries, the checks that need no axiom.

use serde::Serialize;

use super::check::Check;
use super::lists;
use super::policy::Policy;
use super::thresholds::Thresholds;
use super::trace::{Trace, upper_half};
use crate::axiom::Level;
use crate::compare::alignment::Alignment;
use crate::compare::difference::Difference;
use crate::compare::{Compared, FIRST_PAGE};
use crate::data::QueryId;
use crate::stats::significance::{Standard, Test};

/// A group has broken if this share of its queries is upended, beyond twice the share among the others.
const BROKEN_SHARE: f64 = 0.25;
/// So few lost results are no sign of anything.
const STRAY_LOSSES: usize = 3;

/// The outcome of a check that needs no axiom.
#[derive(Debug, Clone, Serialize)]
pub struct CheckOutcome {
    /// Which check.
    pub check: Check,
    /// `None` if it found nothing.
    pub level: Option<Level>,
    /// What it found, in a sentence.
    pub message: String,
    /// The queries that it found.
    pub queries: Vec<QueryId>,
    /// Their texts.
    pub texts: Vec<String>,
    /// The share that it measured, if it does not count queries.
    pub value: Option<f64>,
    /// The group that it found.
    pub group: Option<String>,
    /// It would fail the release under the default policy, with no judge and no judgments.
    #[serde(skip)]
    pub(crate) grave: bool,
    /// Better results make it a warning.
    #[serde(skip)]
    pub(crate) excusable: bool,
}

impl CheckOutcome {
    /// An outcome that is a failure if `grave`, else a warning if `found`, as far as the policy lets it.
    pub(super) fn new(check: Check, found: bool, grave: bool, policy: &Policy) -> Self {
        let level = policy.of_check(check).min(if grave { Level::Deny } else { Level::Warn });
        Self {
            check,
            level: (found || grave).then_some(level),
            message: String::new(),
            queries: Vec::new(),
            texts: Vec::new(),
            value: None,
            group: None,
            grave,
            excusable: matches!(
                check,
                Check::Shorter | Check::Constant | Check::Upended | Check::Drift | Check::Group | Check::Reranker
            ),
        }
    }

    /// Whether it fails the release, and this query is among its reasons.
    pub(super) fn fails(&self, query: &QueryId) -> bool {
        self.level == Some(Level::Deny) && self.queries.binary_search(query).is_ok()
    }
}

/// All that the checks read.
pub struct Checks<'a> {
    pub alignment: &'a Alignment<'a>,
    pub compared: &'a Compared,
    /// For each of the differences, the checks that found something in it.
    pub found: &'a [Vec<Check>],
    pub trace: &'a Trace,
    /// An axiom fell as far as fails by default, whatever the policy makes of that.
    pub axioms_fell: bool,
    pub thresholds: Thresholds,
    pub policy: &'a Policy,
}

impl<'a> Checks<'a> {
    pub fn outcomes(&self) -> Vec<CheckOutcome> {
        let [collapsed, shorter, constant, upended, fell_back] =
            [Check::Collapsed, Check::Shorter, Check::Constant, Check::Upended, Check::Reranker]
                .map(|check| self.found_by(check));
        let halved = shorter.iter().filter(|each| {
            let [before, after] = lists::lengths(self.alignment, &each.query, self.policy.compare.depth);
            after * 2 < before
        });
        let mut outcomes = vec![
            self.vanished(),
            // A judge and judgments both count a short list against the candidate.
            CheckOutcome {
                excusable: !self.are_many(collapsed.len()),
                ..self.outcome(Check::Collapsed, true, &collapsed)
            },
            self.outcome(Check::Shorter, self.are_many(halved.count()), &shorter),
            self.outcome(Check::Constant, true, &constant),
            self.outcome(Check::Upended, self.are_many(upended.len()), &upended),
            self.duplicates(),
            self.missing(),
            self.deleted(),
            self.drift(),
            self.group(),
            self.outcome(Check::Reranker, self.are_many(fell_back.len()), &fell_back),
        ];
        let lost = || self.compared.changes.features.iter().filter(|change| change.went_missing);
        if self.policy.compare.baseline_features.is_some() {
            outcomes.push(CheckOutcome::new(
                Check::Feature,
                lost().count() > 0,
                lost().any(|change| change.read),
                self.policy,
            ));
        }
        outcomes
    }

    fn queries(&self, test: impl Fn(&Difference) -> bool) -> Vec<&'a Difference> {
        self.compared.differences.iter().filter(|each| test(each)).collect()
    }

    fn found_by(&self, check: Check) -> Vec<&'a Difference> {
        let each = self.compared.differences.iter().zip(self.found);
        each.filter(|(_, found)| found.contains(&check)).map(|(difference, _)| difference).collect()
    }

    fn are_many(&self, queries: usize) -> bool {
        self.thresholds.are_many(queries, self.alignment.baseline.served.rankings.len())
    }

    fn outcome(&self, check: Check, grave: bool, queries: &[&Difference]) -> CheckOutcome {
        let text = |each: &&Difference| self.alignment.study.topics.get(&each.query).unwrap_or_default().to_owned();
        CheckOutcome {
            queries: queries.iter().map(|each| each.query.clone()).collect(),
            texts: queries.iter().map(text).collect(),
            ..CheckOutcome::new(check, !queries.is_empty(), grave && !queries.is_empty(), self.policy)
        }
    }

    /// When documents come and go, a spelling correction can change and take a query's results with it.
    fn vanished(&self) -> CheckOutcome {
        let (vanished, churn) = (self.found_by(Check::Vanished), &self.alignment.churn);
        let corrected = |each: &&Difference| {
            each.old().iter().all(|result| result.text.as_ref().is_some_and(|text| !text.complete))
        };
        let churned =
            churn.deleted + churn.added > 0 || churn.collections.as_ref().is_some_and(|both| both.deleted > 0.0);
        let by_churn = churned && vanished.len() <= 1.max(self.found.len() / 200) && vanished.iter().all(corrected);
        self.outcome(Check::Vanished, !by_churn, &vanished)
    }

    fn duplicates(&self) -> CheckOutcome {
        let answered = self.queries(|each| each.overlap.is_some());
        let [before, after] = [&self.alignment.baseline, &self.alignment.candidate]
            .map(|release| answered.iter().map(|each| release.repeats(&each.query)).collect::<Vec<_>>());
        let standard = Standard { alpha: self.policy.alpha, least_effect: self.thresholds.duplicates };
        let rose = Test::between_rates(&after, &before).is_some_and(|test| standard.decide(test).is_gain());
        let mut queries = self.found_by(Check::Duplicates);
        // One text under two ids can move up by chance. One id twice cannot.
        let served = self.alignment.candidate.served;
        queries.retain(|each| {
            rose || served.served(&each.query, usize::MAX).len() > served.top(&each.query, usize::MAX).len()
        });
        CheckOutcome { value: self.compared.changes.duplicates[1], ..self.outcome(Check::Duplicates, rose, &queries) }
    }

    /// A list that only ends sooner is left to the checks of its length.
    fn missing(&self) -> CheckOutcome {
        let lost = |each: &Difference| each.old().iter().filter(|result| result.left).count();
        let ends_sooner = |each: &Difference| each.old().iter().take(each.after).all(|result| !result.left);
        let mut queries = self.queries(|each| self.trace.only_removed() && !ends_sooner(each));
        if queries.iter().map(|each| lost(each)).sum::<usize>() < STRAY_LOSSES {
            queries.clear();
        }
        let share = queries.iter().map(|each| lost(each)).sum::<usize>() as f64 / self.trace.left.whole.max(1.0);
        let grave = share >= self.thresholds.missing && self.are_many(queries.len());
        CheckOutcome { value: Some(share), ..self.outcome(Check::Missing, grave, &queries) }
    }

    /// With one collection, the baseline's first pages stand for it, and must show the share beyond doubt.
    fn deleted(&self) -> CheckOutcome {
        let (Alignment { baseline, deleted, churn, .. }, limit) = (self.alignment, self.thresholds.deleted);
        let (share, sure) = match &churn.collections {
            Some(both) => (both.deleted, true),
            None => {
                let pages = baseline.served.rankings.keys().flat_map(|query| baseline.served.top(query, FIRST_PAGE));
                let shown: foldhash::HashSet<_> = pages.map(|entry| baseline.shared_id(&entry.doc)).collect();
                let gone = shown.iter().filter(|&&doc| deleted.contains(doc)).count();
                let test = Test::of_count(gone, &vec![limit; shown.len()]);
                (gone as f64 / shown.len().max(1) as f64, test.is_some_and(|test| test.p < self.policy.alpha))
            }
        };
        let grave = share > 0.0 && share >= limit && sure;
        CheckOutcome { value: Some(share), ..CheckOutcome::new(Check::Deleted, false, grave, self.policy) }
    }

    /// A change that axioms describe is theirs to decide, under their own policy, unless that insists on drift.
    fn drift(&self) -> CheckOutcome {
        let low = self.compared.changes.overlap.is_some_and(|overlap| overlap < self.thresholds.overlap);
        let share = self.trace.left_from_top.value();
        let losing = |each: &Difference| upper_half(each).iter().any(|result| result.left);
        let displaced = !self.trace.only_removed()
            && share.is_some_and(|share| share >= self.thresholds.missing)
            && self.are_many(self.queries(losing).len());
        let queries = self.queries(|each| {
            low && each.overlap.is_some_and(|overlap| overlap < self.thresholds.overlap) || displaced && losing(each)
        });
        let left_to_axioms = self.axioms_fell && !self.policy.insists_on(Check::Drift);
        CheckOutcome {
            value: share,
            ..self.outcome(Check::Drift, !left_to_axioms && self.are_many(queries.len()), &queries)
        }
    }

    fn group(&self) -> CheckOutcome {
        let mut broken = self.compared.changes.groups.iter().filter(|group| group.significant).filter_map(|group| {
            let is_broken = |each: &Difference| each.overlap.is_some_and(|overlap| overlap < self.thresholds.upended);
            let queries = self.queries(|each| is_broken(each) && group.members.binary_search(&each.query).is_ok());
            let others = self.compared.differences.len() - group.queries;
            let elsewhere = (self.queries(is_broken).len() - queries.len()) as f64 / others.max(1) as f64;
            (queries.len() >= 3 && queries.len() as f64 / group.queries as f64 >= BROKEN_SHARE + 2.0 * elsewhere)
                .then_some((group, queries))
        });
        let (group, queries) = broken.next().unzip();
        CheckOutcome {
            group: group.map(|group| group.meaning.clone()),
            ..self.outcome(Check::Group, true, &queries.unwrap_or_default())
        }
    }
}

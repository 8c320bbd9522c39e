//! How often each axiom applies, and how often a run or the judgments agree with it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::evidence::Violation;
use crate::axiom::{Axiom, Pair, Verdict};
use crate::data::QueryId;
use crate::stats::bootstrap::Bootstrap;
use crate::stats::significance::{Standard, Test};
use crate::stats::{PairedDifference, Ratio, Seed};

/// With fewer pairs than this, a rate is not printed and not concluded from.
pub const FEW_PAIRS: u64 = 20;
/// What it takes to tell an agreement from chance, or from another run's. Within five points nobody would act on it.
pub const AGREEMENT: Standard = Standard::with_least_effect(0.05);

/// Agreement is also given within this many top ranks.
const FIRST_PAGE: u32 = 10;

/// One axiom's verdicts on one query's pairs.
#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    /// It prefers the document that is ranked higher.
    agree: u32,
    violate: u32,
    indifferent: u32,
    not_applicable: u32,
    /// Among pairs with different grades, it prefers the better document.
    for_better: u32,
    for_worse: u32,
    /// Among those that it is violated on, the run's order is the better.
    rightly_violated: u32,
    wrongly_violated: u32,
    /// Within the first page.
    agree_at_top: u32,
    violate_at_top: u32,
}

impl Counts {
    /// Counts each axiom's verdicts on the pairs of these ranks. `better` has 1 where the judgments prefer a pair's
    /// first document, -1 where the second, and otherwise 0.
    pub fn of(verdicts: &[Vec<Verdict>], ranks: &[Pair], better: &[i8]) -> Vec<Self> {
        let top: Vec<_> = (0..ranks.len()).filter(|&at| ranks[at][1] < FIRST_PAGE).collect();
        let count = |column: &Vec<Verdict>| {
            let at_top = |wanted| top.iter().map(|&at| u32::from(column[at] == wanted)).sum();
            let violated = |side| {
                let pairs = column.iter().zip(better);
                pairs.map(|(&verdict, &better)| u32::from((verdict == Verdict::Second) & (better == side))).sum()
            };
            let saying = |wanted| column.iter().map(|&verdict| u32::from(verdict == wanted)).sum();
            let siding = |side| {
                column.iter().zip(better).map(|(verdict, better)| u32::from(verdict.sign() * better == side)).sum()
            };
            Self {
                agree: saying(Verdict::First),
                violate: saying(Verdict::Second),
                indifferent: saying(Verdict::Indifferent),
                not_applicable: saying(Verdict::NotApplicable),
                for_better: siding(1),
                for_worse: siding(-1),
                rightly_violated: violated(1),
                wrongly_violated: violated(-1),
                agree_at_top: at_top(Verdict::First),
                violate_at_top: at_top(Verdict::Second),
            }
        };
        verdicts.iter().map(count).collect()
    }

    pub fn agreement(&self) -> Ratio {
        Ratio::new(self.agree, self.agree + self.violate)
    }
}

/// One run's agreement, for each query and axiom.
pub type Agreements = BTreeMap<QueryId, Vec<Ratio>>;

/// Whom the judgments side with where a run goes against an axiom.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ViolationEffect {
    /// With the run.
    Help,
    /// With the axiom.
    Harm,
}

/// What one axiom says of one run.
#[derive(Debug, Clone, Serialize)]
pub struct AxiomReport {
    /// The axiom's name.
    pub name: String,
    /// The axiom's family.
    pub family: String,
    /// What the axiom prefers, in a sentence.
    pub meaning: String,
    /// Whether it is one of exir's own, not a published axiom or the user's.
    pub ours: bool,
    /// Pairs where it prefers the document that the run ranks higher.
    pub agree: u64,
    /// Pairs where it prefers the other.
    pub violate: u64,
    /// Pairs where it applies and prefers neither.
    pub indifferent: u64,
    /// Pairs where its condition does not hold.
    pub not_applicable: u64,
    /// The share of pairs where its condition holds.
    pub applies: Option<f64>,
    /// The share of pairs where it prefers a document.
    pub prefers: Option<f64>,
    /// `agree` as a share of the pairs where it prefers a document.
    pub agreement: Option<f64>,
    /// Its 95% interval, over queries.
    pub interval: Option<[f64; 2]>,
    /// It decides too few pairs for its agreement to mean much.
    pub too_few: bool,
    /// Of a two-sided randomisation test over queries against 0.5, corrected for every agreement in the report.
    pub p: Option<f64>,
    /// Its agreement can be told from chance.
    pub significant: bool,
    #[serde(skip)]
    test: Option<Test>,
    /// Its agreement on the pairs within the top 10; `None` with too few.
    pub agreement_top10: Option<f64>,
    /// Its agreement less the first run's, on the queries that both answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against_first: Option<PairedDifference>,
    /// Pairs with two different grades where it prefers a document.
    pub qrels_pairs: u64,
    /// The share of those where it prefers the better.
    pub qrels_agreement: Option<f64>,
    /// Of the violated pairs with two different grades, the share that the run orders rightly; `None` with too few.
    pub violations_right: Option<f64>,
    /// What that share shows, if it can be told from a half.
    pub violations_effect: Option<ViolationEffect>,
    #[serde(skip)]
    violations_test: Option<Test>,
    /// For an axiom of the user's own: the logistic regression's fidelity with it, less that without.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added_fidelity: Option<PairedDifference>,
    /// Its share of the forest's decrease in impurity.
    pub importance: Option<f64>,
    /// 1 if the forest mostly follows it, -1 if it mostly does the opposite.
    pub direction: Option<i8>,
    /// Its weight in the logistic regression.
    pub weight: Option<f64>,
    /// The fidelity lost without it, on request.
    pub drop_importance: Option<f64>,
    /// That loss can be told from none.
    pub drop_significant: Option<bool>,
    /// The violated pairs that lie furthest apart, each from another query. Near ties are passed over.
    pub violations: Vec<Violation>,
}

impl AxiomReport {
    /// One for each axiom, from each query's counts. The models' fields are left empty.
    pub(crate) fn all(axioms: &[std::sync::Arc<Axiom>], queries: &[Vec<Counts>], seed: Seed) -> Vec<Self> {
        let table: Vec<_> = queries.iter().map(|counts| counts.iter().map(Counts::agreement).collect()).collect();
        let bootstrap = Bootstrap::new(&table, axioms.len(), seed);
        let report = |(at, axiom): (usize, &std::sync::Arc<Axiom>)| {
            let total =
                |count: fn(&Counts) -> u32| queries.iter().map(|counts| u64::from(count(&counts[at]))).sum::<u64>();
            let (agree, violate) = (total(|counts| counts.agree), total(|counts| counts.violate));
            let (indifferent, not_applicable) =
                (total(|counts| counts.indifferent), total(|counts| counts.not_applicable));
            let (better, worse) = (total(|counts| counts.for_better), total(|counts| counts.for_worse));
            let share = |part: u64, whole: u64| Ratio::new(part as f64, whole as f64).value();
            let (pairs, estimate) = (indifferent + agree + violate + not_applicable, bootstrap.column(at));
            let too_few = agree + violate < FEW_PAIRS;
            let by_query: Vec<_> = queries.iter().map(|counts| counts[at].agreement()).collect();
            let reliable = |part, rest| share(part, part + rest).filter(|_| part + rest >= FEW_PAIRS);
            let violations_right =
                reliable(total(|counts| counts.rightly_violated), total(|counts| counts.wrongly_violated));
            let right = |counts: &Counts| {
                Ratio::new(counts.rightly_violated, counts.rightly_violated + counts.wrongly_violated)
            };
            let right: Vec<_> = queries.iter().map(|counts| right(&counts[at])).collect();
            Self {
                agreement_top10: reliable(total(|counts| counts.agree_at_top), total(|counts| counts.violate_at_top)),
                against_first: None,
                violations_right,
                violations_effect: None,
                violations_test: violations_right.and_then(|_| Test::of_rate(&right, 0.5)),
                added_fidelity: None,
                name: axiom.name.clone(),
                family: axiom.family.clone(),
                meaning: axiom.meaning.clone(),
                agree,
                violate,
                indifferent,
                not_applicable,
                applies: share(pairs - not_applicable, pairs),
                prefers: share(agree + violate, pairs),
                agreement: estimate.mean,
                interval: estimate.interval,
                qrels_pairs: better + worse,
                qrels_agreement: share(better, better + worse),
                importance: None,
                direction: None,
                weight: None,
                drop_importance: None,
                violations: Vec::new(),
                ours: axiom.ours,
                too_few,
                p: None,
                significant: false,
                test: Test::of_rate(&by_query, 0.5).filter(|_| !too_few),
                drop_significant: None,
            }
        };
        axioms.iter().enumerate().map(report).collect()
    }

    /// Decides, for all that one report shows, which agreements and which effects of violations can be told from chance.
    pub(crate) fn decide<'a>(reports: impl IntoIterator<Item = &'a mut Self>) {
        let reports: Vec<_> = reports.into_iter().collect();
        let decisions = AGREEMENT.decide_all(&reports.iter().map(|report| report.test).collect::<Vec<_>>());
        let effects = AGREEMENT.decide_all(&reports.iter().map(|report| report.violations_test).collect::<Vec<_>>());
        for ((report, decision), effect) in reports.into_iter().zip(decisions).zip(effects) {
            let effect = effect.filter(|effect| effect.significant);
            report.violations_effect =
                effect.map(|effect| if effect.is_gain() { ViolationEffect::Help } else { ViolationEffect::Harm });
            report.p = decision.map(|decision| decision.p);
            report.significant = decision.is_some_and(|decision| decision.significant);
        }
    }

    /// Its agreement, if enough pairs stand behind it.
    pub fn reliable_agreement(&self) -> Option<f64> {
        self.agreement.filter(|_| !self.too_few)
    }
}

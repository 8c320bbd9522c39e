//! A ranker's score on one axiom's instances.

use std::collections::BTreeMap;

use serde::Serialize;

use super::examples::ScoredInstance;
use super::scores::Scores;
use crate::dataset::{Expect, Instance};
use crate::pairs::agreement::{AGREEMENT, FEW_PAIRS};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::significance::Test;
use crate::stats::{Ratio, Seed};

/// One ranker on one axiom's instances.
#[derive(Debug, Clone, Serialize)]
pub struct AxiomScore {
    /// The axiom's name.
    pub name: String,
    /// The ranker's name.
    pub ranker: String,
    /// Instances that it orders as the axiom does.
    pub satisfied: u64,
    /// Those that it orders the other way.
    pub violated: u64,
    /// Those that it ties.
    pub tied: u64,
    /// Left out: the ranker stops reading before the texts differ.
    pub unseen: u64,
    /// Left out: a text has no score.
    pub unscored: u64,
    /// Whether a tie counts as satisfied.
    pub weak: bool,
    /// The share of instances met, pooled over queries.
    pub score: Option<f64>,
    /// Its 95% interval, over queries.
    pub interval: Option<[f64; 2]>,
    /// Too few instances count for the score to mean much.
    pub too_few: bool,
    /// Of a two-sided randomisation test over queries, of the satisfied against the violated instances,
    /// corrected for every score in the report.
    pub p: Option<f64>,
    /// It satisfies more than it violates, or fewer, beyond chance.
    pub significant: bool,
    #[serde(skip)]
    test: Option<Test>,
    /// The queries that they come from.
    pub queries: usize,
    /// The mean of the queries' own shares.
    pub query_mean: Option<f64>,
    /// Its 95% interval.
    pub query_interval: Option<[f64; 2]>,
    /// Among instances with two different grades, the share where the better document is preferred.
    pub qrels_agreement: Option<f64>,
    /// The violations with the largest score gaps.
    pub worst: Vec<ScoredInstance>,
    /// Instances that it fails by a tie.
    pub failed_ties: Vec<ScoredInstance>,
}

impl AxiomScore {
    pub(super) fn new(name: &str, instances: &[&Instance], scores: &Scores, seed: Seed) -> Self {
        let weak = instances[0].expect == Expect::NotLower;
        let (mut by_query, mut violations) = (BTreeMap::<_, Ratio>::new(), Vec::new());
        let (mut satisfied, mut violated, mut tied, mut unseen, mut unscored) = (0, 0, 0, 0, 0);
        let (mut untied, mut failed_ties) = (BTreeMap::<_, Ratio>::new(), Vec::new());
        for &instance in instances {
            let Some(found) = scores.of_instance(instance).filter(|found| found.len() == 2 || scores.has_gaps) else {
                unscored += 1;
                continue;
            };
            if scores.is_unseen(instance) {
                unseen += 1;
                continue;
            }
            let lead = (found[0] - found[1]) - found.get(2).map_or(0.0, |further| further - found[0]);
            let largest = found.iter().fold(0.0, |largest, score| score.abs().max(largest));
            // A difference of two gains has three times the variance of one gain.
            let noise =
                scores.repeatability.tie_band(largest) * if instance.further.is_some() { 3f64.sqrt() } else { 1.0 };
            let is_tie = lead.abs() <= noise;
            let met = if is_tie { weak } else { lead > 0.0 };
            *by_query.entry(&instance.query).or_default() += Ratio::new(u8::from(met), 1);
            if is_tie {
                tied += 1;
                failed_ties.extend((!weak).then_some((instance, found)));
                continue;
            }
            *untied.entry(&instance.query).or_default() += Ratio::new(u8::from(met), 1);
            if met {
                satisfied += 1;
            } else {
                violated += 1;
                violations.push((lead, instance, found));
            }
        }
        violations.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (pooled, levelled) = (
            Bootstrap::of(by_query.values().copied(), seed),
            Bootstrap::of(by_query.values().map(|share| share.levelled()), seed),
        );
        let graded = instances
            .iter()
            .filter_map(|instance| instance.preferred.grade.zip(instance.other.grade))
            .filter(|(a, b)| a != b);

        Self {
            name: name.to_owned(),
            ranker: scores.ranker.clone(),
            satisfied,
            violated,
            tied,
            unseen,
            unscored,
            weak,
            score: pooled.mean,
            interval: pooled.interval,
            too_few: satisfied + violated + tied < FEW_PAIRS,
            p: None,
            significant: false,
            test: Test::of_rate(&untied.into_values().collect::<Vec<_>>(), 0.5)
                .filter(|_| satisfied + violated + tied >= FEW_PAIRS),
            queries: by_query.len(),
            query_mean: levelled.mean,
            query_interval: levelled.interval,
            qrels_agreement: Some(graded.map(|(a, b)| Ratio::new(u8::from(a > b), 1)).sum::<Ratio>())
                .filter(|graded| graded.whole >= FEW_PAIRS as f64)
                .and_then(Ratio::value),
            worst: ScoredInstance::first(violations.into_iter().map(|(_, instance, scores)| (instance, scores))),
            failed_ties: ScoredInstance::first(failed_ties),
        }
    }

    /// Decides which scores can be told from chance.
    pub(super) fn decide(scores: &mut [Self]) {
        let decisions = AGREEMENT.decide_all(&scores.iter().map(|score| score.test).collect::<Vec<_>>());
        for (score, decision) in scores.iter_mut().zip(decisions) {
            score.p = decision.map(|decision| decision.p);
            score.significant = decision.is_some_and(|decision| decision.significant);
        }
    }

    /// The instances that count: satisfied, violated or tied.
    pub fn counted(&self) -> u64 {
        self.satisfied + self.violated + self.tied
    }

    /// Its score, if enough instances stand behind it.
    pub fn reliable_score(&self) -> Option<f64> {
        self.score.filter(|_| !self.too_few)
    }
}

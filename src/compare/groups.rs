//! Classes of queries, and whether the change falls on one of them.

use serde::Serialize;

use super::difference::{CHANGED, Difference};
use crate::data::{QueryId, Topics};
use crate::pairs::classes::{self, Class};
use crate::stats::significance::{Standard, Test};
use crate::stats::{mean, quantile};

/// A group's share of the changed queries must exceed its share of all queries by this much.
const STANDARD: Standard = Standard::with_least_effect(0.1);
/// A field of the topics groups them without being asked if it has no more values than this.
const FEW_VALUES: usize = 20;

/// Queries that have something in common.
#[derive(Debug, Clone, Serialize)]
pub struct Group {
    /// An automatic class such as `hyphens`, or a value of the field.
    pub name: String,
    /// The field of the topics; `None` for an automatic class.
    pub field: Option<String>,
    /// What its queries have in common, in words that can follow "queries".
    pub meaning: String,
    /// How many it has.
    pub queries: usize,
    /// Their mean overlap, where a list that vanished or shrank counts as changed.
    pub overlap: f64,
    /// Those whose overlap is under 0.8.
    pub changed: usize,
    /// Of Fisher's exact test that it holds more than its share of the queries that changed most,
    /// corrected for all groups.
    pub p: Option<f64>,
    /// It changed more than the other queries.
    pub significant: bool,
    #[serde(skip)]
    pub(crate) members: Vec<QueryId>,
}

/// The groups, those that stand out first. Without `asked` fields, any with a few values is used.
pub fn tested(differences: &[Difference], topics: &Topics, asked: &[String]) -> Vec<Group> {
    let queries: Vec<_> = differences.iter().map(|each| (&each.query, each.unknown_words)).collect();
    let mut found = classes::automatic(&queries, topics);
    found.retain(|class| (1..differences.len()).contains(&class.members.len()));
    let is_few = |values: &Vec<Class>| (2..=FEW_VALUES.min(differences.len() / 3)).contains(&values.len());
    found.extend(
        classes::by_fields(&queries, topics, asked)
            .into_iter()
            .filter(|values| !asked.is_empty() || is_few(values))
            .flatten(),
    );
    let members = |class: &Class| class.members.iter().map(|&at| &differences[at]).collect::<Vec<_>>();
    let groups: Vec<_> = found.into_iter().map(|class| (members(&class), class)).collect();

    // When most queries change, the question is which change most.
    let mut likenesses: Vec<_> = differences.iter().map(|each| each.likeness).collect();
    let quartile = quantile(&mut likenesses, 0.25).unwrap_or(CHANGED);
    let among_most = |each: &Difference| each.changed() && each.likeness <= quartile;
    let most = differences.iter().filter(|each| among_most(each)).count();
    let test = |members: &[&Difference]| {
        let test = |both| Test::of_overlap(both, most, members.len(), differences.len());
        // A group that could not stand out, however the change fell, needs no share of the correction.
        test(most.min(members.len())).filter(|best| best.p < STANDARD.alpha)?;
        test(members.iter().filter(|each| among_most(each)).count())
    };
    let tests: Vec<_> = groups.iter().map(|(members, _)| test(members)).collect();
    let mut tested = Vec::new();
    for ((members, Class { name, field, meaning, .. }), decision) in groups.into_iter().zip(STANDARD.decide_all(&tests))
    {
        tested.push(Group {
            name,
            field,
            meaning,
            queries: members.len(),
            overlap: mean(members.iter().map(|each| each.likeness)).unwrap_or(1.0),
            changed: members.iter().filter(|each| each.changed()).count(),
            p: decision.map(|decision| decision.p),
            significant: decision.is_some_and(|decision| decision.is_gain()),
            members: members.iter().map(|each| each.query.clone()).collect(),
        });
    }
    tested.sort_by(|a, b| b.significant.cmp(&a.significant).then(a.overlap.total_cmp(&b.overlap)));
    tested
}

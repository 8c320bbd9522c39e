//! Shapley values: a part's mean gain over random orders of putting the parts in. Unlike occlusion,
//! they credit parts that can stand in for each other.

use super::statement::Fact;
use super::units::{TEST_CALLS, Units};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::error::Result;

pub const METHOD: Method = Method {
    name: "shapley",
    question: "How does this document's score divide among its parts?",
    ranker: Asks::Always,
    options: &["unit", "samples"],
    scope: Scope::Query,
    documents: 1..=1,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let units = Units::new(&case.asked[0], case.options.unit)?;
    let orders = case.plan(2 + TEST_CALLS, units.count() - 1, 100)?;
    let ends = case.score(&["", &units.text.text])?;
    let (mut turns, mut weights): (Vec<_>, _) = ((0..units.count()).collect(), vec![0.0; units.count()]);
    let mut rng = case.seed.named("orders").rng();
    for _ in 0..orders {
        rng.shuffle(&mut turns);
        let partial: Vec<_> = (1..units.count()).map(|present| units.keeping(|unit| turns[unit] < present)).collect();
        let scores = [&ends[..1], &case.score(&partial)?, &ends[1..]].concat();
        for (weight, &turn) in weights.iter_mut().zip(&turns) {
            *weight += (scores[turn + 1] - scores[turn]) / orders as f64;
        }
    }
    let finding = units.finding(case, &weights)?;
    Ok(Finding { fact: Some(Fact::WeightsSumTo(ends[1] - ends[0])), ..finding })
}

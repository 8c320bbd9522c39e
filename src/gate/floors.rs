//! Absolute floors, which need no baseline.

use super::policy::Policy;
use crate::data::{Run, same_name};
use crate::error::{Error, Result};
use crate::metrics::{Floor, Metric};
use crate::pairs::Study;
use crate::pairs::agreement::{AxiomReport, FEW_PAIRS};
use crate::stats::mean;

/// The run's score on each judged query that `asked` answers; 0 where it gives no answer itself.
pub fn scores(study: &Study, run: &Run, asked: &Run, metric: Metric, level: f64) -> Option<Vec<f64>> {
    let judged = study.qrels.as_ref()?.queries.iter().filter(|(query, _)| asked.rankings.contains_key(*query));
    Some(judged.map(|(query, grades)| metric.score(run.top(query, usize::MAX), grades, level)).collect())
}

/// Each floor's outcome. A floor that cannot be measured is an error, never a pass.
pub fn measure(study: &Study, run: &Run, asked: &Run, axioms: &[AxiomReport], policy: &Policy) -> Vec<Result<Floor>> {
    let floor = |(name, &floor): (&String, &f64)| match (
        axioms.iter().find(|axiom| same_name(&axiom.name, name)),
        name.parse::<Metric>(),
    ) {
        (Some(axiom), _) => {
            axiom.reliable_agreement().map(|value| Floor::new(&axiom.name, floor, value)).ok_or_else(|| {
                Error::too_little(format!(
                    "the floor for {name} cannot be checked: it decides {} pairs and {FEW_PAIRS} are needed",
                    axiom.agree + axiom.violate
                ))
                .advise("Add queries, raise --depth, or remove the floor.")
            })
        }
        (None, Ok(metric)) => scores(study, run, asked, metric, policy.relevance_level)
            .and_then(mean)
            .map(|value| Floor::new(&metric.to_string(), floor, value))
            .ok_or_else(|| Error::usage(format!("the floor for {metric} needs judgments")).advise("Pass --qrels.")),
        (None, Err(_)) => {
            Err(Error::input(format!("the floor for {name} cannot be checked: that axiom is unavailable"))
                .advise("Supply what it needs, or remove the floor."))
        }
    };
    policy.floors.iter().map(floor).collect()
}

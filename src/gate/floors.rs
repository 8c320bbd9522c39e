//! Absolute floors, which need no baseline.

use super::policy::Policy;
use crate::data::{Run, same_name};
use crate::error::{Error, Result};
use crate::metrics::{Floor, Metric};
use crate::pairs::agreement::{AxiomReport, Counts, FEW_PAIRS};
use crate::pairs::{self, Coverage, PreparedAxioms, Skipped, Study, Ties};
use crate::stats::{Seed, mean};

/// The run's score on each judged query that `asked` answers; 0 where it gives no answer itself.
pub fn scores(study: &Study, run: &Run, asked: &Run, metric: Metric, level: f64) -> Option<Vec<f64>> {
    let judged = study.qrels.as_ref()?.queries.iter().filter(|(query, _)| asked.rankings.contains_key(*query));
    Some(judged.map(|(query, grades)| metric.score(run.top(query, usize::MAX), grades, level)).collect())
}

/// Each axiom's agreement with the run's own top, and what was left out.
pub fn agreement(prepared: &PreparedAxioms, run: &Run, depth: usize) -> Result<(Vec<AxiomReport>, Skipped)> {
    let (study, queries) = (prepared.study, pairs::check_topics(prepared.study, run)?);
    study.progress.stage("Measuring floors", Some(queries.len() as u64));
    let each = study.each_query(&queries, |query| {
        let (candidates, ranked) = prepared.loader.load_ranking(query, run.top(query, depth))?;
        let mut ranks = pairs::sampled_pairs(ranked.entries.len(), Seed(study.seed).named(query).named("pairs"));
        ranked.retain_labelled(&mut ranks, Ties::Drop);
        let documents = ranked.slots_of(&ranks);
        let verdicts = prepared.compiled.measure(&candidates)?.judge(&documents);
        let counts = Counts::of(&verdicts, &[], &[]);
        Ok((counts, Coverage::of(study, query, &candidates, &ranked)))
    })?;
    let (counts, coverages): (Vec<_>, Vec<_>) = each.into_iter().unzip();
    let skipped = Coverage::sum(coverages).check(study, run)?;
    Ok((AxiomReport::all(&prepared.compiled.axioms, &counts, Seed(study.seed)), skipped))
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

//! What axioms add to fidelity, found by fitting again without them.

use super::FamilyReport;
use crate::fidelity::{ByQuery, Experiment, FIDELITY, Fidelity};
use crate::pairs::agreement::AxiomReport;
use crate::stats::PairedDifference;
use crate::stats::significance::Test;

/// Up to this many of the user's own axioms are each tested without being asked.
const ADDED_LIMIT: usize = 8;

/// Tests what each of the user's `own` axioms adds to the others, and leaves the gains undecided. The model is the
/// logistic regression, since even a useless feature moves a forest by some thousandths, on all queries alike.
pub fn add_gains(experiment: &Experiment, axioms: &mut [AxiomReport], own: &[usize]) {
    if (1..=ADDED_LIMIT).contains(&own.len()) && own.len() < axioms.len() {
        let whole = ByQuery { by_query: experiment.logistic_fidelity(), ..ByQuery::default() };
        for &at in own {
            let without = Experiment { features: &experiment.features.without(&[at]), ..*experiment };
            axioms[at].added_fidelity =
                PairedDifference::of(&whole.less(&without.logistic_fidelity()), experiment.seed);
        }
    }
}

/// Refits without each axiom and each family, and tests the losses together.
pub fn add_drop_importance(
    experiment: &Experiment,
    whole: &Fidelity,
    axioms: &mut [AxiomReport],
    families: &mut [FamilyReport],
) {
    let members = |family: &FamilyReport| (0..axioms.len()).filter(|&at| axioms[at].family == family.name).collect();
    let loss = |dropped: Vec<usize>| {
        let without = Experiment { features: &experiment.features.without(&dropped), ..*experiment }.forest_fidelity();
        Test::paired(&whole.query.less(&without))
    };
    let losses: Vec<_> = (0..axioms.len()).map(|at| vec![at]).chain(families.iter().map(members)).map(loss).collect();
    let of_axioms = axioms.iter_mut().map(|axiom| (&mut axiom.drop_importance, &mut axiom.drop_significant));
    let of_families = families.iter_mut().map(|family| (&mut family.drop_importance, &mut family.drop_significant));
    for ((lost, significant), decision) in of_axioms.chain(of_families).zip(FIDELITY.decide_all(&losses)) {
        (*lost, *significant) = decision.map(|decision| (decision.effect, decision.is_gain())).unzip();
    }
}

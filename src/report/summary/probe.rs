//! A probe's verdict and each ranker's scores, in sentences.

use super::gate::breach;
use crate::pairs::agreement::FEW_PAIRS;
use crate::probe::{AxiomScore, Probing, Tendency};
use crate::report::wording::{counted, listed, percent};

pub fn sentences(probing: &Probing) -> Vec<String> {
    if let Some(found) = &probing.inside {
        return super::inside::sentences(found, &probing.rankers[0]);
    }
    let breached = probing.floors.iter().filter(|floor| !floor.passed);
    let mut summary: Vec<_> = breached.map(|floor| format!("FAILED: {}", breach(floor))).collect();
    if probing.passed && !probing.floors.is_empty() {
        summary.push("PASSED: every floor is met.".to_owned());
    }
    summary.extend(probing.rankers.iter().flat_map(|ranker| of_ranker(ranker, &probing.axioms, &probing.probes)));
    summary
}

fn of_ranker(ranker: &str, axioms: &[AxiomScore], probes: &[Tendency]) -> Vec<String> {
    let mut sentences = Vec::new();
    let mut scored: Vec<_> = axioms.iter().filter(|axiom| axiom.ranker == ranker && !axiom.too_few).collect();
    scored.sort_by(|a, b| a.score.unwrap_or_default().total_cmp(&b.score.unwrap_or_default()));
    if !scored.is_empty() {
        let perfect = scored.iter().filter(|axiom| axiom.score == Some(1.0)).count();
        sentences.push(format!("{ranker} meets every instance of {perfect} of {}.", counted(scored.len(), "axiom")));
        let (followed, opposed): (Vec<&AxiomScore>, Vec<_>) = scored
            .iter()
            .copied()
            .filter(|axiom| axiom.significant)
            .partition(|axiom| axiom.satisfied > axiom.violated);
        let named = |axiom: &&AxiomScore| format!("{} ({})", axiom.name, percent(axiom.score.unwrap_or_default()));
        sentences.push(match (followed.len(), listed(opposed.iter().map(named))) {
            (0, opposed) if opposed.is_empty() => "No axiom stands out from chance.".to_owned(),
            (followed, opposed) if opposed.is_empty() => format!("It follows {followed} beyond chance."),
            (followed, opposed) => format!("It follows {followed} beyond chance, and goes against {opposed}."),
        });
        let tied = scored.iter().filter(|axiom| !axiom.weak && 2 * axiom.tied > axiom.counted());
        let tied = listed(tied.map(|axiom| &axiom.name));
        if !tied.is_empty() {
            sentences.push(format!("It ties most instances of {tied}."));
        }
    } else if axioms.iter().any(|axiom| axiom.ranker == ranker) {
        sentences.push(format!("No axiom has the {FEW_PAIRS} instances that it takes to score {ranker}."));
    }
    let own: Vec<_> = probes.iter().filter(|probe| probe.ranker == ranker).collect();
    let mut tipped: Vec<_> =
        own.iter().filter(|probe| probe.significant).filter_map(|probe| Some((probe.score?, &probe.name))).collect();
    tipped.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    if !own.is_empty() {
        let most = listed(tipped.iter().take(3).map(|(score, name)| format!("{name} ({score:+.2})")));
        let most = if most.is_empty() { most } else { format!(", most to {most}") };
        sentences.push(format!(
            "{ranker} reacts significantly to {} of {}{most}.",
            tipped.len(),
            counted(own.len(), "probe")
        ));
    }
    sentences
}

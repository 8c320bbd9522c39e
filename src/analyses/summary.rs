//! The few sentences that answer the question a diagnosis was asked.

use super::agreement::AxiomReport;
use super::diagnosis::RunReport;
use super::fidelity::Protocol;
use super::wording::{listed, percent};

pub fn sentences(runs: &[RunReport]) -> Vec<String> {
    match runs {
        [run] => [Some(fidelity(run)), Some(habits(run)), mainstays(run)].into_iter().flatten().collect(),
        _ => [range(runs), contrast(runs)].into_iter().flatten().collect(),
    }
}

fn tested_on(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::HeldOut => "on queries the model never saw",
        Protocol::Disjoint => "on documents the model never saw",
        Protocol::Paper => "under the paper's protocol",
    }
}

fn fidelity(run: &RunReport) -> String {
    let fidelity = &run.fidelity;
    let Some(mean) = fidelity.query.overall.mean else {
        return format!(
            "Fidelity is not available for {}: {}.",
            run.name,
            fidelity.unavailable.as_deref().unwrap_or_default()
        );
    };
    let top =
        fidelity.top20.mean.filter(|_| run.depth > 20).map(|top| format!(", and {} within the top 20", percent(top)));
    let chance = match fidelity.shuffled.filter(|_| fidelity.protocol == Protocol::Paper) {
        Some(shuffled) => format!("a shuffled run gets {}", percent(shuffled)),
        None => "chance is 50%".to_owned(),
    };
    format!(
        "The axioms rebuild {} of {}'s pair order {}{} ({chance}).",
        percent(mean),
        run.name,
        tested_on(fidelity.protocol),
        top.unwrap_or_default()
    )
}

/// The axioms whose interval lies wholly on one side of chance, the surest first.
fn beyond_chance(run: &RunReport, side: f64) -> Vec<&AxiomReport> {
    // One that speaks on a handful of pairs is no habit.
    let lead = |axiom: &AxiomReport| {
        let [low, high] = axiom.reliable_agreement().and(axiom.interval).filter(|_| axiom.prefers >= Some(0.01))?;
        Some((side * (low - 0.5)).min(side * (high - 0.5))).filter(|&lead| lead > 0.0)
    };
    let mut axioms: Vec<_> = run.axioms.iter().filter_map(|axiom| Some((lead(axiom)?, axiom))).collect();
    axioms.sort_by(|a, b| b.0.total_cmp(&a.0));
    axioms.into_iter().take(3).map(|(_, axiom)| axiom).collect()
}

fn habits(run: &RunReport) -> String {
    let named = |axioms: Vec<&AxiomReport>| {
        listed(axioms.iter().map(|axiom| format!("{} ({})", axiom.name, percent(axiom.agreement.unwrap_or_default()))))
    };
    match [1.0, -1.0].map(|side| named(beyond_chance(run, side))) {
        [follows, opposes] if follows.is_empty() && opposes.is_empty() => {
            "No axiom's agreement with it can be told from chance.".to_owned()
        }
        [follows, opposes] if opposes.is_empty() => format!("It agrees most with {follows}."),
        [follows, opposes] if follows.is_empty() => format!("It clearly follows no axiom, and goes against {opposes}."),
        [follows, opposes] => format!("It agrees most with {follows}, and goes against {opposes}."),
    }
}

fn mainstays(run: &RunReport) -> Option<String> {
    run.fidelity.query.overall.interval.filter(|[low, _]| *low > 0.5)?;
    let best = run
        .axioms
        .iter()
        .filter(|axiom| axiom.direction.is_some())
        .max_by(|a, b| a.importance.partial_cmp(&b.importance).unwrap_or(std::cmp::Ordering::Equal))?;
    let reversed = if best.direction == Some(-1) { ", reversed" } else { "" };
    Some(format!("The model leans most on {} (\"{}\"){reversed}.", best.name, best.meaning.trim_end_matches('.')))
}

/// The runs with the lowest and the highest of some value.
fn extremes(runs: &[RunReport], value: impl Fn(&RunReport) -> Option<f64>) -> Option<[(f64, &str); 2]> {
    let values = runs.iter().filter_map(|run| Some((value(run)?, &run.name[..])));
    let order = |a: &(f64, &str), b: &(f64, &str)| a.0.total_cmp(&b.0);
    Some([values.clone().min_by(order)?, values.max_by(order)?])
}

fn range(runs: &[RunReport]) -> Option<String> {
    let Some([low, high]) = extremes(runs, |run| run.fidelity.query.overall.mean) else {
        return runs.first().map(fidelity);
    };
    let tested = tested_on(runs[0].fidelity.protocol);
    Some(format!(
        "The axioms rebuild from {} ({}) to {} ({}) of these runs' pair order {tested}; chance is 50%.",
        percent(low.0),
        low.1,
        percent(high.0),
        high.1
    ))
}

fn contrast(runs: &[RunReport]) -> Option<String> {
    let spread = |at: usize| {
        extremes(runs, |run| run.axioms[at].reliable_agreement().filter(|_| run.axioms[at].prefers >= Some(0.01)))
    };
    let spreads = runs.first()?.axioms.iter().enumerate().filter_map(|(at, axiom)| Some((axiom, spread(at)?)));
    let (axiom, [low, high]) = spreads.max_by(|(_, a), (_, b)| (a[1].0 - a[0].0).total_cmp(&(b[1].0 - b[0].0)))?;
    if high.0 - low.0 < 0.01 {
        return Some("They agree with every axiom about equally often.".to_owned());
    }
    let meaning = axiom.meaning.trim_end_matches('.');
    Some(format!(
        "They differ most on {} (\"{meaning}\"): {} agrees {} of the time and {} {}.",
        axiom.name,
        high.1,
        percent(high.0),
        low.1,
        percent(low.0)
    ))
}

//! The gate's verdict, and what each check found, in sentences.

use crate::axiom::Level;
use crate::gate::{Check, CheckOutcome, Effectiveness, Gate};
use crate::metrics::Floor;
use crate::report::wording::{counted, listed, with_t_test};

/// Fills in the summary and the checks' messages.
pub fn word(gate: &mut Gate) {
    for at in 0..gate.checks.len() {
        gate.checks[at].message = check_message(gate, &gate.checks[at]);
    }
    gate.summary = [vec![format!("{}{}", verdict(gate), subject(gate))], reasons(gate)].concat();
}

pub fn verdict(gate: &Gate) -> &'static str {
    if gate.passed { "PASSED" } else { "FAILED" }
}

/// What follows the verdict in the first sentence.
pub fn subject(gate: &Gate) -> String {
    let against = gate.baseline.as_deref().unwrap_or("its floors");
    format!(": {} against {against}, on {}.", gate.candidate, counted(gate.queries, "query"))
}

pub fn reasons(gate: &Gate) -> Vec<String> {
    let fallen = |level: Level| gate.findings.iter().filter(move |finding| finding.level == level);
    let mut summary = Vec::new();
    summary.extend(gate.floors.iter().filter(|floor| !floor.passed).map(breach));
    let reported =
        |outcome: &&CheckOutcome| outcome.level == Some(Level::Deny) || outcome.check == Check::Effectiveness;
    summary.extend(gate.checks.iter().filter(reported).map(|outcome| outcome.message.clone()));
    if let Some(count) = gate.judged_not_asked.filter(|&count| count > 0) {
        summary.push(format!("Left out of the measures: {} not asked.", counted(count, "judged query")));
    }
    let level = if fallen(Level::Deny).next().is_some() { Level::Deny } else { Level::Warn };
    if let Some(first) = fallen(level).next() {
        let others = fallen(level).count() - 1;
        let others = (others > 0).then(|| format!("with {} by less", counted(others, "other axiom")));
        let fall = format!(
            "Agreement with {} fell from {:.2} to {:.2}",
            first.axiom,
            first.baseline.unwrap_or_default(),
            first.candidate.unwrap_or_default()
        );
        let weight = match level {
            Level::Warn if gate.improved() => "; with better results, that is only a warning",
            Level::Warn => "; the policy makes that a warning",
            _ => "",
        };
        summary.push(format!("{}{weight}.", listed([fall].into_iter().chain(others))));
    } else if gate.passed && gate.baseline.is_some() {
        summary.push(format!("No axiom fell by {} or more beyond chance.", gate.min_effect));
    }
    summary
}

/// Says that a floor was not met.
pub fn breach(floor: &Floor) -> String {
    format!("{} is {:.3}, below its floor of {}.", floor.name, floor.value, floor.floor)
}

fn check_message(gate: &Gate, outcome: &CheckOutcome) -> String {
    let what = match outcome.check {
        Check::Vanished => "vanished",
        Check::Collapsed => "collapsed to less than a page of results",
        Check::Shorter => "got a clearly shorter list",
        Check::Constant => "got one score for all results",
        Check::Upended => "had the top results upended",
        Check::Effectiveness => return gate.effectiveness.as_ref().map(change).unwrap_or_default(),
    };
    match outcome.queries.len() {
        0 => format!("No query {what}."),
        count => format!("{} of {} {what}.", counted(count, "query"), gate.baseline_queries),
    }
}

fn change(found: &Effectiveness) -> String {
    let verb = if !found.significant {
        "did not change significantly, going"
    } else if found.candidate > found.baseline {
        "rose"
    } else {
        "fell"
    };
    format!("{} {verb} from {:.4} to {:.4}{}.", found.measure, found.baseline, found.candidate, with_t_test(found.p))
}

//! The gate's verdict, and what each check found, in sentences.

use super::features;
use crate::axiom::Level;
use crate::gate::{Check, CheckOutcome, Effectiveness, Gate, JudgeVerdict, Judgement};
use crate::metrics::Floor;
use crate::report::wording::{counted, listed, number, percent, with_t_test};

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
    let reported = |outcome: &&CheckOutcome| {
        outcome.level == Some(Level::Deny) || matches!(outcome.check, Check::Effectiveness | Check::Judge)
    };
    summary.extend(gate.checks.iter().filter(reported).map(|outcome| outcome.message.clone()));
    summary.extend(features::influence(&gate.changes.features));
    if gate.accepted > 0 {
        summary.push(format!("Left out: {} whose change is accepted.", counted(gate.accepted, "query")));
    }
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
            Level::Warn if gate.changes.churn.rechunked => "; with other chunks, that is only a warning",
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
        Check::Reranker => "fell back to the first stage's order",
        Check::Effectiveness => return gate.effectiveness.as_ref().map(change).unwrap_or_default(),
        Check::Judge => return gate.judge.as_ref().map(judgement).unwrap_or_default(),
        Check::Feature => {
            return features::missing(&gate.changes.features).unwrap_or_else(|| "No feature went missing.".to_owned());
        }
        Check::Duplicates | Check::Missing | Check::Deleted | Check::Drift | Check::Group => {
            return of_all_queries(gate, outcome);
        }
    };
    match outcome.queries.len() {
        0 => format!("No query {what}."),
        count => format!("{} of {} {what}.", counted(count, "query"), gate.baseline_queries),
    }
}

/// The checks that measure a share over all queries.
fn of_all_queries(gate: &Gate, outcome: &CheckOutcome) -> String {
    let (share, queries) = (percent(outcome.value.unwrap_or(0.0)), counted(outcome.queries.len(), "query"));
    let overlap = gate.changes.overlap.unwrap_or(1.0);
    match (outcome.check, outcome.level.is_some()) {
        (Check::Duplicates, true) => {
            let before = percent(gate.changes.duplicates[0].unwrap_or(0.0));
            format!("Of the first page, {share} repeats a result, against {before} before, in {queries}.")
        }
        (Check::Duplicates, false) => "The first page does not repeat results materially more.".to_owned(),
        (Check::Missing, true) => {
            format!("Of the results, {share} went missing while the rest kept their order, in {queries}.")
        }
        (Check::Missing, false) => "No results were only taken out.".to_owned(),
        (Check::Deleted, _) => format!("Of production's documents, {share} are not in the candidate's collection."),
        (Check::Drift, true) if overlap < gate.thresholds.overlap => {
            format!(
                "The top results overlap by {overlap:.2} on average, and by less than the limit of {:.2} in {queries}.",
                gate.thresholds.overlap
            )
        }
        (Check::Drift, true) => format!("Of the results in the upper half of a list, {share} left it, in {queries}."),
        (Check::Drift, false) => format!("The top results overlap by {overlap:.2}."),
        _ => match &outcome.group {
            Some(group) => format!(
                "Of the queries {group}, {} were upended, more than their share.",
                number(outcome.queries.len())
            ),
            None => "No group of queries broke.".to_owned(),
        },
    }
}

fn judgement(found: &Judgement) -> String {
    let (judge, difference) = (&found.ranker, found.difference.unwrap_or(0.0));
    let interval =
        found.interval.map(|[low, high]| format!(", 95% interval {low:+.2} to {high:+.2}")).unwrap_or_default();
    let verdict = match (found.verdict, &found.own_order) {
        (_, Some(run)) => {
            return format!("The judge, {judge}, cannot tell which is better: {run} has the judge's own order.");
        }
        (JudgeVerdict::Better, _) => "finds the results better",
        (JudgeVerdict::Worse, _) => "finds the results worse",
        (JudgeVerdict::Undecided, _) => "cannot tell which is better",
    };
    format!("The judge, {judge}, {verdict} (gain {difference:+.2}{interval}).")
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

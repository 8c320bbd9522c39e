//! Weighs the evidence into a pass or a failure, and says why.

use super::policy::{Check, Policy};
use super::{CheckOutcome, Gate};
use crate::axiom::Level;
use crate::error::{Error, Result};
use crate::pairs::agreement::FEW_PAIRS;
use crate::report::wording::{counted, listed, with_t_test};

/// Sets `passed` and `summary`. `unmeasured` is the error of a floor that could not be checked.
pub fn decide(gate: &mut Gate, policy: &Policy, needed: usize, unmeasured: Option<Error>) -> Result<()> {
    let lost = |outcome: &CheckOutcome| matches!(outcome.check, Check::Vanished | Check::Collapsed);
    let improved = judge_effectiveness(gate, policy);
    if improved {
        // An axiom describes a ranker and does not grade it, so better results outweigh drift.
        gate.findings.iter_mut().for_each(|finding| finding.level = finding.level.min(Level::Warn));
        let drift = gate.checks.iter_mut().filter(|outcome| !lost(outcome));
        drift.for_each(|outcome| outcome.level = outcome.level.map(|level| level.min(Level::Warn)));
    }
    let denied: Vec<_> = gate.checks.iter().filter(|outcome| outcome.level == Some(Level::Deny)).collect();
    let breached: Vec<_> = gate.floors.iter().filter(|floor| !floor.passed).collect();
    if breached.is_empty() && !denied.iter().any(|outcome| lost(outcome)) {
        unmeasured.map_or(Ok(()), Err)?;
        enough_evidence(gate, needed, !denied.is_empty())?;
    }
    let fallen = |level: Level| gate.findings.iter().filter(move |finding| finding.level == level);
    gate.passed = denied.is_empty() && breached.is_empty() && fallen(Level::Deny).next().is_none();

    let against = gate.baseline.as_ref().map_or_else(|| "its floors".to_owned(), Clone::clone);
    let mut summary = vec![format!(
        "{}: {} against {against}, on {}.",
        if gate.passed { "PASSED" } else { "FAILED" },
        gate.candidate,
        counted(gate.queries, "query")
    )];
    summary.extend(breached.iter().map(|floor| floor.breach()));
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
            Level::Warn if improved => "; with better results, that is only a warning",
            Level::Warn => "; the policy makes that a warning",
            _ => "",
        };
        summary.push(format!("{}{weight}.", listed([fall].into_iter().chain(others))));
    } else if gate.passed && gate.baseline.is_some() {
        summary.push(format!("No axiom fell by {} or more beyond chance.", policy.min_effect));
    }
    gate.summary = summary;
    Ok(())
}

/// Adds the outcome of the judgments, if there are any. Returns whether the candidate is significantly better.
fn judge_effectiveness(gate: &mut Gate, policy: &Policy) -> bool {
    let Some(found) = &gate.effectiveness else { return false };
    let significant = found.significant;
    let (rose, fell) =
        (significant && found.candidate > found.baseline, significant && found.candidate < found.baseline);
    let verb = if rose {
        "rose"
    } else if fell {
        "fell"
    } else {
        "did not change significantly, going"
    };
    let p = with_t_test(found.p);
    let message = format!("{} {verb} from {:.4} to {:.4}{p}.", found.measure, found.baseline, found.candidate);
    let level = fell.then(|| policy.of_check(Check::Effectiveness));
    gate.checks.push(CheckOutcome { check: Check::Effectiveness, level, message, queries: Vec::new() });
    rose
}

fn enough_evidence(gate: &Gate, needed: usize, failed: bool) -> Result<()> {
    if gate.baseline.is_none() {
        return Ok(());
    }
    if gate.queries < needed {
        return Err(Error::new(format!(
            "too few queries to tell: the runs share {} and at least {needed} are needed",
            gate.queries
        ))
        .advise("Add queries to both runs. They need no judgments; 50 to 100 from a log do well."));
    }
    let counting: Vec<_> = gate.tests.iter().filter(|test| test.level != Level::Allow).collect();
    if !failed && !counting.is_empty() && counting.iter().all(|test| test.too_few) {
        let (pairs, queries) = counting.iter().map(|test| (test.pairs, test.queries)).max().unwrap_or_default();
        return Err(Error::new(format!(
            "too few pairs to tell: an axiom must decide at least {FEW_PAIRS} pairs in {needed} queries, and the best decides {pairs} in {queries}"
        ))
        .advise("Use deeper runs or more queries."));
    }
    Ok(())
}

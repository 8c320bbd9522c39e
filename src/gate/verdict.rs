//! Weighs the evidence into a pass or a failure.

use super::policy::{Check, Policy};
use super::{CheckOutcome, Gate};
use crate::axiom::Level;
use crate::error::{Error, Result};
use crate::pairs::agreement::FEW_PAIRS;

/// Sets `passed`. `unmeasured` is the error of a floor that could not be checked.
pub fn decide(gate: &mut Gate, policy: &Policy, needed: usize, unmeasured: Option<Error>) -> Result<()> {
    let lost = |outcome: &CheckOutcome| matches!(outcome.check, Check::Vanished | Check::Collapsed);
    if let Some(found) = &gate.effectiveness {
        let level =
            (found.significant && found.candidate < found.baseline).then(|| policy.of_check(Check::Effectiveness));
        gate.checks.push(CheckOutcome {
            check: Check::Effectiveness,
            level,
            message: String::new(),
            queries: Vec::new(),
        });
    }
    if gate.improved() {
        // An axiom describes a ranker and does not grade it, so better results outweigh drift.
        for finding in &mut gate.findings {
            finding.level = finding.level.min(Level::Warn);
        }
        let drift = gate.checks.iter_mut().filter(|outcome| !lost(outcome));
        for outcome in drift {
            outcome.level = outcome.level.map(|level| level.min(Level::Warn));
        }
    }
    let denied: Vec<_> = gate.checks.iter().filter(|outcome| outcome.level == Some(Level::Deny)).collect();
    let breached: Vec<_> = gate.floors.iter().filter(|floor| !floor.passed).collect();
    if breached.is_empty() && !denied.iter().any(|outcome| lost(outcome)) {
        if let Some(error) = unmeasured {
            return Err(error);
        }
        enough_evidence(gate, needed, !denied.is_empty())?;
    }
    gate.passed =
        denied.is_empty() && breached.is_empty() && gate.findings.iter().all(|finding| finding.level != Level::Deny);
    Ok(())
}

fn enough_evidence(gate: &Gate, needed: usize, failed: bool) -> Result<()> {
    if gate.baseline.is_none() {
        return Ok(());
    }
    if gate.queries < needed {
        return Err(Error::too_little(format!(
            "too few queries to tell: the runs share {} and at least {needed} are needed",
            gate.queries
        ))
        .advise("Add queries to both runs. They need no judgments; 50 to 100 from a log do well."));
    }
    let counting: Vec<_> = gate.tests.iter().filter(|test| test.level != Level::Allow).collect();
    if !failed && !counting.is_empty() && counting.iter().all(|test| test.too_few) {
        let (pairs, queries) = counting.iter().map(|test| (test.pairs, test.queries)).max().unwrap_or_default();
        return Err(Error::too_little(format!(
            "too few pairs to tell: an axiom must decide at least {FEW_PAIRS} pairs in {needed} queries, and the best decides {pairs} in {queries}"
        ))
        .advise("Use deeper runs or more queries."));
    }
    Ok(())
}

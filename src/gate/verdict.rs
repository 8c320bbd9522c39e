//! Weighs the evidence into a pass or a failure.

use super::check::Check;
use super::judge::JudgeVerdict;
use super::policy::Policy;
use super::{CheckOutcome, Gate};
use crate::axiom::Level;
use crate::error::{Error, Result};
use crate::pairs::agreement::FEW_PAIRS;

/// What a verdict needs before it can be a pass.
pub struct Needed {
    pub queries: usize,
    /// Whether there are texts, and so axioms must decide enough pairs.
    pub pairs: bool,
}

/// Sets `passed`. `unmeasured` is the error of a floor that could not be checked.
pub fn decide(gate: &mut Gate, policy: &Policy, needed: &Needed, unmeasured: Option<Error>) -> Result<()> {
    if let Some(found) = &gate.effectiveness {
        let fell = found.significant && found.candidate < found.baseline;
        gate.checks.push(CheckOutcome::new(Check::Effectiveness, false, fell, policy));
    }
    if let Some(found) = &gate.judge {
        let worse = found.verdict == JudgeVerdict::Worse;
        gate.checks.push(CheckOutcome::new(Check::Judge, worse, worse && !gate.improved(), policy));
    }
    // An axiom describes a ranker and does not grade it, so better results outweigh drift.
    if gate.improved() {
        for outcome in gate.checks.iter_mut().filter(|outcome| outcome.excusable) {
            outcome.level = outcome.level.map(|level| level.min(Level::Warn));
        }
    }
    // The axioms read whole parents, and so cannot see what other chunks change.
    if gate.improved() || gate.changes.churn.rechunked {
        for finding in &mut gate.findings {
            finding.level = finding.level.min(Level::Warn);
        }
    }
    let denied: Vec<_> = gate.checks.iter().filter(|outcome| outcome.level == Some(Level::Deny)).collect();
    let is_loss =
        |outcome: &&CheckOutcome| matches!(outcome.check, Check::Vanished | Check::Collapsed | Check::Deleted);
    let breached = gate.floors.iter().any(|floor| !floor.passed);
    if !breached && !denied.iter().any(is_loss) {
        if let Some(error) = unmeasured {
            return Err(error);
        }
        enough_evidence(gate, needed, !denied.is_empty())?;
    }
    gate.passed = denied.is_empty() && !breached && gate.findings.iter().all(|finding| finding.level != Level::Deny);
    Ok(())
}

fn enough_evidence(gate: &Gate, needed: &Needed, failed: bool) -> Result<()> {
    let least = needed.queries;
    if gate.baseline.is_none() {
        return Ok(());
    }
    if gate.queries + gate.accepted < least {
        return Err(Error::too_little(format!(
            "too few queries to tell: the runs share {} and at least {least} are needed",
            gate.queries
        ))
        .advise("Add queries to both runs. They need no judgments; 50 to 100 from a log do well."));
    }
    let counting: Vec<_> = gate.tests.iter().filter(|test| test.level != Level::Allow).collect();
    if needed.pairs && gate.accepted == 0 && !failed && !counting.is_empty() && counting.iter().all(|test| test.too_few)
    {
        let (pairs, queries) = counting.iter().map(|test| (test.pairs, test.queries)).max().unwrap_or_default();
        return Err(Error::too_little(format!(
            "too few pairs to tell: an axiom must decide at least {FEW_PAIRS} pairs in {least} queries, and the best decides {pairs} in {queries}"
        ))
        .advise("Use deeper runs or more queries."));
    }
    Ok(())
}

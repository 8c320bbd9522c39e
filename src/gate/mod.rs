//! The release gate: a comparison of two runs, a policy, and the likely cause of a failure.

mod accept;
mod causes;
mod check;
mod drift;
mod floors;
mod judge;
mod lists;
mod outcomes;
mod policy;
mod result;
mod thresholds;
mod trace;
mod verdict;

use foldhash::HashSet;

use crate::axiom::{Catalog, Level};
use crate::compare::alignment::Alignment;
use crate::compare::difference::Difference;
use crate::compare::{self, Compared, FIRST_PAGE};
use crate::data::Run;
use crate::error::{Error, Result};
use crate::pairs::{self, PreparedAxioms, Study};
use crate::stats::mean;
use crate::stats::significance::{Standard, Test};
use causes::QueryFits;
use drift::RankPositions;
use outcomes::Checks;
use trace::Trace;
use verdict::Needed;

pub use accept::AcceptedChange;
pub use causes::Cause;
pub use check::Check;
pub use drift::{AxiomTest, Flipped};
pub use judge::{JudgeVerdict, Judgement};
pub use outcomes::CheckOutcome;
pub use policy::Policy;
pub use result::{Effectiveness, Gate};
pub use thresholds::Thresholds;

/// Judges a candidate against a baseline, against the policy's floors, or both. Too little evidence
/// to tell is an error. The summary and the checks' messages are left empty.
pub fn check(study: &Study, baseline: Option<&Run>, candidate: &Run, policy: &Policy) -> Result<Gate> {
    let catalog = Catalog::including(&study.axioms)?;
    policy.validate(&catalog)?;
    if baseline.is_none() && policy.floors.is_empty() {
        return Err(Error::usage("there is nothing to check the run against")
            .advise("Give --baseline=RUN, or a --floor such as LNC1=0.9."));
    }
    let runs: Vec<_> = baseline.into_iter().chain([candidate]).collect();
    let study = policy.completing(study, &catalog);
    // A release whose re-ranker is lost has its first stage's order.
    let study = &if baseline.is_some() { runs.iter().fold(study, |study, run| study.not_reading(run)) } else { study };
    // The queries that were asked are the baseline's, if there is one.
    let asked = baseline.unwrap_or(candidate);
    let mut gate = Gate::new(candidate, policy, compare::provenance(study, &runs, &policy.compare));
    gate.queries = pairs::check_topics(study, candidate)?.len();
    if let Some(qrels) = &study.qrels {
        pairs::check_topics(study, asked)?;
        pairs::check_judgments(qrels, asked)?;
        gate.judged_not_asked = Some(qrels.queries.keys().filter(|query| !asked.rankings.contains_key(*query)).count());
    }

    let mut needed = Needed { queries: 0, pairs: false };
    if let Some(baseline) = baseline {
        needed = against(&mut gate, compare::align(study, baseline, candidate, &policy.compare)?, policy)?;
    }
    let mut unmeasured = None;
    if !policy.floors.is_empty() {
        // Beside a baseline, a candidate that ignores its queries is broken, not mismatched.
        let study = &Study { trust_topics: study.trust_topics || baseline.is_some(), ..study.clone() };
        let prepared = PreparedAxioms::explaining(study, &runs)?;
        let (axioms, skipped) = floors::agreement(&prepared, candidate, policy.compare.depth)?;
        let floors = floors::measure(study, candidate, asked, &axioms, policy);
        (gate.skipped, gate.unavailable) = (skipped, prepared.unavailable);
        gate.floors = floors.iter().flatten().cloned().collect();
        unmeasured = floors.into_iter().find_map(Result::err);
    }
    verdict::decide(&mut gate, policy, &needed, unmeasured)?;
    gate.accept.retain(|change| {
        gate.checks.iter().any(|outcome| outcome.fails(&change.query))
            || gate.findings.iter().any(|finding| finding.level == Level::Deny)
    });
    Ok(gate)
}

/// Fills in all that a baseline shows.
fn against(gate: &mut Gate, mut alignment: Alignment, policy: &Policy) -> Result<Needed> {
    let (baseline, candidate, depth) = (alignment.baseline.served, alignment.candidate.served, policy.compare.depth);
    let thresholds = if alignment.churn.rechunked { policy.thresholds.for_other_chunks() } else { policy.thresholds };
    let still_holds = |change: &&AcceptedChange| {
        let difference = Difference::new(&alignment, &change.query, depth);
        difference.before + difference.after > 0
            && change.covers(&lists::found(&difference, &alignment, depth, &thresholds), candidate)
    };
    alignment.ignored =
        policy.accepted.iter().filter(still_holds).map(|change| change.query.clone()).collect::<HashSet<_>>();
    let (alignment, study) = (&alignment, &alignment.study);

    let prepared = PreparedAxioms::explaining(study, &[baseline, candidate])?;
    let [old, new] = [&alignment.baseline.run, &alignment.candidate.run];
    let deepest = old.rankings.keys().map(|query| old.top(query, depth).len().min(new.top(query, depth).len())).max();
    let deepest = deepest.unwrap_or(depth);
    let depths: Vec<_> = [FIRST_PAGE].into_iter().filter(|&page| page < deepest).chain([deepest]).collect();
    let (compared, inspected) = Compared::new(alignment, &prepared, &policy.compare, |difference, measured| {
        let found = lists::found(difference, alignment, depth, &thresholds);
        let [before, after] = [old, new].map(|run| run.top(&difference.query, usize::MAX));
        let (common, top) = (before.len().min(after.len()), difference.before.min(difference.after));
        let [before, after] =
            [before, after].map(|entries| RankPositions::new(measured.candidates, &entries[..common]));
        let tallies =
            depths.iter().filter(|_| top > 0).map(|&depth| drift::tallies(measured, &before, &after, depth.min(top)));
        let fits = QueryFits::of(measured.candidates, &before, &after, top);
        (found, (tallies.collect::<Vec<_>>(), fits))
    })?;
    let (found, (tallies, fits)): (Vec<_>, (Vec<_>, Vec<_>)) = inspected.into_iter().unzip();

    let tested = prepared.compiled.axioms.iter().filter(|axiom| policy.of_axiom(axiom) != Level::Allow).count();
    let needed = Needed {
        queries: policy.standard().units_needed(tested * depths.len()),
        pairs: study.collection.summary().tokens > 0 || !study.collection.is_of_hits(),
    };
    let by_query =
        compared.differences.iter().map(|difference| &difference.query).zip(tallies.iter().map(Vec::as_slice));
    let by_query: Vec<_> = by_query.filter(|(_, tallies)| !tallies.is_empty()).collect();
    gate.tests = drift::compare(&prepared.compiled, &depths, &by_query, policy, needed.queries);
    gate.findings = drift::findings(&gate.tests, &prepared, &by_query, old, new)?;
    gate.axioms = prepared.compiled.descriptions();
    gate.definitions = gate.findings.iter().map(|finding| gate.axioms[finding.axiom_index].clone()).collect();

    let trace = Trace::of(&compared.differences, baseline.scored && candidate.scored);
    let fell_by_default = |test: &AxiomTest| {
        let fails = prepared.compiled.axioms[test.axiom_index].check == Level::Deny;
        let sure = test.p.map_or(!test.too_few, |p| p < policy.alpha);
        fails && sure && test.fall() >= Policy::default().min_effect
    };
    let axioms_fell = !alignment.churn.rechunked && gate.tests.iter().any(fell_by_default);
    gate.checks =
        Checks { axioms_fell, alignment, compared: &compared, found: &found, trace: &trace, thresholds, policy }
            .outcomes();
    if gate.changed_materially() {
        gate.causes = causes::likely(
            alignment,
            &compared,
            &fits,
            &gate.checks,
            policy.baseline_ranker.as_ref().filter(|ranker| ranker.model_file().is_none()),
        )?;
    }
    let judged =
        |judge| judge::judge(judge, alignment, Standard { alpha: policy.alpha, least_effect: thresholds.judge });
    gate.judge = policy.judge.as_ref().map(judged).transpose()?;
    gate.effectiveness = effectiveness(study, baseline, candidate, policy);

    let changed =
        compared.differences.iter().zip(&found).filter(|(difference, found)| difference.moved() || !found.is_empty());
    let line = |(difference, found): (&Difference, &Vec<Check>)| {
        AcceptedChange::new(
            &difference.query,
            study.topics.get(&difference.query).unwrap_or_default(),
            found,
            candidate,
        )
    };
    gate.accept = changed.map(line).collect();
    gate.accepted = alignment.ignored.len();
    gate.queries = compared.shared_queries();
    gate.baseline = Some(baseline.name.clone());
    gate.baseline_queries = baseline.rankings.len();
    gate.thresholds = thresholds;
    (gate.skipped, gate.baseline_skipped) = (compared.skipped, Some(compared.baseline_skipped));
    (gate.changes, gate.unavailable) = (compared.changes, prepared.unavailable);
    for change in gate.changes.changed_queries.iter_mut().chain(&mut gate.changes.vanished_queries) {
        let grades = study.qrels.as_ref().and_then(|qrels| qrels.queries.get(&change.query));
        let score =
            |run: &Run, grades| policy.metric.score(run.top(&change.query, usize::MAX), grades, policy.relevance_level);
        change.effectiveness = grades.map(|grades| [score(baseline, grades), score(candidate, grades)]);
    }
    Ok(needed)
}

fn effectiveness(study: &Study, baseline: &Run, candidate: &Run, policy: &Policy) -> Option<Effectiveness> {
    let [before, after] =
        [baseline, candidate].map(|run| floors::scores(study, run, baseline, policy.metric, policy.relevance_level));
    let (before, after) = before.zip(after)?;
    let differences: Vec<_> = before.iter().zip(&after).map(|(before, after)| after - before).collect();
    let decision =
        Test::student(&differences).map(|test| Standard { least_effect: 0.0, ..policy.standard() }.decide(test));
    Some(Effectiveness {
        measure: policy.metric.to_string(),
        queries: before.len(),
        baseline: mean(before)?,
        candidate: mean(after)?,
        p: decision.map(|decision| decision.p),
        significant: decision.is_some_and(|decision| decision.significant),
    })
}

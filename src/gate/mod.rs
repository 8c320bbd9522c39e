//! The release gate: did the candidate break something that the baseline did right, and what?

mod causes;
mod drift;
mod floors;
mod lists;
mod policy;
mod result;
mod verdict;

use crate::axiom::{Catalog, Description, Level};
use crate::data::{QueryId, Run};
use crate::error::{Error, Result};
use crate::pairs::agreement::{AxiomReport, Counts};
use crate::pairs::evidence::{Violation, rank_of};
use crate::pairs::{self, Coverage, PreparedAxioms, Provenance, RankedCandidates, SCHEMA, Study, Ties, docs};
use crate::stats::significance::{Standard, Test};
use crate::stats::{Seed, mean};
use causes::CauseFits;
use drift::{RankPositions, Tally};
use lists::FIRST_PAGE;

pub use causes::Cause;
pub use drift::{AxiomTest, Flipped};
pub use lists::{CheckOutcome, QueryChange};
pub use policy::{Check, Policy};
pub use result::{Effectiveness, Gate};

/// How many flipped pairs and changed queries a report shows.
const EXAMPLES: usize = 3;
const CHANGED: usize = 5;
/// From this overlap up, a query counts as unchanged.
const UNCHANGED: f64 = 0.999;

/// What one query shows.
#[derive(Default)]
struct QueryResult {
    baseline_coverage: Coverage,
    candidate_coverage: Coverage,
    /// By depth, then by axiom; empty unless both runs answer the query.
    tallies: Vec<Vec<Tally>>,
    cause_fits: CauseFits,
    /// The candidate's own pairs, for floors.
    counts: Option<Vec<Counts>>,
}

/// Judges a candidate against a baseline, against the policy's floors, or both. Too little evidence
/// to tell is an error. The summary and the checks' messages are left empty.
pub fn check(study: &Study, baseline: Option<&Run>, candidate: &Run, policy: &Policy) -> Result<Gate> {
    let catalog = Catalog::including(&study.axioms)?;
    policy.validate(&catalog)?;
    let study = &policy.completing(study, &catalog);
    if baseline.is_none() && policy.floors.is_empty() {
        return Err(Error::usage("there is nothing to check the run against")
            .advise("Give --baseline=RUN, or a --floor such as LNC1=0.9."));
    }
    let runs: Vec<_> = baseline.into_iter().chain([candidate]).collect();
    // The queries that were asked are the baseline's, if there is one.
    let asked = baseline.unwrap_or(candidate);
    let prepared = PreparedAxioms::explaining(study, &runs)?;
    let mut queries = pairs::check_topics(study, candidate)?;
    if let Some(baseline) = baseline {
        pairs::check_topics(study, baseline)?;
    }
    if let Some(qrels) = &study.qrels {
        pairs::check_judgments(qrels, asked)?;
    }
    queries.retain(|query| !policy.floors.is_empty() || asked.rankings.contains_key(*query));
    let common = |query: &&QueryId| runs.iter().map(|run| run.top(query, policy.depth).len()).min();
    let deepest = queries.iter().filter_map(common).max().unwrap_or(policy.depth);
    let depths: Vec<_> = [FIRST_PAGE].into_iter().filter(|&page| page < deepest).chain([deepest]).collect();
    study.progress.stage("Comparing pairs", Some(queries.len() as u64));
    let results =
        study.each_query(&queries, |query| compare_query(&prepared, query, baseline, candidate, &depths, policy))?;

    let before = Coverage::sum(results.iter().map(|result| result.baseline_coverage.clone()));
    let after = Coverage::sum(results.iter().map(|result| result.candidate_coverage.clone()));
    let baseline_skipped = baseline.map(|baseline| before.check(study, baseline)).transpose()?;
    // A candidate that ignores its queries is broken, not mismatched.
    let skipped =
        after.check(&Study { trust_topics: study.trust_topics || baseline.is_some(), ..study.clone() }, candidate)?;

    let compared: Vec<_> =
        queries.iter().copied().zip(&results).filter(|(_, result)| !result.tallies.is_empty()).collect();
    let tested = prepared.compiled.axioms.iter().filter(|axiom| policy.of_axiom(axiom) != Level::Allow).count();
    let needed = policy.standard().units_needed(tested * depths.len());
    let by_query: Vec<_> = compared.iter().map(|(_, result)| &result.tallies[..]).collect();
    let tests =
        baseline.map_or_else(Vec::new, |_| drift::compare(&prepared.compiled, &depths, &by_query, policy, needed));
    let mut findings: Vec<_> = tests.iter().filter(|test| test.fell).cloned().collect();
    findings.sort_by(|a, b| b.fall().total_cmp(&a.fall()));
    let mut named = foldhash::HashSet::default();
    findings.retain(|finding| named.insert(finding.axiom.clone()));

    for finding in &mut findings {
        finding.flips = flips(&prepared, finding, &compared, asked, candidate)?;
    }

    let changes = baseline.map_or_else(Vec::new, |baseline| lists::changes(study, baseline, candidate, policy));
    let checks = baseline.map_or_else(Vec::new, |baseline| lists::outcomes(baseline, candidate, &changes, policy));
    let counts: Vec<_> = results.iter().filter_map(|result| result.counts.clone()).collect();
    let floors = floors::measure(
        study,
        candidate,
        asked,
        &AxiomReport::all(&prepared.compiled.axioms, &counts, Seed(study.seed)),
        policy,
    );
    let mut gate = Gate {
        schema: SCHEMA,
        passed: false,
        summary: Vec::new(),
        baseline: baseline.map(|run| run.name.clone()),
        candidate: candidate.name.clone(),
        queries: if baseline.is_some() { compared.len() } else { queries.len() },
        definitions: findings
            .iter()
            .map(|finding| Description::of(&prepared.compiled.axioms[finding.axiom_index]))
            .collect(),
        findings,
        causes: Vec::new(),
        checks,
        effectiveness: baseline.and_then(|baseline| effectiveness(study, baseline, candidate, policy)),
        judged_not_asked: study
            .qrels
            .as_ref()
            .map(|qrels| qrels.queries.keys().filter(|query| !asked.rankings.contains_key(*query)).count()),
        floors: floors.iter().flatten().cloned().collect(),
        changed_queries: changes.iter().filter(|change| change.overlap < UNCHANGED).take(CHANGED).cloned().collect(),
        tests,
        alpha: policy.alpha,
        min_effect: policy.min_effect,
        skipped,
        baseline_skipped,
        unavailable: prepared.unavailable.clone(),
        provenance: Provenance::new(study, &runs),
        baseline_queries: asked.rankings.len(),
    };
    if gate.reordered() {
        let fits: Vec<_> = compared.iter().map(|(query, result)| (*query, &result.cause_fits)).collect();
        gate.causes = causes::likely(&fits, &changes);
    }
    verdict::decide(&mut gate, policy, needed, floors.into_iter().find_map(Result::err))?;
    Ok(gate)
}

fn compare_query(
    prepared: &PreparedAxioms,
    query: &QueryId,
    baseline: Option<&Run>,
    candidate: &Run,
    depths: &[usize],
    policy: &Policy,
) -> Result<QueryResult> {
    let before = baseline.map_or(&[][..], |baseline| baseline.top(query, usize::MAX));
    let after = candidate.top(query, usize::MAX);
    let common = before.len().min(after.len());
    let depth = common.min(policy.depth);
    // Floors are measured on the candidate's own top, which may be deeper than the common one.
    let own = if policy.floors.is_empty() { &after[..depth] } else { candidate.top(query, policy.depth) };
    let candidates = prepared.loader.load(query, docs(&before[..depth]).chain(docs(own)))?;
    let measured = prepared.compiled.measure(&candidates)?;
    let own = RankedCandidates::new(&candidates, own);
    let mut result = QueryResult {
        baseline_coverage: Coverage::of(
            prepared.study,
            query,
            &candidates,
            &RankedCandidates::new(&candidates, &before[..depth]),
        ),
        candidate_coverage: Coverage::of(prepared.study, query, &candidates, &own),
        ..QueryResult::default()
    };
    if common > 0 {
        let [before, after] = [before, after].map(|entries| RankPositions::new(&candidates, &entries[..common]));
        result.tallies = depths.iter().map(|&top| drift::tallies(&measured, &before, &after, top.min(depth))).collect();
        result.cause_fits = CauseFits::of(&candidates, &before, &after, depth);
    }
    if !policy.floors.is_empty() {
        let mut ranks = pairs::sampled_pairs(own.entries.len(), Seed(prepared.study.seed).named(query).named("pairs"));
        own.retain_labelled(&mut ranks, Ties::Drop);
        let documents = own.slots_of(&ranks);
        result.counts =
            Some(Counts::of(&measured.judge(&documents), &documents, &vec![f64::NAN; candidates.documents.len()]));
    }
    Ok(result)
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

/// A finding's worst flipped pairs, each from another query.
fn flips(
    prepared: &PreparedAxioms,
    finding: &AxiomTest,
    compared: &[(&QueryId, &QueryResult)],
    baseline: &Run,
    candidate: &Run,
) -> Result<Vec<Flipped>> {
    let (depth, axiom) = (finding.depth_index, finding.axiom_index);
    let mut worst: Vec<_> = compared
        .iter()
        .filter_map(|(query, result)| Some((*query, result.tallies[depth][axiom].worst.as_ref()?)))
        .collect();
    worst.sort_by(|a, b| b.1.severity.total_cmp(&a.1.severity));
    let flipped = |&(query, flip): &(&QueryId, &drift::Flip)| {
        Ok(Flipped {
            pair: Violation::new(prepared, axiom, query, &flip.docs, candidate.top(query, usize::MAX))?,
            baseline_ranks: flip.docs.each_ref().map(|doc| rank_of(baseline.top(query, usize::MAX), doc)),
        })
    };
    worst.iter().take(EXAMPLES).map(flipped).collect()
}

//! The release gate: did the candidate break something that the baseline did right, and what?

mod causes;
mod drift;
mod floors;
mod lists;
mod policy;
mod verdict;

use serde::Serialize;

use crate::axiom::{Description, Level};
use crate::data::{QueryId, Run};
use crate::error::{Error, Result};
use crate::metrics::Floor;
use crate::pairs::agreement::{AxiomReport, Counts};
use crate::pairs::evidence::{Violation, rank_of};
use crate::pairs::{self, Coverage, PreparedAxioms, Provenance, SCHEMA, Skipped, Study, Ties, Unavailable};
use crate::stats::significance::{Standard, Test};
use crate::stats::{Seed, mean};
use causes::CauseFits;
use drift::{RankPositions, Tally};
use lists::QueryChange;

pub use causes::Cause;
pub use drift::AxiomTest;
pub use policy::{Check, Policy};

const FIRST_PAGE: usize = 10;
/// How many flipped pairs and changed queries a report shows.
const EXAMPLES: usize = 3;
const CHANGED: usize = 5;

/// What `exir check` reports. It serialises to the JSON report.
#[derive(Debug, Clone, Serialize)]
pub struct Gate {
    pub schema: u32,
    pub passed: bool,
    /// The verdict and its reasons, in a few sentences.
    pub summary: Vec<String>,
    pub baseline: Option<String>,
    pub candidate: String,
    /// Queries that both runs answer and that have a topic.
    pub queries: usize,
    /// For each axiom that fell, the depth where it fell most; the largest fall first.
    pub findings: Vec<AxiomTest>,
    pub causes: Vec<Cause>,
    pub checks: Vec<CheckOutcome>,
    pub effectiveness: Option<Effectiveness>,
    /// Judged queries that were not asked, and so count in no measure: those that the baseline lacks or,
    /// with floors alone, the run.
    pub judged_not_asked: Option<usize>,
    pub floors: Vec<Floor>,
    pub changed_queries: Vec<QueryChange>,
    /// Every axiom at every depth.
    pub tests: Vec<AxiomTest>,
    pub alpha: f64,
    pub min_effect: f64,
    /// What was left out of the candidate.
    pub skipped: Skipped,
    pub baseline_skipped: Option<Skipped>,
    pub unavailable: Vec<Unavailable>,
    /// Of the axioms that fell.
    pub definitions: Vec<Description>,
    pub provenance: Provenance,
}

/// The outcome of a check that needs no axiom.
#[derive(Debug, Clone, Serialize)]
pub struct CheckOutcome {
    pub check: Check,
    /// `None` if it found nothing.
    pub level: Option<Level>,
    pub message: String,
    pub queries: Vec<QueryId>,
}

/// Both runs on the baseline's judged queries. One that the candidate does not answer scores 0.
#[derive(Debug, Clone, Serialize)]
pub struct Effectiveness {
    pub measure: String,
    pub baseline: f64,
    pub candidate: f64,
    pub queries: usize,
    /// Of a two-sided paired t-test.
    pub p: Option<f64>,
    /// The change can be told from none.
    pub significant: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct Flipped {
    #[serde(flatten)]
    pub pair: Violation,
    /// The ranks that the preferred document and the other had in the baseline.
    pub baseline_ranks: [Option<usize>; 2],
}

/// What one query shows.
#[derive(Default)]
struct QueryResult {
    /// Of the baseline, then of the candidate.
    coverage: [Coverage; 2],
    /// By depth, then by axiom; empty unless both runs answer the query.
    tallies: Vec<Vec<Tally>>,
    cause_fits: CauseFits,
    /// The candidate's own pairs, for floors.
    counts: Option<Vec<Counts>>,
}

/// Judges a candidate against a baseline, against the policy's floors, or both. Too little evidence
/// to tell is an error.
pub fn check(study: &Study, baseline: Option<&Run>, candidate: &Run, policy: &Policy) -> Result<Gate> {
    if baseline.is_none() && policy.floors.is_empty() {
        return Err(Error::new("there is nothing to check the run against")
            .advise("Give --baseline RUN, or a --floor such as LNC1=0.9."));
    }
    let runs: Vec<_> = baseline.into_iter().chain([candidate]).collect();
    let prepared = study.prepare(&runs)?;
    let mut queries = pairs::check_topics(study, candidate)?;
    baseline.map_or(Ok(()), |baseline| pairs::check_topics(study, baseline).map(drop))?;
    study.qrels.map_or(Ok(()), |qrels| pairs::check_judgments(qrels, runs[0]))?;
    queries.retain(|query| !policy.floors.is_empty() || runs[0].rankings.contains_key(*query));
    let common = |query: &&QueryId| runs.iter().map(|run| run.top(query, policy.depth).len()).min();
    let deepest = queries.iter().filter_map(common).max().unwrap_or(policy.depth);
    let depths: Vec<_> = [FIRST_PAGE].into_iter().filter(|&page| page < deepest).chain([deepest]).collect();
    study.progress.stage("Comparing pairs", Some(queries.len() as u64));
    let mut results =
        study.each_query(&queries, |query| compare_query(&prepared, query, baseline, candidate, &depths, policy))?;

    let [mut before, mut after] = [Coverage::default(), Coverage::default()];
    for [of_baseline, of_candidate] in results.iter_mut().map(|results| std::mem::take(&mut results.coverage)) {
        before.add(of_baseline);
        after.add(of_candidate);
    }
    let baseline_skipped = baseline.map(|baseline| before.check(study, baseline)).transpose()?;
    // A candidate that ignores its queries is broken, not mismatched.
    let skipped =
        after.check(&Study { trust_topics: study.trust_topics || baseline.is_some(), ..study.clone() }, candidate)?;

    let compared: Vec<_> =
        queries.iter().copied().zip(&results).filter(|(_, results)| !results.tallies.is_empty()).collect();
    let tested = prepared.compiled.axioms.iter().filter(|axiom| policy.of_axiom(axiom) != Level::Allow).count();
    let needed = policy.standard().units_needed(tested * depths.len());
    let by_query: Vec<_> = compared.iter().map(|(_, results)| &results.tallies[..]).collect();
    let tests =
        baseline.map_or_else(Vec::new, |_| drift::compare(&prepared.compiled, &depths, &by_query, policy, needed));
    let mut findings: Vec<_> = tests.iter().filter(|test| test.fell).cloned().collect();
    findings.sort_by(|a, b| b.fall().total_cmp(&a.fall()));
    let mut named = foldhash::HashSet::default();
    findings.retain(|finding| named.insert(finding.axiom.clone()));

    for finding in &mut findings {
        finding.flips = flips(&prepared, finding.place, &compared, &runs)?;
    }

    let mut changes = baseline.map_or_else(Vec::new, |baseline| lists::changes(study, baseline, candidate, policy));
    let checks = baseline.map_or_else(Vec::new, |baseline| lists::outcomes(baseline, candidate, &changes, policy));
    let reordered = !findings.is_empty()
        || checks.iter().any(|outcome| outcome.check == Check::Upended && outcome.level == Some(Level::Deny));
    let cause_fits: Vec<_> = compared.iter().map(|(query, results)| (*query, &results.cause_fits)).collect();
    let causes = if reordered { causes::likely(&cause_fits, &changes) } else { Vec::new() };
    changes.retain(|change| change.overlap < 0.999);
    changes.truncate(CHANGED);

    let counts: Vec<_> = results.iter().filter_map(|results| results.counts.clone()).collect();
    let floors = floors::measure(
        study,
        candidate,
        runs[0],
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
            .map(|finding| Description::of(&prepared.compiled.axioms[finding.place[1]]))
            .collect(),
        findings,
        causes,
        checks,
        effectiveness: baseline.and_then(|baseline| effectiveness(study, [baseline, candidate], policy)),
        judged_not_asked: study
            .qrels
            .map(|qrels| qrels.queries.keys().filter(|query| !runs[0].rankings.contains_key(*query)).count()),
        floors: floors.iter().flatten().cloned().collect(),
        changed_queries: changes,
        tests,
        alpha: policy.alpha,
        min_effect: policy.min_effect,
        skipped,
        baseline_skipped,
        unavailable: prepared.unavailable.clone(),
        provenance: Provenance::new(study, &runs),
    };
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
    let whole =
        [baseline.map_or(&[][..], |baseline| baseline.top(query, usize::MAX)), candidate.top(query, usize::MAX)];
    let common = whole[0].len().min(whole[1].len());
    let own_depth = if policy.floors.is_empty() { 0 } else { policy.depth };
    let tops =
        [&whole[0][..common.min(policy.depth)], &whole[1][..common.min(policy.depth)], candidate.top(query, own_depth)];
    let (candidates, ranked_lists) = prepared.load(query, &tops)?;
    let measured = prepared.compiled.measure(&candidates)?;
    let coverage = [0, if own_depth > 0 { 2 } else { 1 }]
        .map(|at| Coverage::of(prepared.study, query, &candidates, &ranked_lists[at]));
    let mut results = QueryResult { coverage, ..QueryResult::default() };
    if common > 0 {
        let positions = RankPositions::new(&measured, whole.map(|entries| &entries[..common]));
        results.tallies =
            depths.iter().map(|&depth| drift::tallies(&measured, &ranked_lists[..2], &positions, depth)).collect();
        results.cause_fits = CauseFits::of(&candidates, &positions, common.min(policy.depth));
    }
    if own_depth > 0 {
        let mut ranks = pairs::sampled_pairs(tops[2].len(), Seed(prepared.study.seed).named(query).named("pairs"));
        ranked_lists[2].retain_labelled(&mut ranks, Ties::Drop);
        let documents = ranked_lists[2].slots_of(&ranks);
        results.counts =
            Some(Counts::of(&measured.judge(&documents), &documents, &vec![f64::NAN; candidates.documents.len()]));
    }
    Ok(results)
}

fn effectiveness(study: &Study, runs: [&Run; 2], policy: &Policy) -> Option<Effectiveness> {
    let [before, after] = runs.map(|run| floors::scores(study, run, runs[0], policy.metric, policy.relevance_level));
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
    [depth, axiom]: [usize; 2],
    compared: &[(&QueryId, &QueryResult)],
    runs: &[&Run],
) -> Result<Vec<Flipped>> {
    let mut worst: Vec<_> = compared
        .iter()
        .filter_map(|(query, results)| Some((*query, results.tallies[depth][axiom].worst.as_ref()?)))
        .collect();
    worst.sort_by(|a, b| b.1.severity.total_cmp(&a.1.severity));
    let flipped = |&(query, flip): &(&QueryId, &drift::Flip)| {
        Ok(Flipped {
            pair: Violation::new(prepared, axiom, query, &flip.docs, runs[1].top(query, usize::MAX))?,
            baseline_ranks: [0, 1].map(|at| rank_of(runs[0].top(query, usize::MAX), &flip.docs[at])),
        })
    };
    worst.iter().take(EXAMPLES).map(flipped).collect()
}

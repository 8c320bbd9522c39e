//! The release gate: did the candidate break something that the baseline did right, and what?

mod causes;
mod drift;
pub mod floors;
mod lists;
mod policy;
mod verdict;

use serde::Serialize;

pub use causes::Cause;
use causes::Clues;
pub use drift::Comparison;
use drift::{Standings, Tally};
use floors::Floor;
use lists::Change;
pub use policy::{Check, Policy};

use super::SCHEMA;
use super::agreement::{AxiomReport, Counts};
use super::evidence::{Violation, rank_of};
use super::provenance::Provenance;
use crate::axiom::{Description, Level};
use crate::error::{Error, Result};
use crate::formats::QueryId;
use crate::formats::run::Run;
use crate::pairs::{self, Coverage, Judge, Skipped, Study, Ties, Unavailable};
use crate::stats::significance::{Standard, Test};
use crate::stats::{Seed, mean};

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
    pub findings: Vec<Comparison>,
    pub causes: Vec<Cause>,
    pub checks: Vec<Outcome>,
    pub effectiveness: Option<Effectiveness>,
    /// Judged queries that were not asked, and so count in no measure: those that the baseline lacks or,
    /// with floors alone, the run.
    pub judged_not_asked: Option<usize>,
    pub floors: Vec<Floor>,
    pub changed_queries: Vec<Change>,
    /// Every axiom at every depth.
    pub tests: Vec<Comparison>,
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
pub struct Outcome {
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
struct Seen {
    /// Of the baseline, then of the candidate.
    coverage: [Coverage; 2],
    /// By depth, then by axiom; empty unless both runs answer the query.
    tallies: Vec<Vec<Tally>>,
    clues: Clues,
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
    let judge = study.judge(&runs)?;
    let mut queries = pairs::check_topics(study, candidate)?;
    baseline.map_or(Ok(()), |baseline| pairs::check_topics(study, baseline).map(drop))?;
    study.qrels.map_or(Ok(()), |qrels| pairs::check_judgments(qrels, runs[0]))?;
    queries.retain(|query| !policy.floors.is_empty() || runs[0].rankings.contains_key(*query));
    let common = |query: &&QueryId| runs.iter().map(|run| run.top(query, policy.depth).len()).min();
    let deepest = queries.iter().filter_map(common).max().unwrap_or(policy.depth);
    let depths: Vec<_> = [FIRST_PAGE].into_iter().filter(|&page| page < deepest).chain([deepest]).collect();
    study.progress.stage("Comparing pairs", Some(queries.len() as u64));
    let mut seen = study.each_query(&queries, |query| see(&judge, query, baseline, candidate, &depths, policy))?;

    let [mut before, mut after] = [Coverage::default(), Coverage::default()];
    for [of_baseline, of_candidate] in seen.iter_mut().map(|seen| std::mem::take(&mut seen.coverage)) {
        before.add(of_baseline);
        after.add(of_candidate);
    }
    let baseline_skipped = baseline.map(|baseline| before.check(study, baseline)).transpose()?;
    // A candidate that ignores its queries is broken, not mismatched.
    let skipped =
        after.check(&Study { trust_topics: study.trust_topics || baseline.is_some(), ..study.clone() }, candidate)?;

    let compared: Vec<_> = queries.iter().copied().zip(&seen).filter(|(_, seen)| !seen.tallies.is_empty()).collect();
    let tested = judge.panel.axioms.iter().filter(|axiom| policy.of_axiom(axiom) != Level::Allow).count();
    let needed = policy.standard().units_needed(tested * depths.len());
    let by_query: Vec<_> = compared.iter().map(|(_, seen)| &seen.tallies[..]).collect();
    let tests = baseline.map_or_else(Vec::new, |_| drift::compare(&judge.panel, &depths, &by_query, policy, needed));
    let mut findings: Vec<_> = tests.iter().filter(|test| test.fell).cloned().collect();
    findings.sort_by(|a, b| b.fall().total_cmp(&a.fall()));
    let mut named = foldhash::HashSet::default();
    findings.retain(|finding| named.insert(finding.axiom.clone()));

    for finding in &mut findings {
        finding.flips = flips(&judge, finding.place, &compared, &runs)?;
    }

    let mut changes = baseline.map_or_else(Vec::new, |baseline| lists::changes(study, baseline, candidate, policy));
    let checks = baseline.map_or_else(Vec::new, |baseline| lists::outcomes(baseline, candidate, &changes, policy));
    let reordered = !findings.is_empty()
        || checks.iter().any(|outcome| outcome.check == Check::Upended && outcome.level == Some(Level::Deny));
    let clues: Vec<_> = compared.iter().map(|(query, seen)| (*query, &seen.clues)).collect();
    let causes = if reordered { causes::likely(&clues, &changes) } else { Vec::new() };
    changes.retain(|change| change.overlap < 0.999);
    changes.truncate(CHANGED);

    let counts: Vec<_> = seen.iter().filter_map(|seen| seen.counts.clone()).collect();
    let floors = floors::measure(
        study,
        candidate,
        runs[0],
        &AxiomReport::all(&judge.panel.axioms, &counts, Seed(study.seed)),
        policy,
    );
    let mut gate = Gate {
        schema: SCHEMA,
        passed: false,
        summary: Vec::new(),
        baseline: baseline.map(|run| run.name.clone()),
        candidate: candidate.name.clone(),
        queries: if baseline.is_some() { compared.len() } else { queries.len() },
        definitions: findings.iter().map(|finding| Description::of(&judge.panel.axioms[finding.place[1]])).collect(),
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
        unavailable: judge.unavailable.clone(),
        provenance: Provenance::new(study, &runs),
    };
    verdict::decide(&mut gate, policy, needed, floors.into_iter().find_map(Result::err))?;
    Ok(gate)
}

fn see(
    judge: &Judge,
    query: &QueryId,
    baseline: Option<&Run>,
    candidate: &Run,
    depths: &[usize],
    policy: &Policy,
) -> Result<Seen> {
    let whole =
        [baseline.map_or(&[][..], |baseline| baseline.top(query, usize::MAX)), candidate.top(query, usize::MAX)];
    let common = whole[0].len().min(whole[1].len());
    let own_depth = if policy.floors.is_empty() { 0 } else { policy.depth };
    let tops =
        [&whole[0][..common.min(policy.depth)], &whole[1][..common.min(policy.depth)], candidate.top(query, own_depth)];
    let (pool, lineups) = judge.pool(query, &tops)?;
    let measured = judge.panel.measure(&pool)?;
    let coverage =
        [0, if own_depth > 0 { 2 } else { 1 }].map(|at| Coverage::of(judge.study, query, &pool, &lineups[at]));
    let mut seen = Seen { coverage, ..Seen::default() };
    if common > 0 {
        let standings = Standings::new(&measured, whole.map(|entries| &entries[..common]));
        seen.tallies =
            depths.iter().map(|&depth| drift::tallies(&measured, &lineups[..2], &standings, depth)).collect();
        seen.clues = Clues::of(&pool, &standings, common.min(policy.depth));
    }
    if own_depth > 0 {
        let mut ranks = pairs::sampled_pairs(tops[2].len(), Seed(judge.study.seed).named(query).named("pairs"));
        lineups[2].retain_labelled(&mut ranks, Ties::Drop);
        let documents = lineups[2].in_pool(&ranks);
        seen.counts = Some(Counts::of(&measured.judge(&documents), &documents, &vec![f64::NAN; pool.documents.len()]));
    }
    Ok(seen)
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
    judge: &Judge,
    [depth, axiom]: [usize; 2],
    compared: &[(&QueryId, &Seen)],
    runs: &[&Run],
) -> Result<Vec<Flipped>> {
    let mut worst: Vec<_> = compared
        .iter()
        .filter_map(|(query, seen)| Some((*query, seen.tallies[depth][axiom].worst.as_ref()?)))
        .collect();
    worst.sort_by(|a, b| b.1.severity.total_cmp(&a.1.severity));
    let flipped = |&(query, flip): &(&QueryId, &drift::Flip)| {
        Ok(Flipped {
            pair: Violation::new(judge, axiom, query, &flip.docs, runs[1].top(query, usize::MAX))?,
            baseline_ranks: [0, 1].map(|at| rank_of(runs[0].top(query, usize::MAX), &flip.docs[at])),
        })
    };
    worst.iter().take(EXAMPLES).map(flipped).collect()
}

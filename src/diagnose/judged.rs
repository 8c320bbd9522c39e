//! How often each axiom sides with the judgments, apart from any run.

use serde::Serialize;

use crate::axiom::{Candidates, Description, Pair, Verdict};
use crate::data::{Grades, Preferences, Run};
use crate::error::{Error, Result, quote};
use crate::fidelity::DEPTH_LIMIT;
use crate::pairs::agreement::{AGREEMENT, FEW_PAIRS};
use crate::pairs::{self, Coverage, PreparedAxioms, Provenance, SCHEMA, Skipped, Study, Unavailable};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::significance::Test;
use crate::stats::{Ratio, Seed};

/// What `exir axioms` reports of judgments alone. It serialises to the JSON report.
#[derive(Debug, Clone, Serialize)]
pub struct JudgedAxioms {
    /// The version of the JSON's layout.
    pub schema: u32,
    /// The answer, in a few sentences.
    pub summary: Vec<String>,
    /// Queries with a judged pair.
    pub queries: usize,
    /// Pairs that have a winner. One that was judged twice counts twice.
    pub pairs: u64,
    /// One for each axiom.
    pub axioms: Vec<JudgedAxiom>,
    /// What was left out.
    pub skipped: Skipped,
    /// The axioms that lack something.
    pub unavailable: Vec<Unavailable>,
    /// The axioms that were used.
    pub definitions: Vec<Description>,
    /// How the result was made.
    pub provenance: Provenance,
}

/// One axiom against the judgments.
#[derive(Debug, Clone, Serialize)]
pub struct JudgedAxiom {
    /// The axiom's name.
    pub name: String,
    /// The pairs where it prefers a document.
    pub decides: u64,
    /// The share of those where it prefers the winner.
    pub agreement: Option<f64>,
    /// Its 95% interval, over queries.
    pub interval: Option<[f64; 2]>,
    /// It decides too few pairs for its agreement to mean much.
    pub too_few: bool,
    /// Of a two-sided randomisation test over queries against 0.5, corrected for all the axioms.
    pub p: Option<f64>,
    /// Its agreement can be told from chance.
    pub significant: bool,
}

/// The summary is left empty.
pub fn judged_axioms(study: &Study) -> Result<JudgedAxioms> {
    let (run, prepared) = (judged_documents(study)?, PreparedAxioms::new(study)?);
    let (queries, width) = (pairs::check_topics(study, &run)?, prepared.compiled.axioms.len());
    study.progress.stage("Judging pairs", Some(queries.len() as u64));
    let observed = study.each_query(&queries, |query| {
        let (candidates, ranked) = prepared.loader.load_ranking(query, run.top(query, usize::MAX))?;
        let (measured, mut rates, mut count) =
            (prepared.compiled.measure(&candidates)?, vec![Ratio::default(); width], 0);
        for pairs in winners_first(study, query, &candidates) {
            count += pairs.len() as u64;
            for (rate, verdicts) in rates.iter_mut().zip(measured.judge(&pairs)) {
                let saying = |wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count() as f64;
                *rate += Ratio::new(saying(Verdict::First), saying(Verdict::First) + saying(Verdict::Second));
            }
        }
        Ok((Coverage::of(study, query, &candidates, &ranked), (count, rates)))
    })?;
    let (coverage, observed): (Vec<_>, Vec<_>) = observed.into_iter().unzip();
    let skipped = Coverage::sum(coverage).check(study, &run)?;
    let (counts, table): (Vec<u64>, Vec<_>) = observed.into_iter().filter(|(count, _)| *count > 0).unzip();
    if table.is_empty() {
        return Err(Error::too_little("the judgments put no document above another")
            .advise("Give a --run, or judgments that also hold the worse documents."));
    }
    let columns: Vec<Vec<_>> = (0..width).map(|at| table.iter().map(|rates| rates[at]).collect()).collect();
    let decided = |at: usize| columns[at].iter().map(|rate| rate.whole as u64).sum::<u64>();
    let tests: Vec<_> =
        (0..width).map(|at| Test::of_rate(&columns[at], 0.5).filter(|_| decided(at) >= FEW_PAIRS)).collect();
    let (decisions, bootstrap) = (AGREEMENT.decide_all(&tests), Bootstrap::new(&table, width, Seed(study.seed)));
    let report = |at: usize| JudgedAxiom {
        name: prepared.compiled.axioms[at].name.clone(),
        decides: decided(at),
        agreement: bootstrap.column(at).mean,
        interval: bootstrap.column(at).interval,
        too_few: decided(at) < FEW_PAIRS,
        p: decisions[at].map(|decision| decision.p),
        significant: decisions[at].is_some_and(|decision| decision.significant),
    };
    Ok(JudgedAxioms {
        schema: SCHEMA,
        summary: Vec::new(),
        queries: table.len(),
        pairs: counts.iter().sum(),
        axioms: (0..width).map(report).collect(),
        skipped,
        unavailable: prepared.unavailable.clone(),
        definitions: prepared.compiled.descriptions(),
        provenance: Provenance::new(study, &[&run]),
    })
}

/// Each query's judged documents, as a run whose order says nothing.
fn judged_documents(study: &Study) -> Result<Run> {
    let judged = study.preferences.as_ref().map(Preferences::documents).or(study.qrels.clone());
    let judged =
        judged.ok_or_else(|| Error::usage("there are no judgments").advise("Give them with --qrels."))?.queries;
    if let Some((query, _)) = judged.iter().find(|(_, docs)| docs.len() > DEPTH_LIMIT) {
        return Err(Error::input(format!("query {} has more than {DEPTH_LIMIT} judged documents", quote(query)))
            .advise("That is the limit. Keep a sample of them."));
    }
    let entries = |docs: &Grades| docs.keys().map(|doc| (doc.clone(), 0.0)).collect();
    Ok(Run::sorted("the judgments", judged.iter().map(|(query, docs)| (query.clone(), entries(docs)))))
}

/// The pairs that have a winner, a few at a time.
fn winners_first<'a>(
    study: &'a Study,
    query: &str,
    candidates: &'a Candidates,
) -> Box<dyn Iterator<Item = Vec<Pair>> + 'a> {
    if let Some(preferences) = &study.preferences {
        let found = preferences.queries.get(query).into_iter().flatten().filter_map(|([winner, loser], &times)| {
            Some(std::iter::repeat_n([candidates.slot(winner)?, candidates.slot(loser)?], times as usize))
        });
        return Box::new(std::iter::once(found.flatten().collect()));
    }
    let slots = 0..candidates.documents.len() as u32;
    let grade = |slot: u32| candidates.documents[slot as usize].grade;
    let below = move |winner| {
        Vec::from_iter(slots.clone().filter(|&loser| grade(winner) > grade(loser)).map(|loser| [winner, loser]))
    };
    Box::new((0..candidates.documents.len() as u32).map(below).filter(|pairs| !pairs.is_empty()))
}

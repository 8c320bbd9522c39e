//! The examples behind a diagnosis: violations, rankings, and what the forest got wrong.

use std::collections::BTreeMap;

use super::RunReport;
use super::run_report::{Ranked, Surprise};
use crate::axiom::{Measured, Verdict};
use crate::data::{Entry, QueryId, Run};
use crate::error::Result;
use crate::fidelity::Miss;
use crate::pairs::evidence::{EXCERPT, Excerpt, Shown, Violation};
use crate::pairs::{PreparedAxioms, RankedCandidates, docs};

/// About this many violations and rankings are shown in all, however many runs there are.
const VIOLATIONS: usize = 600;
const RANKINGS: usize = 400;
const RANKING_DEPTH: usize = 10;
const SNIPPET: usize = 130;
const MISSES: usize = 3;

/// What one run's pairs offer to show.
#[derive(Default)]
pub struct ExampleCandidates {
    pub misses: Vec<(QueryId, Miss)>,
    /// For each query and axiom, the ranks of its worst violation.
    pub violations: Vec<(QueryId, Vec<Option<[u16; 2]>>)>,
}

enum Wanted {
    Surprise(Miss),
    Violation(usize, [u16; 2]),
    Ranking,
}

enum Example {
    Surprise(Surprise),
    Violation(usize, Violation),
    Ranking(Vec<Ranked>),
}

/// Fills in the reports' examples, reading each query's documents once more. Rankings and violations
/// are added only if `in_full`.
pub fn add(
    prepared: &PreparedAxioms,
    runs: &[&Run],
    example_candidates: Vec<ExampleCandidates>,
    reports: &mut [RunReport],
    in_full: bool,
) -> Result<()> {
    let mut wanted: BTreeMap<QueryId, Vec<(usize, Wanted)>> = BTreeMap::new();
    for (run, (mut example_candidates, report)) in example_candidates.into_iter().zip(&mut *reports).enumerate() {
        let mut want = |query: &QueryId, what| wanted.entry(query.clone()).or_default().push((run, what));
        example_candidates.misses.sort_by(|a, b| b.1.confidence.total_cmp(&a.1.confidence));
        for (query, miss) in example_candidates.misses.iter().take(MISSES) {
            want(query, Wanted::Surprise(*miss));
        }
        let mut queries: Vec<_> = report.fidelity.query.by_query.iter().collect();
        queries.sort_by(|a, b| a.1.total_cmp(b.1));
        report.unexplained.queries = queries.iter().take(5).map(|(query, _)| (*query).clone()).collect();
        for (query, _) in queries.iter().take(if in_full { RANKINGS.div_ceil(runs.len()) } else { 0 }) {
            want(query, Wanted::Ranking);
        }
        for axiom in 0..report.axioms.len() {
            let mut worst: Vec<_> = example_candidates
                .violations
                .iter()
                .filter_map(|(query, worst)| Some((query, worst[axiom]?)))
                .collect();
            worst.sort_by_key(|(_, [above, below])| std::cmp::Reverse(below - above));
            let shown = (VIOLATIONS / (runs.len() * report.axioms.len())).clamp(1, 3);
            for (query, ranks) in worst.into_iter().take(shown) {
                want(query, Wanted::Violation(axiom, ranks));
            }
        }
    }
    let queries: Vec<_> = wanted.keys().collect();
    prepared.study.progress.stage("Collecting examples", Some(queries.len() as u64));
    let found = prepared.study.each_query(&queries, |query| examples(prepared, query, runs, &wanted[query]))?;
    for (query, (run, example)) in
        queries.iter().zip(found).flat_map(|(query, found)| found.into_iter().map(move |found| (query, found)))
    {
        match example {
            Example::Surprise(surprise) => reports[run].unexplained.pairs.push(surprise),
            Example::Violation(axiom, violation) => reports[run].axioms[axiom].violations.push(violation),
            Example::Ranking(ranking) => drop(reports[run].rankings.insert((*query).clone(), ranking)),
        }
    }
    for report in reports.iter_mut() {
        report.unexplained.pairs.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    }
    Ok(())
}

fn examples(
    prepared: &PreparedAxioms,
    query: &QueryId,
    runs: &[&Run],
    wanted: &[(usize, Wanted)],
) -> Result<Vec<(usize, Example)>> {
    let whole = |run: usize| runs[run].top(query, usize::MAX);
    let ranks = |what: &Wanted| match what {
        Wanted::Surprise(Miss { ranks, .. }) | Wanted::Violation(_, ranks) => ranks.map(usize::from).to_vec(),
        Wanted::Ranking => (0..RANKING_DEPTH).collect(),
    };
    let entries = |(run, what): &(usize, Wanted)| {
        ranks(what).into_iter().filter_map(|rank| whole(*run).get(rank).cloned()).collect()
    };
    let entries: Vec<Vec<Entry>> = wanted.iter().map(entries).collect();
    let candidates = prepared.loader.load(query, entries.iter().flat_map(|entries| docs(entries)))?;
    let measured = prepared.compiled.measure(&candidates)?;
    let example = |((run, what), entries): (&(usize, Wanted), &Vec<Entry>)| {
        let ranked = RankedCandidates::new(&candidates, entries);
        let example = match (what, &ranked.slots[..]) {
            (Wanted::Surprise(miss), &[Some(above), Some(below)]) => {
                Example::Surprise(surprise(&measured, query, miss.confidence, [above, below], whole(*run)))
            }
            (&Wanted::Violation(axiom, _), &[Some(above), Some(below)]) => {
                Example::Violation(axiom, Violation::of(&measured, axiom, query, [below, above], whole(*run)))
            }
            (Wanted::Ranking, slots) => {
                let line = |(entry, slot): (&Entry, &Option<u32>)| Ranked {
                    doc: entry.doc.clone(),
                    score: runs[*run].scored.then_some(entry.score),
                    grade: prepared.study.qrels.as_ref().and_then(|qrels| qrels.grade(query, &entry.doc)),
                    text: slot
                        .map(|slot| Excerpt::of(&candidates.documents[slot as usize], SNIPPET))
                        .unwrap_or_default(),
                };
                Example::Ranking(ranked.entries.iter().zip(slots).map(line).collect())
            }
            _ => return None,
        };
        Some((*run, example))
    };
    Ok(wanted.iter().zip(&entries).filter_map(example).collect())
}

fn surprise(measured: &Measured, query: &QueryId, confidence: f64, pair: [u32; 2], entries: &[Entry]) -> Surprise {
    let against = measured
        .compiled
        .axioms
        .iter()
        .zip(measured.judge(&[pair]))
        .filter(|(_, verdicts)| verdicts[0] == Verdict::Second);
    let [above, below] = pair.map(|slot| Shown::of(&measured.candidates.documents[slot as usize], entries, EXCERPT));
    Surprise {
        query: query.clone(),
        confidence,
        above,
        below,
        against: against.map(|(axiom, _)| axiom.name.clone()).collect(),
    }
}

//! Sets several runs side by side: at what depth, on how many of the same documents, and where they differ.

use std::collections::BTreeSet;

use serde::Serialize;

use super::reranking::{SharedTail, shared_tails};
use super::{FidelityDifference, RunReport};
use crate::data::Run;
use crate::error::{Error, Result, quote};
use crate::fidelity::{CommonDepth, FIDELITY};
use crate::pairs::agreement::{AGREEMENT, Agreements, FEW_PAIRS};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::significance::Test;
use crate::stats::{PairedDifference, Ratio, Seed};

/// What holds of several runs together.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    /// Each query is read to the length of its shortest ranking, and no deeper than this.
    pub depth: usize,
    /// The runs that end above that depth, and are not compared.
    pub too_shallow: Vec<String>,
    /// The queries for which every compared run has pairs.
    pub shared_queries: usize,
    /// Those for which only some have.
    pub other_queries: usize,
    /// Only the documents that all the runs rank were used.
    pub common_candidates: bool,
    /// The runs that look like a shallow re-ranking and its first stage, or like two such of one first stage.
    pub shared_tails: Vec<SharedTail>,
    /// The largest difference in agreement that can be told from chance.
    pub contrast: Option<Contrast>,
}

/// Two runs' agreement with one axiom, on the queries that both answer.
#[derive(Debug, Clone, Serialize)]
pub struct Contrast {
    /// The axiom's name.
    pub axiom: String,
    /// What the axiom prefers, in a sentence.
    pub meaning: String,
    /// The run that agrees more.
    pub higher: Side,
    /// The run that agrees less.
    pub lower: Side,
    /// Of a two-sided randomisation test over queries, corrected for every axiom and pair of runs.
    pub p: f64,
}

/// One run of a contrast.
#[derive(Debug, Clone, Serialize)]
pub struct Side {
    /// The run's name.
    pub run: String,
    /// Its agreement on the shared queries.
    pub agreement: f64,
}

impl Comparison {
    /// Also tests each later report against the first.
    pub(crate) fn of(
        common: &CommonDepth,
        runs: &[&Run],
        reports: &mut [RunReport],
        agreements: &[Agreements],
        seed: Seed,
    ) -> Self {
        let (compared, shallow): (Vec<_>, Vec<_>) = (0..reports.len()).partition(|&run| common.reached[run]);
        for &at in compared.iter().filter(|&&at| at > 0) {
            let differences = reports[at].fidelity.query.less(&reports[0].fidelity.query.by_query);
            let report = &mut reports[at];
            report.fidelity_against_first = PairedDifference::of(&differences, seed)
                .map(|tested| FidelityDifference { mean: tested.difference, tested });
            report.overlap_with_first = common.overlap(runs[0], runs[at]);
            let differences = against(&agreements[at], &agreements[0], report.axioms.len(), seed);
            report.axioms.iter_mut().zip(differences).for_each(|(axiom, difference)| axiom.against_first = difference);
        }
        let of_fidelity = reports.iter_mut().filter_map(|report| report.fidelity_against_first.as_mut());
        PairedDifference::decide(FIDELITY, of_fidelity.map(|difference| &mut difference.tested));
        // On noise a fold's queries share the luck of its forest, which a test over queries takes for an effect.
        let first_is_chance = reports[0].fidelity.above_chance == Some(false);
        for report in reports.iter_mut().filter(|report| first_is_chance && report.fidelity.above_chance == Some(false))
        {
            report.fidelity_against_first.iter_mut().for_each(|difference| difference.tested.significant = false);
        }
        let axioms = reports.iter_mut().flat_map(|report| &mut report.axioms);
        PairedDifference::decide(AGREEMENT, axioms.filter_map(|axiom| axiom.against_first.as_mut()));
        let queries = BTreeSet::from_iter(compared.iter().flat_map(|&at| agreements[at].keys()));
        let shared_queries =
            queries.iter().filter(|&&query| compared.iter().all(|&at| agreements[at].contains_key(query))).count();
        Self {
            shared_queries,
            other_queries: queries.len() - shared_queries,
            depth: common.depth,
            too_shallow: shallow.into_iter().map(|run| reports[run].name.clone()).collect(),
            common_candidates: false,
            shared_tails: shared_tails(&compared.iter().map(|&at| runs[at]).collect::<Vec<_>>(), common, seed),
            contrast: contrast(&compared, reports, agreements),
        }
    }
}

/// The runs with only the documents that all of them rank.
pub fn common_candidates(common: &CommonDepth, runs: &[&Run]) -> Result<Vec<Run>> {
    if runs.len() < 2 {
        return Err(Error::usage("--common-candidates needs several runs").advise("Leave it out."));
    }
    let kept = common.common_candidates(runs);
    match kept.iter().find(|run| run.rankings.values().all(|entries| entries.len() < 2)) {
        Some(run) => Err(Error::too_little(format!(
            "for no query does {} share two documents with all the other runs",
            quote(&run.name)
        ))
        .advise("Compare fewer runs, or leave --common-candidates out.")),
        None => Ok(kept),
    }
}

/// Each axiom's agreement with one run, less that with another. `None` where either has too few pairs.
fn against(own: &Agreements, other: &Agreements, axioms: usize, seed: Seed) -> Vec<Option<PairedDifference>> {
    let table: Vec<_> = own.iter().filter_map(|(query, own)| Some([&own[..], other.get(query)?].concat())).collect();
    let bootstrap = Bootstrap::new(&table, 2 * axioms, seed);
    let difference = |axiom: usize| {
        let sides = [axiom, axioms + axiom].map(|at| table.iter().map(|row| row[at]).collect::<Vec<_>>());
        let enough = sides.iter().all(|side| side.iter().map(|rate| rate.whole).sum::<f64>() >= FEW_PAIRS as f64);
        let test = Test::between_rates(&sides[0], &sides[1]).filter(|_| enough)?;
        Some(PairedDifference::new(test, bootstrap.difference(axiom, axioms + axiom).interval))
    };
    (0..axioms).map(difference).collect()
}

fn contrast(compared: &[usize], reports: &[RunReport], agreements: &[Agreements]) -> Option<Contrast> {
    let shared = |a: usize, b: usize| -> Vec<_> {
        agreements[a].iter().filter_map(|(query, own)| Some([own, agreements[b].get(query)?])).collect()
    };
    let mut differences = Vec::new();
    for (at, &a) in compared.iter().enumerate() {
        for &b in &compared[..at] {
            let shared = shared(a, b);
            for axiom in 0..reports[a].axioms.len() {
                let [ours, theirs] = [0, 1].map(|run| shared.iter().map(|both| both[run][axiom]).sum::<Ratio>());
                if ours.whole.min(theirs.whole) >= FEW_PAIRS as f64 {
                    let mut sides = [(a, ours.part / ours.whole), (b, theirs.part / theirs.whole)];
                    sides.sort_by(|x, y| y.1.total_cmp(&x.1));
                    differences.push((sides[0].1 - sides[1].1, axiom, sides));
                }
            }
        }
    }
    differences.sort_by(|x, y| y.0.total_cmp(&x.0));
    differences.iter().take_while(|(gap, ..)| *gap >= AGREEMENT.least_effect).find_map(|&(_, axiom, sides)| {
        let shared = shared(sides[0].0, sides[1].0);
        let [higher, lower] = [0, 1].map(|run| shared.iter().map(|both| both[run][axiom]).collect::<Vec<_>>());
        let decision = AGREEMENT.decide_one_of(Test::between_rates(&higher, &lower)?, differences.len());
        let [higher, lower] = sides.map(|(run, agreement)| Side { run: reports[run].name.clone(), agreement });
        let axiom = &reports[0].axioms[axiom];
        decision.significant.then(|| Contrast {
            axiom: axiom.name.clone(),
            meaning: axiom.meaning.clone(),
            higher,
            lower,
            p: decision.p,
        })
    })
}

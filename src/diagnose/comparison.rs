//! Sets several runs side by side: at what depth, on how many of the same documents, and where they differ.

use serde::Serialize;

use super::RunReport;
use crate::fidelity::CommonDepth;
use crate::pairs::agreement::{AGREEMENT, Agreements, FEW_PAIRS};
use crate::stats::Ratio;
use crate::stats::significance::Test;

/// What holds of several runs together.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    /// Each query is read to the length of its shortest ranking, and no deeper than this.
    pub depth: usize,
    /// The runs that end above that depth, and are not compared.
    pub too_shallow: Vec<String>,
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
    pub(crate) fn of(common: &CommonDepth, reports: &[RunReport], agreements: &[Agreements]) -> Self {
        let (compared, shallow): (Vec<_>, Vec<_>) = (0..reports.len()).partition(|&run| common.reached[run]);
        Self {
            depth: common.depth,
            too_shallow: shallow.into_iter().map(|run| reports[run].name.clone()).collect(),
            contrast: contrast(&compared, reports, agreements),
        }
    }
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

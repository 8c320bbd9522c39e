//! Finds tied scores, including the ties that Anserini hides.
//!
//! Anserini rounds scores to four decimals and then subtracts steps of 1e-6 to make them differ.
//! A re-ranker that scores by probability has real gaps that small, so no fixed tolerance works:
//! near scores tie only in a run whose scores otherwise lie on that grid.

use std::collections::BTreeMap;

use super::QueryId;
use super::run::Entry;

/// With fewer distinct scores than this, lying on the grid could be chance.
const MANY: usize = 30;

/// Sets the tier of every entry. Rankings are sorted, best first.
pub fn mark(rankings: &mut BTreeMap<QueryId, Vec<Entry>>) {
    let hidden = hides_ties(rankings);
    for entries in rankings.values_mut() {
        for at in 1..entries.len() {
            let (above, below) = (entries[at - 1].score, entries[at].score);
            let tied = above == below || hidden && chained(above, below);
            entries[at].tier = if tied { entries[at - 1].tier } else { at as u32 };
        }
    }
}

fn hides_ties(rankings: &BTreeMap<QueryId, Vec<Entry>>) -> bool {
    let mut heads = Vec::new();
    for entries in rankings.values() {
        let steps = entries.windows(2).filter(|step| !chained(step[0].score, step[1].score));
        heads.extend(entries.first().into_iter().chain(steps.map(|step| &step[1])).map(|entry| entry.score));
    }
    heads.sort_unstable_by(f64::total_cmp);
    heads.dedup();
    let on_grid = |&&score: &&f64| (score - (score * 1e4).round() / 1e4).abs() <= f32_step(score) + 1e-9;
    let share_on_grid = heads.iter().filter(on_grid).count() as f64 / heads.len() as f64;
    // Scores that crowd around one point, as tiny ones do around 0, are no grid.
    heads.dedup_by_key(|score| (*score * 1e4).round());
    heads.len() >= MANY && share_on_grid >= 0.95
}

/// From 256 up, an f32 step is too near the grid's own to tell them apart.
fn chained(above: f64, below: f64) -> bool {
    above == below || above.abs() < 256.0 && above - below <= 1.5e-6 + f32_step(above)
}

fn f32_step(score: f64) -> f64 {
    let size = (score as f32).abs();
    f64::from(size.next_up() - size)
}

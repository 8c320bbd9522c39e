//! A run's queries in two halves, for the methods that learn about a ranker on some and are tested on the others.

use super::case::{self, Case, TOP, Text, range_of};
use super::statement::Warning;
use crate::error::{Error, Result};
use crate::stats::correlation::pair_fidelity;
use crate::stats::{Seed, mean};

/// With fewer held-out queries, even an effect in every one could be chance.
const FEWEST: usize = 6;

/// A query, and its top documents in the run.
pub struct Ranking {
    pub query: Text,
    pub ranked: Vec<Text>,
}

pub struct Halves {
    pub learning: Vec<Ranking>,
    pub held_out: Vec<Ranking>,
}

impl Halves {
    /// At most `most` queries in each, at random. Nothing is learned from the query that the case is about.
    pub fn of(case: &mut Case, most: usize, depth: usize) -> Result<Self> {
        let (study, run) = (case.study, case.run);
        let mut queries = crate::pairs::check_topics(study, run)?;
        Seed(study.seed).named("halves").rng().shuffle(&mut queries);
        let (mut learning, mut seen) = (Vec::new(), foldhash::HashSet::default());
        for id in queries {
            let (query, ranked) = case::load(study, run, id, depth)?;
            // The same words under another id would be no unseen query.
            if ranked.len() > 1 && !query.words.is_empty() && seen.insert(Vec::from_iter(query.counts.keys().cloned()))
            {
                learning.push(Ranking { query, ranked });
            }
            if learning.len() == 2 * most.max(FEWEST) {
                break;
            }
        }
        if learning.len() < 2 * FEWEST {
            let (needed, found) = (2 * FEWEST, learning.len());
            return Err(Error::too_little(format!(
                "this learns on some queries and is tested on others, so it needs {needed} whose results have text, and there are {found}"
            ))
            .advise("Use a run with more queries, and the documents that it was made from."));
        }
        if case.id.is_none() {
            (case.query, case.ranked) = (learning[0].query.clone(), learning[0].ranked.clone());
        }
        let held_out = learning.split_off(learning.len() / 2);
        learning.retain(|own| case.id.is_none() || own.query.text != case.query.text);
        Ok(Self { learning, held_out })
    }

    /// Drops queries from both halves until `cost` fits the budget, or the fewest remain.
    pub fn fit_budget(&mut self, case: &Case, cost: impl Fn(&Self) -> usize) {
        while cost(self) > case.spare_calls() && self.held_out.len() > FEWEST {
            self.held_out.pop();
            self.learning.truncate(self.held_out.len());
        }
    }
}

/// The ranker's scores of a ranking's documents, and the range of the top 10's.
pub struct Scores {
    pub all: Vec<f64>,
    pub range: f64,
}

/// Scores the top `depth` of each ranking. Warns if the ranker is plainly not the run's.
pub fn score_all(case: &mut Case, rankings: &[Ranking], depth: usize) -> Result<Vec<Scores>> {
    let (mut scores, mut agreements) = (Vec::new(), Vec::new());
    for Ranking { query, ranked } in rankings {
        let (texts, in_run): (Vec<_>, Vec<_>) = ranked.iter().take(depth).map(|text| (&text.text, text.score)).unzip();
        let (all, top) = (case.score_for(&query.text, &texts)?, texts.len().min(TOP));
        agreements.extend(pair_fidelity(&in_run[..top], &all[..top]));
        scores.push(Scores { range: range_of(&all[..top]), all });
    }
    case.warnings.extend(mean(agreements).and_then(Warning::of_agreement));
    Ok(scores)
}

//! Sets of terms that let a simple ranker rebuild a run, and testing them on other documents.

use std::collections::BTreeMap;

use super::case::Case;
use super::faithfulness::{Criterion, Faithfulness, RANDOM_DRAWS, mean_by_trial};
use crate::collection::scoring::WeightedTerm;
use crate::error::Result;
use crate::fidelity::FOLDS;
use crate::stats::correlation::Concordance::{Kendall, PairFidelity};

pub const MOST_TERMS: usize = 10;
const CANDIDATES: usize = 200;
const SOURCES: usize = 20;
pub const CROSS_VALIDATED: &str = "The terms shown were fitted to all documents. Faithfulness comes from fitting again five times without a fifth of them, and ordering those.";

/// The query's terms, then those with the highest tf-idf in the top documents.
pub struct TermCandidates {
    pub terms: Vec<String>,
    /// How each is first written.
    pub forms: Vec<String>,
    /// How many are the query's.
    pub own: usize,
}

impl TermCandidates {
    /// Drawn from the ranked documents at these places only.
    pub fn among(case: &Case, places: &[usize]) -> Result<Self> {
        let mut found: BTreeMap<&str, (f64, &str)> = BTreeMap::new();
        for word in places
            .iter()
            .take(SOURCES)
            .flat_map(|&place| &case.ranked[place].words)
            .filter(|word| case.query.count(&word.term) == 0.0)
        {
            found.entry(&word.term).or_insert((0.0, &word.form)).0 += 1.0;
        }
        let idfs = case.idfs(&found.keys().copied().collect::<Vec<_>>())?;
        let mut best: Vec<_> =
            found.into_iter().zip(idfs).map(|((term, (count, form)), idf)| (count * idf, term, form)).collect();
        best.sort_by(|a, b| b.0.total_cmp(&a.0));
        best.truncate(CANDIDATES);
        best.sort_by_key(|candidate| candidate.1);
        let own = case.query.distinct();
        let all = own
            .iter()
            .map(|word| (&word.term[..], &word.form[..]))
            .chain(best.into_iter().map(|(_, term, form)| (term, form)));
        let (terms, forms) = all.map(|(term, form)| (term.to_owned(), form.to_owned())).unzip();
        Ok(Self { terms, forms, own: own.len() })
    }

    /// For each term, what it adds to each ranked document's BM25 score.
    pub fn bm25(&self, case: &Case) -> Result<Vec<Vec<f64>>> {
        let scorer = case.bm25(&self.terms.iter().map(String::as_str).collect::<Vec<_>>())?;
        let gains = |term: &WeightedTerm| {
            case.ranked
                .iter()
                .map(|text| {
                    case.query.count(&term.term).max(1.0) * scorer.gain(term, text.count(&term.term), text.length())
                })
                .collect()
        };
        Ok(scorer.terms.iter().map(gains).collect())
    }

    /// The query's terms and this many others, at random.
    pub fn random(&self, added: usize, rng: &mut fastrand::Rng) -> Vec<usize> {
        (0..self.own).chain(rng.choose_multiple(self.own..self.terms.len(), added)).collect()
    }
}

/// Each document's sum over the chosen terms.
pub fn summed(by_term: &[Vec<f64>], chosen: &[usize]) -> Vec<f64> {
    (0..by_term[0].len()).map(|place| chosen.iter().map(|&term| by_term[term][place]).sum()).collect()
}

/// Up to `count` untied pairs of these places, the better one first.
pub fn pairs(case: &Case, places: &[usize], count: usize) -> Vec<[usize; 2]> {
    let all = crate::pairs::all_pairs(places.len()).map(|pair| pair.map(|at| places[at as usize]));
    case.seed
        .named("pairs")
        .rng()
        .choose_multiple(all.filter(|&[a, b]| case.ranked[a].score > case.ranked[b].score), count)
}

/// A fitted set, with a way to score the ranked documents by any set of the same candidates.
pub struct Fitted {
    pub candidates: TermCandidates,
    /// The query's terms first.
    pub chosen: Vec<usize>,
    /// Each document's score under each of the method's rankers; the first is the whole.
    pub scores: Scorer,
}

/// Scores documents, given by their places in the ranking.
pub type Scorer = Box<dyn Fn(&[usize]) -> Vec<Vec<f64>>>;

/// Fits without each fold of documents in turn, and measures on the pairs inside it.
pub fn cross_validate(
    case: &Case,
    rankers: &[&str],
    fit: impl Fn(&[usize]) -> Result<Fitted>,
) -> Result<Vec<Faithfulness>> {
    // By measure; then the fitted set, the query alone and each random set; then by document.
    let mut results = vec![vec![Vec::new(); 2 + RANDOM_DRAWS]; 2 + rankers.len()];
    for fold in 0..FOLDS {
        let (test, train): (Vec<_>, Vec<_>) = (0..case.ranked.len()).partition(|place| place % FOLDS == fold);
        let (Fitted { candidates, chosen, scores }, mut rng) =
            (fit(&train)?, case.seed.named("random").numbered(fold).rng());
        let added = chosen.len() - candidates.own;
        let sets = [chosen, (0..candidates.own).collect()]
            .into_iter()
            .chain((0..RANDOM_DRAWS).map(|_| candidates.random(added, &mut rng)));
        let truth: Vec<_> = test.iter().map(|&place| case.ranked[place].score).collect();
        for (at, set) in sets.enumerate() {
            let scores: Vec<Vec<_>> =
                scores(&set).iter().map(|scores| test.iter().map(|&place| scores[place]).collect()).collect();
            let values = [PairFidelity.by_item(&truth, &scores[0]), Kendall.by_item(&truth, &scores[0])]
                .into_iter()
                .chain(scores[1..].iter().map(|scores| PairFidelity.by_item(&truth, scores)));
            for (results, value) in results.iter_mut().zip(values) {
                results[at].extend(value);
            }
        }
    }
    let names = ["pair fidelity".to_owned(), "Kendall's τ".to_owned()]
        .into_iter()
        .chain(rankers.iter().map(|ranker| format!("pair fidelity, {ranker} alone")));
    names.zip(results).map(|(name, results)| test(&name, &results)).collect()
}

/// `results` has the trials of the fitted set, of the query alone, and of each random set.
pub fn test(measure: &str, results: &[Vec<f64>]) -> Result<Faithfulness> {
    let tested = Criterion::share(measure).test(results[0].clone(), &mean_by_trial(&results[2..]))?;
    Ok(tested.and_beats_query_alone(&results[1]))
}

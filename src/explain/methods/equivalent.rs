//! The equivalent query (Llordes et al. 2023): one for which BM25 retrieves the run's top 10.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::case::TOP;
use super::faithfulness::RANDOM_DRAWS;
use super::finding::Term;
use super::statement::{Fact, Note};
use super::term_sets::{self, MOST_TERMS, TermCandidates};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::collection::scoring::Scorer;
use crate::error::{Error, Result};
use crate::stats::correlation::{Concordance, rank_biased_overlap};

/// States expanded from each query term, and in all.
const STATES_OF_A_TERM: usize = 30;
const STATES_IN_ALL: usize = 120;
/// Terms tried for each state.
const CHILDREN: usize = 30;

pub const METHOD: Method = Method {
    name: "equivalent",
    question: "Which query would make BM25 retrieve the same top 10?",
    ranker: Asks::Never,
    options: &[],
    scope: Scope::Query,
    documents: 0..=0,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let postings = case
        .study
        .collection
        .postings()
        .ok_or_else(|| Error::usage("the equivalent query needs a local index").advise("Use --method=intent."))?;
    let top = &case.ranked[..case.ranked.len().min(TOP)];
    let candidates = TermCandidates::among(case, &(0..top.len()).collect::<Vec<_>>())?;
    let all = case.bm25(&candidates.terms.iter().map(String::as_str).collect::<Vec<_>>())?;
    let wanted: Vec<_> = top.iter().map(|text| &text.id).collect();
    let overlap = |set: &BTreeSet<usize>| {
        let found = postings.search(
            &Scorer { terms: set.iter().map(|&term| all.terms[term].clone()).collect(), ..all },
            wanted.len(),
        )?;
        Ok(rank_biased_overlap(&wanted, &found.iter().map(|(doc, _)| doc).collect::<Vec<_>>(), wanted.len()))
    };
    // A relevance model: terms are tried as often as the top documents use them.
    let chances: Vec<f64> = candidates
        .terms
        .iter()
        .map(|term| top.iter().map(|text| text.count(term) / text.length().max(1.0)).sum())
        .collect();
    let own: BTreeSet<_> = (0..candidates.own).collect();
    let (mut values, mut rng) = (BTreeMap::from([(own.clone(), overlap(&own)?)]), case.seed.named("search").rng());
    for start in (0..candidates.own).map(|term| BTreeSet::from([term])) {
        let mut queue = vec![(overlap(&start)?, start)];
        for _ in 0..STATES_OF_A_TERM.min(STATES_IN_ALL.div_ceil(candidates.own)) {
            queue.sort_by(|a, b| a.0.total_cmp(&b.0));
            let Some((value, state)) = queue.pop() else { break };
            let mut drawn: Vec<_> = chances.iter().map(|chance| -(1.0 - rng.f64()).ln() / chance).zip(0..).collect();
            drawn.sort_by(|a, b| a.0.total_cmp(&b.0));
            // A term that is in the state already is taken out.
            let children = drawn.iter().take(CHILDREN).map(|&(_, term)| &state ^ &BTreeSet::from([term]));
            let children: Vec<_> = children
                .filter(|child| (1..=MOST_TERMS).contains(&child.len()) && !values.contains_key(child))
                .collect();
            for (found, child) in
                children.par_iter().map(overlap).collect::<Result<Vec<f64>>>()?.into_iter().zip(children)
            {
                if found >= value {
                    queue.push((found, child.clone()));
                }
                values.insert(child, found);
            }
        }
    }
    let (best, reached) =
        values.iter().max_by(|a, b| a.1.total_cmp(b.1).then(b.0.len().cmp(&a.0.len()))).unwrap_or((&own, &0.0));
    let worth = |&term: &usize| {
        Ok(Term::new(&candidates.forms[term], reached - overlap(&(best - &BTreeSet::from([term])))?)
            .noted(if term < candidates.own { Note::InQuery } else { Note::Added }))
    };
    let terms: Vec<_> = best.iter().map(worth).collect::<Result<_>>()?;

    let (gains, truth) =
        (candidates.bm25(case)?, case.ranked[top.len()..].iter().map(|text| text.score).collect::<Vec<_>>());
    let test = |set: &[usize]| Concordance::PairFidelity.by_item(&truth, &term_sets::summed(&gains, set)[top.len()..]);
    let kept: Vec<_> = best.intersection(&own).copied().collect();
    let random =
        |_| test(&[&kept[..], &rng.choose_multiple(candidates.own..gains.len(), best.len() - kept.len())].concat());
    let sets = [best, &own].map(|set| test(&Vec::from_iter(set.clone())));
    let results: Vec<_> = sets.into_iter().chain((0..RANDOM_DRAWS).map(random)).collect();
    Ok(Finding {
        fact: Some(Fact::Overlap { reached: *reached, of_query: values[&own] }),
        terms,
        faithfulness: vec![term_sets::test("pair fidelity below the top 10", &results)?],
        tested_on: "A weight is the overlap lost without the term. The query was fitted to the top 10, so it is tested on the documents below them.",
        ..Finding::default()
    })
}

//! Better or worse without judgments: another ranker scores both first pages.

use serde::Serialize;

use crate::compare::FIRST_PAGE;
use crate::compare::alignment::{Alignment, Release};
use crate::data::{Document, QueryId};
use crate::error::{Error, Result};
use crate::ranker::{Batch, Candidate, RankerSpec, Statistics};
use crate::stats::bootstrap::Bootstrap;
use crate::stats::correlation::ranks;
use crate::stats::significance::{Standard, Test};
use crate::stats::{Ratio, Seed, mean};

/// A run has the judge's own order if the judge prefers the higher result in this share of its pairs.
const OWN_ORDER: f64 = 0.95;

/// What a judge makes of the candidate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum JudgeVerdict {
    /// Its first pages gain more, beyond chance and by enough.
    Better,
    /// They gain less.
    Worse,
    /// The judge cannot tell.
    Undecided,
}

/// Both runs by a judge's scores. These are model-labelled, and no judgments.
#[derive(Debug, Clone, Serialize)]
pub struct Judgement {
    /// The judge's name.
    pub ranker: String,
    /// Its answer.
    pub verdict: JudgeVerdict,
    /// The candidate's discounted gain less the baseline's. A result's gain is its rank by the judge among
    /// both first pages, from 0 to 1.
    pub difference: Option<f64>,
    /// Its 95% interval.
    pub interval: Option<[f64; 2]>,
    /// Of a two-sided randomisation test over queries.
    pub p: Option<f64>,
    /// The queries that were scored.
    pub queries: usize,
    /// A run whose order is the judge's own, which the judge would favour whatever it is worth.
    pub own_order: Option<String>,
}

/// A first page, as places among the texts that are scored. A result without a text has none.
type Page = Vec<Option<usize>>;

pub fn judge(judge: &RankerSpec, alignment: &Alignment, standard: Standard) -> Result<Judgement> {
    let (study, releases) = (&alignment.study, [&alignment.baseline, &alignment.candidate]);
    let (mut batches, mut pages) = (Vec::<Batch>::new(), Vec::new());
    for (query, text) in
        alignment.baseline.run.rankings.keys().filter_map(|query| Some((query, study.topics.get(query)?)))
    {
        let mut union = Vec::new();
        pages.push(releases.map(|release| page(release, query, &mut union)));
        let candidate = |document| Candidate { document: Some(document), ..Candidate::from(&document.text[..]) };
        batches.push((text, union.into_iter().map(|document: &Document| candidate(document)).collect()));
    }
    if batches.iter().all(|(_, texts)| texts.is_empty()) {
        return Err(
            Error::input("the results have no texts for the judge to read").advise("Give the documents with --docs.")
        );
    }
    let mut scoring = judge.open(Statistics::Collection(&study.collection), &*study.progress)?;
    let scores = scoring.batches(&batches)?;
    scoring.finish()?;

    let differences: Vec<_> =
        pages.iter().zip(&scores).filter_map(|(pages, scores)| difference(pages, scores)).collect();
    let is_own = |run: &usize| {
        let agreement: Ratio = pages.iter().zip(&scores).map(|(pages, scores)| agreement(&pages[*run], scores)).sum();
        agreement.value().is_some_and(|share| share >= OWN_ORDER)
    };
    let own_order = [1, 0].into_iter().find(is_own).map(|run| releases[run].served.name.clone());
    let decision = Test::paired(&differences).map(|test| standard.decide(test));
    let verdict = match decision.filter(|decision| decision.significant && own_order.is_none()) {
        Some(decision) if decision.effect > 0.0 => JudgeVerdict::Better,
        Some(_) => JudgeVerdict::Worse,
        None => JudgeVerdict::Undecided,
    };
    let estimate =
        Bootstrap::of(differences.iter().map(|&each| Ratio::of(Some(each))), Seed(study.seed).named("judge"));
    Ok(Judgement {
        ranker: judge.name.clone(),
        verdict,
        difference: estimate.mean,
        interval: estimate.interval,
        p: decision.map(|decision| decision.p),
        queries: differences.len(),
        own_order,
    })
}

/// Adds a first page's texts to those to score. A text that repeats one above it is left out of the page.
fn page<'a>(release: &'a Release, query: &QueryId, union: &mut Vec<&'a Document>) -> Page {
    let mut page = Vec::new();
    for entry in release.served.top(query, FIRST_PAGE) {
        let place = release.documents.get(&entry.doc).filter(|document| !document.text.is_empty()).map(|document| {
            union.iter().position(|other| other.text == document.text).unwrap_or_else(|| {
                union.push(document);
                union.len() - 1
            })
        });
        if place.is_none() || !page.contains(&place) {
            page.push(place);
        }
    }
    page
}

/// A place that only the other page fills gains nothing. One whose text is unknown is left out.
fn difference(pages: &[Page; 2], scores: &[f64]) -> Option<f64> {
    let gains: Vec<_> = ranks(scores).iter().map(|rank| (rank + 0.5) / scores.len() as f64).collect();
    let length = pages[0].len().max(pages[1].len());
    let gain = |page: &Page| {
        let at = |rank: usize| {
            let discount = 1.0 / (rank as f64 + 2.0).log2();
            let gain = page.get(rank).map_or(Some(0.0), |place| place.map(|place| gains[place]))?;
            Some(Ratio::new(discount * gain, discount))
        };
        (0..length).filter_map(at).sum::<Ratio>().value()
    };
    Some(gain(&pages[1])? - gain(&pages[0])?)
}

/// The share of a page's pairs in which the judge prefers the higher result. Each query weighs the same.
fn agreement(page: &Page, scores: &[f64]) -> Ratio {
    let scores: Vec<_> = page.iter().flatten().map(|&place| scores[place]).collect();
    let pairs = (0..scores.len()).flat_map(|below| (0..below).map(move |above| (above, below)));
    Ratio::of(mean(pairs.map(|(above, below)| f64::from(scores[above] > scores[below]))))
}

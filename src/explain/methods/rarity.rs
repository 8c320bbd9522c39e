//! Matching by term rarity (Formal et al. 2022): whether a run insists on a query term more, or less,
//! than the judgments do, by how rare the term is.

use super::case::{self, Text};
use super::faithfulness::{Criterion, RANDOM_DRAWS, mean_by_trial};
use super::finding::Term;
use super::statement::{Claim, Note};
use super::{Asks, By, Case, Finding, Method, Scope};
use crate::data::{Qrels, QueryId};
use crate::error::{Error, Result};
use crate::fidelity::FOLDS;
use crate::stats::correlation::pair_fidelity;
use crate::stats::ridge::r_squared_terms;
use crate::stats::{mean, quantile};

const BINS: [&str; 4] = ["commonest terms", "common terms", "rare terms", "rarest terms"];

struct Matched {
    form: String,
    idf: f64,
    /// Its Robertson-Spärck Jones weight by the run, less that by the judgments.
    excess: f64,
}

pub const METHOD: Method = Method {
    name: "rarity",
    question: "Does the ranker over- or under-match rare query terms?",
    ranker: Asks::Never,
    options: &["relevance-level"],
    scope: Scope::QueryOrRun,
    documents: 0..=0,
    explain: By::Words(explain),
};

fn explain(case: &mut Case) -> Result<Finding> {
    let study = case.study;
    let qrels = study
        .qrels
        .as_ref()
        .ok_or_else(|| Error::usage("rarity compares the run with judgments").advise("Pass --qrels."))?;
    crate::pairs::check_judgments(qrels, case.run)?;
    let queries = crate::pairs::check_topics(study, case.run)?;
    let (run, options) = (case.run, case.options);
    let observe = |query: &QueryId| {
        let (text, ranked) = case::load(study, run, query, options.depth())?;
        Ok((lead_of_matches(&text, &ranked), matched(study, (text, ranked), query, qrels, options.relevance_level)?))
    };
    let (leads, by_query): (Vec<_>, Vec<_>) = study.each_query(&queries, observe)?.into_iter().unzip();
    let folds = case.seed.named("folds").deal(queries.iter().map(|query| &***query), FOLDS);
    let all: Vec<_> =
        by_query.iter().zip(folds).flat_map(|(terms, fold)| terms.iter().map(move |term| (term, fold))).collect();
    let mut idfs: Vec<_> = all.iter().map(|(term, _)| term.idf).collect();
    let edges = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| quantile(&mut idfs, share).unwrap_or_default());
    let bins: Vec<_> = all.iter().map(|(term, _)| edges[1..4].partition_point(|&edge| edge < term.idf)).collect();
    let level = |bins: &[usize], bin: usize, without: usize| {
        mean(
            all.iter()
                .zip(bins)
                .filter(|((_, fold), other)| *fold != without && **other == bin)
                .map(|((term, _), _)| term.excess),
        )
    };
    // Each query is a trial, with the mean of its terms' parts in R².
    let trials = |predicted: Vec<f64>| {
        let parts = r_squared_terms(&all.iter().map(|(term, _)| term.excess).zip(predicted).collect::<Vec<_>>());
        let mut parts = parts.into_iter();
        by_query.iter().filter_map(|terms| mean(parts.by_ref().take(terms.len()))).collect::<Vec<_>>()
    };
    let overall = mean(all.iter().map(|(term, _)| term.excess)).unwrap_or_default();
    let test = |bins: &[usize]| {
        let levels: Vec<Vec<_>> =
            (0..FOLDS).map(|fold| (0..BINS.len()).map(|bin| level(bins, bin, fold)).collect()).collect();
        trials(all.iter().zip(bins).map(|((_, fold), &bin)| levels[*fold][bin].unwrap_or(overall)).collect())
    };
    let (mut shuffled, mut rng) = (bins.clone(), case.seed.named("random").rng());
    let random = |_| {
        rng.shuffle(&mut shuffled);
        test(&shuffled)
    };
    let randoms: Vec<_> = (0..RANDOM_DRAWS).map(random).collect();
    let tested = Criterion::share("R² of the bins").test(test(&bins), &mean_by_trial(&randoms))?;
    // The bins see only which documents were returned, so alone they would credit any order of good candidates.
    let leads: Vec<_> = leads.into_iter().flatten().collect();
    let faithfulness = vec![
        tested
            .and_beats("one mean for all terms", &trials(vec![overall; all.len()]))
            .and_leads("one of a shuffled run", &leads),
    ];
    let binned = |bin: usize| {
        Some(Term::new(BINS[bin], level(&bins, bin, FOLDS)?).noted(Note::IdfRange(edges[bin], edges[bin + 1])))
    };
    let mut terms: Vec<_> = (0..BINS.len()).filter_map(binned).collect();
    let claim = Some(Claim::InsistsOnTerms { bins: terms.len() });
    let own = queries
        .iter()
        .zip(&by_query)
        .filter(|(query, _)| Some(**query) == case.id.as_ref())
        .flat_map(|(_, terms)| terms);
    terms.extend(own.map(|term| Term::new(&term.form, term.excess).noted(Note::Rarity(term.idf))));
    Ok(Finding {
        claim,
        terms,
        faithfulness,
        tested_on: "The test is how well the bins' means predict the terms of held-out queries, against bins dealt at random. The run must also rank documents with more query terms higher.",
        ..Finding::default()
    })
}

/// How much more often than chance the run puts the document with more query terms first.
fn lead_of_matches(query: &Text, ranked: &[Text]) -> Option<f64> {
    let held = |text: &Text| query.counts.keys().filter(|term| text.count(term) > 0.0).count() as f64;
    let (held, scores): (Vec<_>, Vec<_>) = ranked.iter().map(|text| (held(text), text.score)).unzip();
    Some(pair_fidelity(&held, &scores)? - 0.5)
}

fn matched(
    study: &crate::pairs::Study,
    (query, ranked): (Text, Vec<Text>),
    id: &QueryId,
    qrels: &Qrels,
    level: f64,
) -> Result<Vec<Matched>> {
    let relevant =
        qrels.queries.get(id).into_iter().flatten().filter(|(_, grade)| **grade >= level).map(|(doc, _)| doc);
    let relevant: Vec<_> =
        case::texts(study, &query.text, &relevant.collect::<Vec<_>>())?.into_iter().flatten().collect();
    let (words, summary) = (query.distinct(), study.collection.summary());
    let frequencies =
        study.collection.source().document_frequencies(&words.iter().map(|word| &word.term[..]).collect::<Vec<_>>())?;
    let weight = |good: &[Text], term: &str, frequency: f64| {
        let (holding, size) = (good.iter().filter(|text| text.count(term) > 0.0).count() as f64, good.len() as f64);
        let odds = |holding: f64, size: f64| ((holding + 0.5) / (size - holding + 0.5)).ln();
        odds(holding, size) - odds(frequency - holding, summary.documents as f64 - size)
    };
    let found = words
        .iter()
        .zip(frequencies)
        .filter(|&(_, frequency)| frequency > 0 && !relevant.is_empty() && !ranked.is_empty());
    Ok(found
        .map(|(word, frequency)| Matched {
            form: word.form.clone(),
            idf: summary.idf(frequency),
            excess: weight(&ranked, &word.term, frequency as f64) - weight(&relevant, &word.term, frequency as f64),
        })
        .collect())
}

//! Explains a pair's order by the documents' fields and attributes, if those account for the run.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::axiom::Candidates;
use crate::collection::scoring::Scorer;
use crate::compare::fields::Fields;
use crate::compare::identity::Documents;
use crate::compare::matching::field_scores;
use crate::compare::signals::{self, SignalKind};
use crate::data::{DocId, Document, QueryId, Run};
use crate::error::Result;
use crate::fidelity::ladder::DEPTH;
use crate::fidelity::{FIDELITY, FOLDS};
use crate::pairs::reason::NEAR_TIE;
use crate::pairs::{self, CandidateLoader, Study};
use crate::stats::across::{Across, Columns, HeldOut, standard_ranks};
use crate::stats::correlation::pair_fidelity;
use crate::stats::significance::Test;
use crate::stats::{Seed, mean};

/// What a model of the fields and attributes says of a pair.
#[derive(Debug, Clone, Serialize)]
pub struct FieldAccount {
    /// The share of the run's pairs that it rebuilds on unseen queries.
    pub fidelity: f64,
    /// The same for a model of the axioms, which it beats beyond chance.
    pub axioms_fidelity: f64,
    /// The document that it puts first, `A` or `B`.
    pub prefers: char,
    /// The signals that it is shown to need and in which the two differ, the weightiest first.
    pub reasons: Vec<FieldReason>,
}

/// One signal's part in a pair's order.
#[derive(Debug, Clone, Serialize)]
pub struct FieldReason {
    /// `BM25`, a field, or `field=value`.
    pub name: String,
    /// What it is.
    pub kind: SignalKind,
    /// A's value and B's. That of a text is its BM25 score, and that of a facet 1 or 0.
    pub values: [f64; 2],
    /// An attribute's values, as the documents have them.
    pub written: Option<[String; 2]>,
    /// What it adds to A's lead, in standard deviations of rank.
    pub weight: f64,
}

/// `axioms` has the fidelity of a linear model of the axioms, by query. `None` unless the fields do better.
pub fn account(
    study: &Study,
    run: &Run,
    axioms: &BTreeMap<QueryId, f64>,
    (query, pair): (&QueryId, [&DocId; 2]),
    depth: usize,
) -> Result<Option<FieldAccount>> {
    let (queries, top) = (Vec::from_iter(axioms.keys()), |query: &QueryId| run.top(query, depth.min(DEPTH)));
    let Some(own) = queries.iter().position(|other| *other == query) else { return Ok(None) };
    let mut ids: Vec<_> = queries.iter().flat_map(|query| pairs::docs(top(query))).collect();
    ids.sort_unstable();
    ids.dedup();
    let documents = study.collection.source().documents(&ids)?;
    let documents: Documents = documents.into_iter().map(|document| (document.id.clone(), document)).collect();
    let fields = Fields::of(&documents, study.collection.summary(), None);
    let (signals, loader) = (signals::of_fields(&fields), CandidateLoader::of_texts(study));
    if signals.len() < 2 {
        return Ok(None);
    }

    study.progress.stage("Weighing fields", Some(queries.len() as u64));
    // Each query's signals, and then its order.
    let tables: Vec<Columns> = study.each_query(&queries, |query| {
        let (candidates, ranked) = loader.load_ranking(query, top(query))?;
        let mut order = vec![f64::NAN; candidates.documents.len()];
        for (slot, entry) in ranked.slots.iter().zip(ranked.entries).filter_map(|(slot, entry)| Some(((*slot)?, entry)))
        {
            order[slot as usize] = -f64::from(entry.tier);
        }
        Ok(values(study, &candidates, &fields).iter().chain([&order]).map(|column| standard_ranks(column)).collect())
    })?;
    let folds = Seed(study.seed).named("folds").deal(queries.iter().map(|&query| &**query), FOLDS);
    let across = Across::new(&folds.iter().copied().zip(&tables).collect::<Vec<_>>(), FOLDS);
    let fit = |without: Option<usize>| {
        across.fit(&Vec::from_iter((0..signals.len()).filter(|&at| Some(at) != without)), signals.len())
    };
    let by_query = |model: &HeldOut| -> Vec<_> {
        let order = |table: &Columns| table[signals.len()].iter().copied().map(f64::from).collect::<Vec<_>>();
        let fidelity = |(&fold, table)| pair_fidelity(&order(table), &model.predict(fold, table)).unwrap_or(0.5);
        folds.iter().zip(&tables).map(fidelity).collect()
    };
    let model = fit(None)?;
    let fidelities = by_query(&model);
    let lead = |others: Vec<f64>| {
        Test::paired(&fidelities.iter().zip(others).map(|(own, other)| own - other).collect::<Vec<_>>())
    };
    let losses = (0..signals.len()).map(|at| Ok(lead(by_query(&fit(Some(at))?)))).collect::<Result<Vec<_>>>()?;
    let needed: Vec<_> =
        FIDELITY.decide_all(&losses).into_iter().map(|loss| loss.is_some_and(|loss| loss.is_gain())).collect();
    let beats_axioms = lead(axioms.values().copied().collect()).is_some_and(|test| FIDELITY.decide(test).is_gain());

    // The first signal is BM25 over the whole text, which is no field.
    let candidates = loader.load(query, pairs::docs(top(query)))?;
    let ([Some(a), Some(b)], true) =
        (pair.map(|doc| candidates.slot(doc)), beats_axioms && needed[1..].contains(&true))
    else {
        return Ok(None);
    };
    let (slots, values) = ([a as usize, b as usize], values(study, &candidates, &fields));
    let weight =
        |at: usize| model.weights(folds[own])[at] * f64::from(tables[own][at][slots[0]] - tables[own][at][slots[1]]);
    let reason = |at: usize| {
        let written = |doc: &DocId| {
            documents[doc].field(&signals[at].name).map(|value| crate::data::record::text(value).into_owned())
        };
        FieldReason {
            name: signals[at].name.clone(),
            kind: signals[at].kind,
            values: slots.map(|slot| values[at][slot]),
            written: (signals[at].kind == SignalKind::Attribute)
                .then(|| pair.map(|doc| written(doc).unwrap_or_default())),
            weight: weight(at),
        }
    };
    let is_a_reason = |&at: &usize| needed[at] && weight(at) != 0.0 && !is_near_tie(&values[at], slots);
    let mut reasons: Vec<_> = (0..signals.len()).filter(is_a_reason).map(reason).collect();
    reasons.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
    Ok(Some(FieldAccount {
        fidelity: mean(fidelities).unwrap_or(0.5),
        axioms_fidelity: mean(axioms.values().copied()).unwrap_or(0.5),
        prefers: if (0..signals.len()).map(weight).sum::<f64>() >= 0.0 { 'A' } else { 'B' },
        reasons,
    }))
}

/// Whether two candidates' values differ little, both for their size and beside the range of all. The model reads ranks,
/// in which a hair's breadth can be several places.
fn is_near_tie(values: &[f64], [a, b]: [usize; 2]) -> bool {
    let [low, high] = [f64::min, f64::max].map(|extreme| values.iter().copied().fold(f64::NAN, extreme));
    (values[a] - values[b]).abs() < NEAR_TIE * values[a].abs().max(values[b].abs()).min(high - low)
}

/// For each signal, every candidate's value; NaN where it has none.
fn values(study: &Study, candidates: &Candidates, fields: &Fields) -> Vec<Vec<f64>> {
    let terms = candidates.query.terms.iter().map(|term| (&term.term[..], term.count, term.idf));
    let scorer = Scorer::bm25(terms, study.collection.summary());
    let found = &candidates.documents;
    let whole =
        found.iter().map(|found| scorer.score(found.counts.iter().map(|&count| count.into()), found.length().into()));
    let texts = fields.texts.iter().map(|field| field_scores(field, candidates, &scorer, &study.collection));
    let documents: Vec<&Document> = found.iter().map(|found| &found.passage.document).collect();
    let others = fields
        .values(&documents)
        .into_iter()
        .map(|column| column.iter().map(|value| value.unwrap_or(f64::NAN)).collect());
    [whole.collect()].into_iter().chain(texts).chain(others).collect()
}

#[cfg(test)]
mod tests {
    use super::is_near_tie;

    #[test]
    fn a_few_votes_are_a_near_tie_and_a_few_years_are_not() {
        assert!(is_near_tie(&[2528.0, 2461.0, 15.0, f64::NAN], [0, 1]));
        assert!(!is_near_tie(&[100.0, 10.0, 30_000.0], [0, 1]));
        assert!(!is_near_tie(&[2024.0, 2020.0, 2005.0], [0, 1]));
    }
}

//! Explains a model of trees by its features.

pub(super) mod shap;
pub(super) mod subset;

use serde::Serialize;

use super::ExplainOptions;
use super::subject::ranking;
use crate::data::{DocId, Features, QueryId, Run};
use crate::error::{Error, Result, quote};
use crate::pairs::{Provenance, SCHEMA, Study, measures};
use crate::stats::Seed;
use crate::stats::correlation::{Concordance, pair_fidelity};
use crate::trees::Model;

/// An explanation by features.
#[derive(Debug, Serialize)]
pub struct FeatureExplanation {
    /// The version of the JSON's layout.
    pub schema: u32,
    /// The answer, in a few sentences.
    pub summary: Vec<String>,
    /// The method's name.
    pub method: &'static str,
    /// The run's name.
    pub run: String,
    /// The model's.
    pub ranker: String,
    /// The query's id, unless all are explained.
    pub query: Option<QueryId>,
    /// The documents that were asked about.
    pub docs: Vec<DocId>,
    /// The weights.
    #[serde(flatten)]
    pub finding: FeatureFinding,
    /// How the result was made.
    pub provenance: Provenance,
    /// The share of the run's pairs that the model orders alike, if that is not nearly all.
    #[serde(skip)]
    pub(crate) other_ranker: Option<f64>,
}

/// What a method found.
#[derive(Debug, Default, Serialize)]
pub struct FeatureFinding {
    /// The document's score, or the first of two. For a list, Kendall's τ with its order. `None` for all queries.
    pub score: Option<f64>,
    /// What the weights start from: the mean score, the second document's, or the τ of 0 that ties have.
    pub baseline_score: Option<f64>,
    /// Every feature, the largest weight first; for `subset`, those chosen, in that order.
    pub features: Vec<FeatureWeight>,
    /// For `subset`, its measures.
    #[serde(flatten)]
    pub subset: Option<SubsetMeasures>,
    /// The mean score is that of the rows at hand, since the model's file does not describe those it was trained on.
    #[serde(skip)]
    pub(crate) from_rows: bool,
}

/// One feature's part.
#[derive(Debug, Serialize)]
pub struct FeatureWeight {
    /// Its name.
    pub feature: String,
    /// What it adds to the score, or to τ.
    pub weight: f64,
    /// Its value in each document that was asked about; `None` if it is missing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Option<f64>>,
}

/// How far a few features account for a ranking. Higher is better, and all lie from −1 to 1.
#[derive(Debug, Serialize)]
pub struct SubsetMeasures {
    /// Kendall's τ between the ranking and the one that these features alone give.
    pub validity: f64,
    /// Minus τ between the ranking and the one that all others give.
    pub completeness: f64,
    /// The mean validity of as many features, drawn from those that the model reads.
    pub random_validity: f64,
    /// Their mean completeness.
    pub random_completeness: f64,
}

/// What a method is given.
pub struct FeatureCase<'a> {
    study: &'a Study,
    options: &'a ExplainOptions,
    model: &'a Model,
    features: &'a Features,
    /// The rows of the query's top documents, and their scores. Without a query there are none.
    ranked: Vec<&'a [f64]>,
    scores: Vec<f64>,
    /// The rows of the documents that were asked about.
    asked: Vec<&'a [f64]>,
    seed: Seed,
}

impl FeatureCase<'_> {
    /// Kendall's τ between the model's order of the ranked rows and its order of these in their place.
    fn agreement(&self, rows: &[Vec<f64>]) -> f64 {
        let scores = self.model.scores(&Vec::from_iter(rows.iter().map(Vec::as_slice)));
        Concordance::Kendall.of(&self.scores, &scores).unwrap_or_default()
    }

    /// Fails unless the model tells some of the query's documents apart.
    fn check_order(&self) -> Result<()> {
        if self.scores.iter().any(|&score| score != self.scores[0]) {
            return Ok(());
        }
        Err(Error::too_little(
            "the model gives all of this query's documents one score, so there is no order to explain",
        )
        .advise("Choose another query, or use --method=shap with one --doc."))
    }

    fn weighted(&self, column: usize, weight: f64) -> FeatureWeight {
        let values = self.asked.iter().map(|row| Some(row[column] + 0.0).filter(|value| !value.is_nan())).collect();
        FeatureWeight { feature: self.features.names()[column].clone(), weight: weight + 0.0, values }
    }
}

pub(super) fn explain(
    method: &'static str,
    find: fn(&FeatureCase) -> Result<FeatureFinding>,
    study: &Study,
    run: &Run,
    options: &ExplainOptions,
) -> Result<FeatureExplanation> {
    let (ranker, file) =
        options.ranker.as_ref().and_then(|ranker| Some((ranker, ranker.model_file()?))).ok_or_else(|| {
            Error::usage(format!("{method} explains a model of features"))
                .advise("Name it as --ranker=trees:FILE. For words, use --method=shapley.")
        })?;
    let (features, query) = (measures::features_for(study, run, options.depth())?, options.query.as_deref());
    let model = file.bind(&features)?;
    let (id, entries) = query.map(|query| ranking(study, run, query)).transpose()?.unzip();
    let row = |doc: &DocId| features.row(query.unwrap_or_default(), doc);
    let top = entries.unwrap_or_default().iter().take(options.depth());
    let (ranked, in_run): (Vec<_>, Vec<_>) = top.filter_map(|entry| Some((row(&entry.doc)?, entry.score))).unzip();
    if let Some(query) = query.filter(|_| ranked.is_empty()) {
        return Err(
            Error::mismatch(format!("no result of query {} has features", quote(query))).advise("Check the ids.")
        );
    }
    let known =
        |doc: &DocId| Error::unknown("document", doc, features.rows(query.unwrap_or_default()).map(|(doc, _)| &**doc));
    let asked = options.docs.iter().map(|doc| row(doc).ok_or_else(|| known(doc))).collect::<Result<_>>()?;
    let (scores, seed) = (model.scores(&ranked), Seed(study.seed).named(query.unwrap_or_default()));
    let other_ranker = pair_fidelity(&in_run, &scores).filter(|&agreement| agreement < 0.9);
    Ok(FeatureExplanation {
        schema: SCHEMA,
        summary: Vec::new(),
        method,
        run: run.name.clone(),
        ranker: ranker.name.clone(),
        query: id.cloned(),
        docs: options.docs.clone(),
        finding: find(&FeatureCase {
            study,
            options,
            model: &model,
            features: &features,
            ranked,
            scores,
            asked,
            seed,
        })?,
        provenance: Provenance::new(study, &[run]),
        other_ranker,
    })
}

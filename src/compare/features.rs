//! What changed in the features of a learning-to-rank release: whose values went missing, and whose influence moved.

use rayon::prelude::*;
use serde::Serialize;

use super::CompareOptions;
use crate::data::{Features, QueryId};
use crate::error::{Error, Result};
use crate::pairs::Study;
use crate::ranker::RankerSpec;
use crate::stats::significance::{Standard, Test};
use crate::stats::{Ratio, mean};
use crate::trees::{Explainer, Model};

/// A tenth of the rows that had a value must lose it.
const MISSING: Standard = Standard::with_least_effect(0.1);
/// A feature's share of all influence must move by five points.
const INFLUENCE: Standard = Standard::with_least_effect(0.05);
/// A value that this share of the candidate's rows have stands in for a missing one.
const STUCK: f64 = 0.9;

/// One feature in both releases. Each pair of figures is the baseline's and the candidate's.
#[derive(Debug, Clone, Serialize)]
pub struct FeatureChange {
    /// Its name.
    pub feature: String,
    /// The share of rows where it is missing, 0, or the one value that nearly all of the candidate's rows have.
    pub missing: [f64; 2],
    /// That share rose beyond chance.
    pub went_missing: bool,
    /// Of a two-sided randomisation test of that over queries, corrected for all features.
    pub missing_p: Option<f64>,
    /// Of the rows in both releases, the share where its value differs.
    pub differs: Option<f64>,
    /// Its share of what moves documents against each other, by Shapley values, if the models are known.
    pub influence: Option<[f64; 2]>,
    /// That share changed beyond chance.
    pub influence_changed: bool,
    /// Of the same kind of test.
    pub influence_p: Option<f64>,
    /// The candidate's model reads it, or is not known.
    pub read: bool,
    /// The queries in which more rows lack it.
    #[serde(skip)]
    pub(crate) queries_missing: usize,
}

impl FeatureChange {
    /// How far its influence rose.
    pub(crate) fn rise(&self) -> f64 {
        self.influence.map_or(0.0, |[before, after]| after - before)
    }

    /// Of the rows that had a value, the share that lost it.
    pub(crate) fn lost(&self) -> f64 {
        Ratio::new(self.missing[1] - self.missing[0], 1.0 - self.missing[0]).value().unwrap_or(0.0)
    }
}

/// Each feature's influence on one list: how far its Shapley values lie from their mean.
pub fn spread(values: &[Vec<f64>], width: usize) -> Vec<f64> {
    let deviation = |column: usize| {
        let centre = mean(values.iter().map(|row| row[column]))?;
        mean(values.iter().map(|row| (row[column] - centre).abs()))
    };
    (0..width).map(|column| deviation(column).unwrap_or(0.0)).collect()
}

/// That, for each query.
pub fn influence(
    explainer: &Explainer,
    features: &Features,
    queries: &[&QueryId],
    study: &Study,
) -> Result<Vec<Vec<f64>>> {
    // Short lists are explained together, to fill the explainer's blocks.
    let of_some = |queries: &[&QueryId]| {
        study.progress.check_cancelled()?;
        let rows: Vec<_> = queries.iter().flat_map(|query| features.rows(query)).map(|(_, row)| row).collect();
        let mut values = explainer.values(&rows).into_iter();
        let of_query = |query: &&QueryId| {
            spread(&Vec::from_iter(values.by_ref().take(features.rows(query).count())), features.names().len())
        };
        study.progress.advance(queries.len() as u64);
        Ok(queries.iter().map(of_query).collect())
    };
    Ok(queries.par_chunks(16).map(of_some).collect::<Result<Vec<Vec<_>>>>()?.concat())
}

/// One release's rows, and its model if that is known.
struct Side<'a> {
    features: &'a Features,
    model: Option<Model>,
}

impl<'a> Side<'a> {
    fn new(features: &'a Features, ranker: Option<&RankerSpec>) -> Result<Self> {
        Ok(Self {
            features,
            model: ranker.and_then(RankerSpec::model_file).map(|file| file.bind(features)).transpose()?,
        })
    }

    /// For each query, each feature's share of all influence.
    fn shares(&self, queries: &[&QueryId], study: &Study) -> Result<Option<Vec<Vec<f64>>>> {
        let Some(model) = &self.model else { return Ok(None) };
        let mut each = influence(&Explainer::new(model, self.features), self.features, queries, study)?;
        for own in &mut each {
            let total = own.iter().sum::<f64>().max(1e-12);
            own.iter_mut().for_each(|share| *share /= total);
        }
        Ok(Some(each))
    }

    /// A query's values of a feature. One that the file lacks is missing.
    fn values(&self, query: &str, column: Option<usize>) -> impl Iterator<Item = f64> {
        self.features.rows(query).map(move |(_, row)| column.map_or(f64::NAN, |column| row[column]))
    }
}

/// Rows that are named by their lines are the same only if both files have the same lines.
pub fn check_rows(study: &Study, options: &CompareOptions) -> Result<()> {
    let Some((old, new)) = options.baseline_features.as_ref().zip(study.features.as_ref()) else { return Ok(()) };
    let same = |query: &QueryId| old.rows(query).map(|row| row.0).eq(new.rows(query).map(|row| row.0));
    if (old.are_named_by_line() || new.are_named_by_line()) && !old.queries().chain(new.queries()).all(same) {
        return Err(Error::mismatch(
            "the rows have no document ids, and the two files do not have the same lines for each query",
        )
        .advise("Put each document's id after its row, as `# docid = ID`, or in a column `docno`."));
    }
    Ok(())
}

/// Every feature, those that stand out first. Nothing unless a release has rows or a model of its own.
pub fn changes(study: &Study, options: &CompareOptions) -> Result<Vec<FeatureChange>> {
    let Some(features) =
        study.features.as_ref().filter(|_| options.baseline_features.is_some() || options.baseline_model.is_some())
    else {
        return Ok(Vec::new());
    };
    let new = Side::new(features, options.model.as_ref())?;
    let old = Side::new(
        options.baseline_features.as_ref().unwrap_or(features),
        options.baseline_model.as_ref().or(options.model.as_ref()),
    )?;
    let queries: Vec<_> = features.queries().filter(|query| old.features.rows(query).next().is_some()).collect();
    study.progress.stage("Weighing features", None);
    let shares = old.shares(&queries, study)?.zip(new.shares(&queries, study)?);
    let shared_rows = |query: &&QueryId| {
        Vec::from_iter(features.rows(query).filter_map(|(doc, row)| Some([old.features.row(query, doc)?, row])))
    };
    let (shared_rows, read): (Vec<_>, _) =
        (queries.iter().flat_map(shared_rows).collect(), new.model.as_ref().map(Model::columns_read));
    let names =
        features.names().iter().chain(old.features.names().iter().filter(|name| features.column(name).is_none()));

    let change = |name: &String| {
        let (before, after) = (old.features.column(name), features.column(name));
        let all: Vec<_> = queries.iter().flat_map(|query| new.values(query, after)).collect();
        let stuck = commonest(&all)
            .filter(|&own| all.iter().filter(|&&value| value == own).count() as f64 >= STUCK * all.len() as f64);
        let blank = |value: f64| Ratio::new(u8::from(value.is_nan() || value == 0.0 || Some(value) == stuck), 1);
        let missing = |side: &Side, column| {
            Vec::from_iter(queries.iter().map(|query| side.values(query, column).map(blank).sum::<Ratio>()))
        };
        let missing = [missing(&old, before), missing(&new, after)];
        let share = |each: &[Vec<f64>], column: Option<usize>| {
            Vec::from_iter(each.iter().map(|own| column.map_or(0.0, |column| own[column])))
        };
        let influence = shares.as_ref().map(|(old, new)| [share(old, before), share(new, after)]);
        let value =
            |row: &[f64], column: Option<usize>| column.map(|column| row[column]).filter(|value| !value.is_nan());
        let change = FeatureChange {
            feature: name.clone(),
            missing: missing.each_ref().map(|each| each.iter().copied().sum::<Ratio>().value().unwrap_or(0.0)),
            went_missing: false,
            missing_p: None,
            differs: mean(shared_rows.iter().map(|[old, new]| f64::from(value(old, before) != value(new, after)))),
            influence: influence
                .as_ref()
                .map(|both| both.each_ref().map(|each| mean(each.iter().copied()).unwrap_or(0.0))),
            influence_changed: false,
            influence_p: None,
            read: read.as_ref().is_none_or(|read| after.is_none_or(|column| read.contains(&column))),
            queries_missing: missing[0].iter().zip(&missing[1]).filter(|(old, new)| new.value() > old.value()).count(),
        };
        let of_missing =
            Test::between_rates(&missing[1], &missing[0]).map(|test| Test { effect: change.lost(), ..test });
        let of_influence = influence
            .and_then(|[old, new]| Test::paired(&Vec::from_iter(new.iter().zip(old).map(|(new, old)| new - old))));
        // What did not change at all was not tested, and need not be corrected for.
        (change, (of_missing.filter(|test| test.effect != 0.0), of_influence.filter(|test| test.effect != 0.0)))
    };
    let (mut changes, (of_missing, of_influence)): (Vec<_>, (Vec<_>, Vec<_>)) =
        Vec::from_iter(names).into_par_iter().map(change).collect::<Vec<_>>().into_iter().unzip();
    for (change, (missing, influence)) in
        changes.iter_mut().zip(MISSING.decide_all(&of_missing).into_iter().zip(INFLUENCE.decide_all(&of_influence)))
    {
        (change.missing_p, change.went_missing) = (missing.map(|own| own.p), missing.is_some_and(|own| own.is_gain()));
        (change.influence_p, change.influence_changed) =
            (influence.map(|own| own.p), influence.is_some_and(|own| own.significant));
    }
    let standing = |own: &FeatureChange| (own.went_missing && own.read, own.went_missing, own.influence_changed);
    changes.sort_by(|a, b| standing(b).cmp(&standing(a)).then(b.rise().abs().total_cmp(&a.rise().abs())));
    Ok(changes)
}

/// The value that more than half have, if one does, by Boyer and Moore's vote.
fn commonest(values: &[f64]) -> Option<f64> {
    let vote = |(leader, lead): (f64, usize), &value: &f64| match lead {
        0 => (value, 1),
        _ => (leader, if value == leader { lead + 1 } else { lead - 1 }),
    };
    Some(values.iter().fold((0.0, 0), vote)).filter(|(_, lead)| *lead > 0).map(|(leader, _)| leader)
}

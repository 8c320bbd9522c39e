//! What changed in the features of a learning-to-rank release: whose values went missing, and whose influence moved.

use std::collections::BTreeSet;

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
/// In a feature of many values, none is in this share of the rows.
const VARIED: f64 = 0.1;

/// One feature in both releases. Each pair of figures is the baseline's and the candidate's.
#[derive(Debug, Clone, Serialize)]
pub struct FeatureChange {
    /// Its name.
    pub feature: String,
    /// The share of rows where it is missing, 0, or one fixed value that the candidate has in its place.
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
    let is_reordered = |query: &QueryId| {
        let bits = |row: &[f64]| Vec::from_iter(row.iter().map(|value| value.to_bits()));
        let [mut old, mut new] = [old, new].map(|side| Vec::from_iter(side.rows(query).map(|(_, row)| bits(row))));
        old != new && {
            old.sort();
            new.sort();
            old == new
        }
    };
    let labels_differ = || old.labels().zip(new.labels()).is_some_and(|(old, new)| old != new);
    if (old.are_named_by_line() || new.are_named_by_line())
        && (!old.queries().chain(new.queries()).all(same) || labels_differ() || old.queries().any(is_reordered))
    {
        return Err(Error::mismatch(
            "the rows have no document ids, and the two files do not have the same lines for each query",
        )
        .advise("Put each document's id after its row, as `# docid = ID`, or in a column `docno`."));
    }
    Ok(())
}

/// The rows of both releases, without the values on which they differ. Axioms judge both by these, since neither should
/// answer for values that it never saw.
pub fn undisputed(old: &Features, new: &Features) -> Result<Features> {
    let columns: Vec<_> = new.names().iter().map(|name| old.column(name)).collect();
    let mut rows = Vec::new();
    for query in BTreeSet::from_iter(old.queries().chain(new.queries())) {
        for doc in BTreeSet::from_iter(old.rows(query).chain(new.rows(query)).map(|(doc, _)| doc)) {
            let (before, after) = (old.row(query, doc), new.row(query, doc));
            let value = |(at, column): (usize, &Option<usize>)| match (
                before.zip(*column).map(|(row, at)| row[at]),
                after.map(|row| row[at]),
            ) {
                (Some(before), Some(after)) if before != after => f64::NAN,
                (before, after) => after.or(before).unwrap_or(f64::NAN),
            };
            rows.push((query, doc, Vec::from_iter(columns.iter().enumerate().map(value))));
        }
    }
    Features::new(new.names(), rows)
}

/// Every feature, those that stand out first. Nothing unless a release has rows or a model of its own.
pub fn changes(study: &Study, features: Option<&Features>, options: &CompareOptions) -> Result<Vec<FeatureChange>> {
    let Some(features) = features.filter(|_| options.baseline_features.is_some() || options.baseline_model.is_some())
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
    let (shared_rows, read): (Vec<_>, _) = (
        queries.iter().flat_map(shared_rows).collect(),
        new.model.as_ref().map(|model| (model.columns_read(), model.reads_beyond())),
    );
    let names =
        features.names().iter().chain(old.features.names().iter().filter(|name| features.column(name).is_none()));

    let change = |name: &String| {
        let (before, after) = (old.features.column(name), features.column(name));
        let all = |side: &Side, column| Vec::from_iter(queries.iter().flat_map(|query| side.values(query, column)));
        let blanks = Blanks::of(all(&old, before), all(&new, after));
        let blank = |value: f64| Ratio::new(u8::from(blanks.hold(value)), 1);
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
            read: read.as_ref().is_none_or(|(read, beyond)| after.map_or(*beyond, |column| read.contains(&column))),
            queries_missing: missing[0].iter().zip(&missing[1]).filter(|(old, new)| new.value() > old.value()).count(),
        };
        // A flag that is turned round gains values where it had none.
        let were_blank = shared_rows.iter().filter(|[old, _]| value(old, before).is_none_or(|own| blanks.hold(own)));
        let filled = mean(were_blank.map(|[_, new]| f64::from(value(new, after).is_some_and(|own| !blanks.hold(own)))));
        let of_missing = Test::between_rates(&missing[1], &missing[0])
            .filter(|_| filled.is_none_or(|share| share < 0.99))
            .map(|test| Test { effect: change.lost(), ..test });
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

/// The values that stand for a missing one, beside NaN.
struct Blanks {
    zero: bool,
    other: Option<f64>,
}

impl Blanks {
    /// The candidate's commonest value is one if nearly all its rows have it, or if it is new to a feature of many values.
    fn of(mut before: Vec<f64>, mut after: Vec<f64>) -> Self {
        let commonest = |values: &mut Vec<f64>| {
            values.retain(|value| !value.is_nan() && *value != 0.0);
            values.sort_by(f64::total_cmp);
            values.chunk_by(|a, b| a == b).max_by_key(|same| same.len()).map(|same| (same[0], same.len() as f64))
        };
        let rows = [before.len(), after.len()].map(|rows| rows as f64);
        let (usual, found) = (commonest(&mut before), commonest(&mut after));
        let stuck = found.filter(|(_, count)| *count >= STUCK * rows[1]);
        let is_varied = usual.is_some_and(|(_, count)| count < VARIED * rows[0]);
        let new = found.filter(|(value, count)| is_varied && *count >= VARIED * rows[1] && !before.contains(value));
        // A flag that is stuck at 1 has lost its zeros.
        Self { zero: stuck.is_none() || is_varied, other: stuck.or(new).map(|(value, _)| value) }
    }

    fn hold(&self, value: f64) -> bool {
        value.is_nan() || self.zero && value == 0.0 || self.other == Some(value)
    }
}

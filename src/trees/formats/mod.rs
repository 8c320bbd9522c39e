//! Tells which library wrote a model, and reads it.

pub mod lightgbm;
mod ranklib;
mod solr;
mod xgboost;

use std::path::Path;

use serde_json::Value;

use super::{Ensemble, Inputs};
use crate::data::features::FEATURE_LIMIT;
use crate::error::{Error, Result, quote};
use crate::io::source::Lines;

const READ: &str =
    "exir reads LightGBM's text, XGBoost's JSON and its dump, RankLib's trees and linear models, and Solr's.";

/// The error for a model of a kind that exir does not read.
fn refused(kind: &str) -> Error {
    Error::input(format!("exir does not read {kind}")).advise(READ)
}

/// The error for a part that is not as its library writes it.
fn broken(part: &str) -> Error {
    Error::input(format!("{part} is missing or malformed"))
}

/// A number, which some of these formats put in quotes.
fn number(value: &Value, what: &str) -> Result<f64> {
    let parsed = value.as_f64().or_else(|| value.as_str()?.trim_matches(['[', ']', ' ']).parse().ok());
    parsed.filter(|number: &f64| number.is_finite()).ok_or_else(|| broken(what))
}

fn list<'v>(value: &'v Value, what: &str) -> Result<&'v [Value]> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| broken(what))
}

pub fn read(path: &Path) -> Result<Ensemble> {
    let lines = Lines::open(path)?;
    let binary = [
        ("{L", refused("XGBoost's binary JSON").advise("Save it with save_model(\"model.json\").")),
        ("CBM1", refused("CatBoost's models")),
        ("\u{fffd}\u{4}", refused("pickles").advise("Save the model with its library's save_model.")),
        ("\u{fffd}\u{5}", refused("pickles").advise("Save the model with its library's save_model.")),
    ];
    let read = match binary.into_iter().find(|(start, _)| lines.head().starts_with(start)) {
        Some((_, error)) => Err(error),
        None => of_text(&lines.into_text()?).and_then(checked),
    };
    read.map_err(|error| match error.advice() {
        Some(_) => error.in_file(path),
        None => error.advise("Check that the file is whole, or save the model again.").in_file(path),
    })
}

fn checked(ensemble: Ensemble) -> Result<Ensemble> {
    let inputs = ensemble.inputs.names.len();
    if inputs > FEATURE_LIMIT + 1 {
        return Err(refused("a model of more than 10,000 features"));
    }
    if ensemble.trees.iter().flat_map(|tree| tree.splits()).any(|split| split.input >= inputs) {
        return Err(Error::input("a tree splits on a feature that the model does not have"));
    }
    if ensemble.trees.is_empty() && ensemble.weights.is_empty() {
        return Err(Error::input("the model has no trees and no weights"));
    }
    Ok(ensemble)
}

fn of_text(text: &str) -> Result<Ensemble> {
    let start = text.trim_start();
    if start.starts_with("##") {
        ranklib::read(start)
    } else if start.starts_with(['{', '[']) {
        of_json(&serde_json::from_str(text).map_err(|error| Error::input(format!("the JSON is broken: {error}")))?)
    } else if start.lines().next().is_some_and(|line| line.trim() == "tree") {
        lightgbm::read(start)
    } else if start.starts_with("booster[") || start.starts_with("0:[") {
        Err(refused("XGBoost's dump as text")
            .advise("Dump it with dump_format=\"json\", or use save_model(\"model.json\")."))
    } else {
        Err(Error::input("this is no model that exir knows").advise(READ))
    }
}

fn of_json(model: &Value) -> Result<Ensemble> {
    let has = |key: &str| !model[key].is_null();
    match model {
        Value::Array(models) if models.first().is_some_and(|first| first["class"].is_string()) => match &models[..] {
            [one] => solr::read(one),
            _ => Err(Error::input(format!("the file holds {} of Solr's models", models.len())).advise("Keep one.")),
        },
        Value::Array(trees) => xgboost::read_dump(trees),
        _ if has("learner") => xgboost::read(&model["learner"]),
        _ if has("splits") => xgboost::read_dump(list(&model["splits"], "the list of trees")?),
        _ if has("class") => solr::read(model),
        _ if has("models") => of_json(&model["models"]),
        _ if has("definition") => of_plugin(model),
        _ if model["model"].is_object() => of_json(&model["model"]),
        _ if has("tree_info") => Err(refused("LightGBM's JSON dump").advise("Save it with save_model(\"model.txt\").")),
        _ if has("oblivious_trees") => Err(refused("CatBoost's models")),
        _ => Err(Error::input("this JSON is no model that exir knows").advise(READ)),
    }
}

/// The request that uploads a model to the plugin of Elasticsearch or OpenSearch.
fn of_plugin(model: &Value) -> Result<Ensemble> {
    if model["feature_normalizers"].as_object().is_some_and(|normalisers| !normalisers.is_empty()) {
        return Err(refused("the plugin's feature_normalizers")
            .advise("Give the model alone, with features that are normalised already."));
    }
    let definition = model["definition"].as_str().map_or_else(|| model["definition"].to_string(), String::from);
    match model["type"].as_str().unwrap_or_default() {
        "model/ranklib" | "model/xgboost+json" | "model/xgboost+json+raw" => of_text(&definition),
        "model/linear" => {
            let stated: serde_json::Map<_, _> =
                serde_json::from_str(&definition).map_err(|_| broken("the table of weights"))?;
            let mut inputs = Inputs::default();
            let weights = stated.iter().map(|(name, weight)| Ok((inputs.mention(name), number(weight, "a weight")?)));
            Ok(Ensemble { weights: weights.collect::<Result<_>>()?, inputs, ..Ensemble::default() })
        }
        other => Err(refused(&format!("the plugin's models of type {}", quote(other)))),
    }
}

/// Fails unless a frame's categories were their own codes. Otherwise the model's codes are not the values of a file.
fn check_categories<'v>(mut lists: impl Iterator<Item = &'v Value>) -> Result<()> {
    let counts_up = |values: &Value| {
        values
            .as_array()
            .is_some_and(|values| (0..).zip(values).all(|(code, own)| own.as_f64() == Some(f64::from(code))))
    };
    if lists.all(counts_up) {
        return Ok(());
    }
    Err(refused("a model that recodes a data frame's categories")
        .advise("Train it on the categories' codes, from 0, and give those as the features."))
}

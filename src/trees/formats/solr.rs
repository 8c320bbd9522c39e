//! Solr's linear models and its additive trees.

use serde_json::Value;

use super::{broken, list, number, refused};
use crate::error::{Error, Result, quote};
use crate::trees::{Built, Ensemble, InputKind, Inputs, Scaling, Split, Test, Tree};

/// Solr adds this to every threshold.
const SLACK: f32 = 1e-6;

fn class(of: &Value) -> &str {
    of["class"].as_str().and_then(|class| class.rsplit('.').next()).unwrap_or_default()
}

pub fn read(model: &Value) -> Result<Ensemble> {
    let (kind, parameters) = (class(model), &model["params"]);
    if !["LinearModel", "MultipleAdditiveTreesModel"].contains(&kind) {
        return Err(refused(&format!("Solr's {kind}")));
    }
    let features = list(&model["features"], "the list of features")?;
    let name = |feature: &Value| feature["name"].as_str().map(String::from).ok_or_else(|| broken("a feature's name"));
    let names = features.iter().map(name).collect::<Result<Vec<_>>>()?;
    let scalings =
        features.iter().enumerate().filter_map(|(input, feature)| scaling(input, &feature["norm"]).transpose());
    let mut ensemble =
        Ensemble { scalings: scalings.collect::<Result<_>>()?, single_precision: true, ..Ensemble::default() };
    if kind == "LinearModel" {
        let weight = |(input, name): (usize, &String)| {
            Ok((input, number(&parameters["weights"][name], &format!("the weight of {}", quote(name)))?))
        };
        ensemble.weights = names.iter().enumerate().map(weight).collect::<Result<_>>()?;
    } else {
        let has_missing = parameters["isNullSameAsZero"] == false || parameters["isNullSameAsZero"] == "false";
        for tree in list(&parameters["trees"], "the list of trees")? {
            let reader =
                TreeReader { names: &names, weight: number(&tree["weight"], "a tree's weight")? as f32, has_missing };
            ensemble.trees.push(Tree::build(&tree["root"], usize::MAX, |own| Ok((reader.node(own)?, None)))?);
        }
    }
    Ok(Ensemble { inputs: Inputs { names, kind: InputKind::Listed }, ..ensemble })
}

fn scaling(input: usize, norm: &Value) -> Result<Option<Scaling>> {
    let parameter = |name: &str, usual: f32| match &norm["params"][name] {
        Value::Null => Ok(usual),
        stated => number(stated, name).map(|own| own as f32),
    };
    let (less, over) = match class(norm) {
        "" | "IdentityNormalizer" => return Ok(None),
        "StandardNormalizer" => (parameter("avg", 0.0)?, parameter("std", 1.0)?),
        "MinMaxNormalizer" => (parameter("min", f32::NAN)?, parameter("max", f32::NAN)? - parameter("min", f32::NAN)?),
        other => return Err(refused(&format!("Solr's {other}"))),
    };
    if over.is_normal() { Ok(Some(Scaling { input, less, over })) } else { Err(broken("a normaliser's range")) }
}

struct TreeReader<'a> {
    names: &'a [String],
    weight: f32,
    /// A missing value takes its own branch, and is not 0.
    has_missing: bool,
}

impl TreeReader<'_> {
    fn node<'v>(&self, node: &'v Value) -> Result<Built<&'v Value>> {
        let Some(name) = node["feature"].as_str() else {
            return Ok(Built::Leaf((self.weight * number(&node["value"], "a leaf's value")? as f32).into()));
        };
        let input = self.names.iter().position(|own| own == name);
        let input = input.ok_or_else(|| {
            Error::input(format!("a tree splits on {}, which is not among the model's features", quote(name)))
        })?;
        let test = Test::not_above(number(&node["threshold"], "a threshold")? as f32 + SLACK);
        let split = if self.has_missing {
            Split::new(input, test, node["missing"] == "left")
        } else {
            Split::without_missing(input, test)
        };
        Ok(Built::Split(split, [&node["left"], &node["right"]]))
    }
}

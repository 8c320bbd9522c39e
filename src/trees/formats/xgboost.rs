//! XGBoost's own JSON, and the dump that the plugins of Elasticsearch and OpenSearch take.

use serde_json::Value;

use super::{broken, check_categories, list, number, refused};
use crate::data::features::FEATURE_LIMIT;
use crate::error::Result;
use crate::trees::{Built, Ensemble, InputKind, Inputs, Split, Test, Tree};

fn ensemble(inputs: Inputs, trees: Vec<Tree>, base: f64) -> Ensemble {
    Ensemble { inputs, trees, base, single_precision: true, absent_is_missing: true, ..Ensemble::default() }
}

fn single(value: &Value, what: &str) -> Result<f32> {
    number(value, what).map(|number| number as f32)
}

fn index(value: &Value, what: &str) -> Result<usize> {
    value.as_u64().map(|index| index as usize).ok_or_else(|| broken(what))
}

fn among(codes: &[Value]) -> Result<Test> {
    let mut codes =
        codes.iter().map(|code| index(code, "a category").map(|code| code as u32)).collect::<Result<Vec<_>>>()?;
    codes.sort_unstable();
    Ok(Test::Among(codes))
}

pub fn read(learner: &Value) -> Result<Ensemble> {
    let (booster, sizes) = (&learner["gradient_booster"], &learner["learner_model_param"]);
    if booster["name"] != "gbtree" || !booster["weight_drop"].is_null() {
        return Err(refused(&format!(
            "XGBoost's {} booster",
            booster["name"].as_str().filter(|name| *name != "gbtree").unwrap_or("dart")
        )));
    }
    if ["num_class", "num_target"].iter().any(|key| number(&sizes[key], key).is_ok_and(|count| count > 1.0)) {
        return Err(refused("XGBoost's models of several classes or targets"));
    }
    check_categories(booster["model"]["cats"]["enc"].as_array().into_iter().flatten().map(|own| &own["values"]))?;
    // The file has the base score as a prediction, and the trees add to its margin.
    let base = single(&sizes["base_score"], "base_score")?;
    let base = match learner["objective"]["name"].as_str().unwrap_or_default() {
        "binary:logistic" | "reg:logistic" => -(1.0 / base - 1.0).ln(),
        "count:poisson" | "reg:gamma" | "reg:tweedie" => base.ln(),
        own if own.starts_with("rank:")
            || own.starts_with("reg:")
            || own == "binary:logitraw"
            || own == "binary:hinge" =>
        {
            base
        }
        other => return Err(refused(&format!("XGBoost's models with the objective {other}"))),
    };
    let mut names: Vec<_> =
        learner["feature_names"].as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from).collect();
    let named = !names.is_empty();
    if !named {
        let count = (number(&sizes["num_feature"], "num_feature")? as usize).min(2 * FEATURE_LIMIT);
        names.extend((0..count).map(|at| format!("Column_{at}")));
    }
    let tree = |(number, own)| tree(own).map_err(|error| error.in_part(format!("tree {number}")));
    let trees =
        list(&booster["model"]["trees"], "the list of trees")?.iter().enumerate().map(tree).collect::<Result<_>>()?;
    let base = Some(f64::from(base)).filter(|base| base.is_finite()).ok_or_else(|| broken("base_score"))?;
    let rounds = booster["model"]["iteration_indptr"].as_array().map_or(0, |ends| ends.len().saturating_sub(1));
    let stopped_early =
        number(&learner["attributes"]["best_iteration"], "").is_ok_and(|best| best + 1.0 < rounds as f64);
    Ok(Ensemble {
        stopped_early,
        ..ensemble(Inputs { names, kind: InputKind::Columns { named, first_has_values: false } }, trees, base)
    })
}

fn tree(tree: &Value) -> Result<Tree> {
    let node = |at: usize| {
        let (cover, condition) =
            (tree["sum_hessian"][at].as_f64(), || single(&tree["split_conditions"][at], "a condition"));
        if tree["left_children"][at] == -1 {
            return Ok((Built::Leaf(condition()?.into()), cover));
        }
        let [left, right] =
            [index(&tree["left_children"][at], "a child")?, index(&tree["right_children"][at], "a child")?];
        let (input, default) = (index(&tree["split_indices"][at], "a feature")?, &tree["default_left"][at]);
        let missing_left = *default == 1 || *default == true;
        let Some(own) = tree["categories_nodes"].as_array().and_then(|nodes| nodes.iter().position(|node| *node == at))
        else {
            return Ok((
                Built::Split(Split::new(input, Test::below(condition()?), missing_left), [left, right]),
                cover,
            ));
        };
        let (from, size) =
            (index(&tree["categories_segments"][own], "a segment")?, index(&tree["categories_sizes"][own], "a size")?);
        let codes = list(&tree["categories"], "the categories")?
            .get(from..from.saturating_add(size))
            .ok_or_else(|| broken("a segment"))?;
        // The categories that are listed go right.
        Ok((Built::Split(Split::new(input, among(codes)?, !missing_left), [right, left]), cover))
    };
    Tree::build(0, list(&tree["left_children"], "left_children")?.len(), node)
}

/// Each tree is an object, or the text of one, as `get_dump` gives it. A dump has no base score.
pub fn read_dump(trees: &[Value]) -> Result<Ensemble> {
    let (mut inputs, mut built) = (Inputs::default(), Vec::new());
    for (number, tree) in trees.iter().enumerate() {
        let parsed =
            tree.as_str().map(serde_json::from_str::<Value>).transpose().map_err(|_| broken("a tree's JSON"))?;
        let tree = Tree::build(parsed.as_ref().unwrap_or(tree), usize::MAX, |node| dumped(node, &mut inputs));
        built.push(tree.map_err(|error| error.in_part(format!("tree {number}")))?);
    }
    Ok(ensemble(inputs, built, 0.0))
}

fn dumped<'v>(node: &'v Value, inputs: &mut Inputs) -> Result<(Built<&'v Value>, Option<f64>)> {
    let cover = node["cover"].as_f64();
    if !node["leaf"].is_null() {
        return Ok((Built::Leaf(single(&node["leaf"], "a leaf")?.into()), cover));
    }
    let name = node["split"].as_str().map(String::from).or_else(|| Some(format!("f{}", node["split"].as_u64()?)));
    let input = inputs.mention(&name.ok_or_else(|| broken("a node's `split`"))?);
    let test = match &node["split_condition"] {
        Value::Array(codes) => among(codes)?,
        Value::Null => {
            return Err(refused("a dump's splits on true or false")
                .advise("Give the file of save_model(\"model.json\"), or train on 0 and 1."));
        }
        threshold => Test::below(single(threshold, "a condition")?),
    };
    let children = list(&node["children"], "a node's list of children")?;
    let child =
        |way: &str| children.iter().position(|child| child["nodeid"] == node[way]).ok_or_else(|| broken("a child"));
    let (yes, no) = (child("yes")?, child("no")?);
    if yes == no {
        return Err(broken("a child"));
    }
    let split = match &node["missing"] {
        Value::Null => Split::without_missing(input, test),
        missing => Split::new(input, test, *missing == node["yes"]),
    };
    Ok((Built::Split(split, [&children[yes], &children[no]]), cover))
}

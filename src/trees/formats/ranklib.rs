//! RankLib's trees and linear models. To RankLib, a missing value is 0.

use roxmltree::{Document, Node};

use super::{broken, refused};
use crate::error::{Error, Result};
use crate::trees::{Built, Ensemble, InputKind, Inputs, Split, Test, Tree};

/// Far above any real tree, and within what the XML parser's stack takes.
const DEPTH_LIMIT: usize = 200;

pub fn read(text: &str) -> Result<Ensemble> {
    let kind = text.lines().next().unwrap_or_default().trim_start_matches('#').trim();
    let body = text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
    let mut ensemble =
        Ensemble { inputs: Inputs { kind: InputKind::Numbers, ..Inputs::default() }, ..Ensemble::default() };
    match kind {
        "LambdaMART" | "MART" | "Random Forests" => read_trees(&body, &mut ensemble)?,
        "Linear Regression" | "Coordinate Ascent" => read_weights(&body, &mut ensemble)?,
        _ => return Err(refused(&format!("RankLib's {} models", kind.chars().take(40).collect::<String>()))),
    }
    Ok(ensemble)
}

/// `0:` has the intercept.
fn read_weights(body: &str, ensemble: &mut Ensemble) -> Result<()> {
    for word in body.split_ascii_whitespace() {
        let pair = word
            .split_once(':')
            .and_then(|(number, weight)| Some((number.parse::<u32>().ok()?, weight.parse::<f64>().ok()?)));
        match pair.filter(|(_, weight)| weight.is_finite()).ok_or_else(|| broken("a weight"))? {
            (0, intercept) => ensemble.base = intercept,
            (number, weight) => ensemble.weights.push((ensemble.inputs.mention(&number.to_string()), weight)),
        }
    }
    Ok(())
}

/// A random forest has several ensembles, and takes their mean.
fn read_trees(body: &str, ensemble: &mut Ensemble) -> Result<()> {
    let deeper = |depth: &mut usize, tag: &str| {
        let closes = tag.starts_with('/');
        *depth = if closes { depth.saturating_sub(1) } else { *depth + 1 };
        Some(*depth)
    };
    if body.split('<').skip(1).scan(0, deeper).any(|depth| depth > DEPTH_LIMIT) {
        return Err(refused("a RankLib tree that is more than 200 levels deep"));
    }
    let whole = format!("<all>{body}</all>");
    let document = Document::parse(&whole).map_err(|error| Error::input(format!("the XML is broken: {error}")))?;
    let named = |name: &'static str| document.descendants().filter(move |node| node.has_tag_name(name));
    let ensembles = named("ensemble").count();
    ensemble.single_precision = ensembles == 1;
    for tree in named("tree") {
        let weight: f32 =
            tree.attribute("weight").and_then(|weight| weight.parse().ok()).ok_or_else(|| broken("a tree's weight"))?;
        let (root, scale) =
            (tree.first_element_child().ok_or_else(|| broken("a tree's root"))?, f64::from(weight) / ensembles as f64);
        let tree = Tree::build(root, usize::MAX, |own| {
            Ok((node(own, scale, &mut ensemble.inputs).ok_or_else(|| broken("a split"))?, None))
        })?;
        ensemble.trees.push(tree);
    }
    Ok(())
}

fn node<'a, 't>(split: Node<'a, 't>, scale: f64, inputs: &mut Inputs) -> Option<Built<Node<'a, 't>>> {
    let text = |name: &str| Some(split.children().find(|child| child.has_tag_name(name))?.text()?.trim());
    if let Some(output) = text("output") {
        return Some(Built::Leaf(scale * f64::from(output.parse::<f32>().ok()?)));
    }
    let input = inputs.mention(&text("feature")?.parse::<u32>().ok()?.to_string());
    let side = |side: &str| split.children().find(|child| child.attribute("pos") == Some(side));
    let test = Test::not_above(text("threshold")?.parse().ok()?);
    Some(Built::Split(Split::without_missing(input, test), [side("left")?, side("right")?]))
}

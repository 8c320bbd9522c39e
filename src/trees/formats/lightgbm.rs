//! LightGBM's text format, read and written.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::str::FromStr;

use serde_json::Value;

use super::{broken, check_categories, refused};
use crate::error::{Error, Result};
use crate::trees::{Built, Ensemble, InputKind, Inputs, Split, Test, Tree};

/// The bits of a `decision_type`. The two above these say what counts as missing.
const CATEGORICAL: u8 = 1;
const DEFAULT_LEFT: u8 = 2;
const ZERO_IS_MISSING: u8 = 1;
const NAN_IS_MISSING: u8 = 2;

/// Lines of `key=value`.
struct Section<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> Section<'a> {
    fn new(text: &'a str) -> Self {
        Self(text.lines().map(|line| line.trim().split_once('=').unwrap_or((line.trim(), ""))).collect())
    }

    fn list<T: FromStr>(&self, key: &str) -> Result<Vec<T>> {
        let words = self.0.get(key).copied().unwrap_or_default().split_ascii_whitespace();
        words.map(|word| word.parse().map_err(|_| broken(key))).collect()
    }

    fn is(&self, key: &str, usual: &str) -> bool {
        self.0.get(key).is_none_or(|value| *value == usual)
    }
}

pub fn read(text: &str) -> Result<Ensemble> {
    let (body, end) =
        text.split_once("\nend of trees").ok_or_else(|| Error::input("the model ends before its last tree"))?;
    let mut sections = body.split("\nTree=").map(Section::new);
    let header = sections.next().ok_or_else(|| broken("the header"))?;
    if !header.is("num_class", "1") {
        return Err(refused("LightGBM's models of several classes"));
    }
    if let Some(stated) = end.lines().find_map(|line| line.strip_prefix("pandas_categorical:")) {
        let lists: Value = serde_json::from_str(stated).map_err(|_| broken("pandas_categorical"))?;
        check_categories(lists.as_array().into_iter().flatten())?;
    }
    let sections: Vec<_> = sections.collect();
    let scale = if header.0.contains_key("average_output") { 1.0 / sections.len() as f64 } else { 1.0 };
    let tree = |(number, section)| tree(section, scale).map_err(|error| error.in_part(format!("tree {number}")));
    let names: Vec<String> = header.list("feature_names")?;
    let kind = InputKind::Columns {
        named: !(0..).zip(&names).all(|(at, name)| *name == format!("Column_{at}")),
        first_has_values: header.0.get("feature_infos").is_some_and(|ranges| !ranges.starts_with("none")),
    };
    Ok(Ensemble {
        trees: sections.iter().enumerate().map(tree).collect::<Result<_>>()?,
        inputs: Inputs { names, kind },
        ..Ensemble::default()
    })
}

/// A child below 0 is a leaf, whose number is its complement.
fn tree(section: &Section, scale: f64) -> Result<Tree> {
    if !section.is("is_linear", "0") {
        return Err(refused("LightGBM's linear trees"));
    }
    let (inputs, thresholds, kinds) = (
        section.list::<usize>("split_feature")?,
        section.list::<f64>("threshold")?,
        section.list::<u8>("decision_type")?,
    );
    let (left, right, values) =
        (section.list::<i32>("left_child")?, section.list::<i32>("right_child")?, section.list::<f64>("leaf_value")?);
    let (of_leaves, of_splits) = (section.list::<f64>("leaf_count")?, section.list::<f64>("internal_count")?);
    let (bounds, bits) = (section.list::<usize>("cat_boundaries")?, section.list::<u32>("cat_threshold")?);
    let split = |at: usize| {
        let (input, threshold, kind) = (*inputs.get(at)?, *thresholds.get(at)?, *kinds.get(at)?);
        if kind & CATEGORICAL != 0 {
            let [from, to, ..] = *bounds.get(threshold as usize..)? else { return None };
            let codes = |(at, &word): (u32, &u32)| {
                (0..32).filter(move |bit| word >> bit & 1 == 1).map(move |bit| 32 * at + bit)
            };
            return Some(Split::new(
                input,
                Test::Among((0..).zip(bits.get(from..to)?).flat_map(codes).collect()),
                false,
            ));
        }
        let by_default = Split::new(input, Test::AtMost(threshold), kind & DEFAULT_LEFT != 0);
        Some(match kind >> 2 {
            NAN_IS_MISSING => by_default,
            ZERO_IS_MISSING => Split { zero_is_missing: true, ..by_default },
            _ => Split::without_missing(input, by_default.test),
        })
    };
    let node = |node: i32| match usize::try_from(node) {
        Ok(at) => Some((Built::Split(split(at)?, [*left.get(at)?, *right.get(at)?]), of_splits.get(at).copied())),
        Err(_) => Some((
            Built::Leaf(scale * values.get(!node as usize)?),
            of_leaves.get(!node as usize).copied().or(inputs.is_empty().then_some(1.0)),
        )),
    };
    Tree::build(if inputs.is_empty() { -1 } else { 0 }, 2 * inputs.len() + 1, |at| {
        node(at).ok_or_else(|| broken("a node"))
    })
}

fn line<T: Display>(text: &mut String, key: &str, values: impl IntoIterator<Item = T>) {
    let _ = writeln!(text, "{key}={}", Vec::from_iter(values.into_iter().map(|value| value.to_string())).join(" "));
}

/// A model of these trees, which have covers and no categorical split. Each input comes with its lowest and highest value.
pub fn write(inputs: &[(String, [f64; 2])], trees: &[Tree]) -> String {
    let mut text = String::from("tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n");
    line(&mut text, "max_feature_idx", [inputs.len() - 1]);
    line(&mut text, "objective", ["lambdarank"]);
    line(
        &mut text,
        "feature_names",
        inputs.iter().map(|(name, _)| name.replace(|c: char| c == ' ' || c.is_ascii_control(), "_")),
    );
    line(&mut text, "feature_infos", inputs.iter().map(|(_, [low, high])| format!("[{low:?}:{high:?}]")));
    for (number, tree) in trees.iter().enumerate() {
        let (mut splits, mut leaves, mut numbers) = (Vec::new(), Vec::new(), Vec::new());
        for (node, cover) in tree.nodes.iter().zip(tree.covers.iter().flatten()) {
            numbers.push(if let Built::Leaf(_) = node { !(leaves.len() as i64) } else { splits.len() as i64 });
            match node {
                Built::Leaf(value) => leaves.push((value, cover)),
                Built::Split(split, children) => splits.push((split, children, cover)),
            }
        }
        let threshold = |split: &Split| if let Test::AtMost(threshold) = split.test { threshold } else { f64::NAN };
        line(&mut text, "\nTree", [number]);
        line(&mut text, "num_leaves", [leaves.len()]);
        line(&mut text, "num_cat", [0]);
        line(&mut text, "split_feature", splits.iter().map(|own| own.0.input));
        line(&mut text, "threshold", splits.iter().map(|own| format!("{:?}", threshold(own.0))));
        line(
            &mut text,
            "decision_type",
            splits.iter().map(|own| NAN_IS_MISSING << 2 | if own.0.missing_passes { DEFAULT_LEFT } else { 0 }),
        );
        line(&mut text, "left_child", splits.iter().map(|own| numbers[own.1[0]]));
        line(&mut text, "right_child", splits.iter().map(|own| numbers[own.1[1]]));
        line(&mut text, "leaf_value", leaves.iter().map(|own| format!("{:?}", own.0)));
        line(&mut text, "leaf_count", leaves.iter().map(|own| own.1));
        line(&mut text, "internal_count", splits.iter().map(|own| own.2));
        text.push_str("is_linear=0\nshrinkage=1\n\n");
    }
    text + "\nend of trees\n\npandas_categorical:null\n"
}

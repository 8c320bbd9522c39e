//! TreeSHAP (Lundberg et al. 2020): exact Shapley values, where a feature that is left out follows the training rows.
//!
//! For one leaf, let `z` be the share of rows that a feature's splits let through, and `o` be 1 if they let this row
//! through. The feature's value is the leaf's, times `o − z`, times the integral from 0 to 1 of the product of
//! `z + (o − z)t` over the other features. That is a polynomial, so a few Gauss-Legendre points give it exactly, and
//! sums over subtrees give it for all leaves in one pass down and one up (after Yu et al. 2022).

use std::borrow::Cow;

use multiversion::multiversion;
use rayon::prelude::*;

use super::scoring::{BLOCK, Block, descend};
use super::{Built, Model, Tree};
use crate::data::Features;

/// So many points are worked on side by side. They serve paths with twice as many features.
const LANES: usize = 8;
type Lanes = [f64; LANES];

/// A model with what its Shapley values need.
pub struct Explainer<'a> {
    model: &'a Model,
    /// For each tree, the way into each node.
    edges: Vec<Vec<Edge>>,
    /// Points and their weights.
    rule: Vec<(Lanes, Lanes)>,
    /// Of each term of a linear model.
    means: Vec<f64>,
    /// The mean score, which the values start from.
    pub baseline: f64,
    /// The file does not say how many rows reached each node, so the rows at hand do.
    pub from_rows: bool,
}

#[derive(Clone, Copy, Default)]
struct Edge {
    parent: usize,
    input: usize,
    /// The nearest node above whose edge tests the same input, or else the root.
    earlier: usize,
    /// The share of the parent's rows that take it.
    share: f64,
    /// The product of the shares of this input's edges so far.
    through: f64,
    /// How many different inputs the path has tested.
    inputs: usize,
}

fn edges(tree: &Tree, covers: &[f64]) -> Vec<Edge> {
    let mut edges = vec![Edge { share: 1.0, through: 1.0, ..Edge::default() }; tree.nodes.len()];
    for (parent, node) in tree.nodes.iter().enumerate() {
        let Built::Split(split, children) = node else { continue };
        let mut above = std::iter::successors(Some(parent), |&at| (at != 0).then(|| edges[at].parent));
        let earlier = above.find(|&at| edges[at].input == split.input).unwrap_or(0);
        let both = covers[children[0]] + covers[children[1]];
        for &child in children {
            let share = if both > 0.0 { covers[child] / both } else { 0.5 };
            let inputs = edges[parent].inputs + usize::from(earlier == 0);
            edges[child] =
                Edge { parent, input: split.input, earlier, share, through: edges[earlier].through * share, inputs };
        }
    }
    edges
}

/// Gauss-Legendre points on 0 to 1 and their weights, by Newton's method.
fn quadrature(count: usize) -> Vec<(f64, f64)> {
    let size = count as f64;
    let point = |at: usize| {
        let (mut x, mut slope) = ((std::f64::consts::PI * (at as f64 + 0.75) / (size + 0.5)).cos(), 0.0);
        for _ in 0..8 {
            let next = |(own, before): (f64, f64), degree: f64| {
                (((2.0 * degree - 1.0) * x * own - (degree - 1.0) * before) / degree, own)
            };
            let (own, before) = (1..=count).map(|degree| degree as f64).fold((1.0, 0.0), next);
            slope = size * (x * own - before) / (x * x - 1.0);
            x -= own / slope;
        }
        (0.5 + 0.5 * x, 1.0 / ((1.0 - x * x) * slope * slope))
    };
    (0..count).map(point).collect()
}

impl<'a> Explainer<'a> {
    pub fn new(model: &'a Model, features: &Features) -> Self {
        let ensemble = &model.ensemble;
        let from_rows = !ensemble.weights.is_empty() || ensemble.trees.iter().any(|tree| tree.covers.is_none());
        let rows: Vec<_> = if from_rows { features.all_values().collect() } else { Vec::new() };
        let mut counted: Vec<_> = ensemble.trees.iter().map(|tree| vec![0.0; tree.nodes.len()]).collect();
        let (mut means, mut reached) = (vec![0.0; ensemble.weights.len()], Vec::new());
        for chunk in rows.chunks(BLOCK) {
            let block = Block::new(model, chunk);
            for (tree, counts) in ensemble.trees.iter().zip(&mut counted) {
                descend(tree, &block, &mut reached);
                counts.iter_mut().zip(&reached).for_each(|(count, rows)| *count += f64::from(rows.count_ones()));
            }
            for (mean, &(input, _)) in means.iter_mut().zip(&ensemble.weights) {
                *mean += (0..chunk.len()).map(|row| block.linear_value(input, row)).sum::<f64>() / rows.len() as f64;
            }
        }
        let covers = ensemble
            .trees
            .iter()
            .zip(counted)
            .map(|(tree, counts)| tree.covers.as_deref().map_or(Cow::Owned(counts), Cow::Borrowed));
        let edges: Vec<_> = ensemble.trees.iter().zip(covers).map(|(tree, covers)| edges(tree, &covers)).collect();
        let mut baseline =
            ensemble.base + means.iter().zip(&ensemble.weights).map(|(mean, own)| mean * own.1).sum::<f64>();
        for (tree, edges) in ensemble.trees.iter().zip(&edges) {
            let mut shares = vec![1.0; edges.len()];
            for (at, (node, edge)) in tree.nodes.iter().zip(edges).enumerate() {
                shares[at] = shares[edge.parent] * edge.share;
                baseline += if let Built::Leaf(value) = node { shares[at] * value } else { 0.0 };
            }
        }
        let most = edges.iter().flatten().map(|edge| edge.inputs).max().unwrap_or(0);
        let rule = quadrature(most.div_ceil(2).next_multiple_of(LANES));
        let rule = rule.as_chunks::<LANES>().0.iter().map(|own| (own.map(|own| own.0), own.map(|own| own.1))).collect();
        Self { model, edges, rule, means, baseline, from_rows }
    }

    /// For each row, each column's value.
    pub fn values(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        rows.par_chunks(BLOCK).flat_map_iter(|rows| self.of_block(rows)).collect()
    }

    fn of_block(&self, rows: &[&[f64]]) -> Vec<Vec<f64>> {
        let (ensemble, block) = (&self.model.ensemble, Block::new(self.model, rows));
        let mut by_input = vec![vec![0.0; block.columns.len()]; rows.len()];
        for (tree, edges) in ensemble.trees.iter().zip(&self.edges) {
            for (points, weights) in &self.rule {
                add_tree(tree, edges, &block, points, weights, &mut by_input);
            }
        }
        let by_column = |(row, mut own): (usize, Vec<f64>)| {
            for (&(input, weight), mean) in ensemble.weights.iter().zip(&self.means) {
                own[input] += weight * (block.linear_value(input, row) - mean);
            }
            let mut values = vec![0.0; self.model.width];
            self.model
                .read
                .iter()
                .filter_map(|&(input, column)| Some((input, column?)))
                .for_each(|(input, column)| values[column] += own[input]);
            values
        };
        by_input.into_iter().enumerate().map(by_column).collect()
    }
}

/// What an edge does at each point. A row has passed this input's tests up to here, fails it here, or failed one above.
#[derive(Clone, Copy)]
struct Effect {
    /// It multiplies the product so far by this.
    factor: Lanes,
    /// Its input gets the subtree's sum times this.
    credit: Lanes,
}

#[multiversion(targets("x86_64+avx512f+avx512dq", "x86_64+avx2"))]
fn add_tree(tree: &Tree, edges: &[Edge], block: &Block, points: &Lanes, weights: &Lanes, values: &mut [Vec<f64>]) {
    use std::array::from_fn;
    // The rows that pass all of an edge's input's tests so far, and the leaves' values.
    let (mut passed, mut leaves) = (vec![u64::MAX; edges.len()], vec![0.0; edges.len()]);
    for (at, node) in tree.nodes.iter().enumerate() {
        match node {
            Built::Leaf(value) => leaves[at] = *value,
            Built::Split(split, [first, second]) => {
                let (so_far, passing) = (passed[edges[*first].earlier], block.passing(split));
                (passed[*first], passed[*second]) = (so_far & passing, so_far & !passing);
            }
        }
    }
    let mut effects = Vec::with_capacity(edges.len());
    for edge in edges {
        let (now, before) = (edge.through, edges[edge.earlier].through);
        let (passing, earlier): (Lanes, Lanes) =
            (points.map(|t| now + (1.0 - now) * t), points.map(|t| 1.0 / (before + (1.0 - before) * t)));
        effects.push([
            Effect { factor: [edge.share; LANES], credit: [0.0; LANES] },
            Effect {
                factor: from_fn(|at| now * (1.0 - points[at]) * earlier[at]),
                credit: from_fn(|at| -weights[at] * (1.0 / (1.0 - points[at]) + (1.0 - before) * earlier[at])),
            },
            Effect {
                factor: from_fn(|at| passing[at] * earlier[at]),
                credit: from_fn(|at| weights[at] * ((1.0 - now) / passing[at] - (1.0 - before) * earlier[at])),
            },
        ]);
    }
    let (mut products, mut sums) = (vec![[1.0; LANES]; edges.len()], vec![[0.0; LANES]; edges.len()]);
    for (row, values) in values.iter_mut().enumerate() {
        let effect =
            |at: usize| &effects[at][((passed[at] >> row & 1) + (passed[edges[at].earlier] >> row & 1)) as usize];
        for at in 1..edges.len() {
            let (above, factor) = (products[edges[at].parent], &effect(at).factor);
            let product: Lanes = from_fn(|lane| above[lane] * factor[lane]);
            (products[at], sums[at]) = (product, product.map(|own| own * leaves[at]));
        }
        // Two children follow each other, and test the same input.
        for second in (2..edges.len()).rev().step_by(2) {
            let (a, b, edge) = (sums[second - 1], sums[second], &edges[second]);
            let (of_a, of_b) = (&effect(second - 1).credit, &effect(second).credit);
            let credit: Lanes = from_fn(|lane| a[lane] * of_a[lane] + b[lane] * of_b[lane]);
            let half: [f64; 4] = from_fn(|lane| credit[lane] + credit[lane + 4]);
            values[edge.input] += (half[0] + half[2]) + (half[1] + half[3]);
            sums[edge.parent] = from_fn(|lane| a[lane] + b[lane]);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::trees::{Ensemble, InputKind, Inputs, Split, Test};

    /// The tree's mean value when only the inputs in `known` follow the row.
    fn expected(tree: &Tree, at: usize, row: &[f64], known: usize) -> f64 {
        let (covers, below) = (tree.covers.as_ref().unwrap(), |child: usize| expected(tree, child, row, known));
        match &tree.nodes[at] {
            Built::Leaf(value) => *value,
            &Built::Split(Split { input, test: Test::AtMost(threshold), .. }, [a, b]) if known >> input & 1 == 1 => {
                below(if row[input] <= threshold { a } else { b })
            }
            &Built::Split(_, [a, b]) => (covers[a] * below(a) + covers[b] * below(b)) / (covers[a] + covers[b]),
        }
    }

    fn model(tree: Tree, rows: &[Vec<f64>]) -> (Model, Features) {
        let names: Vec<_> = (0..rows[0].len()).map(|at| format!("x{at}")).collect();
        let features =
            Features::new(&names, rows.iter().enumerate().map(|(at, row)| ("q", at.to_string(), row))).unwrap();
        let ensemble =
            Ensemble { inputs: Inputs { names, kind: InputKind::Listed }, trees: vec![tree], ..Ensemble::default() };
        (Model::new(Arc::new(ensemble), &features, None).unwrap(), features)
    }

    #[test]
    fn values_are_shapleys_by_their_definition() {
        const INPUTS: usize = 5;
        for seed in 0..100 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let rows: Vec<Vec<_>> = (0..3).map(|_| (0..INPUTS).map(|_| rng.f64()).collect()).collect();
            // A first child may have had no rows at all.
            let tree = Tree::build((0, 1), usize::MAX, |(depth, least): (u32, u8)| {
                let split = Split::new(rng.usize(..INPUTS), Test::AtMost(rng.f64()), false);
                let node = if rng.u32(..9) < depth {
                    Built::Leaf(rng.f64())
                } else {
                    Built::Split(split, [(depth + 1, 0), (depth + 1, 1)])
                };
                Ok((node, Some(rng.u8(least..5).into())))
            });
            let (model, features) = model(tree.unwrap(), &rows);
            let (explainer, tree) = (Explainer::new(&model, &features), &model.ensemble.trees[0]);
            let factorial = |count: usize| (1..=count).product::<usize>() as f64;
            for (row, values) in rows.iter().zip(explainer.values(&Vec::from_iter(rows.iter().map(Vec::as_slice)))) {
                assert!((explainer.baseline - expected(tree, 0, row, 0)).abs() < 1e-12);
                assert_eq!(model.scores(&[row]), [expected(tree, 0, row, usize::MAX)]);
                for (input, value) in values.into_iter().enumerate() {
                    let gain = |others: usize| {
                        let size = others.count_ones() as usize;
                        let weight = factorial(size) * factorial(INPUTS - 1 - size) / factorial(INPUTS);
                        weight * (expected(tree, 0, row, others | 1 << input) - expected(tree, 0, row, others))
                    };
                    let exact: f64 = (0..1 << INPUTS).filter(|others| others >> input & 1 == 0).map(gain).sum();
                    assert!((value - exact).abs() < 1e-12, "{value} is not {exact}");
                }
            }
        }
    }

    #[test]
    fn values_sum_to_the_score_on_a_path_of_sixty_features() {
        let tree = Tree::build(Some(0), usize::MAX, |depth| match depth {
            Some(depth @ ..60) => {
                Ok((Built::Split(Split::new(depth, Test::AtMost(0.5), false), [Some(depth + 1), None]), Some(5.0)))
            }
            _ => Ok((Built::Leaf(f64::from(depth.is_some())), Some(5.0))),
        });
        let (model, features) = model(tree.unwrap(), &[vec![0.0; 60]]);
        let values = Explainer::new(&model, &features).values(&[&[0.0; 60]]).remove(0);
        assert!(values.iter().all(|value| (value - 1.0 / 60.0).abs() < 1e-12), "{values:?}");
    }
}

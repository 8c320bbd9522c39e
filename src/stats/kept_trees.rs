//! A forest's trees, kept for rows that were not known when it grew.

use super::rows::{Block, Row};
use super::tree::UNIT;

#[derive(Clone, Copy)]
enum Node {
    /// The probability of "first".
    Leaf(u32),
    /// A row that has the bit of `test` in this block goes to `next`, and any other to the node after that.
    Split { block: u32, test: Block, next: u32 },
}

/// Trees, node by node.
#[derive(Default)]
pub struct Trees {
    roots: Vec<usize>,
    nodes: Vec<Node>,
}

impl Trees {
    pub(super) fn add_root(&mut self) -> usize {
        self.roots.push(self.nodes.len());
        self.nodes.push(Node::Leaf(0));
        self.nodes.len() - 1
    }

    pub(super) fn set_leaf(&mut self, place: usize, probability: u32) {
        self.nodes[place] = Node::Leaf(probability);
    }

    /// Returns the place of its first child.
    pub(super) fn set_split(&mut self, place: usize, block: usize, test: Block) -> usize {
        self.nodes[place] = Node::Split { block: block as u32, test, next: self.nodes.len() as u32 };
        self.nodes.extend([Node::Leaf(0); 2]);
        self.nodes.len() - 2
    }

    /// As [`Forest::margins`](super::forest::Forest::margins).
    pub fn margin(&self, row: Row) -> f64 {
        let probability = |mut place: usize, negated: bool| loop {
            match self.nodes[place] {
                Node::Leaf(probability) => break f64::from(probability),
                Node::Split { block, test, next } => {
                    let own = if negated { -row.0[block as usize] } else { row.0[block as usize] };
                    place =
                        next as usize + usize::from(own.positive & test.positive | own.negative & test.negative == 0);
                }
            }
        };
        let sum: f64 = self.roots.iter().map(|&root| probability(root, false) - probability(root, true)).sum();
        sum / (f64::from(UNIT) * self.roots.len().max(1) as f64)
    }
}

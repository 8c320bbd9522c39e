//! One decision tree, with every library's kind of split in one form.

use crate::error::{Error, Result};

#[derive(Debug, Clone)]
pub enum Test {
    /// The value is at most this, compared in float64.
    AtMost(f64),
    /// Its whole part is one of these, which are in rising order.
    Among(Vec<u32>),
}

impl Test {
    /// The value is less than this, once it is rounded to float32.
    pub fn below(threshold: f32) -> Self {
        let halfway = f64::from(threshold).midpoint(threshold.next_down().into());
        Self::AtMost(if (halfway as f32) < threshold { halfway } else { halfway.next_down() })
    }

    /// The value is at most this, once it is rounded to float32.
    pub fn not_above(threshold: f32) -> Self {
        Self::below(threshold.next_up())
    }
}

/// A row goes to the first child if it passes.
#[derive(Debug, Clone)]
pub struct Split {
    pub input: usize,
    pub test: Test,
    pub missing_passes: bool,
    pub zero_is_missing: bool,
}

impl Split {
    pub fn new(input: usize, test: Test, missing_passes: bool) -> Self {
        Self { input, test, missing_passes, zero_is_missing: false }
    }

    /// A split to which a missing value is 0.
    pub fn without_missing(input: usize, test: Test) -> Self {
        let zero_passes = matches!(test, Test::AtMost(threshold) if threshold >= 0.0);
        Self::new(input, test, zero_passes)
    }
}

/// A node, whose children are of this type.
#[derive(Debug)]
pub enum Built<T> {
    Leaf(f64),
    Split(Split, [T; 2]),
}

#[derive(Debug)]
pub struct Tree {
    /// The root first, and every parent before its children.
    pub nodes: Vec<Built<usize>>,
    /// How much of the training data reached each node, if the file says.
    pub covers: Option<Vec<f64>>,
}

impl Tree {
    /// Builds a tree from its root. `node` gives each node and its cover, and is asked at most `limit` times, since a
    /// file's nodes can point at each other.
    pub fn build<T>(root: T, limit: usize, mut node: impl FnMut(T) -> Result<(Built<T>, Option<f64>)>) -> Result<Self> {
        let (mut waiting, mut nodes, mut covers) = (std::collections::VecDeque::from([root]), Vec::new(), Vec::new());
        while let Some(next) = waiting.pop_front() {
            if nodes.len() == limit {
                return Err(Error::input("a tree's nodes point at each other"));
            }
            let (built, cover) = node(next)?;
            covers.push(cover.filter(|cover| cover.is_finite() && *cover >= 0.0));
            let first_child = nodes.len() + 1 + waiting.len();
            nodes.push(match built {
                Built::Leaf(value) if value.is_finite() => Built::Leaf(value),
                Built::Leaf(value) => return Err(Error::input(format!("a leaf's value is {value}"))),
                Built::Split(split, children) => {
                    waiting.extend(children);
                    Built::Split(split, [first_child, first_child + 1])
                }
            });
        }
        Ok(Self { nodes, covers: covers.into_iter().collect::<Option<Vec<_>>>().filter(|covers| covers[0] > 0.0) })
    }

    pub fn splits(&self) -> impl Iterator<Item = &Split> {
        self.nodes.iter().filter_map(|node| if let Built::Split(split, _) = node { Some(split) } else { None })
    }
}

//! A network is a list of steps. A batch of texts goes forward through them, and one text's multipliers go backward.

use super::Pool;
use super::attention::{Attention, Extent};
use super::linear::Linear;
use super::matrix::{Matrix, add};
use super::steps::{Activation, Norm};

#[expect(clippy::large_enum_variant, reason = "a model has a few hundred steps")]
pub enum Step {
    Linear(Linear),
    Activation(Activation),
    Norm(Norm),
    Attention(Attention),
    /// A residual connection starts.
    Branch,
    /// It ends: what went into it is added.
    Join,
    Pool(Pool),
    /// Only so many dimensions are kept.
    Truncate(usize),
}

/// Texts one after another, with no padding. Each row's result depends on its own text alone.
#[derive(Clone)]
pub struct Batch {
    pub states: Matrix,
    pub texts: Vec<Extent>,
}

impl Batch {
    /// Each text is its rows, and how many of them are attended to.
    pub fn new(texts: impl IntoIterator<Item = (Matrix, usize)>) -> Self {
        let mut batch = Self { states: Matrix::default(), texts: Vec::new() };
        for (rows, visible) in texts {
            let start = batch.texts.last().map_or(0, |text| text.rows.end);
            batch.texts.push(Extent { rows: start..start + rows.height(), visible });
            batch.states.width = rows.width;
            batch.states.values.extend(rows.values);
        }
        batch
    }

    fn shrink_to(&mut self, one_row_each: Matrix) {
        self.texts = (0..self.texts.len()).map(|row| Extent { rows: row..row + 1, visible: 1 }).collect();
        self.states = one_row_each;
    }

    /// The rows of one text.
    pub fn text(&self, text: usize) -> Matrix {
        self.states.select(self.texts[text].rows.clone())
    }
}

pub struct Network {
    pub steps: Vec<Step>,
}

/// Which steps to take.
#[derive(Clone)]
pub struct Route {
    pub steps: std::ops::Range<usize>,
    /// From this attention step on, only each text's first token is needed, which saves most of a layer.
    pub first_only_from: Option<usize>,
}

/// The inputs of the steps that need them to go backward.
pub struct Trace(Vec<Matrix>);

impl Network {
    /// `hook` sees each step's number and its input, which it may change.
    pub fn forward(&self, mut batch: Batch, route: &Route, hook: &mut dyn FnMut(usize, &mut Batch)) -> Batch {
        let mut branched = Matrix::default();
        for at in route.steps.clone() {
            hook(at, &mut batch);
            let Batch { states, texts } = &mut batch;
            match &self.steps[at] {
                Step::Linear(linear) => *states = linear.forward(states),
                Step::Activation(activation) => activation.forward(&mut states.values),
                Step::Norm(norm) => states.rows_mut().for_each(|row| norm.forward(row)),
                Step::Attention(attention) if route.first_only_from == Some(at) => {
                    branched = branched.select(texts.iter().map(|text| text.rows.start));
                    let first = attention.forward(states, texts, true);
                    batch.shrink_to(first);
                }
                Step::Attention(attention) => *states = attention.forward(states, texts, false),
                Step::Branch => branched.clone_from(states),
                Step::Join => add(&mut states.values, &branched.values, 1.0),
                Step::Pool(pool) => {
                    let pooled =
                        Matrix::of_rows(states.width, texts.iter().map(|text| pool.forward(states, &text.rows)));
                    batch.shrink_to(pooled);
                }
                &Step::Truncate(kept) => *states = Matrix::of_rows(kept, states.rows().map(|row| &row[..kept])),
            }
        }
        batch
    }

    /// Takes one text through every step, so that it can go backward.
    pub fn trace(&self, text: Batch) -> (Matrix, Trace) {
        let (route, mut inputs) = (Route { steps: 0..self.steps.len(), first_only_from: None }, Vec::new());
        let output = self.forward(text, &route, &mut |at, batch| {
            let is_linear = matches!(self.steps[at], Step::Linear(_) | Step::Branch | Step::Join);
            inputs.push(if is_linear { Matrix::default() } else { batch.states.clone() });
        });
        (output.states, Trace(inputs))
    }

    /// The multipliers of the first step's input between two passes of a text, from those of the last one's output.
    pub fn backward(&self, mut multipliers: Matrix, passes: [&Trace; 2], text: &Extent) -> Matrix {
        let mut joined = Matrix::default();
        for (at, step) in self.steps.iter().enumerate().rev() {
            let inputs = passes.map(|pass| &pass.0[at]);
            match step {
                Step::Linear(linear) => multipliers = linear.backward(&multipliers),
                Step::Activation(activation) => {
                    for (at, row) in multipliers.rows_mut().enumerate() {
                        activation.backward(row, inputs.map(|input| input.row(at)));
                    }
                }
                Step::Norm(norm) => {
                    for (at, row) in multipliers.rows_mut().enumerate() {
                        norm.backward(row, inputs.map(|input| input.row(at)));
                    }
                }
                Step::Attention(attention) => multipliers = attention.backward(&multipliers, inputs, text),
                Step::Join => joined.clone_from(&multipliers),
                Step::Branch => add(&mut multipliers.values, &joined.values, 1.0),
                Step::Pool(pool) => multipliers = pool.backward(&multipliers.values, inputs),
                Step::Truncate(_) => {
                    let mut whole = Matrix::zeros(inputs[0].height(), inputs[0].width);
                    whole.paste(0, 0, &multipliers);
                    multipliers = whole;
                }
            }
        }
        multipliers
    }
}

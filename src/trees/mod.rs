//! Models that score rows of features: ensembles of trees, and linear ones. It reads them, scores with them and divides
//! a score among the features.

mod binding;
mod formats;
mod scoring;
mod shap;
mod tree;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::data::Features;
use crate::error::{Error, Result};

pub use binding::Model;
pub use formats::lightgbm::write as write_lightgbm;
pub use shap::Explainer;
pub use tree::{Built, Split, Test, Tree};

/// A model as its file has it.
#[derive(Debug, Default)]
pub struct Ensemble {
    pub inputs: Inputs,
    pub trees: Vec<Tree>,
    /// A linear model's inputs and their weights.
    pub weights: Vec<(usize, f64)>,
    pub base: f64,
    /// Its library sums the trees in float32.
    pub single_precision: bool,
    /// To its library, a feature that a sparse row leaves out is missing, and not 0.
    pub absent_is_missing: bool,
    /// Its file has trees beyond its best iteration.
    pub stopped_early: bool,
    pub scalings: Vec<Scaling>,
}

/// What is done to an input first, in float32.
#[derive(Debug, Clone, Copy)]
pub struct Scaling {
    pub input: usize,
    pub less: f32,
    pub over: f32,
}

/// The features that a model takes.
#[derive(Debug, Default)]
pub struct Inputs {
    pub names: Vec<String>,
    pub kind: InputKind,
}

/// What a model's file says of where its inputs are.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub enum InputKind {
    /// They are the columns that it was trained on. The first is empty if its library read a file that counts from 1.
    Columns { named: bool, first_has_values: bool },
    /// Their names are their numbers in a LETOR file.
    Numbers,
    /// They are in the order of the features that were logged.
    Listed,
    /// Only those that it splits on are named, in no order.
    #[default]
    Mentioned,
}

impl Inputs {
    /// The index of the input of this name, which is added if it is new.
    fn mention(&mut self, name: &str) -> usize {
        self.names.iter().position(|own| own == name).unwrap_or_else(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        })
    }
}

/// A model's file as the user named it. It is read once, however often it is cloned.
#[derive(Clone)]
pub struct ModelFile {
    pub path: PathBuf,
    /// The number that a LETOR file gives the model's column 0, if the user says so.
    first: Option<usize>,
    ensemble: Arc<OnceLock<Result<Arc<Ensemble>>>>,
}

impl ModelFile {
    /// Parses `FILE[#first=0|1]`.
    pub fn parse(text: &str) -> Result<Self> {
        let (path, first) = match text.rsplit_once("#first=") {
            Some((path, "0")) => (path, Some(0)),
            Some((path, "1")) => (path, Some(1)),
            None if !text.is_empty() => (text, None),
            _ => {
                return Err(Error::usage("trees: needs a model's file, and only #first=0 or #first=1 can follow it")
                    .advise("Write it like trees:model.txt."));
            }
        };
        Ok(Self { path: path.into(), first, ensemble: Arc::default() })
    }

    /// The model, unless its file is at fault.
    pub fn read(&self) -> Result<Arc<Ensemble>> {
        self.ensemble.get_or_init(|| formats::read(&self.path).map(Arc::new)).clone()
    }

    /// The model, ready to score rows of these features.
    pub fn bind(&self, features: &Features) -> Result<Model> {
        Model::new(self.read()?, features, self.first).map_err(|error| error.in_file(&self.path))
    }
}

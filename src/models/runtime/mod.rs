//! Loads a model's files and runs it: one encoder for every architecture, forward and backward.

mod architecture;
mod attention;
mod encoder;
mod head;
mod hub;
mod inspection;
mod linear;
mod matrix;
mod network;
mod patching;
mod ranker;
mod reader;
mod settings;
mod steps;
mod table;
mod weights;

use super::{ModelSpec, Pool, Precision, internals};

pub use ranker::{ModelRanker, Padding};
pub use steps::normalise;
pub use table::EmbeddingTable;

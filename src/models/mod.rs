//! Hugging Face models, run in process. Only a build with the feature `models` has them.

mod bert;
mod hub;
mod ranker;
mod reader;
mod settings;
mod table;

pub use ranker::{ModelRanker, Padding};
pub use settings::{Pooling, normalise};
pub use table::EmbeddingTable;

impl From<candle_core::Error> for crate::error::Error {
    fn from(error: candle_core::Error) -> Self {
        let message = error.to_string();
        Self::ranker(format!("the model failed: {}", message.lines().next().unwrap_or_default()))
            .caused_by(error)
            .advise("Check that its files are whole and belong together.")
    }
}

//! Hugging Face models, run in process. Only a build with the feature `models` has them.

#[cfg_attr(not(feature = "models"), expect(dead_code, reason = "only a model makes these values"))]
pub mod internals;
#[cfg(feature = "models")]
mod runtime;

#[cfg(feature = "models")]
pub use runtime::{EmbeddingTable, ModelRanker, Padding, normalise};

use crate::error::{Error, Result, quote};

/// A model as the user named it.
#[derive(Debug, Clone, Default)]
pub struct ModelSpec {
    /// Its folder, or `NAME[@REVISION]` on the Hub.
    pub name: String,
    /// These replace the model's own prompts.
    pub query_prompt: Option<String>,
    pub document_prompt: Option<String>,
    pub precision: Precision,
}

/// The numbers that the encoder's linear layers multiply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Precision {
    #[default]
    Float32,
    Int8,
}

/// How one vector is made of a text's tokens' vectors.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    Mean,
    First,
    Last,
    Max,
    #[cfg_attr(not(feature = "models"), expect(dead_code, reason = "only a model pools so"))]
    Sum,
}

impl ModelSpec {
    /// Parses `MODEL[#query=PROMPT][#document=PROMPT][#precision=int8]`.
    pub fn parse(text: &str) -> Result<Self> {
        let mut parts = text.split('#');
        let mut spec = Self { name: parts.next().unwrap_or_default().to_owned(), ..Self::default() };
        for part in parts {
            match part.split_once('=') {
                Some(("query", prompt)) => spec.query_prompt = Some(prompt.to_owned()),
                Some(("document", prompt)) => spec.document_prompt = Some(prompt.to_owned()),
                Some(("precision", "float32")) => spec.precision = Precision::Float32,
                Some(("precision", "int8")) => spec.precision = Precision::Int8,
                Some(("precision", other)) => {
                    return Err(
                        Error::usage(format!("there is no precision {}", quote(other))).advise("Use float32 or int8.")
                    );
                }
                _ => {
                    return Err(Error::usage("only prompts and a precision can follow a model's name")
                        .advise("Write it like 'hf:MODEL#query=query: #document=passage: #precision=int8'."));
                }
            }
        }
        Ok(spec)
    }
}

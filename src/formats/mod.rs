//! Files: reading them in the forms people have, and writing them whole.

pub mod column_type;
mod delimited;
pub mod documents;
pub mod fields;
mod ids;
pub mod json;
pub mod layout;
mod markup;
mod number;
pub mod output;
mod parquet;
mod parquet_values;
pub mod qrels;
mod rank_scores;
pub mod records;
pub mod run;
mod run_order;
pub mod scratch;
pub mod source;
#[cfg(test)]
mod tests;
pub mod text_pairs;
mod ties;
pub mod toml_file;
pub mod topics;
pub mod vectors;

pub use ids::{DocId, Fingerprint, QueryId};

//! Files and connections: reading the forms that people have, and writing files whole.

pub mod address;
mod delimited;
pub mod documents;
mod encoding;
mod features;
mod grades;
pub mod http;
pub mod json;
pub mod layout;
pub mod letor;
pub mod log;
mod markup;
mod number;
pub mod output;
mod parquet;
mod parquet_values;
mod preferences;
mod proxy;
mod python_json;
mod qrels;
pub mod records;
mod roles;
mod run;
mod run_order;
mod run_table;
pub mod scratch;
pub mod source;
pub mod table;
#[cfg(test)]
mod tests;
pub mod text_pairs;
pub mod toml_file;
mod topic_markup;
mod topics;
pub mod vectors;

pub use documents::DocumentFields;
pub use encoding::Encoding;
pub use qrels::{Judged, QrelsOptions};
pub use run::{RunFields, RunOptions};
pub use run_order::Order;
pub use topics::TopicFields;

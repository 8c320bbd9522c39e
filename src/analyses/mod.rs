//! The questions that exir answers. Each returns plain data, which `report` only formats.

pub mod agreement;
pub mod check;
pub mod comparison;
pub mod dataset;
pub mod diagnosis;
pub mod effectiveness;
pub mod evidence;
mod exhibits;
pub mod explain;
pub mod fidelity;
pub mod methods;
mod observation;
pub mod probe;
pub mod provenance;
pub mod rerank;
pub mod search;
mod summary;
pub mod verdicts;
pub mod wording;

/// The version of the JSON that reports are saved in.
pub const SCHEMA: u32 = 1;

//! What a front end calls: one function for each command, and the loading of their inputs by name.

mod collections;
mod commands;
mod demo;
mod fuzzing;
mod given;
mod loader;
mod releases;
mod sources;
mod studies;

pub use commands::*;
pub use demo::unpack_demo;
pub use fuzzing::fuzz;
pub use given::GivenOptions;
pub use loader::Loader;
pub use releases::Baseline;
pub use sources::{InputEncoding, Judgments, Sources, StudyOptions};

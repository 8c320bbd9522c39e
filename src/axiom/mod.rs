//! Axioms: rules that look at a query and two documents and prefer one.
//!
//! An axiom is a file ([`Axiom`]) whose [`rule`] compares [`measure`]s. [`Candidates`] holds one query's
//! analysed documents. [`CompiledAxioms`] measures each of them once, and then judges pairs.

mod candidates;
mod catalog;
mod closeness;
mod compiled;
mod description;
mod example_check;
mod examples;
pub mod expression;
mod file;
pub mod measure;
mod procedure;
mod query;
pub mod rule;
#[cfg(test)]
mod tests;
mod verdict;

pub use candidates::{Candidates, Hit, Needs, QueryMatch, STAND_IN};
pub use catalog::{Catalog, Selection};
pub use closeness::{Form, Margin};
pub use compiled::{CompiledAxioms, Measured, Pair};
pub use description::Description;
pub use file::{Axiom, Level};
pub use procedure::Terms;
pub use query::{Query, QueryTerm};
pub use verdict::Verdict;

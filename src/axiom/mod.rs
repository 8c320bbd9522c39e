//! Axioms: rules that look at a query and two documents and prefer one.
//!
//! An axiom is a file ([`Axiom`]) whose [`rule`] compares [`measure`]s. A [`Pool`] holds one query's
//! analysed documents, and a [`Panel`] of axioms measures each of them once and then judges pairs.

mod catalog;
mod closeness;
mod description;
pub mod examples;
pub mod expression;
mod file;
pub mod measure;
mod panel;
mod pool;
mod procedure;
pub mod rule;
#[cfg(test)]
mod tests;
mod verdict;

pub use catalog::{Catalog, Selection};
pub use closeness::{Form, Margin};
pub use description::Description;
pub use file::{Axiom, Level};
pub use panel::{Measured, Pair, Panel};
pub use pool::{Hit, Needs, Pool, Profile, Query, QueryTerm, STAND_IN};
pub use procedure::Terms;
pub use verdict::Verdict;

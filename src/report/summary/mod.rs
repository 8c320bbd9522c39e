//! The few sentences that answer each question. They are made from a result, and nothing reads them back.

pub mod comparison;
pub mod diagnosis;
pub mod explanation;
pub mod features;
pub mod fit;
pub mod gate;
pub mod inside;
pub mod probe;
pub mod words;

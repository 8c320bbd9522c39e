//! Effectiveness measures, and floors under any measured value.

mod effectiveness;
mod floor;

pub use effectiveness::Metric;
pub use floor::Floor;

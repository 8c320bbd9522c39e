//! Drives the real binary. Tests marked `ignore` need the shared data or a download; `.ci/run` runs them.

mod axioms;
mod check;
mod faults;
mod harness;
mod index;
mod inputs;
mod real_data;
mod settings;

//! Drives the real binary. Tests marked `ignore` need the shared data or a download; `.ci/run` runs them.

mod answers;
mod axioms;
mod catalogue;
mod check;
mod claims;
mod cluster;
mod compare;
mod datasets;
mod explain;
mod explain_fields;
mod faults;
mod harness;
mod index;
mod inputs;
#[cfg(feature = "models")]
mod inside;
mod judge;
mod ladder;
mod leaks;
mod learning_to_rank;
mod limits;
mod logs;
mod manual;
mod measures;
mod misreads;
mod mock;
#[cfg(feature = "models")]
mod models;
mod own_axioms;
mod rankers;
mod real_cluster;
mod real_data;
mod releases;
mod reports;
mod services;
mod settings;
mod several_runs;
mod shared_tasks;
mod snapshots;
mod stored;
mod surveys;
mod trees;
mod vectors;

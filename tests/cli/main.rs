//! Drives the real binary. Tests marked `ignore` need the shared data or a download; `.ci/run` runs them.

mod axioms;
mod check;
mod claims;
mod cluster;
mod datasets;
mod explain;
mod faults;
mod harness;
mod index;
mod inputs;
mod leaks;
mod limits;
mod manual;
mod misreads;
mod mock;
mod own_axioms;
mod rankers;
mod real_cluster;
mod real_data;
mod settings;
mod snapshots;
mod stored;

//! The native part of the Python package. It converts values and calls the library.

mod call;
mod commands;
mod errors;
mod frames;
mod keywords;
mod results;
mod table;
mod worker;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `exir` command, and returns its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| exir::cli::main(arguments))
}

/// Stops every ranker program, and removes unfinished files.
#[pyfunction]
fn shut_down() {
    exir::shut_down(|| ());
}

/// As in the command, where the system's allocator takes a tenth of the time of a short job.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _exir {
    #[pymodule_export]
    use super::call::call;
    #[pymodule_export]
    use super::results::{Collection, Dataset, Report};
    #[pymodule_export]
    use super::table::Table;
    #[pymodule_export]
    use super::{main, shut_down};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

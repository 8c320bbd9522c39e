//! Uses the library as a program would, from values and without the command line.

mod architecture;
mod columns;
mod effectiveness;
mod errors;
mod values;

use std::path::{Path, PathBuf};

use exir::{Loader, Run, Sources, Study, StudyOptions};

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A study of the demo's files, and its BM25 run.
fn demo() -> (Study, Run) {
    let mut loader = Loader::new(Sources { collection: Some(project("data/demo")), ..Sources::default() });
    let run = loader.run(&project("data/demo/runs/bm25.trec")).unwrap();
    (loader.study(&StudyOptions::default(), std::slice::from_ref(&run)).unwrap(), run)
}

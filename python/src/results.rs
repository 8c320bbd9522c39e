//! Values that stay on the Rust side between calls.

use std::path::PathBuf;
use std::sync::Arc;

use exir::{Format, Loader, Spelling, TextStyle};
use pyo3::prelude::*;
use serde::Deserialize;

use crate::errors::{raised, usage};
use crate::table::Table;

/// What a command makes.
#[derive(IntoPyObject)]
pub enum Output {
    Report(Report),
    Table(Table),
    Collection(Collection),
    Dataset(Dataset),
    Text(String),
}

/// Fails if writing here would replace something that the result was made from.
fn check_output(loader: &Loader, path: &std::path::Path) -> exir::Result<()> {
    loader.clone().will_write(path)
}

#[pyclass(frozen, module = "exir._exir")]
pub struct Report {
    pub report: Box<dyn exir::Report + Send + Sync>,
    pub loader: Loader,
}

#[pymethods]
impl Report {
    fn render(&self, py: Python, format: &str, details: bool) -> PyResult<String> {
        let format = Format::deserialize(serde_json::Value::from(format));
        let format = format.map_err(|error| raised(usage(format!("`format` is wrong: {error}"))))?;
        let style = TextStyle { details, spelling: Spelling::Keywords, ..TextStyle::default() };
        py.detach(|| self.report.render(format, style)).map_err(raised)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| check_output(&self.loader, &path).and_then(|()| self.report.save(&path))).map_err(raised)
    }
}

#[pyclass(frozen, module = "exir._exir")]
#[derive(Clone)]
pub struct Collection {
    pub collection: exir::Collection,
    /// It knows the collection's folder and files.
    pub loader: Loader,
}

#[pymethods]
impl Collection {
    fn __len__(&self) -> usize {
        self.collection.size() as usize
    }
}

#[pyclass(frozen, module = "exir._exir")]
#[derive(Clone)]
pub struct Dataset {
    pub dataset: Arc<exir::Dataset>,
    pub loader: Loader,
}

#[pymethods]
impl Dataset {
    fn __len__(&self) -> usize {
        self.dataset.instances().len()
    }

    /// The dataset as it is stored.
    fn json_lines(&self, py: Python) -> PyResult<Vec<u8>> {
        let mut lines = Vec::new();
        py.detach(|| self.dataset.write(&mut lines)).map_err(raised)?;
        Ok(lines)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| check_output(&self.loader, &path).and_then(|()| self.dataset.save(&path))).map_err(raised)
    }
}

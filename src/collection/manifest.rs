//! The file that says what an index is. It is written last, so it also says the build finished.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::text::Analyser;

/// Covers the Tantivy schema and what the analyser's code does with a word.
pub const FORMAT: u32 = 1;
const NAME: &str = "exir-index.json";

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub documents: u64,
    pub tokens: u64,
    pub fingerprint: String,
    pub fields: BTreeSet<String>,
    pub analyser: Analyser,
}

impl Manifest {
    pub fn exists(folder: &Path) -> bool {
        folder.join(NAME).is_file()
    }

    pub fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let rebuild = |cause: String| Error::new(cause).advise("Build it with `exir index`.").in_file(folder);
        let text = fs::read_to_string(folder.join(NAME)).map_err(|_| match folder.exists() {
            true => rebuild(format!("this is not a finished exir index: it has no {NAME}")),
            false => rebuild("there is no index here".to_owned()),
        })?;
        let damaged = |error| rebuild(format!("{NAME} is damaged: {error}"));
        let Version { format } = serde_json::from_str(&text).map_err(damaged)?;
        if format != FORMAT {
            return Err(Error::new(format!("the index has format {format}, and this exir reads format {FORMAT}"))
                .advise("Upgrade exir, or build the index again.")
                .in_file(folder));
        }
        serde_json::from_str(&text).map_err(damaged)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let mut file = fs::File::create(folder.join(NAME))?;
        file.write_all(&serde_json::to_vec_pretty(self).map_err(std::io::Error::from)?)?;
        Ok(file.sync_all()?)
    }
}

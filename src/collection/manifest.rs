//! The file that says what an index is. It is written last, so it also says the build finished.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::data::Fingerprint;
use crate::error::{Error, Result};
use crate::io::DocumentFields;
use crate::text::Analyser;

/// Covers the Tantivy schema and what the analyser's code does with a word. Format 1 has no checksum
/// and no `built_from`, and its analyser keeps variant letters apart.
pub const FORMAT: u32 = 2;
const NAME: &str = "exir-index.json";
const CHECKSUM: &str = "checksum";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub documents: u64,
    pub tokens: u64,
    pub fingerprint: String,
    pub fields: BTreeSet<String>,
    pub analyser: Analyser,
    pub built_from: Option<BuiltFrom>,
    /// The checksum of its sample of terms, if it stores one.
    pub term_sample: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BuiltFrom {
    /// The documents' file or folder, so that no output replaces it. `None` for a pipe.
    pub path: Option<PathBuf>,
    pub fields: DocumentFields,
}

impl Manifest {
    pub fn exists(folder: &Path) -> bool {
        folder.join(NAME).is_file()
    }

    pub fn read(folder: &Path) -> Result<Self> {
        check_access(folder)?;
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let rebuild = |cause: String| Error::input(cause).advise("Build it with `exir index`.").in_file(folder);
        let bytes = fs::read(folder.join(NAME)).map_err(|_| match folder.exists() {
            true => rebuild(format!("this is not a finished exir index: it has no {NAME}")),
            false => rebuild("there is no index here".to_owned()),
        })?;
        let damaged = |error| rebuild(format!("{NAME} is damaged: {error}"));
        let Version { format } = serde_json::from_slice(&bytes).map_err(damaged)?;
        if !(1..=FORMAT).contains(&format) {
            return Err(Error::input(format!(
                "the index has format {format}, and this exir reads formats 1 to {FORMAT}"
            ))
            .advise("Upgrade exir, or build the index again.")
            .in_file(folder));
        }
        let mut stored: serde_json::Map<String, Value> = serde_json::from_slice(&bytes).map_err(damaged)?;
        let (stated, stored) = (stored.shift_remove(CHECKSUM), Value::Object(stored));
        if (format > 1 || stated.is_some()) && stated != Some(checksum(&stored, folder).into()) {
            return Err(rebuild(format!("the index is damaged: {NAME} or meta.json does not match its checksum")));
        }
        serde_json::from_value(stored).map_err(damaged)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let mut stored = serde_json::to_value(self).map_err(std::io::Error::from)?;
        stored[CHECKSUM] = checksum(&stored, folder).into();
        let mut file = fs::File::create(folder.join(NAME))?;
        file.write_all(format!("{stored:#}").as_bytes())?;
        // Tantivy makes these readable by their owner alone, whatever the umask.
        let usual = file.metadata()?.permissions();
        ["meta.json", ".managed.json"]
            .iter()
            .try_for_each(|name| fs::set_permissions(folder.join(name), usual.clone()))?;
        Ok(file.sync_all()?)
    }
}

/// Fails if this user may not read one of the index's files, which would otherwise look like damage.
fn check_access(folder: &Path) -> Result<()> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_denied = |path: &PathBuf| {
        path.extension().is_none_or(|ending| ending != "lock")
            && fs::File::open(path).is_err_and(|error| error.kind() == std::io::ErrorKind::PermissionDenied)
    };
    match [folder.to_owned()].into_iter().chain(files).filter(is_denied).min() {
        Some(path) => Err(Error::io("you may not read this")
            .advise("Have its owner run `chmod -R a+rX` on the index.")
            .in_file(&path)),
        None => Ok(()),
    }
}

/// Covers the two files that Tantivy's own checksums do not.
fn checksum(manifest: &Value, folder: &Path) -> String {
    let mut checksum = Fingerprint::default();
    checksum.add(&[manifest.to_string().as_bytes(), &fs::read(folder.join("meta.json")).unwrap_or_default()]);
    checksum.to_string()
}

//! Temporary files and folders that are removed when dropped, and on Ctrl-C too.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};

static LIVE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn live() -> MutexGuard<'static, Vec<PathBuf>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A folder for work in progress.
#[derive(Debug)]
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    /// A hidden folder beside `target`, so that what is built in it can be renamed into place.
    pub fn beside(target: &Path) -> Result<Self> {
        let parent = target.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Self::inside(parent).map_err(|error| {
            Error::io(format!("cannot write there: {}", error.kind()))
                .advise("Check that the folder exists and is writable.")
                .in_file(target)
        })
    }

    /// A folder in the system's place for temporary files.
    pub fn temporary() -> Result<Self> {
        let parent = std::env::temp_dir();
        Self::inside(&parent)
            .map_err(|error| Error::from(error).advise("Set TMPDIR to a writable folder.").in_file(&parent))
    }

    fn inside(parent: &Path) -> std::io::Result<Self> {
        let mut live = live();
        let folder = tempfile::Builder::new().prefix(".exir-partial-").tempdir_in(parent)?;
        live.push(folder.path().to_owned());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        live().retain(|path| path != self.0.path());
    }
}

/// Runs a step that an interruption must not cut in two.
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    let _live = live();
    step()
}

/// Removes every scratch folder, then calls `exit` before another can be made.
pub fn abandon(exit: impl FnOnce()) {
    let live = live();
    for path in live.iter() {
        // Other threads may still be adding files.
        let _ = (0..5).find(|_| std::fs::remove_dir_all(path).is_ok());
    }
    exit();
}

/// A folder in the user's cache, for what is costly to make again and safe to delete.
pub fn cache(name: &str) -> Result<PathBuf> {
    let set = |variable: &str| std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let usual = || Some(set("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("exir"));
    let advice = "Set EXIR_CACHE to a writable folder.";
    let folder =
        set("EXIR_CACHE").or_else(usual).ok_or_else(|| Error::io("there is no home folder").advise(advice))?.join(name);
    std::fs::create_dir_all(&folder).map_err(|error| Error::from(error).advise(advice).in_file(&folder))?;
    Ok(folder)
}

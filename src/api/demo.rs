//! The small collection that is compiled in.

use std::fs;
use std::path::Path;

use include_dir::{Dir, File, include_dir};

use crate::error::{Error, Result};
use crate::io::output::write_file;

static DEMO: Dir = include_dir!("$CARGO_MANIFEST_DIR/data/demo");

fn files(folder: &'static Dir) -> Vec<&'static File<'static>> {
    folder.files().chain(folder.dirs().flat_map(files)).collect()
}

/// Writes the files of the demo collection that are not there yet. A different file under one of their names is never replaced.
pub fn unpack_demo(folder: &Path) -> Result<()> {
    let differs = |file: &&File| {
        fs::read(folder.join(file.path()))
            .map_or_else(|_| folder.join(file.path()).exists(), |bytes| bytes != file.contents())
    };
    // An earlier version's folder has another README, and still serves.
    let is_data = |file: &&File| file.path() != Path::new("README.md");
    if let Some(file) = files(&DEMO).into_iter().filter(is_data).find(differs) {
        return Err(Error::usage("this is not the demo's file of that name, so it is not replaced")
            .advise("Name another folder, as in `exir demo fresh`.")
            .in_file(&folder.join(file.path())));
    }
    for file in files(&DEMO) {
        let path = folder.join(file.path());
        if !path.exists() {
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .map_err(|error| Error::from(error).advise("Name a folder that you can write to.").in_file(folder))?;
            write_file(&path, |out| Ok(out.write_all(file.contents())?))?;
        }
    }
    Ok(())
}

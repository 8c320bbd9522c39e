//! `exir demo`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use include_dir::{Dir, File, include_dir};

use super::invocation::shell;
use super::{Context, Outcome, output};
use crate::error::{Error, Result};
use crate::io::output::write_file;
use crate::report::terminal::plain;

static DEMO: Dir = include_dir!("$CARGO_MANIFEST_DIR/data/demo");

/// Unpack a small collection and diagnose a neural ranker on it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir demo")]
pub struct Args {
    /// The folder to unpack it in
    #[arg(default_value = "exir-demo")]
    dir: PathBuf,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    unpack(&args.dir)?;
    let joined = |option: &str, path: &Path| [option.as_ref(), path.as_os_str()].into_iter().collect::<OsString>();
    let main_job = [
        "exir".into(),
        "axioms".into(),
        joined("--collection=", &args.dir),
        joined("--run=", &args.dir.join("runs/minilm.trec")),
        "--qrels".into(),
    ];
    super::run_plain(main_job.into(), context)?;
    output::stream(None, context, |out| {
        writeln!(out, "\nThat was `exir axioms --run runs/minilm.trec --qrels`, on model-written passages with")?;
        writeln!(out, "model-labelled judgments. Try next:\n")?;
        writeln!(out, "    cd {}", plain(&shell(&args.dir.to_string_lossy())))?;
        Ok(writeln!(out, "    exir check --baseline runs/bm25.trec --run runs/bm25-no-stemmer.trec")?)
    })?;
    Ok(Outcome::Done)
}

fn files(folder: &'static Dir) -> Vec<&'static File<'static>> {
    folder.files().chain(folder.dirs().flat_map(files)).collect()
}

/// Writes the files that are not there yet. A different file under one of their names is never replaced.
fn unpack(folder: &Path) -> Result<()> {
    let differs = |file: &&File| {
        fs::read(folder.join(file.path()))
            .map_or_else(|_| folder.join(file.path()).exists(), |bytes| bytes != file.contents())
    };
    if let Some(file) = files(&DEMO).into_iter().find(differs) {
        return Err(Error::new("this is not the demo's file of that name, so it is not replaced")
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

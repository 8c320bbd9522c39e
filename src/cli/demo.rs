//! `exir demo`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::invocation::shell;
use super::{Context, Outcome, output};
use crate::error::Result;
use crate::report::terminal::plain;

/// Unpack a small collection and diagnose a neural ranker on it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir demo")]
pub struct Args {
    /// The folder to unpack it in
    #[arg(default_value = "exir-demo")]
    dir: PathBuf,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    crate::unpack_demo(&args.dir)?;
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
        writeln!(out, "    exir explain --run runs/bm25.trec --query 22")?;
        Ok(writeln!(out, "    exir check --baseline runs/minilm.trec --run releases/reindexed.trec")?)
    })?;
    Ok(Outcome::Done)
}

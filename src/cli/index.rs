//! `exir index`.

use std::path::PathBuf;

use super::invocation::shell;
use super::options::Documents;
use super::{Context, Outcome, output};
use crate::error::Result;
use crate::report::terminal::plain;

/// Build an index to reuse, for a collection too large to index each time
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir index --docs collection.tsv --index marco.index")]
pub struct Args {
    /// The folder to build it in
    #[arg(long, value_name = "DIR", visible_alias = "output", default_value = "exir.index")]
    index: PathBuf,

    #[command(flatten)]
    documents: Documents,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = context.loader(args.documents.sources(), Some(&args.index))?;
    let report = crate::index(&loader.documents()?, &args.index, &loader.sources.index_options, &*loader.progress)?;
    output::stream(None, context, |out| {
        writeln!(out, "{}", report.summary)?;
        Ok(writeln!(out, "Use it with --index {}", plain(&shell(&args.index.to_string_lossy())))?)
    })?;
    Ok(Outcome::Done)
}

//! `exir index`.

use std::path::PathBuf;

use super::inputs::Loader;
use super::invocation::shell;
use super::options::Documents;
use super::{Context, Outcome, output};
use crate::collection::{Index, Source};
use crate::error::Result;
use crate::report::terminal::plain;
use crate::report::wording::counted;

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
    let documents = Loader::new(context, std::slice::from_ref(&args.index))?.documents(&args.documents)?;
    let index = Index::create(&documents, &args.index, &args.documents.index_options(), context.console)?;
    let summary = index.summary();
    output::stream(None, context, |out| {
        writeln!(
            out,
            "Indexed {} with {} ({}).",
            counted(summary.documents, "document"),
            counted(summary.tokens, "token"),
            summary.analysis
        )?;
        Ok(writeln!(out, "Use it with --index {}", plain(&shell(&args.index.to_string_lossy())))?)
    })?;
    Ok(Outcome::Done)
}

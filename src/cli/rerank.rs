//! `exir rerank`.

use std::path::PathBuf;

use super::inputs::Loader;
use super::options::{Judging, Sources, count};
use super::output::RunOutput;
use super::{Context, Outcome};
use crate::error::Result;
use crate::progress::Progress;
use crate::report::left_out;
use crate::report::wording::{counted, with_t_test};
use crate::rerank::{Effect, Preference, rerank};
use crate::{Entry, QueryId};

/// Re-rank a run by axioms, or by a model of the judgments fitted to their verdicts
///
/// Several axioms are summed; for anything else, write an expression such as 'cascade(all(M-AND, TFC1),
/// ORIG)'. ORIG is the run itself. With --qrels, nDCG@10 is reported before and after.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  exir rerank --run run.trec --axioms '2*ORIG + M-AND + PROX1 + PROX2' --output new.trec"
)]
pub struct Args {
    /// The run to re-rank
    #[arg(long)]
    run: PathBuf,

    #[command(flatten)]
    judging: Judging,

    /// Learn the preference from the judgments, always on other queries than the one re-ranked
    #[arg(long, requires = "qrels")]
    learn: bool,

    /// Documents per query to re-rank; the rest keep their places
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = count::<2, 1000>)]
    depth: usize,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    output: RunOutput,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = Loader::new(context, args.output.files()?)?;
    let run = loader.run(&args.run, &args.sources)?;
    let mut inputs = loader.inputs(&args.sources, &args.judging, &[&run], "default,ORIG")?;
    inputs.other_runs.insert(0, run.clone());
    let preference = if args.learn { Preference::Learned } else { Preference::Axioms };
    let reranked = rerank(&inputs.study(&args.sources, &args.judging, context), &run, args.depth, preference)?;
    args.output.write(&reranked.run, context)?;
    let kept = |(query, entries): (&QueryId, &Vec<Entry>)| {
        entries.iter().map(|entry| &entry.doc).eq(run.top(query, usize::MAX).iter().map(|entry| &entry.doc))
    };
    if reranked.run.rankings.iter().all(kept) {
        context.console.notice("No document moved: the axioms left every ranking as it was.");
    }
    left_out(&reranked.skipped)
        .into_iter()
        .chain(crate::pairs::Unavailable::notes(&reranked.unavailable))
        .for_each(|note| context.console.notice(&note));
    if let Some(Effect { before, after, ceiling, p, queries }) = reranked.effect {
        let queries = counted(queries, "query");
        context.console.notice(&format!(
            "nDCG@10 went from {before:.4} to {after:.4}{} on {queries}; sorting by grade would reach {ceiling:.4}.",
            with_t_test(p)
        ));
    }
    Ok(Outcome::Done)
}

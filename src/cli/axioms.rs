//! `exir axioms`.

use std::path::PathBuf;

use super::options::{Relevance, SourceArgs, StudyArgs, choice, count};
use super::output::Output;
use super::{Context, Outcome};
use crate::error::Result;
use crate::pairs::Ties;
use crate::report::Format;
use crate::report::saving::REPORT_ENDINGS;
use crate::{DiagnosisOptions, Protocol};

/// Which axioms does a ranker follow, and how much of its order do they explain?
#[derive(clap::Args)]
#[command(after_help = "Example, in a folder that holds the collection:\n  exir axioms --run run.trec --qrels")]
pub struct Args {
    /// The run to diagnose; give several, or a folder, to compare them
    ///
    /// With none, the axioms are held against the judgments in --qrels.
    #[arg(long, num_args = 1..)]
    run: Vec<PathBuf>,

    /// A model, as trees:FILE, whose order of the --features to diagnose
    #[arg(long, value_name = "SPEC", hide_short_help = true)]
    ranker: Option<String>,

    #[command(flatten)]
    study: StudyArgs,

    /// Documents per query
    #[arg(long, value_name = "N", default_value_t = DiagnosisOptions::default().depth, value_parser = count(DiagnosisOptions::DEPTHS))]
    depth: usize,

    /// Another ranker, such as hf:MODEL, to show how much it explains beyond the words
    #[arg(long, value_name = "SPEC", hide_short_help = true)]
    reference: Option<String>,

    /// Break the figures down by fields of the topics, or by length, question or all automatic `classes`
    #[arg(long, value_name = "FIELDS", value_delimiter = ',', hide_short_help = true)]
    group_by: Vec<String>,

    /// With several runs, keep to the documents that all of them rank
    #[arg(long, hide_short_help = true)]
    common_candidates: bool,

    /// Test on unseen queries, on unseen documents, or as Völske et al. did
    #[arg(long, default_value = "held-out", value_parser = choice::<Protocol>(&["held-out", "disjoint", "paper"]), hide_short_help = true)]
    protocol: Protocol,

    /// Leave out pairs with tied scores, or label them by rank as the paper did
    #[arg(long, default_value = "drop", value_parser = choice::<Ties>(&["drop", "keep"]), hide_short_help = true)]
    ties: Ties,

    /// Also refit without each axiom and family, and report the fidelity lost
    #[arg(long, hide_short_help = true)]
    drop_importance: bool,

    #[command(flatten)]
    relevance: Relevance,

    #[command(flatten)]
    sources: SourceArgs,

    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = context.loader(args.sources.sources(), args.output.files(REPORT_ENDINGS)?)?;
    let reference = loader.rankers(args.reference.as_slice(), false)?.pop();
    let ranker = loader.rankers(args.ranker.as_slice(), false)?.pop();
    let (runs, mut study) = (loader.runs(&args.run)?, args.study.options(&mut loader)?);
    let runs = loader.runs_to_diagnose(runs, ranker, &mut study)?;
    let study = context.study(&mut loader, &study, &runs)?;
    if runs.is_empty() {
        return args.output.report(&crate::judged_axioms(&study)?, context).map(|()| Outcome::Done);
    }
    let options = DiagnosisOptions {
        reference,
        group_by: args.group_by.clone(),
        common_candidates: args.common_candidates,
        depth: args.depth,
        protocol: args.protocol,
        ties: args.ties,
        relevance_level: args.relevance.relevance_level,
        drop_importance: args.drop_importance,
        examples: args.output.formats().any(|format| matches!(format, Format::Json | Format::Html)),
    };
    args.output.report(&crate::diagnose(&study, &runs, &options)?, context)?;
    Ok(Outcome::Done)
}

//! `exir check`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::inputs::{Loader, rename_clashes};
use super::options::{Judging, Relevance, Sources, choice, count, floor, share};
use super::output::{GATE_ENDINGS, GATE_FORMATS, Output};
use super::{Context, Outcome};
use crate::axiom::{Catalog, Level};
use crate::data::same_name;
use crate::error::{Error, Result, quote};
use crate::gate::Check;
use crate::report::Format;
use crate::{Metric, Policy, check};

/// Did this release break something, and what? Needs no relevance judgments
///
/// Exits 0 if the run passes, 1 if it fails, and 2 if there is too little evidence to tell.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir check --baseline production.trec --run candidate.trec")]
#[command(mut_arg("format", |arg| arg.value_parser(choice::<Format>(GATE_FORMATS))))]
pub struct Args {
    /// The run of the ranker in production
    #[arg(long, value_name = "RUN")]
    baseline: Option<PathBuf>,

    /// The run of the release to check
    #[arg(long)]
    run: PathBuf,

    #[command(flatten)]
    judging: Judging,

    /// Documents per query; the top 10 is tested as well
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = count::<2, 1000>, hide_short_help = true)]
    depth: usize,

    /// Axioms, families or checks that only warn
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Policy")]
    warn: Vec<String>,

    /// Axioms, families or checks to ignore
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Policy", hide_short_help = true)]
    allow: Vec<String>,

    /// Axioms, families or checks that fail the release
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Policy", hide_short_help = true)]
    deny: Vec<String>,

    /// Lowest acceptable agreement or measure, such as LNC1=0.9; needs no baseline
    #[arg(long, value_name = "NAME=VALUE", value_parser = floor, help_heading = "Policy")]
    floor: Vec<(String, f64)>,

    /// Smallest fall in agreement that counts
    #[arg(long, value_name = "X", default_value_t = 0.1, value_parser = share, help_heading = "Policy", hide_short_help = true)]
    min_effect: f64,

    /// Significance level
    #[arg(long, value_name = "X", default_value_t = 0.05, value_parser = share, help_heading = "Policy", hide_short_help = true)]
    alpha: f64,

    /// The measure to compare when there are judgments
    #[arg(long, value_name = "NAME", default_value = "nDCG@10", help_heading = "Policy", hide_short_help = true)]
    measure: Metric,

    #[command(flatten)]
    relevance: Relevance,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let mut loader = Loader::new(context, args.output.files(GATE_ENDINGS)?)?;
    if args.baseline.is_none() && !args.floor.is_empty() {
        let of_drift = ["warn", "allow", "deny", "min-effect", "alpha", "measure"];
        context.invocation.refuse(&of_drift, "without --baseline: a floor is met or it fails the run")?;
    }
    let paths: Vec<_> = args.baseline.iter().chain([&args.run]).cloned().collect();
    let mut runs = paths.iter().map(|path| loader.run(path, &args.sources)).collect::<Result<Vec<_>>>()?;
    rename_clashes(&mut runs, &paths);
    let mut inputs = loader.inputs(&args.sources, &args.judging, &runs.iter().collect::<Vec<_>>(), "classic,gate")?;
    let policy = policy(args, &inputs.catalog, context)?;
    // An axiom that the policy holds the run to is judged, listed or not.
    for name in policy.floors.keys().chain(&args.deny) {
        let named = inputs.catalog.axioms().iter().find(|axiom| same_name(&axiom.name, name));
        inputs.selection.axioms.extend(named.filter(|axiom| !inputs.selection.axioms.contains(axiom)).cloned());
    }
    let study = inputs.study(&args.sources, &args.judging, context);
    let mut gate = check(&study, args.baseline.as_ref().map(|_| &runs[0]), &runs[runs.len() - 1], &policy)?;
    gate.provenance.command = Some(context.invocation.command());
    args.output.gate(&gate, &gate.summary, context)?;
    Ok(if gate.passed { Outcome::Done } else { Outcome::Failed })
}

fn policy(args: &Args, catalog: &Catalog, context: &Context) -> Result<Policy> {
    let mut levels = BTreeMap::new();
    for (names, level) in [(&args.allow, Level::Allow), (&args.warn, Level::Warn), (&args.deny, Level::Deny)] {
        for name in names.iter().map(|name| name.trim()) {
            let valid = || catalog.names().chain(Check::ALL.map(Check::id));
            let known = valid().find(|known| same_name(known, name));
            let known = known.ok_or_else(|| {
                context.invocation.place(Error::unknown("axiom, family or check", name, valid()), name)
            })?;
            if levels.insert(known.to_owned(), level).is_some_and(|earlier| earlier != level) {
                return Err(context.invocation.place(
                    Error::new(format!("{} has two levels", quote(name))).advise("Keep it in one list."),
                    name,
                ));
            }
        }
    }
    let axioms = || catalog.axioms().iter().map(|axiom| &axiom.name[..]);
    if let Some((name, _)) = args
        .floor
        .iter()
        .find(|(name, _)| name.parse::<Metric>().is_err() && !axioms().any(|known| same_name(known, name)))
    {
        return Err(context
            .invocation
            .place(Error::unknown("axiom or measure", name, axioms().chain(["nDCG@10"])), name));
    }
    if args.alpha == 0.0 {
        return Err(Error::new("with --alpha 0 nothing could ever be significant").advise("Use a level such as 0.01."));
    }
    let (depth, alpha, min_effect, relevance_level) =
        (args.depth, args.alpha, args.min_effect, args.relevance.relevance_level);
    Ok(Policy {
        depth,
        alpha,
        min_effect,
        metric: args.measure,
        relevance_level,
        levels,
        floors: args.floor.iter().cloned().collect(),
    })
}

//! `exir catalog`.

use super::output::{self, Output};
use super::{Context, Outcome};
use crate::api::Sources;
use crate::error::Result;
use crate::report::catalog::Measures;
use crate::report::saving::REPORT_ENDINGS;
use crate::report::terminal::{inert, plain};

/// List the axioms, read about one, or test your own
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  exir catalog LNC1\n  exir catalog --test newer.toml")]
#[command(mut_arg("details", |arg| arg.hide(true)))]
pub struct Args {
    /// Axioms, families, sets or files to show in full
    #[arg(value_name = "AXIOM")]
    names: Vec<String>,

    /// Run their worked examples; exit 1 if one fails
    #[arg(long)]
    test: bool,

    /// List the measures that a rule can name
    #[arg(long, conflicts_with_all = ["names", "test"])]
    measures: bool,

    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args, context: &Context) -> Result<Outcome> {
    let axioms = context.loader(Sources::default(), args.output.files(REPORT_ENDINGS)?)?.axioms(&args.names, &[])?;
    if args.test {
        context.invocation.typed.check_example_test()?;
        let path = args.output.file(&[])?;
        let report = crate::test_examples(&axioms)?;
        output::stream(path, context, |out| {
            for failure in &report.failures {
                writeln!(out, "{}", inert(&plain(&failure.to_string())))?;
            }
            Ok(writeln!(out, "{}", report.summary)?)
        })?;
        return Ok(Outcome::of(report.failures.is_empty()));
    }
    if args.measures {
        args.output.report(&Measures::default(), context)?;
    } else {
        args.output.report(&crate::catalog(&axioms)?, context)?;
    }
    Ok(Outcome::Done)
}

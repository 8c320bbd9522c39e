//! `exir catalog`.

use super::inputs::Loader;
use super::output::{self, Output, REPORT_ENDINGS};
use super::{Context, Outcome};
use crate::axiom::{Catalog, Selection};
use crate::error::{Error, Result};
use crate::report::catalog::{Listing, Measures};
use crate::report::terminal::{inert, plain};
use crate::report::wording::counted;

/// List the axioms, read about one, or test your own
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  exir catalog LNC1\n  exir catalog --test newer.toml")]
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
    let mut loader = Loader::new(context, args.output.files(REPORT_ENDINGS)?)?;
    let mut catalog = Catalog::built_in()?;
    let selection = if args.names.is_empty() {
        Selection { axioms: catalog.axioms().to_vec(), files: Vec::new() }
    } else {
        catalog.select(&args.names)?
    };
    selection.files.iter().try_for_each(|file| loader.claim(file))?;
    if args.test {
        context.invocation.refuse(&["format"], "with --test, which prints text")?;
        output::named(&args.output.output, &[])?;
        return test(&selection, args, context);
    } else if args.measures {
        args.output.report(&Measures::default(), context)?;
    } else {
        args.output
            .report(&Listing::new(selection.axioms.iter().map(|axiom| &**axiom), !args.names.is_empty()), context)?;
    }
    Ok(Outcome::Done)
}

fn test(selection: &Selection, args: &Args, context: &Context) -> Result<Outcome> {
    let (mut examples, mut failures) = (0, Vec::new());
    for axiom in &selection.axioms {
        let place = axiom.origin.as_ref().map_or(&axiom.name, |(path, _)| path);
        if axiom.examples.is_empty() {
            return Err(Error::new("there are no examples to test")
                .advise("Add a list `examples` to the file.")
                .at(place));
        }
        examples += axiom.examples.len();
        failures.extend(
            axiom
                .examples
                .iter()
                .filter_map(|example| Some(example.check(axiom).err()?.at_line(place.as_ref(), example.line))),
        );
    }
    output::stream(args.output.output.as_deref(), context, |out| {
        failures.iter().try_for_each(|failure| writeln!(out, "{}", inert(&plain(&failure.to_string()))))?;
        let passed = examples - failures.len();
        Ok(writeln!(out, "{passed} of {} passed, in both forms and both orders.", counted(examples, "example"))?)
    })?;
    Ok(if failures.is_empty() { Outcome::Done } else { Outcome::Failed })
}

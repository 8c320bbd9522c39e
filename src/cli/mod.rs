//! The command line: resolves flags and `exir.toml` into settings, calls the library, and prints.

mod axioms;
mod catalog;
mod check;
mod compare;
mod config;
mod console;
mod dataset;
mod demo;
mod explain;
mod fit;
mod index;
mod invocation;
mod options;
mod output;
mod pairs;
mod probe;
mod rerank;
mod search;
mod shell;
mod trust;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{ArgAction, Parser, Subcommand};

use crate::api::{Loader, Sources, StudyOptions};
use crate::error::{Error, Result};
use crate::{Run, Study};
use console::Console;
use invocation::Invocation;

/// Explain why a ranker orders documents as it does, and catch the release that broke it.
#[derive(Parser)]
#[command(
    name = "exir",
    version,
    max_term_width = 100,
    disable_help_flag = true,
    after_help = "Start with:\n  exir demo"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Threads to use; results never depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = options::count(1..=1024), hide_short_help = true)]
    threads: Option<usize>,

    /// Settings file; only one named here may name a program, an address or an output [default: exir.toml here, or else in the collection's folder]
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true)]
    config: Option<PathBuf>,

    /// Print the options that most people need
    #[arg(short, long, global = true, action = ArgAction::HelpShort, display_order = 1000)]
    help: Option<bool>,

    /// Print every option
    #[arg(long, global = true, action = ArgAction::HelpLong, display_order = 1001)]
    help_all: Option<bool>,
}

#[derive(Subcommand)]
enum Command {
    Axioms(axioms::Args),
    Explain(explain::Args),
    Compare(compare::Args),
    Check(Box<check::Args>),
    Fit(fit::Args),
    Pairs(pairs::Args),
    Dataset(dataset::Args),
    Probe(probe::Args),
    Rerank(rerank::Args),
    Search(search::Args),
    Index(index::Args),
    Catalog(catalog::Args),
    Demo(demo::Args),
    Completions(shell::Completions),
    Man(shell::Manual),
}

/// How a command that ran to its end came out.
#[derive(PartialEq)]
enum Outcome {
    Done,
    /// A gate found a regression.
    Failed,
}

/// What every command works with.
struct Context<'a> {
    console: &'a Arc<Console>,
    invocation: &'a Invocation,
}

impl Context<'_> {
    /// A loader of these sources, for a command that writes here.
    fn loader(&self, sources: Sources, outputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Loader> {
        let mut loader = Loader::new(sources);
        (loader.given, loader.progress) = (self.invocation.typed.clone(), self.console.clone());
        for output in outputs.into_iter().filter(|output| output.as_ref() != Path::new("-")) {
            let output = output.as_ref();
            loader.will_write(output)?;
            for folder in &self.invocation.collections {
                loader.spare_collection(folder)?;
            }
            let named =
                self.invocation.collection_files.iter().filter(|file| output.is_file() && *file != Path::new("-"));
            for file in named.chain(self.invocation.file.as_ref().map(|(path, _)| path)) {
                loader.claim(file)?;
            }
        }
        Ok(loader)
    }

    /// A study of these runs, whose results record the command.
    fn study(&self, loader: &mut Loader, options: &StudyOptions, runs: &[Run]) -> Result<Study> {
        Ok(Study { command: Some(self.invocation.command()), ..loader.study(options, runs)? })
    }
}

impl Outcome {
    fn of(passed: bool) -> Self {
        if passed { Self::Done } else { Self::Failed }
    }
}

/// Runs the command line on these arguments, the program's name first. Returns its exit status: 0 done,
/// 1 a regression, 2 could not tell. It takes over Ctrl-C, and may end the process.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let console = Arc::new(Console::new());
    console.guard_exits();
    let mut invocation = Invocation { arguments: arguments.into_iter().collect(), ..Invocation::default() };
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&mut invocation, &console)));
    match outcome.unwrap_or_else(|_| Err(console::last_panic())) {
        Ok(Outcome::Done) => 0,
        Ok(Outcome::Failed) => 1,
        Err(error) => {
            let error = invocation.place(error);
            console.error(&invocation.without_secrets(&error.message().to_string()), error.advice());
            2
        }
    }
}

fn run(invocation: &mut Invocation, console: &Arc<Console>) -> Result<Outcome> {
    let cli = config::resolve(invocation)?;
    let threads = rayon::ThreadPoolBuilder::new().num_threads(cli.threads.unwrap_or(0)).build();
    let threads =
        threads.map_err(|error| Error::io(format!("cannot start threads: {error}")).advise("Lower --threads."))?;
    let context = Context { console, invocation };
    threads.install(|| dispatch(cli.command, &context))
}

/// Runs another command, without any settings file.
fn run_plain(arguments: Vec<OsString>, context: &Context) -> Result<Outcome> {
    dispatch(Cli::parse_from(arguments).command, context)
}

fn dispatch(command: Command, context: &Context) -> Result<Outcome> {
    match command {
        Command::Axioms(args) => axioms::run(&args, context),
        Command::Compare(args) => compare::run(&args, context),
        Command::Check(args) => check::run(&args, context),
        Command::Fit(args) => fit::run(&args, context),
        Command::Pairs(args) => pairs::run(&args, context),
        Command::Dataset(args) => dataset::run(&args, context),
        Command::Probe(args) => probe::run(&args, context),
        Command::Explain(args) => explain::run(&args, context),
        Command::Rerank(args) => rerank::run(&args, context),
        Command::Search(args) => search::run(&args, context),
        Command::Index(args) => index::run(&args, context),
        Command::Catalog(args) => catalog::run(&args, context),
        Command::Demo(args) => demo::run(&args, context),
        Command::Completions(args) => shell::completions(&args, context),
        Command::Man(_) => shell::manual(context),
    }
}

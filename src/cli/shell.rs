//! `exir completions` and `exir man`.

use std::io::Write;

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::{Cli, Context, Outcome, output};
use crate::error::Result;

/// Print completions for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir completions bash > ~/.local/share/bash-completion/completions/exir")]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

/// Print the man page
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exir man > ~/.local/share/man/man1/exir.1")]
pub struct Manual {}

pub fn completions(args: &Completions, context: &Context) -> Result<Outcome> {
    // Written to memory first, because the generator panics if its writer fails.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "exir", &mut script);
    output::stream(None, context, |out| Ok(out.write_all(&script)?))?;
    Ok(Outcome::Done)
}

pub fn manual(context: &Context) -> Result<Outcome> {
    let mut root = in_full(Cli::command()).disable_help_subcommand(true);
    root.build();
    output::stream(None, context, |out| {
        let page = Man::new(root.clone());
        page.render_title(out)?;
        page.render_name_section(out)?;
        page.render_synopsis_section(out)?;
        page.render_options_section(out)?;
        root.get_subcommands().try_for_each(|command| section(command, out))
    })?;
    Ok(Outcome::Done)
}

/// The page's writer gives no text for an option that short help hides.
fn in_full(command: Command) -> Command {
    command.mut_args(|arg| arg.hide_short_help(false)).mut_subcommands(in_full)
}

/// A command and those under it, each as a section of the one page.
fn section(command: &Command, out: &mut dyn Write) -> Result<()> {
    let (page, mut text) = (Man::new(command.clone()), Vec::new());
    page.render_description_section(&mut text)?;
    page.render_synopsis_section(&mut text)?;
    page.render_options_section(&mut text)?;
    writeln!(out, ".SH \"{}\"", command.get_bin_name().unwrap_or_default().to_uppercase())?;
    out.write_all(String::from_utf8_lossy(&text).replace("\n.SH ", "\n.SS ").as_bytes())?;
    command.get_subcommands().try_for_each(|command| section(command, out))
}

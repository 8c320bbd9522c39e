//! Fills in, from `exir.toml`, the options that the command line leaves out.
//!
//! A key is an option's long name, so the file can hold any option and no list of keys is kept.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::Resettable;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, CommandFactory, Id, Parser, ValueHint};
use toml::de::{DeTable, DeValue};
use toml::{Spanned, Value};

use super::Cli;
use crate::error::{Error, Result, quote};
use crate::formats::source::Lines;
use crate::formats::toml_file;
use crate::http;

const NAME: &str = "exir.toml";
/// Options that make up a policy. The command line overrules their items one by one, so that
/// accepting one change does not drop the rest of the file's policy.
const POLICY: [&[&str]; 2] = [&["allow", "warn", "deny"], &["floor"]];
/// Options that change where or how a result is written, and not the result.
const INCIDENTAL: &[&str] = &["--threads", "--output", "--format"];

/// The command as it was finally understood.
pub struct Invocation {
    /// With the file's options added.
    arguments: Vec<OsString>,
    /// The settings file and its text.
    pub file: Option<(PathBuf, String)>,
}

impl Invocation {
    /// A command that gives the same result, ready for a shell.
    pub fn command(&self) -> String {
        let mut words = vec!["exir".to_owned()];
        let mut arguments = self.arguments.iter().skip(1).map(|argument| argument.to_string_lossy());
        while let Some(argument) = arguments.next() {
            match argument.split_once('=') {
                _ if INCIDENTAL.contains(&&*argument) => drop(arguments.next()),
                Some((option, _)) if INCIDENTAL.contains(&option) => {}
                Some((option, value)) if option.starts_with("--") => words.push(format!("{option}={}", shell(value))),
                _ => words.push(shell(&argument)),
            }
        }
        words.join(" ")
    }

    /// Places an error on the line of the settings file that holds this word, if one does.
    pub fn place(&self, error: Error, word: &str) -> Error {
        let holds = |line: &str| line.split(|c: char| "\"',[]= ".contains(c)).any(|other| other == word);
        match self.file.as_ref().and_then(|(path, text)| Some((path, text.lines().position(holds)?))) {
            Some((path, line)) => error.at_line(path, line as u64 + 1),
            None => error,
        }
    }
}

/// A word as a shell needs it. An address loses its query string, which can hold a key.
pub fn shell(word: &str) -> String {
    let word = if http::is_address(word) { http::shown(word) } else { word.to_owned() };
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}

/// Parses the command line and the settings file. Flags win.
pub fn resolve(mut arguments: Vec<OsString>) -> Result<(Cli, Invocation)> {
    let mut root = lenient(Cli::command());
    root.build();
    let matches =
        root.clone().try_get_matches_from(&arguments).unwrap_or_else(|_| Cli::command().get_matches_from(&arguments));
    let (mut command, mut given, mut section) = (&root, &matches, None);
    while let Some((name, inner)) = given.subcommand() {
        (command, given) = (command.find_subcommand(name).unwrap_or(command), inner);
        section.get_or_insert(name);
    }
    let mut file = None;
    if let Some(path) = locate(given).filter(|_| !matches!(section, Some("demo" | "completions" | "man"))) {
        let text = Lines::open(&path)?.into_text()?;
        let settings = Settings { path: &path, text: &text, root: &root };
        let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
        arguments.splice(end..end, settings.arguments(section.unwrap_or_default(), command, given)?);
        file = Some((path, text));
    }
    Ok((Cli::parse_from(&arguments), Invocation { arguments, file }))
}

/// The command with no option required, since the file may supply it.
fn lenient(command: Command) -> Command {
    command.mut_args(|arg| if arg.is_positional() { arg } else { arg.required(false) }).mut_subcommands(lenient)
}

fn locate(given: &ArgMatches) -> Option<PathBuf> {
    let path = |id| given.try_get_one::<PathBuf>(id).ok().flatten();
    let usual = [Some(PathBuf::from(NAME)), path("collection").map(|folder| folder.join(NAME))];
    path("config").cloned().or_else(|| usual.into_iter().flatten().find(|path| path.is_file()))
}

/// Every option of a command and of those under it.
fn options(command: &Command) -> Vec<&Arg> {
    let own = command
        .get_arguments()
        .filter(|arg| arg.get_long().is_some_and(|long| !["help", "version", "config"].contains(&long)));
    own.chain(command.get_subcommands().flat_map(options)).collect()
}

struct Settings<'a> {
    path: &'a Path,
    text: &'a str,
    root: &'a Command,
}

impl Settings<'_> {
    fn arguments(&self, section: &str, command: &Command, given: &ArgMatches) -> Result<Vec<OsString>> {
        let values: toml::Table = toml_file::parse(self.text, self.path)?;
        let keys = DeTable::parse(self.text).map(Spanned::into_inner).unwrap_or_default();
        let mut found = self.entries(&keys, &values, self.root)?;
        for (key, inner) in &keys {
            let name = &key.get_ref()[..];
            if let (DeValue::Table(keys), Some(Value::Table(values)), Some(owner)) =
                (inner.get_ref(), values.get(name), self.root.find_subcommand(name))
            {
                let entries = self.entries(keys, values, owner)?;
                found.extend(entries.into_iter().filter(|_| name == section));
            }
        }
        let is_given = |arg: &Arg| given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
        let clash = |a: &Arg, b: &Arg| command.get_arg_conflicts_with(a).contains(&b);
        let overruled = |arg: &Arg| {
            is_given(arg)
                || command.get_arguments().any(|other| is_given(other) && (clash(arg, other) || clash(other, arg)))
        };
        let mut arguments = Vec::new();
        for (arg, long) in command.get_arguments().filter_map(|arg| Some((arg, arg.get_long()?))) {
            let policy = POLICY.into_iter().find(|options| options.contains(&long));
            let Some((line, value)) = found.get(long).filter(|_| policy.is_some() || !overruled(arg)) else { continue };
            let on_the_line = policy.into_iter().flatten().filter_map(|option| given.get_raw(option)).flatten();
            let subject = |item: &str| item.split('=').next().unwrap_or_default().to_lowercase();
            let settled: Vec<_> = on_the_line.map(|item| subject(&item.to_string_lossy())).collect();
            let items: Vec<_> = match value {
                Value::Array(items) => items.clone(),
                Value::Table(floors) => floors.iter().map(|(name, floor)| format!("{name}={floor}").into()).collect(),
                _ => vec![(*value).clone()],
            };
            let open = items.iter().filter(|item| !item.as_str().is_some_and(|item| settled.contains(&subject(item))));
            arguments.extend(self.option(arg, open).map_err(|error| error.at_line(self.path, *line))?);
        }
        Ok(arguments)
    }

    /// The options in one table, with their lines. Each must be an option of `owner`.
    fn entries<'v>(
        &self,
        keys: &DeTable,
        values: &'v toml::Table,
        owner: &Command,
    ) -> Result<BTreeMap<String, (u64, &'v Value)>> {
        let known: Vec<_> = options(owner).into_iter().filter_map(Arg::get_long).collect();
        let is_root = owner.get_name() == self.root.get_name();
        let tables: Vec<_> = match is_root {
            true => owner.get_subcommands().map(Command::get_name).collect(),
            false => known.iter().copied().filter(|&option| option == "floor").collect(),
        };
        let mut entries = BTreeMap::new();
        for (key, value) in keys.keys().filter_map(|key| Some((key, values.get(&key.get_ref()[..])?))) {
            let (name, line) = (key.get_ref().replace('_', "-"), toml_file::line_of(self.text, key.span().start));
            let valid = if value.is_table() { &tables } else { &known };
            if !valid.contains(&&name[..]) {
                let kind = if value.is_table() { "table" } else { "key" };
                return Err(Error::unknown(kind, &name, valid.iter().copied()).at_line(self.path, line));
            }
            entries.extend((!is_root || !value.is_table()).then_some((name, (line, value))));
        }
        Ok(entries)
    }

    /// Values as the command line would give them.
    fn option<'v>(&self, arg: &Arg, values: impl Iterator<Item = &'v Value>) -> Result<Vec<OsString>> {
        let long = arg.get_long().unwrap_or_default();
        let mut arguments: Vec<OsString> = Vec::new();
        for value in values {
            let argument = match value {
                Value::Boolean(false) if arg.get_num_args().is_none_or(|count| count.min_values() == 0) => continue,
                Value::Boolean(true) => format!("--{long}"),
                Value::String(text) => format!("--{long}={}", self.relative(arg, text)),
                other => format!("--{long}={other}"),
            };
            arguments.push(argument.into());
        }
        let alone = Command::new("exir")
            .no_binary_name(true)
            .arg(arg.clone().conflicts_with(Resettable::<Id>::Reset).requires(Resettable::<Id>::Reset));
        alone.try_get_matches_from(&arguments).map_err(|error| {
            let message = error.render().to_string();
            let cause = message
                .split("\n\n")
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ")
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ");
            Error::new(format!("{}: {cause}", quote(long))).advise("Each key takes what the option of that name takes.")
        })?;
        Ok(arguments)
    }

    /// A path in the file is relative to the file.
    fn relative(&self, arg: &Arg, text: &str) -> String {
        let beside = self.path.parent().unwrap_or(Path::new("")).join(text);
        // Some options take a name or a path; those are paths only if the file is there.
        let is_path = arg.get_value_hint() == ValueHint::AnyPath && text != "-"
            || arg.get_value_hint() == ValueHint::Other && beside.exists();
        if is_path { beside.display().to_string() } else { text.to_owned() }
    }
}

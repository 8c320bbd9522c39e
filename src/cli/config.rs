//! Fills in, from `exir.toml`, the options that the command line leaves out.
//!
//! A key is an option's long name, so the file can hold any option and no list of keys is kept.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::Resettable;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, CommandFactory, Id, Parser, ValueHint};
use toml::de::{DeTable, DeValue};
use toml::{Spanned, Value};

use super::invocation::Invocation;
use super::{Cli, trust};
use crate::api::GivenOptions;
use crate::error::{Error, Result, quote};
use crate::io::source::Lines;
use crate::io::toml_file;

const NAME: &str = "exir.toml";
/// Options that make up a policy. The command line overrules their items one by one, so that
/// accepting one change does not drop the rest of the file's policy.
const POLICY: [&[&str]; 3] = [&["allow", "warn", "deny"], &["floor"], &["threshold"]];
/// Options that name the files of a collection.
const COLLECTION_FILES: [&str; 3] = ["docs", "topics", "qrels"];

/// Parses the command line, which `invocation` holds, and the settings file. Flags win.
pub fn resolve(invocation: &mut Invocation) -> Result<Cli> {
    let mut root = lenient(Cli::command());
    root.build();
    let Ok(matches) = root.clone().try_get_matches_from(&invocation.arguments) else { return parse(invocation) };
    let (mut command, mut given, mut section) = (&root, &matches, None);
    while let Some((name, inner)) = given.subcommand() {
        (command, given) = (command.find_subcommand(name).unwrap_or(command), inner);
        section.get_or_insert(name);
    }
    let typed = command.get_arguments().filter(|arg| is_typed(arg, given));
    invocation.typed = GivenOptions(typed.filter_map(Arg::get_long).map(String::from).collect());
    let paths = |option: &str| given.try_get_raw(option).into_iter().flatten().flatten().map(PathBuf::from);
    invocation.collection_files = COLLECTION_FILES.into_iter().chain(["ca_cert"]).flat_map(paths).collect();
    invocation.collections = paths("collection").collect();
    if let Some(path) = locate(given).filter(|_| !matches!(section, Some("demo" | "completions" | "man"))) {
        let text = Lines::open(&path)?.into_text()?;
        let named = given.try_get_one::<PathBuf>("config").is_ok_and(|path| path.is_some());
        let settings =
            Settings { path: &path, text: &text, named, root: &root, values: toml_file::parse(&text, &path)? };
        let arguments = &mut invocation.arguments;
        let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
        arguments.splice(end..end, settings.arguments(section.unwrap_or_default(), command, given)?);
        invocation.collection_files.extend(COLLECTION_FILES.into_iter().flat_map(|option| settings.paths(option)));
        invocation.collections.extend(settings.paths("collection"));
        invocation.file = Some((path, text));
    }
    parse(invocation)
}

/// Exits as clap does on a mistake or a call for help, unless its message would repeat a secret.
fn parse(invocation: &Invocation) -> Result<Cli> {
    Cli::try_parse_from(&invocation.arguments).map_err(|error| {
        let message = error.render().to_string();
        let shown = invocation.without_secrets(&message);
        if error.kind() == ErrorKind::UnknownArgument && invocation.names_a_program() {
            Error::usage(
                "an argument is no option of this command; it is not repeated here, since it may be the ranker's",
            )
            .advise(
                "Check the options' names, and put the whole program in quotes, as in --ranker='cmd:python ranker.py'.",
            )
        } else if shown != message {
            Error::usage(first_paragraph(&shown)).advise("See --help-all.")
        } else {
            error.exit()
        }
    })
}

/// The cause in one of clap's messages.
fn first_paragraph(message: &str) -> String {
    let paragraph = message.split("\n\n").next().unwrap_or_default();
    paragraph.trim_start_matches("error: ").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_typed(arg: &Arg, given: &ArgMatches) -> bool {
    given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine)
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
        .filter(|arg| arg.get_long().is_some_and(|long| !["help", "help-all", "version", "config"].contains(&long)));
    own.chain(command.get_subcommands().flat_map(options)).collect()
}

struct Settings<'a> {
    path: &'a Path,
    text: &'a str,
    values: toml::Table,
    /// The user named it with --config, and so trusts it.
    named: bool,
    root: &'a Command,
}

impl Settings<'_> {
    /// The paths that an option has, for any command.
    fn paths(&self, option: &str) -> Vec<PathBuf> {
        let tables = self.values.values().filter_map(Value::as_table).chain([&self.values]);
        tables
            .filter_map(|table| table.get(option)?.as_str())
            .map(|path| self.path.with_file_name("").join(path))
            .collect()
    }

    fn arguments(&self, section: &str, command: &Command, given: &ArgMatches) -> Result<Vec<OsString>> {
        let values = &self.values;
        let keys = DeTable::parse(self.text).map(Spanned::into_inner).unwrap_or_default();
        let mut found = self.entries(&keys, values, self.root)?;
        for (key, inner) in &keys {
            let name = &key.get_ref()[..];
            if let (DeValue::Table(keys), Some(Value::Table(values)), Some(owner)) =
                (inner.get_ref(), values.get(name), self.root.find_subcommand(name))
            {
                let entries = self.entries(keys, values, owner)?;
                found.extend(entries.into_iter().filter(|_| name == section));
            }
        }
        let is_given = |arg: &Arg| is_typed(arg, given);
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
            arguments.extend(self.option(section, arg, open).map_err(|error| error.at_line(self.path, *line))?);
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
            false => known.iter().copied().filter(|&option| ["floor", "threshold"].contains(&option)).collect(),
        };
        let mut entries = BTreeMap::new();
        for (key, value) in keys.keys().filter_map(|key| Some((key, values.get(&key.get_ref()[..])?))) {
            let (name, line) = (key.get_ref().replace('_', "-"), toml_file::line_of(self.text, key.span().start));
            let valid = if value.is_table() { &tables } else { &known };
            if !valid.contains(&&name[..]) {
                let kind = if value.is_table() { "table" } else { "key" };
                return Err(Error::unknown(kind, &name, valid.iter().copied()).at_line(self.path, line));
            }
            if !is_root || !value.is_table() {
                entries.insert(name, (line, value));
            }
        }
        Ok(entries)
    }

    /// Values as the command line would give them.
    fn option<'v>(&self, section: &str, arg: &Arg, values: impl Iterator<Item = &'v Value>) -> Result<Vec<OsString>> {
        let long = arg.get_long().unwrap_or_default();
        let mut arguments: Vec<OsString> = Vec::new();
        for value in values {
            let argument = match value {
                Value::Boolean(false) if arg.get_num_args().is_none_or(|count| count.min_values() == 0) => continue,
                Value::Boolean(true) => format!("--{long}"),
                Value::String(text) => format!("--{long}={}", self.relative(arg, text)),
                other => format!("--{long}={other}"),
            };
            if !self.named {
                trust::check_found(section, long, argument.split_once('=').map_or("", |(_, value)| value), self.path)?;
            }
            arguments.push(argument.into());
        }
        let alone = Command::new("exir")
            .no_binary_name(true)
            .arg(arg.clone().conflicts_with(Resettable::<Id>::Reset).requires(Resettable::<Id>::Reset));
        alone.try_get_matches_from(&arguments).map_err(|error| {
            let cause = first_paragraph(&error.render().to_string());
            Error::usage(format!("{}: {cause}", quote(long)))
                .advise("Each key takes what the option of that name takes.")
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

//! The command as it was finally understood, and as it may be shown.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::api::GivenOptions;
use crate::error::Error;
use crate::io::address;
use crate::ranker::RankerSpec;

/// Options that change where or how a result is written, and not the result.
const INCIDENTAL: &[&str] = &["--threads", "--output", "--format"];
/// The same, without a value.
const DETAILS: &str = "--details";

/// Options whose value is a ranker's spec.
const RANKERS: &[&str] = &["--ranker", "--writer", "--judge", "--baseline-ranker", "--reference"];

#[derive(Default)]
pub struct Invocation {
    /// With the file's options added.
    pub(super) arguments: Vec<OsString>,
    /// The long names of the options on the command line itself.
    pub(super) typed: GivenOptions,
    /// The settings file and its text.
    pub file: Option<(PathBuf, String)>,
    /// Files of the collection that the line or the file names, whether this command reads them or not.
    pub collection_files: Vec<PathBuf>,
    /// The folders that the line or the file names as the collection.
    pub collections: Vec<PathBuf>,
}

/// A word of the command, or an option with its value.
struct Word {
    option: Option<String>,
    joined: bool,
    value: String,
}

impl Word {
    /// The value without any secret.
    fn shown(&self) -> String {
        match self.option.as_deref() {
            Some(option) if RANKERS.contains(&option) => RankerSpec::shown(&self.value),
            _ if may_be_address(&self.value) && !PathBuf::from(&self.value).exists() => address::shown(&self.value),
            _ => self.value.clone(),
        }
    }
}

impl Invocation {
    fn words(&self) -> Vec<Word> {
        let (mut words, mut option) = (Vec::new(), None);
        for argument in self.arguments.iter().skip(1).map(|argument| argument.to_string_lossy().into_owned()) {
            let before = option.replace(argument.clone());
            words.push(match argument.split_once('=').filter(|_| argument.starts_with("--")) {
                Some((option, value)) => {
                    Word { option: Some(option.to_owned()), joined: true, value: value.to_owned() }
                }
                None => Word { option: before, joined: false, value: argument },
            });
        }
        words
    }

    /// A command that gives the same result, ready for a shell. `…` stands for what could be a secret.
    pub fn command(&self) -> String {
        let mut shown = vec!["exir".to_owned()];
        for word in self.words() {
            let option = word.option.as_deref().unwrap_or_default();
            if !INCIDENTAL.contains(&option) && !INCIDENTAL.contains(&&word.value[..]) && word.value != DETAILS {
                let value = shell(&word.shown());
                shown.push(if word.joined { format!("{option}={value}") } else { value });
            }
        }
        shown.join(" ")
    }

    /// The text with every argument that could hold a secret replaced, wherever it is repeated.
    pub fn without_secrets(&self, text: &str) -> String {
        let hidden = self.words().into_iter().filter(|word| may_be_address(&word.value));
        hidden.fold(text.to_owned(), |text, word| text.replace(&word.value, &word.shown()))
    }

    /// Whether a ranker is a program, whose arguments are stray words unless it is in quotes.
    pub fn names_a_program(&self) -> bool {
        self.words().iter().any(|word| {
            word.option.as_deref().is_some_and(|option| RANKERS.contains(&option)) && word.value.contains("cmd:")
        })
    }

    /// Places an error on the line of the settings file that holds its subject, if one does.
    pub fn place(&self, error: Error) -> Error {
        let Some(word) = error.subject() else { return error };
        let holds = |line: &str| line.split(|c: char| "\"',[]= ".contains(c)).any(|other| other == word);
        match self.file.as_ref().and_then(|(path, text)| Some((path, text.lines().position(holds)?))) {
            Some((path, line)) => error.at_line(path, line as u64 + 1),
            None => error,
        }
    }
}

/// A word as a shell needs it.
pub fn shell(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// Whether a text is, or was meant to be, an address: with any scheme, or as `user:password@host`.
fn may_be_address(text: &str) -> bool {
    text.contains("://") || text.rsplit_once('@').is_some_and(|(before, _)| before.contains(':'))
}

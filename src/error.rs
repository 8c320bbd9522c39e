//! The one error type: where it went wrong, why, and what to do next.

use std::fmt;
use std::path::Path;

/// The result of anything in exir that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, worded for the person who ran the command.
#[derive(Debug, Clone)]
pub struct Error {
    place: Option<String>,
    cause: String,
    advice: Option<String>,
}

impl Error {
    /// An error with this cause.
    pub fn new(cause: impl Into<String>) -> Self {
        Self { place: None, cause: cause.into(), advice: None }
    }

    /// Says what to do about it.
    #[must_use]
    pub fn advise(mut self, advice: impl Into<String>) -> Self {
        self.advice = Some(advice.into());
        self
    }

    /// Names the place, unless a more exact one is already known.
    #[must_use]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.place.get_or_insert_with(|| place.to_string());
        self
    }

    /// Names the file, unless a more exact place is already known.
    #[must_use]
    pub fn in_file(self, path: &Path) -> Self {
        self.at(path.display())
    }

    /// Names the file and line, unless a place is already known.
    #[must_use]
    pub fn at_line(self, path: &Path, line: u64) -> Self {
        self.at(format_args!("{}, line {line}", path.display()))
    }

    /// An unknown name, with the nearest valid one as advice.
    pub fn unknown<'a>(kind: &str, name: &str, valid: impl IntoIterator<Item = &'a str>) -> Self {
        let error = Self::new(format!("unknown {kind} {}", quote(name)));
        match nearest(name, valid) {
            Some(near) => error.advise(format!("Did you mean {}?", quote(near))),
            None => error,
        }
    }

    /// The place and the cause.
    pub fn message(&self) -> String {
        match &self.place {
            Some(place) => format!("{place}: {}", self.cause),
            None => self.cause.clone(),
        }
    }

    /// What to do next, if there is something to say.
    pub fn advice(&self) -> Option<&str> {
        self.advice.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message())?;
        self.advice.iter().try_for_each(|advice| write!(f, ". {advice}"))
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        // Readers hand our own errors through `io::Read`.
        error.downcast::<Self>().unwrap_or_else(|error| Self::new(error.to_string()))
    }
}

/// A user's text as a message shows it: quoted, and cut if long.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// The candidate with the fewest edits from `name`, ignoring case.
fn nearest<'a>(name: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.to_lowercase().chars().take(200).collect();
    valid.into_iter().min_by_key(|other| strsim::osa_distance(&name, &other.to_lowercase()))
}

//! The one error type: its kind, where it went wrong, why, and what to do next.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use crate::message::{Message, Spelling};

/// The result of anything in exir that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as far as a caller can act on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or a value is malformed, ambiguous or over a limit.
    Input,
    /// An option is missing, out of range, or does not fit the others.
    Usage,
    /// No axiom, field, query or document has that name.
    UnknownName,
    /// Inputs that are each sound do not belong together.
    Mismatch,
    /// There are too few queries or pairs to answer.
    TooLittleEvidence,
    /// Reading or writing failed.
    Io,
    /// A server could not be reached, refused, or answered in part.
    Server,
    /// A ranker failed, or its scores cannot be used.
    Ranker,
    /// [`Progress::is_cancelled`](crate::Progress::is_cancelled) stopped the work.
    Cancelled,
    /// A fault of exir's own.
    Internal,
}

/// A failure, worded for the user. Its [`source`](std::error::Error::source) is the error behind it, if any.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    place: Option<String>,
    cause: Message,
    advice: Option<Message>,
    subject: Option<String>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

macro_rules! of_kind {
    ($($name:ident: $kind:ident),*) => {$(
        pub(crate) fn $name(cause: impl Into<Message>) -> Self {
            Self::new(ErrorKind::$kind, cause)
        }
    )*};
}

impl Error {
    /// An error of this kind and cause.
    pub fn new(kind: ErrorKind, cause: impl Into<Message>) -> Self {
        Self(Box::new(Details { kind, place: None, cause: cause.into(), advice: None, subject: None, source: None }))
    }

    of_kind!(
        input: Input, usage: Usage, mismatch: Mismatch, too_little: TooLittleEvidence,
        io: Io, server: Server, ranker: Ranker, internal: Internal
    );

    /// An unknown name, with the nearest valid one as advice.
    pub fn unknown<'a>(what: &str, name: &str, valid: impl IntoIterator<Item = &'a str>) -> Self {
        let error = Self::new(ErrorKind::UnknownName, format!("unknown {what} {}", quote(name)));
        match nearest(name, valid) {
            Some(near) => error.advise(format!("Did you mean {}?", quote(near))),
            None => error,
        }
    }

    /// Says what to do about it.
    #[must_use]
    pub fn advise(mut self, advice: impl Into<Message>) -> Self {
        self.0.advice = Some(advice.into());
        self
    }

    /// Keeps the error behind this one, for a caller to take out again.
    #[must_use]
    pub fn caused_by(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Arc::new(source));
        self
    }

    /// Names the option's value that is at fault.
    #[must_use]
    pub(crate) fn about(mut self, subject: &str) -> Self {
        self.0.subject = Some(subject.to_owned());
        self
    }

    /// Names the place, unless a more exact one is already known.
    #[must_use]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.0.place.get_or_insert_with(|| place.to_string());
        self
    }

    /// A panic of exir's own, from what it was raised with.
    pub fn of_panic(panic: &(dyn std::any::Any + Send)) -> Self {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Self::internal(format!("exir failed through a fault of its own: {}", cause.unwrap_or("a panic")))
            .advise("Please report it, with what you ran.")
    }

    /// Adds to the cause which part of its place it is about.
    pub(crate) fn in_part(mut self, part: impl fmt::Display) -> Self {
        self.0.cause = std::mem::take(&mut self.0.cause).then(format!(", in {part}"));
        self
    }

    /// Names the file, unless a more exact place is already known.
    #[must_use]
    pub fn in_file(self, path: &Path) -> Self {
        self.at(path.display())
    }

    /// Names the file and line, unless a place is already known. Line 0 is none.
    #[must_use]
    pub fn at_line(self, path: &Path, line: u64) -> Self {
        if line == 0 { self.in_file(path) } else { self.at(format_args!("{}, line {line}", path.display())) }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The option's value that is at fault, so that a front end can say where the user wrote it.
    pub fn subject(&self) -> Option<&str> {
        self.0.subject.as_deref()
    }

    /// The place and the cause.
    pub fn message(&self) -> Message {
        match &self.0.place {
            Some(place) => Message::from(format!("{place}: ")).then(self.0.cause.clone()),
            None => self.0.cause.clone(),
        }
    }

    /// What to do next, if there is something to say.
    pub fn advice(&self) -> Option<&Message> {
        self.0.advice.as_ref()
    }

    /// The place, the cause and the advice, with options spelled so.
    pub fn spelled(&self, spelling: Spelling) -> String {
        match self.advice() {
            Some(advice) => self.message().then(". ").then(advice.clone()).spelled(spelling),
            None => self.message().spelled(spelling),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(Spelling::Flags))
    }
}

/// As readable as its display, since `main` and `unwrap` show this.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        // Readers hand our own errors through `io::Read`.
        error.downcast::<Self>().unwrap_or_else(|error| Self::io(error.to_string()).caused_by(error))
    }
}

/// Fails unless an option's value lies in its range.
pub fn check_range<T: PartialOrd + fmt::Display>(
    option: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<()> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::usage(Message::option(option).then(format!(" cannot be {value}"))).advise(format!(
        "Give a number from {} to {}.",
        range.start(),
        range.end()
    )))
}

/// Fails if an option's value is infinite or not a number.
pub fn check_finite(option: &'static str, value: f64) -> Result<()> {
    if value.is_finite() {
        return Ok(());
    }
    Err(Error::usage(Message::option(option).then(format!(" cannot be {value}")))
        .advise("Give a number such as 2 or 0.5."))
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

//! The library's errors as Python's exceptions.

use exir::{Error, ErrorKind, Spelling};
use pyo3::prelude::*;

/// The exception of the error's kind, with options spelled as keywords.
pub fn raised(error: Error) -> PyErr {
    let class = match error.kind() {
        ErrorKind::Input => "InputError",
        ErrorKind::Usage => "UsageError",
        ErrorKind::UnknownName => "UnknownNameError",
        ErrorKind::Mismatch => "MismatchError",
        ErrorKind::TooLittleEvidence => "TooLittleEvidenceError",
        ErrorKind::Io => "FileError",
        ErrorKind::Server => "ServerError",
        ErrorKind::Ranker => "RankerError",
        _ => "InternalError",
    };
    Python::attach(|py| {
        let made = py
            .import("exir._errors")
            .and_then(|errors| errors.call_method1(class, (error.spelled(Spelling::Keywords),)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

pub fn usage(cause: String) -> Error {
    Error::new(ErrorKind::Usage, cause)
}

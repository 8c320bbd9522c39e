//! What a settings file may not do unless the user named it. One that was merely found may have come
//! with a download.

use std::path::Path;

use super::invocation::shell;
use crate::error::{Error, Result};
use crate::io::address;
use crate::ranker::{Kind, RankerSpec};

/// Fails if this value of an option would start, contact, trust or write something.
pub fn check_found(command: &str, option: &str, value: &str, file: &Path) -> Result<()> {
    let is_download = |model: &str| !Path::new(model).is_dir();
    let named = match option {
        "ranker" | "judge" | "baseline-ranker" | "reference" | "writer" => match RankerSpec::parse(value)?.kind {
            Kind::Command(_) => "a program",
            Kind::Service(_) | Kind::Chat(_) => "an address",
            Kind::HuggingFace(model) if is_download(&model.name) => "a model to download",
            Kind::HuggingFace(..) | Kind::Trees(_) | Kind::Lexical(_) | Kind::Own(_) => return Ok(()),
        },
        "vectors" if value.strip_prefix("hf:").is_some_and(is_download) => "a model to download",
        "index" if command == "index" => "an output",
        "index" if address::is_address(value) => "an address",
        "endpoint" => "an address",
        "output" => "an output",
        "ca-cert" => "a certificate",
        "template" => "a request to send",
        _ => return Ok(()),
    };
    Err(Error::usage(format!("`{option}` names {named}, which a settings file that exir merely found cannot do"))
        .advise(format!(
            "If you trust the file, pass --config {}. Or give --{option} on the command line.",
            shell(&file.to_string_lossy())
        )))
}

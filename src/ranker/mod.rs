//! Rankers: anything that scores texts for a query.

mod command;
mod kept;
mod lexical;
#[cfg(feature = "models")]
mod model;
mod scoring;
mod service;

use std::path::PathBuf;

pub use lexical::{Frozen, Lexical, Statistics};
pub use scoring::{Job, Scoring};

use crate::collection::scoring::Model;
use crate::error::{Error, Result};
use crate::http::{self, Connection};
use crate::progress::Progress;

/// Scores texts for a query. A text's score does not depend on the others.
pub trait Ranker: Sync {
    /// One score for each text; higher is better.
    fn score(&self, query: &str, texts: &[&str]) -> Result<Vec<f64>>;

    /// Whether its scores are worth keeping on disk, and under what identity.
    fn keeping(&self) -> Keeping {
        Keeping::Never
    }
}

/// How long a ranker's scores are kept.
#[derive(Debug, Clone, PartialEq)]
pub enum Keeping {
    /// Scoring is as quick as looking up.
    Never,
    /// The identity covers what can be seen of the ranker, but not all that it reads. So scores
    /// only resume unfinished work, and a sample is scored again first.
    UntilDone(String),
    /// The identity covers all that decides a score.
    #[cfg_attr(not(feature = "models"), expect(dead_code, reason = "only a model is known whole"))]
    Always(String),
}

/// A ranker as the user named it.
#[derive(Debug, Clone)]
pub struct Spec {
    /// What reports call it.
    pub name: String,
    pub kind: Kind,
}

#[derive(Debug, Clone)]
pub enum Kind {
    Lexical(Model),
    Command(Vec<String>),
    Service(String),
    HuggingFace(String),
}

impl Spec {
    pub fn parse(text: &str) -> Result<Self> {
        let kind = if http::is_address(text) {
            http::parse(text, service::KEY)?;
            return Ok(Self { name: http::shown(text), kind: Kind::Service(text.to_owned()) });
        } else if let Some(command) = text.strip_prefix("cmd:") {
            let words = shlex::split(command).filter(|words| !words.is_empty());
            Kind::Command(words.ok_or_else(|| {
                Error::new("cmd: needs a program, with its quotes closed")
                    .advise("Write it like --ranker 'cmd:python ranker.py'.")
            })?)
        } else if let Some(model) = text.strip_prefix("hf:") {
            if !cfg!(feature = "models") {
                return Err(without_models());
            }
            Kind::HuggingFace(model.to_owned())
        } else {
            let advice = "Use bm25, ql, hf:MODEL, 'cmd:PROGRAM ARGS' or the address of a /rerank service.";
            Kind::Lexical(Model::parse(text)?.ok_or_else(|| Error::unknown("ranker", text, []).advise(advice))?)
        };
        Ok(Self { name: text.to_owned(), kind })
    }

    /// The files that the ranker reads, as far as its name shows.
    pub fn files(&self) -> Vec<PathBuf> {
        match &self.kind {
            Kind::Command(words) => command::files(words),
            Kind::HuggingFace(folder) => vec![folder.into()],
            Kind::Lexical(_) | Kind::Service(_) => Vec::new(),
        }
    }

    /// Starts the ranker. Only BM25 and query likelihood read `statistics`.
    pub fn open<'a>(
        &self,
        statistics: Statistics<'a>,
        connection: &Connection,
        progress: &'a dyn Progress,
    ) -> Result<Scoring<'a>> {
        let ranker: Box<dyn Ranker> = match &self.kind {
            Kind::Lexical(model) => Box::new(Lexical { model: *model, statistics }),
            Kind::Command(words) => Box::new(command::Program::start(words, connection.timeout)?),
            Kind::Service(address) => Box::new(service::Service::new(address, connection)?),
            #[cfg(feature = "models")]
            Kind::HuggingFace(model) => Box::new(crate::models::ModelRanker::load(model, progress)?),
            #[cfg(not(feature = "models"))]
            Kind::HuggingFace(_) => return Err(without_models()),
        };
        Ok(Scoring::new(&self.name, ranker, progress))
    }
}

/// The error of a build without the model runtime.
pub fn without_models() -> Error {
    Error::new("this build of exir cannot run hf: models")
        .advise("Install it with them: `cargo install --path . --features models` in exir's source folder. Or run the model through cmd:.")
}

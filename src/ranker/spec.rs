//! A ranker as the user named it. A program's arguments and an address can hold a secret, so only
//! the short name is ever shown or written.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Candidate, Lexical, Ranker, Scoring, Statistics, chat, command, service, without_models};
use crate::collection::scoring::Formula;
use crate::error::{Error, Result, quote};
use crate::io::address;
use crate::io::http::Connection;
use crate::message::Message;
use crate::models::{ModelSpec, Precision};
use crate::progress::Progress;
use crate::trees::ModelFile;

/// A ranker with its name, not yet started: one that a spec names, or your own.
#[derive(Clone)]
pub struct RankerSpec {
    /// What reports call it.
    pub name: String,
    /// How to reach a program or a service.
    pub connection: Connection,
    /// Whether a program or a service goes on from the scores of interrupted work.
    pub resume: bool,
    pub(crate) kind: Kind,
}

/// Only the name, since the rest may be secret.
impl fmt::Debug for RankerSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RankerSpec").field("name", &self.name).finish_non_exhaustive()
    }
}

#[derive(Clone)]
pub enum Kind {
    Lexical(Formula),
    Command(Vec<String>),
    Service(String),
    Chat(String),
    Own(Arc<dyn Ranker>),
    HuggingFace(ModelSpec),
    Trees(ModelFile),
}

impl RankerSpec {
    /// Your own ranker, under this name.
    pub fn new(name: &str, ranker: impl Ranker + 'static) -> Self {
        Self::of(name.to_owned(), Kind::Own(Arc::new(ranker)))
    }

    /// A ranker that gives each candidate `score(query, candidate)`.
    pub fn from_fn(name: &str, score: impl Fn(&str, &Candidate) -> f64 + Send + Sync + 'static) -> Self {
        Self::new(name, move |query: &str, batch: &[Candidate]| {
            Ok(batch.iter().map(|each| score(query, each)).collect())
        })
    }

    /// BM25 with its usual parameters.
    pub fn bm25() -> Self {
        Self::of("bm25".to_owned(), Kind::Lexical(Formula::BM25))
    }

    fn of(name: String, kind: Kind) -> Self {
        Self { name, kind, connection: Connection::default(), resume: false }
    }

    /// Parses `SPEC` or `NAME=SPEC`, where a spec is `bm25`, `ql`, `hf:MODEL`, `trees:FILE`, `cmd:PROGRAM ARGS`, `chat:URL`
    /// or a service's address.
    pub fn parse(text: &str) -> Result<Self> {
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._-+".contains(c));
        let (name, text) = match text.split_once('=') {
            Some((name, rest)) if is_name(name) => (Some(name), rest),
            _ => (None, text),
        };
        let kind = Kind::parse(text)?;
        let usual = match &kind {
            Kind::Command(words) => format!("cmd:{}", Path::new(&words[0]).file_name().unwrap_or_default().display()),
            Kind::Service(address) => service::name(address),
            Kind::Chat(address) => format!("chat:{}", service::name(address)),
            Kind::Lexical(_) | Kind::HuggingFace(..) | Kind::Trees(_) | Kind::Own(_) => text.to_owned(),
        };
        Ok(Self::of(name.map_or(usual, String::from), kind))
    }

    /// The text of a spec as a recorded command may show it.
    pub fn shown(text: &str) -> String {
        match Self::parse(text) {
            Ok(Self { kind: Kind::Lexical(_) | Kind::HuggingFace(..) | Kind::Trees(_), .. }) => text.to_owned(),
            Ok(Self { name, .. }) if name == text => name,
            Ok(Self { name, .. }) => format!("{name} …"),
            Err(_) => "…".to_owned(),
        }
    }

    /// The files that the ranker reads, as far as its spec shows.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        match &self.kind {
            Kind::Command(words) => command::files(words),
            Kind::HuggingFace(model) => vec![(&model.name).into()],
            Kind::Trees(file) => vec![file.path.clone()],
            Kind::Lexical(_) | Kind::Service(_) | Kind::Chat(_) | Kind::Own(_) => Vec::new(),
        }
    }

    /// Its file, if it is a model of features.
    pub(crate) fn model_file(&self) -> Option<&ModelFile> {
        if let Kind::Trees(file) = &self.kind { Some(file) } else { None }
    }

    /// Whether it runs outside exir, and so can change unseen.
    pub(crate) fn is_external(&self) -> bool {
        matches!(self.kind, Kind::Command(_) | Kind::Service(_) | Kind::Chat(_))
    }

    /// Fails unless `what` can look into this ranker.
    pub(crate) fn check_internals(&self, what: impl Into<Message>) -> Result<()> {
        match &self.kind {
            Kind::HuggingFace(model) if model.precision == Precision::Float32 => Ok(()),
            Kind::HuggingFace(_) => Err(Error::usage(what.into().then(" measures differences that int8 would drown"))
                .advise("Leave out #precision.")),
            _ => Err(Error::usage(
                what.into().then(format!(" looks inside a model, which {} does not show", quote(&self.name))),
            )
            .advise("Name the model as hf:NAME or hf:FOLDER.")),
        }
    }

    /// Starts the ranker. Only BM25 and query likelihood read `statistics`.
    pub(crate) fn open<'a>(&self, statistics: Statistics<'a>, progress: &'a dyn Progress) -> Result<Scoring<'a>> {
        let connection = &self.connection;
        let ranker: Arc<dyn Ranker> = match &self.kind {
            Kind::Own(ranker) => Arc::clone(ranker),
            Kind::Trees(_) => {
                return Err(Error::usage("a trees: model scores rows of features, and this needs a ranker of texts")
                    .advise("To explain it, use --method=shap or --method=subset."));
            }
            Kind::Lexical(formula) => Arc::new(Lexical { formula: *formula, statistics }),
            Kind::Command(words) => Arc::new(command::Program::start(words, connection.timeout)?),
            Kind::Service(address) => Arc::new(service::Service::new(address, connection)?),
            Kind::Chat(address) => Arc::new(chat::Chat::new(address, connection)?),
            #[cfg(feature = "models")]
            Kind::HuggingFace(model) => {
                let model = Arc::new(crate::models::ModelRanker::load(model, progress)?);
                return Ok(Scoring::new(&self.name, model.clone(), self.resume, progress).with_internals(model));
            }
            #[cfg(not(feature = "models"))]
            Kind::HuggingFace(..) => return Err(without_models()),
        };
        Ok(Scoring::new(&self.name, ranker, self.resume, progress))
    }
}

impl Kind {
    fn parse(text: &str) -> Result<Self> {
        if address::is_address(text) {
            address::parse(text, service::KEY)?;
            Ok(Self::Service(text.to_owned()))
        } else if let Some(address) = text.strip_prefix("chat:") {
            if !address::is_address(address) {
                return Err(Error::usage("chat: needs the address of an OpenAI-compatible service")
                    .advise("Write it like 'chat:http://localhost:8080/v1#model=NAME'."));
            }
            address::parse(address, service::KEY)?;
            Ok(Self::Chat(address.to_owned()))
        } else if let Some(command) = text.strip_prefix("cmd:") {
            match shlex::split(command).filter(|words| !words.is_empty()) {
                Some(words) if !words[0].contains(['=', ' ']) || Path::new(&words[0]).is_file() => Ok(Self::Command(words)),
                _ => Err(Error::usage("cmd: needs a program first, and its quotes closed").advise(
                    "There is no shell. Write it like --ranker='cmd:python ranker.py'; the program gets exir's environment.",
                )),
            }
        } else if let Some(file) = text.strip_prefix("trees:") {
            ModelFile::parse(file).map(Self::Trees)
        } else if let Some(model) = text.strip_prefix("hf:") {
            if cfg!(feature = "models") {
                ModelSpec::parse(model).map(Self::HuggingFace)
            } else {
                Err(without_models())
            }
        } else {
            // A mistyped command or address can hold a secret too, so only a bare word is repeated.
            let word = Some(text).filter(|text| text.len() <= 12 && text.chars().all(char::is_alphanumeric));
            let advice =
                "Use bm25, ql, hf:MODEL, trees:FILE, 'cmd:PROGRAM ARGS', chat:URL or the address of a /rerank service.";
            Formula::parse(text)?
                .map(Self::Lexical)
                .ok_or_else(|| Error::unknown("ranker", word.unwrap_or("…"), []).advise(advice))
        }
    }
}

//! A model's files: in a folder, or in the Hugging Face cache that Python's libraries use too.

use std::fs;
use std::path::{Component, Path, PathBuf};

use hf_hub::{HFClientSync, HFError, HFRepositorySync, RepoTypeModel};
use serde_json::Value;
use tokenizers::Tokenizer;
use xxhash_rust::xxh3::Xxh3;

use crate::error::{Error, Result, quote};
use crate::io::address;
use crate::progress::Progress;

const CONFIG: &str = "config.json";

pub struct Files<'a> {
    name: &'a str,
    home: Home,
    progress: &'a dyn Progress,
    /// Of every file read so far.
    hash: Xxh3,
    /// The model's config.json.
    pub config: Value,
}

enum Home {
    Folder(PathBuf),
    Hub { repository: HFRepositorySync<RepoTypeModel>, revision: String },
}

/// The error for a model that exir does not run.
pub fn unsupported(model: &str, what: &str) -> Error {
    Error::input(format!("the model {} {what}", quote(model))).advise(
        "exir runs BERT, DistilBERT, RoBERTa, XLM-R, ELECTRA and MPNet rankers as sentence-transformers saves them. Pass any other model from Python, or run it through cmd: or a /rerank service.",
    )
}

/// As `huggingface_hub` reads these variables.
fn is_offline() -> bool {
    let is_on = |value: String| ["1", "on", "yes", "true"].contains(&&value.to_lowercase()[..]);
    ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().any(|variable| std::env::var(variable).is_ok_and(is_on))
}

impl<'a> Files<'a> {
    /// Opens a folder, or `NAME[@REVISION]`.
    pub fn open(name: &'a str, progress: &'a dyn Progress) -> Result<Self> {
        let home = if Path::new(name).is_dir() { Home::Folder(name.into()) } else { Home::on_hub(name)? };
        let mut files = Self { name, home, progress, hash: Xxh3::new(), config: Value::Null };
        let config = files.path(CONFIG)?.ok_or_else(|| files.not_found())?;
        // A snapshot's folder is named for its commit. With that, all files come from one revision.
        if let (Home::Hub { revision, .. }, Some(commit)) = (&mut files.home, config.parent().and_then(Path::file_name))
        {
            *revision = commit.to_string_lossy().into_owned();
        }
        files.config = files.json(CONFIG)?;
        Ok(files)
    }

    pub fn name(&self) -> &str {
        self.name
    }

    pub fn fingerprint(&self) -> String {
        format!("{:032x}", self.hash.digest128())
    }

    pub fn unsupported(&self, what: &str) -> Error {
        unsupported(self.name, what)
    }

    pub fn required(&mut self, file: &str) -> Result<Vec<u8>> {
        self.bytes(file)?.ok_or_else(|| self.lacks(file))
    }

    /// The error for a file that the model must have.
    pub fn lacks(&self, file: &str) -> Error {
        let advice = match self.home {
            Home::Hub { .. } if is_offline() => "Only the cache was searched. Unset HF_HUB_OFFLINE to download it.",
            _ => "Load the model with sentence-transformers, save it to a folder, and name that folder.",
        };
        self.unsupported(&format!("has no {file}")).advise(advice)
    }

    /// A JSON file; null if the model has none of that name.
    pub fn json(&mut self, file: &str) -> Result<Value> {
        self.bytes(file)?
            .map_or(Ok(Value::Null), |bytes| serde_json::from_slice(&bytes).map_err(|error| self.broken(file, &error)))
    }

    /// The error for a file that cannot be read.
    pub fn broken(&self, file: &str, cause: &dyn std::fmt::Display) -> Error {
        self.unsupported(&format!("has a broken {file}: {cause}")).advise("Download or save the model again.")
    }

    /// The tokenizer, without the padding and truncation that its file may ask for.
    pub fn tokenizer(&mut self) -> Result<Tokenizer> {
        let bytes = self.required("tokenizer.json")?;
        let broken = |error: tokenizers::Error| self.broken("tokenizer.json", &error);
        let mut tokenizer = Tokenizer::from_bytes(bytes).map_err(broken)?;
        tokenizer.with_padding(None).with_truncation(None).map_err(broken)?;
        Ok(tokenizer)
    }

    pub fn bytes(&mut self, file: &str) -> Result<Option<Vec<u8>>> {
        let Some(path) = self.path(file)? else { return Ok(None) };
        let bytes = fs::read(&path).map_err(|error| Error::from(error).in_file(&path))?;
        self.hash.update(&bytes);
        Ok(Some(bytes))
    }

    /// Where a file is, once it is downloaded. What the cache knows is never asked again.
    fn path(&self, file: &str) -> Result<Option<PathBuf>> {
        if !Path::new(file).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(self.unsupported(&format!("names a file outside its folder: {}", quote(file))));
        }
        let (repository, revision) = match &self.home {
            Home::Folder(folder) => return Ok(Some(folder.join(file)).filter(|path| path.exists())),
            Home::Hub { repository, revision } => (repository, revision),
        };
        let request = || repository.download_file().filename(file).revision(revision);
        let mut found = request().local_files_only(true).send();
        if matches!(found, Err(HFError::LocalEntryNotFound { .. })) && !is_offline() {
            self.progress.check_cancelled()?;
            self.progress.stage(&format!("Fetching {file} of {}", self.name), None);
            found = request().send();
        }
        match found {
            Ok(path) => Ok(Some(path)),
            Err(HFError::EntryNotFound { .. } | HFError::LocalEntryNotFound { .. }) => Ok(None),
            // The Hub does not say whether a repository is private or does not exist.
            Err(HFError::AuthRequired { .. } | HFError::Forbidden { .. } | HFError::RepoNotFound { .. }) => {
                Err(self.not_found())
            }
            Err(error) => Err(failed(&format!("{file} of {} cannot be fetched", quote(self.name)), &error)),
        }
    }

    fn not_found(&self) -> Error {
        let name = quote(self.name);
        match self.home {
            Home::Folder(_) => Error::usage(format!("there is no model {name}: the folder has no {CONFIG}"))
                .advise("Name the folder that the model was saved to."),
            Home::Hub { .. } if is_offline() => Error::usage(format!("there is no model {name} in the cache"))
                .advise("Check its name and HF_HOME, or unset HF_HUB_OFFLINE to download it."),
            Home::Hub { .. } => Error::usage(format!("there is no model {name}, or it is not open to you"))
                .advise("Check its name and revision; for a private or gated model, set HF_TOKEN."),
        }
    }
}

impl Home {
    fn on_hub(given: &str) -> Result<Self> {
        let (name, revision) = given.split_once('@').unwrap_or((given, "main"));
        let is_part = |part: &str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if name.split('/').count() > 2 || !name.split('/').chain(revision.split('/')).all(is_part) {
            return Err(Error::usage(format!("{} is neither a folder nor a model's name", quote(given)))
                .advise("A name looks like cross-encoder/ms-marco-MiniLM-L6-v2, and may end in @REVISION."));
        }
        let client = HFClientSync::new().map_err(|error| failed("the Hub cannot be used", &error))?;
        let (owner, name) = hf_hub::split_id(name);
        Ok(Self::Hub { repository: client.model(owner, name), revision: revision.to_owned() })
    }
}

/// The library's message has the address, of which only the host is shown.
fn failed(what: &str, error: &HFError) -> Error {
    let endpoint = std::env::var("HF_ENDPOINT").unwrap_or_default();
    let cause = address::struck_out(&error.to_string(), address::hidden_parts(&endpoint, &address::shown(&endpoint)));
    Error::server(format!("{what}: {cause}"))
        .advise("Check the network, HF_ENDPOINT and HF_HOME. With HF_HUB_OFFLINE=1, exir uses what the cache has.")
}

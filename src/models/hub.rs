//! A model's files: in a folder, or fetched from Hugging Face once and kept.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use tokenizers::Tokenizer;
use xxhash_rust::xxh3::Xxh3;

use crate::error::{Error, Result, quote};
use crate::io::http::{Client, Connection, Credentials};
use crate::io::{address, output, scratch};
use crate::progress::Progress;

/// Names the revision that a kept model has, so that all its files come from one.
const REVISION: &str = "exir-revision";

pub struct Files<'a> {
    name: &'a str,
    folder: PathBuf,
    hub: Option<(Client, String)>,
    progress: &'a dyn Progress,
    /// Of every file read so far.
    hash: Xxh3,
}

impl<'a> Files<'a> {
    pub fn open(name: &'a str, progress: &'a dyn Progress) -> Result<Self> {
        if Path::new(name).is_dir() {
            return Ok(Self { name, folder: name.into(), hub: None, progress, hash: Xxh3::new() });
        }
        let is_part = |part: &str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if name.split('/').count() > 2 || !name.split('/').all(is_part) {
            return Err(Error::usage(format!("{} is neither a folder nor a model's name", quote(name)))
                .advise("A name looks like cross-encoder/ms-marco-MiniLM-L6-v2."));
        }
        let endpoint = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
        let client = Client::new(
            &endpoint,
            address::shown(&endpoint),
            Credentials::token("Bearer", "HF_TOKEN"),
            &Connection { timeout: Duration::from_secs(3600), authority: None },
        )?;
        let folder = scratch::cache("models")?.join(name.replace('/', "--"));
        Ok(Self {
            name,
            folder,
            hub: Some((client, format!("{}/{name}/resolve", endpoint.trim_end_matches('/')))),
            progress,
            hash: Xxh3::new(),
        })
    }

    pub fn name(&self) -> &str {
        self.name
    }

    pub fn fingerprint(&self) -> String {
        format!("{:032x}", self.hash.digest128())
    }

    pub fn unsupported(&self, what: &str) -> Error {
        Error::input(format!("the model {} {what}", quote(self.name)))
            .advise("exir runs BERT cross-encoders and sentence-transformers bi-encoders. Run any other model through cmd: or a /rerank service.")
    }

    pub fn required(&mut self, file: &str) -> Result<Vec<u8>> {
        self.bytes(file)?.ok_or_else(|| match file {
            "config.json" => Error::usage(format!("there is no model {}", quote(self.name)))
                .advise("Check its name; for a private model, set HF_TOKEN."),
            _ => self.unsupported(&format!("has no {file}")),
        })
    }

    /// A JSON file; null if the model has none of that name.
    pub fn json(&mut self, file: &str) -> Result<Value> {
        let bytes = if file == "config.json" { Some(self.required(file)?) } else { self.bytes(file)? };
        bytes.map_or(Ok(Value::Null), |bytes| {
            serde_json::from_slice(&bytes).map_err(|error| self.unsupported(&format!("has a broken {file}: {error}")))
        })
    }

    /// The tokenizer, without the padding and truncation that its file may ask for.
    pub fn tokenizer(&mut self) -> Result<Tokenizer> {
        let bytes = self.required("tokenizer.json")?;
        let broken = |error| self.unsupported(&format!("has a tokenizer that cannot be read: {error}"));
        let mut tokenizer = Tokenizer::from_bytes(bytes).map_err(broken)?;
        tokenizer.with_padding(None).with_truncation(None).map_err(broken)?;
        Ok(tokenizer)
    }

    fn bytes(&mut self, file: &str) -> Result<Option<Vec<u8>>> {
        let (path, absent) = (self.folder.join(file), self.folder.join(format!("{file}.absent")));
        if let Some((client, root)) = self.hub.as_ref().filter(|_| !path.exists() && !absent.exists()) {
            let revision = fs::read_to_string(self.folder.join(REVISION)).ok();
            let address = format!("{root}/{}/{file}", revision.as_deref().unwrap_or("main"));
            self.progress.stage(&format!("Downloading {file} of {}", self.name), None);
            let response = client.send(&address, None)?;
            let missing = response.status() == 404;
            if missing && file == "config.json" {
                return Ok(None);
            }
            let commit = response
                .headers()
                .get("X-Repo-Commit")
                .filter(|commit| commit.as_bytes().iter().all(u8::is_ascii_hexdigit))
                .cloned();
            let mut body = if missing { None } else { Some(client.succeeded(response)?.into_reader()) };
            fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
            output::write_file(if missing { &absent } else { &path }, |out| {
                Ok(body.as_mut().map(|body| std::io::copy(body, out)).transpose()?)
            })?;
            if let (None, Some(commit)) = (revision, commit) {
                output::write_file(&self.folder.join(REVISION), |out| Ok(out.write_all(commit.as_bytes())?))?;
            }
        }
        let bytes =
            path.exists().then(|| fs::read(&path)).transpose().map_err(|error| Error::from(error).in_file(&path))?;
        if let Some(bytes) = &bytes {
            self.hash.update(bytes);
        }
        Ok(bytes)
    }
}

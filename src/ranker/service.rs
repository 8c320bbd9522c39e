//! A ranker that is a `/rerank` service: Text Embeddings Inference's, or one shaped like Cohere's, as are those of Jina,
//! Voyage, vLLM and llama.cpp.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;
use serde_json::{Value, json};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Candidate, Ranker, Reuse};
use crate::error::{Error, Result};
use crate::io::address;
use crate::io::http::{Answer, Client, Connection, Credentials, JSON};

pub const KEY: &str = "EXIR_API_KEY";

/// How servers say that a request has too many texts, and that one text has too many tokens.
const TOO_MANY: &[&str] = &[
    "allowed batch size",
    "too many documents",
    "documents cannot exceed",
    "per submitted batch",
    "length limit exceeded",
];
const TOO_LONG: &[&str] =
    &["too large to process", "context size", "maximum context length", "maximum model length", "must have less than"];
/// If a text this short is too long, the fault lies elsewhere.
const SHORTEST: usize = 40;

/// What follows the address, as in `https://host/v2/rerank#model=NAME#batch=100`.
#[derive(Default)]
pub struct Settings<'a> {
    pub address: &'a str,
    pub model: Option<&'a str>,
    batch: Option<usize>,
    /// In characters.
    truncate: Option<usize>,
}

impl<'a> Settings<'a> {
    /// A chat service has only a model.
    pub fn parse(spec: &'a str, reranks: bool) -> Result<Self> {
        let mut parts = spec.split('#');
        let mut settings = Self { address: parts.next().unwrap_or_default(), ..Self::default() };
        // An address can hold a secret, so no part of it is repeated.
        let malformed = || {
            let known = if reranks { "#model=NAME, #batch=TEXTS or #truncate=CHARACTERS" } else { "#model=NAME" };
            Error::usage("a setting after the address is unknown or malformed").advise(format!("Write {known}."))
        };
        let count = |text: &str| text.parse().ok().filter(|&count| count > 0).ok_or_else(malformed);
        for part in parts {
            match part.split_once('=') {
                Some(("batch", texts)) if reranks => settings.batch = Some(count(texts)?),
                Some(("truncate", characters)) if reranks => settings.truncate = Some(count(characters)?),
                Some(("model", model)) => settings.model = Some(model),
                None if settings.model.is_none() => settings.model = Some(part),
                _ => return Err(malformed()),
            }
        }
        Ok(settings)
    }
}

/// What reports call a service.
pub fn name(spec: &str) -> String {
    let shown = address::shown_with(spec, |last| last == "rerank");
    let model = spec.split('#').skip(1).find_map(|part| part.strip_prefix("model="));
    match model.filter(|model| !model.contains(['&', '?', '@'])) {
        Some(model) => format!("{shown}#model={model}"),
        None => shown,
    }
}

/// How a request is written, which the server's refusals teach.
#[derive(Clone, Copy)]
struct Shape {
    cohere: bool,
    /// Voyage refuses this parameter.
    top_n: bool,
    /// vLLM cuts a long text only if it is asked to.
    asks_to_cut: bool,
}

struct Learned {
    shape: Shape,
    /// The most texts that a request may have.
    batch: Option<usize>,
    /// The query and text of each pair that exir had to cut, hashed.
    cut: HashSet<u64>,
}

pub struct Service {
    client: Client,
    address: String,
    model: Option<String>,
    truncate: Option<usize>,
    learned: Mutex<Learned>,
}

fn is_too_many(answer: &Answer) -> bool {
    answer.status != 429 && (answer.status == 413 || answer.says(TOO_MANY)) && !answer.says(TOO_LONG)
}

fn is_too_much(answer: &Answer) -> bool {
    is_too_many(answer) || answer.says(TOO_LONG)
}

fn pair(query: &str, text: &str) -> u64 {
    xxh3_64_with_seed(text.as_bytes(), xxh3_64(query.as_bytes()))
}

impl Service {
    pub fn new(spec: &str, connection: &Connection) -> Result<Self> {
        let Settings { address, model, batch, truncate } = Settings::parse(spec, true)?;
        let path = address::parse(address, KEY)?.path().to_owned();
        let cohere = model.is_some() || path.contains("/v1/") || path.contains("/v2/");
        Ok(Self {
            client: Client::new(spec, name(spec), Credentials::token("Bearer", KEY), connection)?,
            address: if path == "/" && !address.contains('?') {
                format!("{}/rerank", address.trim_end_matches('/'))
            } else {
                address.to_owned()
            },
            model: model.map(String::from),
            truncate,
            learned: Mutex::new(Learned {
                shape: Shape { cohere, top_n: true, asks_to_cut: false },
                batch,
                cut: HashSet::default(),
            }),
        })
    }

    fn learned(&self) -> MutexGuard<'_, Learned> {
        self.learned.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The part of a text that the user allows.
    fn start<'t>(&self, text: &'t str) -> &'t str {
        self.truncate.map_or(text, |most| super::start(text, most))
    }

    fn send(&self, query: &str, texts: &[&str], shape: Shape) -> Result<Answer> {
        let request = if shape.cohere {
            let mut request = json!({"query": query, "documents": texts});
            let more = [
                shape.top_n.then(|| ("top_n", texts.len().into())),
                shape.asks_to_cut.then(|| ("truncate_prompt_tokens", (-1).into())),
                self.model.as_deref().map(|model| ("model", Value::from(model))),
            ];
            more.into_iter().flatten().for_each(|(key, value)| request[key] = value);
            request
        } else {
            // Logits, since a sigmoid flattens the differences that probes measure.
            json!({"query": query, "texts": texts, "raw_scores": true, "truncate": true})
        };
        // An answer may repeat the texts, with escapes of up to six bytes for one.
        let request = request.to_string();
        let limit = (4 << 20) + 6 * request.len() as u64;
        self.client
            .send(&self.address, Some((JSON, &request)), limit, |answer| answer.is_passing() && !is_too_much(answer))
    }

    /// Sends the texts and, if the server objects to the request's shape, sends them in another.
    fn ask(&self, query: &str, texts: &[&str]) -> Result<Answer> {
        let mut shape = self.learned().shape;
        let mut answer = self.send(query, texts, shape)?;
        while [400, 422].contains(&answer.status.as_u16()) {
            shape = match shape {
                // Servers of both shapes answer at a plain /rerank.
                Shape { cohere: false, .. } if !is_too_much(&answer) => Shape { cohere: true, ..shape },
                Shape { cohere: true, top_n: true, .. }
                    if answer.says(&["'top_n'", "`top_n`"]) && !is_too_much(&answer) =>
                {
                    Shape { top_n: false, ..shape }
                }
                Shape { cohere: true, asks_to_cut: false, .. }
                    if answer.says(&["maximum context length", "maximum model length"]) =>
                {
                    Shape { asks_to_cut: true, ..shape }
                }
                _ => break,
            };
            let next = self.send(query, texts, shape)?;
            // If it objects to the change itself, its first reason is the true one.
            if next.says(&["`texts`", "truncate_prompt_tokens"]) {
                break;
            }
            answer = next;
        }
        if answer.status.is_success() {
            self.learned().shape = shape;
        }
        Ok(answer)
    }

    /// As much of a text as the server takes. It loses a fifth at a time, so the cut depends on nothing else.
    fn fitting<'t>(&self, query: &str, whole: &'t str) -> Result<&'t str> {
        let mut text = whole;
        loop {
            let answer = self.ask(query, &[text])?;
            if !is_too_much(&answer) || text.len() <= SHORTEST {
                return self.client.json(answer).map(|_| text);
            }
            self.learned().cut.insert(pair(query, whole));
            text = &text[..text.floor_char_boundary(text.len() * 4 / 5)];
        }
    }

    /// Splits a request that has too many texts, and cuts those that are too long.
    fn scores(&self, query: &str, texts: &[&str]) -> Result<Vec<f64>> {
        if let Some(most) = self.batch().filter(|&most| texts.len() > most) {
            return Ok(texts.chunks(most).map(|part| self.scores(query, part)).collect::<Result<Vec<_>>>()?.concat());
        }
        let answer = self.ask(query, texts)?;
        match *texts {
            [_, _, ..] if is_too_many(&answer) => {
                self.learned().batch = Some(texts.len().div_ceil(2));
                self.scores(query, texts)
            }
            [_, _, ..] if is_too_much(&answer) => {
                // Each alone shows which are too long. Then they go together, since scores can depend on their company.
                let fitting = texts.iter().map(|text| self.fitting(query, text)).collect::<Result<Vec<_>>>()?;
                if fitting == texts {
                    self.learned().batch = Some(texts.len().div_ceil(2));
                }
                self.scores(query, &fitting)
            }
            [text] if is_too_much(&answer) => {
                let answer = self.ask(query, &[self.fitting(query, text)?])?;
                self.read(&self.client.json(answer)?, texts)
            }
            _ => self.read(&self.client.json(answer)?, texts),
        }
    }

    fn read(&self, answer: &Value, texts: &[&str]) -> Result<Vec<f64>> {
        // Results come best first, each with the index of its text.
        let results = [answer, &answer["results"], &answer["data"]]
            .into_iter()
            .find_map(Value::as_array)
            .map_or(&[][..], Vec::as_slice);
        let score = |index: usize| {
            results
                .iter()
                .find(|result| result["index"] == index)
                .and_then(|result| result["relevance_score"].as_f64().or(result["score"].as_f64()))
        };
        (0..texts.len()).map(score).collect::<Option<_>>().filter(|_| results.len() == texts.len()).ok_or_else(|| {
            let cause = format!("the answer does not hold one score for each of {} texts: {answer}", texts.len());
            self.client.error(&cause).advise("Check that the address is that of a /rerank service.")
        })
    }
}

impl Ranker for Service {
    fn score(&self, query: &str, candidates: &[Candidate]) -> Result<Vec<f64>> {
        self.scores(query, &Vec::from_iter(candidates.iter().map(|candidate| self.start(candidate.text))))
    }

    fn batch(&self) -> Option<usize> {
        self.learned().batch
    }

    fn truncated(&self, query: &str, candidates: &[Candidate]) -> usize {
        let is_cut = |text: &str| self.start(text) != text || self.learned().cut.contains(&pair(query, text));
        candidates.iter().filter(|candidate| is_cut(candidate.text)).count()
    }

    fn reuse(&self) -> Reuse {
        Reuse::UntilDone(format!("{} {:?} {:?}", self.address, self.model, self.truncate))
    }
}

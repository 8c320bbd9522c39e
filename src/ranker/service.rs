//! A ranker that is a `/rerank` service: Text Embeddings Inference's, or one shaped like Cohere's and Jina's.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::{Candidate, Ranker, Reuse};
use crate::error::Result;
use crate::io::address;
use crate::io::http::{Client, Connection, Credentials, JSON};

pub const KEY: &str = "EXIR_API_KEY";

/// The model's name follows the address, as in `https://host/v2/rerank#model=NAME`.
pub fn split(spec: &str) -> (&str, Option<&str>) {
    spec.split_once('#').map_or((spec, None), |(address, model)| (address, Some(model.trim_start_matches("model="))))
}

/// What reports call a service.
pub fn name(spec: &str) -> String {
    let shown = address::shown_with(spec, |last| last == "rerank");
    match spec.split_once("#model=").filter(|(_, model)| !model.contains(['&', '#', '?', '@'])) {
        Some((_, model)) => format!("{shown}#model={model}"),
        None => shown,
    }
}

pub struct Service {
    client: Client,
    address: String,
    model: Option<String>,
    cohere: AtomicBool,
}

impl Service {
    pub fn new(spec: &str, connection: &Connection) -> Result<Self> {
        let (address, model) = split(spec);
        let path = address::parse(address, KEY)?.path().to_owned();
        Ok(Self {
            client: Client::new(spec, name(spec), Credentials::token("Bearer", KEY), connection)?,
            address: if path == "/" && !address.contains('?') {
                format!("{}/rerank", address.trim_end_matches('/'))
            } else {
                address.to_owned()
            },
            cohere: AtomicBool::new(model.is_some() || path.contains("/v1/") || path.contains("/v2/")),
            model: model.map(String::from),
        })
    }

    fn request(&self, query: &str, texts: &[&str]) -> Value {
        if !self.cohere.load(Ordering::Relaxed) {
            // Logits, since a sigmoid flattens the differences that probes measure.
            return json!({"query": query, "texts": texts, "raw_scores": true, "truncate": true});
        }
        let mut request = json!({"query": query, "documents": texts, "top_n": texts.len()});
        if let Some(model) = &self.model {
            request["model"] = model[..].into();
        }
        request
    }
}

impl Ranker for Service {
    fn score(&self, query: &str, candidates: &[Candidate]) -> Result<Vec<f64>> {
        let texts = &super::texts(candidates)[..];
        let request = self.request(query, texts).to_string();
        let mut response = self.client.send(&self.address, Some((JSON, &request)))?;
        // Servers of both shapes answer at a plain /rerank.
        if [400, 422].contains(&response.status().as_u16()) && !self.cohere.swap(true, Ordering::Relaxed) {
            response = self.client.send(&self.address, Some((JSON, &self.request(query, texts).to_string())))?;
        }
        // An answer may repeat the texts, with escapes of up to six bytes for one.
        let answer = self.client.json(response, (4 << 20) + 6 * request.len() as u64)?;
        // Results come best first, each with the index of its text.
        let results = answer.as_array().or(answer["results"].as_array()).map_or(&[][..], Vec::as_slice);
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

    fn reuse(&self) -> Reuse {
        Reuse::UntilDone(format!("{} {:?}", self.address, self.model))
    }
}

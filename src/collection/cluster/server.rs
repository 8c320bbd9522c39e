//! Requests to one index or alias. A partial answer is an error, never a smaller result.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use base64::Engine;
use serde_json::Value;

use crate::data::{DocId, record};
use crate::error::{Error, Result, quote};
use crate::io::address;
use crate::io::http::{self, Answer, Client, Connection, Credentials};

const VARIABLES: &str = "EXIR_INDEX_API_KEY, or EXIR_INDEX_USER and EXIR_INDEX_PASSWORD";
/// The most requests under way at once, however many threads there are.
const CONCURRENCY: usize = 4;
const ANSWER_LIMIT: u64 = 128 << 20;

/// An index or an alias on an OpenSearch or Elasticsearch server. Credentials come from the environment.
pub struct Server {
    client: Client,
    root: String,
    index: String,
    /// The field that runs take ids from, if not `_id`.
    pub(super) id_field: Option<String>,
    /// The parameter that names a search pipeline for the user's own searches.
    pub(super) pipeline: Option<String>,
    has_pipelines: AtomicBool,
    busy: (Mutex<usize>, Condvar),
}

impl Server {
    /// `address` ends in the name of an index or an alias, and perhaps in `?search_pipeline=NAME`.
    pub fn new(address: &str, id_field: Option<&str>, connection: &Connection) -> Result<Self> {
        let named = !address::parse(address, VARIABLES)?.path().trim_matches('/').is_empty() && !address.contains('#');
        let (address, parameter) =
            address.split_once('?').map_or((address, None), |(address, rest)| (address, Some(rest)));
        if parameter.is_some_and(|own| !own.starts_with("search_pipeline=") || own.contains('&')) {
            return Err(Error::usage("the address has a parameter other than search_pipeline").advise("Take it out."));
        }
        // A name that starts with an underscore would be an endpoint.
        let (root, index) = address
            .trim_end_matches('/')
            .rsplit_once('/')
            .filter(|(_, index)| named && !index.starts_with('_'))
            .ok_or_else(|| {
                Error::usage("the address must end in the name of an index or an alias")
                    .advise("Write it like --index=http://localhost:9200/products.")
            })?;
        let client = Client::new(address, address::shown(address), credentials(), connection)?;
        Ok(Self {
            client,
            root: root.to_owned(),
            index: index.to_owned(),
            id_field: id_field.filter(|&field| field != "_id").map(String::from),
            pipeline: parameter.map(String::from),
            has_pipelines: AtomicBool::new(true),
            busy: Default::default(),
        })
    }

    /// Sends a request to an endpoint of `index`, or of the index in the address. A busy shard inside
    /// an answer is tried again, like a busy server.
    pub(super) fn request(&self, index: Option<&str>, endpoint: &str, body: Option<(&str, &str)>) -> Result<Value> {
        let address = format!("{}/{}/{endpoint}", self.root, index.unwrap_or(&self.index));
        let (count, freed) = &self.busy;
        *freed
            .wait_while(count.lock().unwrap_or_else(PoisonError::into_inner), |count| *count >= CONCURRENCY)
            .unwrap_or_else(PoisonError::into_inner) += 1;
        let is_passing = |answer: &Answer| {
            let mut parts = answer.json().and_then(|json| json["responses"].as_array()).into_iter().flatten();
            answer.is_passing() || parts.any(|part| part["status"] == 429 || part["status"] == 503)
        };
        let answer =
            self.client.send(&address, body, ANSWER_LIMIT, is_passing).and_then(|answer| self.client.json(answer));
        *count.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        freed.notify_one();
        answer
    }

    pub(super) fn post(&self, index: Option<&str>, endpoint: &str, body: &Value) -> Result<Value> {
        self.request(index, endpoint, Some((http::JSON, &body.to_string())))
    }

    /// One of exir's own searches, which an index's default search pipeline must not filter or cut.
    /// Elasticsearch has no such pipelines, and refuses the parameter that turns them off.
    pub(super) fn search(&self, index: Option<&str>, body: &Value) -> Result<Value> {
        let endpoint = "_search?allow_partial_search_results=false";
        if self.has_pipelines.load(Ordering::Relaxed) {
            match self.post(index, &format!("{endpoint}&search_pipeline=_none"), body) {
                Err(error) if error.to_string().contains("search_pipeline") => {
                    self.has_pipelines.store(false, Ordering::Relaxed)
                }
                answer => return self.whole(answer?, body),
            }
        }
        self.whole(self.post(index, endpoint, body)?, body)
    }

    fn whole(&self, mut answer: Value, request: &Value) -> Result<Value> {
        // With no hits to collect, the server may stop as soon as it has its counts, and say so.
        if request["size"] == 0 && answer.is_object() {
            answer["terminated_early"] = false.into();
        }
        self.hits(&answer)?;
        Ok(answer)
    }

    /// The hits of a search's answer, if it is whole.
    pub(super) fn hits<'a>(&self, answer: &'a Value) -> Result<&'a [Value]> {
        let (shards, positive) = (&answer["_shards"], |count: &Value| count.as_u64().is_some_and(|count| count > 0));
        Err(self.incomplete(&match answer["hits"]["hits"].as_array() {
            _ if !answer["error"].is_null() => format!("a search failed: {}", reason(&answer["error"])),
            _ if answer["timed_out"] == true || answer["terminated_early"] == true => {
                "a search timed out or stopped early".to_owned()
            }
            _ if positive(&shards["failed"]) || shards["successful"] != shards["total"] => {
                format!(
                    "only {} of {} shards answered: {}",
                    shards["successful"],
                    shards["total"],
                    reason(&shards["failures"][0]["reason"])
                )
            }
            _ if ["skipped", "partial", "failed"].iter().any(|state| positive(&answer["_clusters"][state])) => {
                "a remote cluster did not answer".to_owned()
            }
            None => "it holds no hits".to_owned(),
            Some(hits) => return Ok(hits),
        }))
    }

    pub(super) fn id(&self, hit: &Value) -> Result<DocId> {
        let id = self.id_field.as_ref().map_or(&hit["_id"], |field| &hit["fields"][field][0]);
        if id.is_null() {
            return Err(self
                .error(&format!("document {} has no {}", hit["_id"], self.id_field.as_deref().unwrap_or("_id")))
                .advise("Check --id-field."));
        }
        Ok((*record::text(id)).into())
    }

    pub(super) fn error(&self, cause: &str) -> Error {
        self.client.error(cause)
    }

    pub(super) fn incomplete(&self, cause: &str) -> Error {
        self.error(&format!("the server's answer is incomplete: {cause}")).advise(
            "Nothing is reported from part of the data. Check the cluster's health and the query, and try again.",
        )
    }

    pub(super) fn repeated(&self, id: &str) -> Error {
        self.error(&format!("two documents have the id {}", quote(id)))
            .advise("Name one index, not an alias over old and new copies, or a unique --id-field.")
    }
}

pub(super) fn reason(error: &Value) -> &str {
    [&error["root_cause"][0]["reason"], &error["reason"], error]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or("no reason was given")
}

fn credentials() -> Credentials {
    let key = Credentials { variables: VARIABLES, ..Credentials::token("ApiKey", "EXIR_INDEX_API_KEY") };
    match (std::env::var("EXIR_INDEX_USER"), std::env::var("EXIR_INDEX_PASSWORD")) {
        (Ok(user), Ok(password)) if key.header.is_none() && !password.is_empty() => {
            let encoded = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
            Credentials { header: Some(format!("Basic {encoded}")), secrets: vec![encoded, password], ..key }
        }
        _ => key,
    }
}

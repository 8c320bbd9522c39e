//! Makes a log by asking any HTTP search service.

use std::io::Write;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::SearchOptions;
use crate::collection::cluster::{PLACEHOLDER, Template};
use crate::data::{Record, Topics, record};
use crate::error::{Error, Result, check_range, quote};
use crate::io::http::{Answer, Client, Connection, Credentials, JSON};
use crate::io::log::{self, Search};
use crate::io::{address, documents};
use crate::message::Message;
use crate::progress::Progress;

const KEY: &str = "EXIR_API_KEY";
/// The largest answer to one search, in bytes.
const ANSWER_LIMIT: u64 = 64 << 20;
/// If this many answers in a row from the start have no list of hits, it is somewhere else.
const TRIES: usize = 20;
/// Where the usual services put their hits. The empty path is the answer itself.
const USUAL_PATHS: [&str; 9] =
    ["", "hits", "hits.hits", "results", "response.docs", "root.children", "items", "documents", "data"];

/// How to ask a search service.
#[derive(Clone, Default)]
pub struct EndpointOptions {
    /// Its address. `{{query}}` in it stands for the query's text.
    pub address: String,
    /// The body to POST. Without one, the request is a GET.
    pub template: Option<Template>,
    /// The path to the list of hits in the answer, such as `data.products`; by default, a usual one.
    pub hits: Option<String>,
    /// The field of a hit that holds its id; by default, a usual one.
    pub id_field: Option<String>,
    /// The most hits to keep for a query; by default, all that the service returns.
    pub depth: Option<usize>,
    /// How to reach it.
    pub connection: Connection,
}

/// What `exir search --endpoint` makes.
#[derive(Debug)]
pub struct SearchLog {
    /// One for each topic. [`Run::of_searches`](crate::Run::of_searches) makes a run of them.
    pub searches: Vec<Search>,
    /// What the user should know.
    pub notes: Vec<Message>,
}

impl SearchLog {
    /// Writes it as JSON Lines.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        self.searches.iter().try_for_each(|search| search.write(out))
    }
}

/// Asks for one topic at a time, since the service may be in production. The notes are left empty.
pub fn by_endpoint(topics: &Topics, options: &EndpointOptions, progress: &dyn Progress) -> Result<SearchLog> {
    check_range("depth", options.depth.unwrap_or(1), SearchOptions::DEPTHS)?;
    let client = client(options)?;
    progress.stage("Searching", Some(topics.iter().len() as u64));
    let (mut searches, mut found_a_list) = (Vec::new(), false);
    for (number, (id, text)) in (1..).zip(topics.iter()) {
        progress.check_cancelled()?;
        let in_search =
            |error: Error| error.in_part(format_args!("the search for query {}, {}", quote(id), quote(text)));
        let answer = ask(&client, text, options).map_err(|error| match number {
            1 => in_search(error),
            _ => in_search(error)
                .advise("It answered the queries before this one. Mend the service, or leave this topic out."),
        })?;
        // Many services leave the list out when nothing matches.
        let hits = hits(&answer, options).map_err(in_search)?;
        found_a_list |= hits.is_some();
        if !found_a_list && number == topics.iter().len().min(TRIES) {
            let place = options
                .hits
                .as_deref()
                .map_or_else(|| "in a usual place".to_owned(), |path| format!("at {}", quote(path)));
            let error = client.error(&format!("the answer has no list of hits {place}: {answer}"));
            return Err(in_search(error).advise("Give the path to the list with --hits, as in --hits=data.products."));
        }
        let fields = topics.fields(id).cloned().unwrap_or_default();
        searches.push(Search {
            id: Some(id.to_string()),
            query: text.to_owned(),
            fields,
            hits: hits.unwrap_or_default(),
        });
        progress.advance(1);
    }
    Ok(SearchLog { searches, notes: Vec::new() })
}

fn client(options: &EndpointOptions) -> Result<Client> {
    if !address::is_address(&options.address) {
        return Err(Error::usage("--endpoint is not an address")
            .advise("Write it like 'http://localhost:8080/search?q={{query}}'."));
    }
    let filled = |word: &str| address::parse(&options.address.replace(PLACEHOLDER, word), KEY);
    if filled("a")?.authority() != filled("b")?.authority() {
        return Err(Error::usage("{{query}} stands in the address's host, where a topic could choose the server")
            .advise("Put it in the path or in a parameter."));
    }
    if options.template.is_none() && filled("a")? == filled("b")? {
        return Err(Error::usage("the request has no place for the topic's text")
            .advise("Write {{query}} in the address, as in ?q={{query}}, or give a body with --template."));
    }
    let address = options.address.replace(PLACEHOLDER, "");
    Client::new(
        &address,
        address::shown_with(&address, |last| last.ends_with("search")),
        Credentials::token("Bearer", KEY),
        &options.connection,
    )
}

fn ask(client: &Client, text: &str, options: &EndpointOptions) -> Result<Value> {
    let address = options.address.replace(PLACEHOLDER, &utf8_percent_encode(text, NON_ALPHANUMERIC).to_string());
    let body = options.template.as_ref().map(|template| template.filled(text).to_string());
    client.json(client.send(&address, body.as_deref().map(|body| (JSON, body)), ANSWER_LIMIT, Answer::is_passing)?)
}

/// `None` if the answer has no list of hits.
fn hits(answer: &Value, options: &EndpointOptions) -> Result<Option<Vec<Record>>> {
    let hits = match &options.hits {
        Some(path) => list_at(answer, path),
        None => USUAL_PATHS.iter().find_map(|path| list_at(answer, path)),
    };
    let kept = hits.map(|hits| hits.iter().take(options.depth.unwrap_or(usize::MAX)));
    kept.map(|hits| hits.map(|hit| logged(hit, options.id_field.as_deref())).collect()).transpose()
}

/// The list at a path of keys and positions, with dots between them.
fn list_at<'a>(answer: &'a Value, path: &str) -> Option<&'a Vec<Value>> {
    let step = |value: &'a Value, key: &str| value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?));
    path.split('.').filter(|key| !key.is_empty()).try_fold(answer, step)?.as_array()
}

/// A hit with its id under `id`, and without the engine's own fields other than the score.
fn logged(hit: &Value, id_field: Option<&str>) -> Result<Record> {
    let mut fields = log::unwrapped(hit.clone());
    let (name, id) = documents::id_of(&fields, id_field)?;
    fields.retain(|key, _| *key != name && !record::same_name(key, "id") && (!key.starts_with('_') || key == "_score"));
    let rest = fields.into_iter().map(|(key, value)| (if key == "_score" { "score".to_owned() } else { key }, value));
    Ok([("id".to_owned(), (*id).into())].into_iter().chain(rest).collect())
}

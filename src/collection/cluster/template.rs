//! Runs a team's own query for each topic.

use std::path::Path;

use serde_json::{Value, json};

use super::Server;
use crate::data::DocId;
use crate::error::{Error, Result};
use crate::io::json;
use crate::io::source::Lines;

pub const PLACEHOLDER: &str = "{{query}}";
const ADVICE: &str = "Write a search's body with \"{{query}}\" as a whole value, as in {\"query\": {\"match\": {\"text\": \"{{query}}\"}}}.";

/// A search's body, with `"{{query}}"` wherever the topic's text goes.
#[derive(Clone)]
pub struct Template(Value);

/// A result of a search.
pub struct Hit {
    pub doc: DocId,
    /// `None` if the search sorts by something else.
    pub score: Option<f64>,
    /// The values that it was sorted by, if the search has a sort.
    pub sort: Value,
}

impl Template {
    /// Reads one from a JSON file.
    pub fn read(path: &Path) -> Result<Self> {
        let body = serde_json::from_str(&Lines::open(path)?.into_text()?)
            .map_err(|error| json::broken(&error).advise(ADVICE).at_line(path, error.line() as u64))?;
        Self::new(body).map_err(|error| error.in_file(path))
    }

    /// Fails unless `"{{query}}"` stands in the body as a whole value, and nowhere else.
    pub fn new(body: Value) -> Result<Self> {
        let filled = fill(&body, "");
        let spliced = filled.to_string().contains(PLACEHOLDER);
        if spliced || filled == body || !body.is_object() {
            let cause = if spliced {
                "{{query}} stands inside a longer string, a key or a script, where a topic could change the query"
            } else {
                "the template has no place for the topic's text"
            };
            return Err(Error::input(cause).advise(ADVICE));
        }
        Ok(Self(body))
    }

    /// The body for a topic's text.
    pub(crate) fn filled(&self, text: &str) -> Value {
        fill(&self.0, text)
    }

    /// Each text's `depth` best documents.
    pub(crate) fn search(&self, server: &Server, texts: &[&str], depth: usize) -> Result<Vec<Vec<Hit>>> {
        let body = |text: &&str| {
            let mut body = self.filled(text);
            // A run starts at the first result, and needs each one's id.
            if let Some(fields) = body.as_object_mut() {
                fields.retain(|key, _| !["from", "search_after", "stored_fields"].contains(&&key[..]));
            }
            (body["size"], body["_source"], body["fields"]) = (
                self.window().map_or(depth as u64, |window| window.min(depth as u64)).into(),
                false.into(),
                json!(server.id_field.as_slice()),
            );
            body
        };
        // Only a search of its own takes the parameter.
        if let Some(pipeline) = &server.pipeline {
            let search =
                |body: Value| ranking(server, server.hits(&server.post(None, &format!("_search?{pipeline}"), &body)?)?);
            return texts.iter().map(body).map(search).collect();
        }
        let lines: String = texts.iter().map(|text| format!("{{}}\n{}\n", body(text))).collect();
        let answer = server.request(None, "_msearch", Some(("application/x-ndjson", &lines)))?;
        (0..texts.len()).map(|at| ranking(server, server.hits(&answer["responses"][at])?)).collect()
    }

    /// How many results Elasticsearch fuses or re-ranks, if it does. It refuses to give more, and a wider window would
    /// be another ranking.
    fn window(&self) -> Option<u64> {
        let places = ["/retriever/rrf", "/retriever/linear", "/retriever/text_similarity_reranker", "/rank/rrf"];
        let fusion = places.into_iter().find_map(|place| self.0.pointer(place))?;
        Some(
            [&fusion["rank_window_size"], &fusion["window_size"], &self.0["size"]]
                .into_iter()
                .find_map(Value::as_u64)
                .unwrap_or(10),
        )
    }
}

/// The value with the text in place of each placeholder. A script's source is never such a place.
fn fill(value: &Value, text: &str) -> Value {
    match value {
        Value::String(string) if string == PLACEHOLDER => text.into(),
        Value::Array(items) => items.iter().map(|item| fill(item, text)).collect(),
        Value::Object(fields) => {
            let is_code = |name: &str, value: &Value| {
                value.is_string() && (name == "script" || name == "source" && fields.contains_key("lang"))
            };
            let filled = |(name, value): (&String, &Value)| {
                let is_script = name == "script" && value["source"] == PLACEHOLDER;
                (name.clone(), if is_script || is_code(name, value) { value.clone() } else { fill(value, text) })
            };
            Value::Object(fields.iter().map(filled).collect())
        }
        other => other.clone(),
    }
}

fn ranking(server: &Server, hits: &[Value]) -> Result<Vec<Hit>> {
    let hit = |hit: &Value| Ok(Hit { doc: server.id(hit)?, score: hit["_score"].as_f64(), sort: hit["sort"].clone() });
    let ranking: Vec<_> = hits.iter().map(hit).collect::<Result<_>>()?;
    // OpenSearch parts the legs of a hybrid query by such scores, which a pipeline takes out.
    if ranking.iter().any(|hit| hit.score.is_some_and(|score| (score / -9_549_511_920.0 - 1.0).abs() < 1e-6)) {
        return Err(server
            .error("the hybrid query ran without a pipeline that combines its scores")
            .advise("Add ?search_pipeline=NAME to the address."));
    }
    let mut seen = foldhash::HashSet::default();
    match ranking.iter().find(|hit| !seen.insert(&hit.doc)) {
        Some(hit) => Err(server.repeated(&hit.doc)),
        None => Ok(ranking),
    }
}

//! Runs a team's own query for each topic.

use std::path::Path;

use serde_json::{Value, json};

use super::Server;
use crate::error::{Error, Result};
use crate::formats::source::Lines;
use crate::formats::{DocId, json};

const PLACEHOLDER: &str = "{{query}}";

/// A search's body, with `"{{query}}"` wherever the topic's text goes.
pub struct Template(Value);

impl Template {
    pub fn read(path: &Path) -> Result<Self> {
        let advice = "Write a search's body with \"{{query}}\" as a whole value, as in {\"query\": {\"match\": {\"text\": \"{{query}}\"}}}.";
        let body: Value = serde_json::from_str(&Lines::open(path)?.into_text()?)
            .map_err(|error| json::broken(&error).advise(advice).at_line(path, error.line() as u64))?;
        let filled = fill(&body, "");
        let spliced = filled.to_string().contains(PLACEHOLDER);
        if spliced || filled == body || !body.is_object() {
            let cause = if spliced {
                "{{query}} stands inside a longer string, a key or a script, where a topic could change the query"
            } else {
                "the template has no place for the topic's text"
            };
            return Err(Error::new(cause).advise(advice).in_file(path));
        }
        Ok(Self(body))
    }

    /// Each text's `depth` best documents, in one request.
    pub fn search(&self, server: &Server, texts: &[&str], depth: usize) -> Result<Vec<Vec<(DocId, f64)>>> {
        let mut lines = String::new();
        for text in texts {
            let mut body = fill(&self.0, text);
            (body["size"], body["_source"], body["fields"]) =
                (depth.into(), false.into(), json!(server.id_field.as_slice()));
            lines += &format!("{{}}\n{body}\n");
        }
        let answer = server.request(None, "_msearch", Some(("application/x-ndjson", &lines)))?;
        (0..texts.len()).map(|at| ranking(server, server.hits(&answer["responses"][at])?)).collect()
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

/// If a sort or a rescorer orders the hits against their scores, the order is what users see, so it gives the scores.
fn ranking(server: &Server, hits: &[Value]) -> Result<Vec<(DocId, f64)>> {
    let scores = hits
        .iter()
        .map(|hit| hit["_score"].as_f64())
        .collect::<Option<Vec<_>>>()
        .filter(|scores| scores.is_sorted_by(|a, b| a >= b));
    let scores = scores.unwrap_or_else(|| (1..=hits.len()).rev().map(|score| score as f64).collect());
    let ranking: Vec<_> =
        hits.iter().zip(scores).map(|(hit, score)| Ok((server.id(hit)?, score))).collect::<Result<_>>()?;
    let mut seen = foldhash::HashSet::default();
    match ranking.iter().find(|(id, _)| !seen.insert(id)) {
        Some((id, _)) => Err(server.repeated(id)),
        None => Ok(ranking),
    }
}

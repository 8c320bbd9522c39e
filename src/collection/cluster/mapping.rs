//! What an index's mapping says about the field to explain.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Server;
use crate::data::record;
use crate::error::{Error, Result, quote};

pub struct Mapping {
    pub field: String,
    /// Where its text stands in a document: the field itself or, for a multi-field, its parent.
    path: String,
    /// That place, and the fields that are copied to it.
    sources: BTreeSet<String>,
    pub analyser: String,
    pub search_analyser: String,
    /// Whether the id's field is analysed, so that an id is no term of it.
    pub id_is_text: bool,
    /// The indexes that take no document without a routing value.
    pub routed: BTreeSet<String>,
    /// The field that every document of a data stream must have.
    timestamp: Option<String>,
    /// The indexes behind the address.
    pub indexes: Vec<String>,
    /// The other fields, and those not worth fetching.
    pub others: BTreeSet<String>,
    pub unwanted: BTreeSet<String>,
}

impl Mapping {
    pub fn read(server: &Server, field: &str) -> Result<Self> {
        let answer = server.request(None, "_mapping/field/*", None)?;
        let alias = |entry: &Value| {
            Some(entry["mappings"][field]["mapping"].as_object()?.values().next()?["path"].as_str()?.to_owned())
        };
        let targets: BTreeSet<_> = answer.as_object().into_iter().flatten().map(|(_, entry)| alias(entry)).collect();
        if targets.len() > 1 {
            return Err(server
                .error(&format!("{} stands for different fields in different indexes", quote(field)))
                .advise("Name one index, or the field itself."));
        }
        let field = targets.first().and_then(Option::as_deref).unwrap_or(field);
        let mut mapping = Self {
            field: field.to_owned(),
            path: field.to_owned(),
            sources: BTreeSet::new(),
            analyser: String::new(),
            search_analyser: String::new(),
            id_is_text: false,
            routed: BTreeSet::new(),
            timestamp: None,
            indexes: Vec::new(),
            others: BTreeSet::new(),
            unwanted: BTreeSet::new(),
        };
        let mut indexes: Vec<_> = answer
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(index, entry)| Some((index, entry["mappings"].as_object()?)))
            .collect();
        indexes.sort_by_key(|(index, _)| *index);
        for (index, fields) in indexes {
            let described = |name: &str| fields.get(name)?["mapping"].as_object()?.values().next();
            let setting = |name: &str, key: &str| described(name)?[key].as_str();
            let is_text =
                |name: &&str| matches!(setting(name, "type"), Some("text" | "match_only_text" | "search_as_you_type"));
            if !is_text(&field) {
                let mut error = Error::unknown("text field", field, fields.keys().map(String::as_str).filter(is_text));
                if let Some(kind) = setting(field, "type") {
                    let cause = format!("the field {} is of the type {}, not analysed text", quote(field), quote(kind));
                    error = Error::usage(cause).advise(error.advice().cloned().unwrap_or_default());
                }
                return Err(error.at(format_args!("index {}", quote(index))));
            }
            mapping.id_is_text |= server.id_field.as_deref().is_some_and(|name| is_text(&name));
            if let Some((parent, _)) = field.rsplit_once('.').filter(|(parent, _)| setting(parent, "type").is_some()) {
                parent.clone_into(&mut mapping.path);
            }
            for name in fields.keys() {
                let targets = described(name).and_then(|described| described["copy_to"].as_array());
                if *name == mapping.path || targets.into_iter().flatten().any(|target| *target == mapping.path) {
                    mapping.sources.insert(name.clone());
                }
            }
            for name in fields.keys().filter(|name| !name.starts_with('_') && *name != field) {
                let is_vector = setting(name, "type")
                    .is_some_and(|kind| kind.contains("vector") || kind == "rank_features" || kind == "binary");
                if is_vector { &mut mapping.unwanted } else { &mut mapping.others }.insert(name.clone());
            }
            if described("_routing").is_some_and(|routing| routing["required"] == true) {
                mapping.routed.insert(index.clone());
            }
            if let Some(stream) = described("_data_stream_timestamp").filter(|stream| stream["enabled"] == true) {
                mapping.timestamp = Some(stream["timestamp_field"]["name"].as_str().unwrap_or("@timestamp").to_owned());
            }
            mapping.indexes.push(index.clone());
        }
        if mapping.indexes.is_empty() {
            return Err(server.error("no index has that name").advise("Check the address."));
        }
        mapping.refuse_nested(server)?;
        mapping.read_analysers(server)?;
        Ok(mapping)
    }

    /// The server gives no terms or statistics for a nested field, whose parts are documents of their own.
    fn refuse_nested(&self, server: &Server) -> Result<()> {
        let Some((objects, _)) = self.path.rsplit_once('.') else { return Ok(()) };
        let answer = server.request(None, "_mapping", None)?;
        for index in &self.indexes {
            let mut object = &answer[index]["mappings"];
            for name in objects.split('.') {
                object = &object["properties"][name];
                if object["type"] == "nested" && object["include_in_root"] != true {
                    return Err(server
                        .error(&format!("{} lies in the nested field {}, for which the server gives no statistics", quote(&self.field), quote(name)))
                        .advise("Name a field that it is copied to with copy_to, or export the documents and give them as --docs."));
                }
            }
        }
        Ok(())
    }

    /// With the defaults, the mapping also names an analyser that the field takes from the index's settings.
    fn read_analysers(&mut self, server: &Server) -> Result<()> {
        let escaped: String = self.field.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let answer = server.request(None, &format!("_mapping/field/{escaped}?include_defaults=true"), None)?;
        let analysers = |index: &String| {
            let described =
                answer[index]["mappings"][&self.field]["mapping"].as_object().and_then(|found| found.values().next());
            let setting = |key: &str| described.and_then(|described| described[key].as_str());
            let analyser = setting("analyzer").unwrap_or("default");
            (analyser.to_owned(), setting("search_analyzer").unwrap_or(analyser).to_owned())
        };
        let first = analysers(&self.indexes[0]);
        if let Some(index) = self.indexes.iter().find(|index| analysers(index) != first) {
            return Err(self.differs(server, index));
        }
        (self.analyser, self.search_analyser) = first;
        Ok(())
    }

    /// The field's text in a document's source; `None` if it has none. The server's own `fields` leaves out
    /// a field that is copied from several, unless the document has them all.
    pub fn text(&self, source: &Value) -> Option<String> {
        let mut parts = Vec::new();
        self.gather(source, "", &mut parts);
        (!parts.is_empty()).then(|| parts.join(" "))
    }

    fn gather(&self, value: &Value, path: &str, parts: &mut Vec<String>) {
        match value {
            Value::Null => {}
            Value::Array(items) => items.iter().for_each(|item| self.gather(item, path, parts)),
            Value::Object(fields) => {
                let dot = if path.is_empty() { "" } else { "." };
                for (name, inner) in fields {
                    self.gather(inner, &format!("{path}{dot}{name}"), parts);
                }
            }
            _ if self.sources.contains(path) => parts.push(record::text(value).into_owned()),
            _ => {}
        }
    }

    /// A document that has this in the field, and otherwise only what it must have.
    pub fn document(&self, text: Value) -> Value {
        let mut document = self.path.rsplit('.').fold(text, |inner, name| json!({name: inner}));
        if let Some(timestamp) = &self.timestamp {
            document[timestamp] = 0.into();
        }
        document
    }

    pub fn differs(&self, server: &Server, index: &str) -> Error {
        server
            .error(&format!(
                "the indexes {} and {} analyse {} differently",
                quote(&self.indexes[0]),
                quote(index),
                quote(&self.field)
            ))
            .advise("Name one of them, not the alias.")
    }
}

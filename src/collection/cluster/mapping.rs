//! What an index's mapping says about the field to explain.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Server;
use crate::error::{Error, Result, quote};

pub struct Mapping {
    pub field: String,
    /// Where its text stands in a document: the field itself or, for a multi-field, its parent.
    path: String,
    pub analyser: String,
    /// The indexes behind the address.
    pub indexes: Vec<String>,
    /// The other fields, and those not worth fetching.
    pub others: BTreeSet<String>,
    pub unwanted: BTreeSet<String>,
}

impl Mapping {
    pub fn read(server: &Server, field: &str) -> Result<Self> {
        let answer = server.request(None, "_mapping/field/*", None)?;
        let mut mapping = Self {
            field: field.to_owned(),
            path: field.to_owned(),
            analyser: String::new(),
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
            let setting =
                |name: &str, key: &str| fields.get(name)?["mapping"].as_object()?.values().next()?[key].as_str();
            let is_text = |name: &&str| matches!(setting(name, "type"), Some("text" | "match_only_text"));
            if !is_text(&field) {
                let error = Error::unknown("text field", field, fields.keys().map(String::as_str).filter(is_text));
                return Err(error.at(format_args!("index {}", quote(index))));
            }
            let analyser = setting(field, "analyzer").unwrap_or("default");
            if mapping.indexes.is_empty() {
                analyser.clone_into(&mut mapping.analyser);
            } else if mapping.analyser != analyser {
                return Err(mapping.differs(server, index));
            }
            if let Some((parent, _)) = field.rsplit_once('.').filter(|(parent, _)| setting(parent, "type").is_some()) {
                parent.clone_into(&mut mapping.path);
            }
            for name in fields.keys().filter(|name| !name.starts_with('_') && *name != field) {
                let is_vector = setting(name, "type")
                    .is_some_and(|kind| kind.contains("vector") || kind == "rank_features" || kind == "binary");
                if is_vector { &mut mapping.unwanted } else { &mut mapping.others }.insert(name.clone());
            }
            mapping.indexes.push(index.clone());
        }
        if mapping.indexes.is_empty() {
            return Err(server.error("no index has that name").advise("Check the address."));
        }
        Ok(mapping)
    }

    /// A document that has this text in the field, and nothing else.
    pub fn document(&self, text: &str) -> Value {
        self.path.rsplit('.').fold(json!(text), |inner, name| json!({name: inner}))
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

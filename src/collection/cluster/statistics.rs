//! The statistics that the server's own ranker uses, summed over shards.
//!
//! A search would count other things: documents that lack the field, only those that an alias's filter
//! or a search pipeline lets through, and none that were deleted but are still in a segment.

use serde_json::json;

use super::{Mapping, Server};
use crate::error::Result;

/// Terms in one request.
const BATCH: usize = 2000;

/// Every shard behind an address, as its index and the parameter that leads to it.
pub struct Shards(Vec<(String, String)>);

#[derive(Default)]
pub struct Statistics {
    /// The documents that have a term in the field.
    pub documents: u64,
    pub tokens: u64,
    /// Of each term that was asked about.
    pub frequencies: Vec<u64>,
}

/// A routing value for each of an index's shards, found by trying.
fn routings(server: &Server, index: &str, count: u64) -> Result<Vec<String>> {
    let mut found = std::collections::BTreeMap::new();
    for parameter in (0..40 * count).map(|value| format!("routing={value}")) {
        let answer = server.request(Some(index), &format!("_search_shards?{parameter}"), None)?;
        let Some([copies]) = answer["shards"].as_array().map(Vec::as_slice) else { continue };
        found.entry(copies[0]["shard"].as_u64()).or_insert(parameter);
        if found.len() as u64 == count {
            return Ok(found.into_values().collect());
        }
    }
    Err(server
        .error("no routing value leads to a single shard, as with a routing_partition_size, so none can be asked for its statistics")
        .advise("Export the documents and give them as --docs."))
}

impl Shards {
    pub fn of(server: &Server, mapping: &Mapping) -> Result<Self> {
        let mut shards = Vec::new();
        for index in &mapping.indexes {
            let answer = server.search(Some(index), &json!({"size": 0, "track_total_hits": false}))?;
            let count = answer["_shards"]["total"].as_u64().ok_or_else(|| server.incomplete("it names no shards"))?;
            let parameters = match mapping.routed.contains(index) {
                true => routings(server, index, count)?,
                false => (0..count).map(|shard| format!("preference=_shards:{shard}")).collect(),
            };
            shards.extend(parameters.into_iter().map(|parameter| (index.clone(), parameter)));
        }
        Ok(Self(shards))
    }

    /// The terms go as the values of an artificial document, each left whole.
    pub fn statistics(&self, server: &Server, mapping: &Mapping, terms: &[&str]) -> Result<Statistics> {
        let mut total = Statistics { frequencies: vec![0; terms.len()], ..Statistics::default() };
        for (number, (batch, frequencies)) in terms.chunks(BATCH).zip(total.frequencies.chunks_mut(BATCH)).enumerate() {
            let request = json!({
                "doc": mapping.document(json!(batch)),
                "fields": [mapping.field],
                "per_field_analyzer": {&mapping.field: "keyword"},
                "term_statistics": true,
                "positions": false,
                "offsets": false,
            });
            for (index, shard) in &self.0 {
                let answer = server.post(Some(index), &format!("_termvectors?{shard}"), &request)?;
                let vector = &answer["term_vectors"][&mapping.field];
                if !vector["terms"].is_object() {
                    return Err(server.incomplete(&format!("a shard of {index} gave no statistics")));
                }
                // A shard on which no document has the field answers with nothing, or with -1.
                let count = |count: &serde_json::Value| count.as_u64().unwrap_or(0);
                for (term, frequency) in batch.iter().zip(&mut *frequencies) {
                    *frequency += count(&vector["terms"][term]["doc_freq"]);
                }
                if number == 0 {
                    total.documents += count(&vector["field_statistics"]["doc_count"]);
                    total.tokens += count(&vector["field_statistics"]["sum_ttf"]);
                }
            }
        }
        Ok(total)
    }
}

//! An OpenSearch or Elasticsearch index as a source. Only the ranked documents and the statistics of
//! the query's terms are fetched, and every request only reads.

mod mapping;
mod server;
mod template;
mod terms;

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use serde_json::{Value, json};

use mapping::Mapping;
pub use server::Server;
pub use template::Template;
use terms::Analysed;

use super::{Passage, Source, Summary};
use crate::error::Result;
use crate::formats::documents::Document;
use crate::formats::{DocId, Fingerprint};
use crate::text::{Analyser, Language, Lexicon, Token};

/// Documents or terms in one request.
const BATCH: usize = 200;
/// Queries share documents, so this many are remembered.
const REMEMBERED: usize = 20_000;

type Fetched = Arc<(Document, Analysed)>;

pub struct Cluster {
    server: Server,
    mapping: Mapping,
    summary: Summary,
    remembered: Mutex<HashMap<DocId, Fetched>>,
}

impl Cluster {
    /// Connects, and checks that `field` is text that every index analyses alike.
    pub fn open(server: Server, field: &str) -> Result<Self> {
        let mapping = Mapping::read(&server, field)?;
        let mut cluster = Self {
            summary: Summary {
                documents: 0,
                tokens: 0,
                fields: mapping.others.clone(),
                analyser: Arc::new(Analyser::of(Language::NONE)),
                analysis: format!("the server's, for the field {field} ({})", mapping.analyser),
                fingerprint: String::new(),
                example: DocId::default(),
            },
            server,
            mapping,
            remembered: Mutex::default(),
        };
        let counted = cluster.server.search(&json!({"size": 0, "track_total_hits": true}))?;
        let documents = counted["hits"]["total"]["value"].as_u64().unwrap_or_default();
        let some = cluster.documents(&json!({"exists": {"field": field}}), 20)?;
        let sample: Vec<_> =
            some.iter().map(|document| &document.text[..document.text.floor_char_boundary(500)]).collect();
        let mean_length = terms::mean_length(&cluster.server, &cluster.mapping, &sample.join(" "))?;
        let (tokens, mut fingerprint) = ((mean_length * documents as f64).round() as u64, Fingerprint::default());
        fingerprint.add(&[
            cluster.mapping.indexes.concat().as_bytes(),
            &documents.to_le_bytes(),
            &tokens.to_le_bytes(),
        ]);
        let example = some.into_iter().map(|document| document.id).min().unwrap_or_default();
        cluster.summary =
            Summary { documents, tokens, fingerprint: fingerprint.to_string(), example, ..cluster.summary };
        Ok(cluster)
    }

    /// The first documents that match a query. One that lacks the field has no text, and is left out.
    fn documents(&self, query: &Value, size: usize) -> Result<Vec<Document>> {
        let fields: Vec<_> = [&self.mapping.field].into_iter().chain(&self.server.id_field).collect();
        let answer = self.server.search(
            &json!({"query": query, "size": size, "fields": fields, "_source": {"excludes": self.mapping.unwanted}}),
        )?;
        let document = |hit: &Value| {
            let values = hit["fields"][&self.mapping.field].as_array()?;
            let text = values.iter().map(crate::formats::fields::text).collect::<Vec<_>>().join(" ");
            Some(self.server.id(hit).map(|id| Document {
                id,
                text,
                metadata: hit["_source"].as_object().cloned().unwrap_or_default(),
            }))
        };
        self.server.hits(&answer)?.iter().filter_map(document).collect()
    }

    fn analysed(&self, documents: Vec<Document>) -> Result<Vec<Fetched>> {
        let analysed = terms::analyse(
            &self.server,
            &self.mapping,
            &documents.iter().map(|document| &document.text[..]).collect::<Vec<_>>(),
        )?;
        Ok(documents.into_iter().zip(analysed).map(Arc::new).collect())
    }

    fn passage(&self, fetched: &Fetched, lexicon: &mut Lexicon) -> Passage {
        Passage {
            document: fetched.0.clone(),
            tokens: fetched.1.tokens(&fetched.0.text, &self.summary.analyser, lexicon),
        }
    }
}

impl Source for Cluster {
    fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Counted by a search: a term vector's own statistics cover one shard only.
    fn document_frequencies(&self, terms: &[&str]) -> Result<Vec<u64>> {
        let mut frequencies = Vec::new();
        for batch in terms.chunks(BATCH) {
            let filters: Vec<_> =
                batch.iter().map(|term| json!({"term": {&self.mapping.field: {"value": term}}})).collect();
            let answer = self.server.search(&json!({"size": 0, "query": {"bool": {"should": filters}}, "aggs": {"terms": {"filters": {"filters": filters}}}}))?;
            let counts = (0..batch.len())
                .map(|at| answer["aggregations"]["terms"]["buckets"][at]["doc_count"].as_u64())
                .collect::<Option<Vec<_>>>();
            frequencies.extend(counts.ok_or_else(|| self.server.incomplete("a term's count is missing"))?);
        }
        Ok(frequencies)
    }

    /// Found by a search, which unlike `_mget` works through an alias and with custom routing.
    fn passages(&self, ids: &[&DocId], lexicon: &mut Lexicon) -> Result<Vec<Option<Passage>>> {
        let remembered = || self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        let mut found: HashMap<DocId, Fetched> =
            ids.iter().filter_map(|&id| Some((id.clone(), Arc::clone(remembered().get(id)?)))).collect();
        let wanted: std::collections::BTreeSet<_> = ids.iter().filter(|id| !found.contains_key(**id)).collect();
        for batch in Vec::from_iter(wanted).chunks(BATCH) {
            let query = self
                .server
                .id_field
                .as_ref()
                .map_or_else(|| json!({"ids": {"values": batch}}), |field| json!({"terms": {field: batch}}));
            for fetched in self.analysed(self.documents(&query, batch.len() + 1)?)? {
                if found.insert(fetched.0.id.clone(), Arc::clone(&fetched)).is_some() {
                    return Err(self.server.repeated(&fetched.0.id));
                }
                let mut remembered = remembered();
                if remembered.len() < REMEMBERED {
                    remembered.insert(fetched.0.id.clone(), fetched);
                }
            }
        }
        Ok(ids.iter().map(|&id| found.get(id).map(|fetched| self.passage(fetched, lexicon))).collect())
    }

    fn analyse(&self, texts: &[&str], lexicon: &mut Lexicon) -> Result<Vec<Vec<Token>>> {
        let mut tokens = Vec::new();
        for batch in texts.chunks(BATCH) {
            let analysed = terms::analyse(&self.server, &self.mapping, batch)?;
            tokens.extend(
                batch
                    .iter()
                    .zip(analysed)
                    .map(|(text, analysed)| analysed.tokens(text, &self.summary.analyser, lexicon)),
            );
        }
        Ok(tokens)
    }

    fn sample(&self, size: u64, lexicon: &mut Lexicon) -> Result<Vec<Passage>> {
        let at_random =
            json!({"function_score": {"random_score": {"seed": 0, "field": "_seq_no"}, "boost_mode": "replace"}});
        Ok(self
            .analysed(self.documents(&at_random, size as usize)?)?
            .iter()
            .map(|fetched| self.passage(fetched, lexicon))
            .collect())
    }
}

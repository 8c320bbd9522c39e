//! An OpenSearch or Elasticsearch index as a source. Only the ranked documents and the statistics of
//! the query's terms are fetched, and every request only reads.

mod mapping;
mod server;
mod statistics;
mod template;
mod terms;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use serde_json::{Value, json};

use super::{Passage, Source, Summary};
use crate::data::{DocId, Document, Fingerprint};
use crate::error::Result;
use crate::stats::mean;
use crate::text::{Analyser, Language, Lexicon, Token};
use mapping::Mapping;
use statistics::Shards;
use terms::Analysed;

pub use server::Server;
pub use template::{Hit, PLACEHOLDER, Template};

/// Documents in one request.
const BATCH: usize = 200;
/// Queries share documents, so this many are remembered.
const REMEMBERED: usize = 20_000;
/// How many documents an id may match as a phrase, on average, where its field is analysed.
const PHRASE_MATCHES: usize = 10;
/// The documents that decide a metadata field's type.
const SCANNED: usize = 500;

type Fetched = Arc<(Document, Analysed)>;

pub struct Cluster {
    server: Server,
    mapping: Mapping,
    shards: Shards,
    summary: Summary,
    documents: Mutex<HashMap<DocId, Fetched>>,
    /// By their text.
    queries: Mutex<HashMap<String, Arc<Analysed>>>,
    frequencies: Mutex<HashMap<String, u64>>,
    /// The index's `max_result_window`, once a search has met it.
    window: AtomicUsize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cluster {
    /// Connects, and checks that `field` is text that every index analyses alike.
    pub fn open(server: Server, field: &str) -> Result<Self> {
        let mapping = Mapping::read(&server, field)?;
        let shards = Shards::of(&server, &mapping)?;
        let statistics = shards.statistics(&server, &mapping, &["any"])?;
        let mut fingerprint = Fingerprint::default();
        let counts = [statistics.documents, statistics.tokens].map(u64::to_le_bytes);
        fingerprint.add(&[mapping.indexes.concat().as_bytes(), counts.as_flattened()]);
        let for_queries =
            (mapping.search_analyser != mapping.analyser).then(|| format!(", {} for queries", mapping.search_analyser));
        let summary = Summary {
            documents: statistics.documents,
            tokens: statistics.tokens,
            tokens_per_word: 1.0,
            fields: mapping.others.clone(),
            text_fields: vec![field.to_owned()],
            analyser: Arc::new(Analyser::of(Language::NONE)),
            analysis: format!(
                "the server's, for the field {field} ({}{})",
                mapping.analyser,
                for_queries.unwrap_or_default()
            ),
            fingerprint: fingerprint.to_string(),
            example: DocId::default(),
        };
        let mut cluster = Self {
            server,
            mapping,
            shards,
            summary,
            documents: Mutex::default(),
            queries: Mutex::default(),
            frequencies: Mutex::default(),
            window: AtomicUsize::new(usize::MAX),
        };
        let some = cluster.at_random(20)?;
        cluster.summary.example = some.iter().map(|document| document.id.clone()).min().unwrap_or_default();
        cluster.summary.tokens_per_word = cluster.tokens_per_word(&some)?;
        Ok(cluster)
    }

    /// Fails if two indexes analyse these documents differently, or if there is no text to analyse.
    fn tokens_per_word(&self, some: &[Document]) -> Result<f64> {
        let sample: Vec<_> =
            some.iter().map(|document| &document.text[..document.text.floor_char_boundary(500)]).collect();
        let analysed = |index: &str| terms::analyse(&self.server, &self.mapping, index, None, &sample);
        let first = analysed(&self.mapping.indexes[0])?;
        for index in &self.mapping.indexes[1..] {
            if analysed(index)? != first {
                return Err(self.mapping.differs(&self.server, index));
            }
        }
        let stacks = first.iter().flat_map(|text| &text.0).map(|position| position.terms.len() as f64);
        mean(stacks).filter(|_| self.summary.documents > 0).ok_or_else(|| {
            self.server
                .error(&format!("no document has text in the field {}", self.mapping.field))
                .advise("Check --field, and that the index keeps _source.")
        })
    }

    /// The first documents that match a query. One that lacks the field has no text, and is `None`.
    fn search(&self, query: &Value, size: usize) -> Result<Vec<Option<Document>>> {
        let (fields, source) = (self.server.id_field.as_slice(), json!({"excludes": self.mapping.unwanted}));
        let size = size.min(self.window.load(Ordering::Relaxed));
        let answer =
            match self.server.search(None, &json!({"query": query, "size": size, "fields": fields, "_source": source}))
            {
                Ok(answer) => answer,
                Err(error) => {
                    let said = error.to_string();
                    let stated = said
                        .split_once("from + size must be less than or equal to: [")
                        .and_then(|(_, rest)| rest.split(']').next()?.parse().ok());
                    self.window
                        .fetch_min(stated.filter(|window| (2..size).contains(window)).ok_or(error)?, Ordering::Relaxed);
                    return self.search(query, size);
                }
            };
        let document = |hit: &Value| {
            let Some(text) = self.mapping.text(&hit["_source"]) else { return Ok(None) };
            let metadata = hit["_source"].as_object().cloned().unwrap_or_default();
            Ok(Some(Document { id: self.server.id(hit)?, text, metadata }))
        };
        self.server.hits(&answer)?.iter().map(document).collect()
    }

    /// The same documents each time.
    fn at_random(&self, size: usize) -> Result<Vec<Document>> {
        let query = json!({"function_score": {
            "query": {"exists": {"field": self.mapping.field}},
            "random_score": {"seed": 0, "field": "_seq_no"},
            "boost_mode": "replace",
        }});
        Ok(self.search(&query, size)?.into_iter().flatten().collect())
    }

    /// Found by a search, which unlike `_mget` works through an alias and with custom routing.
    fn with_ids(&self, ids: &[&DocId]) -> Result<Vec<Document>> {
        let (query, size) = match &self.server.id_field {
            None => (json!({"ids": {"values": ids}}), ids.len() + 1),
            Some(field) if self.mapping.id_is_text => {
                let phrases: Vec<_> = ids.iter().map(|id| json!({"match_phrase": {field: id}})).collect();
                (json!({"bool": {"should": phrases}}), BATCH * PHRASE_MATCHES)
            }
            Some(field) => (json!({"terms": {field: ids}}), ids.len() + 1),
        };
        let found = self.search(&query, size)?;
        let is_full = found.len() == self.window.load(Ordering::Relaxed);
        if is_full && ids.len() > 1 {
            return Ok(ids
                .chunks(ids.len().div_ceil(2))
                .map(|half| self.with_ids(half))
                .collect::<Result<Vec<_>>>()?
                .concat());
        }
        if self.mapping.id_is_text && (is_full || found.len() == size) {
            return Err(self
                .server
                .error("the id's field is analysed text, in which ids match too many documents")
                .advise("Give --id-field a keyword field, such as its .keyword."));
        }
        Ok(found.into_iter().flatten().filter(|document| ids.contains(&&document.id)).collect())
    }

    fn analysed(&self, texts: &[&str], analyser: Option<&str>) -> Result<Vec<Analysed>> {
        terms::analyse(&self.server, &self.mapping, &self.mapping.indexes[0], analyser, texts)
    }

    fn fetched(&self, documents: Vec<Document>) -> Result<Vec<Fetched>> {
        let analysed = self.analysed(&documents.iter().map(|document| &document.text[..]).collect::<Vec<_>>(), None)?;
        Ok(documents.into_iter().zip(analysed).map(Arc::new).collect())
    }

    fn query(&self, text: &str) -> Result<Arc<Analysed>> {
        self.expect_queries(&[text])?;
        Ok(lock(&self.queries).get(text).cloned().unwrap_or_default())
    }

    fn passage(&self, fetched: &Fetched, query: &Analysed, lexicon: &mut Lexicon) -> Passage {
        let (document, analysed) = &**fetched;
        Passage {
            document: document.clone(),
            tokens: analysed.tokens(&document.text, query, &self.summary.analyser, lexicon),
        }
    }
}

impl Source for Cluster {
    fn summary(&self) -> &Summary {
        &self.summary
    }

    fn document_frequencies(&self, terms: &[&str]) -> Result<Vec<u64>> {
        let unknown: BTreeSet<_> =
            terms.iter().copied().filter(|&term| !lock(&self.frequencies).contains_key(term)).collect();
        let unknown = Vec::from_iter(unknown);
        let found = self.shards.statistics(&self.server, &self.mapping, &unknown)?.frequencies;
        let mut known = lock(&self.frequencies);
        known.extend(unknown.into_iter().map(String::from).zip(found));
        Ok(terms.iter().map(|&term| known[term]).collect())
    }

    fn expect_queries(&self, texts: &[&str]) -> Result<()> {
        let unknown: Vec<_> = texts.iter().copied().filter(|&text| !lock(&self.queries).contains_key(text)).collect();
        let other = Some(&self.mapping.search_analyser[..]).filter(|&analyser| analyser != self.mapping.analyser);
        let mut analysed = self.analysed(&unknown, other)?;
        let terms = analysed.iter().flat_map(|query| &query.0).flat_map(|position| &position.terms);
        self.document_frequencies(&terms.map(|term| term.as_str()).collect::<Vec<_>>())?;
        // Lucene gives a stack the frequency of its commonest term.
        for position in analysed.iter_mut().flat_map(|query| &mut query.0) {
            let frequencies = lock(&self.frequencies);
            position.terms.sort_by_key(|term| std::cmp::Reverse(frequencies[term.as_str()]));
        }
        lock(&self.queries).extend(unknown.into_iter().map(String::from).zip(analysed.into_iter().map(Arc::new)));
        Ok(())
    }

    fn analyse_query(&self, text: &str, lexicon: &mut Lexicon) -> Result<Vec<Token>> {
        Ok(self.query(text)?.tokens(text, &Analysed::default(), &self.summary.analyser, lexicon))
    }

    fn passages(&self, ids: &[&DocId], query: &str, lexicon: &mut Lexicon) -> Result<Vec<Option<Passage>>> {
        let mut found: HashMap<DocId, Fetched> =
            ids.iter().filter_map(|&id| Some((id.clone(), Arc::clone(lock(&self.documents).get(id)?)))).collect();
        let wanted: BTreeSet<_> = ids.iter().copied().filter(|&id| !found.contains_key(id)).collect();
        for batch in Vec::from_iter(wanted).chunks(BATCH) {
            for fetched in self.fetched(self.with_ids(batch)?)? {
                if found.insert(fetched.0.id.clone(), Arc::clone(&fetched)).is_some() {
                    return Err(self.server.repeated(&fetched.0.id));
                }
                let mut remembered = lock(&self.documents);
                if remembered.len() < REMEMBERED {
                    remembered.insert(fetched.0.id.clone(), fetched);
                }
            }
        }
        let query = self.query(query)?;
        Ok(ids.iter().map(|&id| found.get(id).map(|fetched| self.passage(fetched, &query, lexicon))).collect())
    }

    fn documents(&self, ids: &[&DocId]) -> Result<Vec<Document>> {
        Ok(ids.chunks(BATCH).map(|batch| self.with_ids(batch)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn analyse(&self, texts: &[&str], query: &str, lexicon: &mut Lexicon) -> Result<Vec<Vec<Token>>> {
        let (analysed, query) = (self.analysed(texts, None)?, self.query(query)?);
        Ok(texts
            .iter()
            .zip(analysed)
            .map(|(text, analysed)| analysed.tokens(text, &query, &self.summary.analyser, lexicon))
            .collect())
    }

    fn sample(&self, size: u64, lexicon: &mut Lexicon) -> Result<Vec<Passage>> {
        let fetched = self.fetched(self.at_random(size as usize)?)?;
        Ok(fetched.iter().map(|fetched| self.passage(fetched, &Analysed::default(), lexicon)).collect())
    }

    fn scan(&self, see: &mut dyn FnMut(&Document)) -> Result<()> {
        self.at_random(SCANNED)?.iter().for_each(see);
        Ok(())
    }
}

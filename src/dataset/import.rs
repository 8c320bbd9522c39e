//! Turns the user's own pairs of texts into a probe.

use foldhash::HashSet;

use super::DatasetReport;
use super::instance::{Expect, Instance, Text};
use super::sink::{InstanceSink, Numbering};
use crate::collection::Collection;
use crate::collection::scoring::Formula;
use crate::error::Result;
use crate::io::text_pairs::TextPair;
use crate::pairs::Provenance;
use crate::ranker::QueryStatistics;

/// δ comes from the top 10 of this many candidates a query, for at most this many queries.
const CANDIDATES: usize = 100;
const QUERIES: usize = 50;

/// How to make a probe of text pairs.
#[derive(Clone)]
pub struct ImportOptions {
    /// The probe of the pairs that name none.
    pub name: String,
    /// Whether the two texts have no order, as with paraphrases.
    pub unordered: bool,
    /// Supplies statistics for BM25 and query likelihood, and the candidates for δ.
    pub collection: Option<Collection>,
    /// What the dataset records as the command that reproduces it.
    pub command: Option<String>,
}

impl Default for ImportOptions {
    fn default() -> Self {
        Self { name: "imported".to_owned(), unordered: false, collection: None, command: None }
    }
}

pub fn import(
    pairs: impl IntoIterator<Item = TextPair>,
    options: &ImportOptions,
    sink: &mut dyn InstanceSink,
) -> Result<DatasetReport> {
    let provenance =
        Provenance { command: options.command.clone(), ..Provenance::of_collection(options.collection.as_ref()) };
    let expect = if options.unordered { Expect::Change } else { Expect::Tendency };
    let (mut numbering, mut queries) = (Numbering::new(provenance, sink), HashSet::default());
    for pair in pairs {
        let texts = [pair.first, pair.second].map(|text| Text { text, ..Text::default() });
        let mut instance = Instance::new(pair.probe.as_deref().unwrap_or(&options.name), expect, "imported", texts);
        if let Some(collection) = &options.collection {
            instance.statistics = QueryStatistics::of(collection, &pair.query)?;
            if queries.len() < QUERIES && queries.insert(pair.query.clone()) {
                instance.candidates = candidates(collection, &pair.query)?;
            }
        }
        numbering.add(Instance { query: pair.query, ..instance })?;
    }
    Ok(DatasetReport { counts: numbering.finish()?, ..DatasetReport::default() })
}

fn candidates(collection: &Collection, query: &str) -> Result<Vec<String>> {
    let found = collection.search(Formula::BM25, query, CANDIDATES)?.unwrap_or_default();
    let ids: Vec<_> = found.iter().map(|(doc, _)| doc).collect();
    let passages = collection.with_lexicon(|lexicon| collection.source().passages(&ids, query, lexicon))?;
    Ok(passages.into_iter().flatten().map(|passage| passage.document.text).collect())
}

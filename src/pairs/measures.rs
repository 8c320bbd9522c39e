//! exir's own measures of texts as rows of features, for the models that add them up.

use super::loader::{CandidateLoader, RankedCandidates, docs};
use super::{Coverage, Study, check_topics};
use crate::axiom::Needs;
use crate::axiom::measure::Measure;
use crate::data::{DocId, Entry, Features, QueryId, Run};
use crate::error::{Error, Result};

/// Each is finite for every text.
pub const MEASURES: [&str; 8] = [
    "matches",
    "idf-coverage",
    "length",
    "related-similarity",
    "early-coverage",
    "soft-coverage",
    "density",
    "exact-terms",
];

pub struct Measurer<'a>(CandidateLoader<'a>);

/// One query's documents.
pub struct MeasuredList {
    pub coverage: Coverage,
    /// The ranked ones that have a text, best first, with their values of [`MEASURES`].
    pub ranked: Vec<(Entry, Vec<f64>)>,
    /// The values of the further ones that have a text.
    pub further: Vec<Vec<f64>>,
}

impl<'a> Measurer<'a> {
    pub fn new(study: &'a Study) -> Result<Self> {
        let loader = CandidateLoader::new(study, Needs { similarity: true, ..Needs::default() })?;
        if loader.similarity.is_none() {
            return Err(Error::usage("the measures of meaning need --vectors or a local index").advise("Supply one."));
        }
        Ok(Self(loader))
    }

    /// An entry's score is levelled with those that it ties with.
    pub fn list(&self, query: &QueryId, entries: &[Entry], further: &[&DocId]) -> Result<MeasuredList> {
        let candidates = self.0.load(query, docs(entries).chain(further.iter().copied()))?;
        let column = |name: &&str| Ok(Measure::parse(name)?.column(&candidates)?.values);
        let columns = MEASURES.iter().map(column).collect::<Result<Vec<_>>>()?;
        let row = |doc: &DocId| candidates.slot(doc).map(|slot| columns.iter().map(|own| own[slot as usize]).collect());
        let levelled = |entry: &Entry| Entry { score: entries[entry.tier as usize].score, ..entry.clone() };
        Ok(MeasuredList {
            coverage: Coverage::of(self.0.study, query, &candidates, &RankedCandidates::new(&candidates, entries)),
            ranked: entries.iter().filter_map(|entry| Some((levelled(entry), row(&entry.doc)?))).collect(),
            further: further.iter().filter_map(|doc| row(doc)).collect(),
        })
    }
}

/// The study's features or, if it has none, the measures of a run's top documents.
pub fn features_for(study: &Study, run: &Run, depth: usize) -> Result<Features> {
    if let Some(features) = &study.features {
        return Ok(features.clone());
    }
    let (measurer, queries) = (Measurer::new(study)?, check_topics(study, run)?);
    study.progress.stage("Measuring documents", Some(queries.len() as u64));
    let lists = study.each_query(&queries, |query| measurer.list(query, run.top(query, depth), &[]))?;
    Coverage::sum(lists.iter().map(|list| list.coverage.clone())).check(study, run)?;
    let rows = queries
        .iter()
        .zip(&lists)
        .flat_map(|(query, list)| list.ranked.iter().map(move |(entry, row)| (query, &entry.doc, row)));
    Features::new(MEASURES, rows)
}

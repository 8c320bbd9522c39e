//! Loads a query's candidates, with every column that will be read. It knows nothing of pairs.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde_json::Value;

use super::feedback;
use super::study::Study;
use crate::axiom::{Candidates, Needs, Query};
use crate::collection::{Passage, Similarity};
use crate::data::column_type::{ColumnType, TypeEvidence};
use crate::data::record::{self, Owner};
use crate::data::{DocId, Document, Entry, QueryId, Run};
use crate::error::Result;
use crate::text::Lexicon;

/// Loads candidates for one query at a time.
pub struct CandidateLoader<'a> {
    pub study: &'a Study,
    pub similarity: Option<&'a dyn Similarity>,
    needs: Needs,
    column_types: BTreeMap<(Owner, String), ColumnType>,
}

/// A ranking, with the place of each of its documents among the candidates.
pub struct RankedCandidates<'a> {
    pub entries: &'a [Entry],
    /// `None` for a document that has neither a text nor features.
    pub slots: Vec<Option<u32>>,
}

impl<'a> RankedCandidates<'a> {
    pub fn new(candidates: &Candidates, entries: &'a [Entry]) -> Self {
        Self { entries, slots: entries.iter().map(|entry| candidates.slot(&entry.doc)).collect() }
    }

    /// The slots of the documents that were found, best first.
    pub fn found(&self) -> impl Iterator<Item = u32> {
        self.slots.iter().flatten().copied()
    }
}

impl<'a> CandidateLoader<'a> {
    pub fn new(study: &'a Study, needs: Needs) -> Result<Self> {
        let mut similarity = None;
        if needs.similarity {
            study.progress.stage("Relating words", None);
            similarity = study.collection.similarity()?;
        }
        Ok(Self { study, similarity, column_types: column_types(study, &needs)?, needs })
    }

    /// A loader of texts and terms alone.
    pub fn of_texts(study: &'a Study) -> Self {
        Self { study, similarity: None, needs: Needs::default(), column_types: BTreeMap::new() }
    }

    /// The candidates with these ids, in order of id and each analysed once. Those that are nowhere are left out.
    pub fn load<'d>(&self, query: &QueryId, ids: impl IntoIterator<Item = &'d DocId>) -> Result<Candidates> {
        let (study, mut ids) = (self.study, Vec::from_iter(ids));
        ids.sort_unstable();
        ids.dedup();
        let without_text = |id: &DocId| {
            study.features.as_ref()?.row(query, id)?;
            Some(Passage { document: Document::new(id, ""), tokens: Vec::new() })
        };
        study.collection.with_lexicon(|lexicon| {
            let texts =
                study.collection.source().passages(&ids, study.topics.get(query).unwrap_or_default(), lexicon)?;
            let passages = texts.into_iter().zip(&ids).filter_map(|(passage, id)| passage.or_else(|| without_text(id)));
            self.of_passages(query, passages.collect(), lexicon)
        })
    }

    /// The candidates of one ranking, and where each stands in it.
    pub fn load_ranking<'r>(
        &self,
        query: &QueryId,
        entries: &'r [Entry],
    ) -> Result<(Candidates, RankedCandidates<'r>)> {
        let candidates = self.load(query, docs(entries))?;
        let ranked = RankedCandidates::new(&candidates, entries);
        Ok((candidates, ranked))
    }

    /// Passages that `lexicon` analysed, as candidates.
    pub fn of_passages(&self, id: &QueryId, passages: Vec<Passage>, lexicon: &mut Lexicon) -> Result<Candidates> {
        let (study, source) = (self.study, self.study.collection.source());
        let mut query = Query::new(study.topics.get(id).unwrap_or_default(), source, lexicon)?;
        query.fields = study.topics.fields(id).cloned().unwrap_or_default();
        let mut candidates = Candidates::new(query, passages, lexicon, self.similarity);
        candidates.column_types.clone_from(&self.column_types);
        if self.needs.feedback {
            feedback::add(&mut candidates, source, lexicon)?;
        }
        if let Some(similarity) = self.similarity.filter(|_| self.needs.relations) {
            let analyse = |text: &str, lexicon: &mut Lexicon| Ok(source.analyse(&[text], "", lexicon)?.concat());
            candidates.add_relations(similarity, lexicon, analyse)?;
        }
        for field in &self.needs.texts {
            let passages = Passage::analysed(candidates.field_texts(field), &candidates.query.text, source, lexicon)?;
            candidates.add_field(field, passages, lexicon, self.similarity);
        }
        self.add_features(id, &mut candidates);
        self.add_references(id, &mut candidates);
        Ok(candidates)
    }

    fn add_features(&self, query: &QueryId, candidates: &mut Candidates) {
        let Some(features) = &self.study.features else { return };
        let rows: Vec<_> =
            candidates.documents.iter().map(|found| features.row(query, &found.passage.document.id)).collect();
        for name in &self.needs.features {
            let column = features.column(name);
            let values = rows.iter().map(|row| row.zip(column).map_or(f64::NAN, |(row, column)| row[column]));
            candidates.features.insert(name.clone(), values.collect());
        }
    }

    /// Adds each candidate's grade, and its scores in the other runs.
    fn add_references(&self, query: &QueryId, candidates: &mut Candidates) {
        let study = self.study;
        let scores = |run: &'a Run| -> HashMap<&DocId, f64> {
            let entries = run.top(query, usize::MAX);
            entries.iter().map(|entry| (&entry.doc, entries[entry.tier as usize].score)).collect()
        };
        let scores: Vec<_> = study.other_runs.iter().filter(|_| self.needs.other_runs).map(scores).collect();
        let grades = study.qrels.as_ref().and_then(|qrels| qrels.queries.get(query));
        let unjudged = if study.unjudged_as_zero && grades.is_some() { 0.0 } else { f64::NAN };
        for found in &mut candidates.documents {
            let doc = &found.passage.document.id;
            found.grade = grades.and_then(|grades| grades.get(doc)).copied().unwrap_or(unjudged);
            found.other_scores = scores.iter().map(|scores| scores.get(doc).copied().unwrap_or(f64::NAN)).collect();
        }
    }
}

/// The ids of a ranking's documents.
pub fn docs(entries: &[Entry]) -> impl Iterator<Item = &DocId> {
    entries.iter().map(|entry| &entry.doc)
}

/// The type of each field that is read as a number, from all documents or all topics.
fn column_types(study: &Study, needs: &Needs) -> Result<BTreeMap<(Owner, String), ColumnType>> {
    let names =
        |wanted| needs.numbers.iter().filter(|(owner, _)| *owner == wanted).map(|(_, name)| name).collect::<Vec<_>>();
    let of_documents = names(Owner::Document);
    let mut types = BTreeMap::new();
    for (&name, kind) in of_documents.iter().zip(study.collection.column_types(&of_documents)?) {
        types.insert((Owner::Document, name.clone()), kind);
    }
    for name in names(Owner::Query) {
        let mut evidence = TypeEvidence::default();
        for (id, fields) in study.topics.with_fields() {
            evidence.add(id, record::field(fields, name).unwrap_or(&Value::Null));
        }
        types.insert((Owner::Query, name.clone()), evidence.decide(Owner::Query, name)?);
    }
    Ok(types)
}

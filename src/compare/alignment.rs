//! Makes two runs comparable: under the same ids, without repeats, and without the documents that only
//! one of them could have returned.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;

use super::identity::{Collections, Documents, Identities, Side, text_hash};
use super::{CompareOptions, FIRST_PAGE};
use crate::collection::Collection;
use crate::data::{DocId, QueryId, Run};
use crate::error::{Error, Result};
use crate::pairs::Study;
use crate::stats::Ratio;

/// With this many more repeats in a hundred results, copies of a text are taken as one result.
const MORE_REPEATS: f64 = 0.02;
/// With this share of production's texts gone, the documents were cut into other chunks.
const CUT_ANEW: f64 = 0.25;

/// One of the two runs.
pub struct Release<'a> {
    /// As it was given.
    pub served: &'a Run,
    /// Its documents, by its own ids.
    pub documents: Documents,
    /// Under the shared ids, with each result once, and with only those that both collections hold.
    pub run: Run,
    shared_ids: HashMap<DocId, DocId>,
    /// The length of its longest list. A shorter one holds all that was found.
    depth: usize,
}

impl<'a> Release<'a> {
    fn new(served: &'a Run, collection: &Collection, depth: usize) -> Result<Self> {
        let lists = || served.rankings.keys().map(|query| served.served(query, depth));
        let mut ids: Vec<_> = lists().flatten().map(|entry| &entry.doc).collect();
        ids.sort_unstable();
        ids.dedup();
        let log = served.log.as_ref().filter(|_| collection.is_of_hits());
        let logged = |id: &DocId| log.and_then(|log| log.documents.get(id));
        let mut documents: Vec<_> = ids.iter().filter_map(|id| logged(id).cloned()).collect();
        ids.retain(|id| logged(id).is_none());
        let batches: Vec<_> = ids.par_chunks(500).map(|ids| collection.source().documents(ids)).collect();
        documents.extend(batches.into_iter().collect::<Result<Vec<_>>>()?.concat());
        Ok(Self {
            served,
            documents: documents.into_iter().map(|document| (document.id.clone(), document)).collect(),
            run: served.clone(),
            shared_ids: HashMap::default(),
            depth: lists().map(<[_]>::len).max().unwrap_or(0),
        })
    }

    /// The id that both runs share for one of its own.
    pub fn shared_id<'d>(&'d self, doc: &'d DocId) -> &'d DocId {
        self.shared_ids.get(doc).unwrap_or(doc)
    }

    /// How many results of a query can be compared; `None` if its list was not cut off, and so is all there is.
    pub fn cut_at(&self, query: &QueryId) -> Option<usize> {
        let served = self.served.served(query, self.depth);
        let seen: HashSet<_> = served.iter().map(|entry| self.shared_id(&entry.doc)).collect();
        let comparable = self.run.top(query, self.depth).iter().take_while(|entry| seen.contains(&entry.doc));
        (served.len() == self.depth && self.depth > 0).then(|| comparable.count())
    }

    /// How many results of a query's first page repeat the id or the text of one above them.
    pub fn repeats(&self, query: &QueryId) -> Ratio {
        let page = self.served.served(query, FIRST_PAGE.min(self.depth));
        let (mut ids, mut texts) = (HashSet::default(), HashSet::default());
        let repeats = page.iter().filter(|entry| {
            let text = self.documents.get(&entry.doc).and_then(text_hash);
            !ids.insert(&entry.doc) || text.is_some_and(|text| !texts.insert(text))
        });
        Ratio::new(repeats.count() as f64, page.len() as f64)
    }

    /// That share, over all queries.
    pub fn repeat_rate(&self) -> Option<f64> {
        self.served.rankings.keys().map(|query| self.repeats(query)).sum::<Ratio>().value()
    }

    /// The ranked ids that have no document, and their share of the results.
    fn unknown(&self) -> (HashSet<DocId>, f64) {
        let results = || self.served.rankings.keys().flat_map(|query| self.served.top(query, self.depth));
        let unknown: Vec<_> = results().filter(|entry| !self.documents.contains_key(&entry.doc)).collect();
        let share = unknown.len() as f64 / results().count().max(1) as f64;
        (unknown.into_iter().map(|entry| entry.doc.clone()).collect(), share)
    }

    fn align(&mut self, shared_ids: HashMap<DocId, DocId>, elsewhere_unknown: &HashSet<DocId>) {
        self.shared_ids = shared_ids;
        self.run = self.served.renamed(|doc| Some(self.shared_id(doc)).filter(|&id| !elsewhere_unknown.contains(id)));
    }
}

/// What changed in the collection, which is no change of the ranker.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Churn {
    /// Documents that the baseline ranks and the candidate's collection lacks.
    pub deleted: usize,
    /// Documents that the candidate ranks and production's collection lacks, if that was given.
    pub added: usize,
    /// Both collections, if both were given.
    pub collections: Option<Collections>,
    /// The same parents were cut into other chunks.
    pub rechunked: bool,
}

/// Two runs, ready to compare.
pub struct Alignment<'a> {
    pub baseline: Release<'a>,
    pub candidate: Release<'a>,
    /// The study whose collection knows the shared ids.
    pub study: Study,
    /// The candidate's own, where the study has only the values that both releases agree on.
    pub features: Option<crate::data::Features>,
    /// Every ranked document, by shared id.
    pub documents: Arc<Documents>,
    pub deleted: HashSet<DocId>,
    pub added: HashSet<DocId>,
    pub churn: Churn,
    pub by_parent: bool,
    /// Queries that are left out of the comparison.
    pub ignored: HashSet<QueryId>,
}

impl<'a> Alignment<'a> {
    pub fn new(study: &Study, baseline: &'a Run, candidate: &'a Run, options: &CompareOptions) -> Result<Self> {
        study.progress.stage("Matching results", None);
        let old_collection = options.baseline_collection.as_ref().unwrap_or(&study.collection);
        let mut old = Release::new(baseline, old_collection, options.depth)?;
        let mut new = Release::new(candidate, &study.collection, options.depth)?;

        let two_collections = options.baseline_collection.is_some();
        let whole = |collection: &'_ Collection| collection.postings().is_some() && !collection.is_of_hits();
        let scanned = two_collections || options.parent_field.is_some();
        let old_side =
            Side { ranked: &old.documents, collection: (scanned && whole(old_collection)).then_some(old_collection) };
        let new_side = Side {
            ranked: &new.documents,
            collection: (scanned && whole(&study.collection)).then_some(&study.collection),
        };
        let more_repeats = new.repeat_rate().unwrap_or(0.0) - old.repeat_rate().unwrap_or(0.0) >= MORE_REPEATS;
        let mut identities = match &options.parent_field {
            Some(field) => Identities::by_parent(&old_side, &new_side, field)?,
            None if two_collections || more_repeats || study.collection.is_of_hits() => {
                Identities::by_text(&old_side, &new_side)?
            }
            None => Identities {
                documents: old
                    .documents
                    .iter()
                    .chain(&new.documents)
                    .map(|(id, found)| (id.clone(), found.clone()))
                    .collect(),
                ..Identities::default()
            },
        };
        if !two_collections {
            // If the candidate ranks unknown documents too, the file is only a part of the collection.
            let ((unknown, of_old), (_, of_new)) = (old.unknown(), new.unknown());
            identities.collections = None;
            identities.deleted = if of_new * 50.0 < of_old && of_old <= 0.5 { unknown } else { HashSet::default() };
        }
        let renamed = !identities.of_baseline.is_empty();
        old.align(identities.of_baseline, &identities.deleted);
        new.align(identities.of_candidate, &identities.added);

        let by_parent = options.parent_field.is_some();
        let rechunked = identities.collections.as_ref().is_some_and(|both| both.texts_gone - both.deleted >= CUT_ANEW);
        let churn = Churn {
            deleted: identities.deleted.len(),
            added: identities.added.len(),
            collections: identities.collections,
            rechunked: by_parent && rechunked,
        };
        refuse_other_texts(&churn, by_parent)?;
        let documents = Arc::new(identities.documents);
        let collection =
            if renamed { study.collection.overlaid(Arc::clone(&documents)) } else { study.collection.clone() };
        let study = Study { collection, ..study.clone() };
        let features = study.features.clone();
        let undisputed = options
            .baseline_features
            .as_ref()
            .zip(features.as_ref())
            .map(|(old, new)| super::features::undisputed(old, new));
        let study = Study { features: undisputed.transpose()?.or(study.features), ..study };
        Ok(Self {
            baseline: old,
            candidate: new,
            study,
            features,
            documents,
            deleted: identities.deleted,
            added: identities.added,
            churn,
            by_parent,
            ignored: HashSet::default(),
        })
    }
}

/// If most texts gave way to others, no result of one run can be found in the other.
fn refuse_other_texts(churn: &Churn, by_parent: bool) -> Result<()> {
    let replaced = |both: &&Collections| {
        let kept = (1.0 - both.deleted) * both.baseline.documents as f64;
        both.deleted > 0.5 && kept < 0.5 * both.candidate.documents as f64
    };
    match churn.collections.as_ref().filter(replaced) {
        None => Ok(()),
        Some(both) if by_parent => Err(Error::mismatch(format!(
            "{:.0}% of production's parents are not in the candidate's collection, which has others",
            100.0 * both.deleted
        ))
        .advise("Give --parent-field a field whose values stay the same between releases.")),
        Some(both) => Err(Error::mismatch(format!(
            "{:.0}% of production's documents are not in the candidate's collection, by id or by text, and it has others",
            100.0 * both.deleted
        ))
        .advise("If they were cut into new chunks, name the field that holds each chunk's source with --parent-field.")),
    }
}

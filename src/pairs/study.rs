//! Brings a collection, topics and axioms together, a query at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use super::RankedCandidates;
use crate::axiom::{Axiom, Candidates, CompiledAxioms, Form, Needs, Query};
use crate::collection::{Collection, Passage, Similarity};
use crate::data::column_type::ColumnType;
use crate::data::{DocId, Entry, Qrels, QueryId, Run, Topics, same_name};
use crate::error::{Error, Result, quote};
use crate::progress::Progress;
use crate::stats::Row;
use crate::text::Lexicon;

/// What runs are judged against.
#[derive(Clone)]
pub struct Study<'a> {
    /// The documents.
    pub collection: &'a Collection,
    /// The queries' texts.
    pub topics: &'a Topics,
    /// The judgments, if they are to be used.
    pub qrels: Option<&'a Qrels>,
    /// The runs that ORIG reads.
    pub other_runs: &'a [Run],
    /// The axioms.
    pub axioms: Vec<Arc<Axiom>>,
    /// Their form.
    pub form: Form,
    /// Whether ORACLE takes an unjudged document to have grade 0.
    pub unjudged_as_zero: bool,
    /// Whether to go on when the topics hardly match the ranked documents.
    pub trust_topics: bool,
    /// The source of every random choice.
    pub seed: u64,
    /// Hears how the work is going.
    pub progress: &'a dyn Progress,
}

/// An axiom that lacks something it needs.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Unavailable {
    pub name: String,
    pub reason: String,
}

impl Unavailable {
    /// A sentence for each thing that is lacking.
    pub fn notes(axioms: &[Self]) -> Vec<String> {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        axioms.iter().for_each(|axiom| by_reason.entry(&axiom.reason).or_default().push(&axiom.name[..]));
        by_reason
            .into_iter()
            .map(|(reason, names)| {
                format!("Unavailable without {}: {}.", reason.trim_start_matches("needs "), names.join(", "))
            })
            .collect()
    }
}

impl<'a> Study<'a> {
    /// A study of these axioms in their relaxed form, without judgments.
    pub fn new(collection: &'a Collection, topics: &'a Topics, axioms: Vec<Arc<Axiom>>) -> Self {
        let form = Form::Relaxed;
        Self {
            collection,
            topics,
            qrels: None,
            other_runs: &[],
            axioms,
            form,
            unjudged_as_zero: false,
            trust_topics: false,
            seed: 0,
            progress: &(),
        }
    }

    /// A judge with the axioms that can be served. None of them may read a run in `explained`.
    pub(crate) fn prepare(&self, explained: &[&Run]) -> Result<PreparedAxioms<'_>> {
        let (available, unavailable) = self.available(&self.axioms)?;
        let compiled = CompiledAxioms::new(available, self.form);
        let copied =
            |run: &&&Run| compiled.needs.other_runs && self.other_runs.iter().any(|other| same_order(run, other));
        if let Some(run) = explained.iter().find(copied) {
            return Err(Error::new(format!(
                "ORIG would read the order of {}, which is the run being explained",
                quote(&run.name)
            ))
            .advise("Give --orig a different run."));
        }
        self.prepare_with(compiled, unavailable)
    }

    pub(crate) fn prepare_with(
        &self,
        compiled: CompiledAxioms,
        unavailable: Vec<Unavailable>,
    ) -> Result<PreparedAxioms<'_>> {
        if compiled.needs.similarity {
            self.progress.stage("Relating words", None);
        }
        let similarity = if compiled.needs.similarity { self.collection.similarity()? } else { None };
        let column_types = self.collection.column_types(&compiled.needs.numbers)?;
        Ok(PreparedAxioms { study: self, compiled, unavailable, similarity, column_types })
    }

    /// Splits axioms into those that can be served, at least one, and those that cannot.
    pub(crate) fn available(&self, axioms: &[Arc<Axiom>]) -> Result<(Vec<Arc<Axiom>>, Vec<Unavailable>)> {
        let (mut available, mut unavailable) = (Vec::new(), Vec::new());
        for axiom in axioms {
            match self.lacks(axiom, &axiom.needs(self.form))? {
                Some(reason) => unavailable.push(Unavailable { name: axiom.name.clone(), reason }),
                None if axiom.name == "ORIG" && self.other_runs.len() > 1 => {
                    available.extend(
                        self.other_runs
                            .iter()
                            .enumerate()
                            .map(|(at, run)| Arc::new(axiom.for_other_run(at, &run.name))),
                    );
                }
                None => available.push(Arc::clone(axiom)),
            }
        }
        if available.is_empty() {
            let reasons: Vec<_> = unavailable.iter().map(|axiom| format!("{} {}", axiom.name, axiom.reason)).collect();
            return Err(Error::new(format!("no axiom is available: {}", reasons.join("; ")))
                .advise("Supply that, or choose other --axioms."));
        }
        Ok((available, unavailable))
    }

    /// What an axiom needs and does not have. In a user's file, a field that no document has is a mistake.
    fn lacks(&self, axiom: &Axiom, needs: &Needs) -> Result<Option<String>> {
        let known = &self.collection.summary().fields;
        let exists = |field: &&String| {
            known.iter().any(|name| same_name(name, field) || same_name(name.trim_start_matches("metadata."), field))
        };
        let local = self.collection.source().index().is_some();
        if let Some(field) = needs.values.iter().chain(&needs.texts).find(|field| !exists(field)) {
            if axiom.origin.is_some() {
                let error = Error::unknown("document field", field, known.iter().map(String::as_str));
                return Err(axiom.place(
                    if known.is_empty() {
                        error.advise("The documents have no fields but id and text.")
                    } else {
                        error
                    },
                    field,
                ));
            }
            return Ok(Some(format!("needs documents with a field `{field}`")));
        }
        let missing = [
            (needs.vectors && !self.collection.has_vectors(), "needs --vectors"),
            (needs.similarity && !local && !self.collection.has_vectors(), "needs --vectors or a local index"),
            (needs.feedback && !local, "needs a local index"),
            (needs.judgments && self.qrels.is_none(), "needs --qrels"),
            (needs.other_runs && self.other_runs.is_empty(), "needs --orig"),
        ];
        Ok(missing.into_iter().find(|(missing, _)| *missing).map(|(_, reason)| reason.to_owned()))
    }

    /// Does `work` for each query on all threads, and returns the results in order. An error is the
    /// first query's, whichever thread met one first.
    pub(crate) fn each_query<T: Send>(
        &self,
        queries: &[&QueryId],
        work: impl Fn(&QueryId) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut results = Vec::with_capacity(queries.len());
        for batch in queries.chunks(64 * rayon::current_num_threads()) {
            self.collection
                .source()
                .expect_queries(&batch.iter().filter_map(|query| self.topics.get(query)).collect::<Vec<_>>())?;
            let done: Vec<_> = batch
                .par_iter()
                .with_max_len(1)
                .map(|query| work(query).inspect(|_| self.progress.advance(1)))
                .collect();
            results.extend(done.into_iter().collect::<Result<Vec<_>>>()?);
        }
        Ok(results)
    }
}

/// Whether one run is the other in all but name, scale or depth: they never order two documents differently.
fn same_order(run: &Run, other: &Run) -> bool {
    let (mut agreeing, mut opposing) = (0, 0);
    for (query, entries) in &run.rankings {
        let tiers: HashMap<_, _> = other.top(query, usize::MAX).iter().map(|entry| (&entry.doc, entry.tier)).collect();
        let shared: Vec<_> = entries.iter().filter_map(|entry| Some((entry.tier, *tiers.get(&entry.doc)?))).collect();
        for step in shared.windows(2).filter(|step| step[0].0 != step[1].0) {
            agreeing += usize::from(step[0].1 < step[1].1);
            opposing += usize::from(step[0].1 > step[1].1);
        }
    }
    (agreeing == 0) != (opposing == 0)
}

/// A panel of axioms with all that it needs.
pub struct PreparedAxioms<'a> {
    pub study: &'a Study<'a>,
    pub compiled: CompiledAxioms,
    pub unavailable: Vec<Unavailable>,
    pub similarity: Option<&'a dyn Similarity>,
    column_types: BTreeMap<String, ColumnType>,
}

impl PreparedAxioms<'_> {
    /// Fails if there are more axioms than a model's row can hold.
    pub fn check_width(&self) -> Result<()> {
        match self.compiled.axioms.len() {
            count if count > Row::WIDTH => {
                Err(Error::new(format!("{count} axioms are more than the limit of {}", Row::WIDTH))
                    .advise("Choose fewer --axioms."))
            }
            _ => Ok(()),
        }
    }

    /// All the axioms, as a mask of a row's features.
    pub fn features(&self) -> u64 {
        u64::MAX >> (Row::WIDTH - self.compiled.axioms.len())
    }

    /// The pool of all documents in these rankings of one query, each analysed once.
    pub fn load<'r>(
        &self,
        query: &QueryId,
        rankings: &[&'r [Entry]],
    ) -> Result<(Candidates, Vec<RankedCandidates<'r>>)> {
        let mut ids: Vec<&DocId> = rankings.iter().flat_map(|entries| entries.iter().map(|entry| &entry.doc)).collect();
        ids.sort_unstable();
        ids.dedup();
        let candidates = self.study.collection.with_lexicon(|lexicon| {
            let passages = self.study.collection.source().passages(
                &ids,
                self.study.topics.get(query).unwrap_or_default(),
                lexicon,
            )?;
            self.of_passages(query, passages.into_iter().flatten().collect(), lexicon)
        })?;
        let slots: HashMap<_, _> =
            candidates.documents.iter().map(|profile| &profile.passage.document.id).zip(0..).collect();
        let ranked = |&entries: &&'r [Entry]| RankedCandidates {
            entries,
            slots: entries.iter().map(|entry| slots.get(&entry.doc).copied()).collect(),
        };
        let ranked_lists = rankings.iter().map(ranked).collect();
        Ok((candidates, ranked_lists))
    }

    /// The pool of passages that `lexicon` analysed.
    pub fn of_passages(&self, id: &QueryId, passages: Vec<Passage>, lexicon: &mut Lexicon) -> Result<Candidates> {
        let (study, needs) = (self.study, &self.compiled.needs);
        let source = study.collection.source();
        let query = Query::new(study.topics.get(id).unwrap_or_default(), source, lexicon)?;
        let mut candidates = Candidates::new(query, passages, lexicon, self.similarity);
        candidates.column_types.clone_from(&self.column_types);
        if let Some(index) = source.index().filter(|_| needs.feedback) {
            super::feedback::add(&mut candidates, index, lexicon)?;
        }
        for field in &needs.texts {
            let passages = Passage::analysed(candidates.field_texts(field), &candidates.query.text, source, lexicon)?;
            candidates.add_field(field, passages, lexicon, self.similarity);
        }
        let scores = |run: &'_ Run| -> HashMap<DocId, f64> {
            let entries = run.top(id, usize::MAX);
            entries.iter().map(|entry| (entry.doc.clone(), entries[entry.tier as usize].score)).collect()
        };
        let scores: Vec<_> = study.other_runs.iter().filter(|_| needs.other_runs).map(scores).collect();
        let grades = study.qrels.and_then(|qrels| qrels.queries.get(id));
        let unjudged = if study.unjudged_as_zero && grades.is_some() { 0.0 } else { f64::NAN };
        for profile in &mut candidates.documents {
            let doc = &profile.passage.document.id;
            profile.grade = grades.and_then(|grades| grades.get(doc)).copied().unwrap_or(unjudged);
            profile.other_scores = scores.iter().map(|scores| scores.get(doc).copied().unwrap_or(f64::NAN)).collect();
        }
        Ok(candidates)
    }
}

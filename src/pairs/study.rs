//! What runs are studied against: a collection, topics and axioms.

use std::sync::Arc;

use rayon::prelude::*;

use crate::axiom::{Axiom, Catalog, Form};
use crate::collection::Collection;
use crate::data::{Entry, Features, Preferences, Qrels, QueryId, Run, Topics, same_name};
use crate::error::{Error, Result, quote};
use crate::progress::Progress;

/// All that a question needs besides its runs. It owns cheap handles, so it can be cloned and sent to another thread.
#[derive(Clone)]
pub struct Study {
    /// The documents.
    pub collection: Collection,
    /// The queries.
    pub topics: Topics,
    /// The judgments, if they are to be used.
    pub qrels: Option<Qrels>,
    /// Judgments of pairs. Only [`diagnose`](crate::diagnose()) and [`judged_axioms`](crate::judged_axioms) read them.
    pub preferences: Option<Preferences>,
    /// Values for each query and document. A document that has them is a candidate even without a text.
    /// Beside the default axioms, each feature gets one that prefers more of it.
    pub features: Option<Features>,
    /// The runs that ORIG reads. If there are any and no axiom reads them, ORIG is added.
    pub other_runs: Vec<Run>,
    /// The axioms. If there are none, each question takes its own default set.
    pub axioms: Vec<Arc<Axiom>>,
    /// Their form.
    pub form: Form,
    /// Whether ORACLE takes an unjudged document to have grade 0.
    pub unjudged_as_zero: bool,
    /// Whether to go on when the topics hardly match the ranked documents.
    pub trust_topics: bool,
    /// Whether a search drops a result whose id is its query's, as BEIR does.
    pub ignore_identical_ids: bool,
    /// The source of every random choice.
    pub seed: u64,
    /// What results record as the command that reproduces them.
    pub command: Option<String>,
    /// Hears how the work is going, and can cancel it.
    pub progress: Arc<dyn Progress>,
}

impl Study {
    /// A study of these axioms in their relaxed form, without judgments.
    pub fn new(collection: &Collection, topics: &Topics, axioms: Vec<Arc<Axiom>>) -> Self {
        Self {
            collection: collection.clone(),
            topics: topics.clone(),
            qrels: None,
            preferences: None,
            features: None,
            other_runs: Vec::new(),
            axioms,
            form: Form::default(),
            unjudged_as_zero: false,
            trust_topics: false,
            ignore_identical_ids: false,
            seed: 0,
            command: None,
            progress: Arc::new(()),
        }
    }

    /// A study of candidates that have features and no text, with axioms that read those.
    pub fn of_features(features: &Features, axioms: Vec<Arc<Axiom>>) -> Result<Self> {
        Ok(Self { features: Some(features.clone()), ..Self::new(&Collection::empty(), &features.topics()?, axioms) })
    }

    /// A study of logs alone, with the topics that they ask and the documents as their hits show them.
    pub fn of_logs(logs: &[Run], axioms: Vec<Arc<Axiom>>) -> Result<Self> {
        let mut topics = Topics::default();
        logs.iter().filter_map(|run| run.log.as_ref()).try_for_each(|log| topics.merge(&log.topics, |_| true))?;
        let collection = Collection::of_hits(logs, &Default::default(), &())?;
        Ok(Self { trust_topics: true, ..Self::new(&collection, &topics, axioms) })
    }

    /// False if its candidates have features alone.
    pub(crate) fn has_texts(&self) -> bool {
        self.features.is_none() || self.collection.summary().documents > 0
    }

    /// The study without the axioms that would read this run's order from one of its other runs.
    pub(crate) fn not_reading(mut self, run: &Run) -> Self {
        if self.other_runs.iter().any(|other| run.has_order_of(other)) {
            self.axioms.retain(|axiom| !axiom.needs(self.form).other_runs);
        }
        self
    }

    /// The study with the axioms that `default` names if it has none, and with ORIG if nothing else reads its other runs.
    pub(crate) fn with_default_axioms(&self, default: &str) -> Result<Self> {
        let mut study = self.clone();
        if study.axioms.is_empty() {
            if study.has_texts() {
                study.axioms = Catalog::built_in()?.select(&[default])?.axioms;
            }
            study.add_unread_features()?;
        }
        if !study.other_runs.is_empty() && !study.axioms.iter().any(|axiom| axiom.needs(study.form).other_runs) {
            study.axioms.extend(Catalog::built_in()?.find("ORIG")?);
        }
        Ok(study)
    }

    /// Adds, for each feature that no axiom reads, one that prefers more of it.
    fn add_unread_features(&mut self) -> Result<()> {
        let read: Vec<_> = self.axioms.iter().flat_map(|axiom| axiom.needs(self.form).features).collect();
        let mut catalog = Catalog::including(&self.axioms)?;
        for name in
            self.features.iter().flat_map(Features::names).filter(|name| !read.iter().any(|read| same_name(read, name)))
        {
            self.axioms.push(catalog.define_more_of(name)?);
        }
        Ok(())
    }

    /// The study with these measures beside its features. Each is a run whose scores are its values, under the
    /// measure's name; several of one name are joined. None may be the order of a run that is `explained`.
    /// A measure that no axiom reads gets one, which prefers more of it.
    pub fn with_measures(self, measures: &[Run], explained: &[Run]) -> Result<Self> {
        let features = Features::with_runs(self.features.as_ref(), measures)?;
        let known = self.features.iter().flat_map(Features::names).cloned().collect::<Vec<_>>();
        self.with_features(features, explained, &known)
    }

    /// The study with these features. None may be the order of a run that is `explained`, but for those that are `cleared`.
    pub(crate) fn with_features(self, features: Features, explained: &[Run], cleared: &[String]) -> Result<Self> {
        for run in explained {
            if let Some(name) = features.in_order_of(run).find(|name| !cleared.contains(name)) {
                let cause = format!(
                    "the measure {} is the order of {}, which is the run being explained",
                    quote(name),
                    quote(&run.name)
                );
                return Err(Error::usage(cause).advise("Leave it out."));
            }
            let has_row = |query: &QueryId, entries: &[Entry]| {
                entries.iter().any(|entry| features.row(query, &entry.doc).is_some())
            };
            if !run.rankings.iter().any(|(query, entries)| has_row(query, entries)) {
                return Err(Error::mismatch(format!("no result of {} has a value of any measure", quote(&run.name)))
                    .advise("Check that they have the same ids for queries and documents."));
            }
        }
        let mut study = Self { features: Some(features), ..self };
        if !study.axioms.is_empty() {
            study.add_unread_features()?;
        }
        Ok(study)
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
                .map(|query| {
                    self.progress.check_cancelled().and_then(|()| work(query)).inspect(|_| self.progress.advance(1))
                })
                .collect();
            results.extend(done.into_iter().collect::<Result<Vec<_>>>()?);
        }
        Ok(results)
    }
}

//! Joins a command's collection, topics, judgments and axioms into a study.

use std::path::Path;
use std::sync::Arc;

use super::loader::{Loader, bring_topics};
use super::sources::{Judgments, StudyOptions};
use crate::collection::Collection;
use crate::data::{Qrels, Run, Topics};
use crate::error::{Error, Result};
use crate::io::Judged;
use crate::io::layout::{self, Part};
use crate::pairs::Study;
use crate::progress::Notice;

impl Loader {
    /// A study of these runs.
    pub fn study(&mut self, options: &StudyOptions, runs: &[Run]) -> Result<Study> {
        let other_runs = self.runs(&options.orig)?;
        let axioms = self.axioms(&options.axioms, &options.definitions)?;
        let is_at_hand = !self.has_only_rows && !runs.is_empty() && Part::Documents.find(&self.folder()).is_ok();
        let has_texts = self.names_a_collection() || is_at_hand || runs.iter().any(|run| run.log.is_some());
        let alone = options.features.as_ref().filter(|_| !has_texts);
        let judged = match (&options.qrels, alone) {
            (Judgments::OfCollection, Some(features)) => {
                Some(features.labels().map(Judged::Graded).ok_or_else(|| {
                    Error::usage("the features have no labels")
                        .advise("Add a column `label`, or name a file with --qrels.")
                })?)
            }
            (judgments, _) => self.qrels(judgments, runs)?,
        };
        let (qrels, preferences) = match judged {
            Some(Judged::Paired(pairs)) if self.takes_preferences => (None, Some(pairs)),
            judged => (judged.map(Judged::graded).transpose()?, None),
        };
        let (topics, collection) = match alone {
            Some(_) if self.sources.topics.is_some() || self.sources.loaded_topics.is_some() => {
                (self.topics(runs)?, Collection::empty())
            }
            Some(features) => (features.topics()?.including(runs)?, Collection::empty()),
            None => (self.topics(runs)?, self.collection_for(runs)?),
        };
        // Topics that came with their hits cannot be mismatched.
        let runs_are_the_source =
            bring_topics(runs) && self.sources.topics.is_none() && self.sources.loaded_topics.is_none();
        let collection = self.with_vectors(collection, options.vectors.as_deref())?;
        let study = Study {
            qrels: qrels.map(|qrels| qrels.named_by(&topics)).transpose()?.map(|qrels| selected(qrels, &topics, runs)),
            preferences: preferences.map(|pairs| pairs.named_by(&topics)),
            other_runs,
            form: options.form,
            unjudged_as_zero: options.unjudged_as_zero,
            trust_topics: self.sources.trust_topics || runs_are_the_source,
            ignore_identical_ids: self.sources.ignore_identical_ids,
            seed: options.seed,
            progress: Arc::clone(&self.progress),
            ..Study::new(&collection, &topics, axioms)
        };
        match options.features.clone() {
            Some(features) => study.with_features(features, runs, &self.read_by_models),
            None => Ok(study),
        }
    }

    /// The collection with these word vectors, if any are named.
    pub fn with_vectors(&mut self, collection: Collection, vectors: Option<&str>) -> Result<Collection> {
        let Some(name) = vectors else { return Ok(collection) };
        self.claim(Path::new(name.trim_start_matches("hf:")))?;
        collection.with_vectors(name, &*self.progress)
    }

    fn qrels(&mut self, judgments: &Judgments, runs: &[Run]) -> Result<Option<Judged>> {
        let (options, progress) = (self.sources.qrels_options.clone(), Arc::clone(&self.progress));
        let read = |file: &Path| Qrels::read_with(file, &options, &*progress);
        let qrels = match judgments {
            Judgments::Unused => {
                self.given.check_without_judgments()?;
                return Ok(None);
            }
            Judgments::Loaded(qrels) => qrels.clone(),
            Judgments::File(file) => {
                self.claim(file)?;
                Judged::read(file, &options, &*progress)?
            }
            Judgments::OfCollection => {
                let found =
                    layout::qrels(&self.folder(), &runs.iter().flat_map(|run| run.rankings.keys()).collect(), read)?;
                self.claim_all(&found.files)?;
                if found.files.len() > 1 {
                    self.progress.notice(&Notice::JudgmentsChosen(&found.files[0]));
                }
                Judged::Graded(found.qrels)
            }
        };
        for run in runs {
            let queries = run
                .rankings
                .iter()
                .filter(|(query, entries)| entries.first().is_some_and(|top| *top.doc == ***query))
                .count();
            if queries > 0 {
                self.progress.notice(&Notice::IdenticalIds { run: &run.name, queries });
            }
        }
        Ok(Some(qrels))
    }
}

/// Topics that select some of the runs' queries select their judgments too, so that all figures are of the same queries.
fn selected(mut qrels: Qrels, topics: &Topics, runs: &[Run]) -> Qrels {
    for run in runs.iter().filter(|run| topics.select_from(run)) {
        for query in run.rankings.keys().filter(|query| topics.get(query).is_none()) {
            Arc::make_mut(&mut qrels.queries).remove(query);
        }
    }
    qrels
}

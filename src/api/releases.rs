//! Loads learning-to-rank inputs: rows of features, and the runs that models make of them.

use std::path::Path;

use super::loader::Loader;
use super::sources::{Judgments, StudyOptions};
use crate::compare::CompareOptions;
use crate::data::{Features, Run};
use crate::error::{Error, Result};
use crate::io::letor;
use crate::io::table::Table;
use crate::progress::Notice;
use crate::ranker::RankerSpec;
use crate::search::rank_rows;

/// What is given of production's release. A run is its order; without one, its model scores its rows.
#[derive(Default)]
pub struct Baseline {
    /// Its run.
    pub run: Option<Run>,
    /// Its rows.
    pub features: Option<Features>,
    /// Its ranker. Only a `trees:` model is used here.
    pub ranker: Option<RankerSpec>,
}

impl Loader {
    /// Reads features.
    pub fn features(&mut self, file: &Path) -> Result<Features> {
        letor::group_file(file).iter().try_for_each(|groups| self.claim(groups))?;
        self.claim(file)?;
        self.progress.stage("Reading features", None);
        Features::read(file, self.sources.other_encoding).inspect(|features| self.note_texts(features))
    }

    /// The same from a table.
    pub fn features_of_table(&self, table: &dyn Table) -> Result<Features> {
        Features::of_table(table).inspect(|features| self.note_texts(features))
    }

    fn note_texts(&self, features: &Features) {
        if !features.left_out().is_empty() {
            self.progress.notice(&Notice::TextColumns(features.left_out()));
        }
    }

    /// The ranker if it is a `trees:` model. Any other was meant for another command, or else is an error.
    pub fn only_trees(&self, ranker: Option<RankerSpec>, option: &'static str) -> Result<Option<RankerSpec>> {
        if ranker.as_ref().is_some_and(|ranker| ranker.model_file().is_none()) {
            self.given
                .refuse(&[option], "here unless it is trees:FILE; make any other ranker's run with `exir search`")?;
        }
        Ok(ranker.filter(|ranker| ranker.model_file().is_some()))
    }

    /// Checks that a `trees:` model fits these features, and says what had to be assumed. Numbered features take its names.
    pub fn pair_up(&mut self, ranker: Option<&RankerSpec>, features: &mut Option<Features>) -> Result<()> {
        let Some((file, features)) = ranker.and_then(RankerSpec::model_file).zip(features.as_mut()) else {
            return Ok(());
        };
        let model = file.bind(features)?;
        *features = model.naming(features);
        self.read_by_models.extend(model.columns_read().into_iter().map(|column| features.names()[column].clone()));
        let notices = [
            (model.guessed_numbering, Notice::NumberingAssumed),
            (model.by_position, Notice::ColumnsInOrder(features.names())),
            (model.stopped_early(), Notice::AllTreesUsed),
            (model.misses_absent_values(features), Notice::AbsentIsMissing),
        ];
        notices.iter().filter(|(holds, _)| *holds).for_each(|(_, notice)| self.progress.notice(notice));
        Ok(())
    }

    /// The run that is given, or else a `trees:` model's order of the features.
    pub fn run_or_rows(
        &mut self,
        run: Option<Run>,
        ranker: Option<&RankerSpec>,
        features: &mut Option<Features>,
    ) -> Result<Run> {
        self.pair_up(ranker, features)?;
        match (run, ranker, features) {
            (Some(run), ..) => Ok(run),
            (None, Some(ranker), Some(features)) if ranker.model_file().is_some() => {
                self.has_only_rows = true;
                rank_rows(ranker, features, None, usize::MAX)
            }
            _ => Err(Error::usage("there is no run")
                .advise("Give --run. Or give --features, and a model to score them as --ranker=trees:FILE.")),
        }
    }

    /// The runs, and after them a `trees:` model's order of the features. There must be one or the other, unless
    /// there are judgments to hold the axioms against.
    pub fn runs_to_diagnose(
        &mut self,
        mut runs: Vec<Run>,
        ranker: Option<RankerSpec>,
        study: &mut StudyOptions,
    ) -> Result<Vec<Run>> {
        let ranker = self.only_trees(ranker, "ranker")?;
        self.takes_preferences = true;
        if ranker.is_none() && runs.is_empty() && !matches!(study.qrels, Judgments::Unused) {
            self.given.check_judgments_alone()?;
        } else if ranker.is_some() || runs.is_empty() {
            runs.push(self.run_or_rows(None, ranker.as_ref(), &mut study.features)?);
        }
        Ok(runs)
    }

    /// The baseline's run, if there is one, and then the candidate's. A baseline with rows or a model of its own takes the
    /// other from the candidate, whose model is that of `options`. The baseline's go into `options` too.
    pub fn runs_to_compare(
        &mut self,
        mut baseline: Baseline,
        run: Option<Run>,
        features: &mut Option<Features>,
        options: &mut CompareOptions,
    ) -> Result<Vec<Run>> {
        options.model = self.only_trees(options.model.take(), "ranker")?;
        let new = self.run_or_rows(run, options.model.as_ref(), features)?;
        baseline.ranker = baseline.ranker.filter(|ranker| ranker.model_file().is_some());
        if baseline.features.is_none() && baseline.ranker.is_none() {
            return Ok(baseline.run.into_iter().chain([new]).collect());
        }
        let Some(features) = &*features else {
            return Err(Error::usage("the baseline has features or a model of them, and the candidate has none")
                .advise("Give its own with --features."));
        };
        if baseline
            .features
            .as_ref()
            .is_some_and(|old| old.queries().all(|query| features.rows(query).next().is_none()))
        {
            return Err(Error::mismatch("the two files of features have no query in common")
                .advise("Releases are compared query by query, so log the same queries in both."));
        }
        let has_rows = baseline.features.is_some();
        options.baseline_model.clone_from(&baseline.ranker);
        baseline.features = baseline.features.or_else(|| Some(features.clone()));
        let ranker = baseline.ranker.as_ref().or(options.model.as_ref());
        if baseline.run.is_none() && ranker.is_none() {
            return Err(Error::usage("the baseline has no run")
                .advise("Give --baseline, or its model as --baseline-ranker=trees:FILE."));
        }
        let old = self.run_or_rows(baseline.run, ranker, &mut baseline.features)?;
        let numbers = features.numbering().zip(baseline.features.as_ref().and_then(Features::numbering));
        // Two numbered files have the same features, whatever their models call them.
        let name = |column: usize, own: &str| {
            let theirs =
                numbers.and_then(|(new, old)| features.names().get((column + old.first).checked_sub(new.first)?));
            theirs.map_or(own, String::as_str).to_owned()
        };
        options.baseline_features = baseline.features.filter(|_| has_rows).map(|own| own.renamed(name));
        let old = if old.name == new.name { old.clone().named(&format!("{} (baseline)", old.name)) } else { old };
        Ok(vec![old, new])
    }
}

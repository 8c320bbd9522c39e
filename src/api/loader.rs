//! Loads inputs from where the user says they are, the quick ones first, so that mistakes show before indexing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::given::GivenOptions;
use super::sources::Sources;
use crate::axiom::{Axiom, Catalog};
use crate::data::{Log, Run, Topics};
use crate::error::{Error, Result, quote};
use crate::io::layout::{self, Part};
use crate::io::output::protect;
use crate::io::scratch::Scratch;
use crate::io::table::Table;
use crate::io::{RunOptions, source};
use crate::progress::Progress;
use crate::ranker::RankerSpec;

/// Reads one command's inputs, and refuses one that its output would replace.
#[derive(Clone)]
pub struct Loader {
    /// Where they are.
    pub sources: Sources,
    /// The options that are an error if they have no effect.
    pub given: GivenOptions,
    /// Hears how loading goes, and then the study's work.
    pub progress: Arc<dyn Progress>,
    /// The runs are to be compared, so a result that repeats is a finding, and a log needs no texts.
    pub comparing: bool,
    /// The features that a model is known to read, and which are therefore no copy of its order.
    pub(super) read_by_models: Vec<String>,
    /// A run was made from rows of features, so texts are used only if they are named.
    pub(super) has_only_rows: bool,
    /// The command can use judgments of pairs.
    pub(super) takes_preferences: bool,
    inputs: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
    piped: bool,
}

impl Loader {
    /// A loader that reports to nobody, for work that writes no file.
    pub fn new(sources: Sources) -> Self {
        Self {
            sources,
            given: GivenOptions::default(),
            progress: Arc::new(()),
            comparing: false,
            read_by_models: Vec::new(),
            has_only_rows: false,
            takes_preferences: false,
            inputs: Vec::new(),
            outputs: Vec::new(),
            piped: false,
        }
    }

    /// Says where a result will go. Fails now, and not after the work, if it cannot or must not be written:
    /// a collection's files are not replaced even by a command that does not read them.
    pub fn will_write(&mut self, output: &Path) -> Result<()> {
        if !output.exists() {
            Scratch::beside(output)?;
        }
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        if self.outputs.iter().any(|other| absolute(other) == absolute(output)) {
            return Err(Error::usage("this is given as an output twice")
                .advise("Name each file once.")
                .in_file(output));
        }
        self.inputs.iter().try_for_each(|input| protect(output, input))?;
        self.outputs.push(output.to_owned());
        self.spare_collection(&self.folder())?;
        self.spare_collection(Path::new("."))
    }

    /// Fails if the output is a part of the collection in this folder.
    pub fn spare_collection(&self, folder: &Path) -> Result<()> {
        for output in self.outputs.iter().filter(|output| output.is_file()) {
            layout::parts_at_risk(folder, output).iter().try_for_each(|part| protect(output, part))?;
        }
        Ok(())
    }

    /// Notes that a file is an input, which the output must not replace. `-` is standard input.
    pub fn claim(&mut self, path: &Path) -> Result<()> {
        let piped = path == Path::new("-");
        if piped && std::mem::replace(&mut self.piped, true) {
            return Err(
                Error::usage("two inputs are both standard input").advise("Give one as a file, or as <(command).")
            );
        }
        let path = if piped { Path::new("/dev/stdin") } else { path };
        self.inputs.push(path.to_owned());
        self.outputs.iter().try_for_each(|output| protect(output, path))
    }

    pub(super) fn claim_all(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        paths.into_iter().try_for_each(|path| self.claim(path.as_ref()))
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.sources.collection.clone().unwrap_or_else(|| ".".into())
    }

    /// How runs are read.
    pub fn run_options(&self) -> RunOptions {
        RunOptions {
            order: self.sources.order,
            fields: self.sources.index_options.fields.clone(),
            repeats: self.comparing,
            columns: self.sources.run_fields.clone(),
        }
    }

    /// Reads runs; a folder stands for the runs in it. Runs with one name are told apart.
    pub fn runs(&mut self, paths: &[PathBuf]) -> Result<Vec<Run>> {
        let mut files = Vec::new();
        for path in paths {
            self.claim(path)?;
            files.extend(source::files(path)?);
        }
        self.progress.stage("Reading runs", Some(files.len() as u64));
        let options = self.run_options();
        let read = |file: &PathBuf| {
            self.progress.check_cancelled()?;
            Run::read_with(file, &options).map(|run| self.as_asked(run)).inspect(|_| self.progress.advance(1))
        };
        let mut runs = files.par_iter().map(read).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        rename_clashes(&mut runs, &files);
        let has_ids = |log: &Arc<Log>| log.topics.iter().any(|(id, text)| **id != *text);
        match runs.iter().filter_map(|run| run.log.clone()).find(has_ids) {
            Some(log) => runs.into_iter().map(|run| run.named_by(&log.topics)).collect(),
            None => Ok(runs),
        }
    }

    /// Reads a run from a table, with the queries and documents in it, unless the sources name others.
    pub fn run_of_table(&self, name: &str, table: &dyn Table) -> Result<Run> {
        let options = self.run_options();
        let fields = Some(&options.fields).filter(|_| !self.names_a_collection());
        let run = Run::of_table(name, table, &options)?;
        let is_needed = fields.is_some() || self.sources.topics.is_none() && self.sources.loaded_topics.is_none();
        Ok(self.as_asked(if is_needed { run.with_texts_of(table, &options.columns, fields)? } else { run }))
    }

    fn as_asked(&self, run: Run) -> Run {
        if self.sources.ignore_identical_ids { run.without_identical_ids() } else { run }
    }

    /// Reads exactly one run from each path.
    pub fn each_run(&mut self, paths: &[PathBuf]) -> Result<Vec<Run>> {
        match paths.iter().find(|path| path.is_dir()) {
            Some(folder) => Err(Error::usage("this is a folder, and the command takes one run")
                .advise("Name a file in it.")
                .in_file(folder)),
            None => self.runs(paths),
        }
    }

    /// Reads one run.
    pub fn run(&mut self, path: &Path) -> Result<Run> {
        Ok(self.each_run(&[path.to_owned()])?.remove(0))
    }

    /// The topics for these runs. Those that are named overrule a log's own. Without a run to look up, a
    /// collection's splits are not merged.
    pub fn topics(&mut self, runs: &[Run]) -> Result<Topics> {
        let files = match &self.sources.topics {
            Some(file) => vec![file.clone()],
            None if self.sources.loaded_topics.is_some() || bring_topics(runs) => Vec::new(),
            None if runs.is_empty() => vec![Part::Topics.find(&self.folder())?],
            None => layout::topics(&self.folder())?,
        };
        let mut named = self.sources.loaded_topics.clone().unwrap_or_default();
        for file in files {
            self.claim(&file)?;
            named.add(&file, &self.sources.topic_fields)?;
        }
        let mut topics = named.clone();
        for (run, log) in runs.iter().filter_map(|run| Some((run, run.log.as_ref()?))) {
            let is_new = |id: &str| named.get(id).is_none();
            topics.merge(&log.topics, is_new).map_err(|error| error.at(format_args!("run {}", quote(&run.name))))?;
        }
        Ok(topics)
    }

    /// The axioms that these items name, as for [`Catalog::select`]; none for none.
    /// Then those with these `definitions`: a name, and the text of a file.
    pub fn axioms(&mut self, items: &[String], definitions: &[(String, String)]) -> Result<Vec<Arc<Axiom>>> {
        if items.is_empty() && definitions.is_empty() {
            return Ok(Vec::new());
        }
        let (mut catalog, mut items) = (Catalog::built_in()?, items.to_vec());
        for (name, text) in definitions {
            items.push(catalog.define(name, text)?.name.clone());
        }
        let selection = catalog.select(&items)?;
        self.claim_all(&selection.files)?;
        Ok(selection.axioms)
    }

    /// Parses one spec.
    pub fn ranker(&mut self, spec: &str) -> Result<RankerSpec> {
        let ranker = RankerSpec { connection: self.sources.connection.clone(), ..RankerSpec::parse(spec)? };
        self.claim_all(ranker.files())?;
        ranker.model_file().map(|file| file.read()).transpose()?;
        Ok(ranker)
    }

    /// Parses rankers' specs. With `resume`, a program or a service goes on from the scores of interrupted work.
    pub fn rankers(&mut self, specs: &[String], resume: bool) -> Result<Vec<RankerSpec>> {
        let rankers = specs.iter().map(|spec| Ok(RankerSpec { resume, ..self.ranker(spec)? }));
        let rankers = rankers.collect::<Result<Vec<_>>>()?;
        if !rankers.iter().any(RankerSpec::is_external) {
            self.given.refuse(&["resume"], "unless a ranker is a program or a service")?;
        }
        Ok(rankers)
    }
}

pub(super) fn bring_topics(runs: &[Run]) -> bool {
    !runs.is_empty() && runs.iter().all(|run| run.log.as_ref().is_some_and(|log| log.topics.iter().len() > 0))
}

/// Runs with one name are told apart by their paths, or failing that by number.
fn rename_clashes(runs: &mut [Run], files: &[PathBuf]) {
    let names: Vec<_> = runs.iter().map(|run| run.name.clone()).collect();
    for (at, (run, file)) in runs.iter_mut().zip(files).enumerate() {
        if names.iter().filter(|name| **name == run.name).count() > 1 {
            let unique = file.is_file() && files.iter().filter(|other| *other == file).count() == 1;
            run.name = if unique { file.display().to_string() } else { format!("{} ({})", run.name, at + 1) };
        }
    }
}

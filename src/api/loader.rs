//! Loads inputs from where the user says they are, the quick ones first, so that mistakes show before indexing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::given::GivenOptions;
use super::sources::{Judgments, Sources, StudyOptions};
use crate::axiom::{Axiom, Catalog};
use crate::collection::cluster::Server;
use crate::collection::vectors::{Embeddings, VectorFile, Vectors};
use crate::collection::{Collection, Index, Source};
use crate::data::{Log, Qrels, Run, Topics, same_name};
use crate::error::{Error, Result, quote};
use crate::io::layout::{self, Part};
use crate::io::output::protect;
use crate::io::scratch::Scratch;
use crate::io::table::Table;
use crate::io::{RunOptions, address, source};
use crate::pairs::Study;
use crate::progress::{Notice, Progress};
use crate::ranker::RankerSpec;
use crate::text::{Analyser, Language, StopWords};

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

    fn claim_all(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        paths.into_iter().try_for_each(|path| self.claim(path.as_ref()))
    }

    fn folder(&self) -> PathBuf {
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

    /// The file or folder of the documents.
    pub fn documents(&mut self) -> Result<PathBuf> {
        let path = self.sources.docs.clone().map_or_else(|| Part::Documents.find(&self.folder()), Ok)?;
        self.claim_stop_words()?;
        self.claim(&path)?;
        Ok(path)
    }

    fn claim_stop_words(&mut self) -> Result<()> {
        match self.sources.index_options.analyser.stop_words.clone() {
            Some(StopWords::File(file)) => self.claim(&file),
            _ => Ok(()),
        }
    }

    /// The server, if the index is on one.
    pub fn server(&self) -> Result<Option<Server>> {
        let address = self.sources.index.as_deref().filter(|index| address::is_address(index));
        address
            .map(|address| {
                Server::new(address, self.sources.index_options.fields.id.as_deref(), &self.sources.connection)
            })
            .transpose()
    }

    /// The collection: on a server, in a stored index, or indexed for the occasion.
    pub fn collection(&mut self) -> Result<Collection> {
        if let Some(collection) = &self.sources.loaded_collection {
            return self.given.check_loaded_collection().map(|()| collection.clone());
        }
        let options = self.sources.index_options.clone();
        if let Some(server) = self.server()? {
            let asked = &options.analyser;
            if asked.language.is_some() || asked.no_stem || asked.stop_words.is_some() {
                return Err(Error::usage("a server's index has its own analyser")
                    .advise("Drop --language, --no-stem and --stopwords."));
            }
            self.given.refuse(&["text-field"], "on a server's index, where --field names the text")?;
            let field = self.sources.field.as_ref().ok_or_else(|| {
                Error::usage("a server's index needs a field").advise("Name the text field with --field.")
            })?;
            self.progress.stage("Connecting", None);
            return Collection::on_server(server, field);
        }
        self.given.refuse(&["field"], "on local documents, where --text-field names the text")?;
        let Some(folder) = self.sources.index.clone().map(PathBuf::from) else {
            return Ok(Index::temporary(&self.documents()?, &options, &*self.progress)?.into());
        };
        self.claim_stop_words()?;
        self.claim(&folder)?;
        self.progress.stage("Checking the index", None);
        let index = Index::open(&folder, &options.analyser)?;
        self.claim_all(index.documents_path())?;
        if !index.check_fields(&options.fields)? {
            self.given.check_stored_index()?;
        }
        let analyser = &index.summary().analyser;
        if Analyser::of(Language::ENGLISH).with(&options.analyser)? != **analyser {
            self.progress.notice(&Notice::IndexAnalyser(analyser.to_string()));
        }
        Ok(index.into())
    }

    /// Indexes the documents of a table as the sources say, and makes them the collection.
    pub fn index_table(&mut self, table: &dyn Table) -> Result<()> {
        self.claim_stop_words()?;
        self.sources.loaded_collection =
            Some(Index::of_table(table, &self.sources.index_options, &*self.progress)?.into());
        self.given.spend_on_documents();
        Ok(())
    }

    fn names_a_collection(&self) -> bool {
        self.names_documents() || self.sources.collection.is_some()
    }

    fn names_documents(&self) -> bool {
        self.sources.index.is_some() || self.sources.docs.is_some() || self.sources.loaded_collection.is_some()
    }

    /// The collection, if one is named or the current folder has documents.
    pub fn any_collection(&mut self) -> Result<Option<Collection>> {
        (self.names_a_collection() || Part::Documents.find(&self.folder()).is_ok())
            .then(|| self.collection())
            .transpose()
    }

    /// Logs stand for their own collection, unless one is named, or their hits have no texts and one is at hand.
    fn collection_for(&mut self, runs: &[Run]) -> Result<Collection> {
        let mut hits = runs.iter().filter_map(|run| run.log.as_ref()).flat_map(|log| log.documents.values());
        let (named, has_hits) = (self.names_documents(), hits.clone().next().is_some());
        let at_hand = Part::Documents.find(&self.folder()).is_ok();
        let has_texts = hits.any(|hit| !hit.text.is_empty());
        let from_hits = match has_texts {
            true => !(at_hand && self.names_a_collection()),
            false => has_hits && !at_hand && self.comparing,
        };
        if named || !runs.iter().all(|run| run.log.is_some()) || !from_hits {
            return self.collection();
        }
        self.claim_stop_words()?;
        let collection = Collection::of_hits(runs, &self.sources.index_options.analyser, &*self.progress)?;
        let fields = &self.sources.index_options.fields.text;
        let known = || collection.summary().fields.iter().map(String::as_str);
        // A single field that gave the texts is no longer among the others.
        let gave_texts = fields.len() == 1 && has_texts;
        if let Some(name) = fields.iter().find(|name| !gave_texts && !known().any(|field| same_name(field, name))) {
            return Err(Error::unknown("field of the hits", name, known()));
        }
        if !self.comparing {
            self.progress.notice(&Notice::FromHits);
        }
        Ok(collection)
    }

    /// Production's documents, read as the candidate's are.
    pub fn baseline_collection(&mut self, documents: &Path) -> Result<Collection> {
        self.claim(documents)?;
        Ok(Index::temporary(documents, &self.sources.index_options, &*self.progress)?.into())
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

    /// Parses rankers' specs. With `resume`, a program or a service goes on from the scores of interrupted work.
    pub fn rankers(&mut self, specs: &[String], resume: bool) -> Result<Vec<RankerSpec>> {
        let mut rankers = Vec::new();
        for spec in specs {
            let ranker = RankerSpec { connection: self.sources.connection.clone(), resume, ..RankerSpec::parse(spec)? };
            self.claim_all(ranker.files())?;
            ranker.model_file().map(|file| file.read()).transpose()?;
            rankers.push(ranker);
        }
        if !rankers.iter().any(RankerSpec::is_external) {
            self.given.refuse(&["resume"], "unless a ranker is a program or a service")?;
        }
        Ok(rankers)
    }

    /// A study of these runs.
    pub fn study(&mut self, options: &StudyOptions, runs: &[Run]) -> Result<Study> {
        let other_runs = self.runs(&options.orig)?;
        let axioms = self.axioms(&options.axioms, &options.definitions)?;
        let is_at_hand = !self.has_only_rows && !runs.is_empty() && Part::Documents.find(&self.folder()).is_ok();
        let has_texts = self.names_a_collection() || is_at_hand || runs.iter().any(|run| run.log.is_some());
        let alone = options.features.as_ref().filter(|_| !has_texts);
        let qrels = match (&options.qrels, alone) {
            (Judgments::OfCollection, Some(features)) => Some(features.labels().ok_or_else(|| {
                Error::usage("the features have no labels").advise("Add a column `label`, or name a file with --qrels.")
            })?),
            (judgments, _) => self.qrels(judgments, runs)?,
        };
        let (topics, mut collection) = match alone {
            Some(_) if self.sources.topics.is_some() || self.sources.loaded_topics.is_some() => {
                (self.topics(runs)?, Collection::empty())
            }
            Some(features) => (features.topics()?.including(runs)?, Collection::empty()),
            None => (self.topics(runs)?, self.collection_for(runs)?),
        };
        // Topics that came with their hits cannot be mismatched.
        let runs_are_the_source =
            bring_topics(runs) && self.sources.topics.is_none() && self.sources.loaded_topics.is_none();
        if let Some(name) = &options.vectors {
            self.claim(Path::new(name.trim_start_matches("hf:")))?;
            collection = collection.with_vectors(name, &*self.progress)?;
        }
        let study = Study {
            qrels: qrels.map(|qrels| qrels.named_by(&topics)).transpose()?.map(|qrels| selected(qrels, &topics, runs)),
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

    fn qrels(&mut self, judgments: &Judgments, runs: &[Run]) -> Result<Option<Qrels>> {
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
                read(file)?
            }
            Judgments::OfCollection => {
                let found =
                    layout::qrels(&self.folder(), &runs.iter().flat_map(|run| run.rankings.keys()).collect(), read)?;
                self.claim_all(&found.files)?;
                if found.files.len() > 1 {
                    self.progress.notice(&Notice::JudgmentsChosen(&found.files[0]));
                }
                found.qrels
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

impl Collection {
    /// The collection with word vectors as its source of similarity: a GloVe, word2vec or fastText text
    /// file, or `hf:MODEL`.
    pub fn with_vectors(mut self, name: &str, progress: &dyn Progress) -> Result<Self> {
        progress.stage("Reading word vectors", None);
        let embeddings: Box<dyn Embeddings> = match name.strip_prefix("hf:") {
            None => Box::new(VectorFile::read(Path::new(name), &self.summary().analyser)?),
            #[cfg(feature = "models")]
            Some(model) => Box::new(crate::models::EmbeddingTable::load(model, progress)?),
            #[cfg(not(feature = "models"))]
            Some(_) => return Err(crate::ranker::without_models()),
        };
        self.use_vectors(Box::new(Vectors { name: name.to_owned(), embeddings }));
        Ok(self)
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

fn bring_topics(runs: &[Run]) -> bool {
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

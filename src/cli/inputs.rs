//! Turns options into loaded inputs, the quick ones first, so that mistakes show before indexing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::options::{Documents, FIELD_OPTIONS, Judging, Sources};
use super::{Context, output};
use crate::axiom::{Catalog, Selection};
use crate::collection::cluster::Cluster;
use crate::collection::vectors::{Embeddings, VectorFile, Vectors};
use crate::collection::{Collection, Index};
use crate::error::{Error, Result};
use crate::io::layout::{self, Part};
use crate::io::scratch::Scratch;
use crate::io::source;
use crate::pairs::Study;
use crate::progress::Progress;
use crate::ranker::RankerSpec;
use crate::report::wording::counted;
use crate::{Qrels, QueryId, Run, TopicFields, Topics};

/// Reads a command's inputs, and refuses one that its output would replace.
pub struct Loader<'a> {
    context: &'a Context<'a>,
    outputs: Vec<PathBuf>,
    piped: bool,
}

/// All that a study borrows.
pub struct Inputs {
    pub collection: Collection,
    pub topics: Topics,
    pub qrels: Option<Qrels>,
    pub other_runs: Vec<Run>,
    pub catalog: Catalog,
    pub selection: Selection,
}

impl Inputs {
    pub fn study<'a>(&'a self, sources: &Sources, judging: &Judging, context: &Context<'a>) -> Study<'a> {
        Study {
            qrels: self.qrels.as_ref(),
            other_runs: &self.other_runs,
            form: judging.form,
            unjudged_as_zero: judging.unjudged_as_zero,
            trust_topics: sources.trust_topics,
            seed: judging.seed,
            progress: context.console,
            ..Study::new(&self.collection, &self.topics, self.selection.axioms.clone())
        }
    }
}

impl<'a> Loader<'a> {
    pub fn new(context: &'a Context<'a>, outputs: &[PathBuf]) -> Result<Self> {
        let mut loader = Self {
            context,
            outputs: outputs.iter().filter(|path| *path != Path::new("-")).cloned().collect(),
            piped: false,
        };
        for path in loader.outputs.iter().filter(|path| !path.exists()) {
            // Found out now, and not after the work.
            Scratch::beside(path)?;
        }
        context.invocation.file.iter().try_for_each(|(path, _)| loader.claim(path))?;
        // A collection's files are not replaced even by a command that does not read them.
        let folders = context.invocation.collections.iter().map(PathBuf::as_path).chain([Path::new(".")]);
        for path in loader.outputs.iter().filter(|path| path.is_file()) {
            let parts = folders.clone().flat_map(|folder| layout::parts_at_risk(folder, path));
            parts
                .chain(context.invocation.collection_files.iter().cloned())
                .try_for_each(|part| crate::io::output::protect(path, &part))?;
        }
        Ok(loader)
    }

    /// Notes that a file is an input.
    pub fn claim(&mut self, path: &Path) -> Result<()> {
        let piped = path == Path::new("-");
        if piped && std::mem::replace(&mut self.piped, true) {
            return Err(
                Error::new("two inputs are both standard input").advise("Give one as a file, or as <(command).")
            );
        }
        let input = if piped { Path::new("/dev/stdin") } else { path };
        self.outputs.iter().try_for_each(|output| crate::io::output::protect(output, input))
    }

    /// Reads runs; a folder stands for the runs in it. Names that clash get a number.
    pub fn runs(&mut self, paths: &[PathBuf], sources: &Sources) -> Result<Vec<Run>> {
        let mut files = Vec::new();
        for path in paths {
            self.claim(path)?;
            files.extend(source::files(path)?);
        }
        self.context.console.stage("Reading runs", Some(files.len() as u64));
        let read: Vec<_> = files
            .par_iter()
            .map(|file| {
                Run::read(file, sources.order)
                    .map(|run| sources.as_asked(run))
                    .inspect(|_| self.context.console.advance(1))
            })
            .collect();
        let mut runs = read.into_iter().collect::<Result<Vec<_>>>()?;
        rename_clashes(&mut runs, &files);
        Ok(runs)
    }

    /// Reads one run.
    pub fn run(&mut self, path: &Path, sources: &Sources) -> Result<Run> {
        if path.is_dir() {
            return Err(Error::new("this is a folder, and the command takes one run")
                .advise("Name a file in it.")
                .in_file(path));
        }
        self.claim(path)?;
        Ok(sources.as_asked(Run::read(path, sources.order)?))
    }

    /// The topics. Without a run to look up, splits are not merged.
    pub fn topics(&mut self, sources: &Sources, for_run: bool) -> Result<Topics> {
        let folder = sources.documents.folder();
        let files = match &sources.topics {
            Some(file) => vec![file.clone()],
            None if for_run => layout::topics(&folder)?,
            None => vec![Part::Topics.find(&folder)?],
        };
        let fields = TopicFields { id: sources.topic_id_field.clone(), text: sources.topic_text_field.clone() };
        let mut topics = Topics::default();
        for file in files {
            self.claim(&file)?;
            topics.add(&file, &fields)?;
        }
        Ok(topics)
    }

    pub fn documents(&mut self, documents: &Documents) -> Result<PathBuf> {
        let path = documents.docs.clone().map_or_else(|| Part::Documents.find(&documents.folder()), Ok)?;
        documents.stop_word_file().iter().chain([&path]).try_for_each(|path| self.claim(path))?;
        Ok(path)
    }

    pub fn collection(&mut self, sources: &Sources) -> Result<Collection> {
        let (options, console) = (sources.documents.index_options(), self.context.console);
        if let Some(server) = sources.server().transpose()? {
            let asked = &options.analyser;
            if asked.language.is_some() || asked.no_stem || asked.stop_words.is_some() {
                return Err(Error::new("a server's index has its own analyser")
                    .advise("Drop --language, --no-stem and --stopwords."));
            }
            self.context.invocation.refuse(&["text-field"], "on a server's index, where --field names the text")?;
            let field = sources.field.as_ref().ok_or_else(|| {
                Error::new("a server's index needs a field").advise("Name the text field with --field.")
            })?;
            console.stage("Connecting", None);
            return Ok(Collection::new(Box::new(Cluster::open(server, field)?)));
        }
        self.context.invocation.refuse(&["field"], "on local documents, where --text-field names the text")?;
        let index = match &sources.index {
            Some(folder) => {
                sources
                    .documents
                    .stop_word_file()
                    .iter()
                    .chain([&folder.into()])
                    .try_for_each(|path| self.claim(path))?;
                console.stage("Checking the index", None);
                let index = Index::open(Path::new(folder), &options.analyser)?;
                index.documents_path().iter().try_for_each(|path| self.claim(path))?;
                if !index.check_fields(&options.fields)? {
                    self.context.invocation.refuse(FIELD_OPTIONS, "on an index that is built already")?;
                }
                index
            }
            None => Index::temporary(&self.documents(&sources.documents)?, &options, console)?,
        };
        let collection = Collection::from(index);
        let analyser = &collection.summary().analyser;
        if sources.index.is_some()
            && crate::text::Analyser::of(crate::text::Language::ENGLISH).with(&options.analyser)? != **analyser
        {
            console.notice(&format!("Using the index's analyser: {analyser}."));
        }
        Ok(collection)
    }

    /// Everything but the runs. `default` names the axioms to use if none are asked for.
    pub fn inputs(&mut self, sources: &Sources, judging: &Judging, runs: &[&Run], default: &str) -> Result<Inputs> {
        let mut catalog = Catalog::built_in()?;
        let mut names = if judging.axioms.is_empty() { vec![default.to_owned()] } else { judging.axioms.clone() };
        let other_runs = self.runs(&judging.orig, sources)?;
        let mut selection = catalog.select(&names)?;
        if !other_runs.is_empty() && !selection.axioms.iter().any(|axiom| axiom.needs(judging.form).other_runs) {
            names = vec!["ORIG".to_owned()];
            selection.axioms.extend(catalog.select(&names)?.axioms);
        }
        selection.files.iter().try_for_each(|file| self.claim(file))?;
        let qrels = judging.qrels.as_ref().map(|file| self.qrels(file.as_deref(), sources, runs)).transpose()?;
        match qrels {
            Some(_) => runs.iter().for_each(|run| self.notice_identical_ids(run)),
            None => self
                .context
                .invocation
                .refuse(&["relevance-level", "measure", "unjudged-as-zero"], "without --qrels")?,
        }
        let topics = self.topics(sources, !runs.is_empty())?;
        let mut collection = self.collection(sources)?;
        if let Some(name) = &judging.vectors {
            let embeddings = self.embeddings(name, &collection)?;
            collection.use_vectors(Box::new(Vectors { name: name.clone(), embeddings }));
        }
        Ok(Inputs { collection, topics, qrels, other_runs, catalog, selection })
    }

    fn notice_identical_ids(&self, run: &Run) {
        let own = run
            .rankings
            .iter()
            .filter(|(query, entries)| entries.first().is_some_and(|top| *top.doc == ***query))
            .count();
        if own > 0 {
            self.context.console.notice(&format!(
                "For {}, the top document of {} has the query's own id. trec_eval counts such a result, and so does exir; --ignore-identical-ids drops it, as BEIR does.",
                counted(own, "query"),
                run.name
            ));
        }
    }

    /// Parses the rankers. Names that clash get a number.
    pub fn rankers(&mut self, specs: &[String]) -> Result<Vec<RankerSpec>> {
        let mut specs = specs.iter().map(|spec| RankerSpec::parse(spec)).collect::<Result<Vec<_>>>()?;
        specs.iter().flat_map(RankerSpec::files).try_for_each(|file| self.claim(&file))?;
        if !specs.iter().any(RankerSpec::is_external) {
            self.context.invocation.refuse(&["resume"], "unless a ranker is a program or a service")?;
        }
        let names: Vec<_> = specs.iter().map(|spec| spec.name.clone()).collect();
        for (number, spec) in (1..).zip(&mut specs) {
            if names.iter().filter(|name| **name == spec.name).count() > 1 {
                spec.name = format!("{} ({number})", spec.name);
            }
        }
        Ok(specs)
    }

    fn embeddings(&mut self, name: &str, collection: &Collection) -> Result<Box<dyn Embeddings>> {
        self.context.console.stage("Reading word vectors", None);
        self.claim(Path::new(name.trim_start_matches("hf:")))?;
        match name.strip_prefix("hf:") {
            None => Ok(Box::new(VectorFile::read(Path::new(name), &collection.summary().analyser)?)),
            #[cfg(feature = "models")]
            Some(model) => Ok(Box::new(crate::models::EmbeddingTable::load(model, self.context.console)?)),
            #[cfg(not(feature = "models"))]
            Some(_) => Err(crate::ranker::without_models()),
        }
    }

    fn qrels(&mut self, file: Option<&Path>, sources: &Sources, runs: &[&Run]) -> Result<Qrels> {
        if let Some(file) = file {
            self.claim(file)?;
            return Qrels::read(file);
        }
        let queries: BTreeSet<&QueryId> = runs.iter().flat_map(|run| run.rankings.keys()).collect();
        let found = layout::qrels(&sources.documents.folder(), &queries)?;
        found.files.iter().try_for_each(|file| self.claim(file))?;
        if found.files.len() > 1 {
            self.context.console.notice(&format!(
                "Using the judgments in {}, the split that holds the run's queries.",
                found.files[0].display()
            ));
        }
        Ok(found.qrels)
    }
}

/// Runs with one name are told apart by their paths, or failing that by number.
pub fn rename_clashes(runs: &mut [Run], files: &[PathBuf]) {
    let names: Vec<_> = runs.iter().map(|run| run.name.clone()).collect();
    for (at, (run, file)) in runs.iter_mut().zip(files).enumerate() {
        if names.iter().filter(|name| **name == run.name).count() > 1 {
            let unique = file.is_file() && files.iter().filter(|other| *other == file).count() == 1;
            run.name = if unique { file.display().to_string() } else { format!("{} ({})", run.name, at + 1) };
        }
    }
}

//! One call from Python: its keywords become the library's inputs.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use exir::{
    AnalyserOptions, Collection, Connection, DocumentFields, Features, Index, IndexOptions, Judged, Judgments, Loader,
    QrelsOptions, RankerSpec, Result, Run, RunFields, SearchOptions, Sources, StopWords, Study, StudyOptions,
    TopicFields, Topics,
};
use pyo3::prelude::*;
use serde_json::Value;

use crate::errors::{raised, usage};
use crate::keywords::{Input, Keywords, Named, wrong_type};
use crate::results::{self, Output};
use crate::worker::{self, Link};

const THREADS: usize = 1024;

type PythonInputs<'py> = BTreeMap<String, Vec<(Option<String>, Bound<'py, PyAny>)>>;

/// Runs a command. `options` is a JSON object of the plain keywords, and `inputs` has the others.
#[pyfunction]
pub fn call(command: String, options: &str, inputs: PythonInputs, listener: &Bound<PyAny>) -> PyResult<Output> {
    let options =
        serde_json::from_str(options).map_err(|error| raised(usage(format!("a keyword cannot be read: {error}"))))?;
    let convert =
        |values: Vec<(_, Bound<PyAny>)>| values.into_iter().map(|(name, value)| (name, Input::of(&value))).collect();
    let mut keywords =
        Keywords::new(options, inputs.into_iter().map(|(name, values)| (name, convert(values))).collect());
    let threads = keywords.take("threads").map_err(raised)?.unwrap_or(0).min(THREADS);
    worker::run(listener, threads, move |link| crate::commands::run(&command, Call::new(keywords, link)?))
}

pub struct Call {
    pub keywords: Keywords,
    pub loader: Loader,
    pub link: Arc<Link>,
    /// Documents in a table, not yet indexed.
    documents: Option<crate::table::Table>,
    /// The tables that runs came from, with the runs' names.
    tables: Vec<(String, crate::table::Table)>,
}

/// The keywords of a study, taken before any work starts.
#[derive(Default)]
pub struct StudyKeywords {
    pub options: StudyOptions,
    orig: Vec<Named>,
    measures: Vec<Named>,
    pub features: Option<Named>,
}

impl Call {
    /// Takes the keywords that say where the documents and the topics are.
    fn new(mut keywords: Keywords, link: Arc<Link>) -> Result<Self> {
        let given = keywords.given();
        let mut loader = Loader::new(Sources::default());
        let mut sources = Sources {
            collection: keywords.path("collection")?,
            docs: keywords.path("docs")?,
            index: keywords.take("index")?,
            field: keywords.take("field")?,
            index_options: IndexOptions {
                fields: DocumentFields { id: keywords.list("id_field")?.pop(), text: keywords.names("text_field")? },
                analyser: AnalyserOptions {
                    language: keywords.parsed("language")?,
                    no_stem: keywords.flag("no_stem")?,
                    stop_words: keywords.take::<String>("stopwords")?.as_deref().map(StopWords::from),
                },
                ..IndexOptions::default()
            },
            topics: keywords.path("topics")?,
            topic_fields: TopicFields {
                id: keywords.list("topic_id_field")?.pop(),
                text: keywords.list("topic_text_field")?.pop(),
                ..TopicFields::default()
            },
            run_fields: RunFields {
                query: keywords.list("run_query_field")?.pop(),
                doc: keywords.list("run_id_field")?.pop(),
                score: keywords.list("run_score_field")?.pop(),
                rank: keywords.list("run_rank_field")?.pop(),
                ..RunFields::default()
            },
            qrels_options: QrelsOptions {
                query: keywords.list("qrels_query_field")?.pop(),
                doc: keywords.list("qrels_id_field")?.pop(),
                grade: keywords.list("qrels_grade_field")?.pop(),
                grades: keywords.take("grades")?.unwrap_or_default(),
                ..QrelsOptions::default()
            },
            order: keywords.take("order")?,
            ignore_identical_ids: keywords.flag("ignore_identical_ids")?,
            trust_topics: keywords.flag("trust_topics")?,
            connection: Connection { authority: keywords.path("ca_cert")?, ..Connection::default() },
            ..Sources::default()
        };
        let encodings = match keywords.take::<Value>("encoding")? {
            Some(Value::Object(each)) => Vec::from_iter(
                each.iter().map(|(input, name)| format!("{input}={}", name.as_str().unwrap_or_default())),
            ),
            Some(Value::String(name)) => vec![name],
            None => Vec::new(),
            Some(_) => return Err(wrong_type("encoding")),
        };
        sources = sources.encoded(&encodings.iter().map(|own| own.parse()).collect::<Result<Vec<_>>>()?);
        if let Some(seconds) = keywords.take::<std::num::NonZeroU32>("timeout")? {
            sources.connection.timeout = Duration::from_secs(seconds.get().into());
        }
        if let Some((_, input)) = keywords.input("topics")? {
            let Input::Table(table) = input else { return Err(wrong_type("topics")) };
            sources.loaded_topics = Some(Topics::of_table(&table, &sources.topic_fields)?);
        }
        let mut documents = None;
        match keywords.input("collection")?.or(keywords.input("docs")?) {
            None => {}
            Some((_, Input::Table(table))) => documents = Some(table),
            Some((_, Input::Collection(loaded))) => {
                sources.collection = sources.collection.or(loaded.loader.sources.collection.clone());
                (sources.loaded_collection, loader) = (Some(loaded.collection), loaded.loader);
            }
            Some(_) => return Err(wrong_type("collection")),
        }
        (loader.sources, loader.given, loader.progress) = (sources, given, link.clone());
        Ok(Self { keywords, loader, link, documents, tables: Vec::new() })
    }

    /// Ends the reading of keywords, and indexes documents that came as a table.
    pub fn start(&mut self) -> Result<()> {
        self.keywords.finish()?;
        if let Some(table) = self.documents.take() {
            self.loader.index_table(&table)?;
        }
        Ok(())
    }

    pub fn study_keywords(&mut self) -> Result<StudyKeywords> {
        let keywords = &mut self.keywords;
        let qrels = match (keywords.input("qrels")?, keywords.take::<Value>("qrels")?) {
            (Some((_, Input::Table(table))), _) => {
                Judgments::Loaded(Judged::of_table(&table, &self.loader.sources.qrels_options, &*self.link)?)
            }
            (None, Some(Value::String(path))) => Judgments::File(path.into()),
            (None, Some(Value::Bool(true))) => Judgments::OfCollection,
            (None, Some(Value::Bool(false)) | None) => Judgments::Unused,
            _ => return Err(wrong_type("qrels")),
        };
        let (axioms, definitions) = self.axiom_keywords("axioms")?;
        let keywords = &mut self.keywords;
        let options = StudyOptions {
            qrels,
            axioms,
            definitions,
            form: keywords.take("form")?.unwrap_or_default(),
            vectors: keywords.take("vectors")?,
            features: None,
            orig: Vec::new(),
            unjudged_as_zero: keywords.flag("unjudged_as_zero")?,
            seed: keywords.take("seed")?.unwrap_or(0),
        };
        Ok(StudyKeywords {
            features: keywords.input("features")?,
            options,
            orig: keywords.inputs("orig"),
            measures: keywords.inputs("measures"),
        })
    }

    /// Features from a table, or from a file.
    pub fn features(&mut self, given: Option<Named>) -> Result<Option<Features>> {
        let load = |(_, input): Named| match input {
            Input::Text(file) => self.loader.features(file.as_ref()),
            Input::Table(table) => self.loader.features_of_table(&table),
            _ => Err(wrong_type("features")),
        };
        given.map(load).transpose()
    }

    /// A study's features, which are loaded at the first call.
    pub fn features_of<'k>(&mut self, keywords: &'k mut StudyKeywords) -> Result<&'k mut Option<Features>> {
        if keywords.features.is_some() {
            keywords.options.features = self.features(keywords.features.take())?;
        }
        Ok(&mut keywords.options.features)
    }

    /// Names of axioms, and axioms that are given as the keys of their file.
    #[expect(clippy::type_complexity, reason = "these are the two fields of StudyOptions")]
    pub fn axiom_keywords(&mut self, keyword: &'static str) -> Result<(Vec<String>, Vec<(String, String)>)> {
        let (mut names, mut definitions) = (Vec::new(), Vec::new());
        let given = self.keywords.take::<Value>(keyword)?;
        for item in given.iter().flat_map(|given| given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice)) {
            match (item.as_str(), item["name"].as_str()) {
                (Some(name), _) => names.push(name.to_owned()),
                (_, Some(name)) => {
                    let text = toml::to_string(item)
                        .map_err(|error| usage(format!("the axiom `{name}` cannot be read: {error}")))?;
                    definitions.push((format!("axiom `{name}`"), text));
                }
                _ => {
                    return Err(usage(format!(
                        "`{keyword}` cannot hold {item}: expected a string, or a dict with a `name`"
                    )));
                }
            }
        }
        Ok((names, definitions))
    }

    /// A study of these runs. A callable measure is computed on their top `depth`.
    pub fn study(&mut self, mut keywords: StudyKeywords, runs: &[Run], depth: usize) -> Result<Study> {
        self.features_of(&mut keywords)?;
        let tables = std::mem::take(&mut self.tables);
        let other_runs = self.runs(keywords.orig, "orig")?;
        let of_tables = |error: exir::Error| match error.subject().filter(|_| !tables.is_empty()) {
            Some("missing documents") => {
                error.advise("Give the run a column `text`, or pass the documents as --collection.")
            }
            Some("missing topics") => error.advise("Give the run a column `query`, or pass --topics."),
            _ => error,
        };
        let study = Study { other_runs, ..self.loader.study(&keywords.options, runs).map_err(of_tables)? };
        if keywords.measures.is_empty() {
            return Ok(study);
        }
        let mut measures = Vec::new();
        for (name, input) in keywords.measures {
            let name = name.unwrap_or_default();
            match input {
                Input::Text(column) if tables.is_empty() => {
                    return Err(usage(format!("the measure `{column}` is a column, and no run is a table")));
                }
                Input::Text(column) => {
                    for (run, table) in &tables {
                        measures
                            .push(Run::of_column(run, table, &self.loader.sources.run_fields, &column)?.named(&name));
                    }
                }
                callable => {
                    let ranker = self.ranker((Some(name), callable), false)?;
                    measures.extend(exir::measure(&study, &ranker, runs, depth)?);
                }
            }
        }
        study.with_measures(&measures, runs)
    }

    /// Reads runs. One without a name is called as its file is, or else as its keyword.
    pub fn runs(&mut self, inputs: Vec<Named>, keyword: &'static str) -> Result<Vec<Run>> {
        self.named_runs(inputs.into_iter().map(|input| (keyword, input)).collect(), true)
    }

    /// One run for each of these keywords that has a value.
    pub fn each_run<const N: usize>(&mut self, inputs: [(&'static str, Option<Named>); N]) -> Result<Vec<Run>> {
        self.named_runs(inputs.into_iter().filter_map(|(keyword, input)| Some((keyword, input?))).collect(), false)
    }

    fn named_runs(&mut self, inputs: Vec<(&'static str, Named)>, folders: bool) -> Result<Vec<Run>> {
        let file =
            |(_, named): &(_, Named)| if let (None, Input::Text(path)) = named { Some(path.into()) } else { None };
        if let Some(paths) = inputs.iter().map(file).collect::<Option<Vec<_>>>() {
            return if folders { self.loader.runs(&paths) } else { self.loader.each_run(&paths) };
        }
        let mut runs = Vec::new();
        for (keyword, (name, input)) in inputs {
            runs.push(match (input, name) {
                (Input::Text(path), None) => self.loader.run(path.as_ref())?,
                (Input::Text(path), Some(name)) => self.loader.run(path.as_ref())?.named(&name),
                (Input::Table(table), name) => {
                    let run = self.loader.run_of_table(name.as_deref().unwrap_or(keyword), &table)?;
                    self.tables.push((run.name.clone(), table));
                    run
                }
                _ => return Err(wrong_type(keyword)),
            });
        }
        Ok(runs)
    }

    pub fn ranker(&mut self, (name, input): Named, resume: bool) -> Result<RankerSpec> {
        Ok(self.rankers(vec![(name, input)], resume)?.remove(0))
    }

    pub fn rankers(&mut self, inputs: Vec<Named>, resume: bool) -> Result<Vec<RankerSpec>> {
        let spec = |(_, input): &Named| if let Input::Text(spec) = input { Some(spec.clone()) } else { None };
        let mut parsed = self.loader.rankers(&inputs.iter().filter_map(spec).collect::<Vec<_>>(), resume)?.into_iter();
        let ranker = |(name, input): Named| match input {
            Input::Callable(callable) => Ok(RankerSpec::new(&name.unwrap_or_default(), self.link.ranker(callable))),
            Input::Text(_) => {
                let mut ranker = parsed.next().unwrap_or_else(|| SearchOptions::default().ranker);
                ranker.name = name.unwrap_or(ranker.name);
                Ok(ranker)
            }
            _ => Err(wrong_type("ranker")),
        };
        inputs.into_iter().map(ranker).collect()
    }

    /// Production's documents, however they were given.
    pub fn baseline_collection(&mut self, input: Option<Named>) -> Result<Option<Collection>> {
        let load = |(_, input): Named| match input {
            Input::Text(path) => self.loader.baseline_collection(path.as_ref()),
            Input::Table(table) => {
                Index::of_table(&table, &self.loader.sources.index_options, &*self.link).map(Collection::from)
            }
            Input::Collection(loaded) => Ok(loaded.collection),
            _ => Err(wrong_type("baseline_docs")),
        };
        input.map(load).transpose()
    }

    /// The loader as a result keeps it: it knows the inputs, and holds on to nothing else.
    pub fn finish(mut self) -> Loader {
        (self.loader.progress, self.loader.sources.loaded_collection, self.loader.sources.loaded_topics) =
            (Arc::new(()), None, None);
        self.loader.comparing = false;
        self.loader
    }

    pub fn report(self, report: impl exir::Report + Send + Sync + 'static) -> Output {
        Output::Report(results::Report { report: Box::new(report), loader: self.finish() })
    }
}

//! Groups of options that several commands share.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};
use serde::de::{DeserializeOwned, IntoDeserializer};

use crate::api::{Judgments, Loader, Sources, StudyOptions};
use crate::axiom::Form;
use crate::collection::IndexOptions;
use crate::io::http::Connection;
use crate::text::{AnalyserOptions, Language, StopWords};
use crate::{DocumentFields, InputEncoding, Order, QrelsOptions, RunFields, TopicFields};

/// Parses a whole number within limits.
pub fn count(range: RangeInclusive<usize>) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| {
        let count = text.parse().ok().filter(|count| range.contains(count));
        count.ok_or_else(|| format!("expected a whole number from {} to {}", range.start(), range.end()))
    }
}

pub fn finite(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or_else(|| "expected a number such as 2 or 0.5".to_owned())
}

pub fn share(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or_else(|| "expected a number from 0 to 1".to_owned())
}

pub fn floor(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.rsplit_once('=').ok_or("expected a name and a value, such as LNC1=0.9")?;
    Ok((name.trim().to_owned(), share(value.trim())?))
}

fn grade(text: &str) -> Result<(String, f64), String> {
    let (word, grade) = text.rsplit_once('=').ok_or("expected a word and its grade, such as good=2")?;
    Ok((word.trim().to_owned(), finite(grade.trim())?))
}

/// Parses one of these names into a library type, which thus needs to know nothing of clap.
pub fn choice<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static [&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names)
        .try_map(|name| T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(name)))
}

/// Where the documents are and how to analyse them.
#[derive(Args)]
pub struct Documents {
    /// Folder with the documents, topics and judgments [default: this one]
    #[arg(long, value_name = "DIR", help_heading = "Collection")]
    pub collection: Option<PathBuf>,

    /// The documents: a file, a folder, or - for standard input
    #[arg(long, value_name = "PATH", help_heading = "Collection")]
    pub docs: Option<PathBuf>,

    /// The documents' id field: a name, a dotted path, or a column's number
    #[arg(long, value_name = "NAME", help_heading = "Fields", hide_short_help = true)]
    pub id_field: Option<String>,

    /// The documents' fields that are searched [default: title,text]
    ///
    /// They are joined in this order.
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Collection")]
    pub text_field: Vec<String>,

    /// The data files' encoding, or one input's, as in docs=windows-1252 [default: UTF-8]
    #[arg(
        long,
        value_name = "[INPUT=]NAME",
        value_delimiter = ',',
        help_heading = "Collection",
        hide_short_help = true
    )]
    encoding: Vec<InputEncoding>,

    /// Language of stems and stop words, such as en, de, zh or none [default: detected]
    #[arg(long, value_name = "CODE", help_heading = "Analyser", hide_short_help = true)]
    pub language: Option<Language>,

    /// Leave words unstemmed
    #[arg(long, help_heading = "Analyser", hide_short_help = true)]
    pub no_stem: bool,

    /// Stem words, whatever exir.toml says
    #[arg(long, conflicts_with = "no_stem", help_heading = "Analyser", hide_short_help = true)]
    pub stem: bool,

    /// Stop words: none, or a file of them [default: the language's]
    #[arg(long, value_name = "none|FILE", value_hint = ValueHint::Other, help_heading = "Analyser", hide_short_help = true)]
    pub stopwords: Option<String>,
}

impl Documents {
    pub fn sources(&self) -> Sources {
        let stop_words = self.stopwords.as_deref().map(StopWords::from);
        Sources {
            collection: self.collection.clone(),
            docs: self.docs.clone(),
            index_options: IndexOptions {
                fields: DocumentFields { id: self.id_field.clone(), text: self.text_field.clone() },
                analyser: AnalyserOptions { language: self.language, no_stem: self.no_stem, stop_words },
                ..IndexOptions::default()
            },
            ..Sources::default()
        }
        .encoded(&self.encoding)
    }
}

/// The documents, the topics, and how runs are read.
#[derive(Args)]
pub struct SourceArgs {
    #[command(flatten)]
    pub documents: Documents,

    /// An index from `exir index`, or an OpenSearch index's address [default: build one for the occasion]
    #[arg(long, value_name = "DIR|URL", value_hint = ValueHint::Other, conflicts_with = "docs", help_heading = "Collection", hide_short_help = true)]
    pub index: Option<String>,

    /// The text field of an OpenSearch or Elasticsearch index
    #[arg(long, value_name = "NAME", help_heading = "Collection", hide_short_help = true)]
    pub field: Option<String>,

    /// The queries' texts
    #[arg(long, value_name = "FILE", help_heading = "Collection")]
    pub topics: Option<PathBuf>,

    /// The topics' id field, or its column's number
    #[arg(long, value_name = "NAME", help_heading = "Fields", hide_short_help = true)]
    pub topic_id_field: Option<String>,

    /// The topics' text field, such as desc
    #[arg(long, value_name = "NAME", help_heading = "Fields", hide_short_help = true)]
    pub topic_text_field: Option<String>,

    /// A run's field of the query's id
    #[arg(long, value_name = "NAME", help_heading = "Fields", hide_short_help = true)]
    run_query_field: Option<String>,

    /// A run's field of the document's id
    #[arg(long, value_name = "NAME", help_heading = "Fields", hide_short_help = true)]
    run_id_field: Option<String>,

    /// A run's field of the score
    #[arg(long, value_name = "NAME", help_heading = "Fields", hide_short_help = true)]
    run_score_field: Option<String>,

    /// A run's field of the rank
    #[arg(long, value_name = "NAME", help_heading = "Fields", hide_short_help = true)]
    run_rank_field: Option<String>,

    /// The judgments' field of the query's id or text
    #[arg(long, value_name = "NAME", help_heading = "Fields", hide_short_help = true)]
    qrels_query_field: Option<String>,

    /// The judgments' field of the document's id
    #[arg(long, value_name = "NAME", help_heading = "Fields", hide_short_help = true)]
    qrels_id_field: Option<String>,

    /// The judgments' field of the grade
    #[arg(long, value_name = "NAME", help_heading = "Fields", hide_short_help = true)]
    qrels_grade_field: Option<String>,

    /// The grades that the judgments' words stand for, as in good=2,fair=1,bad=0
    #[arg(long, value_name = "WORD=N", value_delimiter = ',', value_parser = grade, allow_hyphen_values = true, help_heading = "Fields", hide_short_help = true)]
    grades: Vec<(String, f64)>,

    /// Go on even if the topics barely match the ranked documents
    #[arg(long, help_heading = "Collection", hide_short_help = true)]
    pub trust_topics: bool,

    /// What orders a run whose file leaves that open; with distance, a lower score is better
    #[arg(long, value_parser = choice::<Order>(&["score", "rank", "distance"]), help_heading = "Collection", hide_short_help = true)]
    pub order: Option<Order>,

    /// Drop a result whose id is the query's own, as BEIR does
    #[arg(long, help_heading = "Collection", hide_short_help = true)]
    pub ignore_identical_ids: bool,

    /// Longest wait for one answer from a program or a server, and for a rate limit to lift
    #[arg(long, value_name = "SECONDS", default_value_t = Connection::default().timeout.as_secs() as usize, value_parser = count(1..=86_400), help_heading = "Connections", hide_short_help = true)]
    timeout: usize,

    /// Trust this private authority's certificate (PEM) instead of the system's
    #[arg(long, value_name = "FILE", help_heading = "Connections", hide_short_help = true)]
    ca_cert: Option<PathBuf>,
}

impl SourceArgs {
    pub fn sources(&self) -> Sources {
        Sources {
            index: self.index.clone(),
            field: self.field.clone(),
            topics: self.topics.clone(),
            topic_fields: TopicFields {
                id: self.topic_id_field.clone(),
                text: self.topic_text_field.clone(),
                ..TopicFields::default()
            },
            run_fields: RunFields {
                query: self.run_query_field.clone(),
                doc: self.run_id_field.clone(),
                score: self.run_score_field.clone(),
                rank: self.run_rank_field.clone(),
                ..RunFields::default()
            },
            qrels_options: QrelsOptions {
                query: self.qrels_query_field.clone(),
                doc: self.qrels_id_field.clone(),
                grade: self.qrels_grade_field.clone(),
                grades: self.grades.iter().cloned().collect(),
                ..QrelsOptions::default()
            },
            order: self.order,
            ignore_identical_ids: self.ignore_identical_ids,
            trust_topics: self.trust_topics,
            connection: Connection {
                timeout: Duration::from_secs(self.timeout as u64),
                authority: self.ca_cert.clone(),
            },
            ..self.documents.sources()
        }
        .encoded(&self.documents.encoding)
    }
}

/// The axioms, and what they may read.
#[derive(Args)]
pub struct StudyArgs {
    /// Use relevance judgments; with no file, those of the collection
    ///
    /// With --features and no file, the rows' labels are the judgments.
    #[arg(long, value_name = "FILE", num_args = 0..=1)]
    pub qrels: Option<Option<PathBuf>>,

    /// Axioms, sets such as classic, or your own files, with commas between
    ///
    /// A family, such as proximity, and the set `all` work too.
    #[arg(long, value_name = "LIST", value_hint = ValueHint::Other, allow_hyphen_values = true)]
    pub axioms: Vec<String>,

    /// Conditions within 10%, or exact
    #[arg(long, default_value = "relaxed", value_parser = choice::<Form>(&["relaxed", "strict"]), hide_short_help = true)]
    pub form: Form,

    /// Word vectors: a GloVe, word2vec or fastText text file, or hf:MODEL [default: co-occurrence]
    #[arg(long, value_name = "FILE|hf:MODEL", value_hint = ValueHint::Other, hide_short_help = true)]
    pub vectors: Option<String>,

    /// LETOR rows, or a table with qid, docno and columns of numbers; each becomes an axiom, and rules read it as feature.NAME
    #[arg(long, value_name = "FILE", hide_short_help = true)]
    pub features: Option<PathBuf>,

    /// Another run, for the axiom ORIG; repeat it for several
    #[arg(long, value_name = "RUN", hide_short_help = true)]
    pub orig: Vec<PathBuf>,

    /// Let the axiom ORACLE take an unjudged document to have grade 0
    #[arg(long, hide_short_help = true)]
    pub unjudged_as_zero: bool,

    /// Seed of every random choice
    #[arg(long, value_name = "N", default_value_t = 0, hide_short_help = true)]
    pub seed: u64,
}

impl StudyArgs {
    /// It reads the features.
    pub fn options(&self, loader: &mut Loader) -> crate::Result<StudyOptions> {
        Ok(StudyOptions {
            qrels: match &self.qrels {
                None => Judgments::Unused,
                Some(None) => Judgments::OfCollection,
                Some(Some(file)) => Judgments::File(file.clone()),
            },
            axioms: self.axioms.clone(),
            definitions: Vec::new(),
            form: self.form,
            vectors: self.vectors.clone(),
            features: self.features.as_ref().map(|file| loader.features(file)).transpose()?,
            orig: self.orig.clone(),
            unjudged_as_zero: self.unjudged_as_zero,
            seed: self.seed,
        })
    }
}

#[derive(Args)]
pub struct Resuming {
    /// Reuse the scores of an interrupted command; only if the program or service scores as it did then
    #[arg(long, help_heading = "Connections", hide_short_help = true)]
    pub resume: bool,
}

#[derive(Args)]
pub struct Relevance {
    /// Lowest grade that counts as relevant; nDCG uses the grades themselves
    #[arg(long, value_name = "N", default_value_t = 1.0, value_parser = finite, allow_negative_numbers = true, hide_short_help = true)]
    pub relevance_level: f64,
}

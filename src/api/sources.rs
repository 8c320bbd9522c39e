//! Inputs by name: where they are, and how to read them.

use std::path::PathBuf;
use std::str::FromStr;

use crate::axiom::Form;
use crate::collection::{Collection, IndexOptions};
use crate::data::{Features, Topics};
use crate::error::{Error, Result};
use crate::io::http::Connection;
use crate::io::{Encoding, Judged, Order, QrelsOptions, RunFields, TopicFields};

/// Where the documents and the topics are, and how runs are read.
#[derive(Debug, Clone, Default)]
pub struct Sources {
    /// The folder in which documents, topics and judgments go by their usual names; by default, the current one.
    pub collection: Option<PathBuf>,
    /// The documents: a file, a folder, or `-` for standard input.
    pub docs: Option<PathBuf>,
    /// A stored index's folder, or the address of an index on a server, in place of `docs`.
    pub index: Option<String>,
    /// The text field of an index on a server.
    pub field: Option<String>,
    /// How documents are read and analysed.
    pub index_options: IndexOptions,
    /// A collection that is loaded already, in place of `docs` and `index`.
    pub loaded_collection: Option<Collection>,
    /// Topics that are loaded already, in place of a file.
    pub loaded_topics: Option<Topics>,
    /// The topics' file.
    pub topics: Option<PathBuf>,
    /// Where it keeps ids and texts.
    pub topic_fields: TopicFields,
    /// Where runs keep their values.
    pub run_fields: RunFields,
    /// How judgments are read.
    pub qrels_options: QrelsOptions,
    /// The encoding of features and of pairs of texts.
    pub other_encoding: Encoding,
    /// What orders a run whose file leaves that open.
    pub order: Option<Order>,
    /// Whether to drop a result whose id is its query's, as BEIR does.
    pub ignore_identical_ids: bool,
    /// Whether to go on when the topics hardly match the ranked documents.
    pub trust_topics: bool,
    /// How to reach a server or a program.
    pub connection: Connection,
}

/// An encoding, for one input or for all. It parses from `NAME` or `INPUT=NAME`.
#[derive(Debug, Clone)]
pub struct InputEncoding {
    /// Its place in [`INPUTS`].
    input: Option<usize>,
    encoding: Encoding,
}

const INPUTS: [&str; 5] = ["docs", "topics", "run", "qrels", "features"];

impl FromStr for InputEncoding {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (input, label) = text.split_once('=').map_or((None, text), |(input, label)| (Some(input), label));
        let place =
            |input| INPUTS.iter().position(|&own| own == input).ok_or_else(|| Error::unknown("input", input, INPUTS));
        Ok(Self { input: input.map(place).transpose()?, encoding: label.parse()? })
    }
}

impl Sources {
    /// The sources with these encodings. That of one input overrules that of all.
    #[must_use]
    pub fn encoded(mut self, encodings: &[InputEncoding]) -> Self {
        let inputs = [
            &mut self.index_options.encoding,
            &mut self.topic_fields.encoding,
            &mut self.run_fields.encoding,
            &mut self.qrels_options.encoding,
            &mut self.other_encoding,
        ];
        for (at, encoding) in inputs.into_iter().enumerate() {
            let stated = |input| encodings.iter().rfind(|own| own.input == input);
            *encoding = stated(Some(at)).or(stated(None)).map_or(*encoding, |own| own.encoding);
        }
        self
    }
}

/// Which judgments a study uses.
#[derive(Debug, Clone, Default)]
pub enum Judgments {
    /// None.
    #[default]
    Unused,
    /// Those in the collection's folder. Among splits, the one that judges the runs' queries. Without documents, the features' labels.
    OfCollection,
    /// Those in this file or folder.
    File(PathBuf),
    /// These.
    Loaded(Judged),
}

/// The axioms of a study and what they may read, by name.
#[derive(Debug, Clone, Default)]
pub struct StudyOptions {
    /// The judgments.
    pub qrels: Judgments,
    /// What [`Catalog::select`](crate::Catalog::select) takes; by default, each question's own set.
    pub axioms: Vec<String>,
    /// Axioms to add to those, each as its name and the text of its file.
    pub definitions: Vec<(String, String)>,
    /// The axioms' form.
    pub form: Form,
    /// Word vectors: a text file, or `hf:MODEL`.
    pub vectors: Option<String>,
    /// Values for each query and document. Without documents, they are all that a study has.
    pub features: Option<Features>,
    /// The runs that ORIG reads.
    pub orig: Vec<PathBuf>,
    /// Whether ORACLE takes an unjudged document to have grade 0.
    pub unjudged_as_zero: bool,
    /// The source of every random choice.
    pub seed: u64,
}

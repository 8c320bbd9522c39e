//! Inputs by name: where they are, and how to read them.

use std::path::PathBuf;

use crate::axiom::Form;
use crate::collection::{Collection, IndexOptions};
use crate::data::{Features, Qrels, Topics};
use crate::io::http::Connection;
use crate::io::{Order, TopicFields};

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
    /// What orders a run whose file leaves that open.
    pub order: Option<Order>,
    /// Whether to drop a result whose id is its query's, as BEIR does.
    pub ignore_identical_ids: bool,
    /// Whether to go on when the topics hardly match the ranked documents.
    pub trust_topics: bool,
    /// How to reach a server or a program.
    pub connection: Connection,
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
    Loaded(Qrels),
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

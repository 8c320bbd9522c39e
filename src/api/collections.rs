//! Loads the collection: from a server, a stored index, documents, or a log's own hits.

use std::path::{Path, PathBuf};

use super::loader::Loader;
use crate::collection::cluster::Server;
use crate::collection::vectors::{Embeddings, VectorFile, Vectors};
use crate::collection::{Collection, Index, Source};
use crate::data::{Run, same_name};
use crate::error::{Error, Result};
use crate::io::address;
use crate::io::layout::Part;
use crate::io::table::Table;
use crate::progress::{Notice, Progress};
use crate::text::{Analyser, Language, StopWords};

impl Loader {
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

    pub(super) fn names_a_collection(&self) -> bool {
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
    pub(super) fn collection_for(&mut self, runs: &[Run]) -> Result<Collection> {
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

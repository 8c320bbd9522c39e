//! Reads a Tantivy index: texts by id, and term statistics.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tantivy::columnar::Column;
use tantivy::postings::BlockSegmentPostings;
use tantivy::schema::{FAST, Field, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions, Value};
use tantivy::store::StoreReader;
use tantivy::{DocAddress, InvertedIndexReader, TantivyDocument, TantivyError, Term};

use super::manifest::{BuiltFrom, Manifest};
use super::{Passage, Postings, Source, Summary, integrity};
use crate::data::{DocId, Document};
use crate::error::{Error, Result};
use crate::io::DocumentFields;
use crate::io::scratch::Scratch;
use crate::message::Message;
use crate::text::{AnalyserOptions, Lexicon, Token};

impl From<TantivyError> for Error {
    fn from(error: TantivyError) -> Self {
        Self::io(format!("the index failed: {error}"))
            .caused_by(error)
            .advise("Check the free space, and build the index again.")
    }
}

/// The fields of an index.
#[derive(Clone, Copy)]
pub(super) struct Fields {
    pub id: Field,
    /// Our analyser's terms, with spaces between them.
    pub terms: Field,
    pub text: Field,
    pub metadata: Field,
    /// The file's number and the line that the document came from.
    pub origin: Field,
    /// The exact number of tokens; Tantivy's own field norms are rounded.
    pub length: Field,
    /// A hash of the id, which picks samples whatever the order of the documents.
    pub hash: Field,
}

impl Fields {
    pub fn schema() -> (Self, Schema) {
        let indexed = |tokenizer, record| {
            let indexing = TextFieldIndexing::default().set_tokenizer(tokenizer).set_index_option(record);
            TextOptions::default().set_indexing_options(indexing.set_fieldnorms(false))
        };
        let mut schema = Schema::builder();
        let fields = Self {
            id: schema.add_text_field("id", indexed("raw", IndexRecordOption::Basic).set_stored()),
            terms: schema.add_text_field("terms", indexed("whitespace", IndexRecordOption::WithFreqs)),
            text: schema.add_text_field("text", STORED),
            metadata: schema.add_text_field("metadata", STORED),
            origin: schema.add_u64_field("origin", STORED),
            length: schema.add_u64_field("length", FAST),
            hash: schema.add_u64_field("hash", FAST),
        };
        (fields, schema.build())
    }

    pub fn document(&self, stored: &TantivyDocument) -> Result<Document> {
        let text = |field| stored.get_first(field).and_then(|value| value.as_str());
        let metadata = text(self.metadata).map(serde_json::from_str).transpose().map_err(std::io::Error::from)?;
        Ok(Document {
            id: text(self.id).unwrap_or_default().into(),
            text: text(self.text).unwrap_or_default().to_owned(),
            metadata: metadata.unwrap_or_default(),
        })
    }
}

pub(super) struct Segment {
    pub size: u32,
    pub ids: Arc<InvertedIndexReader>,
    pub terms: Arc<InvertedIndexReader>,
    packed_lengths: Column<u64>,
    lengths: OnceLock<Vec<u32>>,
    pub hashes: Column<u64>,
    pub store: StoreReader,
}

impl Segment {
    /// Each document's exact length, unpacked for the first search.
    pub fn lengths(&self) -> &[u32] {
        self.lengths.get_or_init(|| {
            (0..self.size).map(|doc| self.packed_lengths.first(doc).unwrap_or_default() as u32).collect()
        })
    }

    pub fn all(index: &tantivy::Index, fields: Fields) -> Result<Vec<Self>> {
        // Tantivy's own reader takes a lock, for which it must write. An index never changes, so it needs none.
        let open = |segment: &tantivy::Segment| {
            let segment = tantivy::SegmentReader::open(segment)?;
            Ok(Self {
                size: segment.max_doc(),
                ids: segment.inverted_index(fields.id)?,
                terms: segment.inverted_index(fields.terms)?,
                packed_lengths: segment.fast_fields().u64("length")?,
                lengths: OnceLock::new(),
                hashes: segment.fast_fields().u64("hash")?,
                store: segment.get_store_reader(0)?,
            })
        };
        index.searchable_segments()?.iter().map(open).collect()
    }
}

/// A collection's texts and term statistics, on disk or in memory.
pub struct Index {
    pub(super) fields: Fields,
    pub(super) segments: Vec<Segment>,
    summary: Summary,
    folder: PathBuf,
    built_from: Option<BuiltFrom>,
    /// Declared last, so that the files are closed before they are removed.
    pub(super) scratch: Option<Scratch>,
}

impl Index {
    /// Opens an index that `exir index` built. It must have whatever the options ask for.
    pub fn open(folder: &Path, asked: &AnalyserOptions) -> Result<Self> {
        let manifest = Manifest::read(folder)?;
        let wanted = manifest.analyser.with(asked)?;
        if wanted != manifest.analyser {
            let cause = format!(
                "the index was built with another analyser ({}) than was asked for ({wanted})",
                manifest.analyser
            );
            return Err(Error::usage(cause)
                .advise("Drop the analyser's options, or build the index again with them.")
                .in_file(folder));
        }
        let sound = || {
            integrity::check_files(folder)?;
            Self::load(folder, manifest).and_then(integrity::check_lengths)
        };
        sound().map_err(|error| error.in_file(folder))
    }

    /// Opens an index that nothing has had the time to damage.
    pub(super) fn just_built(folder: &Path) -> Result<Self> {
        Self::load(folder, Manifest::read(folder)?).map_err(|error| error.in_file(folder))
    }

    /// Where its documents were when it was built, if it says.
    pub(crate) fn documents_path(&self) -> Option<&Path> {
        self.built_from.as_ref()?.path.as_deref()
    }

    /// Fails if it was built from other fields than those asked for. False if it does not say.
    pub(crate) fn check_fields(&self, asked: &DocumentFields) -> Result<bool> {
        let Some(BuiltFrom { fields, .. }) = &self.built_from else { return Ok(false) };
        let option = match asked {
            DocumentFields { id: Some(_), .. } if asked.id != fields.id => "--id-field",
            DocumentFields { text, .. } if !text.is_empty() && *text != fields.text => "--text-field",
            _ => return Ok(true),
        };
        Err(Error::usage(Message::from("the index was not built with that ").then(option))
            .advise("Drop the option, or build the index again with it.")
            .in_file(&self.folder))
    }

    fn load(folder: &Path, manifest: Manifest) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), ..Self::of(&tantivy::Index::open_in_dir(folder)?, manifest)? })
    }

    pub(super) fn of(index: &tantivy::Index, manifest: Manifest) -> Result<Self> {
        let (fields, _) = Fields::schema();
        let segments = Segment::all(index, fields)?;
        let held: u64 = segments.iter().map(|segment| u64::from(segment.size)).sum();
        if held != manifest.documents {
            return Err(Error::input(format!("the index holds {held} of its {} documents", manifest.documents))
                .advise("Build it again."));
        }
        let first_id = |segment: &Segment| {
            let mut id = Vec::new();
            segment.ids.terms().ord_to_term(0, &mut id).ok().map(|_| DocId::from(&*String::from_utf8_lossy(&id)))
        };
        let summary = Summary {
            documents: manifest.documents,
            tokens: manifest.tokens,
            tokens_per_word: 1.0,
            fields: manifest.fields,
            text_fields: manifest.built_from.iter().flat_map(|from| from.fields.text.clone()).collect(),
            analysis: manifest.analyser.to_string(),
            analyser: Arc::new(manifest.analyser),
            fingerprint: manifest.fingerprint,
            example: segments.iter().filter_map(first_id).min().unwrap_or_default(),
        };
        Ok(Self { fields, segments, summary, folder: PathBuf::new(), built_from: manifest.built_from, scratch: None })
    }

    pub(super) fn document(&self, address: DocAddress) -> Result<Document> {
        let stored = self.segments[address.segment_ord as usize].store.get(address.doc_id);
        stored
            .map_err(Error::from)
            .and_then(|stored| self.fields.document(&stored))
            .map_err(|error| error.in_file(&self.folder))
    }

    pub(super) fn address(&self, id: &str) -> Result<Option<DocAddress>> {
        let term = Term::from_field_text(self.fields.id, id);
        for (ordinal, segment) in (0..).zip(&self.segments) {
            if let Some(postings) = segment.ids.read_block_postings(&term, IndexRecordOption::Basic)? {
                return Ok(Some(DocAddress::new(ordinal, postings.doc(0))));
            }
        }
        Ok(None)
    }

    /// The documents of a segment that hold the term, with its counts.
    pub(super) fn term_postings(&self, segment: &Segment, term: &str) -> Result<Option<BlockSegmentPostings>> {
        Ok(segment
            .terms
            .read_block_postings(&Term::from_field_text(self.fields.terms, term), IndexRecordOption::WithFreqs)?)
    }
}

impl Source for Index {
    fn summary(&self) -> &Summary {
        &self.summary
    }

    fn document_frequencies(&self, terms: &[&str]) -> Result<Vec<u64>> {
        let frequency = |term: &&str| {
            self.segments
                .iter()
                .map(|segment| Ok(segment.terms.terms().get(term)?.map_or(0, |info| u64::from(info.doc_freq))))
                .sum()
        };
        terms.iter().map(frequency).collect()
    }

    fn analyse_query(&self, text: &str, lexicon: &mut Lexicon) -> Result<Vec<Token>> {
        Ok(lexicon.analyse(text))
    }

    fn passages(&self, ids: &[&DocId], _query: &str, lexicon: &mut Lexicon) -> Result<Vec<Option<Passage>>> {
        let passage = |id: &&DocId| {
            let document = self.address(id)?.map(|address| self.document(address)).transpose()?;
            Ok(document.map(|document| Passage { tokens: lexicon.analyse(&document.text), document }))
        };
        ids.iter().map(passage).collect()
    }

    fn documents(&self, ids: &[&DocId]) -> Result<Vec<Document>> {
        ids.iter().filter_map(|id| self.address(id).transpose()).map(|address| self.document(address?)).collect()
    }

    fn analyse(&self, texts: &[&str], _query: &str, lexicon: &mut Lexicon) -> Result<Vec<Vec<Token>>> {
        Ok(texts.iter().map(|text| lexicon.analyse(text)).collect())
    }

    fn sample(&self, size: u64, lexicon: &mut Lexicon) -> Result<Vec<Passage>> {
        self.picked(size)
            .map(|document| document.map(|document| Passage { tokens: lexicon.analyse(&document.text), document }))
            .collect()
    }

    fn scan(&self, see: &mut dyn FnMut(&Document)) -> Result<()> {
        for stored in self.segments.iter().flat_map(|segment| segment.store.iter(None)) {
            see(&self.fields.document(&stored?)?);
        }
        Ok(())
    }

    fn postings(&self) -> Option<&dyn Postings> {
        Some(self)
    }
}

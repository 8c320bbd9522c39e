//! Reads an index that is kept, which is Tantivy's.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tantivy::columnar::Column;
use tantivy::schema::{FAST, Field, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions, Value};
use tantivy::store::StoreReader;
use tantivy::{InvertedIndexReader, TantivyDocument, TantivyError, Term};

use super::segment::{Blocks, Segment, Stored};
use crate::data::Document;
use crate::error::{Error, Result};

/// Postings are handed on in blocks of at least so many.
const BLOCK: usize = 2048;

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

    fn stored(&self, stored: &TantivyDocument) -> Result<Stored> {
        let text = |field| stored.get_first(field).and_then(|value| value.as_str());
        let metadata = text(self.metadata).map(serde_json::from_str).transpose().map_err(std::io::Error::from)?;
        let document = Document {
            id: text(self.id).unwrap_or_default().into(),
            text: text(self.text).unwrap_or_default().to_owned(),
            metadata: metadata.unwrap_or_default(),
        };
        Ok(Stored {
            origin: stored.get_first(self.origin).and_then(|origin| origin.as_u64()).unwrap_or_default(),
            document,
        })
    }
}

pub(super) struct Kept {
    folder: PathBuf,
    fields: Fields,
    size: u32,
    pub ids: Arc<InvertedIndexReader>,
    terms: Arc<InvertedIndexReader>,
    packed_lengths: Column<u64>,
    lengths: OnceLock<Vec<u32>>,
    hashes: Column<u64>,
    store: StoreReader,
}

impl Kept {
    pub fn all(index: &tantivy::Index, folder: &Path) -> Result<Vec<Self>> {
        let fields = Fields::schema().0;
        // Tantivy's own reader takes a lock, for which it must write. An index never changes, so it needs none.
        let open = |segment: &tantivy::Segment| {
            let segment = tantivy::SegmentReader::open(segment)?;
            Ok(Self {
                folder: folder.to_owned(),
                fields,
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

impl Segment for Kept {
    fn lengths(&self) -> &[u32] {
        self.lengths.get_or_init(|| {
            (0..self.size).map(|doc| self.packed_lengths.first(doc).unwrap_or_default() as u32).collect()
        })
    }

    fn hashes(&self) -> Box<dyn Iterator<Item = u64> + '_> {
        Box::new((0..self.size).map(|doc| self.hashes.first(doc).unwrap_or_default()))
    }

    fn at(&self, doc: u32) -> Result<Stored> {
        let stored = self.store.get(doc).map_err(Error::from);
        stored.and_then(|stored| self.fields.stored(&stored)).map_err(|error| error.in_file(&self.folder))
    }

    fn find(&self, id: &str) -> Result<Option<Stored>> {
        let postings =
            self.ids.read_block_postings(&Term::from_field_text(self.fields.id, id), IndexRecordOption::Basic)?;
        postings.map(|postings| self.at(postings.doc(0))).transpose()
    }

    fn document_frequency(&self, term: &str) -> Result<u64> {
        Ok(self.terms.terms().get(term)?.map_or(0, |info| info.doc_freq.into()))
    }

    fn postings(&self, term: &str) -> Result<Blocks<'_>> {
        let term = Term::from_field_text(self.fields.terms, term);
        let mut postings = self.terms.read_block_postings(&term, IndexRecordOption::WithFreqs)?;
        Ok(Box::new(std::iter::from_fn(move || {
            let (postings, mut block) = (postings.as_mut()?, Vec::new());
            while block.len() < BLOCK && !postings.docs().is_empty() {
                block.extend(postings.docs().iter().zip(postings.freqs()).map(|(&doc, &count)| [doc, count]));
                postings.advance();
            }
            Some(block).filter(|block| !block.is_empty())
        })))
    }
}

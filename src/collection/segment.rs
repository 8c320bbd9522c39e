//! What a local index reads from: some documents, numbered from 0, and the lists of their terms.

use crate::data::{DocId, Document};
use crate::error::Result;

/// A document, and where it came from.
pub struct Stored {
    /// The file's number and the line.
    pub origin: u64,
    pub document: Document,
}

/// A term's documents in rising order, each with the term's count; some at a time, and never none.
pub type Blocks<'a> = Box<dyn Iterator<Item = Vec<[u32; 2]>> + 'a>;

pub trait Segment: Send + Sync {
    /// Each document's number of tokens.
    fn lengths(&self) -> &[u32];

    /// A hash of each document's id, which picks samples whatever the order of the documents.
    fn hashes(&self) -> Box<dyn Iterator<Item = u64> + '_>;

    fn at(&self, doc: u32) -> Result<Stored>;

    fn id(&self, doc: u32) -> Result<DocId> {
        self.at(doc).map(|stored| stored.document.id)
    }

    /// The numbers that a document's tokens have among the index's words, if they are at hand.
    fn terms(&self, _doc: u32) -> Option<&[u32]> {
        None
    }

    fn find(&self, id: &str) -> Result<Option<Stored>>;

    fn document_frequency(&self, term: &str) -> Result<u64>;

    fn postings(&self, term: &str) -> Result<Blocks<'_>>;
}

//! An index for one command: the documents as they came, and their terms sorted by counting. It is several times
//! quicker to build than Tantivy's, since it compresses nothing and sorts no strings.

use std::sync::Arc;

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

use super::builder::{Place, Writer, differs};
use super::segment::{Blocks, Segment, Stored};
use super::spill::Spill;
use crate::data::{DocId, Document};
use crate::error::{Error, Result};
use crate::text::Words;

/// Tokens are sorted this many at a time.
const PART: usize = if cfg!(test) { 100 } else { 1 << 24 };
/// A document's record starts with its origin, and the lengths of its id and its text. Its fields follow those, as JSON.
const HEAD: usize = 24;
/// A term's list in one part starts with the start and the end of its list in the part before.
const LINK: usize = 16;

pub struct Counted {
    records: Spill,
    /// Where each record starts, and the last one ends.
    starts: Vec<u64>,
    hashes: Vec<u64>,
    by_id: HashTable<u32>,
    lengths: Vec<u32>,
    /// For each occurrence of a term, its document's number.
    lists: Spill,
    /// By term, where its last list is.
    last: Vec<[u64; 2]>,
    frequencies: Vec<u32>,
    /// The terms of the documents from `sorted` on.
    unsorted: Vec<u32>,
    sorted: usize,
    /// If one part holds them all, those stay, and these are where each document's end.
    ends: Vec<u32>,
    words: Arc<Words>,
}

fn number(bytes: &[u8], at: usize) -> u64 {
    bytes[8 * at..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
}

impl Counted {
    /// With `on_disk`, a large collection goes to a temporary folder.
    pub fn new(on_disk: bool) -> Self {
        let (hashes, by_id, lengths, last, frequencies, unsorted, ends, words) = Default::default();
        let [records, lists] = [(); 2].map(|()| Spill::new(on_disk));
        Self {
            records,
            starts: vec![0],
            hashes,
            by_id,
            lengths,
            lists,
            last,
            frequencies,
            unsorted,
            sorted: 0,
            ends,
            words,
        }
    }

    /// `words` are those that numbered its terms.
    pub fn finish(mut self, words: Arc<Words>) -> Result<Self> {
        if self.sorted == 0 {
            let ends = self.lengths.iter().scan(0, |end, &length| Some(*end + length).inspect(|&next| *end = next));
            self.ends = ends.collect();
        }
        self.sort(words.size())?;
        Ok(Self { words, unsorted: if self.ends.is_empty() { Vec::new() } else { self.unsorted }, ..self })
    }

    fn sort(&mut self, terms: usize) -> Result<()> {
        let mut ends = vec![0u32; terms];
        self.unsorted.iter().for_each(|&term| ends[term as usize] += 1);
        ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
        let (mut documents, mut tokens) = (vec![[0u8; 4]; self.unsorted.len()], self.unsorted.iter());
        for (doc, &length) in (0u32..).zip(&self.lengths).skip(self.sorted) {
            for &term in tokens.by_ref().take(length as usize) {
                documents[ends[term as usize] as usize] = doc.to_le_bytes();
                ends[term as usize] += 1;
            }
        }
        self.last.resize(terms, [0; 2]);
        self.frequencies.resize(terms, 0);
        let mut start = 0;
        for (term, end) in ends.into_iter().enumerate() {
            if let list @ [_, ..] = &documents[std::mem::replace(&mut start, end) as usize..end as usize] {
                let (link, from) = (self.last[term].map(u64::to_le_bytes), self.lists.size());
                self.lists.push(&[link.as_flattened(), list.as_flattened()])?;
                self.last[term] = [from, self.lists.size()];
                self.frequencies[term] += 1 + list.windows(2).filter(|pair| pair[0] != pair[1]).count() as u32;
            }
        }
        self.sorted = self.lengths.len();
        Ok(())
    }

    /// Shows `read` a document's origin, and the bytes of its id, its text and its fields.
    fn record<T>(&self, doc: u32, read: impl FnOnce(u64, [&[u8]; 3]) -> Option<T>) -> Result<T> {
        let parse = |bytes: &[u8]| {
            let (id, rest) = bytes.get(HEAD..)?.split_at_checked(number(bytes, 1) as usize)?;
            let (text, fields) = rest.split_at_checked(number(bytes, 2) as usize)?;
            read(number(bytes, 0), [id, text, fields])
        };
        let found = self.records.read(self.starts[doc as usize]..self.starts[doc as usize + 1], parse)?;
        found.ok_or_else(|| Error::io("the temporary index was changed").advise("Run the command again."))
    }
}

impl Writer for Counted {
    const REMEMBERED: usize = usize::MAX;

    fn admits(&mut self, origin: u64, document: &Document, place: Place) -> Result<bool> {
        match self.find(&document.id)? {
            Some(earlier) if earlier.document == *document => return Ok(false),
            Some(earlier) => return Err(differs(&document.id, [earlier.origin, origin], place)),
            None => {}
        }
        let doc = u32::try_from(self.hashes.len()).map_err(|_| Error::input("there are over 4 billion documents"))?;
        let fields = Some(&document.metadata).filter(|fields| !fields.is_empty());
        let fields = fields.and_then(|fields| serde_json::to_vec(fields).ok()).unwrap_or_default();
        let head = [origin, document.id.len() as u64, document.text.len() as u64].map(u64::to_le_bytes);
        self.records.push(&[head.as_flattened(), document.id.as_bytes(), document.text.as_bytes(), &fields])?;
        self.starts.push(self.records.size());
        self.hashes.push(xxh3_64(document.id.as_bytes()));
        self.by_id.insert_unique(self.hashes[doc as usize], doc, |&doc| self.hashes[doc as usize]);
        Ok(true)
    }

    fn add(&mut self, documents: &[(&(u64, Document), &[u32])], words: &Words) -> Result<()> {
        for (_, terms) in documents {
            self.lengths.push(terms.len() as u32);
            self.unsorted.extend_from_slice(terms);
            if self.unsorted.len() >= PART {
                self.sort(words.size())?;
                self.unsorted.clear();
            }
        }
        Ok(())
    }
}

impl Segment for Counted {
    fn lengths(&self) -> &[u32] {
        &self.lengths
    }

    fn hashes(&self) -> Box<dyn Iterator<Item = u64> + '_> {
        Box::new(self.hashes.iter().copied())
    }

    fn at(&self, doc: u32) -> Result<Stored> {
        self.record(doc, |origin, [id, text, fields]| {
            let metadata = if fields.is_empty() { Default::default() } else { serde_json::from_slice(fields).ok()? };
            let (id, text) = (str::from_utf8(id).ok()?.into(), str::from_utf8(text).ok()?.to_owned());
            Some(Stored { origin, document: Document { id, text, metadata } })
        })
    }

    fn id(&self, doc: u32) -> Result<DocId> {
        self.record(doc, |_, [id, ..]| str::from_utf8(id).ok().map(DocId::from))
    }

    fn terms(&self, doc: u32) -> Option<&[u32]> {
        let end = *self.ends.get(doc as usize)?;
        Some(&self.unsorted[(end - self.lengths[doc as usize]) as usize..end as usize])
    }

    fn find(&self, id: &str) -> Result<Option<Stored>> {
        let hash = xxh3_64(id.as_bytes());
        let alike = self.by_id.iter_hash(hash).filter(|&&doc| self.hashes[doc as usize] == hash);
        alike
            .map(|&doc| self.at(doc))
            .find(|found| found.as_ref().map_or(true, |found| *found.document.id == *id))
            .transpose()
    }

    fn document_frequency(&self, term: &str) -> Result<u64> {
        Ok(self.words.find(term).map_or(0, |term| self.frequencies[term].into()))
    }

    fn postings(&self, term: &str) -> Result<Blocks<'_>> {
        let (mut place, mut blocks) = (self.words.find(term).map_or([0; 2], |term| self.last[term]), Vec::new());
        while place[0] < place[1] {
            place = self.lists.read(place[0]..place[1], |bytes| {
                let occurrences = bytes[LINK..].as_chunks().0;
                let mut block = Vec::with_capacity(occurrences.len());
                block.extend(
                    occurrences.chunk_by(PartialEq::eq).map(|run| [u32::from_le_bytes(run[0]), run.len() as u32]),
                );
                blocks.push(block);
                [number(bytes, 0), number(bytes, 1)]
            })?;
        }
        Ok(Box::new(blocks.into_iter().rev()))
    }
}

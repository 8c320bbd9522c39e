//! The distinct terms of a sample of documents, from which co-occurrence is counted. An index that is kept stores it.

use std::fs;
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use super::{Index, Source};
use crate::error::Result;
use crate::text::{Lexicon, Words};

/// The file's name. Its number is the version of its layout.
pub const FILE: &str = "exir-terms.1";
/// A collection with more tokens than this is sampled down to about this many.
pub const SAMPLE_TOKENS: u64 = 3_000_000;

/// Lists of numbers, end to end.
pub struct Lists {
    /// Where each list starts, and the last one ends.
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn get(&self, list: usize) -> &[u32] {
        &self.items[self.starts[list] as usize..self.starts[list + 1] as usize]
    }

    /// For each number below `size`, the lists that hold it, in order.
    pub fn inverted(&self, size: usize) -> Self {
        let mut starts = vec![0; size + 2];
        self.items.iter().for_each(|&item| starts[item as usize + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut items = vec![0; self.items.len()];
        for list in 0..self.count() {
            for &item in self.get(list) {
                items[starts[item as usize + 1] as usize] = list as u32;
                starts[item as usize + 1] += 1;
            }
        }
        starts.pop();
        Self { starts, items }
    }
}

pub struct TermSample {
    pub terms: Words,
    /// Each document's terms. The documents are in the order of a hash of their ids.
    pub documents: Lists,
}

impl TermSample {
    /// `lexicon` starts from the index's words.
    pub fn draw(index: &Index, lexicon: &mut Lexicon) -> Result<Self> {
        let summary = index.summary();
        let size = ((SAMPLE_TOKENS as f64 / summary.mean_length()).ceil() as u64).max(100);
        let (mut terms, mut documents) = (Words::default(), Lists { starts: vec![0], items: Vec::new() });
        // By the lexicon's number: one more than the sample's, and the last document that had the term.
        let (mut seen, mut analysed) = (Vec::<[u32; 2]>::new(), Vec::new());
        for (number, (segment, doc)) in
            (1..).zip(index.pick(if summary.tokens > SAMPLE_TOKENS { size } else { u64::MAX }))
        {
            let own = match index.segments[segment].terms(doc) {
                Some(own) => own,
                None => {
                    analysed.clear();
                    let text = index.segments[segment].at(doc)?.document.text;
                    lexicon.each_token(&text, |token| analysed.push(token.term.index() as u32));
                    &analysed
                }
            };
            seen.resize(lexicon.size(), [0; 2]);
            for &term in own {
                let [id, last] = &mut seen[term as usize];
                if *id == 0 {
                    *id = 1 + terms.intern(lexicon.string_at(term as usize)) as u32;
                }
                if std::mem::replace(last, number) != number {
                    documents.items.push(*id - 1);
                }
            }
            documents.starts.push(documents.items.len() as u32);
        }
        Ok(Self { terms, documents })
    }

    /// Writes two counts, the lists' starts and items, and the terms with a space after each. Returns the checksum.
    pub fn write(&self, folder: &Path) -> Result<u64> {
        let Lists { starts, items } = &self.documents;
        let counts = [starts.len() as u32, items.len() as u32];
        let mut bytes =
            Vec::from_iter(counts.iter().chain(starts).chain(items).flat_map(|number| number.to_le_bytes()));
        (0..self.terms.size()).for_each(|term| bytes.extend(self.terms.string(term).bytes().chain([b' '])));
        fs::write(folder.join(FILE), &bytes)?;
        Ok(xxh3_64(&bytes))
    }

    pub fn read(folder: &Path, checksum: u64) -> Result<Self> {
        let bytes = checked_bytes(folder, checksum)?;
        let mut numbers = bytes.as_chunks().0.iter().map(|&number| u32::from_le_bytes(number));
        let counts = [(); 2].map(|()| numbers.next().unwrap_or_default() as usize);
        let [starts, items] = counts.map(|count| Vec::from_iter(numbers.by_ref().take(count)));
        let mut terms = Words::default();
        for term in String::from_utf8_lossy(&bytes[4 * (2 + starts.len() + items.len())..]).split_terminator(' ') {
            terms.intern(term);
        }
        Ok(Self { terms, documents: Lists { starts, items } })
    }
}

/// The file's bytes, if they are as they were written.
pub fn checked_bytes(folder: &Path, checksum: u64) -> Result<Vec<u8>> {
    let bytes = fs::read(folder.join(FILE)).ok().filter(|bytes| xxh3_64(bytes) == checksum);
    bytes.ok_or_else(|| super::integrity::damaged(format_args!("{FILE} does not match its checksum")))
}

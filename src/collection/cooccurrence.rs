//! Word similarity from the collection itself: two terms are alike if documents hold them together.

use compact_str::CompactString;
use foldhash::HashMap;

use super::{Postings, Similarity, Summary, Word};
use crate::error::Result;
use crate::text::Lexicon;

/// A collection with more tokens than this is sampled down to about this many.
const SAMPLE_TOKENS: u64 = 3_000_000;
/// In a sample, a common term's neighbours are estimated from about this many of its tokens.
const COMMON_TOKENS: usize = 50_000;

/// Which sampled documents hold which terms, both ways round.
pub struct Cooccurrence {
    ids: HashMap<CompactString, u32>,
    /// The distinct terms of each document.
    terms: Vec<Box<[u32]>>,
    /// The documents of each term.
    documents: Vec<Vec<u32>>,
    /// The most documents to read for one term.
    cap: Option<usize>,
}

impl Cooccurrence {
    pub fn count(postings: &dyn Postings, summary: &Summary, lexicon: &mut Lexicon) -> Result<Self> {
        let sampled = summary.tokens > SAMPLE_TOKENS;
        let documents_of = |tokens: f64| (tokens / summary.mean_length()).ceil();
        let size = if sampled { (documents_of(SAMPLE_TOKENS as f64) as u64).max(100) } else { u64::MAX };
        let cap = sampled.then(|| (documents_of(COMMON_TOKENS as f64) as usize).max(100));
        let mut counted = Self { ids: HashMap::default(), terms: Vec::new(), documents: Vec::new(), cap };
        let mut own_ids: Vec<Option<u32>> = Vec::new();
        for (number, document) in (0..).zip(postings.picked(size)) {
            let tokens = lexicon.analyse(&document?.text);
            own_ids.resize(lexicon.size(), None);
            let mut terms = Vec::new();
            for token in tokens {
                let id = *own_ids[token.term.index()].get_or_insert_with(|| {
                    counted.ids.insert(lexicon.string(token.term).into(), counted.documents.len() as u32);
                    counted.documents.push(Vec::new());
                    counted.documents.len() as u32 - 1
                });
                let documents = &mut counted.documents[id as usize];
                if documents.last() != Some(&number) {
                    documents.push(number);
                    terms.push(id);
                }
            }
            counted.terms.push(terms.into());
        }
        Ok(counted)
    }

    fn id(&self, word: &Word) -> Option<usize> {
        self.ids.get(word.term).map(|&id| id as usize)
    }
}

impl Similarity for Cooccurrence {
    fn name(&self) -> String {
        match self.cap {
            Some(_) => format!("co-occurrence in a sample of {} documents", self.terms.len()),
            None => "co-occurrence in the collection".to_owned(),
        }
    }

    fn knows(&self, word: Word) -> bool {
        self.id(&word).is_some()
    }

    fn table(&self, query: &[Word], words: &[Word]) -> Vec<f64> {
        let known = |word| self.id(word).map(|id| (id, self.documents[id].len() as f64));
        let words: Vec<_> = words.iter().map(known).collect();
        let mut table = vec![0.0; words.len() * query.len()];
        let mut together = vec![0u32; self.documents.len()];
        for (column, term) in query.iter().enumerate() {
            let Some((id, frequency)) = known(term) else { continue };
            // Documents are in the order of a hash, so the first few are a fair sample.
            let read = &self.documents[id][..self.cap.unwrap_or(usize::MAX).min(self.documents[id].len())];
            together.fill(0);
            for &document in read {
                for &other in &self.terms[document as usize] {
                    together[other as usize] += 1;
                }
            }
            let scale = frequency / read.len() as f64;
            for (row, word) in table.chunks_exact_mut(query.len()).zip(&words) {
                if let Some((other, other_frequency)) = *word
                    && together[other] > 0
                {
                    let both = (f64::from(together[other]) * scale).min(other_frequency);
                    row[column] = both / (frequency * other_frequency).sqrt();
                }
            }
        }
        table
    }
}

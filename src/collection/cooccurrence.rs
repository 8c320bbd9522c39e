//! Word similarity from the collection itself: two terms are alike if documents hold them together.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::term_sample::{Lists, SAMPLE_TOKENS, TermSample};
use super::{Similarity, Summary, Word};
use crate::text::Words;

/// In a sample, a common term's neighbours are estimated from about this many of its tokens.
const COMMON_TOKENS: f64 = 50_000.0;
/// The most counts to remember.
const REMEMBERED: usize = 24 << 20;

/// Which sampled documents hold which terms, both ways round.
pub struct Cooccurrence {
    ids: Words,
    /// The distinct terms of each document.
    terms: Lists,
    /// The documents of each term.
    documents: Lists,
    /// The most documents to read for one term.
    cap: Option<usize>,
    /// For the terms whose counts take longest, once they are asked for: how many documents hold each other term too.
    remembered: HashMap<usize, OnceLock<Vec<u32>>>,
}

impl Cooccurrence {
    pub fn new(TermSample { terms: ids, documents: terms }: TermSample, summary: &Summary) -> Self {
        let cap = ((COMMON_TOKENS / summary.mean_length()).ceil() as usize).max(100);
        let (size, cap) = (ids.size(), (summary.tokens > SAMPLE_TOKENS).then_some(cap));
        let counted = Self { ids, documents: terms.inverted(size), terms, cap, remembered: HashMap::default() };
        let is_slow = |&id: &usize| counted.read(id).len() as f64 * summary.mean_length() > size as f64 / 4.0;
        let mut common = Vec::from_iter((0..size).filter(is_slow));
        common.sort_by_key(|&id| std::cmp::Reverse(counted.documents.get(id).len()));
        let remembered = common.into_iter().take(REMEMBERED / size.max(1)).map(|id| (id, OnceLock::new()));
        Self { remembered: remembered.collect(), ..counted }
    }

    /// Documents are in the order of a hash, so a term's first few are a fair sample.
    fn read(&self, id: usize) -> &[u32] {
        let all = self.documents.get(id);
        &all[..self.cap.unwrap_or(usize::MAX).min(all.len())]
    }

    /// Sets each term's cell to how many of those documents hold it.
    fn count_with(&self, id: usize, together: &mut Vec<u32>) {
        together.clear();
        together.resize(self.ids.size(), 0);
        for &document in self.read(id) {
            self.terms.get(document as usize).iter().for_each(|&other| together[other as usize] += 1);
        }
    }

    fn id(&self, word: &Word) -> Option<usize> {
        self.ids.find(word.term)
    }
}

impl Similarity for Cooccurrence {
    fn name(&self) -> String {
        match self.cap {
            Some(_) => format!("co-occurrence in a sample of {} documents", self.terms.count()),
            None => "co-occurrence in the collection".to_owned(),
        }
    }

    fn knows(&self, word: Word) -> bool {
        self.id(&word).is_some()
    }

    fn table(&self, query: &[Word], words: &[Word]) -> Vec<f64> {
        let known = |word| self.id(word).map(|id| (id, self.documents.get(id).len() as f64));
        let words: Vec<_> = words.iter().map(known).collect();
        let mut table = vec![0.0; words.len() * query.len()];
        let mut counted = Vec::new();
        for (column, term) in query.iter().enumerate() {
            let Some((id, frequency)) = known(term) else { continue };
            let together = match self.remembered.get(&id) {
                Some(remembered) => remembered.get_or_init(|| {
                    self.count_with(id, &mut counted);
                    std::mem::take(&mut counted)
                }),
                None => {
                    self.count_with(id, &mut counted);
                    &counted
                }
            };
            let scale = frequency / self.read(id).len() as f64;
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

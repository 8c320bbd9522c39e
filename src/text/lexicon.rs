//! Analyses text into numbered terms, stemming each distinct word once.

use std::ops::Range;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;

use super::{Analyser, words};

/// A lexicon that has met this many words starts afresh, so memory does not follow the collection.
const CAPACITY: usize = 400_000;

/// The number of a string in one lexicon. Its value depends on what was analysed before, so no
/// result may depend on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TermId(u32);

impl TermId {
    /// Its number, from 0.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A word that the analyser kept.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Token {
    /// Its term.
    pub term: TermId,
    /// The word in lower case, unstemmed.
    pub form: TermId,
    /// Its first byte in the text.
    pub start: u32,
    /// The byte after its last.
    pub end: u32,
}

impl Token {
    /// Its bytes in the text.
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A word's term and form; none for a stop word.
type Analysis = Option<(TermId, TermId)>;

/// One thread's analyser and its memory of words.
pub struct Lexicon {
    analyser: Arc<Analyser>,
    /// Words of up to 16 bytes, as numbers: they hash and compare in a few instructions.
    short: HashMap<u128, Analysis>,
    long: HashMap<Box<str>, Analysis>,
    ids: HashMap<CompactString, TermId>,
    strings: Vec<CompactString>,
    /// By id; NaN until it is asked for.
    notes: Vec<f64>,
}

impl Lexicon {
    /// An empty one for this analyser.
    pub fn new(analyser: Arc<Analyser>) -> Self {
        Self {
            analyser,
            short: HashMap::default(),
            long: HashMap::default(),
            ids: HashMap::default(),
            strings: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// The tokens of a text, without its stop words.
    pub fn analyse(&mut self, text: &str) -> Vec<Token> {
        let mut tokens = Vec::with_capacity(text.len() / 7);
        words(text, |span| {
            if let Some((term, form)) = self.word(text, span.clone()) {
                tokens.push(Token { term, form, start: span.start as u32, end: span.end as u32 });
            }
        });
        tokens
    }

    /// The number of a string.
    pub fn intern(&mut self, string: &str) -> TermId {
        if let Some(&id) = self.ids.get(string) {
            return id;
        }
        let id = TermId(self.strings.len() as u32);
        self.strings.push(string.into());
        self.ids.insert(string.into(), id);
        id
    }

    /// The string that has this number.
    pub fn string(&self, id: TermId) -> &str {
        &self.strings[id.index()]
    }

    /// A number remembered for a string, such as its idf. `find` is asked once.
    pub fn noted<E>(&mut self, id: TermId, find: impl FnOnce(&str) -> Result<f64, E>) -> Result<f64, E> {
        self.notes.resize(self.strings.len(), f64::NAN);
        if self.notes[id.index()].is_nan() {
            self.notes[id.index()] = find(&self.strings[id.index()])?;
        }
        Ok(self.notes[id.index()])
    }

    /// One more than the highest number given out.
    pub fn size(&self) -> usize {
        self.strings.len()
    }

    /// Forgets everything if it has grown large. Earlier tokens mean nothing afterwards.
    pub fn trim(&mut self) {
        if self.short.len() + self.long.len() > CAPACITY || self.strings.len() > 2 * CAPACITY {
            *self = Self::new(Arc::clone(&self.analyser));
        }
    }

    #[inline]
    fn word(&mut self, text: &str, span: Range<usize>) -> Analysis {
        if span.len() > 16 {
            let word = &text[span];
            return self.long.get(word).copied().unwrap_or_else(|| {
                let analysis = self.learn(word);
                self.long.insert(word.into(), analysis);
                analysis
            });
        }
        let key = match text.as_bytes()[span.start..].first_chunk() {
            Some(&bytes) => u128::from_le_bytes(bytes) & (u128::MAX >> (128 - 8 * span.len())),
            None => text.as_bytes()[span.clone()].iter().rev().fold(0, |key, &byte| key << 8 | u128::from(byte)),
        };
        self.short.get(&key).copied().unwrap_or_else(|| {
            let analysis = self.learn(&text[span]);
            self.short.insert(key, analysis);
            analysis
        })
    }

    #[cold]
    fn learn(&mut self, word: &str) -> Analysis {
        let folded = self.analyser.fold(word);
        let term = self.analyser.term(&folded)?;
        let form = self.intern(&folded);
        Some((if *term == folded { form } else { self.intern(&term) }, form))
    }
}

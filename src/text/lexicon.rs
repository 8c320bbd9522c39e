//! Analyses text into numbered terms, stemming each distinct word once.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use hashbrown::HashTable;

use super::{Analyser, words};

/// A lexicon that has learned this many words forgets them, so memory does not follow the collection.
const CAPACITY: usize = 900_000;
/// Words are looked up this many at a time.
const LOOKED_UP: usize = 128;
/// The key of no short word.
const LONG: u128 = 0;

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

/// Words as they are written, with their analyses, and the strings that those number.
#[derive(Default)]
pub struct Words {
    /// Words of up to 16 bytes, as numbers: they hash and compare in a few instructions.
    short: HashMap<u128, Analysis>,
    long: HashMap<Box<str>, Analysis>,
    /// Places in `strings`.
    places: HashTable<u32>,
    strings: Vec<CompactString>,
    hasher: foldhash::fast::RandomState,
}

impl Words {
    /// How many strings it numbers.
    pub fn size(&self) -> usize {
        self.strings.len()
    }

    /// The number of a string, if it has one.
    pub fn find(&self, string: &str) -> Option<usize> {
        let is_it = |&place: &u32| self.strings[place as usize] == string;
        self.places.find(self.hasher.hash_one(string), is_it).map(|&place| place as usize)
    }

    /// The string that has this number.
    pub fn string(&self, number: usize) -> &str {
        &self.strings[number]
    }

    /// The number of a string, which is added if it is new.
    pub fn intern(&mut self, string: &str) -> usize {
        let Self { places, strings, hasher, .. } = self;
        let entry = places.entry(
            hasher.hash_one(string),
            |&place| strings[place as usize] == string,
            |&place| hasher.hash_one(&strings[place as usize][..]),
        );
        let next = || {
            strings.push(string.into());
            strings.len() as u32 - 1
        };
        *entry.or_insert_with(next).get() as usize
    }

    /// Takes in what a lexicon learned when these were its first `known` strings. Returns the number that each of
    /// its own strings has here.
    pub fn absorb(&mut self, learned: Self, known: usize) -> Vec<u32> {
        let numbers: Vec<_> = learned.strings.iter().map(|string| self.intern(string) as u32).collect();
        let here = |id: TermId| id.index().checked_sub(known).map_or(id, |own| TermId(numbers[own]));
        let moved = |analysis: Analysis| analysis.map(|(term, form)| (here(term), here(form)));
        self.short.extend(learned.short.into_iter().map(|(word, analysis)| (word, moved(analysis))));
        self.long.extend(learned.long.into_iter().map(|(word, analysis)| (word, moved(analysis))));
        numbers
    }
}

/// A word of a text, and its analysis if that is known.
struct Found {
    key: u128,
    span: [u32; 2],
    analysis: Option<Analysis>,
}

/// One thread's analyser and its memory of words.
pub struct Lexicon {
    analyser: Arc<Analyser>,
    /// What all threads know already. Its strings have the first numbers.
    shared: Arc<Words>,
    own: Words,
    /// By id; NaN until it is asked for.
    notes: Vec<f64>,
    found: Vec<Found>,
}

impl Lexicon {
    /// An empty one for this analyser.
    pub fn new(analyser: Arc<Analyser>) -> Self {
        Self::knowing(analyser, Arc::default())
    }

    /// One that starts from words that this analyser made.
    pub(crate) fn knowing(analyser: Arc<Analyser>, shared: Arc<Words>) -> Self {
        Self { analyser, shared, own: Words::default(), notes: Vec::new(), found: Vec::new() }
    }

    /// The words that it did not start from.
    pub(crate) fn into_learned(self) -> Words {
        self.own
    }

    /// The tokens of a text, without its stop words.
    pub fn analyse(&mut self, text: &str) -> Vec<Token> {
        let mut tokens = Vec::with_capacity(text.len() / 7);
        self.each_token(text, |token| tokens.push(token));
        tokens
    }

    /// Shows `see` each of those tokens.
    #[inline]
    pub fn each_token(&mut self, text: &str, mut see: impl FnMut(Token)) {
        let mut found = std::mem::take(&mut self.found);
        words(text, |span| {
            found.push(Found { key: key(text, &span), span: [span.start as u32, span.end as u32], analysis: None });
            if found.len() == LOOKED_UP {
                self.look_up(text, &mut found, &mut see);
            }
        });
        self.look_up(text, &mut found, &mut see);
        self.found = found;
    }

    /// The words are first looked up with nothing in between, so that the processor waits for several at once.
    #[inline]
    fn look_up(&mut self, text: &str, found: &mut Vec<Found>, see: &mut impl FnMut(Token)) {
        let known = if self.shared.short.is_empty() { &self.own.short } else { &self.shared.short };
        found.iter_mut().for_each(|word| word.analysis = known.get(&word.key).copied());
        for Found { key, span: [start, end], analysis } in found.drain(..) {
            if let Some((term, form)) = analysis.unwrap_or_else(|| self.word(&text[start as usize..end as usize], key))
            {
                see(Token { term, form, start, end });
            }
        }
    }

    /// The number of a string.
    pub fn intern(&mut self, string: &str) -> TermId {
        TermId(self.shared.find(string).unwrap_or_else(|| self.shared.size() + self.own.intern(string)) as u32)
    }

    /// The string that has this number.
    pub fn string(&self, id: TermId) -> &str {
        self.string_at(id.index())
    }

    pub(crate) fn string_at(&self, index: usize) -> &str {
        index.checked_sub(self.shared.size()).map_or_else(|| self.shared.string(index), |own| self.own.string(own))
    }

    /// A number remembered for a string, such as its idf. `find` is asked once.
    pub fn noted<E>(&mut self, id: TermId, find: impl FnOnce(&str) -> Result<f64, E>) -> Result<f64, E> {
        self.notes.resize(self.size(), f64::NAN);
        if self.notes[id.index()].is_nan() {
            self.notes[id.index()] = find(self.string(id))?;
        }
        Ok(self.notes[id.index()])
    }

    /// One more than the highest number given out.
    pub fn size(&self) -> usize {
        self.shared.size() + self.own.size()
    }

    /// Forgets what it has learned if that has grown large. Earlier tokens mean nothing afterwards.
    pub fn trim(&mut self) {
        if self.own.short.len() + self.own.long.len() > CAPACITY || self.own.size() > 2 * CAPACITY {
            self.own = Words::default();
            self.notes.truncate(self.shared.size());
        }
    }

    fn word(&mut self, word: &str, key: u128) -> Analysis {
        if key == LONG {
            return self.shared.long.get(word).or_else(|| self.own.long.get(word)).copied().unwrap_or_else(|| {
                let analysis = self.learn(word);
                self.own.long.insert(word.into(), analysis);
                analysis
            });
        }
        self.own.short.get(&key).copied().unwrap_or_else(|| {
            let analysis = self.learn(word);
            self.own.short.insert(key, analysis);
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

/// A word of up to 16 bytes as a number, and otherwise `LONG`.
#[inline]
fn key(text: &str, span: &Range<usize>) -> u128 {
    match text.as_bytes()[span.start..].first_chunk() {
        _ if span.len() > 16 => LONG,
        Some(&bytes) => u128::from_le_bytes(bytes) & (u128::MAX >> (128 - 8 * span.len())),
        None => text.as_bytes()[span.clone()].iter().rev().fold(0, |key, &byte| key << 8 | u128::from(byte)),
    }
}

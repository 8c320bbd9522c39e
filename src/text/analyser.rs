//! The analyser: how a word becomes a term, or is dropped.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::panic::catch_unwind;
use std::path::PathBuf;

use rust_stemmers::Stemmer;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::Language;
use super::words::{is_invisible, words};
use crate::error::Result;
use crate::io::source::Lines;

/// Words are cut to this many bytes, well inside what Tantivy can hold.
const LONGEST_WORD: usize = 1024;
/// Nothing longer is a word of any language, and some stemmers are slow on it.
const LONGEST_STEMMED: usize = 128;

/// Which words to drop.
#[derive(Debug, Clone, PartialEq)]
pub enum StopWords {
    /// None.
    None,
    /// Those in a file.
    File(PathBuf),
}

impl From<&str> for StopWords {
    /// `none`, or a file's name.
    fn from(words: &str) -> Self {
        if words == "none" { Self::None } else { Self::File(words.into()) }
    }
}

/// What the user asked of the analyser. The rest follows the index, or the collection's language.
#[derive(Debug, Clone, Default)]
pub struct AnalyserOptions {
    /// The language, if it should not be detected.
    pub language: Option<Language>,
    /// Whether to leave words unstemmed.
    pub no_stem: bool,
    /// The stop words, if not the language's.
    pub stop_words: Option<StopWords>,
}

/// Turns words into terms. An index records its analyser whole, stop words included.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Analyser {
    /// Whose stems and case folding it uses.
    pub language: Language,
    /// Whether it stems.
    pub stem: bool,
    /// The words that it drops.
    pub stop_words: BTreeSet<String>,
    /// Whether letters that the language writes in two ways are one. What was stored without it stays so.
    #[serde(default)]
    pub merge_variants: bool,
}

impl Analyser {
    /// A language's own stems and stop words.
    pub fn of(language: Language) -> Self {
        Self::with_variants(language, language.has_variants())
    }

    /// As `of`, for an analyser that was stored.
    pub fn with_variants(language: Language, merge_variants: bool) -> Self {
        let stem = language.stemmer().is_some();
        let mut analyser = Self { language, stem, stop_words: BTreeSet::new(), merge_variants };
        analyser.stop_words = analyser.folded(&language.stop_words().join(" "));
        analyser
    }

    /// This analyser, changed wherever the options say something.
    pub fn with(&self, options: &AnalyserOptions) -> Result<Self> {
        let other = options.language.filter(|&language| language != self.language);
        let mut analyser = other.map_or_else(|| self.clone(), Self::of);
        analyser.stem &= !options.no_stem;
        match &options.stop_words {
            None => {}
            Some(StopWords::None) => analyser.stop_words.clear(),
            Some(StopWords::File(path)) => {
                let text = Lines::open(path)?.into_text()?;
                // Lucene's lists comment with `#` and Snowball's with `|`.
                let listed: Vec<_> = text.lines().filter_map(|line| line.split(['#', '|']).next()).collect();
                analyser.stop_words = analyser.folded(&listed.join(" "));
            }
        }
        Ok(analyser)
    }

    /// Whether its stop words are the user's, not the language's.
    pub fn has_own_stop_words(&self) -> bool {
        self.stop_words != Self::with_variants(self.language, self.merge_variants).stop_words
    }

    /// A word in lower case and composed form.
    pub fn fold(&self, word: &str) -> String {
        let word = &word[..word.floor_char_boundary(LONGEST_WORD)];
        let turkish = self.language.code() == "tr";
        if word.is_ascii() && !turkish {
            return word.to_ascii_lowercase();
        }
        let mut folded = String::with_capacity(word.len());
        for c in word.chars().filter(|&c| !is_invisible(c)).nfkc() {
            match c {
                'I' if turkish => folded.push('ı'),
                'İ' => folded.push('i'),
                'ß' | 'ẞ' => folded.push_str("ss"),
                'ς' => folded.push('σ'),
                // A ligature can unfold into several words, and terms hold no spaces.
                ' ' => folded.push('_'),
                _ => folded.extend(c.to_lowercase()),
            }
        }
        folded
    }

    /// The term for a folded word; none for a stop word.
    pub fn term<'a>(&self, folded: &'a str) -> Option<Cow<'a, str>> {
        let word = self.merged(folded);
        if self.stop_words.contains(&*word) {
            return None;
        }
        let algorithm = self.language.stemmer().filter(|_| self.stem && word.len() <= LONGEST_STEMMED);
        // rust-stemmers panics on some Greek words; those stay as they are.
        let stem = algorithm.and_then(|algorithm| catch_unwind(|| Stemmer::create(algorithm).stem(&word)).ok());
        match stem.filter(|stem| !stem.is_empty() && *stem != word) {
            Some(stem) => Some(Cow::Owned(stem.into_owned())),
            None => Some(word),
        }
    }

    /// A folded word in the spelling that the stop words and the stemmer know.
    fn merged<'a>(&self, folded: &'a str) -> Cow<'a, str> {
        if !self.merge_variants {
            return Cow::Borrowed(folded);
        }
        let merged: String = folded.chars().filter_map(|letter| self.language.usual_variant(letter)).collect();
        if merged.is_empty() { Cow::Borrowed(folded) } else { Cow::Owned(merged) }
    }

    fn folded(&self, text: &str) -> BTreeSet<String> {
        let mut folded = BTreeSet::new();
        words(text, |span| _ = folded.insert(self.merged(&self.fold(&text[span])).into_owned()));
        folded
    }
}

impl fmt::Display for Analyser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stems = if self.stem { "stems" } else { "no stems" };
        write!(f, "{}, {stems}, {} stop words", self.language.name(), self.stop_words.len())
    }
}

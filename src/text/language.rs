//! The languages on offer, and telling which one a collection is in.

use std::collections::BTreeMap;
use std::str::FromStr;

use rayon::prelude::*;
use rust_stemmers::Algorithm;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use whatlang::Lang;

use crate::error::Error;

/// Our own list. It holds the question words, which say nothing about a document.
const ENGLISH_STOP_WORDS: &str = "a about an and any are as at be been being but by can could did do does for from \
    had has have he her his how i if in into is it its me my no not of on or our s she should so such t than that \
    the their them then there these they this those to was we were what when where which who whom whose why will \
    with would you your";

type Entry = (&'static str, &'static str, Option<Algorithm>, Option<Lang>);

const LANGUAGES: &[Entry] = &[
    ("en", "English", Some(Algorithm::English), Some(Lang::Eng)),
    ("none", "no language", None, None),
    ("ar", "Arabic", Some(Algorithm::Arabic), Some(Lang::Ara)),
    ("da", "Danish", Some(Algorithm::Danish), Some(Lang::Dan)),
    ("de", "German", Some(Algorithm::German), Some(Lang::Deu)),
    ("el", "Greek", Some(Algorithm::Greek), Some(Lang::Ell)),
    ("es", "Spanish", Some(Algorithm::Spanish), Some(Lang::Spa)),
    ("fi", "Finnish", Some(Algorithm::Finnish), Some(Lang::Fin)),
    ("fr", "French", Some(Algorithm::French), Some(Lang::Fra)),
    ("hu", "Hungarian", Some(Algorithm::Hungarian), Some(Lang::Hun)),
    ("it", "Italian", Some(Algorithm::Italian), Some(Lang::Ita)),
    ("ja", "Japanese", None, Some(Lang::Jpn)),
    ("ko", "Korean", None, Some(Lang::Kor)),
    ("nl", "Dutch", Some(Algorithm::Dutch), Some(Lang::Nld)),
    ("no", "Norwegian", Some(Algorithm::Norwegian), Some(Lang::Nob)),
    ("pt", "Portuguese", Some(Algorithm::Portuguese), Some(Lang::Por)),
    ("ro", "Romanian", Some(Algorithm::Romanian), Some(Lang::Ron)),
    ("ru", "Russian", Some(Algorithm::Russian), Some(Lang::Rus)),
    ("sv", "Swedish", Some(Algorithm::Swedish), Some(Lang::Swe)),
    ("ta", "Tamil", Some(Algorithm::Tamil), Some(Lang::Tam)),
    ("th", "Thai", None, Some(Lang::Tha)),
    ("tr", "Turkish", Some(Algorithm::Turkish), Some(Lang::Tur)),
    ("zh", "Chinese", None, Some(Lang::Cmn)),
];

/// A language, which picks stems, stop words and case folding. Parse one from its ISO 639-1 code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub struct Language(usize);

impl Language {
    /// English.
    pub const ENGLISH: Self = Self(0);
    /// Words as they are, for any language not on offer.
    pub const NONE: Self = Self(1);

    /// Every language on offer.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..LANGUAGES.len()).map(Self)
    }

    /// Its code, such as `de`.
    pub fn code(self) -> &'static str {
        LANGUAGES[self.0].0
    }

    /// Its name in English.
    pub fn name(self) -> &'static str {
        LANGUAGES[self.0].1
    }

    pub(super) fn stemmer(self) -> Option<Algorithm> {
        LANGUAGES[self.0].2
    }

    pub(super) fn has_variants(self) -> bool {
        ["ar", "el", "ro", "ru"].contains(&self.code())
    }

    /// One spelling of a lower-case letter that has two. `None` for a mark that writers mostly leave out.
    pub(super) fn usual_variant(self, letter: char) -> Option<char> {
        match (self.code(), letter) {
            ("ru", 'ё') => Some('е'),
            // The stemmer knows only the letters with a cedilla, which the ones with a comma replaced.
            ("ro", 'ș') => Some('ş'),
            ("ro", 'ț') => Some('ţ'),
            // Capitals have no accents, and nor do most of the stop words.
            ("el", '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}') => letter.nfd().next(),
            // Vowel marks, and the stroke that stretches a word.
            ("ar", '\u{640}' | '\u{64b}'..='\u{652}') => None,
            _ => Some(letter),
        }
    }

    pub(super) fn stop_words(self) -> Vec<&'static str> {
        match self {
            Self::ENGLISH => ENGLISH_STOP_WORDS.split_whitespace().collect(),
            // The published lists for scripts without spaces assume another segmenter.
            _ if self.stemmer().is_none() => Vec::new(),
            _ => stop_words::lookup(self.code()).unwrap_or_default().to_vec(),
        }
    }

    /// The language that most of these texts are plainly in, if there is one.
    pub(crate) fn detect(texts: &[&str]) -> Option<Self> {
        // Short texts are judged several at a time: alone they say too little.
        let mut samples = vec![String::new()];
        for text in texts.iter().step_by(texts.len().div_ceil(100).max(1)) {
            if samples.last().is_some_and(|sample| sample.len() >= 200) {
                samples.push(String::new());
            }
            if let Some(sample) = samples.last_mut() {
                sample.extend(text.chars().take(400).chain([' ']));
            }
        }
        let mut votes = BTreeMap::new();
        let found: Vec<_> = samples.par_iter().filter_map(|sample| whatlang::detect(sample)).collect();
        for info in found.into_iter().filter(whatlang::Info::is_reliable) {
            let known = Self::all().find(|language| LANGUAGES[language.0].3 == Some(info.lang()));
            *votes.entry(known.unwrap_or(Self::NONE)).or_insert(0) += 1;
        }
        let foreign: usize =
            votes.iter().filter(|(language, _)| **language != Self::ENGLISH).map(|(_, votes)| votes).sum();
        let majority = votes.into_iter().find(|&(_, votes)| votes * 2 > samples.len()).map(|(language, _)| language);
        majority.or((foreign * 2 > samples.len()).then_some(Self::NONE))
    }
}

impl FromStr for Language {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self, Error> {
        let code = given.split(['-', '_']).next().unwrap_or_default();
        let named =
            |language: &Self| [language.code(), language.name()].iter().any(|name| name.eq_ignore_ascii_case(code));
        Self::all().find(named).ok_or_else(|| {
            let codes: Vec<_> = Self::all().map(Self::code).collect();
            Error::unknown("language", given, []).advise(format!("Choose one of {}.", codes.join(", ")))
        })
    }
}

impl TryFrom<String> for Language {
    type Error = Error;

    fn try_from(code: String) -> Result<Self, Error> {
        code.parse()
    }
}

impl From<Language> for &str {
    fn from(language: Language) -> Self {
        language.code()
    }
}

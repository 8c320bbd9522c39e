//! A ranker in broken forms, to hold against a release that may have broken it.

use super::{Kind, Pool, RankerSpec, Scoring, Statistics};
use crate::error::Result;
use crate::progress::Progress;

/// The input of a bi-encoder that a fault touches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Input {
    Query,
    Document,
    Both,
}

/// One way to break a ranker. The first three need only its scores, and the others its vectors.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Broken {
    /// Only this many words of the query are read.
    QueryCut(usize),
    DocumentCut(usize),
    /// These stand before the query and the documents, in place of a model's own prompts. `None` keeps one.
    Prompts(Option<&'static str>, Option<&'static str>),
    /// Both inputs get the prompt that belongs to this one; with `Both`, each gets the other's.
    PromptOf(Input),
    Pooling(Input, Pool),
    /// The input is padded to this many tokens, which are averaged in. If `true`, they are attended to as well.
    Padded(Input, usize, bool),
    /// Only this many dimensions are kept.
    Dimensions(usize),
    /// Vectors keep their own lengths.
    Unnormalised,
    /// Only each dimension's sign is kept.
    Binary,
}

/// Production's ranker, started.
pub enum Breakable<'a> {
    Scores(Box<Scoring<'a>>),
    #[cfg(feature = "models")]
    Vectors(Box<super::encoder::Encoder>),
}

/// The start of a text, up to this many words.
pub fn first_words(text: &str, count: usize) -> &str {
    let last = text.split_whitespace().take(count).last().unwrap_or(&text[..0]);
    &text[..last.as_ptr().addr() - text.as_ptr().addr() + last.len()]
}

impl<'a> Breakable<'a> {
    pub fn open(spec: &RankerSpec, statistics: Statistics<'a>, progress: &'a dyn Progress) -> Result<Self> {
        match &spec.kind {
            #[cfg(feature = "models")]
            Kind::HuggingFace(model) if let Some(encoder) = super::encoder::Encoder::load(model, progress)? => {
                Ok(Self::Vectors(Box::new(encoder)))
            }
            Kind::HuggingFace(..)
            | Kind::Trees(_)
            | Kind::Lexical(_)
            | Kind::Command(_)
            | Kind::Service(_)
            | Kind::Chat(_)
            | Kind::Own(_) => Ok(Self::Scores(Box::new(spec.open(statistics, progress)?))),
        }
    }

    /// The texts' scores in a broken form, or in none. `None` if this ranker cannot break in that way.
    pub fn scores(&mut self, query: &str, texts: &[&str], form: Option<Broken>) -> Result<Option<Vec<f64>>> {
        let (query, texts, form) = match form {
            Some(Broken::QueryCut(words)) => (first_words(query, words), texts.to_vec(), None),
            Some(Broken::DocumentCut(words)) => {
                (query, texts.iter().map(|text| first_words(text, words)).collect(), None)
            }
            _ => (query, texts.to_vec(), form),
        };
        match (self, form) {
            #[cfg(feature = "models")]
            (Self::Vectors(encoder), form) => encoder.scores(query, &texts, form),
            (Self::Scores(scoring), None) => scoring.texts(query, &texts).map(Some),
            (Self::Scores(scoring), Some(Broken::Prompts(of_query, of_documents))) => {
                let texts: Vec<_> = texts.iter().map(|text| [of_documents.unwrap_or(""), text].concat()).collect();
                scoring.texts(&[of_query.unwrap_or(""), query].concat(), &texts).map(Some)
            }
            (Self::Scores(_), Some(_)) => Ok(None),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Scores(scoring) => scoring.finish(),
            #[cfg(feature = "models")]
            Self::Vectors(_) => Ok(()),
        }
    }
}

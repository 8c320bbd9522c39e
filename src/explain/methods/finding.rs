//! What every method returns.

use std::ops::Range;

use serde::Serialize;

use super::case::Text;
use super::faithfulness::Faithfulness;
use crate::report::wording::listed;

#[derive(Debug, Default, Serialize)]
pub struct Finding {
    /// What the weights say about the ranker, in a sentence. It is stated only if they beat random.
    #[serde(skip)]
    pub claim: Option<String>,
    /// A sentence that holds however the test comes out.
    #[serde(skip)]
    pub fact: Option<String>,
    pub terms: Vec<Term>,
    pub texts: Vec<Weighted>,
    pub edits: Vec<Edit>,
    /// The first decides whether the explanation beats a random one.
    pub faithfulness: Vec<Faithfulness>,
    /// What faithfulness was measured on.
    pub tested_on: &'static str,
}

#[derive(Debug, Clone, Serialize)]
pub struct Term {
    /// As it is written, never a stem.
    pub term: String,
    pub weight: f64,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
}

impl Term {
    pub fn new(term: impl Into<String>, weight: f64) -> Self {
        Self { term: term.into(), weight: weight + 0.0, note: String::new() }
    }

    #[must_use]
    pub fn noted(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }
}

/// The first few terms, in quotes.
pub fn named<'a>(terms: impl IntoIterator<Item = &'a Term>, count: usize) -> String {
    let shown = |term: &Term| {
        format!(
            "\"{}{}\"",
            &term.term[..term.term.floor_char_boundary(60)],
            if term.term.len() > 60 { "…" } else { "" }
        )
    };
    Some(listed(terms.into_iter().take(count).map(shown)))
        .filter(|list| !list.is_empty())
        .unwrap_or_else(|| "nothing".to_owned())
}

/// A whole text, in pieces that join to it exactly.
#[derive(Debug, Serialize)]
pub struct Weighted {
    pub label: &'static str,
    pub doc: String,
    pub pieces: Vec<Piece>,
}

#[derive(Debug, Serialize)]
pub struct Piece {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
}

impl Weighted {
    pub fn new(label: &'static str, text: &Text, mut spans: Vec<(Range<usize>, f64)>) -> Self {
        spans.sort_by_key(|(span, _)| span.start);
        let (mut pieces, mut at) = (Vec::new(), 0);
        for (span, weight) in spans {
            if let Some(before) = text.text.get(at..span.start) {
                pieces.extend([
                    Piece { text: before.to_owned(), weight: None },
                    Piece { text: text.text[span.clone()].to_owned(), weight: Some(weight) },
                ]);
                at = span.end;
            }
        }
        pieces.push(Piece { text: text.text[at..].to_owned(), weight: None });
        pieces.retain(|piece| !piece.text.is_empty());
        Self { label, doc: text.id.to_string(), pieces }
    }
}

/// One change to a document, and where the ranker then puts it.
#[derive(Debug, Serialize)]
pub struct Edit {
    pub word: String,
    /// `None` if it is deleted.
    pub replacement: Option<String>,
    pub score: f64,
    pub rank: usize,
}

//! What every method returns.

use std::ops::Range;

use serde::Serialize;

use super::case::Text;
use super::faithfulness::Faithfulness;
use super::statement::{Claim, Fact, Note};
use super::tokens::TokenWeights;
use super::{Aspects, Selection, Trigger};

/// What a method found.
#[derive(Debug, Default, Serialize)]
pub struct Finding {
    #[serde(skip)]
    pub(crate) claim: Option<Claim>,
    #[serde(skip)]
    pub(crate) fact: Option<Fact>,
    /// What a method that looks inside a model adds.
    #[serde(flatten)]
    pub inside: Option<TokenWeights>,
    /// Words, parts or factors, with their weights.
    pub terms: Vec<Term>,
    /// The weights on the text itself.
    pub texts: Vec<Weighted>,
    /// The changes that `edit` made, in order.
    pub edits: Vec<Edit>,
    /// The triggers that passed their test.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub triggers: Vec<Trigger>,
    /// What `selector` keeps, by the number of sentences.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub selections: Vec<Selection>,
    /// What `aspects` found in each result.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aspects: Vec<Aspects>,
    /// A chat model's wording of the terms. Nothing tests it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phrase: Option<String>,
    /// It was found without asking the ranker, from the texts.
    #[serde(skip)]
    pub(crate) is_annotation: bool,
    /// The first decides whether the explanation beats a random one.
    pub faithfulness: Vec<Faithfulness>,
    /// What faithfulness was measured on.
    pub tested_on: &'static str,
}

/// A word, a part or a factor.
#[derive(Debug, Clone, Serialize)]
pub struct Term {
    /// As it is written, never a stem.
    pub term: String,
    /// What it adds; the method says in what unit.
    pub weight: f64,
    /// What else is known of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<Note>,
}

impl Term {
    pub(crate) fn new(term: impl Into<String>, weight: f64) -> Self {
        Self { term: term.into(), weight: weight + 0.0, note: None }
    }

    #[must_use]
    pub(crate) fn noted(self, note: Note) -> Self {
        Self { note: Some(note), ..self }
    }
}

/// A whole text, in pieces that join to it exactly.
#[derive(Debug, Serialize)]
pub struct Weighted {
    /// What the weights are.
    pub label: &'static str,
    /// The document's id.
    pub doc: String,
    /// The text, in order.
    pub pieces: Vec<Piece>,
}

/// A stretch of a text.
#[derive(Debug, Serialize)]
pub struct Piece {
    /// As it is written.
    pub text: String,
    /// Its weight, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<f64>,
}

impl Weighted {
    pub(crate) fn new(label: &'static str, text: &Text, mut spans: Vec<(Range<usize>, f64)>) -> Self {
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
    /// The word that goes.
    pub word: String,
    /// `None` if it is deleted.
    pub replacement: Option<String>,
    /// The document's score after this edit and those before.
    pub score: f64,
    /// Its rank then.
    pub rank: usize,
}

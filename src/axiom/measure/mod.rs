//! Measures: the numbers that rules compare, computed once for each document.

mod answers;
mod counts;
mod coverage;
mod metadata;
mod pattern;
mod positions;
mod semantic;
mod style;
mod topic;

use super::{Candidates, Needs, QueryMatch};
use crate::data::record::Owner;
use crate::error::{Error, Result};

pub use answers::Relations;
pub use pattern::Pattern;

/// A measure that exir computes.
#[derive(Debug)]
pub struct Builtin {
    pub name: &'static str,
    pub meaning: &'static str,
    pub phrase: Phrase,
    pub kind: Kind,
    pub reads: Reads,
}

/// How a report words a measure's value.
#[derive(Debug, Clone, Copy)]
pub enum Phrase {
    /// What follows the value, as in "5 matches".
    Unit(&'static str),
    /// As in "the grade is 2 against 1".
    Name(&'static str),
    /// For 1 or 0, what a document with 1 does, as in "holds every query term".
    Predicate(&'static str),
}

#[derive(Debug, Clone, Copy)]
pub enum Kind {
    /// A whole number or a ratio of two. Division rounds equal ratios alike, so `==` is exact.
    Exact(fn(&Candidates, &QueryMatch) -> f64),
    /// A sum of reals, compared with a tolerance.
    Real(fn(&Candidates, &QueryMatch) -> f64),
    /// A number that is the same for every document.
    OfQuery(fn(&Candidates) -> f64),
    /// The values of all documents at once, when they share work.
    OfAll(fn(&Candidates) -> Result<Vec<f64>>),
    /// A function of the count of each of some query terms.
    PerTerm(fn(&Candidates) -> Vec<usize>, fn(u32) -> u32),
}

/// What a measure reads beyond terms.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reads {
    Terms,
    Similarity,
    /// Similarity, from word vectors only.
    Vectors,
    /// The similarity of a document's terms to each other, and to those of this field.
    Relations(Option<&'static str>),
    Feedback,
    Field(&'static str),
    Judgments,
}

/// Every built-in measure.
pub fn builtins() -> impl Iterator<Item = &'static Builtin> {
    [
        counts::MEASURES,
        coverage::MEASURES,
        positions::MEASURES,
        semantic::MEASURES,
        topic::MEASURES,
        style::MEASURES,
        answers::MEASURES,
        metadata::MEASURES,
    ]
    .into_iter()
    .flatten()
}

impl PartialEq for Builtin {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// A named column of candidates, as a rule names it.
#[derive(Debug, Clone, PartialEq)]
pub enum Measure {
    /// `coverage`, or in one field's text, `coverage in title`.
    Builtin { builtin: &'static Builtin, field: Option<String> },
    /// `meta.year` or `query.year`: a number, a date or a truth value.
    Field { owner: Owner, name: String },
    /// `meta.status is "in stock"` or `query.intent is "buy"`: 1 or 0.
    FieldIs { owner: Owner, name: String, text: String },
    /// `text matches '\d+'`: how often.
    Pattern(Pattern),
    /// `feature.clicks`: a value that is given for each query and document.
    Feature(String),
    /// `other-score`: the score in one of the other runs.
    OtherScore(usize),
}

/// A measure's values for every document among the candidates; NaN where a document has none.
#[derive(Debug)]
pub struct Column {
    /// The values of one document after another's.
    pub values: Vec<f64>,
    /// The query terms that a document has a value for, if it has one for each.
    pub terms: Option<Vec<usize>>,
    /// A difference up to this is none.
    pub tolerance: f64,
}

impl Column {
    pub fn width(&self) -> usize {
        self.terms.as_ref().map_or(1, Vec::len)
    }

    #[inline]
    pub fn of(&self, document: u32) -> &[f64] {
        let width = self.width();
        &self.values[document as usize * width..][..width]
    }
}

impl Measure {
    pub const LENGTH: Self = Self::Builtin { builtin: &counts::LENGTH, field: None };
    pub const FEATURE: &str = "feature.";
    pub const OTHER_SCORE: &str = "other-score";

    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if let Some((subject, pattern)) = Pattern::split(text) {
            return Pattern::new(subject, pattern).map(Self::Pattern);
        }
        if text.contains(" matches ") && !text.contains(" is ") {
            return Err(Error::input("a pattern must stand in quotes").advise("Write it like `text matches '[0-9]+'`."));
        }
        for owner in [Owner::Document, Owner::Query] {
            let Some(field) = text.strip_prefix(owner.prefix()) else { continue };
            return Ok(match field.split_once(" is ") {
                Some((name, text)) => {
                    let text = text.trim().trim_matches(['"', '\'']).to_owned();
                    Self::FieldIs { owner, name: name.trim().to_owned(), text }
                }
                None => Self::Field { owner, name: field.to_owned() },
            });
        }
        if let Some(name) = text.strip_prefix(Self::FEATURE) {
            return Ok(Self::Feature(name.to_owned()));
        }
        if text == Self::OTHER_SCORE {
            return Ok(Self::OtherScore(0));
        }
        let (name, field) =
            text.split_once(" in ").map_or((text, None), |(name, field)| (name.trim(), Some(field.trim())));
        let builtin = builtins().find(|builtin| builtin.name == name).ok_or_else(|| {
            let error = Error::unknown("measure", name, builtins().map(|builtin| builtin.name));
            let advice =
                error.advice().cloned().unwrap_or_default().then(" A field of the documents is written meta.NAME.");
            error.advise(advice)
        })?;
        if field.is_some() && !matches!(builtin.reads, Reads::Terms | Reads::Similarity | Reads::Vectors) {
            return Err(Error::input(format!("`{name}` cannot be measured in a field")).advise("Remove the `in`."));
        }
        Ok(Self::Builtin { builtin, field: field.map(|field| field.trim_start_matches("meta.").to_owned()) })
    }

    pub fn is_length(&self) -> bool {
        *self == Self::LENGTH
    }

    pub fn is_per_term(&self) -> bool {
        matches!(self, Self::Builtin { builtin: Builtin { kind: Kind::PerTerm(..), .. }, .. })
    }

    /// Whether it comes from the document, so that an empty one has no value for it.
    pub fn reads_document(&self) -> bool {
        match self {
            Self::Builtin { builtin, .. } => builtin.reads != Reads::Judgments,
            Self::Field { owner, .. } | Self::FieldIs { owner, .. } | Self::Pattern(Pattern { owner, .. }) => {
                *owner == Owner::Document
            }
            Self::Feature(_) | Self::OtherScore(_) => false,
        }
    }

    pub fn add_needs(&self, needs: &mut Needs) {
        match self {
            Self::Builtin { builtin, field } => {
                needs.texts.extend(field.clone());
                match builtin.reads {
                    Reads::Terms => {}
                    Reads::Similarity => needs.similarity = true,
                    Reads::Vectors => (needs.similarity, needs.vectors) = (true, true),
                    Reads::Relations(field) => {
                        (needs.similarity, needs.relations) = (true, true);
                        needs.fields.extend(field.map(|name| (Owner::Document, name.to_owned())));
                    }
                    Reads::Feedback => needs.feedback = true,
                    Reads::Field(name) => _ = needs.fields.insert((Owner::Document, name.to_owned())),
                    Reads::Judgments => needs.judgments = true,
                }
            }
            Self::Field { owner, name } => {
                needs.fields.insert((*owner, name.clone()));
                needs.numbers.insert((*owner, name.clone()));
            }
            Self::FieldIs { owner, name, .. } => _ = needs.fields.insert((*owner, name.clone())),
            Self::Pattern(pattern) => needs.fields.extend(pattern.field.clone().map(|name| (pattern.owner, name))),
            Self::Feature(name) => _ = needs.features.insert(name.clone()),
            Self::OtherScore(_) => needs.other_runs = true,
        }
    }

    pub fn column(&self, candidates: &Candidates) -> Result<Column> {
        let single = |values, tolerance| Column { values, terms: None, tolerance };
        let documents = candidates.documents.iter();
        let (builtin, candidates) = match self {
            Self::Builtin { builtin, field } => {
                (builtin, field.as_ref().map_or(candidates, |field| &candidates.fields[field]))
            }
            Self::Field { owner, name } => return Ok(single(metadata::numbers(candidates, *owner, name)?, 0.0)),
            Self::FieldIs { owner, name, text } => {
                return Ok(single(metadata::is(candidates, *owner, name, text), 0.0));
            }
            Self::Pattern(pattern) => return Ok(single(pattern.counts(candidates), 0.0)),
            Self::Feature(name) => return Ok(single(candidates.features[name].clone(), 0.0)),
            Self::OtherScore(run) => {
                return Ok(single(documents.map(|document| document.other_scores[*run]).collect(), 0.0));
            }
        };
        let documents = candidates.documents.iter();
        Ok(match builtin.kind {
            Kind::Exact(measure) => single(documents.map(|document| measure(candidates, document)).collect(), 0.0),
            Kind::Real(measure) => {
                single(documents.map(|document| measure(candidates, document)).collect(), super::closeness::EPSILON)
            }
            Kind::OfQuery(measure) => single(vec![measure(candidates); documents.len()], super::closeness::EPSILON),
            Kind::OfAll(measure) => single(measure(candidates)?, super::closeness::EPSILON),
            Kind::PerTerm(terms, value) => {
                let terms = terms(candidates);
                let values = documents
                    .flat_map(|document| terms.iter().map(|&term| f64::from(value(document.counts[term]))))
                    .collect();
                Column { values, terms: Some(terms), tolerance: 0.0 }
            }
        })
    }
}

/// A share that is 0 when there is nothing to share.
fn share(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { part / whole }
}

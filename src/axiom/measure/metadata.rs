//! Measures that are given: a document's grade, and the fields of a document or of the query.

use serde_json::Value;

use super::{Builtin, Kind, Phrase, Reads};
use crate::axiom::{Candidates, QueryMatch};
use crate::data::column_type::TypeEvidence;
use crate::data::record::{self, Owner};
use crate::error::{Error, Result, quote};

pub const MEASURES: &[Builtin] = &[Builtin {
    name: "grade",
    meaning: "The document's relevance grade; none if it is unjudged.",
    phrase: Phrase::Name("the grade"),
    kind: Kind::Exact(|_, document| document.grade),
    reads: Reads::Judgments,
}];

/// For each candidate, whose field is read, and its value.
fn values<'a>(candidates: &'a Candidates, owner: Owner, name: &str) -> Vec<(&'a str, Option<&'a Value>)> {
    let value = |document: &'a QueryMatch| match owner {
        Owner::Document => (&*document.passage.document.id, document.field(name)),
        Owner::Query => (&candidates.query.text[..], record::field(&candidates.query.fields, name)),
    };
    candidates.documents.iter().map(value).collect()
}

/// A field as a number for each candidate; NaN where it is missing or blank.
pub fn numbers(candidates: &Candidates, owner: Owner, name: &str) -> Result<Vec<f64>> {
    let values: Vec<_> =
        values(candidates, owner, name).into_iter().map(|(id, value)| (id, value.unwrap_or(&Value::Null))).collect();
    let kind = match candidates.column_types.get(&(owner, name.to_owned())) {
        Some(&kind) => kind,
        // An axiom's examples belong to no collection.
        None => {
            let mut evidence = TypeEvidence::default();
            for (id, value) in &values {
                evidence.add(id, value);
            }
            evidence.decide(owner, name)?
        }
    };
    let number = |(id, value): (&str, &Value)| {
        kind.read(value).ok_or_else(|| {
            let (noun, value) = (owner.noun(), quote(&record::text(value)));
            Error::input(format!("{noun} {} has {name} {value}, unlike the others", quote(id)))
                .advise("Write all the field's values in one way.")
        })
    };
    values.into_iter().map(number).collect()
}

/// For each candidate, 1 if the field, or an item of it, is this text in any case; NaN if it is missing.
pub fn is(candidates: &Candidates, owner: Owner, name: &str, wanted: &str) -> Vec<f64> {
    let equals = |value: &Value| record::text(value).trim().to_lowercase() == wanted.to_lowercase();
    let holds = |value: &Value| value.as_array().map_or_else(|| equals(value), |items| items.iter().any(equals));
    values(candidates, owner, name)
        .into_iter()
        .map(|(_, value)| value.map_or(f64::NAN, |value| holds(value).into()))
        .collect()
}

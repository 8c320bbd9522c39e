//! Measures that come with a document: its metadata and its grade.

use serde_json::Value;

use super::{Builtin, Kind, Reads};
use crate::axiom::{Candidates, QueryMatch};
use crate::data::column_type::TypeEvidence;
use crate::data::{DocId, record};
use crate::error::{Error, Result, quote};

pub const MEASURES: &[Builtin] = &[Builtin {
    name: "grade",
    meaning: "The document's relevance grade; none if it is unjudged.",
    unit: "as the grade",
    kind: Kind::Exact(|_, document| document.grade),
    reads: Reads::Judgments,
}];

/// A field of each document as a number; NaN where it is missing or blank.
pub fn numbers(candidates: &Candidates, field: &str) -> Result<Vec<f64>> {
    let values = || candidates.documents.iter().map(|document| (&document.passage.document.id, document.field(field)));
    // An axiom's examples belong to no collection.
    let of_pool = || {
        let mut evidence = TypeEvidence::default();
        values().for_each(|(doc, value)| evidence.add(doc, value.unwrap_or(&Value::Null)));
        evidence.decide(field)
    };
    let kind = candidates.column_types.get(field).copied().map_or_else(of_pool, Ok)?;
    let number = |(doc, value): (&DocId, Option<&Value>)| {
        let value = value.unwrap_or(&Value::Null);
        kind.read(value).ok_or_else(|| {
            Error::new(format!(
                "document {} has {field} {}, unlike the others",
                quote(doc),
                quote(&record::text(value))
            ))
            .advise("Write all the field's values in one way.")
        })
    };
    values().map(number).collect()
}

/// 1 if the field, or an item of it, is this text in any case; NaN if it is missing.
pub fn is(document: &QueryMatch, field: &str, wanted: &str) -> f64 {
    let equals = |value: &Value| record::text(value).trim().to_lowercase() == wanted.to_lowercase();
    document.field(field).map_or(f64::NAN, |value| {
        value.as_array().map_or_else(|| equals(value), |items| items.iter().any(equals)).into()
    })
}

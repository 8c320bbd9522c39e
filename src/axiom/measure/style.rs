//! Measures of sentences and of argument units.

use std::ops::Range;

use serde_json::Value;

use super::{Builtin, Kind, Phrase, Reads, share};
use crate::axiom::{Candidates, QueryMatch};
use crate::error::{Error, Result, quote};
use crate::text::{sentences, words};

/// The metadata field that holds a document's claims and premises.
const ARGUMENTS: &str = "arguments";
/// The position of a term that stands in no unit.
const NOWHERE: f64 = 100_000.0;

pub const MEASURES: &[Builtin] = &[
    Builtin {
        name: "sentence-length",
        meaning: "Mean words in a sentence, stop words included.",
        phrase: Phrase::Unit("words a sentence"),
        kind: Kind::Exact(|_, document| sentence_length(document)),
        reads: Reads::Terms,
    },
    Builtin {
        name: "readable-sentences",
        meaning: "1 if the mean sentence has 12 to 20 words, else 0.",
        phrase: Phrase::Predicate("has sentences of 12 to 20 words"),
        kind: Kind::Exact(|_, document| (12.0..=20.0).contains(&sentence_length(document)).into()),
        reads: Reads::Terms,
    },
    Builtin {
        name: "argument-units",
        meaning: "Claims and premises in the document's `arguments` field.",
        phrase: Phrase::Unit("argument units"),
        kind: Kind::OfAll(|candidates| with_units(candidates, |_, units| units.len() as f64)),
        reads: Reads::Field(ARGUMENTS),
    },
    Builtin {
        name: "argument-matches",
        meaning: "Occurrences of query terms inside argument units.",
        phrase: Phrase::Unit("matches inside arguments"),
        kind: Kind::OfAll(|candidates| {
            with_units(candidates, |document, units| hits_inside(document, units).count() as f64)
        }),
        reads: Reads::Field(ARGUMENTS),
    },
    Builtin {
        name: "argument-position",
        meaning: "The mean over query terms of the first position inside a unit, or 100,000 if there is none.",
        phrase: Phrase::Name("the mean position inside arguments"),
        kind: Kind::OfAll(|candidates| {
            with_units(candidates, |document, units| {
                let mut first = vec![None; document.counts.len()];
                for (term, position) in hits_inside(document, units) {
                    first[term].get_or_insert(position);
                }
                share(first.iter().map(|position| position.unwrap_or(NOWHERE)).sum(), first.len() as f64)
            })
        }),
        reads: Reads::Field(ARGUMENTS),
    },
];

fn sentence_length(document: &QueryMatch) -> f64 {
    let text = &document.passage.document.text;
    let mut count = 0.0;
    words(text, |_| count += 1.0);
    share(count, sentences(text).len() as f64)
}

/// Measures each document that has units; one without the field was not tagged, and has no value.
fn with_units(candidates: &Candidates, measure: fn(&QueryMatch, &[Range<usize>]) -> f64) -> Result<Vec<f64>> {
    let value = |document| Ok(units(document)?.map_or(f64::NAN, |units| measure(document, &units)));
    candidates.documents.iter().map(value).collect()
}

/// The bytes of each unit, from `[start, end]` or `{"start": .., "end": ..}` in characters.
fn units(query_match: &QueryMatch) -> Result<Option<Vec<Range<usize>>>> {
    let Some(value) = query_match.field(ARGUMENTS) else { return Ok(None) };
    let document = &query_match.passage.document;
    // A tagger's offsets count from the start of the text, and the title stands before that.
    let title = query_match.field("title").and_then(Value::as_str).filter(|title| !title.is_empty());
    let body = title.and_then(|title| document.text.strip_prefix(title)?.strip_prefix(' ')).unwrap_or(&document.text);
    let skipped = document.text.len() - body.len();
    let offsets: Vec<_> = body.char_indices().map(|(at, _)| at).chain([body.len()]).collect();
    let byte = |offset: Option<&Value>| Some(skipped + offsets.get(usize::try_from(offset?.as_u64()?).ok()?)?);
    let unit = |unit: &Value| {
        Some(byte(unit.get(0).or(unit.get("start")))?..byte(unit.get(1).or(unit.get("end")))?)
            .filter(|unit| unit.start <= unit.end)
    };
    // In a table's cell the list is text.
    let parsed = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let units = parsed.as_ref().unwrap_or(value).as_array().and_then(|units| units.iter().map(unit).collect());
    units.map(Some).ok_or_else(|| {
        Error::input(format!("document {} has {ARGUMENTS} {}", quote(&document.id), quote(&value.to_string())))
            .advise("Give a list of [start, end] offsets, in characters, that lie inside the text.")
    })
}

fn hits_inside(document: &QueryMatch, units: &[Range<usize>]) -> impl Iterator<Item = (usize, f64)> {
    let inside = |position: u32| {
        units.iter().any(|unit| unit.contains(&document.passage.tokens[position as usize].span().start))
    };
    document.hits.iter().filter(move |hit| inside(hit.position)).map(|hit| (hit.term.into(), hit.position.into()))
}

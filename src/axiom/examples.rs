//! Worked examples: small pairs with the verdict that an axiom must give.
//!
//! The short notation is `query | first | second -> strict, relaxed`, where `a^3` is three `a`s.
//! Every idf is 1 unless the query says `a:2`. The long notation is a table, with English text and
//! any metadata.

use serde::Deserialize;
use serde_json::Value;

use super::Verdict;
use super::closeness::ByForm;
use crate::data::{Document, Record, record};
use crate::error::{Error, Result, quote};
use crate::text::Language;

const REPEAT_LIMIT: usize = 10_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Example {
    pub line: u64,
    /// In the short notation, with any metadata in braces.
    pub written: String,
    pub(super) query: String,
    pub(super) query_fields: Record,
    /// The pair, then any good matches for `feedback` to draw on.
    pub(super) documents: Vec<Document>,
    pub(super) language: Language,
    pub(super) expected: ByForm<Verdict>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    query: toml::Value,
    first: toml::Value,
    second: toml::Value,
    #[serde(default)]
    others: Vec<String>,
    verdict: toml::Value,
}

impl Example {
    pub(super) fn parse(value: &toml::Value, line: u64) -> Result<Self> {
        let malformed = |cause: &str| {
            Error::input(format!("this example cannot be read: {cause}"))
                .advise("Write \"query | first | second -> +1\", or a table with query, first, second and verdict.")
        };
        let table = match value.as_str() {
            Some(text) => {
                let (pair, verdict) =
                    text.split_once("->").or(text.split_once('→')).ok_or_else(|| malformed("it has no `->`"))?;
                let [query, first, second, ref others @ ..] = pair.split('|').map(str::trim).collect::<Vec<_>>()[..]
                else {
                    return Err(malformed("it needs three parts before the `->`"));
                };
                Table {
                    query: query.into(),
                    first: first.into(),
                    second: second.into(),
                    others: others.iter().map(|&other| other.to_owned()).collect(),
                    verdict: verdict.trim().into(),
                }
            }
            None => value.clone().try_into().map_err(|error: toml::de::Error| malformed(error.message()))?,
        };
        let verdicts = table.verdict.as_str().map_or_else(|| table.verdict.to_string(), str::to_owned);
        let (strict, relaxed) = verdicts.split_once(',').unwrap_or((&verdicts, &verdicts));
        let show = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let documents: Vec<_> =
            [table.first, table.second].into_iter().chain(table.others.into_iter().map(Into::into)).collect();
        let query = table
            .query
            .get("text")
            .unwrap_or(&table.query)
            .as_str()
            .ok_or_else(|| malformed("its query has no text"))?;
        Ok(Self {
            line,
            written: format!(
                "{} | {} -> {verdicts}",
                show(&table.query),
                documents.iter().map(show).collect::<Vec<_>>().join(" | ")
            ),
            documents: documents.iter().map(document).collect::<Result<_>>()?,
            query: query.to_owned(),
            query_fields: fields(&table.query),
            language: if value.is_str() { Language::NONE } else { Language::ENGLISH },
            expected: ByForm { relaxed: verdict(relaxed)?, strict: verdict(strict)? },
        })
    }
}

fn verdict(text: &str) -> Result<Verdict> {
    match &text.trim().to_lowercase()[..] {
        "+1" | "1" | "first" => Ok(Verdict::First),
        "-1" | "second" => Ok(Verdict::Second),
        "0" | "neither" => Ok(Verdict::Indifferent),
        "na" => Ok(Verdict::NotApplicable),
        _ => Err(Error::unknown("verdict", text.trim(), ["first", "second", "neither", "NA"])),
    }
}

/// The fields of a document or a query that is written as a table.
fn fields(value: &toml::Value) -> Record {
    let json = |value: &toml::Value| match value {
        toml::Value::Datetime(date) => Value::from(date.to_string()),
        other => serde_json::to_value(other).unwrap_or_default(),
    };
    value.as_table().into_iter().flatten().map(|(name, value)| (name.clone(), json(value))).collect()
}

/// A document as a collection would give it: the title stands before the text.
fn document(value: &toml::Value) -> Result<Document> {
    let mut metadata = fields(value);
    let parts = [metadata.get("title").cloned(), metadata.remove("text"), value.as_str().map(Value::from)];
    let mut words = Vec::new();
    for part in parts.iter().flatten() {
        for word in record::text(part).split_whitespace() {
            let (word, times) =
                word.split_once('^').and_then(|(word, times)| Some((word, times.parse().ok()?))).unwrap_or((word, 1));
            if words.len() + times.min(REPEAT_LIMIT) >= REPEAT_LIMIT {
                return Err(Error::input(format!(
                    "{} takes the example past the limit of {REPEAT_LIMIT} words",
                    quote(word)
                )));
            }
            words.extend(std::iter::repeat_n(word.to_owned(), times));
        }
    }
    Ok(Document { text: words.join(" "), metadata, ..Document::default() })
}

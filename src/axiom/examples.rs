//! Worked examples: small pairs with the verdict that an axiom must give.
//!
//! The short notation is `query | first | second -> strict, relaxed`, where `a^3` is three `a`s.
//! Every idf is 1 unless the query says `a:2`. The long notation is a table, with English text and
//! any metadata.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::{Axiom, Candidates, CompiledAxioms, Form, Query, Verdict};
use crate::collection::{Passage, Similarity, Word};
use crate::data::{Document, Record, record};
use crate::error::{Error, Result, quote};
use crate::text::{Analyser, Language, Lexicon};

/// The similarities of words in examples; all others are 0.
const SIMILARITIES: &[(&str, &str, f64)] =
    &[("a", "b", 0.8), ("a", "c", 0.1), ("b", "c", 0.2), ("a", "s", 0.5), ("b", "r", 0.7)];
const MEAN_LENGTH: f64 = 10.0;
const REPEAT_LIMIT: usize = 10_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Example {
    pub line: u64,
    /// In the short notation, with any metadata in braces.
    pub written: String,
    query: String,
    /// The pair, then any good matches for `feedback` to draw on.
    documents: Vec<Document>,
    language: Language,
    /// Relaxed, then strict.
    expected: [Verdict; 2],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    query: String,
    first: toml::Value,
    second: toml::Value,
    #[serde(default)]
    others: Vec<String>,
    verdict: toml::Value,
}

impl Example {
    pub(super) fn parse(value: &toml::Value, line: u64) -> Result<Self> {
        let malformed = |cause: &str| {
            Error::new(format!("this example cannot be read: {cause}"))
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
                    query: query.to_owned(),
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
        Ok(Self {
            line,
            written: format!(
                "{} | {} -> {verdicts}",
                table.query,
                documents.iter().map(show).collect::<Vec<_>>().join(" | ")
            ),
            documents: documents.iter().map(document).collect::<Result<_>>()?,
            query: table.query,
            language: if value.is_str() { Language::NONE } else { Language::ENGLISH },
            expected: [verdict(relaxed)?, verdict(strict)?],
        })
    }

    /// Fails unless the axiom gives the expected verdict in both forms, and its mirror when the
    /// documents are swapped.
    pub fn check(&self, axiom: &Arc<Axiom>) -> Result<()> {
        for form in [Form::Strict, Form::Relaxed] {
            let compiled = CompiledAxioms::new(vec![Arc::clone(axiom)], form);
            let candidates = candidates(&self.query, &self.documents, self.language, &compiled)?;
            let (expected, found) =
                (self.expected[form as usize], compiled.measure(&candidates)?.judge(&[[0, 1], [1, 0]]).remove(0));
            if found != [expected, -expected] {
                return Err(Error::new(format!(
                    "{} gives {} in the {} form, and the example expects {expected}",
                    axiom.name,
                    found[0],
                    form.name()
                ))
                .advise(format!("The example: {}", self.written)));
            }
        }
        Ok(())
    }
}

/// A pool of documents outside any collection, with the examples' idfs and similarities.
pub(crate) fn candidates(
    query: &str,
    documents: &[Document],
    language: Language,
    compiled: &CompiledAxioms,
) -> Result<Candidates> {
    let mut lexicon = Lexicon::new(Arc::new(Analyser::of(language)));
    let words: Vec<_> = query
        .split_whitespace()
        .map(|word| match word.split_once(':').map(|(word, idf)| (word, idf.parse::<f64>())) {
            Some((word, Ok(idf))) if idf > 0.0 => (word, Some(idf)),
            _ => (word, None),
        })
        .collect();
    let text = words.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(" ");
    let mut query = Query::of_tokens(&text, &lexicon.analyse(&text), &lexicon);
    let idf = |form: &str| {
        words.iter().filter(|(word, _)| word.eq_ignore_ascii_case(form)).find_map(|(_, idf)| *idf).unwrap_or(1.0)
    };
    query.set_statistics(&query.terms.iter().map(|term| idf(&term.form)).collect::<Vec<_>>(), MEAN_LENGTH);
    let passage = |(number, document): (usize, &Document)| Passage {
        tokens: lexicon.analyse(&document.text),
        document: Document { id: number.to_string()[..].into(), ..document.clone() },
    };
    let passages = (1..).zip(documents).map(passage).collect();
    let mut candidates = Candidates::new(query, passages, &lexicon, Some(&Listed));
    let witnesses: Vec<_> = candidates.documents.iter().skip(2).map(|profile| profile.passage.clone()).collect();
    candidates.add_feedback(&witnesses, |_| Ok(1.0))?;
    for field in &compiled.needs.texts {
        let passages = candidates
            .field_texts(field)
            .into_iter()
            .map(|text| Passage::loose(text.clone(), lexicon.analyse(&text)))
            .collect();
        candidates.add_field(field, passages, &lexicon, Some(&Listed));
    }
    for profile in &mut candidates.documents {
        let number = |name| profile.field(name).and_then(Value::as_f64).unwrap_or(f64::NAN);
        (profile.grade, profile.other_scores) = (number("grade"), vec![number("score")]);
    }
    Ok(candidates)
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

/// A document as a collection would give it: the title stands before the text.
fn document(value: &toml::Value) -> Result<Document> {
    let json = |value: &toml::Value| match value {
        toml::Value::Datetime(date) => Value::from(date.to_string()),
        other => serde_json::to_value(other).unwrap_or_default(),
    };
    let mut metadata: Record =
        value.as_table().into_iter().flatten().map(|(name, value)| (name.clone(), json(value))).collect();
    let parts = [metadata.get("title").cloned(), metadata.remove("text"), value.as_str().map(Value::from)];
    let mut words = Vec::new();
    for part in parts.iter().flatten() {
        for word in record::text(part).split_whitespace() {
            let (word, times) =
                word.split_once('^').and_then(|(word, times)| Some((word, times.parse().ok()?))).unwrap_or((word, 1));
            if words.len() + times.min(REPEAT_LIMIT) >= REPEAT_LIMIT {
                return Err(Error::new(format!(
                    "{} takes the example past the limit of {REPEAT_LIMIT} words",
                    quote(word)
                )));
            }
            words.extend(std::iter::repeat_n(word.to_owned(), times));
        }
    }
    Ok(Document { text: words.join(" "), metadata, ..Document::default() })
}

struct Listed;

impl Similarity for Listed {
    fn name(&self) -> String {
        "the examples' table".to_owned()
    }

    fn knows(&self, word: Word) -> bool {
        SIMILARITIES.iter().any(|(a, b, _)| [*a, *b].contains(&word.term))
    }

    fn table(&self, query: &[Word], words: &[Word]) -> Vec<f64> {
        let cell = |t: &str, u: &str| {
            SIMILARITIES.iter().find(|&&(a, b, _)| (a, b) == (t, u) || (b, a) == (t, u)).map_or(0.0, |entry| entry.2)
        };
        words.iter().flat_map(|word| query.iter().map(move |term| cell(term.term, word.term))).collect()
    }
}

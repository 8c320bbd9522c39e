//! JSON in three shapes: a record a line, an array of records, and objects nested by id.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::encoding::Encoding;
use super::python_json::with_nulls;
use super::source::{HEAD, Lines, not_text};
use crate::data::Record;
use crate::error::{Error, Result};
use crate::message::acts;

/// Receives each record with its line, or its number in an array.
pub type Sink<'a> = &'a mut dyn FnMut(u64, Record) -> Result<()>;

/// Receives each query, document and value of nested objects.
type Leaves<'a> = &'a mut dyn FnMut(&str, &str, &str) -> Result<()>;

/// Whether the text starts as JSON does.
pub fn starts(head: &str) -> bool {
    let mut marks = head.chars().filter(|c| !c.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('{'), Some('"' | '}' | '\'')) | (Some('['), Some('{' | ']' | '[')))
}

/// Whether the text is one object that holds an object under every key.
pub fn is_nested(head: &str) -> bool {
    let mut keys =
        serde_json::Deserializer::from_str(head.trim_start().get(1..).unwrap_or_default()).into_iter::<String>();
    let first_holds_object = keys.next().is_some_and(|key| key.is_ok()) && {
        let rest = &head.trim_start()[1 + keys.byte_offset()..];
        rest.trim_start_matches([':', ' ', '\t', '\r', '\n']).starts_with('{')
    };
    let first = serde_json::Deserializer::from_str(head).into_iter::<Record>().next();
    first_holds_object && !matches!(first, Some(Ok(record)) if !record.values().all(Value::is_object))
}

/// Reads a record a line, an array of records, or records spread over lines.
pub fn records(mut lines: Lines, sink: Sink) -> Result<()> {
    let path = lines.path().to_owned();
    let head = lines.head().trim_start();
    if head.starts_with('[') {
        let mut failure = None;
        let (reader, ends) = lines.into_reader();
        let mut json = serde_json::Deserializer::from_reader(with_nulls(reader));
        let sink: Sink = &mut |number, record| sink(number, record).inspect(|()| ends.mark());
        let read = de::Deserializer::deserialize_seq(&mut json, Array { sink, failure: &mut failure });
        return read.and_then(|()| json.end()).map_err(|error| match failure {
            Some((number, error)) => error.at(format_args!("{}, record {number}", path.display())),
            None => broken(&error).at_line(&path, error.line() as u64),
        });
    }
    let first = head.lines().next().unwrap_or_default().trim_end();
    if first.ends_with(['{', ','])
        && lines.head().len() - first.len() > 2
        && first.len() < HEAD / 2
        && !first.ends_with("},")
    {
        let (reader, ends) = lines.into_reader();
        for (number, record) in (1..).zip(serde_json::Deserializer::from_reader(with_nulls(reader)).into_iter()) {
            ends.mark();
            let record = record.map_err(|error| broken(&error).at_line(&path, error.line() as u64))?;
            sink(number, record).map_err(|error| error.at(format_args!("{}, record {number}", path.display())))?;
        }
        return Ok(());
    }
    while let Some((number, line)) = lines.next_line()? {
        if !line.trim().is_empty() {
            let record = serde_json::from_str(line).or_else(|_| serde_json::from_reader(with_nulls(line.as_bytes())));
            let record = record.map_err(|error| broken(&error));
            record.and_then(|record| sink(number, record)).map_err(|error| error.at_line(&path, number))?;
        }
    }
    Ok(())
}

/// Reads `{"query": {"document": number}}`, also as MTEB wraps it in a subset and a split.
pub fn nested(lines: Lines, sink: Leaves) -> Result<()> {
    let path = lines.path().to_owned();
    let (reader, ends) = lines.into_reader();
    let sink = &mut |query: &str, doc: &str, value: &str| sink(query, doc, value).inspect(|()| ends.mark());
    let mut state = Nested { keys: Vec::new(), wrapper: None, sink, failure: None };
    let mut json = serde_json::Deserializer::from_reader(with_nulls(reader));
    let read = (&mut state).deserialize(&mut json).and_then(|()| json.end());
    read.map_err(|error| state.failure.unwrap_or_else(|| broken(&error)).at_line(&path, error.line() as u64))
}

/// A value as one line of JSON in which no string can act: these marks, and the characters that move a
/// cursor or reorder a line, are written as escapes.
pub fn inert(value: &impl serde::Serialize, marks: &str) -> String {
    let (mut line, mut in_string, mut escaped) = (String::new(), false, false);
    for c in serde_json::to_string(value).unwrap_or_default().chars() {
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        if in_string && (marks.contains(c) || acts(c)) {
            line += &format!("\\u{:04x}", u32::from(c));
        } else {
            line.push(c);
        }
    }
    line
}

/// A JSON parser's complaint, without its line: the caller knows the line in the file.
pub fn broken(error: &serde_json::Error) -> Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&message[..], |(cause, _)| cause);
    match cause {
        "recursion limit exceeded" => {
            Error::input("JSON is nested beyond the limit of 127 levels").advise("Flatten it.")
        }
        "invalid unicode code point" => not_text(Encoding::default()),
        _ if error.is_io() => Error::input(cause.to_owned()),
        _ => Error::input(format!("broken JSON at column {}: {cause}", error.column()))
            .advise("Repair or rewrite the file. JSON has no single quotes, comments or trailing commas."),
    }
}

struct Array<'a> {
    sink: Sink<'a>,
    failure: &'a mut Option<(u64, Error)>,
}

impl<'de> Visitor<'de> for Array<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of records")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        let mut number = 0;
        while let Some(record) = array.next_element()? {
            number += 1;
            if let Err(error) = (self.sink)(number, record) {
                *self.failure = Some((number, error));
                return Err(de::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}

/// Streams the leaves of nested objects, so that a key given twice is seen twice.
struct Nested<'a> {
    keys: Vec<String>,
    wrapper: Option<Vec<String>>,
    sink: Leaves<'a>,
    failure: Option<Error>,
}

impl Nested<'_> {
    fn leaf(&mut self, value: &str) -> Result<()> {
        let [wrapper @ .., query, document] = &self.keys[..] else {
            return Err(Error::input("expected {\"query\": {\"document\": number}}"));
        };
        let first = self.wrapper.get_or_insert_with(|| wrapper.to_vec());
        if first != wrapper {
            let cause = format!("the file holds results for both `{}` and `{}`", first.join("/"), wrapper.join("/"));
            return Err(Error::input(cause).advise("Keep one subset and split in each file."));
        }
        (self.sink)(query, document, value)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Nested<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Nested<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("{\"query\": {\"document\": number}}")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            if key == "mteb_model_meta" {
                object.next_value::<IgnoredAny>()?;
                continue;
            }
            self.keys.push(key);
            object.next_value_seed(&mut *self)?;
            self.keys.pop();
        }
        Ok(())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        self.visit_str(&format!("{number:?}"))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.visit_f64(number as f64)
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.visit_str("null")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.leaf(text).map_err(|error| {
            self.failure = Some(error);
            E::custom("stopped")
        })
    }
}

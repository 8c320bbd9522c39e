//! Finds the field of a record that plays a role, under any of its usual names.

use std::borrow::Cow;

use serde_json::Value;

use crate::data::record::text;
use crate::data::{Record, same_name};
use crate::error::{Error, Result, quote};
use crate::message::Message;

/// What a field is for, and the names it goes by.
#[derive(Debug, Clone, Copy)]
pub struct Role<'a> {
    pub what: &'a str,
    /// Groups of names, best first. Two names in one group are equally likely.
    pub names: &'a [&'a [&'a str]],
    /// The option that names the field, if there is one.
    pub option: Option<&'static str>,
}

pub const QUERY: Role = Role {
    what: "query id",
    names: &[&["qid", "query_id"], &["topic_id", "question_id"], &["topic"], &["query"]],
    option: None,
};

// PyTerrier's `docid` is an internal number, so `docno` comes first.
pub const DOCUMENT: Role = Role {
    what: "document id",
    names: &[&["docno"], &["pid", "passage_id"], &["doc_id", "corpus_id", "document_id"], &["doc", "document"]],
    option: None,
};

pub const RANK: Role = Role { what: "rank", names: &[&["rank"], &["position"]], option: None };
pub const SCORE: Role = Role { what: "score", names: &[&["score"], &["similarity", "sim"]], option: None };
pub const GRADE: Role = Role {
    what: "grade",
    names: &[&["relevance", "rel", "label", "grade", "judgment", "judgement", "rating"]],
    option: None,
};

impl Role<'_> {
    /// Whether a column of this name can play the role.
    pub fn accepts(&self, name: &str) -> bool {
        self.names.iter().flat_map(|group| group.iter()).any(|known| same_name(known, name))
    }

    /// The name and value of the field that plays the role, if any does.
    pub fn find<'r>(&self, record: &'r Record) -> Result<Option<(&'r str, &'r Value)>> {
        for group in self.names {
            let mut found = record.iter().filter(|(name, _)| group.iter().any(|known| same_name(known, name)));
            let Some((name, value)) = found.next() else { continue };
            if let Some((other, _)) = found.find(|(_, other)| text(other) != text(value)) {
                let cause = format!("both {} and {} could be the {}", quote(name), quote(other), self.what);
                return Err(Error::input(cause).advise(self.advice("Rename or remove one of them.")));
            }
            return Ok(Some((name, value)));
        }
        Ok(None)
    }

    /// The field that plays the role, which must be there.
    pub fn require<'r>(&self, record: &'r Record) -> Result<(&'r str, &'r Value)> {
        self.find(record)?.ok_or_else(|| {
            let present: Vec<_> = record.keys().take(12).map(|name| quote(name)).collect();
            let usual = format!("Name that field `{}`.", self.names[0][0]);
            Error::input(format!("no {} among the fields {}", self.what, present.join(", ")))
                .advise(self.advice(&usual))
        })
    }

    /// The role's value as an identifier.
    pub fn id<'r>(&self, record: &'r Record) -> Result<Cow<'r, str>> {
        let (name, value) = self.require(record)?;
        let id = match value {
            Value::String(id) => Some(Cow::Borrowed(id.trim_ascii())),
            // pandas turns whole numbers into floats, exactly only below 2^53.
            Value::Number(number) if number.is_f64() => {
                number.as_f64().filter(|id| id.fract() == 0.0 && id.abs() < 9e15).map(|id| id.to_string().into())
            }
            Value::Number(number) => Some(number.to_string().into()),
            _ => None,
        };
        id.filter(|id| !id.is_empty()).ok_or_else(|| {
            Error::input(format!("the {} in {} is {}", self.what, quote(name), quote(&value.to_string())))
                .advise("An id is a whole number or a string that is not empty.")
        })
    }

    fn advice(&self, otherwise: &str) -> Message {
        match self.option {
            Some(option) => Message::from("Name the field with ").then(option).then("."),
            None => otherwise.to_owned().into(),
        }
    }
}

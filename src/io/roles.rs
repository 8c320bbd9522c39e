//! Finds the field of a record that plays a role: the one that the user named, or one of its usual names.

use std::borrow::Cow;

use serde_json::Value;

use crate::data::record::{self, text};
use crate::data::{Record, same_name};
use crate::error::{Error, Result, quote};
use crate::message::Message;

/// An error lists so many of a record's fields.
const LISTED: usize = 24;

/// What a field is for, and the names it goes by.
#[derive(Debug, Clone, Copy)]
pub struct Role<'a> {
    what: &'static str,
    /// Groups of names, best first. Two names in one group are equally likely.
    names: &'static [&'static [&'static str]],
    /// Names that a header may have in their place.
    alike: &'static [&'static [&'static str]],
    /// The option that names the field, if there is one.
    option: Option<&'static str>,
    /// Whether that option names several fields, and so replaces all that would be found.
    takes_several: bool,
    /// What the user gave for that: a name, a dotted path or a column's number.
    pub named: Option<&'a str>,
}

pub const QUERY: Role = Role::new(
    "query id",
    &[&["qid", "query_id"], &["topic_id", "question_id"], &["topic"], &["query"], &["query_text"]],
);

/// What shops call a document's id.
pub const PRODUCT_IDS: &[&str] = &["product_id", "item_id"];

// PyTerrier's `docid` is an internal number, so `docno` comes first.
pub const DOCUMENT: Role = Role::new(
    "document id",
    &[
        &["docno"],
        &["pid", "passage_id"],
        &["doc_id", "corpus_id", "document_id"],
        &["doc", "document"],
        PRODUCT_IDS,
        &["sku", "asin"],
    ],
);

pub const RANK: Role = Role::new("rank", &[&["rank"], &["position"]]);
pub const SCORE: Role = Role::new("score", &[&["score"], &["similarity", "sim"]]);
pub const GRADE: Role = Role::new(
    "grade",
    &[
        &["relevance", "rel", "label", "grade", "judgment", "judgement", "rating"],
        &["esci_label", "relevance_label", "relevance_grade"],
    ],
);

impl<'a> Role<'a> {
    pub const fn new(what: &'static str, names: &'static [&'static [&'static str]]) -> Self {
        Self { what, names, alike: &[], option: None, takes_several: false, named: None }
    }

    /// The role that this option names.
    pub const fn with_option(self, option: &'static str) -> Self {
        Self { option: Some(option), ..self }
    }

    /// For finding a header that has this role or the other.
    pub const fn or(self, other: Role) -> Self {
        Self { alike: other.names, ..self }
    }

    /// The role as the user named it, if they did.
    pub fn named<'n>(self, named: Option<&'n str>) -> Role<'n> {
        Role {
            what: self.what,
            names: self.names,
            alike: self.alike,
            option: self.option,
            takes_several: self.takes_several,
            named,
        }
    }

    /// Whether a column of this name can play the role.
    pub fn accepts(&self, name: &str) -> bool {
        match self.named {
            Some(named) => same_name(named, name),
            None => self.names.iter().chain(self.alike).copied().flatten().any(|known| same_name(known, name)),
        }
    }

    /// The place, among these columns, of the one that plays the role.
    pub fn among(&self, columns: &[String]) -> Option<usize> {
        let place = |group: &[&str]| columns.iter().position(|name| group.iter().any(|known| same_name(known, name)));
        self.named.map_or_else(|| self.names.iter().find_map(|group| place(group)), |named| place(&[named]))
    }

    /// The index of the column that the user gave by its number, in a file without a header.
    pub fn column(&self) -> Result<Option<usize>> {
        let index = |named: &str| {
            named.parse::<usize>().ok().and_then(|number| number.checked_sub(1)).ok_or_else(|| {
                Error::input(format!("found no header, so the {} cannot be the field {}", self.what, quote(named)))
                    .advise("Give the column's number, from 1, or add a header.")
            })
        };
        self.named.map(index).transpose()
    }

    /// The name and value of the field that plays the role, if any does. One that the user named must be there.
    pub fn find<'r>(&self, record: &'r Record) -> Result<Option<(&'r str, &'r Value)>>
    where
        'a: 'r,
    {
        if let Some(named) = self.named {
            let own = record.get_key_value(named).or_else(|| record.iter().find(|(name, _)| same_name(name, named)));
            let found = own.map(|(name, value)| (&name[..], value));
            let found = found.or_else(|| Some((named, record::at_path(record, named)?)));
            return found.map(Some).ok_or_else(|| self.missing(record));
        }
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
    pub fn require<'r>(&self, record: &'r Record) -> Result<(&'r str, &'r Value)>
    where
        'a: 'r,
    {
        self.find(record)?.ok_or_else(|| self.missing(record))
    }

    /// The error for a record in which no field plays the role.
    pub fn missing(&self, record: &Record) -> Error {
        let mut present = paths(record);
        if present.len() > LISTED {
            present.splice(LISTED.., ["…".to_owned()]);
        }
        let present = Vec::from_iter(present.iter().map(|path| quote(path))).join(", ");
        let what = self.named.map_or_else(|| self.what.to_owned(), quote);
        Error::input(format!("no {what} among the fields {present}"))
            .advise(self.advice(&format!("Name that field `{}`.", self.names[0][0])))
    }

    /// The role's value as an identifier.
    pub fn id<'r>(&self, record: &'r Record) -> Result<Cow<'r, str>>
    where
        'a: 'r,
    {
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
            let usual = "An id is a whole number or a string that is not empty.";
            Error::input(format!("the {} in {} is {}", self.what, quote(name), quote(&value.to_string())))
                .advise(if value.is_object() { self.advice(usual) } else { usual.into() })
        })
    }

    pub const fn of_several_fields(self) -> Self {
        Self { takes_several: true, ..self }
    }

    fn advice(&self, otherwise: &str) -> Message {
        match self.option {
            Some(option) if self.takes_several => {
                Message::from(format!("Name every field of the {}, its title too, with ", self.what))
                    .then(option)
                    .then(". Put commas between them.")
            }
            Some(option) => Message::from(format!("Name the field of the {} with ", self.what)).then(option).then("."),
            None => otherwise.to_owned().into(),
        }
    }
}

/// The dotted path of every field that is no object.
fn paths(record: &Record) -> Vec<String> {
    let of_field = |(name, value): (&String, &Value)| match value.as_object().filter(|inner| !inner.is_empty()) {
        Some(inner) => paths(inner).into_iter().map(|path| format!("{name}.{path}")).collect(),
        None => vec![name.clone()],
    };
    record.iter().flat_map(of_field).collect()
}

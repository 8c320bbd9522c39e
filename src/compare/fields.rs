//! What the ranked documents' fields are: texts, attributes with an order, and facets with values.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::identity::Documents;
use crate::collection::Summary;
use crate::data::column_type::{ColumnType, TypeEvidence};
use crate::data::record::{self, Owner};
use crate::data::{Document, Record, same_name};

/// Only this many fields are looked at, those that most documents have.
const FIELDS: usize = 64;
/// A longer text is prose, and no value of a facet.
const VALUE_BYTES: usize = 80;
/// A number with no more values than this is also a facet.
const FEW_VALUES: usize = 12;
/// A value is frequent if this share of the ranked documents has it, and it is among its field's first few.
const FREQUENT: f64 = 0.02;
const FREQUENT_PER_FIELD: usize = 10;

/// A text to match the query against.
pub struct TextField {
    pub name: String,
    /// It is the document's own text without its title, and not among the other fields.
    is_body: bool,
}

impl TextField {
    pub fn text<'d>(&self, document: &'d Document) -> std::borrow::Cow<'d, str> {
        match document.field(&self.name) {
            _ if self.is_body => document.body().into(),
            Some(Value::Array(parts)) => parts.iter().map(record::text).collect::<Vec<_>>().join(" ").into(),
            value => value.map(record::text).unwrap_or_default(),
        }
    }
}

/// A number, a date or a truth value.
pub struct Attribute {
    pub name: String,
    kind: ColumnType,
}

impl Attribute {
    pub fn value(&self, document: &Document) -> Option<f64> {
        self.kind.read(document.field(&self.name)?).filter(|value| !value.is_nan())
    }
}

/// A field whose values sort documents into classes.
pub struct Facet {
    pub name: String,
    /// The most frequent first.
    pub frequent: Vec<String>,
    /// How the documents write each value that several have.
    spellings: HashMap<String, String>,
}

impl Facet {
    /// A document's values, in lower case.
    pub fn values(&self, document: &Document) -> Vec<String> {
        let mut values: Vec<_> = self.written(document).iter().map(|value| value.to_lowercase()).collect();
        values.sort_unstable();
        values.dedup();
        values
    }

    /// One of those, as a document writes it.
    pub fn spelled<'v>(&'v self, value: &'v str) -> &'v str {
        self.spellings.get(value).map_or(value, String::as_str)
    }

    /// A table writes a list as `a|b`.
    fn written(&self, document: &Document) -> Vec<String> {
        let mut values: Vec<String> = match document.field(&self.name) {
            Some(Value::Array(items)) => items.iter().map(|item| record::text(item).trim().to_owned()).collect(),
            Some(value) => record::text(value).split('|').map(|part| part.trim().to_owned()).collect(),
            None => Vec::new(),
        };
        values.retain(|value| (1..=VALUE_BYTES).contains(&value.len()));
        values
    }
}

/// The fields of the ranked documents, by what can be asked of them.
#[derive(Default)]
pub struct Fields {
    pub texts: Vec<TextField>,
    pub attributes: Vec<Attribute>,
    pub facets: Vec<Facet>,
}

impl Fields {
    /// `ignored` is the parent's field, which only names a document.
    pub fn of(documents: &Documents, summary: &Summary, ignored: Option<&str>) -> Self {
        let mut fields = Self::default();
        for name in names(documents).into_iter().filter(|name| ignored.is_none_or(|ignored| !same_name(name, ignored)))
        {
            let values = || documents.values().filter_map(|document| document.field(&name));
            let is_text = |value: &Value| {
                value.is_string() || value.as_array().is_some_and(|items| items.iter().any(Value::is_string))
            };
            let kind = column_type(values());
            if kind.is_none() && !values().any(is_text) {
                continue;
            }
            let few = || values().map(record::text).collect::<HashSet<_>>().len() <= FEW_VALUES;
            if kind.is_none() || few() {
                fields.facets.extend(facet(&name, documents, kind.is_none()));
            }
            match kind {
                Some(kind) => fields.attributes.push(Attribute { name, kind }),
                None => fields.texts.push(TextField { name, is_body: false }),
            }
        }
        let body = summary.text_fields.last().map_or("text", String::as_str);
        let in_fields =
            |document: &Document| fields.texts.iter().map(|field| field.text(document).len() + 1).sum::<usize>();
        let has_own_text = documents.values().any(|document| document.text.len() > in_fields(document));
        let is_listed = fields.texts.iter().any(|field| same_name(&field.name, body));
        if !fields.texts.is_empty() && !is_listed && summary.text_fields.len() <= 1 && has_own_text {
            fields.texts.push(TextField { name: body.to_owned(), is_body: true });
        }
        fields
    }

    /// The documents' values of each attribute, and then 1 or 0 for each frequent value of each facet.
    pub fn values(&self, documents: &[&Document]) -> Vec<Vec<Option<f64>>> {
        let of_attribute = |attribute: &Attribute| documents.iter().map(|document| attribute.value(document)).collect();
        let mut columns: Vec<_> = self.attributes.iter().map(of_attribute).collect();
        for facet in self.facets.iter().filter(|facet| !facet.frequent.is_empty()) {
            let values: Vec<_> = documents.iter().map(|document| facet.values(document)).collect();
            let has = |value| values.iter().map(|own| Some(f64::from(own.contains(value)))).collect();
            columns.extend(facet.frequent.iter().map(has));
        }
        columns
    }
}

/// The commonest fields that hold no object, in order of name. Those inside others are `outer.inner`.
fn names(documents: &Documents) -> Vec<String> {
    fn count(record: &Record, prefix: &str, counts: &mut BTreeMap<String, usize>) {
        for (name, value) in record {
            match value {
                Value::Object(inner) => count(inner, &format!("{prefix}{name}."), counts),
                Value::Null => {}
                _ => *counts.entry(format!("{prefix}{name}")).or_default() += 1,
            }
        }
    }
    let mut counts = BTreeMap::new();
    documents.values().for_each(|document| count(&document.metadata, "", &mut counts));
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let mut names: Vec<_> = counts.into_iter().take(FIELDS).map(|(name, _)| name).collect();
    names.sort_unstable();
    names
}

fn column_type<'v>(values: impl Iterator<Item = &'v Value>) -> Option<ColumnType> {
    let (mut evidence, mut filled) = (TypeEvidence::default(), false);
    for value in values {
        if value.is_array() || ColumnType::ALL.iter().all(|kind| kind.read(value).is_none()) {
            return None;
        }
        filled |= *value != "";
        evidence.add("", value);
    }
    evidence.decide(Owner::Document, "").ok().filter(|_| filled)
}

/// `None` if no two documents share a value. A number's order is a signal already, so its values are none.
fn facet(name: &str, documents: &Documents, gives_signals: bool) -> Option<Facet> {
    let mut facet = Facet { name: name.to_owned(), frequent: Vec::new(), spellings: HashMap::default() };
    let mut counts = HashMap::<String, usize>::default();
    for value in documents.values().flat_map(|document| facet.values(document)) {
        *counts.entry(value).or_default() += 1;
    }
    for written in documents.values().flat_map(|document| facet.written(document)).collect::<HashSet<_>>() {
        let value = written.to_lowercase();
        if counts[&value] > 1 && facet.spellings.get(&value).is_none_or(|other| written < *other) {
            facet.spellings.insert(value, written);
        }
    }
    let mut counts: Vec<_> = counts.into_iter().filter(|(_, count)| *count > 1).collect();
    counts.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    let shared = !counts.is_empty();
    let least = (FREQUENT * documents.len() as f64).max(3.0);
    let frequent =
        counts.into_iter().filter(|(_, count)| gives_signals && *count as f64 >= least && *count < documents.len());
    facet.frequent = frequent.take(FREQUENT_PER_FIELD).map(|(value, _)| value).collect();
    shared.then_some(facet)
}

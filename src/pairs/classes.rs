//! Sorts queries into classes: by the look of their text, or by a field of the topics.

use std::collections::BTreeMap;

use crate::data::{QueryId, Topics, record, same_name};
use crate::error::{Error, Result};

/// A query of this many words is long.
const LONG: usize = 5;
const QUESTION_WORDS: [&str; 9] = ["what", "who", "where", "when", "why", "how", "which", "whose", "whom"];
/// The classes by length, which say less about a cause than the others.
pub const BY_LENGTH: [&str; 3] = ["one-word", "short", "long"];

/// A query, and whether it has a word that the collection lacks.
pub type Asked<'a> = (&'a QueryId, bool);

/// Queries that have something in common.
pub struct Class {
    pub name: String,
    /// `None` for an automatic class.
    pub field: Option<String>,
    /// In words that can follow "queries".
    pub meaning: String,
    /// Indices of queries.
    pub members: Vec<usize>,
}

fn words(text: &str) -> usize {
    let mut count = 0;
    crate::text::words(text, |_| count += 1);
    count
}

/// A name, a meaning, and a test of a query's text and whether it has an unknown word.
type Automatic = (&'static str, &'static str, fn(&str, bool) -> bool);

const AUTOMATIC: [Automatic; 10] = [
    ("hyphens", "with a hyphen", |text, _| text.split_whitespace().any(|word| word.trim_matches('-').contains('-'))),
    ("digits", "with a digit", |text, _| text.contains(char::is_numeric)),
    ("capitals", "with a capital letter", |text, _| text.contains(char::is_uppercase)),
    ("punctuation", "with punctuation", |text, _| text.contains(|c: char| c.is_ascii_punctuation() && c != '-')),
    ("non-ascii", "with a character outside ASCII", |text, _| !text.is_ascii()),
    ("unknown-words", "with a word that the collection lacks", |_, unknown| unknown),
    ("question", "that start with a question word", |text, _| {
        let first = text.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        QUESTION_WORDS.iter().any(|word| word.eq_ignore_ascii_case(first))
    }),
    (BY_LENGTH[0], "of one word", |text, _| words(text) == 1),
    (BY_LENGTH[1], "of two to four words", |text, _| (2..LONG).contains(&words(text))),
    (BY_LENGTH[2], "of five words or more", |text, _| words(text) >= LONG),
];

/// The classes that need no set-up, empty ones too.
pub fn automatic(queries: &[Asked], topics: &Topics) -> Vec<Class> {
    let class = |(name, meaning, holds): Automatic| Class {
        name: name.to_owned(),
        field: None,
        meaning: meaning.to_owned(),
        members: (0..queries.len())
            .filter(|&at| holds(topics.get(queries[at].0).unwrap_or_default(), queries[at].1))
            .collect(),
    };
    AUTOMATIC.map(class).into()
}

/// For each of the `asked` fields or, without any, for each that there is: a class for each value.
pub fn by_fields(queries: &[Asked], topics: &Topics, asked: &[String]) -> Vec<Vec<Class>> {
    let mut fields = BTreeMap::<&String, BTreeMap<String, Vec<usize>>>::new();
    for (at, own) in queries.iter().enumerate().filter_map(|(at, (query, _))| Some((at, topics.fields(query)?))) {
        let names: Vec<_> = if asked.is_empty() { own.keys().collect() } else { asked.iter().collect() };
        for name in names {
            let Some(value) = record::field(own, name) else { continue };
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for value in values.iter().map(record::text).filter(|value| !value.is_empty()) {
                let members = fields.entry(name).or_default().entry(value.into_owned()).or_default();
                if members.last() != Some(&at) {
                    members.push(at);
                }
            }
        }
    }
    let class = |field: &String, (name, members): (String, _)| Class {
        field: Some(field.clone()),
        meaning: format!("whose {field} is {name}"),
        name,
        members,
    };
    fields.into_iter().map(|(field, values)| values.into_iter().map(|value| class(field, value)).collect()).collect()
}

fn is_field(topics: &Topics, name: &str) -> bool {
    topics.with_fields().any(|(_, fields)| record::field(fields, name).is_some())
}

fn automatic_names<'a>() -> impl Iterator<Item = &'a str> {
    ["classes", "length"].into_iter().chain(AUTOMATIC.map(|class| class.0))
}

/// Fails unless each is a field of some topic, or names automatic classes.
pub fn check_names(topics: &Topics, asked: &[String]) -> Result<()> {
    let is_known = |name: &&String| is_field(topics, name) || automatic_names().any(|known| same_name(known, name));
    let Some(name) = asked.iter().find(|name| !is_known(name)) else { return Ok(()) };
    let fields: Vec<_> = topics.with_fields().take(1).flat_map(|(_, fields)| fields.keys()).collect();
    let error = Error::unknown("query field", name, fields.iter().map(|name| name.as_str()).chain(automatic_names()));
    let advice =
        "The topics have no fields but id and text. Try `length`, `question`, or `classes` for every automatic class.";
    Err(if fields.is_empty() { error.advise(advice) } else { error })
}

/// The classes that these names ask for. One automatic class comes with its opposite.
pub fn named(queries: &[Asked], topics: &Topics, asked: &[String]) -> Vec<Class> {
    let mut classes = Vec::new();
    for name in asked {
        if is_field(topics, name) {
            classes.extend(by_fields(queries, topics, std::slice::from_ref(name)).into_iter().flatten());
            continue;
        }
        for class in automatic(queries, topics) {
            if same_name(name, &class.name) {
                let others = Class {
                    name: format!("not {}", class.name),
                    field: None,
                    meaning: format!("other than those {}", class.meaning),
                    members: (0..queries.len()).filter(|at| class.members.binary_search(at).is_err()).collect(),
                };
                classes.extend([class, others]);
            } else if same_name(name, "classes") || same_name(name, "length") && BY_LENGTH.contains(&&class.name[..]) {
                classes.push(class);
            }
        }
    }
    classes.retain(|class| !class.members.is_empty());
    classes
}

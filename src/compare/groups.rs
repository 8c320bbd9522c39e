//! Classes of queries, and whether the change falls on one of them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::difference::{CHANGED, Difference};
use crate::data::{QueryId, Topics, record, same_name};
use crate::error::{Error, Result};
use crate::stats::significance::{Standard, Test};
use crate::stats::{mean, quantile};

/// A group's share of the changed queries must exceed its share of all queries by this much.
const STANDARD: Standard = Standard::with_least_effect(0.1);
/// A field of the topics groups them without being asked if it has no more values than this.
const FEW_VALUES: usize = 20;
/// A query of this many words is long.
const LONG: usize = 5;
const QUESTION_WORDS: [&str; 9] = ["what", "who", "where", "when", "why", "how", "which", "whose", "whom"];

/// A class that needs no set-up.
struct Class {
    name: &'static str,
    meaning: &'static str,
    holds: fn(&str, &Difference) -> bool,
}

const fn class(name: &'static str, meaning: &'static str, holds: fn(&str, &Difference) -> bool) -> Class {
    Class { name, meaning, holds }
}

fn words(text: &str) -> usize {
    let mut count = 0;
    crate::text::words(text, |_| count += 1);
    count
}

/// The classes by length, which say less about a cause than the others.
pub const BY_LENGTH: [&str; 3] = ["one-word", "short", "long"];

const CLASSES: [Class; 10] = [
    class("hyphens", "with a hyphen", |text, _| {
        text.split_whitespace().any(|word| word.trim_matches('-').contains('-'))
    }),
    class("digits", "with a digit", |text, _| text.contains(char::is_numeric)),
    class("capitals", "with a capital letter", |text, _| text.contains(char::is_uppercase)),
    class("punctuation", "with punctuation", |text, _| text.contains(|c: char| c.is_ascii_punctuation() && c != '-')),
    class("non-ascii", "with a character outside ASCII", |text, _| !text.is_ascii()),
    class("unknown-words", "with a word that the collection lacks", |_, difference| difference.unknown_words),
    class("question", "that start with a question word", |text, _| {
        let first = text.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        QUESTION_WORDS.iter().any(|word| word.eq_ignore_ascii_case(first))
    }),
    class(BY_LENGTH[0], "of one word", |text, _| words(text) == 1),
    class(BY_LENGTH[1], "of two to four words", |text, _| (2..LONG).contains(&words(text))),
    class(BY_LENGTH[2], "of five words or more", |text, _| words(text) >= LONG),
];

/// Queries that have something in common.
#[derive(Debug, Clone, Serialize)]
pub struct Group {
    /// An automatic class such as `hyphens`, or a value of the field.
    pub name: String,
    /// The field of the topics; `None` for an automatic class.
    pub field: Option<String>,
    /// What its queries have in common, in words that can follow "queries".
    pub meaning: String,
    /// How many it has.
    pub queries: usize,
    /// Their mean overlap, where a list that vanished or shrank counts as changed.
    pub overlap: f64,
    /// Those whose overlap is under 0.8.
    pub changed: usize,
    /// Of Fisher's exact test that it holds more than its share of the queries that changed most,
    /// corrected for all groups.
    pub p: Option<f64>,
    /// It changed more than the other queries.
    pub significant: bool,
    #[serde(skip)]
    pub(crate) members: Vec<QueryId>,
}

/// Fails unless some topic has each of these fields.
pub fn check_fields(topics: &Topics, asked: &[String]) -> Result<()> {
    let has = |name: &&String| topics.with_fields().any(|(_, fields)| record::field(fields, name).is_some());
    match asked.iter().find(|name| !has(name)) {
        None => Ok(()),
        Some(name) => {
            let known: Vec<_> = topics.with_fields().take(1).flat_map(|(_, fields)| fields.keys()).collect();
            let error = Error::unknown("query field", name, known.iter().map(|name| name.as_str()));
            Err(if known.is_empty() { error.advise("The topics have no fields but id and text.") } else { error })
        }
    }
}

/// The groups, those that stand out first. Without `asked` fields, any with a few values is used.
pub fn tested(differences: &[Difference], topics: &Topics, asked: &[String]) -> Vec<Group> {
    let mut groups = Vec::new();
    for class in &CLASSES {
        let members =
            differences.iter().filter(|each| (class.holds)(topics.get(&each.query).unwrap_or_default(), each));
        groups.push((class.name.to_owned(), None, class.meaning.to_owned(), members.collect::<Vec<_>>()));
    }
    groups.retain(|(.., members)| (1..differences.len()).contains(&members.len()));
    for (field, values) in by_fields(differences, topics, asked) {
        for (value, members) in values {
            groups.push((value.clone(), Some(field.clone()), format!("whose {field} is {value}"), members));
        }
    }

    // When most queries change, the question is which change most.
    let mut likenesses: Vec<_> = differences.iter().map(|each| each.likeness).collect();
    let quartile = quantile(&mut likenesses, 0.25).unwrap_or(CHANGED);
    let among_most = |each: &Difference| each.changed() && each.likeness <= quartile;
    let most = differences.iter().filter(|each| among_most(each)).count();
    let test = |members: &[&Difference]| {
        let test = |both| Test::of_overlap(both, most, members.len(), differences.len());
        // A group that could not stand out, however the change fell, needs no share of the correction.
        test(most.min(members.len())).filter(|best| best.p < STANDARD.alpha)?;
        test(members.iter().filter(|each| among_most(each)).count())
    };
    let tests: Vec<_> = groups.iter().map(|(.., members)| test(members)).collect();
    let mut tested = Vec::new();
    for ((name, field, meaning, members), decision) in groups.into_iter().zip(STANDARD.decide_all(&tests)) {
        tested.push(Group {
            name,
            field,
            meaning,
            queries: members.len(),
            overlap: mean(members.iter().map(|each| each.likeness)).unwrap_or(1.0),
            changed: members.iter().filter(|each| each.changed()).count(),
            p: decision.map(|decision| decision.p),
            significant: decision.is_some_and(|decision| decision.is_gain()),
            members: members.iter().map(|each| each.query.clone()).collect(),
        });
    }
    tested.sort_by(|a, b| b.significant.cmp(&a.significant).then(a.overlap.total_cmp(&b.overlap)));
    tested
}

type ByValue<'d> = BTreeMap<String, Vec<&'d Difference>>;

fn by_fields<'d>(differences: &'d [Difference], topics: &Topics, asked: &[String]) -> BTreeMap<String, ByValue<'d>> {
    let mut fields = BTreeMap::<String, ByValue>::new();
    for difference in differences {
        let Some(own) = topics.fields(&difference.query) else { continue };
        let names: Vec<_> = if asked.is_empty() { own.keys().collect() } else { asked.iter().collect() };
        for name in names {
            let Some(value) = record::field(own, name) else { continue };
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for value in values.iter().map(record::text).filter(|value| !value.is_empty()) {
                let members = fields.entry(name.clone()).or_default().entry(value.into_owned()).or_default();
                if members.last().is_none_or(|last| last.query != difference.query) {
                    members.push(difference);
                }
            }
        }
    }
    let is_few = |values: &ByValue| (2..=FEW_VALUES.min(differences.len() / 3)).contains(&values.len());
    fields.retain(|name, values| asked.iter().any(|asked| same_name(asked, name)) || is_few(values));
    fields
}

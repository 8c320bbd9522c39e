//! Reads topics.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::delimited::{self, Separator};
use super::encoding::Encoding;
use super::json;
use super::records::{Cells, Shape};
use super::roles::Role;
use super::source::{self, Lines, Source};
use super::table::Table;
use super::{markup, topic_markup};
use crate::data::{Record, Topics, record};
use crate::error::{Error, Result, quote};

const ID: Role =
    Role::new("query id", &[&["qid", "query_id"], &["id", "topic_id", "question_id"], &["number", "num", "topic"]])
        .with_option("--topic-id-field");
const TEXT: Role = Role::new(
    "query text",
    &[
        &["text", "query", "query_text"],
        &["title"],
        &["question"],
        &["raw_utterance", "utterance"],
        &["search_term", "keywords"],
    ],
)
.with_option("--topic-text-field");

/// A conversation's turns, and each one's number and text.
const TURNS: [&str; 2] = ["turn", "turns"];
const TURN: Role = Role::new("turn's number", &[&["number"], &["turn_id"], &["id"]]);

/// Where a file keeps its topics' ids and texts, if not under the usual names, and how it is encoded.
#[derive(Debug, Clone, Default)]
pub struct TopicFields {
    /// The field, the dotted path, the element or the column number of the id.
    pub id: Option<String>,
    /// The same for the text.
    pub text: Option<String>,
    /// The file's encoding.
    pub encoding: Encoding,
}

impl TopicFields {
    fn roles(&self) -> [Role<'_>; 2] {
        [ID.named(self.id.as_deref()), TEXT.named(self.text.as_deref())]
    }
}

impl Topics {
    /// Reads a file of topics, or a folder of them, in any form that the manual lists.
    pub fn read(path: &Path, fields: &TopicFields) -> Result<Self> {
        let mut topics = Self::default();
        topics.add(path, fields)?;
        Ok(topics)
    }

    /// Adds the topics of another file or folder.
    pub fn add(&mut self, path: &Path, fields: &TopicFields) -> Result<()> {
        source::files(path)?.iter().try_for_each(|file| self.parse(Source::open(file, fields.encoding)?, file, fields))
    }

    /// Reads topics from a table with the columns that a file may have.
    pub fn of_table(table: &dyn Table, fields: &TopicFields) -> Result<Self> {
        let mut topics = Self::default();
        table.each("the topics", |row| topics.record(&table.record(row), fields.roles()))?;
        Ok(topics)
    }

    pub(crate) fn parse(&mut self, source: Source, path: &Path, fields: &TopicFields) -> Result<()> {
        let roles @ [_, text] = fields.roles();
        match Shape::of(source, path, Cells::Texts, &roles) {
            Shape::Records(records) => records.read(&mut |_, record| self.record(&record, roles))?,
            Shape::Nested(lines) => {
                let topics: BTreeMap<String, Record> = serde_json::from_reader(lines.into_reader().0)
                    .map_err(|error| json::broken(&error).at_line(path, error.line() as u64))?;
                let mut add = |(id, record): (&String, &Record)| {
                    let (name, value) = text.require(record)?;
                    self.insert_with_fields(id, value, record, &[name])
                };
                topics.iter().try_for_each(&mut add).map_err(|error| error.in_file(path))?;
            }
            Shape::Bare(lines) => {
                match topic_markup::ELEMENTS.into_iter().find(|name| markup::starts(lines.head(), &[name])) {
                    Some(name) => {
                        markup::elements(lines, name, &mut |_, element| topic_markup::add(self, element, fields))?
                    }
                    None => self.columns(lines, roles)?,
                }
            }
        }
        if self.iter().len() == 0 {
            return Err(Error::input("the file holds no topics")
                .advise("Check that it is the right file.")
                .in_file(path));
        }
        Ok(())
    }

    fn record(&mut self, record: &Record, [id, text]: [Role; 2]) -> Result<()> {
        let lacks = |role: Role| !matches!(role.find(record), Ok(Some(_)));
        // `{"1": "first query", "2": ...}`, as BEIR's loader holds them.
        let is_id = |name: &String| name.contains(|c: char| c.is_ascii_digit());
        if id.named.is_none() && lacks(id) && record.keys().all(is_id) && record.values().all(Value::is_string) {
            return record.iter().try_for_each(|(id, text)| self.insert(id, &record::text(text)));
        }
        // A text that is named and stands beside the turns is that of the whole conversation.
        if let Some(turns) = TURNS.iter().find_map(|name| records_in(record.get(*name)?))
            && (text.named.is_none() || lacks(text))
        {
            let conversation = id.id(record)?;
            return turns
                .iter()
                .try_for_each(|turn| self.topic(&format!("{conversation}_{}", TURN.id(turn)?), turn, [TURN, text]));
        }
        // `{"queries": [...]}`
        if lacks(text)
            && let [list] = &Vec::from_iter(record.values().filter_map(records_in))[..]
        {
            return list.iter().try_for_each(|inner| self.record(inner, [id, text]));
        }
        text.require(record)?;
        self.topic(&id.id(record)?, record, [id, text])
    }

    fn topic(&mut self, own_id: &str, record: &Record, [id, text]: [Role; 2]) -> Result<()> {
        match text.require(record)? {
            (name, Value::Null | Value::Array(_) | Value::Object(_)) => {
                Err(Error::input(format!("the field {} holds no text", quote(name)))
                    .advise("Give the query a text, or remove it."))
            }
            (name, value) => self.insert_with_fields(own_id, value, record, &[name, id.require(record)?.0]),
        }
    }

    /// Adds a topic with the fields of its record that are not `used` for its id and text.
    fn insert_with_fields(&mut self, id: &str, text: &Value, record: &Record, used: &[&str]) -> Result<()> {
        self.insert(id, &record::text(text))?;
        for (name, value) in record.iter().filter(|(name, _)| !used.contains(&&name[..])) {
            self.set_field(id, name, value.clone())?;
        }
        Ok(())
    }

    fn columns(&mut self, mut lines: Lines, roles: [Role; 2]) -> Result<()> {
        let (separator, joint) = separator(lines.head()).map_err(|error| error.in_file(lines.path()))?;
        // `ir_datasets export` writes the description and the narrative after the title.
        let wide =
            joint == "\t" && lines.head().lines().all(|line| line.trim().is_empty() || line.matches('\t').count() > 1);
        let [id, text] = roles.map(|role| role.column().map_err(|error| error.in_file(lines.path())));
        let (id, text) = (id?, text?);
        delimited::refuse_title(&lines, separator, id.unwrap_or(0))?;
        delimited::rows(&mut lines, separator, 0, &mut |_, cells| {
            let text = match text.or(wide.then_some(1)) {
                Some(column) => cells.get(column).map(|&text| text.to_owned()),
                None => (cells.len() > 1).then(|| cells[1..].join(joint)),
            };
            match (cells.get(id.unwrap_or(0)).map(|id| id.trim()), text) {
                (Some(id), Some(text)) if !id.is_empty() => self.insert(id, &text),
                _ => Err(Error::input(format!("{} is not an id and a text", quote(&cells.join(joint))))
                    .advise("Topics have lines like `id<TAB>text`, or a header with qid and query.")),
            }
        })
    }
}

/// The objects in a list that has nothing else.
fn records_in(list: &Value) -> Option<Vec<&Record>> {
    list.as_array().filter(|list| !list.is_empty())?.iter().map(Value::as_object).collect()
}

/// What stands between the id and the text in topics without a header, and how it is written.
fn separator(head: &str) -> Result<(Separator, &'static str)> {
    let lines: Vec<_> =
        head.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric)).take(100).collect();
    let first = lines.first().copied().unwrap_or_default();
    if first.contains('\t') || lines.iter().filter(|line| line.contains('\t')).count() * 2 > lines.len() {
        return Ok((Separator::tabs(first), "\t"));
    }
    let marks = [',', ';', '|', ' '];
    let first_words: Vec<_> = lines.iter().map(|line| line.split(marks).next().unwrap_or_default()).collect();
    // `1:cedar canoe` has the id 1, but in `web:1 cedar canoe` the colon is a part of the id.
    let numbered = |word: &&str| word.split_once(':').is_some_and(|(id, _)| id.ends_with(|c: char| c.is_ascii_digit()));
    let has_text = |word: &&str| word.split_once(':').is_some_and(|(_, rest)| rest.parse::<u64>().is_err());
    let by_colon = first_words.iter().all(numbered) && first_words.iter().any(has_text);
    let prioritised = |word: &&str| {
        word.split(':').count() > 2 && word.split(':').nth(1).is_some_and(|cell| cell.parse::<u8>().is_ok())
    };
    if by_colon && !first_words.iter().all(prioritised) {
        return Ok((Separator::Plain(b':'), ":"));
    }
    let is_id = |word: &&str| word.contains(|c: char| c.is_ascii_digit()) && word.ends_with(char::is_alphanumeric);
    if by_colon || first_words.iter().map(|word| word.trim_matches('"')).filter(is_id).count() * 2 < lines.len() {
        return Err(Error::input(format!("there is no telling where the id ends in lines such as {}", quote(first)))
            .advise("Write each topic as `id<TAB>text`, or add a header with qid and query."));
    }
    Ok(match first.find(marks).map(|at| first.as_bytes()[at]) {
        Some(b',') => (Separator::Quoted(b','), ","),
        Some(b';') => (Separator::Quoted(b';'), ";"),
        Some(b'|') => (Separator::Plain(b'|'), "|"),
        _ => (Separator::Blanks, " "),
    })
}

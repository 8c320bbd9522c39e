//! Reads topics.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::delimited::{self, Separator};
use super::json;
use super::markup::{self, Piece};
use super::records::{Cells, Shape};
use super::roles::Role;
use super::source::{self, Lines, Source};
use super::table::Table;
use crate::data::{Record, Topics, record};
use crate::error::{Error, Result, quote};

const ID: Role = Role {
    what: "query id",
    names: &[&["qid", "query_id"], &["id", "topic_id", "question_id"], &["number", "num", "topic"]],
    option: Some("--topic-id-field"),
};
const TEXT: Role = Role {
    what: "query text",
    names: &[&["text", "query", "query_text"], &["title"], &["question"]],
    option: Some("--topic-text-field"),
};

/// Where a file keeps its topics' ids and texts, if not under the usual names.
#[derive(Debug, Clone, Default)]
pub struct TopicFields {
    /// The field, or the column number, of the id.
    pub id: Option<String>,
    /// The field, the element or the column number of the text.
    pub text: Option<String>,
}

impl TopicFields {
    /// Calls `work` with the roles of the id and the text.
    fn with_roles<T>(&self, work: impl FnOnce(Role, Role) -> T) -> T {
        let (id_name, text_name) = ([self.id.as_deref().unwrap_or("")], [self.text.as_deref().unwrap_or("")]);
        let (id_names, text_names) = ([&id_name[..]], [&text_name[..]]);
        let id = if self.id.is_some() { Role { names: &id_names, ..ID } } else { ID };
        work(id, if self.text.is_some() { Role { names: &text_names, ..TEXT } } else { TEXT })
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
        source::files(path)?.iter().try_for_each(|file| self.parse(Source::open(file)?, file, fields))
    }

    /// Reads topics from a table with the columns that a file may have.
    pub fn of_table(table: &dyn Table, fields: &TopicFields) -> Result<Self> {
        let mut topics = Self::default();
        fields.with_roles(|id, text| table.each("the topics", |row| topics.record(&table.record(row), id, text)))?;
        Ok(topics)
    }

    pub(crate) fn parse(&mut self, source: Source, path: &Path, fields: &TopicFields) -> Result<()> {
        fields.with_roles(|id, text| self.parse_as(source, path, fields, id, text))
    }

    fn parse_as(&mut self, source: Source, path: &Path, fields: &TopicFields, id: Role, text: Role) -> Result<()> {
        let is_header = |cells: &[&str]| {
            [id, text].iter().all(|role| cells.iter().any(|cell| role.accepts(cell) && cell.parse::<u32>().is_err()))
        };
        match Shape::of(source, path, Cells::Texts, &is_header) {
            Shape::Records(records) => records.read(&mut |_, record| self.record(&record, id, text))?,
            Shape::Nested(lines) => {
                let topics: BTreeMap<String, Record> = serde_json::from_reader(lines.into_reader().0)
                    .map_err(|error| json::broken(&error).at_line(path, error.line() as u64))?;
                let mut add = |(id, record): (&String, &Record)| {
                    let (name, value) = text.require(record)?;
                    self.insert_with_fields(id, value, record, &[name])
                };
                topics.iter().try_for_each(&mut add).map_err(|error| error.in_file(path))?;
            }
            Shape::Bare(lines) => match ["top", "topic"].into_iter().find(|name| markup::starts(lines.head(), &[name]))
            {
                Some(name) => markup::elements(lines, name, &mut |_, element| self.element(element, fields))?,
                None => self.columns(lines, fields)?,
            },
        }
        if self.iter().len() == 0 {
            return Err(Error::input("the file holds no topics")
                .advise("Check that it is the right file.")
                .in_file(path));
        }
        Ok(())
    }

    fn record(&mut self, record: &Record, id: Role, text: Role) -> Result<()> {
        // `{"1": "first query", "2": ...}`, as BEIR's loader holds them.
        let is_id = |name: &String| name.contains(|c: char| c.is_ascii_digit());
        if id.find(record)?.is_none() && record.keys().all(is_id) && record.values().all(Value::is_string) {
            return record.iter().try_for_each(|(id, text)| self.insert(id, &record::text(text)));
        }
        match text.require(record)? {
            (name, Value::Null | Value::Array(_) | Value::Object(_)) => {
                Err(Error::input(format!("the field {} holds no text", quote(name)))
                    .advise("Give the query a text, or remove it."))
            }
            (name, value) => self.insert_with_fields(&id.id(record)?, value, record, &[name, id.require(record)?.0]),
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

    fn columns(&mut self, mut lines: Lines, fields: &TopicFields) -> Result<()> {
        let (separator, joint) = separator(lines.head()).map_err(|error| error.in_file(lines.path()))?;
        // `ir_datasets export` writes the description and the narrative after the title.
        let wide =
            joint == "\t" && lines.head().lines().all(|line| line.trim().is_empty() || line.matches('\t').count() > 1);
        let (id, text) = (column(fields.id.as_deref())?, column(fields.text.as_deref())?);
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

    fn element(&mut self, element: &str, fields: &TopicFields) -> Result<()> {
        let mut parts: Vec<(String, String)> = Vec::new();
        let mut open = false;
        for piece in markup::pieces(element) {
            match piece {
                Piece::Open { name, attributes } => {
                    let number = markup::attribute(attributes, "number").filter(|_| parts.is_empty());
                    parts.extend(number.map(|number| ("num".to_owned(), number.to_owned())));
                    parts.push((name, String::new()));
                    open = true;
                }
                Piece::Close { .. } => open = false,
                _ => {
                    if open && let Some((_, text)) = parts.last_mut() {
                        piece.append_to(text);
                    }
                }
            }
        }
        let part = |names: &[&str]| {
            let found = names.iter().find_map(|name| parts.iter().find(|part| part.0.eq_ignore_ascii_case(name)));
            let (_, text) = found.ok_or_else(|| {
                Error::input(format!("this topic has no <{}>", names[0]))
                    .advise("Name the element with --topic-text-field.")
            })?;
            let labels = ["Number:", "Topic:", "Description:", "Narrative:"];
            Ok::<_, Error>(labels.iter().find_map(|label| text.trim().strip_prefix(label)).unwrap_or(text).trim())
        };
        let written = part(&[fields.id.as_deref().unwrap_or("num"), "number"])?;
        let text = fields.text.as_deref().map_or_else(|| part(&["title", "query"]), |name| part(&[name]))?;
        let id = written.parse::<u64>().map_or_else(|_| written.to_owned(), |number| number.to_string());
        if id != written {
            self.add_alias(written, &id);
        }
        self.insert(&id, text)
    }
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

/// The index of a column that an option gave by number, from 1.
pub(super) fn column(field: Option<&str>) -> Result<Option<usize>> {
    let index = |field: &str| {
        field.parse::<usize>().ok().and_then(|number| number.checked_sub(1)).ok_or_else(|| {
            Error::input(format!("no header names a field {}", quote(field)))
                .advise("In a file without a header, give the column's number, from 1.")
        })
    };
    field.map(index).transpose()
}

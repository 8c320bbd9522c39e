//! Documents, read one at a time.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::delimited::{self, Separator};
use super::markup::{self, Piece};
use super::records::{Cells, Records, Shape};
use super::roles::{PRODUCT_IDS, Role};
use super::source::{Lines, Source};
use super::table::Table;
use crate::data::ids::{self, ID_LIMIT};
use crate::data::{DocId, Document, Record, record};
use crate::error::{Error, Result, quote};

const ID: Role = Role::new(
    "document id",
    &[&["docno"], &["pid", "passage_id"], &["id", "doc_id", "corpus_id", "document_id"], PRODUCT_IDS, &["sku", "asin"]],
)
.with_option("--id-field");
const TEXTS: [&[&str]; 3] = [&["text", "contents", "body"], &["content", "passage", "segment"], &["abstract"]];
const DESCRIPTIONS: &[&str] = &["product_description", "description"];
/// A header has one or the other.
const TEXT_OR_DESCRIPTION: Role = Role::new("text", &[TEXTS[0], TEXTS[1], TEXTS[2], DESCRIPTIONS]);
const TEXT: Role = Role::new("text", &TEXTS).with_option("--text-field").of_several_fields();
const TITLE: Role = Role::new("title", &[&["title"]]).with_option("--text-field");

/// A product has no text, but these.
const NAME: Role = Role::new("name", &[&["product_title", "product_name"], &["title"], &["name"]]);
const DESCRIPTION: Role = Role::new("description", &[DESCRIPTIONS]);
const BULLETS: Role = Role::new("bullet points", &[&["product_bullet_point"]]);

/// Where a file keeps its documents' ids and texts, if not under the usual names.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DocumentFields {
    /// The field, the dotted path, the element or the column number of the id.
    pub id: Option<String>,
    /// The same for the fields whose texts are joined.
    pub text: Vec<String>,
}

type Sink<'a> = &'a mut dyn FnMut(u64, Document) -> Result<()>;

/// Calls `sink` with each document of a file and its line. One whose text is null has no text,
/// which is not an empty text, and is left out.
pub fn read(source: Source, path: &Path, fields: &DocumentFields, sink: Sink) -> Result<()> {
    let sink: Sink = &mut |line, document| match document.id.len() {
        1..=ID_LIMIT => sink(line, document),
        _ => Err(Error::input("the id is empty or over the limit of 4,096 bytes")
            .advise("Name the id's field with --id-field.")),
    };
    let id = ID.named(fields.id.as_deref());
    let text = TEXT_OR_DESCRIPTION.named(fields.text.first().map(String::as_str));
    let mut named = |records: Records| {
        records.read(&mut |line, record| {
            from_record(record, id, &fields.text)?.map_or(Ok(()), |document| sink(line, document))
        })
    };
    match Shape::of(source, path, Cells::Texts, &[id, text]) {
        Shape::Records(records) => named(records),
        Shape::Nested(lines) => named(Records::Json(lines)),
        Shape::Bare(lines) if markup::starts(lines.head(), &["doc"]) => {
            markup::elements(lines, "doc", &mut |line, element| sink(line, from_element(element, fields)?))
        }
        Shape::Bare(lines) => columns(lines, fields, sink),
    }
}

/// Whether a field of this name is a document's text, unless the user says otherwise.
pub fn is_text(name: &str) -> bool {
    TEXT.accepts(name)
}

/// The document in a record; `None` if its text is null.
pub fn of_record(record: Record, fields: &DocumentFields) -> Result<Option<Document>> {
    from_record(record, ID.named(fields.id.as_deref()), &fields.text)
}

/// Calls `sink` with each document of a table and its row.
pub fn of_table(table: &dyn Table, what: &str, fields: &DocumentFields, sink: Sink) -> Result<()> {
    table.each(what, |row| {
        let Some(document) = of_record(table.record(row), fields)? else { return Ok(()) };
        ids::check(&[&document.id])?;
        sink(row as u64, document)
    })
}

fn from_record(mut record: Record, id: Role, text_fields: &[String]) -> Result<Option<Document>> {
    let (id_name, id) = (id.require(&record)?.0.to_owned(), DocId::from(&*id.id(&record)?));
    let mut parts = Vec::new();
    for name in text_fields {
        parts.push(TEXT.named(Some(name)).require(&record)?);
    }
    if text_fields.is_empty() {
        match TEXT.find(&record)? {
            Some(text) => {
                parts.extend(TITLE.find(&record)?.filter(|(_, title)| !title.is_null() && *title != ""));
                parts.push(text);
            }
            None => {
                let description = DESCRIPTION.find(&record)?.ok_or_else(|| TEXT.missing(&record))?;
                parts.extend([NAME.find(&record)?, BULLETS.find(&record)?, Some(description)].into_iter().flatten());
            }
        }
    }
    if parts.iter().all(|(_, value)| value.is_null()) {
        return Ok(None);
    }
    let mut text = String::new();
    for (name, value) in &parts {
        append(&mut text, value).map_err(|()| {
            Error::input(format!("the field {} holds an object, not text", quote(name)))
                .advise(format!("Name the text's field with --text-field, as a dotted path such as {name}.text."))
        })?;
    }
    // One of several named fields stays a field, so that it can be told from the others.
    let main = parts.last().filter(|_| text_fields.len() <= 1).map(|(name, _)| (*name).to_owned());
    record.retain(|name, _| *name != id_name && Some(name) != main.as_ref());
    Ok(Some(Document { id, text, metadata: record }))
}

/// The name of a hit's id field, and its id. `field` names it, but a hit that lacks that one may have a usual one.
pub fn id_of(hit: &Record, field: Option<&str>) -> Result<(String, DocId)> {
    let named = ID.named(field);
    let role = if named.find(hit).is_ok() || ID.find(hit)?.is_none() { named } else { ID };
    Ok((role.require(hit)?.0.to_owned(), DocId::from(&*role.id(hit)?)))
}

/// The document that a search's hit shows. An engine leaves out an empty field, so any may be missing.
/// Without a usual text field, its text is all of its fields that hold words.
pub fn from_hit(mut hit: Record, fields: &DocumentFields) -> Result<Document> {
    let (name, id) = id_of(&hit, fields.id.as_deref())?;
    hit.retain(|key, _| *key != name && !key.starts_with('_'));
    if fields.text.is_empty() && TEXT.find(&hit)?.is_some_and(|(_, text)| text.is_string()) {
        hit.retain(|key, _| !record::same_name(key, "id"));
        hit.insert("id".to_owned(), (*id).into());
        let document = of_record(hit, &DocumentFields { id: Some("id".to_owned()), text: Vec::new() })?;
        return Ok(document.unwrap_or_else(|| Document::new(&id, "")));
    }
    let has_words = |value: &&Value| {
        let values = value.as_array().map_or(std::slice::from_ref(*value), Vec::as_slice);
        values.iter().filter_map(Value::as_str).any(|text| text.contains(char::is_alphabetic) && !text.contains("://"))
    };
    let parts: Vec<_> = match &fields.text[..] {
        [] => hit.values().filter(has_words).collect(),
        named => named.iter().filter_map(|name| record::field(&hit, name)).collect(),
    };
    let mut text = String::new();
    for part in parts {
        append(&mut text, part).map_err(|()| {
            Error::input("a text field holds an object, not text").advise("Name the text's fields with --text-field.")
        })?;
    }
    Ok(Document { id, text, metadata: hit })
}

fn append(text: &mut String, value: &Value) -> Result<(), ()> {
    match value {
        Value::Null => Ok(()),
        Value::Object(_) => Err(()),
        Value::Array(parts) => parts.iter().try_for_each(|part| append(text, part)),
        _ => {
            join(text, &record::text(value));
            Ok(())
        }
    }
}

fn join(text: &mut String, part: &str) {
    if !text.is_empty() && !part.is_empty() {
        text.push(' ');
    }
    text.push_str(part);
}

fn columns(mut lines: Lines, fields: &DocumentFields, sink: Sink) -> Result<()> {
    let path = lines.path().to_owned();
    let numbered = |role: Role| role.column().map_err(|error| error.in_file(&path));
    let id = numbered(ID.named(fields.id.as_deref()))?.unwrap_or(0);
    let chosen: Vec<_> =
        fields.text.iter().filter_map(|field| numbered(TEXT.named(Some(field))).transpose()).collect::<Result<_>>()?;
    let filled = || lines.head().lines().filter(|line| !line.trim().is_empty());
    // A tab inside one text adds a column to that line alone.
    let width = filled().take(5).map(|line| line.trim_end().split('\t').count()).min().unwrap_or(0).max(2);
    let second = filled().next().and_then(|line| line.split('\t').nth(1)).unwrap_or_default();
    let ms_marco = second.starts_with("http") && filled().next().is_some_and(|line| line.split('\t').count() == 4);
    let separator = Separator::tabs(lines.head());
    delimited::refuse_title(&lines, separator, id)?;
    delimited::rows(&mut lines, separator, 0, &mut |line, cells| {
        let mut document = Document { id: cells.get(id).map_or("", |id| id.trim()).into(), ..Document::default() };
        match *cells {
            _ if !chosen.is_empty() && chosen.iter().all(|&column| column < cells.len()) => {
                for &column in &chosen {
                    join(&mut document.text, cells[column]);
                }
            }
            [_, url, title, _, ..] if ms_marco => {
                for part in &cells[2..] {
                    join(&mut document.text, part);
                }
                document.metadata.extend([("url".to_owned(), url.into()), ("title".to_owned(), title.into())]);
            }
            [_, _, ..] if width == 2 && !ms_marco && chosen.is_empty() => document.text = cells[1..].join("\t"),
            _ if cells.len() >= width && width > 2 => {
                return Err(Error::input(format!(
                    "there are {} columns and no header to say which hold the text",
                    cells.len()
                ))
                .advise("Give their numbers, title first, as in --text-field=3,2."));
            }
            _ => {
                return Err(Error::input(format!("{} is not a document", quote(&cells.join("\t")))).advise(
                    "Documents are JSON Lines, `id<TAB>text`, TREC <DOC>s, Parquet, or CSV with a header. \
                     Name unusual fields with --id-field and --text-field.",
                ));
            }
        }
        sink(line, document)
    })
}

fn from_element(element: &str, fields: &DocumentFields) -> Result<Document> {
    let children = children(element);
    let gather = |wanted: &dyn Fn(&str) -> bool| {
        let found: Vec<_> = children.iter().filter(|(name, _)| wanted(name)).map(|(_, text)| &text[..]).collect();
        (!found.is_empty()).then(|| record::collapse(&found.join(" ")))
    };
    let id_name = fields.id.as_deref().unwrap_or("docno");
    let id = gather(&|name| name.eq_ignore_ascii_case(id_name)).ok_or_else(|| {
        Error::input(format!("this document has no <{id_name}>")).advise("Name the id's element with --id-field.")
    })?;
    let is_title = |name: &str| ["title", "headline", "head", "hl", "ti", "ttl"].contains(&name);
    let is_body = |name: &str| ["text", "leadpara", "lp", "dd_body"].contains(&name);
    let title = gather(&is_title);
    let mut text = String::new();
    if !fields.text.is_empty() {
        let parts = fields.text.iter().filter_map(|field| gather(&|name| name.eq_ignore_ascii_case(field)));
        for part in parts {
            join(&mut text, &part);
        }
    } else if let Some(body) = gather(&is_body) {
        for title in title.iter().filter(|title| !opens_with(&body, title)) {
            join(&mut text, title);
        }
        join(&mut text, &body);
    } else {
        text = gather(&|name| name != id_name && !["docno", "docid", "docoldno", "dochdr"].contains(&name))
            .unwrap_or_default();
    }
    let other = children
        .iter()
        .filter(|(name, text)| !name.is_empty() && name != id_name && !is_body(name) && text.len() < 1000);
    let mut metadata: Record = other.map(|(name, text)| (name.clone(), record::collapse(text).into())).collect();
    metadata.extend(title.map(|title| ("title".to_owned(), title.into())));
    Ok(Document { id: id.as_str().into(), text, metadata })
}

/// Whether the text repeats the title as its first words, give or take a typing slip.
fn opens_with(text: &str, title: &str) -> bool {
    let title = &title[..title.floor_char_boundary(200)];
    strsim::normalized_levenshtein(&text[..text.floor_char_boundary(title.len())], title) > 0.9
}

/// The name and text of each element inside a `<DOC>`; loose text has no name. An element that
/// wraps others, such as `<BODY>`, gives way to the title and text elements inside it.
fn children(element: &str) -> Vec<(String, String)> {
    let mut children = vec![(String::new(), String::new())];
    let mut hidden = false;
    for piece in markup::pieces(element).skip(1) {
        let Some((current, text)) = children.last_mut() else { break };
        let known = |name: &str| ["docno", "text", "title", "headline", "ti"].contains(&name);
        match &piece {
            Piece::Open { name, .. } if name == "script" || name == "style" => hidden = true,
            Piece::Close { name } if name == "script" || name == "style" => hidden = false,
            Piece::Open { name, .. } if current.is_empty() || known(name) && !known(current) => {
                children.push((name.clone(), String::new()))
            }
            Piece::Close { name } if name == current => children.push((String::new(), String::new())),
            _ if hidden => {}
            _ => piece.append_to(text),
        }
    }
    children
}

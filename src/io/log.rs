//! A log of searches: each query's text with its hits, which may hold their own fields.

use std::io::Write;

use serde_json::Value;

use super::documents::{self, DocumentFields};
use super::json;
use super::roles::{Role, SCORE};
use super::run::RunOptions;
use super::source::Lines;
use crate::data::{Hits, Log, QueryId, Record, Run, ids, record};
use crate::error::{Error, Result, quote};

/// The key that holds the version, in a log that exir wrote.
const VERSION_KEY: &str = "exir_log";
const VERSION: u64 = 1;

/// rank_llm calls the hits candidates.
const HITS: [&str; 2] = ["hits", "candidates"];
const QUERY_ID: Role = Role::new("query id", &[&["qid", "query_id"]]);
const QUERY_TEXT: Role = Role::new("query text", &[&["query"], &["text"]]);
/// Engines wrap a hit's own fields in one of these.
const WRAPPERS: [&str; 5] = ["_source", "doc", "document", "fields", "payload"];

/// One line of a log.
#[derive(Debug, Clone, Default)]
pub struct Search {
    /// The query's id; without one, its text names it.
    pub id: Option<String>,
    /// The query's text.
    pub query: String,
    /// Any other fields of the query.
    pub fields: Record,
    /// Best first. Each has an id, and may have a score and the document's fields.
    pub hits: Vec<Record>,
}

/// Whether a file that starts so is a log.
pub fn starts(head: &str) -> bool {
    let holds_list = |key: &&str| {
        let starts_list =
            |rest: &str| rest.trim_start().strip_prefix(':').is_some_and(|rest| rest.trim_start().starts_with('['));
        head.split(&format!("\"{key}\"")).skip(1).any(starts_list)
    };
    json::starts(head) && HITS.iter().any(holds_list)
}

/// A hit with the fields of its wrapper as its own. Where both have a field, the outer one counts.
/// A hit that is no object is an id.
pub fn unwrapped(hit: Value) -> Record {
    let Value::Object(mut hit) = hit else { return Record::from_iter([("id".to_owned(), hit)]) };
    for wrapper in WRAPPERS {
        match hit.shift_remove(wrapper) {
            Some(Value::Object(inner)) => {
                for (name, value) in inner {
                    if !hit.keys().any(|outer| record::same_name(outer, &name)) {
                        hit.insert(name, value);
                    }
                }
            }
            Some(text) if wrapper == "doc" && text.is_string() => _ = hit.entry("text").or_insert(text),
            Some(other) => _ = hit.insert(wrapper.to_owned(), other),
            None => {}
        }
    }
    hit
}

impl Search {
    fn of_record(mut line: Record) -> Result<Self> {
        if let Some(version) = line.shift_remove(VERSION_KEY).filter(|version| *version != VERSION) {
            return Err(Error::input(format!("the log has version {version}, and this exir reads version {VERSION}"))
                .advise("Upgrade exir."));
        }
        let advice = "Write each search as {\"query\": \"TEXT\", \"hits\": [{\"id\": \"ID\"}]}, with \"hits\": [] for no results.";
        let Some(Value::Array(hits)) = HITS.into_iter().find_map(|key| line.shift_remove(key)) else {
            return Err(Error::input("this search has no list of hits").advise(advice));
        };
        if let Some(Value::Object(query)) = line.get("query").cloned() {
            line.shift_remove("query");
            line.extend(query);
        }
        let (name, text) = QUERY_TEXT.require(&line)?;
        let query = match text {
            Value::String(_) | Value::Number(_) => record::collapse(&record::text(text)),
            _ => return Err(Error::input(format!("the field {} holds no text", quote(name))).advise(advice)),
        };
        let id = QUERY_ID.find(&line)?.map(|_| QUERY_ID.id(&line).map(String::from)).transpose()?;
        let name = name.to_owned();
        line.retain(|key, _| *key != name && !QUERY_ID.accepts(key));
        Ok(Self { id, query, fields: line, hits: hits.into_iter().map(unwrapped).collect() })
    }

    /// Writes it as a line of a log.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let mut line = Record::from_iter([(VERSION_KEY.to_owned(), VERSION.into())]);
        line.extend(self.id.iter().map(|id| ("qid".to_owned(), id.clone().into())));
        line.insert("query".to_owned(), self.query.clone().into());
        let is_own = |name: &str| name != VERSION_KEY && name != "query" && !HITS.contains(&name);
        line.extend(self.fields.clone().into_iter().filter(|(name, _)| is_own(name) && !QUERY_ID.accepts(name)));
        line.insert("hits".to_owned(), self.hits.iter().cloned().map(Value::Object).collect());
        Ok(writeln!(out, "{}", Value::Object(line))?)
    }
}

/// Gathers searches into a run.
#[derive(Default)]
struct Reader {
    log: Log,
    lists: Vec<(QueryId, Hits)>,
}

impl Reader {
    fn add(&mut self, search: Search, fields: &DocumentFields, role: Role) -> Result<()> {
        let blank = search.query.is_empty().then_some("(empty)");
        let id = search.id.as_deref().or(blank).unwrap_or(&search.query);
        // People ask the same thing again; the first answer stands for all.
        let is_repeat = self.log.topics.get(id).is_some();
        self.log.topics.insert(id, &search.query)?;
        if is_repeat {
            return Ok(());
        }
        for (name, value) in search.fields {
            self.log.topics.set_field(id, &name, value)?;
        }
        let mut list = Vec::new();
        for (rank, mut hit) in (1..).zip(search.hits) {
            let in_hit = |error: Error| error.in_part(format_args!("hit {rank}"));
            let score = score(&hit, role).map_err(in_hit)?;
            hit.retain(|name, _| !is_about_the_search(name) && !role.accepts(name));
            let document = documents::from_hit(hit, fields).map_err(in_hit)?;
            ids::check(&[&document.id]).map_err(in_hit)?;
            list.push((document.id.clone(), score));
            self.log.documents.entry(document.id.clone()).or_insert(document);
        }
        self.lists.push((id.into(), list));
        Ok(())
    }

    fn finish(self, name: &str) -> Result<Run> {
        if self.lists.is_empty() {
            return Err(Error::input("the log holds no search").advise("Check that the service's answers were saved."));
        }
        Ok(Run::logged(name, self.lists, self.log))
    }
}

/// Such a field says nothing about the document.
fn is_about_the_search(name: &str) -> bool {
    SCORE.accepts(name) || ["rank", "distance", "highlight", "highlights", "sort"].contains(&name)
}

fn score(hit: &Record, role: Role) -> Result<Option<f64>> {
    let Some((name, value)) = role.find(hit)?.filter(|(_, value)| !value.is_null()) else { return Ok(None) };
    match record::text(value).parse::<f64>() {
        Ok(score) if score.is_finite() => Ok(Some(score)),
        _ => {
            Err(Error::input(format!("the field {} holds {}, not a number", quote(name), quote(&record::text(value))))
                .advise("Give each hit a finite score, or none."))
        }
    }
}

pub fn read(lines: Lines, name: &str, options: &RunOptions) -> Result<Run> {
    let (path, mut reader, named) = (lines.path().to_owned(), Reader::default(), &options.columns);
    let fields = DocumentFields { id: named.doc.clone().or(options.fields.id.clone()), ..options.fields.clone() };
    let [query, _, score, _] = named.roles();
    json::records(lines, &mut |_, line| {
        let id = query.named.map(|_| query.id(&line).map(String::from)).transpose()?;
        let search = Search::of_record(line)?;
        reader.add(Search { id: id.or(search.id), ..search }, &fields, score)
    })?;
    reader.finish(name).map_err(|error| error.in_file(&path))
}

impl Run {
    /// The run that these searches make. It brings its own topics, and the documents as its hits show them.
    pub fn of_searches(
        name: &str,
        searches: impl IntoIterator<Item = Search>,
        fields: &DocumentFields,
    ) -> Result<Self> {
        let mut reader = Reader::default();
        for (number, search) in (1..).zip(searches) {
            reader.add(search, fields, SCORE).map_err(|error| error.at(format_args!("search number {number}")))?;
        }
        reader.finish(name)
    }
}

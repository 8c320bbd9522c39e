//! Reads and writes runs.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use super::documents::DocumentFields;
use super::encoding::Encoding;
use super::number::Numbers;
use super::records::{self, Cells, Shape};
use super::roles::{DOCUMENT, GRADE, QUERY, RANK, Role, SCORE};
use super::run_order::{self, Columns, Order, Row, Rows};
use super::source::Source;
use super::{json, log};
use crate::data::{Entry, Record, Run, empty_run, ids, record};
use crate::error::{Error, Result, quote};

pub const DISTANCE: Role = Role::new("distance", &[&["distance"]]);
pub const SYSTEM: Role = Role::new("system", &[&["system"], &["run", "run_id", "run_name", "run_tag"], &["ranker"]]);

/// How to read a run.
#[derive(Debug, Clone, Default)]
pub struct RunOptions {
    /// What orders it, if the file leaves that open.
    pub order: Option<Order>,
    /// Where a log's hits keep their ids and texts.
    pub fields: DocumentFields,
    /// Whether a query may have a document twice, as for [`Run::with_repeats`].
    pub repeats: bool,
    /// Where its rows keep their values.
    pub columns: RunFields,
}

/// Where a run keeps its values, if not under the usual names, and how it is encoded. A field is a name, a dotted path,
/// or a column's number where there is no header.
#[derive(Debug, Clone, Default)]
pub struct RunFields {
    /// The field of the query's id.
    pub query: Option<String>,
    /// The field of the document's id.
    pub doc: Option<String>,
    /// The field of the score.
    pub score: Option<String>,
    /// The field of the rank.
    pub rank: Option<String>,
    /// The file's encoding.
    pub encoding: Encoding,
}

impl RunFields {
    /// The roles of those four fields.
    pub(super) fn roles(&self) -> [Role<'_>; 4] {
        [
            QUERY.with_option("--run-query-field").named(self.query.as_deref()),
            DOCUMENT.with_option("--run-id-field").named(self.doc.as_deref()),
            SCORE.with_option("--run-score-field").named(self.score.as_deref()),
            RANK.with_option("--run-rank-field").named(self.rank.as_deref()),
        ]
    }
}

impl Run {
    /// Reads a run in any of the forms that the manual lists.
    pub fn read(path: &Path, order: Option<Order>) -> Result<Self> {
        Self::read_with(path, &RunOptions { order, ..RunOptions::default() })
    }

    /// The same, with more options.
    pub fn read_with(path: &Path, options: &RunOptions) -> Result<Self> {
        Self::parse(Source::open(path, options.columns.encoding)?, path, options)
    }

    pub(crate) fn parse(source: Source, path: &Path, options: &RunOptions) -> Result<Self> {
        match source {
            Source::Text(lines) if log::starts(lines.head()) => {
                let run = log::read(lines, &name(path, None), options)?;
                if options.repeats { Ok(run) } else { run.refusing_repeats().map_err(|error| error.in_file(path)) }
            }
            source => Self::of_rows(source, path, options),
        }
    }

    fn of_rows(source: Source, path: &Path, options: &RunOptions) -> Result<Self> {
        let mut reader = Reader::new(&options.columns);
        match Shape::of(source, path, Cells::Words, &reader.roles[..2]) {
            Shape::Records(records) => records.read(&mut |line, record| reader.record(line, &record))?,
            Shape::Bare(mut lines) => records::bare_words(&mut lines, &mut |line, cells| reader.columns(line, cells))?,
            Shape::Nested(lines) => json::nested(lines, &mut |query, doc, score| {
                let score = reader.scores.parse(score, "score")?;
                reader.push(Columns::Score, query, Row { doc: doc.into(), score, rank: f32::NAN, line: 0 })
            })?,
        }
        let name = name(path, reader.tag.take());
        reader.finish(name, path, options)
    }

    /// Writes the run as `{"query": {"document": score}}`.
    pub fn write_json(&self, out: &mut dyn Write) -> Result<()> {
        let scores = |entries: &[Entry]| {
            entries.iter().map(|entry| (entry.doc.to_string(), entry.score.into())).collect::<Record>()
        };
        let queries: BTreeMap<_, _> = self.rankings.iter().map(|(query, entries)| (query, scores(entries))).collect();
        serde_json::to_writer(&mut *out, &queries).map_err(std::io::Error::from)?;
        Ok(writeln!(out)?)
    }

    /// Writes the run in trec_eval's form.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let unfit = |c: char| c.is_ascii_whitespace() || c.is_control();
        let tag = self.name.replace(unfit, "_");
        for (query, entries) in self.rankings.iter() {
            let ids = std::iter::once(&**query).chain(entries.iter().map(|entry| &*entry.doc));
            if let Some(id) = ids.into_iter().find(|id| id.contains(unfit)).or(query.starts_with('#').then_some(query))
            {
                return Err(Error::input(format!("a TREC run cannot hold the id {}", quote(id)))
                    .advise("Write the run as JSON instead, with --output=run.json."));
            }
            for (rank, entry) in (1..).zip(entries) {
                writeln!(out, "{query} Q0 {} {rank} {} {tag}", entry.doc, entry.score)?;
            }
        }
        Ok(())
    }
}

/// The file's name without its endings, or the run's tag if it came through a pipe.
fn name(path: &Path, tag: Option<String>) -> String {
    if !path.is_file() {
        return tag.unwrap_or_else(|| "run".to_owned());
    }
    let endings = ["gz", "zst", "zstd", "trec", "txt", "run", "res", "tsv", "csv", "json", "jsonl", "parquet"];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut name = &name[..];
    while let Some((stem, ending)) = name.rsplit_once('.')
        && !stem.is_empty()
        && endings.contains(&&ending.to_lowercase()[..])
    {
        name = stem;
    }
    name.to_owned()
}

pub struct Reader<'a> {
    roles: [Role<'a>; 4],
    rows: Rows,
    pub columns: Option<Columns>,
    width: Option<usize>,
    scores: Numbers,
    tag: Option<String>,
}

impl<'a> Reader<'a> {
    pub fn new(fields: &'a RunFields) -> Self {
        Self {
            roles: fields.roles(),
            rows: Rows::default(),
            columns: None,
            width: None,
            scores: Numbers::default(),
            tag: None,
        }
    }

    /// The run of all the rows. Errors name `path`.
    pub fn finish(mut self, name: String, path: &Path, options: &RunOptions) -> Result<Run> {
        let Some(columns) = self.columns else {
            return Err(empty_run().in_file(path));
        };
        self.scores.finish().map_err(|error| error.in_file(path))?;
        if !options.repeats {
            run_order::refuse_repeats(&self.rows, path)?;
        }
        let order = run_order::settle(&mut self.rows, columns, options.order, path)?;
        let score = |row: &Row| match order {
            Order::Score => row.score,
            Order::Distance => -row.score,
            Order::Rank => -f64::from(row.rank),
        };
        let scores = self
            .rows
            .into_iter()
            .map(|(query, rows)| (query, rows.iter().map(|row| (row.doc.clone(), score(row))).collect()));
        let run = Run::sorted(&name, scores);
        let run = if options.repeats { run.with_repeats_set_aside() } else { run };
        Ok(Run { scored: run.scored && order != Order::Rank, ..run })
    }

    fn columns(&mut self, line: u64, cells: &[&str]) -> Result<()> {
        let width = *self.width.get_or_insert(cells.len().min(5));
        let [query, named_doc, named_score, named_rank] = records::chosen(cells, self.roles)?;
        let (columns, doc, rank, score) = match *cells {
            _ if cells.len().min(5) != width => {
                return Err(Error::input(format!("this line has {} columns, unlike those above it", cells.len()))
                    .advise("Check whether the file was cut short, or an id holds a space."));
            }
            // Columns in another order must all be named.
            _ if query.or(named_doc).or(named_score).or(named_rank).is_some() => {
                let Some(doc) = named_doc.filter(|_| named_score.or(named_rank).is_some()) else {
                    return Err(Error::usage("only some of the run's columns are named").advise(
                        "Give their numbers with --run-id-field, and with --run-score-field or --run-rank-field.",
                    ));
                };
                let columns = if named_score.is_some() { Columns::Score } else { Columns::Rank };
                (columns, doc, named_rank.unwrap_or_default(), named_score.unwrap_or("0"))
            }
            [_, doc, value] => (Columns::Unnamed, doc, "", value),
            [_, "0" | "Q0", _, grade] if self.is_judgment(cells, grade) => return Err(run_order::judgments_given()),
            [_, doc, rank, score] => (Columns::Score, doc, rank, score),
            [_, _, doc, rank, score, ..] => (Columns::Score, doc, rank, score),
            _ => {
                return Err(Error::input(format!("{} is not a line of a run", quote(&cells.join(" ")))).advise(
                    "A run has lines like `query Q0 document rank score tag`, or a header with qid, docno and score.",
                ));
            }
        };
        let score = self.scores.parse(score, "score")?;
        let rank = if rank.is_empty() { f32::NAN } else { parse_rank(rank)? };
        cells.get(5).filter(|_| named_doc.is_none()).map_or(Ok(()), |tag| self.name_system(tag))?;
        self.push(columns, query.unwrap_or(cells[0]), Row { doc: doc.into(), score, rank, line: line as u32 })
    }

    /// Fails if an earlier row named another system.
    fn name_system(&mut self, system: &str) -> Result<()> {
        match self.tag.get_or_insert_with(|| system.to_owned()) {
            first if first == system => Ok(()),
            first => Err(Error::input(format!(
                "the file holds the results of two systems, {} and {}",
                quote(first),
                quote(system)
            ))
            .advise("Save each in a file of its own. If they are parts of one run, give all rows the same name.")),
        }
    }

    /// A run may have a document called `0`, but not twice under a query, and not with a word for a rank.
    fn is_judgment(&self, cells: &[&str], grade: &str) -> bool {
        let repeated = self.rows.get(cells[0]).and_then(|rows| rows.last()).is_some_and(|row| &*row.doc == cells[1]);
        grade.parse::<f64>().is_ok() && (repeated || cells[1] == "Q0" || parse_rank(cells[2]).is_err())
    }

    pub fn record(&mut self, line: u64, record: &Record) -> Result<()> {
        let [query, doc, score, rank] = self.roles;
        if query.named.is_none()
            && let Some(mut rows) = records::listed_by_query(record)
        {
            return rows.try_for_each(|(place, mut row)| {
                if score.find(&row)?.or(rank.find(&row)?).or(DISTANCE.find(&row)?).is_none() {
                    row.insert("rank".to_owned(), place.into());
                }
                self.record(0, &row)
            });
        }
        let (query, doc) = (query.id(record)?, doc.id(record)?);
        SYSTEM.find(record)?.map_or(Ok(()), |(_, system)| self.name_system(&record::text(system)))?;
        let rank = rank.find(record)?.map(|(_, rank)| record::text(rank));
        let (columns, score) = match (score.find(record)?, DISTANCE.find(record)?) {
            (Some((_, score)), _) => (Columns::Score, Some(score)),
            (None, Some((_, distance))) => (Columns::Distance, Some(distance)),
            _ if rank.is_some() => (Columns::Rank, None),
            _ if GRADE.find(record)?.is_some() => return Err(run_order::judgments_given()),
            _ => return Err(score.missing(record)),
        };
        let (score, rank) = match score {
            // Beside scores the rank is only a cross-check, so a blank one does no harm.
            Some(score) => {
                let rank = rank.and_then(|rank| parse_rank(&rank).ok());
                (self.scores.parse(&record::text(score), "score")?, rank.unwrap_or(f32::NAN))
            }
            None => (0.0, parse_rank(&rank.unwrap_or_default())?),
        };
        let row = Row { doc: (*doc).into(), score, rank, line: line as u32 };
        self.push(columns, &query, row)
    }

    pub fn push(&mut self, columns: Columns, query: &str, row: Row) -> Result<()> {
        ids::check(&[query, &row.doc])?;
        if *self.columns.get_or_insert(columns) != columns {
            return Err(
                Error::input("some rows have a score and others do not").advise("Give every row the same fields.")
            );
        }
        match self.rows.get_mut(query) {
            Some(rows) => rows.push(row),
            None => drop(self.rows.insert(query.into(), vec![row])),
        }
        Ok(())
    }
}

/// A whole number, also as `3.0`, `3,0` or `1,000`.
fn parse_rank(text: &str) -> Result<f32> {
    let text = text.trim();
    let rank = text.parse::<f32>().or_else(|_| match text.split_once(',') {
        Some((thousands, rest)) if rest.len() == 3 => format!("{thousands}{rest}").parse(),
        _ => text.replace(',', ".").parse(),
    });
    rank.ok().filter(|rank| rank.fract() == 0.0).ok_or_else(|| {
        Error::input(format!("the rank {} is not a whole number", quote(text))).advise(
            "Columns are `query Q0 document rank score tag` or `query document rank score`; a header can name others.",
        )
    })
}

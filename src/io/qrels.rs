//! Reads relevance judgments.

use std::path::Path;

use super::number::Numbers;
use super::records::{self, Cells, Shape};
use super::roles::{DOCUMENT, GRADE, QUERY, RANK, Role, SCORE};
use super::source::{self, Source};
use super::table::Table;
use super::{json, letor};
use crate::data::{Grades, Qrels, Record, record};
use crate::error::{Error, Result, quote};

impl Qrels {
    /// Reads a file of judgments, or a folder of them, in any form that the manual lists.
    pub fn read(path: &Path) -> Result<Self> {
        let mut qrels = Self::default();
        for file in source::files(path)? {
            qrels.parse(Source::open(&file)?, &file)?;
        }
        Ok(qrels)
    }

    /// Reads judgments from a table with the columns that a file may have.
    pub fn of_table(table: &dyn Table) -> Result<Self> {
        let (mut qrels, place) = (Self::default(), "the judgments");
        let (mut reader, grade) = (Reader::new(&mut qrels), table.column(GRADE).or(table.column(SCORE)));
        table.each(place, |row| {
            grade.map_or(Ok(()), |column| table.check_number(column, row))?;
            reader.record(&table.record(row))
        })?;
        reader.finish().map_err(|error| error.at(place))?;
        Ok(qrels)
    }

    /// Adds the judgments of one file.
    pub(crate) fn parse(&mut self, source: Source, path: &Path) -> Result<()> {
        let source = match source {
            Source::Text(lines) if letor::starts(lines.head()) => {
                let labels = letor::read(lines)?.labels().unwrap_or_default();
                let mut grades = labels.queries.iter().flat_map(|(query, own)| own.iter().map(move |own| (query, own)));
                return grades.try_for_each(|(query, (doc, &grade))| self.insert(query, doc, grade));
            }
            source => source,
        };
        let mut reader = Reader::new(self);
        let has = |cells: &[&str], role: Role| cells.iter().any(|cell| role.accepts(cell));
        match Shape::of(source, path, Cells::Words, &|cells| has(cells, QUERY) && has(cells, DOCUMENT)) {
            Shape::Records(records) => records.read(&mut |_, record| reader.record(&record))?,
            Shape::Bare(mut lines) => records::bare_words(&mut lines, &mut |_, cells| reader.columns(cells))?,
            Shape::Nested(lines) => {
                json::nested(lines, &mut |query, doc, grade| reader.qrels.insert(query, doc, grade))?
            }
        }
        reader.finish().map_err(|error| error.in_file(path))
    }
}

fn run_given() -> Error {
    Error::input("this looks like a run, not a file of judgments").advise(
        "Give the run to --run and the judgments to --qrels. Judgments have lines like `query 0 document grade`.",
    )
}

struct Reader<'a> {
    qrels: &'a mut Qrels,
    grades: Numbers,
    width: Option<usize>,
    /// The second column of the first line, which judgments tend to repeat and runs never do.
    second: Option<String>,
    could_be_run: bool,
}

impl<'a> Reader<'a> {
    fn new(qrels: &'a mut Qrels) -> Self {
        Self { qrels, grades: Numbers::default(), width: None, second: None, could_be_run: true }
    }

    fn columns(&mut self, cells: &[&str]) -> Result<()> {
        let width = *self.width.get_or_insert(cells.len());
        let (doc, grade) = match *cells {
            [_, _, _, _, _, ..] if width == cells.len() => return Err(run_given()),
            [_, doc, grade] if width == 3 => (doc, grade),
            [_, second, doc, grade] if width == 4 => {
                self.could_be_run &=
                    self.second.as_deref() != Some(second) || !self.qrels.queries.contains_key(cells[0]);
                self.second = Some(second.to_owned());
                (doc, grade)
            }
            _ => {
                return Err(Error::input(format!("{} is not a judgment like the others", quote(&cells.join(" "))))
                    .advise("Judgments have lines like `query 0 document grade`, or a header with qid, docno and relevance."));
            }
        };
        let grade = self.grades.parse(grade, "grade")?;
        self.qrels.insert(cells[0], doc, grade)
    }

    fn record(&mut self, record: &Record) -> Result<()> {
        let grade = match (GRADE.find(record)?, SCORE.find(record)?) {
            (Some((_, grade)), _) => {
                self.could_be_run = false;
                grade
            }
            _ if RANK.find(record)?.is_some() => return Err(run_given()),
            (None, Some((_, score))) => score,
            (None, None) => GRADE.require(record)?.1,
        };
        let grade = self.grades.parse(&record::text(grade), "grade")?;
        self.qrels.insert(&QUERY.id(record)?, &DOCUMENT.id(record)?, grade)
    }

    fn finish(self) -> Result<()> {
        if self.qrels.queries.is_empty() {
            return Err(Error::input("the file holds no judgments").advise("Check that it is the right file."));
        }
        // Grades repeat; scores and ranks hardly do.
        let like_scores = |grades: &&Grades| {
            let distinct: foldhash::HashSet<_> = grades.values().map(|grade| grade.to_bits()).collect();
            distinct.len() >= 10 && distinct.len() * 2 > grades.len()
        };
        if self.could_be_run && self.qrels.queries.values().filter(like_scores).count() * 2 > self.qrels.queries.len() {
            return Err(run_given());
        }
        self.grades.finish()
    }
}

//! Reads relevance judgments.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::encoding::Encoding;
use super::grades::{Grade, GradeReader};
use super::records::{self, Cells, Shape};
use super::roles::{DOCUMENT, GRADE, QUERY, RANK, Role, SCORE};
use super::source::{self, Source};
use super::table::Table;
use super::{json, letor, preferences};
use crate::data::{DocId, Grades, Preferences, Qrels, QueryId, Record, record};
use crate::error::{Error, Result, quote};
use crate::progress::{Notice, Progress};

const SUBTOPIC: Role = Role::new("subtopic", &[&["subtopic", "subtopic_id"], &["intent", "aspect"], &["iteration"]]);

/// How to read judgments. A field is a name, a dotted path, or a column's number where there is no header.
#[derive(Debug, Clone, Default)]
pub struct QrelsOptions {
    /// The field of the query's id or text.
    pub query: Option<String>,
    /// The field of the document's id.
    pub doc: Option<String>,
    /// The field of the grade.
    pub grade: Option<String>,
    /// The grades that words stand for, in place of the usual ones.
    pub grades: BTreeMap<String, f64>,
    /// The file's encoding.
    pub encoding: Encoding,
}

impl Qrels {
    /// Reads a file of judgments, or a folder of them, in any form that the manual lists.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_with(path, &QrelsOptions::default(), &())
    }

    /// The same, with options. `progress` hears what was assumed or left out.
    pub fn read_with(path: &Path, options: &QrelsOptions, progress: &dyn Progress) -> Result<Self> {
        Judged::read(path, options, progress)?.graded().map_err(|error| error.in_file(path))
    }

    /// Reads judgments from a table with the columns that a file may have.
    pub fn of_table(table: &dyn Table, options: &QrelsOptions, progress: &dyn Progress) -> Result<Self> {
        Judged::of_table(table, options, progress)?.graded()
    }
}

/// Judgments of either kind.
#[derive(Debug, Clone)]
pub enum Judged {
    /// A grade for each document.
    Graded(Qrels),
    /// A winner for each pair.
    Paired(Preferences),
}

impl Judged {
    /// Reads a file, or a folder of graded ones.
    pub fn read(path: &Path, options: &QrelsOptions, progress: &dyn Progress) -> Result<Self> {
        let read = |file: &Path| Self::parse(Source::open(file, options.encoding)?, file, options, progress);
        match &source::files(path)?[..] {
            [file] => read(file),
            files => files
                .iter()
                .try_fold(Qrels::default(), |all, file| {
                    let own = read(file)?.graded();
                    own.and_then(|own| all.with(&own)).map_err(|error| error.in_file(file))
                })
                .map(Self::Graded),
        }
    }

    /// Reads a table with the columns that a file may have.
    pub fn of_table(table: &dyn Table, options: &QrelsOptions, progress: &dyn Progress) -> Result<Self> {
        let (mut reader, place) = (Reader::new(options), "the judgments");
        table.each(place, |row| reader.record(&table.record(row)))?;
        reader.finish(progress).map_err(|error| error.at(place))
    }

    pub(crate) fn parse(source: Source, path: &Path, options: &QrelsOptions, progress: &dyn Progress) -> Result<Self> {
        let mut reader = Reader::new(options);
        match source {
            Source::Text(lines) if letor::starts(lines.head()) => {
                return Ok(Self::Graded(letor::read(lines)?.labels().unwrap_or_default()));
            }
            source => {
                match Shape::of(source, path, Cells::Words, &[reader.roles[0], reader.roles[1].or(preferences::FIRST)])
                {
                    Shape::Records(records) => records.read(&mut |_, record| reader.record(&record))?,
                    Shape::Bare(mut lines) => records::bare_words(&mut lines, &mut |_, cells| reader.columns(cells))?,
                    Shape::Nested(lines) => {
                        json::nested(lines, &mut |query, doc, grade| reader.add(query, "", doc, grade))?
                    }
                }
            }
        }
        reader.finish(progress).map_err(|error| error.in_file(path))
    }

    pub(crate) fn graded(self) -> Result<Qrels> {
        match self {
            Self::Graded(qrels) => Ok(qrels),
            Self::Paired(_) => {
                Err(Error::usage("these judgments compare pairs, and this needs a grade for each document")
                    .advise("Only `exir axioms` takes pairs."))
            }
        }
    }
}

fn run_given() -> Error {
    Error::input("this looks like a run, not a file of judgments").advise(
        "Give the run to --run and the judgments to --qrels. Judgments have lines like `query 0 document grade`. \
         If these are judgments, name the grade's field with --qrels-grade-field.",
    )
}

struct Reader<'a> {
    /// Of the query, the document and the grade.
    roles: [Role<'a>; 3],
    grades: GradeReader<'a>,
    /// A document's grade for each subtopic.
    judged: BTreeMap<QueryId, BTreeMap<(DocId, QueryId), Grade>>,
    preferences: Option<Preferences>,
    unrated: usize,
    width: Option<usize>,
    /// The last line's subtopic, which judgments tend to repeat and runs never do.
    subtopic: String,
    could_be_run: bool,
}

impl<'a> Reader<'a> {
    fn new(options: &'a QrelsOptions) -> Self {
        Self {
            roles: [
                QUERY.with_option("--qrels-query-field").named(options.query.as_deref()),
                DOCUMENT.with_option("--qrels-id-field").named(options.doc.as_deref()),
                GRADE.with_option("--qrels-grade-field").named(options.grade.as_deref()),
            ],
            grades: GradeReader::new(&options.grades),
            judged: BTreeMap::new(),
            preferences: None,
            unrated: 0,
            width: None,
            subtopic: String::new(),
            could_be_run: options.grade.is_none(),
        }
    }

    fn columns(&mut self, cells: &[&str]) -> Result<()> {
        let is_whole = |cell: &str| cell.parse::<i32>().is_ok();
        let is_number = |cell: &str| cell.parse::<f64>().is_ok();
        let width = *self.width.get_or_insert(cells.len());
        let (subtopic, usual) = match *cells {
            _ if width != cells.len() || width < 3 => {
                return Err(Error::input(format!("{} is not a judgment like the others", quote(&cells.join(" "))))
                    .advise("Judgments have lines like `query 0 document grade`, or a header with qid, docno and relevance."));
            }
            [_, doc, grade] => ("", Some([doc, grade])),
            [_, subtopic, doc, grade] => (subtopic, Some([doc, grade])),
            // The Million Query track's prels end in how the document was sampled, and with what probability.
            [_, doc, grade, method, probability]
                if !["0", "Q0"].contains(&doc) && is_whole(grade) && is_whole(method) && is_number(probability) =>
            {
                ("", Some([doc, grade]))
            }
            [_, _, _, rank, score, _, ..] if self.could_be_run && is_whole(rank) && is_number(score) => {
                return Err(run_given());
            }
            _ => ("", None),
        };
        let [query, doc, grade] = records::chosen(cells, self.roles)?;
        let Some((doc, grade)) = doc.or(usual.map(|own| own[0])).zip(grade.or(usual.map(|own| own[1]))) else {
            return Err(Error::input(format!("there are {width} columns, and no header to say which holds the grade"))
                .advise("If these are judgments, give the columns' numbers, as in --qrels-id-field=3 --qrels-grade-field=5."));
        };
        let query = query.unwrap_or(cells[0]);
        self.could_be_run &= width != 4 || self.subtopic != subtopic || !self.judged.contains_key(query);
        subtopic.clone_into(&mut self.subtopic);
        self.add(query, if self.roles.iter().any(|role| role.named.is_some()) { "" } else { subtopic }, doc, grade)
    }

    fn record(&mut self, record: &Record) -> Result<()> {
        let [query, doc, grade] = self.roles;
        if self.judged.is_empty() && !record.keys().any(|name| doc.accepts(name)) {
            let is_first = self.preferences.is_none();
            match preferences::add(self.preferences.get_or_insert_default(), record, query, grade.named)? {
                true => return Ok(()),
                false if is_first => self.preferences = None,
                false => return Err(preferences::FIRST.missing(record)),
            }
        }
        if query.named.is_none()
            && let Some(mut rows) = records::listed_by_query(record)
        {
            // A list of documents alone is of the relevant ones.
            return rows.try_for_each(|(_, mut row)| {
                if grade.find(&row)?.or(SCORE.find(&row)?).is_none() {
                    row.insert("grade".to_owned(), 1.into());
                }
                self.record(&row)
            });
        }
        let value = match (grade.find(record)?, SCORE.find(record)?) {
            (Some((_, grade)), _) => {
                self.could_be_run = false;
                grade
            }
            (None, Some(_)) if RANK.find(record)?.is_some() => return Err(run_given()),
            (None, Some((_, score))) => score,
            (None, None) => return Err(grade.missing(record)),
        };
        // A query that has no rated result may have a row without a document.
        let Some(grade) = self.grade(&record::text(value))? else { return Ok(()) };
        let subtopic = SUBTOPIC.find(record).ok().flatten().map_or(&Value::Null, |(_, subtopic)| subtopic);
        self.insert(&query.id(record)?, &record::text(subtopic), &doc.id(record)?, grade)
    }

    fn grade(&mut self, text: &str) -> Result<Option<Grade>> {
        self.grades.parse(text).inspect(|grade| self.unrated += usize::from(grade.is_none()))
    }

    fn add(&mut self, query: &str, subtopic: &str, doc: &str, grade: &str) -> Result<()> {
        self.grade(grade)?.map_or(Ok(()), |grade| self.insert(query, subtopic, doc, grade))
    }

    fn insert(&mut self, query: &str, subtopic: &str, doc: &str, grade: Grade) -> Result<()> {
        crate::data::ids::check(&[query, doc])?;
        let earlier = self.judged.entry(query.into()).or_default().insert((doc.into(), subtopic.into()), grade);
        match earlier.filter(|&earlier| earlier != grade) {
            Some(earlier) => Err(Qrels::two_grades(query, doc, [earlier, grade].map(|own| self.grades.written(own)))),
            None => Ok(()),
        }
    }

    fn finish(self, progress: &dyn Progress) -> Result<Judged> {
        match self.preferences {
            Some(_) if !self.judged.is_empty() => {
                return Err(
                    Error::input("some rows compare a pair, and some grade a document").advise("Keep one kind.")
                );
            }
            Some(pairs) if pairs.queries.is_empty() => {
                return Err(Error::input("no pair has a winner").advise(
                    "All are ties or blank. If another field has the winner, name it with --qrels-grade-field.",
                ));
            }
            Some(pairs) => return Ok(Judged::Paired(pairs)),
            None => {}
        }
        if self.judged.is_empty() {
            let cause = if self.unrated > 0 { "none of its rows is rated" } else { "the file holds no judgments" };
            return Err(Error::input(cause).advise("Check that it is the right file."));
        }
        let (words, mut several) = (self.grades.finish()?, 0);
        let highest = |(query, judged): (QueryId, BTreeMap<(DocId, QueryId), Grade>)| {
            let mut grades = Grades::new();
            for ((doc, _), grade) in judged {
                let grade = match grade {
                    Grade::Number(number) => number,
                    Grade::Word(at) => words[at].1,
                };
                let kept = grades.entry(doc).or_insert(grade);
                several += usize::from(*kept != grade);
                *kept = kept.max(grade);
            }
            (query, grades)
        };
        let queries: BTreeMap<_, _> = self.judged.into_iter().map(highest).collect();
        // Grades repeat; scores and ranks hardly do.
        let like_scores = |grades: &&Grades| {
            let distinct: foldhash::HashSet<_> = grades.values().map(|grade| grade.to_bits()).collect();
            distinct.len() >= 10 && distinct.len() * 2 > grades.len()
        };
        if self.could_be_run && queries.values().filter(like_scores).count() * 2 > queries.len() {
            return Err(run_given());
        }
        let notices = [
            (!words.is_empty(), Notice::GradesOfWords(&words)),
            (self.unrated > 0, Notice::Unrated(self.unrated)),
            (several > 0, Notice::HighestGrade),
        ];
        notices.iter().filter(|(holds, _)| *holds).for_each(|(_, notice)| progress.notice(notice));
        Ok(Judged::Graded(Qrels { queries: Arc::new(queries) }))
    }
}

//! Reads rows like `2 qid:7 1:0.5 3:12 # docid = d4`, as LETOR, SVMlight and RankLib write them.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::source::Lines;
use crate::data::Features;
use crate::data::features::{FEATURE_LIMIT, FeatureRows, NewRow, Numbering};
use crate::error::{Error, Result, quote};

/// So much text is parsed at a time, on all threads.
const BATCH_BYTES: usize = 4 << 20;

/// Whether a text starts with such a row: a label, and then something with a colon.
pub fn starts(head: &str) -> bool {
    let mut rows = head.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let is_pair = |word: &str| word.split_once(':').is_some_and(|(key, _)| key == "qid" || key.parse::<u64>().is_ok());
    // A sparse row can be its label alone.
    rows.find(|row| row.parse::<f64>().is_err()).is_some_and(|row| row.split_ascii_whitespace().take(2).any(is_pair))
}

/// The file beside these rows that says how many each query has, as LightGBM and XGBoost name it.
pub fn group_file(rows: &Path) -> Option<PathBuf> {
    let packed = rows.extension().is_some_and(|ending| ending == "gz" || ending == "zst");
    let stems = [Some(rows.to_owned()), packed.then(|| rows.with_extension(""))].into_iter().flatten();
    stems
        .flat_map(|stem| ["query", "group"].map(|ending| stem.with_added_extension(ending)))
        .find(|file| file.is_file())
}

struct Row<'a> {
    label: f64,
    query: Option<&'a str>,
    /// In rising order of number.
    values: Vec<(usize, f64)>,
    comment: &'a str,
}

fn malformed(cause: String) -> Error {
    Error::input(cause)
        .advise("A row is a label, then qid:ID, then NUMBER:VALUE for each feature, and then any # comment.")
}

impl<'a> Row<'a> {
    fn parse(line: &'a str) -> Result<Option<Self>> {
        let (data, comment) = line.split_once('#').unwrap_or((line, ""));
        let mut words = data.split_ascii_whitespace().peekable();
        let Some(label) = words.next() else { return Ok(None) };
        let finite = label.parse::<f64>().ok().filter(|label| label.is_finite());
        let label = finite.ok_or_else(|| malformed(format!("the label {} is not a number", quote(label))))?;
        let query = words.next_if(|word| word.starts_with("qid:")).map(|word| &word["qid:".len()..]);
        let mut values = Vec::with_capacity(data.len() / 6);
        for word in words {
            let colon = word.bytes().position(|byte| byte == b':');
            let pair =
                colon.and_then(|at| Some((word[..at].parse::<usize>().ok()?, word[at + 1..].parse::<f64>().ok()?)));
            match pair.filter(|(_, value)| !value.is_infinite()) {
                Some((number, value)) if number <= FEATURE_LIMIT => values.push((number, value + 0.0)),
                Some((number, _)) => {
                    return Err(Error::input(format!("feature {number} is over the limit of 10,000"))
                        .advise("Number the features from 1, without gaps."));
                }
                None => return Err(malformed(format!("{} is not a feature's number and a finite value", quote(word)))),
            }
        }
        if !values.is_sorted_by(|a, b| a.0 < b.0) {
            values.sort_by_key(|(number, _)| *number);
            if let Some(two) = values.windows(2).find(|two| two[0].0 == two[1].0) {
                return Err(Error::input(format!("the row has feature {} twice", two[0].0)).advise("Keep one value."));
            }
        }
        Ok(Some(Self { label, query, values, comment: comment.trim() }))
    }

    /// What follows `docid =` or its like in the comment.
    fn stated_id(&self) -> Option<&'a str> {
        let key = |key: &&str| self.comment.get(..key.len()).is_some_and(|start| start.eq_ignore_ascii_case(key));
        let rest = self.comment[["docid", "doc_id", "docno", "doc", "id"].into_iter().find(key)?.len()..].trim_start();
        rest.strip_prefix(['=', ':'])?.split_ascii_whitespace().next()
    }
}

/// The queries of rows that name none, numbered from 1.
struct Groups {
    file: PathBuf,
    /// The number of rows up to the end of each.
    ends: Vec<u64>,
}

impl Groups {
    fn beside(rows: &Path) -> Result<Self> {
        let file = group_file(rows).ok_or_else(|| {
            Error::input("the row has no qid:, and no file beside it says which rows make a query")
                .advise("Add qid:ID after each label. Or put each query's number of rows in a file named like this one, with .query after it.")
        })?;
        let (mut lines, mut ends) = (Lines::open(&file)?, Vec::<u64>::new());
        while let Some((number, line)) = lines.next_line()? {
            if !line.trim().is_empty() {
                let size: u32 = line.trim().parse().map_err(|_| {
                    Error::input(format!("{} is not a number of rows", quote(line)))
                        .advise("Give one whole number for each query.")
                        .at_line(&file, number)
                })?;
                ends.push(ends.last().unwrap_or(&0) + u64::from(size));
            }
        }
        Ok(Self { file, ends })
    }

    fn check_total(&self, rows: u64) -> Result<()> {
        let total = self.ends.last().copied().unwrap_or(0);
        if total == rows {
            return Ok(());
        }
        Err(Error::mismatch(format!("its queries have {total} rows in all, and the features have {rows}"))
            .advise("Check that both files are whole and belong together.")
            .in_file(&self.file))
    }
}

#[derive(Default)]
struct Reader {
    rows: FeatureRows,
    count: u64,
    groups: Option<Groups>,
    has_zero: bool,
    last_number: usize,
    /// Of all rows together.
    values: u64,
    /// Some comment says that it holds an id.
    ids_are_stated: bool,
}

impl Reader {
    fn add(&mut self, row: &Row, line: u64, path: &Path) -> Result<()> {
        if self.count == 0 && row.query.is_none() {
            self.groups = Some(Groups::beside(path)?);
        }
        let of_group =
            self.groups.as_ref().map(|groups| (groups.ends.partition_point(|&end| end <= self.count) + 1).to_string());
        let query = row
            .query
            .xor(of_group.as_deref())
            .ok_or_else(|| malformed("some rows have a qid: and some have none".to_owned()))?;
        let stated = row.stated_id();
        let doc = stated.or_else(|| row.comment.split_ascii_whitespace().next());
        let last = row.values.last().map_or(0, |(number, _)| *number);
        let cells = self.rows.add(NewRow { query, doc, line, label: Some(row.label) }, last + 1)?;
        row.values.iter().for_each(|&(number, value)| cells[number] = value);
        self.has_zero |= row.values.first().is_some_and(|(number, _)| *number == 0);
        self.ids_are_stated |= stated.is_some();
        (self.count, self.values, self.last_number) =
            (self.count + 1, self.values + row.values.len() as u64, self.last_number.max(last));
        Ok(())
    }

    /// RankLib's users put `# qid:1: rambo` above the rows, perhaps with `*` and a weight after the text.
    fn header(&mut self, line: &str) {
        let stated =
            line.trim_start_matches(['#', ' ', '\t']).strip_prefix("qid:").and_then(|rest| rest.split_once(':'));
        if let Some((query, text)) = stated {
            let weighted = text.rsplit_once('*').filter(|(_, weight)| weight.trim().parse::<f64>().is_ok());
            self.rows.texts.insert(query.trim().into(), weighted.map_or(text, |(text, _)| text).trim().to_owned());
        }
    }
}

pub fn read(mut lines: Lines) -> Result<Features> {
    let (path, mut reader) = (lines.path().to_owned(), Reader::default());
    reader.rows.numbering = Some(Numbering { first: 0, sparse: false });
    let (mut text, mut spans) = (String::new(), Vec::new());
    loop {
        while text.len() + spans.len() < BATCH_BYTES
            && let Some((number, line)) = lines.next_line()?
        {
            spans.push((number, text.len()..text.len() + line.len()));
            text.push_str(line);
        }
        if spans.is_empty() {
            break;
        }
        let parsed: Vec<_> = spans.par_iter().map(|(_, span)| Row::parse(&text[span.clone()])).collect();
        for ((line, span), row) in spans.drain(..).zip(parsed) {
            match row.map_err(|error| error.at_line(&path, line))? {
                Some(row) => reader.add(&row, line, &path).map_err(|error| error.at_line(&path, line))?,
                None => reader.header(&text[span]),
            }
        }
        text.clear();
    }
    if let Some(groups) = &reader.groups {
        groups.check_total(reader.count)?;
    }
    if !reader.ids_are_stated {
        reader.rows.unless_repeated_name_by_line();
    }
    let first = usize::from(!reader.has_zero);
    let names: Vec<_> = (first..=reader.last_number).map(|number| format!("f{number}")).collect();
    reader.rows.numbering = Some(Numbering { first, sparse: reader.values < reader.count * names.len() as u64 });
    reader.rows.finish(names).map_err(|error| error.in_file(&path))
}

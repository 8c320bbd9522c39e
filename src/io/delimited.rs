//! Tables in text: finds the header and the separator, and reads rows of cells.

use csv_core::ReadRecordResult;

use super::source::{LINE_LIMIT, Lines, too_long};
use crate::error::{Error, Result, quote};

/// How many filled lines may stand above a header.
const TITLE_ROWS: usize = 20;

/// What separates cells.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Separator {
    /// Any run of spaces and tabs; no quoting.
    Blanks,
    /// This byte, and a quote is text, as in MS MARCO.
    Plain(u8),
    /// This byte, with CSV's quoting.
    Quoted(u8),
}

impl Separator {
    /// For tabs without a header. Only a spreadsheet puts quotes around an id.
    pub fn tabs(head: &str) -> Self {
        if head.trim_start().starts_with('"') { Self::Quoted(b'\t') } else { Self::Plain(b'\t') }
    }
}

/// A header row.
pub struct Header {
    pub line: u64,
    pub names: Vec<String>,
    pub separator: Separator,
}

/// The first row near the top whose cells `is_header` accepts, under any separator.
pub fn find_header(head: &str, blanks: bool, is_header: &dyn Fn(&[&str]) -> bool) -> Option<Header> {
    let filled = (1..).zip(head.lines()).filter(|(_, line)| line.contains(char::is_alphanumeric));
    for (line, text) in filled.take(TITLE_ROWS + 1) {
        // With a tab in the line, a comma is more likely a part of some text.
        let bytes: &[u8] = if text.trim_end().contains('\t') { b"\t" } else { b",;|" };
        let by_blanks = (blanks && !text.starts_with('#')).then_some(Separator::Blanks);
        for separator in bytes.iter().map(|&byte| Separator::Quoted(byte)).chain(by_blanks) {
            let mut splitter = Splitter::new(separator);
            let cells: Vec<_> = splitter.split(text).into_iter().map(str::trim).collect();
            if is_header(&cells) {
                return Some(Header { line, names: cells.into_iter().map(String::from).collect(), separator });
            }
        }
    }
    None
}

/// A first row of names, of which not all are known. Either `knows_one`, or some column has digits in every row but that.
pub fn unknown_header(head: &str, blanks: bool, knows_one: &dyn Fn(&[&str]) -> bool) -> Option<Header> {
    let is_name = |cell: &&str| {
        let is_short = cell.len() <= 60 && cell.split(' ').count() <= 3;
        is_short && cell.starts_with(|c: char| c.is_alphabetic() || c == '_') && !cell.ends_with(['.', '?', '!'])
    };
    let is_names = |cells: &[&str]| cells.iter().filter(|cell| !cell.is_empty()).all(is_name) && cells.len() > 1;
    let mut filled = (1..).zip(head.lines()).filter(|(_, line)| line.contains(char::is_alphanumeric));
    let (line, first) = filled.next()?;
    let header = Header { line, ..find_header(first, blanks, &is_names)? };
    let (mut splitter, names) =
        (Splitter::new(header.separator), Vec::from_iter(header.names.iter().map(String::as_str)));
    let mut row = |(_, line)| Vec::from_iter(splitter.split(line).into_iter().map(String::from));
    let below: Vec<_> = filled.take(TITLE_ROWS).map(&mut row).filter(|cells| cells.len() == names.len()).collect();
    let has_digit = |cell: &str| cell.contains(|c: char| c.is_ascii_digit());
    // A text may or may not have a digit, so only words count.
    let is_numbered = |cell: &str| has_digit(cell) && !cell.trim().contains(' ');
    let stands_out = |at: usize| !has_digit(names[at]) && below.iter().all(|cells| is_numbered(&cells[at]));
    let recurs = |at: usize| !names[at].is_empty() && below.iter().any(|cells| cells[at].trim() == names[at]);
    let fits_in = |at: usize| has_digit(names[at]) && below.iter().all(|cells| is_numbered(&cells[at]));
    let any = |holds: &dyn Fn(usize) -> bool| (0..names.len()).any(holds);
    (!below.is_empty() && !any(&fits_in) && (knows_one(&names) || any(&stands_out) && !any(&recurs))).then_some(header)
}

struct TopRow<'a> {
    number: u64,
    line: &'a str,
    id: String,
    has_text: bool,
}

/// Fails if a table without a header starts with a row whose id, in `column`, is unlike those below:
/// a title, or a header of unknown names.
pub fn refuse_title(lines: &Lines, separator: Separator, column: usize) -> Result<()> {
    let mut splitter = Splitter::new(separator);
    let filled = (1..).zip(lines.head().lines()).filter(|(_, line)| line.contains(char::is_alphanumeric));
    let row = |(number, line)| {
        let cells = splitter.split(line);
        let has_text = cells.iter().filter(|cell| !cell.trim().is_empty()).count() > 1;
        TopRow { number, line, id: cells.get(column).map_or("", |id| id.trim()).to_owned(), has_text }
    };
    let rows: Vec<_> = filled.take(2 * TITLE_ROWS).map(row).collect();
    let [first, _, _, ..] = &rows[..] else { return Ok(()) };
    // A title can take several rows, so the first is held against the later half.
    let below = &rows[rows.len() / 2..];
    let only_first = |odd: &dyn Fn(&str) -> bool| odd(&first.id) && !below.iter().any(|row| odd(&row.id));
    let letters = |id: &str| id.replace(|c: char| c.is_ascii_digit(), "");
    let unlike = only_first(&|id| id.contains(' '))
        || only_first(&|id| letters(id) == id)
        || !first.has_text && only_first(&|id| letters(id) != letters(&below[0].id));
    if unlike {
        return Err(Error::input(format!(
            "{} looks like a title or a header, since its id is unlike those below it",
            quote(first.line.trim())
        ))
        .advise("Remove it, or put a header above the data that names the columns `id` and `text`.")
        .at_line(lines.path(), first.number));
    }
    Ok(())
}

/// Calls `row` with the line number and cells of every row that is not empty, after line `skip`.
pub fn rows(
    lines: &mut Lines,
    separator: Separator,
    skip: u64,
    row: &mut dyn FnMut(u64, &[&str]) -> Result<()>,
) -> Result<()> {
    let path = lines.path().to_owned();
    let mut splitter = Splitter::new(separator);
    let mut joined = String::new();
    while let Some((number, mut line)) = lines.next_line()? {
        if number <= skip {
            continue;
        }
        if let Separator::Quoted(byte) = separator
            && ends_in_quotes(line, byte, false)
        {
            joined.clear();
            joined.push_str(line);
            join_quoted(lines, byte, &mut joined).map_err(|error| error.at_line(&path, number))?;
            line = &joined;
        }
        let cells = splitter.split(line);
        if cells.iter().any(|cell| !cell.trim().is_empty()) {
            row(number, &cells).map_err(|error| error.at_line(&path, number))?;
        }
    }
    Ok(())
}

/// Appends lines until the open quote closes. The csv crate would take a stray quote to swallow
/// the rows after it, in silence.
fn join_quoted(lines: &mut Lines, separator: u8, joined: &mut String) -> Result<()> {
    let unclosed = || {
        Error::input("a quote opens here and does not close at the end of a cell")
            .advise("Put the cell in quotes and double the quotes inside it, or save the file as JSON Lines.")
    };
    loop {
        let (_, line) = lines.next_line()?.ok_or_else(unclosed)?;
        joined.push('\n');
        joined.push_str(line);
        if joined.len() > LINE_LIMIT {
            return Err(too_long());
        }
        let inner = line.replace("\"\"", "");
        let (inside, after) = inner.split_once('"').unwrap_or((&inner, ""));
        let swallows_a_row = separator == b'\t' && inside.trim().contains('\t');
        if swallows_a_row || after.bytes().next().is_some_and(|next| next != separator) {
            return Err(unclosed());
        }
        if !ends_in_quotes(line, separator, true) {
            return Ok(());
        }
    }
}

/// Whether a quoted cell is still open at the end of the line.
fn ends_in_quotes(line: &str, separator: u8, mut open: bool) -> bool {
    let bytes = line.as_bytes();
    let mut closed_at = None;
    for at in memchr::memchr_iter(b'"', bytes) {
        if open {
            (open, closed_at) = (false, Some(at + 1));
        } else {
            open = at == 0 || bytes[at - 1] == separator || closed_at == Some(at);
        }
    }
    open
}

struct Splitter {
    separator: Separator,
    csv: Option<csv_core::Reader>,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Splitter {
    fn new(separator: Separator) -> Self {
        Self { separator, csv: None, text: Vec::new(), ends: Vec::new() }
    }

    fn split<'a>(&'a mut self, line: &'a str) -> Vec<&'a str> {
        match self.separator {
            Separator::Blanks => line.split_ascii_whitespace().collect(),
            Separator::Plain(byte) => line.split(char::from(byte)).collect(),
            Separator::Quoted(byte) if !line.contains('"') => line.split(char::from(byte)).collect(),
            Separator::Quoted(byte) => self.unquote(line, byte),
        }
    }

    fn unquote(&mut self, line: &str, separator: u8) -> Vec<&str> {
        let csv = self.csv.get_or_insert_with(|| {
            // The line is one whole record already, so nothing in it may end one.
            csv_core::ReaderBuilder::new().delimiter(separator).terminator(csv_core::Terminator::Any(0xff)).build()
        });
        csv.reset();
        self.text.resize(line.len() + 1, 0);
        self.ends.resize(memchr::memchr_iter(separator, line.as_bytes()).count() + 2, 0);
        let (state, _, written, mut cells) = csv.read_record(line.as_bytes(), &mut self.text, &mut self.ends);
        if state == ReadRecordResult::InputEmpty {
            cells += csv.read_record(&[], &mut self.text[written..], &mut self.ends[cells..]).3;
        }
        let mut start = 0;
        let cell = |&end: &usize| std::str::from_utf8(&self.text[std::mem::replace(&mut start, end)..end]);
        // Only ASCII was removed, so each cell is still UTF-8.
        self.ends[..cells].iter().map(cell).map(Result::unwrap_or_default).collect()
    }
}

//! Turns a path or a pipe into numbered lines of text, within the stated limits.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::encoding::Encoding;
use crate::error::{Error, Result};

/// The longest line or record, in bytes.
pub const LINE_LIMIT: usize = 64 << 20;
/// How much of a file's start decides its form.
pub const HEAD: usize = 256 << 10;

/// Refuses a compressed file that unpacks to far more than text ever does.
pub fn check_expansion(packed: u64, unpacked: u64) -> Result<()> {
    if unpacked > (128 << 20) + packed.saturating_mul(200) {
        return Err(Error::input("the file unpacks to more than 128 MiB plus 200 times its size")
            .advise("That is the limit for compressed input. If the file is sound, unpack it first."));
    }
    Ok(())
}

/// An opened file, unpacked.
pub enum Source {
    Text(Lines),
    Parquet(Box<dyn Read>),
}

impl Source {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path, encoding: Encoding) -> Result<Self> {
        let reader: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path).map_err(|error| {
                Error::io(format!("cannot open it: {error}")).caused_by(error).advise("Check the path.").in_file(path)
            })?)
        };
        Self::from_reader(reader, path, encoding).map_err(|error| error.in_file(path))
    }

    /// Reads from `reader`, calling it `path` in messages.
    pub fn from_reader(reader: Box<dyn Read>, path: &Path, Encoding(named): Encoding) -> Result<Self> {
        let (magic, reader) = peek(unpack(reader)?, if named.is_some() { HEAD } else { 8 })?;
        if magic.starts_with(b"PAR1") {
            return Ok(Self::Parquet(reader));
        }
        if magic.starts_with(b"PK\x03\x04") {
            return Err(
                Error::input("this is a zip archive or a workbook").advise("Unpack it, or save the sheet as CSV.")
            );
        }
        let named = named.filter(|_| encoding_rs::Encoding::for_bom(&magic).is_none());
        if let Some(named) = named.filter(|named| named.is_ascii_compatible() && is_plainly_utf8(&magic)) {
            return Err(Error::input(format!("this is UTF-8 text, which {} would garble", named.name()))
                .advise("Name the input that has the other encoding, as in --encoding=docs=windows-1252."));
        }
        let text = DecodeReaderBytesBuilder::new().encoding(named).utf8_passthru(true).strip_bom(true).build(reader);
        let (head, reader) = peek(Box::new(text), HEAD)?;
        // Spreadsheets on a Mac can end lines with CR alone.
        let end = if head.trim_ascii_end().contains(&b'\n') || !head.contains(&b'\r') { b'\n' } else { b'\r' };
        Ok(Self::Text(Lines {
            path: path.to_owned(),
            head: String::from_utf8_lossy(&head).replace(char::from(end), "\n"),
            reader: BufReader::with_capacity(1 << 16, reader),
            end,
            encoding: Encoding(named),
            number: 0,
            buffer: Vec::new(),
        }))
    }
}

/// The text of a file, a line at a time.
pub struct Lines {
    path: PathBuf,
    head: String,
    reader: BufReader<Box<dyn Read>>,
    end: u8,
    encoding: Encoding,
    number: u64,
    buffer: Vec<u8>,
}

impl Lines {
    /// Opens a file that can only be text.
    pub fn open(path: &Path) -> Result<Self> {
        match Source::open(path, Encoding::default())? {
            Source::Text(lines) => Ok(lines),
            Source::Parquet(_) => Err(Error::input("expected text, found Parquet").in_file(path)),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The start of the text, for telling its form.
    pub fn head(&self) -> &str {
        &self.head
    }

    /// The next line and its number, without its line end.
    pub fn next_line(&mut self) -> Result<Option<(u64, &str)>> {
        self.buffer.clear();
        self.number += 1;
        let here = |error: Error| error.at_line(&self.path, self.number);
        let read = (&mut self.reader).take(LINE_LIMIT as u64 + 1).read_until(self.end, &mut self.buffer);
        match read.map_err(|error| here(error.into()))? {
            0 => return Ok(None),
            length if length > LINE_LIMIT => return Err(here(too_long())),
            _ => {}
        }
        // UTF-16 without its byte-order mark is valid UTF-8 full of zeros.
        let line = std::str::from_utf8(&self.buffer)
            .ok()
            .filter(|_| memchr::memchr(0, &self.buffer).is_none() || self.number > 1);
        // The decoder marks what it cannot read.
        let line = line.filter(|line| self.encoding.0.is_none() || !line.contains(char::REPLACEMENT_CHARACTER));
        let line = line.ok_or_else(|| here(not_text(self.encoding)))?;
        // Files joined with `cat` keep their byte-order marks.
        Ok(Some((self.number, line.trim_end_matches(['\n', '\r']).trim_start_matches('\u{feff}'))))
    }

    /// All that is left, for a small file that is parsed whole.
    pub fn into_text(mut self) -> Result<String> {
        let mut text = String::new();
        while let Some((_, line)) = self.next_line()? {
            text.push_str(line);
            text.push('\n');
            if text.len() > LINE_LIMIT {
                return Err(Error::input("the file is over the limit of 64 MiB").in_file(&self.path));
            }
        }
        Ok(text)
    }

    /// All that is left, for a parser that streams. It fails on a record over the limit, so the parser
    /// must say where each one ends.
    pub fn into_reader(self) -> (impl BufRead, RecordEnds) {
        let ends = RecordEnds(Rc::default());
        let counted = Counted { inner: Box::new(self.reader), bytes: Rc::clone(&ends.0) };
        (BufReader::new(Bounded(counted)), ends)
    }
}

/// Holds how many bytes were read since a record ended.
pub struct RecordEnds(Rc<Cell<u64>>);

impl RecordEnds {
    pub fn mark(&self) {
        self.0.set(0);
    }
}

struct Bounded(Counted);

impl Read for Bounded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.bytes.get() > LINE_LIMIT as u64 {
            return Err(io::Error::other(too_long()));
        }
        self.0.read(buffer)
    }
}

/// Whether it is UTF-8 and not only ASCII, which text in another encoding hardly ever is.
fn is_plainly_utf8(head: &[u8]) -> bool {
    !head.is_ascii()
        && std::str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none() && head.len() == HEAD)
}

/// The error for bytes that are no text in this encoding.
pub fn not_text(Encoding(named): Encoding) -> Error {
    Error::input(format!("this is not {} text", named.unwrap_or(encoding_rs::UTF_8).name())).advise(
        "Save the file as UTF-8 (\"CSV UTF-8\" in a spreadsheet). Or name a data file's encoding, as in --encoding=windows-1252.",
    )
}

/// The error for a line or record over [`LINE_LIMIT`].
pub fn too_long() -> Error {
    Error::input("this line or record is over the limit of 64 MiB")
        .advise("Check that the file is the right one, and that its quotes and tags are closed.")
}

/// The files that a path stands for: itself, or those in a folder, in order of name.
pub fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().min_depth(1);
    for entry in walk.into_iter().filter_entry(|entry| holds_data(&entry.file_name().to_string_lossy())) {
        let entry = entry.map_err(|error| Error::input(error.to_string()).in_file(path))?;
        if !entry.file_type().is_dir() {
            files.push(entry.into_path());
        }
    }
    if files.is_empty() {
        return Err(Error::input("the folder holds no files").in_file(path));
    }
    Ok(files)
}

/// False for the files that systems and publishers leave beside data.
pub fn holds_data(name: &str) -> bool {
    let name = name.to_lowercase();
    let beside = [".", "_success", "__macosx", "~$", "readme", "license", "licence", "thumbs.db", "desktop.ini"];
    !beside.iter().any(|start| name.starts_with(start)) && !name.ends_with(".md")
}

/// The first bytes of a stream, and the stream with them put back.
fn peek(mut reader: Box<dyn Read>, length: usize) -> Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    reader.by_ref().take(length as u64).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

fn unpack(reader: Box<dyn Read>) -> Result<Box<dyn Read>> {
    let (magic, reader) = peek(reader, 4)?;
    let packed = Rc::new(Cell::new(0));
    let counted = |inner| Counted { inner, bytes: Rc::clone(&packed) };
    let inner: Box<dyn Read> = match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(counted(reader))),
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50, 0x2a, 0x4d, 0x18] => Box::new(zstd::Decoder::new(counted(reader))?),
        _ => return Ok(reader),
    };
    Ok(Box::new(Unpacked { inner, packed, bytes: 0 }))
}

struct Counted {
    inner: Box<dyn Read>,
    bytes: Rc<Cell<u64>>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        self.bytes.set(self.bytes.get() + read as u64);
        Ok(read)
    }
}

struct Unpacked {
    inner: Box<dyn Read>,
    packed: Rc<Cell<u64>>,
    bytes: u64,
}

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer).map_err(|error| {
            io::Error::other(
                Error::input(format!("the compressed data is damaged or cut short ({error})"))
                    .advise("Download or copy the file again."),
            )
        })?;
        self.bytes += read as u64;
        check_expansion(self.packed.get(), self.bytes).map_err(io::Error::other)?;
        Ok(read)
    }
}

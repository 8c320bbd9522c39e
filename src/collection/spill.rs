//! Bytes that are appended and read back: in memory, or once they are many, in a temporary file.

use std::fs::File;
use std::io::Write;
use std::ops::Range;

use tantivy::HasLen;
use tantivy::directory::FileSlice;

use crate::error::{Error, Result};
use crate::io::scratch::Scratch;

/// So many bytes may stay in memory.
const HELD: usize = if cfg!(test) { 2000 } else { 64 << 20 };

pub struct Spill {
    on_disk: bool,
    written: FileSlice,
    /// What follows that.
    held: Vec<u8>,
    /// Declared last, so that the file is closed before it is removed.
    scratch: Option<Scratch>,
}

impl Spill {
    pub fn new(on_disk: bool) -> Self {
        Self { on_disk, written: FileSlice::empty(), held: Vec::new(), scratch: None }
    }

    pub fn size(&self) -> u64 {
        (self.written.len() + self.held.len()) as u64
    }

    /// Appends one record, in pieces.
    pub fn push(&mut self, pieces: &[&[u8]]) -> Result<()> {
        pieces.iter().for_each(|piece| self.held.extend_from_slice(piece));
        if self.on_disk && self.held.len() > HELD {
            let scratch = self.scratch.take().map_or_else(Scratch::temporary, Ok)?;
            let path = self.scratch.insert(scratch).path().join("records");
            let appended =
                File::options().create(true).append(true).open(&path).and_then(|mut file| file.write_all(&self.held));
            self.written = appended.and_then(|()| FileSlice::open(&path)).map_err(|error| {
                Error::from(error).advise("Make room for the collection there, or set TMPDIR.").in_file(&path)
            })?;
            self.held.clear();
        }
        Ok(())
    }

    /// Shows `read` the bytes of one record.
    pub fn read<T>(&self, record: Range<u64>, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let (start, end, written) = (record.start as usize, record.end as usize, self.written.len());
        Ok(match start.checked_sub(written) {
            Some(start) => read(&self.held[start..end - written]),
            None => read(&self.written.read_bytes_slice(start..end)?),
        })
    }
}

//! Reads the rows of a Parquet file as records.

use std::fs::File;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::Value;

use super::json::Sink;
use super::source::check_expansion;
use crate::error::{Error, Result};

/// Calls `sink` with each row and its number.
pub fn records(mut reader: Box<dyn Read>, path: &Path, sink: Sink) -> Result<()> {
    // The table of contents is at the end, so a pipe or a compressed file needs a copy to seek in.
    let file = match File::open(path).ok().filter(|_| path.is_file()).filter(is_parquet) {
        Some(file) => file,
        None => {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut reader, &mut copy)?;
            copy
        }
    };
    let size = file.metadata()?.len();
    let table = guarded(|| SerializedFileReader::new(file))?;
    let unpacked = table.metadata().row_groups().iter().map(|group| group.total_byte_size().unsigned_abs());
    check_expansion(size, unpacked.fold(0, u64::saturating_add))?;
    let mut rows = guarded(|| table.get_row_iter(None))?;
    let mut number = 0;
    while let Some(row) = guarded(|| rows.next().transpose())? {
        number += 1;
        if let Value::Object(record) = row.to_json_value() {
            sink(number, record).map_err(|error| error.at(format_args!("{}, row {number}", path.display())))?;
        }
    }
    Ok(())
}

fn is_parquet(mut file: &File) -> bool {
    let mut magic = [0; 4];
    file.read_exact(&mut magic).is_ok() && &magic == b"PAR1"
}

/// The parquet crate panics on some damaged pages and on types it cannot convert.
fn guarded<T>(read: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T> {
    let cause = match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "a page is damaged or has a type that cannot be read".to_owned(),
    };
    Err(Error::new(format!("cannot read this Parquet file: {cause}"))
        .advise("Download it again, or export it as JSON Lines."))
}

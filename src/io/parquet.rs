//! Reads the rows of a Parquet file as records.

use std::fs::File;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use parquet::column::reader::ColumnReader;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use super::json::Sink;
use super::parquet_values::Values;
use super::source::{LINE_LIMIT, check_expansion, too_long};
use crate::error::{Error, Result};

/// What an item of a list counts for, however small it is in the file.
const ITEM_BYTES: u64 = 16;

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
    check_lists(&table, size)?;
    let values = Values::of(table.metadata().file_metadata().schema_descr());
    let mut rows = guarded(|| table.get_row_iter(None))?;
    // A dictionary repeats its entries for free, so the sizes that the file states are not those of its rows.
    let (mut number, mut unpacked) = (0, 0);
    while let Some(row) = guarded(|| rows.next().transpose())? {
        number += 1;
        let here = |error: Error| error.at(format_args!("{}, row {number}", path.display()));
        let bytes: usize = row.get_column_iter().map(|(_, field)| bytes_in(field)).sum();
        if bytes > LINE_LIMIT {
            return Err(here(too_long()));
        }
        unpacked += bytes as u64;
        check_expansion(size, unpacked)?;
        sink(number, guarded(|| Ok(values.record(&row, &mut Vec::new())))?).map_err(here)?;
    }
    Ok(())
}

fn bytes_in(field: &Field) -> usize {
    match field {
        Field::Str(text) => text.len(),
        Field::Bytes(bytes) => bytes.len(),
        Field::Group(row) => row.get_column_iter().map(|(_, field)| bytes_in(field)).sum(),
        Field::ListInternal(list) => list.elements().iter().map(bytes_in).sum(),
        Field::MapInternal(map) => map.entries().iter().map(|(key, value)| bytes_in(key) + bytes_in(value)).sum(),
        _ => 1,
    }
}

/// A list can repeat one entry any number of times in a single row, so lists are measured before a row is built.
fn check_lists(table: &dyn FileReader, size: u64) -> Result<()> {
    for group in 0..table.num_row_groups() {
        let group = guarded(|| table.get_row_group(group))?;
        let lists = group
            .metadata()
            .columns()
            .iter()
            .enumerate()
            .filter(|(_, column)| column.column_descr().max_rep_level() > 0);
        for (at, column) in lists {
            check_expansion(size, column.num_values().unsigned_abs().saturating_mul(ITEM_BYTES))?;
            let ColumnReader::ByteArrayColumnReader(mut reader) = guarded(|| group.get_column_reader(at))? else {
                continue;
            };
            loop {
                let mut items = Vec::new();
                if guarded(|| reader.read_records(1, Some(&mut Vec::new()), Some(&mut Vec::new()), &mut items))?.0 == 0
                {
                    break;
                }
                if items.iter().map(|item| item.len()).sum::<usize>() > LINE_LIMIT {
                    return Err(too_long());
                }
            }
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
    Err(Error::input(format!("cannot read this Parquet file: {cause}"))
        .advise("Download it again, or export it as JSON Lines."))
}

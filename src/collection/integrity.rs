//! Refuses an index whose files have changed since it was built. Tantivy itself trusts what it reads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::kept::Fields;
use super::{Index, Source};
use crate::error::{Error, Result};

pub fn damaged(what: impl std::fmt::Display) -> Error {
    Error::input(format!("the index is damaged: {what}")).advise("Build it again with `exir index`.")
}

/// Reads every file of every segment against the checksum in its footer.
pub fn check_files(folder: &Path) -> Result<()> {
    let index = tantivy::Index::open_in_dir(folder).map_err(damaged)?;
    if index.schema() != Fields::schema().1 {
        return Err(damaged("meta.json names other fields"));
    }
    let segments: Vec<_> = index.searchable_segment_ids().map_err(damaged)?.iter().map(|id| id.uuid_string()).collect();
    // A file that is missing shows when its segment is opened.
    let mut files: Vec<_> =
        std::fs::read_dir(folder)?.flatten().map(|entry| PathBuf::from(entry.file_name())).collect();
    files.retain(|file| file.file_prefix().is_some_and(|prefix| segments.iter().any(|id| prefix == id.as_str())));
    files.sort();
    let is_sound = |file: &Path| {
        matches!(catch_unwind(AssertUnwindSafe(|| index.directory().validate_checksum(file))), Ok(Ok(true)))
    };
    match files.par_iter().find_first(|file| !is_sound(file)) {
        Some(file) => Err(damaged(format_args!("{} does not match its checksum", file.display()))),
        None => Ok(()),
    }
}

/// The manifest of format 1 has no checksum, but its number of tokens can be counted again.
pub fn check_lengths(index: Index) -> Result<Index> {
    let lengths = index.segments.iter().flat_map(|segment| segment.lengths());
    if lengths.map(|&length| u64::from(length)).sum::<u64>() != index.summary().tokens {
        return Err(damaged("its documents' lengths do not sum to its number of tokens"));
    }
    Ok(index)
}

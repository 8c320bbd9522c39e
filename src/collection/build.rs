//! Makes an index: in memory, for the occasion, or to keep.

use std::fs;
use std::path::Path;

use tantivy::IndexSettings;
use tantivy::store::Compressor;

use super::builder::Builder;
use super::index::{Fields, Index};
use super::manifest::{BuiltFrom, Manifest};
use crate::data::{Document, ids};
use crate::error::{Error, Result};
use crate::io::scratch::{self, Scratch};
use crate::io::source::{self, Source};
use crate::io::table::Table;
use crate::io::{DocumentFields, documents};
use crate::progress::Progress;
use crate::text::AnalyserOptions;

/// The low bits of an origin are the line, and the rest the file.
const LINE_BITS: u32 = 40;

/// How to read and analyse documents.
#[derive(Debug, Clone, Default)]
pub struct IndexOptions {
    /// Where ids and texts are.
    pub fields: DocumentFields,
    /// What is asked of the analyser.
    pub analyser: AnalyserOptions,
    /// The files' encoding.
    pub encoding: crate::io::Encoding,
}

impl Index {
    /// Indexes these documents in memory.
    ///
    /// As in a file, it is an error if there are none, if an id is empty or too long, or if two different
    /// documents have one id.
    pub fn in_memory(
        documents: impl IntoIterator<Item = Document>,
        analyser: &AnalyserOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let index = tantivy_builder().create_in_ram()?;
        let mut builder = Builder::new(&index, analyser, progress)?;
        let place = |number: u64| format!("document number {number}");
        for (number, document) in (1..).zip(documents) {
            ids::check(&[&document.id]).map_err(|error| error.at(place(number)))?;
            builder.push(number, document)?;
        }
        let manifest = builder.finish(&index, &place)?;
        Self::of(&index, manifest.ok_or_else(|| Error::input("there are no documents").advise("Give at least one."))?)
    }

    /// Indexes the documents of a table in memory. It has the columns that a file may have.
    pub fn of_table(table: &dyn Table, options: &IndexOptions, progress: &dyn Progress) -> Result<Self> {
        let (index, what) = (tantivy_builder().create_in_ram()?, "the documents");
        let mut builder = Builder::new(&index, &options.analyser, progress)?;
        documents::of_table(table, what, &options.fields, &mut |row, document| builder.push(row, document))?;
        let manifest = builder.finish(&index, &|row| format!("{what}, row {row}"))?;
        let manifest = manifest.ok_or_else(|| {
            Error::input("there are no documents with text").advise("Name the text's column with --text-field.")
        })?;
        Self::of(
            &index,
            Manifest { built_from: Some(BuiltFrom { path: None, fields: options.fields.clone() }), ..manifest },
        )
    }

    /// Indexes a file or a folder of documents for the occasion. Dropping the index removes it.
    pub fn temporary(documents: &Path, options: &IndexOptions, progress: &dyn Progress) -> Result<Self> {
        let scratch = Scratch::temporary()?;
        build(documents, scratch.path(), options, progress)?;
        let mut index = Self::just_built(scratch.path())?;
        index.scratch = Some(scratch);
        Ok(index)
    }

    /// Builds an index to keep. An index already in `folder` stays until the new one is whole.
    pub fn create(documents: &Path, folder: &Path, options: &IndexOptions, progress: &dyn Progress) -> Result<Self> {
        let folder = &folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        refuse_foreign(folder)?;
        let scratch = Scratch::beside(folder)?;
        let (new, old) = (scratch.path().join("new"), scratch.path().join("old"));
        fs::create_dir(&new)?;
        build(documents, &new, options, progress)?;
        let swap = || {
            if folder.exists() {
                fs::rename(folder, &old)?;
            }
            fs::rename(&new, folder).inspect_err(|_| drop(fs::rename(&old, folder)))
        };
        scratch::uninterrupted(swap).map_err(|error| Error::from(error).in_file(folder))?;
        Self::just_built(folder)
    }
}

/// Replacing a folder removes all that is in it, so it may hold an index and nothing else.
fn refuse_foreign(folder: &Path) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    let ours = |name: &str| {
        let segment = name
            .split_once('.')
            .is_some_and(|(id, _)| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let named = ["exir-index.json", "meta.json", ".managed.json"].contains(&name) || name.starts_with(".tantivy-");
        Manifest::exists(folder) && (segment || named)
    };
    let replaceable = fs::read_dir(folder)
        .is_ok_and(|entries| entries.flatten().all(|entry| ours(&entry.file_name().to_string_lossy())));
    if !replaceable {
        return Err(Error::usage("this holds something other than an exir index, so it is not replaced")
            .advise("Choose a new or empty folder.")
            .in_file(folder));
    }
    Ok(())
}

fn tantivy_builder() -> tantivy::IndexBuilder {
    // Documents are fetched singly and at random, so blocks are small and not compressed.
    let settings = IndexSettings {
        docstore_compression: Compressor::None,
        docstore_blocksize: 2048,
        docstore_compress_dedicated_thread: false,
        ..IndexSettings::default()
    };
    tantivy::Index::builder().schema(Fields::schema().1).settings(settings)
}

fn build(documents: &Path, folder: &Path, options: &IndexOptions, progress: &dyn Progress) -> Result<()> {
    let files = source::files(documents)?;
    let index = tantivy_builder().create_in_dir(folder)?;
    let mut builder = Builder::new(&index, &options.analyser, progress)?;
    for (number, file) in (0u64..).zip(&files) {
        let mut failure = None;
        let read =
            documents::read(Source::open(file, options.encoding)?, file, &options.fields, &mut |line, document| {
                builder.push(number << LINE_BITS | line, document).inspect_err(|error| failure = Some(error.clone()))
            });
        // A failure of the index is no fault of the line that was being read.
        read.map_err(|error| failure.unwrap_or(error))?;
    }
    let place = |origin: u64| {
        format!("{}, line {}", files[(origin >> LINE_BITS) as usize].display(), origin % (1 << LINE_BITS))
    };
    let manifest = builder.finish(&index, &place)?.ok_or_else(|| {
        Error::input("there are no documents with text").advise("Check that it is the right file.").in_file(documents)
    })?;
    let path =
        documents.canonicalize().ok().filter(|path| path.to_str().is_some() && (path.is_file() || path.is_dir()));
    let built_from = Some(BuiltFrom { path, fields: options.fields.clone() });
    Manifest { built_from, ..manifest }.write(folder)
}

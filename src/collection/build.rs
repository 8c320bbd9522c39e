//! Makes an index: in memory, for the occasion, or to keep.

use std::fs;
use std::path::{Path, PathBuf};

use super::builder::{Builder, Built, Place, Writer};
use super::counted::Counted;
use super::index::Index;
use super::keeping::Keeping;
use super::manifest::{BuiltFrom, Manifest};
use super::term_sample::{self, TermSample};
use crate::data::{Document, ids};
use crate::error::{Error, Result};
use crate::io::scratch::{self, Scratch};
use crate::io::source::{self, Source};
use crate::io::table::Table;
use crate::io::{DocumentFields, documents};
use crate::progress::Progress;
use crate::text::{AnalyserOptions, Lexicon};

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
        let place = |number: u64| format!("document number {number}");
        let mut builder = Builder::new(Counted::new(false), analyser, &place, progress);
        for (number, document) in (1..).zip(documents) {
            ids::check(&[&document.id]).map_err(|error| error.at(place(number)))?;
            builder.push(number, document)?;
        }
        Self::counted(
            builder.finish()?.ok_or_else(|| Error::input("there are no documents").advise("Give at least one."))?,
        )
    }

    /// Indexes the documents of a table in memory. It has the columns that a file may have.
    pub fn of_table(table: &dyn Table, options: &IndexOptions, progress: &dyn Progress) -> Result<Self> {
        let (what, mut failure) = ("the documents", None);
        let place = |row| format!("{what}, row {row}");
        let mut builder = Builder::new(Counted::new(false), &options.analyser, &place, progress);
        let read = documents::of_table(table, what, &options.fields, &mut |row, document| {
            builder.push(row, document).inspect_err(|error| failure = Some(error.clone()))
        });
        read.map_err(|error| failure.unwrap_or(error))?;
        let mut built = builder.finish()?.ok_or_else(|| {
            Error::input("there are no documents with text").advise("Name the text's column with --text-field.")
        })?;
        built.manifest.built_from = Some(BuiltFrom { path: None, fields: options.fields.clone() });
        Self::counted(built)
    }

    /// Indexes a file or a folder of documents for the occasion. A large one takes temporary files, which dropping the index removes.
    pub fn temporary(documents: &Path, options: &IndexOptions, progress: &dyn Progress) -> Result<Self> {
        let files = source::files(documents)?;
        Self::counted(build(Counted::new(true), documents, &files, options, progress)?)
    }

    fn counted(Built { writer, manifest, fingerprint, words }: Built<Counted>) -> Result<Self> {
        let manifest = Manifest { fingerprint: fingerprint.to_string(), ..manifest };
        Self::of(vec![Box::new(writer.finish(words.clone())?)], manifest, words)
    }

    /// Builds an index to keep. An index already in `folder` stays until the new one is whole.
    pub fn create(documents: &Path, folder: &Path, options: &IndexOptions, progress: &dyn Progress) -> Result<Self> {
        let folder = &folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        refuse_foreign(folder)?;
        let scratch = Scratch::beside(folder)?;
        let (new, old) = (scratch.path().join("new"), scratch.path().join("old"));
        fs::create_dir(&new)?;
        let files = source::files(documents)?;
        let built = build(Keeping::new(&new)?, documents, &files, options, progress)?;
        let manifest = built.commit(&new, &|origin| place(&files, origin), progress)?;
        let sample = TermSample::draw(
            &Self::load(&new, manifest.clone())?,
            &mut Lexicon::new(manifest.analyser.clone().into()),
        )?;
        Manifest { term_sample: Some(sample.write(&new)?), ..manifest }.write(&new)?;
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
        let named = ["exir-index.json", "meta.json", ".managed.json", term_sample::FILE].contains(&name)
            || name.starts_with(".tantivy-");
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

fn place(files: &[PathBuf], origin: u64) -> String {
    format!("{}, line {}", files[(origin >> LINE_BITS) as usize].display(), origin % (1 << LINE_BITS))
}

/// Reads the `files` that `documents` stands for.
fn build<W: Writer>(
    writer: W,
    documents: &Path,
    files: &[PathBuf],
    options: &IndexOptions,
    progress: &dyn Progress,
) -> Result<Built<W>> {
    let place: Place = &|origin| place(files, origin);
    let mut builder = Builder::new(writer, &options.analyser, place, progress);
    for (number, file) in (0u64..).zip(files) {
        let mut failure = None;
        let read =
            documents::read(Source::open(file, options.encoding)?, file, &options.fields, &mut |line, document| {
                builder.push(number << LINE_BITS | line, document).inspect_err(|error| failure = Some(error.clone()))
            });
        // A failure of the index is no fault of the line that was being read.
        read.map_err(|error| failure.unwrap_or(error))?;
    }
    let mut built = builder.finish()?.ok_or_else(|| {
        Error::input("there are no documents with text").advise("Check that it is the right file.").in_file(documents)
    })?;
    let path =
        documents.canonicalize().ok().filter(|path| path.to_str().is_some() && (path.is_file() || path.is_dir()));
    built.manifest.built_from = Some(BuiltFrom { path, fields: options.fields.clone() });
    Ok(built)
}

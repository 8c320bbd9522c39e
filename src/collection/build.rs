//! Builds an index from files of documents, streaming.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use tantivy::indexer::{NoMergePolicy, UserOperation};
use tantivy::schema::{IndexRecordOption, Value};
use tantivy::store::Compressor;
use tantivy::termdict::TermMerger;
use tantivy::{DocSet, IndexSettings, IndexWriter, TERMINATED, TantivyDocument, Term};
use xxhash_rust::xxh3::xxh3_64;

use super::index::{Fields, Index, Segment};
use super::manifest::{BuiltFrom, FORMAT, Manifest};
use crate::data::{Document, Fingerprint, Record};
use crate::error::{Error, Result, quote};
use crate::io::scratch::{self, Scratch};
use crate::io::source::{self, Source};
use crate::io::{DocumentFields, documents};
use crate::progress::Progress;
use crate::text::{Analyser, AnalyserOptions, Language, Lexicon};

/// Documents are analysed in batches of this many bytes. The first batch tells the language.
const BATCH_BYTES: usize = 1 << 20;
const GROUP_BYTES: usize = 4 << 10;
const WRITER_BYTES: usize = 400 << 20;
/// Beyond this many, the names of metadata fields are not recorded.
const FIELD_NAMES: usize = 10_000;
/// The low bits of an origin are the line, and the rest the file.
const LINE_BITS: u32 = 40;

/// How to read and analyse documents.
#[derive(Debug, Clone, Default)]
pub struct IndexOptions {
    /// Where ids and texts are.
    pub fields: DocumentFields,
    /// What is asked of the analyser.
    pub analyser: AnalyserOptions,
}

impl Index {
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
        return Err(Error::new("this holds something other than an exir index, so it is not replaced")
            .advise("Choose a new or empty folder.")
            .in_file(folder));
    }
    Ok(())
}

fn build(documents: &Path, folder: &Path, options: &IndexOptions, progress: &dyn Progress) -> Result<()> {
    let files = source::files(documents)?;
    progress.stage("Indexing documents", None);
    let (fields, schema) = Fields::schema();
    // Documents are fetched singly and at random, so blocks are small and not compressed.
    let settings = IndexSettings {
        docstore_compression: Compressor::None,
        docstore_blocksize: 2048,
        docstore_compress_dedicated_thread: false,
        ..IndexSettings::default()
    };
    let index = tantivy::Index::builder().schema(schema).settings(settings).create_in_dir(folder)?;
    let writer = index.writer_with_num_threads(1, WRITER_BYTES)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    let mut builder = Builder {
        writer,
        fields,
        options,
        progress,
        batch: Vec::new(),
        bytes: 0,
        lexicons: Vec::new(),
        manifest: None,
        fingerprint: Fingerprint::default(),
    };
    for (number, file) in (0u64..).zip(&files) {
        let mut failure = None;
        let read = documents::read(Source::open(file)?, file, &options.fields, &mut |line, document| {
            builder.push(number << LINE_BITS | line, document).inspect_err(|error| failure = Some(error.clone()))
        });
        // A failure of the index is no fault of the line that was being read.
        read.map_err(|error| failure.unwrap_or(error))?;
    }
    builder.flush()?;
    builder.writer.commit()?;
    builder.drop_repeats(&index, &files)?;
    // One segment makes every look-up quicker, and deleted documents count in statistics until a merge.
    let segments = index.searchable_segment_ids()?;
    if segments.len() > 1 {
        progress.stage("Finishing the index", None);
        builder.writer.merge(&segments).wait()?;
        builder.writer.garbage_collect_files().wait()?;
    }
    let Builder { writer, manifest, fingerprint, .. } = builder;
    writer.wait_merging_threads()?;
    let manifest = manifest.ok_or_else(|| {
        Error::new("there are no documents with text").advise("Check that it is the right file.").in_file(documents)
    })?;
    let path =
        documents.canonicalize().ok().filter(|path| path.to_str().is_some() && (path.is_file() || path.is_dir()));
    let built_from = Some(BuiltFrom { path, fields: options.fields.clone() });
    Manifest { fingerprint: fingerprint.to_string(), built_from, ..manifest }.write(folder)
}

struct Builder<'a> {
    writer: IndexWriter,
    fields: Fields,
    options: &'a IndexOptions,
    progress: &'a dyn Progress,
    batch: Vec<(u64, Document)>,
    bytes: usize,
    lexicons: Vec<Lexicon>,
    manifest: Option<Manifest>,
    fingerprint: Fingerprint,
}

impl Builder<'_> {
    fn push(&mut self, origin: u64, document: Document) -> Result<()> {
        self.bytes += document.text.len() + 64 * (1 + document.metadata.len());
        self.batch.push((origin, document));
        if self.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        if self.batch.is_empty() {
            return Ok(());
        }
        let mut manifest = self.manifest.take().map_or_else(|| self.start(), Ok)?;
        let fields = self.fields;
        let shares = self.batch.par_chunks(self.batch.len().div_ceil(self.lexicons.len()));
        let entries: Vec<Vec<_>> = shares
            .zip(&mut self.lexicons)
            .map(|(share, lexicon)| {
                lexicon.trim();
                share.iter().map(|(origin, document)| entry(fields, *origin, document, lexicon)).collect()
            })
            .collect();
        let (entries, lengths): (Vec<_>, Vec<u64>) = entries.into_iter().flatten().unzip();
        self.queue(entries)?;
        manifest.documents += lengths.len() as u64;
        manifest.tokens += lengths.iter().sum::<u64>();
        for (_, document) in self.batch.drain(..) {
            self.fingerprint.0 = self.fingerprint.0.wrapping_add(document.fingerprint().0);
            note_fields(&document.metadata, "", &mut manifest.fields);
        }
        self.progress.advance(lengths.len() as u64);
        (self.manifest, self.bytes) = (Some(manifest), 0);
        Ok(())
    }

    /// Tantivy queues up to 10,000 groups, so they are kept small enough not to pile up in memory.
    fn queue(&mut self, entries: Vec<TantivyDocument>) -> Result<()> {
        let size = (entries.len() * GROUP_BYTES / BATCH_BYTES).max(1);
        let mut operations = entries.into_iter().map(UserOperation::Add).peekable();
        while operations.peek().is_some() {
            self.writer.run(operations.by_ref().take(size).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// Chooses the analyser from the options and the first batch.
    fn start(&mut self) -> Result<Manifest> {
        let texts: Vec<_> = self.batch.iter().map(|(_, document)| &document.text[..]).collect();
        let detected = Language::detect(&texts);
        let analyser = Analyser::of(detected.unwrap_or(Language::ENGLISH)).with(&self.options.analyser)?;
        let looks = |language: Language| {
            if language == Language::NONE { "to be in no one language that exir stems" } else { language.name() }
        };
        match (self.options.analyser.language, detected) {
            (None, Some(found)) if found != Language::ENGLISH => {
                self.progress.notice(&format!(
                    "The documents look {}; analysing them as: {analyser}. --language overrides this.",
                    looks(found)
                ));
            }
            (Some(asked), Some(found)) if asked != found && analyser.stem => {
                self.progress.notice(&format!(
                    "The documents look {}, but are stemmed as {}, as asked.",
                    looks(found),
                    asked.name()
                ));
            }
            _ => {}
        }
        let shared = Arc::new(analyser.clone());
        self.lexicons = (0..rayon::current_num_threads().min(4)).map(|_| Lexicon::new(Arc::clone(&shared))).collect();
        Ok(Manifest {
            format: FORMAT,
            documents: 0,
            tokens: 0,
            fingerprint: String::new(),
            fields: BTreeSet::new(),
            analyser,
            built_from: None,
        })
    }

    /// Keeps one of several equal documents, and refuses different ones with one id. The ids are
    /// compared in the finished index, so that they need not be held in memory.
    fn drop_repeats(&mut self, index: &tantivy::Index, files: &[PathBuf]) -> Result<()> {
        let segments = Segment::all(index, self.fields)?;
        let repeated = repeated_ids(&segments)?;
        let (Some(manifest), false) = (&mut self.manifest, repeated.is_empty()) else { return Ok(()) };
        let place = |origin: u64| {
            format!("{}, line {}", files[(origin >> LINE_BITS) as usize].display(), origin % (1 << LINE_BITS))
        };
        for id in &repeated {
            let term = Term::from_field_text(self.fields.id, id);
            let copies = copies(&segments, self.fields, &term)?;
            let [(origin, first), others @ ..] = &copies[..] else { continue };
            if let Some((other, _)) = others.iter().find(|(_, other)| other != first) {
                let cause = format!("document {} differs from the one with that id at {}", quote(id), place(*origin));
                return Err(Error::new(cause)
                    .advise("Give each document its own id, or name the id's field with --id-field.")
                    .at(place(*other)));
            }
            let (entry, length) = entry(self.fields, *origin, first, &mut self.lexicons[0]);
            self.writer.run([UserOperation::Delete(term), UserOperation::Add(entry)])?;
            let (extra, print) = (others.len() as u64, first.fingerprint());
            self.fingerprint.0 = self.fingerprint.0.wrapping_sub(print.0.wrapping_mul(extra));
            manifest.documents -= extra;
            manifest.tokens -= extra * length;
        }
        self.writer.commit()?;
        Ok(())
    }
}

/// Records the names of a document's fields, those inside others as `outer.inner`.
fn note_fields(record: &Record, prefix: &str, names: &mut BTreeSet<String>) {
    for (name, value) in record {
        let name = format!("{prefix}{name}");
        if let Some(inner) = value.as_object() {
            note_fields(inner, &format!("{name}."), names);
        }
        if names.len() < FIELD_NAMES {
            names.insert(name);
        }
    }
}

/// A document as Tantivy takes it, and its length.
fn entry(fields: Fields, origin: u64, document: &Document, lexicon: &mut Lexicon) -> (TantivyDocument, u64) {
    let tokens = lexicon.analyse(&document.text);
    let mut terms = String::with_capacity(document.text.len());
    for token in &tokens {
        terms.push_str(lexicon.string(token.term));
        terms.push(' ');
    }
    let mut entry = TantivyDocument::with_capacity(terms.len() + document.text.len() + 64);
    entry.add_text(fields.id, &*document.id);
    entry.add_text(fields.terms, terms);
    entry.add_text(fields.text, &document.text);
    if !document.metadata.is_empty() {
        entry.add_text(fields.metadata, serde_json::to_string(&document.metadata).unwrap_or_default());
    }
    entry.add_u64(fields.origin, origin);
    entry.add_u64(fields.length, tokens.len() as u64);
    entry.add_u64(fields.hash, xxh3_64(document.id.as_bytes()));
    (entry, tokens.len() as u64)
}

fn repeated_ids(segments: &[Segment]) -> Result<Vec<String>> {
    let streams = segments.iter().map(|segment| segment.ids.terms().stream()).collect::<Result<_, _>>()?;
    let mut ids = TermMerger::new(streams);
    let mut repeated = Vec::new();
    while ids.advance() {
        if ids.current_segment_ords_and_term_infos().map(|(_, info)| info.doc_freq).sum::<u32>() > 1 {
            repeated.push(String::from_utf8_lossy(ids.key()).into_owned());
        }
    }
    Ok(repeated)
}

/// Every document with this id, and its origin, in the order read.
fn copies(segments: &[Segment], fields: Fields, id: &Term) -> Result<Vec<(u64, Document)>> {
    let mut copies = Vec::new();
    for segment in segments {
        let Some(mut postings) = segment.ids.read_postings(id, IndexRecordOption::Basic)? else { continue };
        while postings.doc() != TERMINATED {
            let stored: TantivyDocument = segment.store.get(postings.doc())?;
            let origin = stored.get_first(fields.origin).and_then(|origin| origin.as_u64());
            copies.push((origin.unwrap_or_default(), fields.document(&stored)?));
            postings.advance();
        }
    }
    copies.sort_by_key(|(origin, _)| *origin);
    Ok(copies)
}

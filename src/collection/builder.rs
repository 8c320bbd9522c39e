//! Analyses documents in parallel batches, and writes them to a Tantivy index.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use tantivy::indexer::{NoMergePolicy, UserOperation};
use tantivy::schema::{IndexRecordOption, Value};
use tantivy::termdict::TermMerger;
use tantivy::{DocSet, IndexWriter, TERMINATED, TantivyDocument, Term};
use xxhash_rust::xxh3::xxh3_64;

use super::index::{Fields, Segment};
use super::manifest::{FORMAT, Manifest};
use crate::data::{Document, Fingerprint, Record};
use crate::error::{Error, Result, quote};
use crate::progress::{Notice, Progress};
use crate::text::{Analyser, AnalyserOptions, Language, Lexicon};

/// Documents are analysed in batches of this many bytes. The first batch tells the language.
const BATCH_BYTES: usize = 1 << 20;
const GROUP_BYTES: usize = 4 << 10;
const WRITER_BYTES: usize = 400 << 20;
/// Beyond this many, the names of metadata fields are not recorded.
const FIELD_NAMES: usize = 10_000;

pub struct Builder<'a> {
    writer: IndexWriter,
    fields: Fields,
    asked: &'a AnalyserOptions,
    progress: &'a dyn Progress,
    batch: Vec<(u64, Document)>,
    bytes: usize,
    lexicons: Vec<Lexicon>,
    manifest: Option<Manifest>,
    fingerprint: Fingerprint,
}

impl<'a> Builder<'a> {
    pub fn new(index: &tantivy::Index, asked: &'a AnalyserOptions, progress: &'a dyn Progress) -> Result<Self> {
        progress.stage("Indexing documents", None);
        let writer = index.writer_with_num_threads(1, WRITER_BYTES)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        Ok(Self {
            writer,
            fields: Fields::schema().0,
            asked,
            progress,
            batch: Vec::new(),
            bytes: 0,
            lexicons: Vec::new(),
            manifest: None,
            fingerprint: Fingerprint::default(),
        })
    }

    /// Completes the index. `None` if it got no document. `place` says where an origin is, for an error.
    pub fn finish(mut self, index: &tantivy::Index, place: &dyn Fn(u64) -> String) -> Result<Option<Manifest>> {
        self.flush()?;
        self.writer.commit()?;
        self.drop_repeats(index, place)?;
        // One segment makes every look-up quicker, and deleted documents count in statistics until a merge.
        let segments = index.searchable_segment_ids()?;
        if segments.len() > 1 {
            self.progress.stage("Finishing the index", None);
            self.writer.merge(&segments).wait()?;
            self.writer.garbage_collect_files().wait()?;
        }
        self.writer.wait_merging_threads()?;
        self.progress.check_cancelled()?;
        Ok(self.manifest.map(|manifest| Manifest { fingerprint: self.fingerprint.to_string(), ..manifest }))
    }

    /// Adds a document. `origin` says where it came from.
    pub fn push(&mut self, origin: u64, document: Document) -> Result<()> {
        self.bytes += document.text.len() + 64 * (1 + document.metadata.len());
        self.batch.push((origin, document));
        if self.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        if self.batch.is_empty() {
            return Ok(());
        }
        self.progress.check_cancelled()?;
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
        let analyser = Analyser::of(detected.unwrap_or(Language::ENGLISH)).with(self.asked)?;
        let named = |language: Language| (language != Language::NONE).then(|| language.name());
        match (self.asked.language, detected) {
            (None, Some(found)) if found != Language::ENGLISH => {
                self.progress
                    .notice(&Notice::LanguageDetected { language: named(found), analyser: analyser.to_string() });
            }
            (Some(asked), Some(found)) if asked != found && analyser.stem => {
                self.progress.notice(&Notice::LanguageOverruled { detected: named(found), asked: asked.name() });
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
    fn drop_repeats(&mut self, index: &tantivy::Index, place: &dyn Fn(u64) -> String) -> Result<()> {
        let segments = Segment::all(index, self.fields)?;
        let repeated = repeated_ids(&segments)?;
        let (Some(manifest), false) = (&mut self.manifest, repeated.is_empty()) else { return Ok(()) };
        for id in &repeated {
            let term = Term::from_field_text(self.fields.id, id);
            let copies = copies(&segments, self.fields, &term)?;
            let [(origin, first), others @ ..] = &copies[..] else { continue };
            if let Some((other, _)) = others.iter().find(|(_, other)| other != first) {
                let cause = format!("document {} differs from the one with that id at {}", quote(id), place(*origin));
                return Err(Error::input(cause)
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

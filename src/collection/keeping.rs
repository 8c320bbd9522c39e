//! Writes an index to keep, with Tantivy.

use std::path::Path;
use std::sync::Arc;

use tantivy::indexer::{NoMergePolicy, UserOperation};
use tantivy::schema::IndexRecordOption;
use tantivy::store::Compressor;
use tantivy::termdict::TermMerger;
use tantivy::{DocSet, IndexSettings, IndexWriter, TERMINATED, TantivyDocument, Term};
use xxhash_rust::xxh3::xxh3_64;

use super::builder::{BATCH_BYTES, Built, Place, Writer, differs};
use super::kept::{Fields, Kept};
use super::manifest::Manifest;
use super::segment::{Segment, Stored};
use crate::data::Document;
use crate::error::Result;
use crate::progress::Progress;
use crate::text::{Lexicon, Words};

const GROUP_BYTES: usize = 4 << 10;
const WRITER_BYTES: usize = 400 << 20;

pub struct Keeping {
    index: tantivy::Index,
    writer: IndexWriter,
    fields: Fields,
}

impl Keeping {
    pub fn new(folder: &Path) -> Result<Self> {
        // Documents are fetched singly and at random, so blocks are small and not compressed.
        let settings = IndexSettings {
            docstore_compression: Compressor::None,
            docstore_blocksize: 2048,
            docstore_compress_dedicated_thread: false,
            ..IndexSettings::default()
        };
        let (fields, schema) = Fields::schema();
        let index = tantivy::Index::builder().schema(schema).settings(settings).create_in_dir(folder)?;
        let writer = index.writer_with_num_threads(1, WRITER_BYTES)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        Ok(Self { index, writer, fields })
    }

    fn entry<'t>(
        &self,
        origin: u64,
        document: &Document,
        terms: impl ExactSizeIterator<Item = &'t str>,
    ) -> UserOperation {
        let (fields, length, mut joined) = (self.fields, terms.len(), String::with_capacity(document.text.len()));
        terms.for_each(|term| joined.extend([term, " "]));
        let mut entry = TantivyDocument::with_capacity(joined.len() + document.text.len() + 64);
        entry.add_text(fields.id, &*document.id);
        entry.add_text(fields.terms, joined);
        entry.add_text(fields.text, &document.text);
        if !document.metadata.is_empty() {
            entry.add_text(fields.metadata, serde_json::to_string(&document.metadata).unwrap_or_default());
        }
        entry.add_u64(fields.origin, origin);
        entry.add_u64(fields.length, length as u64);
        entry.add_u64(fields.hash, xxh3_64(document.id.as_bytes()));
        UserOperation::Add(entry)
    }
}

impl Writer for Keeping {
    const REMEMBERED: usize = 3_500_000;

    /// Ids are compared in the finished index, so that they need not be held in memory.
    fn admits(&mut self, _: u64, _: &Document, _: Place) -> Result<bool> {
        Ok(true)
    }

    /// Tantivy queues up to 10,000 groups, so they are kept small enough not to pile up in memory.
    fn add(&mut self, documents: &[(&(u64, Document), &[u32])], words: &Words) -> Result<()> {
        for group in documents.chunks((documents.len() * GROUP_BYTES / BATCH_BYTES).max(1)) {
            let entries = group.iter().map(|((origin, document), terms)| {
                self.entry(*origin, document, terms.iter().map(|&term| words.string(term as usize)))
            });
            self.writer.run(entries.collect::<Vec<_>>())?;
        }
        Ok(())
    }
}

impl Built<Keeping> {
    /// Completes Tantivy's files.
    pub fn commit(mut self, folder: &Path, place: Place, progress: &dyn Progress) -> Result<Manifest> {
        self.words = Arc::default();
        self.writer.writer.commit()?;
        self.drop_repeats(folder, place)?;
        // One segment makes every look-up quicker, and deleted documents count in statistics until a merge.
        let Keeping { index, mut writer, .. } = self.writer;
        let segments = index.searchable_segment_ids()?;
        if segments.len() > 1 {
            progress.stage("Finishing the index", None);
            writer.merge(&segments).wait()?;
            writer.garbage_collect_files().wait()?;
        }
        writer.wait_merging_threads()?;
        progress.check_cancelled().map(|()| Manifest { fingerprint: self.fingerprint.to_string(), ..self.manifest })
    }

    /// Keeps one of several equal documents, and refuses different ones with one id.
    fn drop_repeats(&mut self, folder: &Path, place: Place) -> Result<()> {
        let Self { writer: keeping, manifest, .. } = self;
        let (segments, mut lexicon) =
            (Kept::all(&keeping.index, folder)?, Lexicon::new(manifest.analyser.clone().into()));
        let repeated = repeated_ids(&segments)?;
        for id in &repeated {
            let term = Term::from_field_text(keeping.fields.id, id);
            let copies = copies(&segments, &term)?;
            let [Stored { origin, document }, others @ ..] = &copies[..] else { continue };
            if let Some(other) = others.iter().find(|other| other.document != *document) {
                return Err(differs(id, [*origin, other.origin], place));
            }
            lexicon.trim();
            let (tokens, extra) = (lexicon.analyse(&document.text), others.len() as u64);
            let entry = keeping.entry(*origin, document, tokens.iter().map(|token| lexicon.string(token.term)));
            keeping.writer.run([UserOperation::Delete(term), entry])?;
            self.fingerprint.0 = self.fingerprint.0.wrapping_sub(document.fingerprint().0.wrapping_mul(extra));
            manifest.documents -= extra;
            manifest.tokens -= extra * tokens.len() as u64;
        }
        if !repeated.is_empty() {
            keeping.writer.commit()?;
        }
        Ok(())
    }
}

fn repeated_ids(segments: &[Kept]) -> Result<Vec<String>> {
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

/// Every document with this id, in the order read.
fn copies(segments: &[Kept], id: &Term) -> Result<Vec<Stored>> {
    let mut copies = Vec::new();
    for segment in segments {
        let Some(mut postings) = segment.ids.read_postings(id, IndexRecordOption::Basic)? else { continue };
        while postings.doc() != TERMINATED {
            copies.push(segment.at(postings.doc())?);
            postings.advance();
        }
    }
    copies.sort_by_key(|copy| copy.origin);
    Ok(copies)
}

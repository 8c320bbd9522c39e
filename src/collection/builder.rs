//! Analyses documents in parallel batches, and hands their terms to a writer.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::manifest::{FORMAT, Manifest};
use crate::data::{Document, Fingerprint, Record};
use crate::error::{Error, Result, quote};
use crate::progress::{Notice, Progress};
use crate::text::{Analyser, AnalyserOptions, Language, Lexicon, Words};

/// Documents are analysed in batches of this many bytes. The first batch tells the language.
pub const BATCH_BYTES: usize = 1 << 20;
/// Beyond this many, the names of metadata fields are not recorded.
const FIELD_NAMES: usize = 10_000;

/// Says where an origin is, for an error.
pub type Place<'a> = &'a dyn Fn(u64) -> String;

/// Where analysed documents go.
pub trait Writer {
    /// Words are forgotten once there are more than this.
    const REMEMBERED: usize;

    /// Whether to analyse a document. False if it is known to repeat an earlier one.
    fn admits(&mut self, origin: u64, document: &Document, place: Place) -> Result<bool>;

    /// Takes documents that were admitted, in order, each with the numbers that its terms have in `words`.
    fn add(&mut self, documents: &[(&(u64, Document), &[u32])], words: &Words) -> Result<()>;
}

/// What a builder leaves.
pub struct Built<W> {
    pub writer: W,
    pub manifest: Manifest,
    pub fingerprint: Fingerprint,
    pub words: Arc<Words>,
}

pub struct Builder<'a, W> {
    writer: W,
    asked: &'a AnalyserOptions,
    place: Place<'a>,
    progress: &'a dyn Progress,
    batch: Vec<(u64, Document)>,
    bytes: usize,
    words: Arc<Words>,
    manifest: Option<Manifest>,
    fingerprint: Fingerprint,
}

/// Some documents' terms, one after another.
#[derive(Default)]
struct Analysed {
    terms: Vec<u32>,
    ends: Vec<usize>,
    fingerprint: Fingerprint,
    learned: Words,
}

impl<'a, W: Writer> Builder<'a, W> {
    pub fn new(writer: W, asked: &'a AnalyserOptions, place: Place<'a>, progress: &'a dyn Progress) -> Self {
        progress.stage("Indexing documents", None);
        let (batch, words, fingerprint) = Default::default();
        Self { writer, asked, place, progress, batch, bytes: 0, words, manifest: None, fingerprint }
    }

    /// `None` if it got no document.
    pub fn finish(mut self) -> Result<Option<Built<W>>> {
        self.flush()?;
        let Self { writer, manifest, fingerprint, words, .. } = self;
        Ok(manifest.map(|manifest| Built { writer, manifest, fingerprint, words }))
    }

    /// Adds a document. `origin` says where it came from.
    pub fn push(&mut self, origin: u64, document: Document) -> Result<()> {
        if self.writer.admits(origin, &document, self.place)? {
            self.bytes += document.text.len() + 64 * (1 + document.metadata.len());
            self.batch.push((origin, document));
        }
        if self.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        if self.batch.is_empty() {
            return Ok(());
        }
        self.progress.check_cancelled()?;
        let mut manifest = self.manifest.take().map_or_else(|| self.start(), Ok)?;
        if self.words.size() > W::REMEMBERED {
            self.words = Arc::default();
        }
        let (analyser, known, shared) = (Arc::new(manifest.analyser.clone()), self.words.size(), &self.words);
        let shares = self.batch.par_chunks(self.batch.len().div_ceil(rayon::current_num_threads().min(8)));
        let mut shares: Vec<_> =
            shares.map(|share| analyse(share, Lexicon::knowing(analyser.clone(), shared.clone()))).collect();
        let words = Arc::get_mut(&mut self.words).ok_or_else(|| Error::internal("the words are still in use"))?;
        for share in &mut shares {
            let numbers = words.absorb(std::mem::take(&mut share.learned), known);
            for term in share.terms.iter_mut().filter(|term| **term as usize >= known) {
                *term = numbers[*term as usize - known];
            }
            manifest.tokens += share.terms.len() as u64;
            self.fingerprint.0 = self.fingerprint.0.wrapping_add(share.fingerprint.0);
        }
        let terms = shares.iter().flat_map(|share| share.ends.windows(2).map(|ends| &share.terms[ends[0]..ends[1]]));
        self.writer.add(&Vec::from_iter(self.batch.iter().zip(terms)), words)?;
        manifest.documents += self.batch.len() as u64;
        self.progress.advance(self.batch.len() as u64);
        for (_, document) in self.batch.drain(..) {
            note_fields(&document.metadata, "", &mut manifest.fields);
        }
        (self.manifest, self.bytes) = (Some(manifest), 0);
        Ok(())
    }

    /// Chooses the analyser from the options and the first batch.
    fn start(&self) -> Result<Manifest> {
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
        Ok(Manifest {
            format: FORMAT,
            documents: 0,
            tokens: 0,
            fingerprint: String::new(),
            fields: BTreeSet::new(),
            analyser,
            built_from: None,
            term_sample: None,
        })
    }
}

fn analyse(documents: &[(u64, Document)], mut lexicon: Lexicon) -> Analysed {
    let mut analysed = Analysed { ends: vec![0], ..Analysed::default() };
    for (_, document) in documents {
        lexicon.each_token(&document.text, |token| analysed.terms.push(token.term.index() as u32));
        analysed.ends.push(analysed.terms.len());
        analysed.fingerprint.0 = analysed.fingerprint.0.wrapping_add(document.fingerprint().0);
    }
    Analysed { learned: lexicon.into_learned(), ..analysed }
}

/// The error for two different documents with one id.
pub fn differs(id: &str, [first, second]: [u64; 2], place: Place) -> Error {
    Error::input(format!("document {} differs from the one with that id at {}", quote(id), place(first)))
        .advise("Give each document its own id, or name the id's field with --id-field.")
        .at(place(second))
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

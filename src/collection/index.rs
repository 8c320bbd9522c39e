//! A local index: texts by id, and term statistics.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::kept::Kept;
use super::manifest::{BuiltFrom, Manifest};
use super::segment::{Segment, Stored};
use super::term_sample::{self, TermSample};
use super::{Passage, Postings, Source, Summary, integrity};
use crate::data::{DocId, Document};
use crate::error::{Error, Result};
use crate::io::DocumentFields;
use crate::message::Message;
use crate::text::{AnalyserOptions, Lexicon, Token, Words};

/// A collection's texts and term statistics, on disk or in memory.
pub struct Index {
    pub(super) segments: Vec<Box<dyn Segment>>,
    /// Its words, if it was built in this process.
    words: Arc<Words>,
    summary: Summary,
    folder: PathBuf,
    built_from: Option<BuiltFrom>,
    term_sample: Option<u64>,
}

impl Index {
    /// Opens an index that `exir index` built. It must have whatever the options ask for.
    pub fn open(folder: &Path, asked: &AnalyserOptions) -> Result<Self> {
        let manifest = Manifest::read(folder)?;
        let wanted = manifest.analyser.with(asked)?;
        if wanted != manifest.analyser {
            let cause = format!(
                "the index was built with another analyser ({}) than was asked for ({wanted})",
                manifest.analyser
            );
            return Err(Error::usage(cause)
                .advise("Drop the analyser's options, or build the index again with them.")
                .in_file(folder));
        }
        let sound = || {
            integrity::check_files(folder)?;
            manifest.term_sample.map(|checksum| term_sample::checked_bytes(folder, checksum)).transpose()?;
            Self::load(folder, manifest).and_then(integrity::check_lengths)
        };
        sound().map_err(|error| error.in_file(folder))
    }

    /// Opens an index that nothing has had the time to damage.
    pub(super) fn just_built(folder: &Path) -> Result<Self> {
        Self::load(folder, Manifest::read(folder)?).map_err(|error| error.in_file(folder))
    }

    /// Where its documents were when it was built, if it says.
    pub(crate) fn documents_path(&self) -> Option<&Path> {
        self.built_from.as_ref()?.path.as_deref()
    }

    /// Fails if it was built from other fields than those asked for. False if it does not say.
    pub(crate) fn check_fields(&self, asked: &DocumentFields) -> Result<bool> {
        let Some(BuiltFrom { fields, .. }) = &self.built_from else { return Ok(false) };
        let option = match asked {
            DocumentFields { id: Some(_), .. } if asked.id != fields.id => "--id-field",
            DocumentFields { text, .. } if !text.is_empty() && *text != fields.text => "--text-field",
            _ => return Ok(true),
        };
        Err(Error::usage(Message::from("the index was not built with that ").then(option))
            .advise("Drop the option, or build the index again with it.")
            .in_file(&self.folder))
    }

    pub(super) fn load(folder: &Path, manifest: Manifest) -> Result<Self> {
        let segments = Kept::all(&tantivy::Index::open_in_dir(folder)?, folder)?;
        let segments = segments.into_iter().map(|segment| Box::new(segment) as _).collect();
        Ok(Self { folder: folder.to_owned(), ..Self::of(segments, manifest, Arc::default())? })
    }

    pub(super) fn of(segments: Vec<Box<dyn Segment>>, manifest: Manifest, words: Arc<Words>) -> Result<Self> {
        let held: u64 = segments.iter().map(|segment| segment.lengths().len() as u64).sum();
        if held != manifest.documents {
            return Err(Error::input(format!("the index holds {held} of its {} documents", manifest.documents))
                .advise("Build it again."));
        }
        // The same document for any order of the files, and either kind of index.
        let least = segments.iter().flat_map(|segment| segment.hashes().zip(0..).min().map(|least| (least, segment)));
        let example = least.min_by_key(|found| found.0).map(|((_, doc), segment)| segment.id(doc)).transpose()?;
        let summary = Summary {
            documents: manifest.documents,
            tokens: manifest.tokens,
            tokens_per_word: 1.0,
            fields: manifest.fields,
            text_fields: manifest.built_from.iter().flat_map(|from| from.fields.text.clone()).collect(),
            analysis: manifest.analyser.to_string(),
            analyser: Arc::new(manifest.analyser),
            fingerprint: manifest.fingerprint,
            example: example.unwrap_or_default(),
        };
        Ok(Self {
            segments,
            words,
            summary,
            folder: PathBuf::new(),
            built_from: manifest.built_from,
            term_sample: manifest.term_sample,
        })
    }

    pub(super) fn stored_sample(&self) -> Option<Result<TermSample>> {
        Some(TermSample::read(&self.folder, self.term_sample?).map_err(|error| error.in_file(&self.folder)))
    }

    pub(super) fn find(&self, id: &str) -> Result<Option<Stored>> {
        self.segments.iter().find_map(|segment| segment.find(id).transpose()).transpose()
    }
}

impl Source for Index {
    fn summary(&self) -> &Summary {
        &self.summary
    }

    fn document_frequencies(&self, terms: &[&str]) -> Result<Vec<u64>> {
        let frequency = |term: &&str| self.segments.iter().map(|segment| segment.document_frequency(term)).sum();
        terms.iter().map(frequency).collect()
    }

    fn analyse_query(&self, text: &str, lexicon: &mut Lexicon) -> Result<Vec<Token>> {
        Ok(lexicon.analyse(text))
    }

    fn passages(&self, ids: &[&DocId], _query: &str, lexicon: &mut Lexicon) -> Result<Vec<Option<Passage>>> {
        let passage = |id: &&DocId| {
            let document = self.find(id)?.map(|stored| stored.document);
            Ok(document.map(|document| Passage { tokens: lexicon.analyse(&document.text), document }))
        };
        ids.iter().map(passage).collect()
    }

    fn documents(&self, ids: &[&DocId]) -> Result<Vec<Document>> {
        ids.iter().filter_map(|id| self.find(id).transpose()).map(|stored| Ok(stored?.document)).collect()
    }

    fn analyse(&self, texts: &[&str], _query: &str, lexicon: &mut Lexicon) -> Result<Vec<Vec<Token>>> {
        Ok(texts.iter().map(|text| lexicon.analyse(text)).collect())
    }

    fn sample(&self, size: u64, lexicon: &mut Lexicon) -> Result<Vec<Passage>> {
        self.picked(size)
            .map(|document| document.map(|document| Passage { tokens: lexicon.analyse(&document.text), document }))
            .collect()
    }

    fn scan(&self, see: &mut dyn FnMut(&Document)) -> Result<()> {
        for segment in &self.segments {
            (0..segment.lengths().len() as u32)
                .try_for_each(|doc| segment.at(doc).map(|stored| see(&stored.document)))?;
        }
        Ok(())
    }

    fn words(&self) -> Arc<Words> {
        Arc::clone(&self.words)
    }

    fn postings(&self) -> Option<&dyn Postings> {
        Some(self)
    }
}

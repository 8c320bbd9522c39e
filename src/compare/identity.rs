//! Which result of one run is which of the other, and which exist in only one collection.

use foldhash::{HashMap, HashSet};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::collection::Collection;
use crate::data::{DocId, Document, record};
use crate::error::{Error, Result, quote};

/// Documents by id.
pub type Documents = HashMap<DocId, Document>;

/// A hash of a text, whatever its white space. An empty text is the same as no other.
pub fn text_hash(document: &Document) -> Option<u64> {
    Some(record::collapse(&document.text)).filter(|text| !text.is_empty()).map(|text| xxh3_64(text.as_bytes()))
}

/// The ranked documents of two runs, under ids that both share.
#[derive(Default)]
pub struct Identities {
    /// The shared id of each of the baseline's ids that has another.
    pub of_baseline: HashMap<DocId, DocId>,
    pub of_candidate: HashMap<DocId, DocId>,
    /// By shared id, as production has them where it does.
    pub documents: Documents,
    /// Shared ids that the candidate's collection lacks.
    pub deleted: HashSet<DocId>,
    /// Those that production's lacks.
    pub added: HashSet<DocId>,
    pub collections: Option<Collections>,
}

/// The two collections, as wholes.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Collections {
    /// Production's.
    pub baseline: Size,
    /// The candidate's.
    pub candidate: Size,
    /// The share of production's documents, or parents, that the candidate's collection lacks.
    pub deleted: f64,
    /// The share of production's texts that it lacks.
    pub texts_gone: f64,
}

/// How much a collection holds.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Size {
    /// Its documents or chunks.
    pub documents: u64,
    /// Their words, without stop words.
    pub words: u64,
}

/// One run's side: the documents that it ranks, and all of its collection if that is at hand.
pub struct Side<'a> {
    pub ranked: &'a Documents,
    pub collection: Option<&'a Collection>,
}

impl Side<'_> {
    /// Shows every document that is known, in a fixed order.
    fn each(&self, see: &mut dyn FnMut(&Document)) -> Result<()> {
        match self.collection {
            Some(collection) => collection.source().scan(see),
            None => {
                let mut ranked: Vec<_> = self.ranked.values().collect();
                ranked.sort_unstable_by_key(|document| &document.id);
                ranked.into_iter().for_each(see);
                Ok(())
            }
        }
    }
}

/// Hashes of all that a side holds.
#[derive(Default)]
struct Contents {
    texts: HashSet<u64>,
    /// Of ids, or of parents.
    names: HashSet<u64>,
}

fn hash(name: &str) -> u64 {
    xxh3_64(name.as_bytes())
}

impl Contents {
    fn add(&mut self, name: &str, document: &Document) {
        self.names.insert(hash(name));
        self.texts.extend(text_hash(document));
    }

    fn holds(&self, document: &Document) -> bool {
        self.names.contains(&hash(&document.id)) || text_hash(document).is_some_and(|text| self.texts.contains(&text))
    }
}

fn missing(from: &HashSet<u64>, of: &HashSet<u64>) -> f64 {
    of.difference(from).count() as f64 / of.len().max(1) as f64
}

fn collections(sides: [&Side; 2], deleted: f64, texts_gone: f64) -> Option<Collections> {
    let [baseline, candidate] = sides.map(|side| {
        side.collection
            .map(Collection::summary)
            .map(|summary| Size { documents: summary.documents, words: summary.tokens })
    });
    Some(Collections { baseline: baseline?, candidate: candidate?, deleted, texts_gone })
}

impl Identities {
    /// Results with one text are the same result, and so are those with one id unless a text says otherwise.
    pub fn by_text(baseline: &Side, candidate: &Side) -> Result<Self> {
        let mut new = Contents::default();
        candidate.each(&mut |document| new.add(&document.id, document))?;

        let ranked = || baseline.ranked.values().chain(candidate.ranked.values());
        let wanted: HashSet<_> = ranked().filter_map(text_hash).collect();
        let (mut old, mut deleted, mut all) = (Contents::default(), 0u64, 0u64);
        let (mut with_text, mut with_id) = (HashMap::default(), Documents::default());
        baseline.each(&mut |document| {
            old.add(&document.id, document);
            (deleted, all) = (deleted + u64::from(!new.holds(document)), all + 1);
            if let Some(text) = text_hash(document).filter(|text| wanted.contains(text)) {
                with_text.entry(text).or_insert_with(|| document.clone());
            }
            if candidate.ranked.contains_key(&document.id) {
                with_id.insert(document.id.clone(), document.clone());
            }
        })?;

        let mut found = Self {
            collections: collections(
                [baseline, candidate],
                deleted as f64 / all.max(1) as f64,
                missing(&new.texts, &old.texts),
            ),
            ..Self::default()
        };
        let same_text = |document: &Document| with_text.get(&text_hash(document)?);
        for document in baseline.ranked.values() {
            let shared = found.keep(same_text(document).unwrap_or(document));
            if candidate.collection.is_some() && !new.holds(document) {
                found.deleted.insert(shared.clone());
            }
            found.of_baseline.insert(document.id.clone(), shared);
        }
        let mut first_new = HashMap::default();
        Side { ranked: candidate.ranked, collection: None }.each(&mut |document| {
            let known =
                same_text(document).or_else(|| with_id.get(&document.id).map(|old| same_text(old).unwrap_or(old)));
            let shared = match (known, text_hash(document)) {
                (Some(known), _) => found.keep(known),
                (None, Some(text)) => first_new.entry(text).or_insert_with(|| found.keep(document)).clone(),
                (None, None) => found.keep(document),
            };
            if known.is_none() && baseline.collection.is_some() {
                found.added.insert(shared.clone());
            }
            found.of_candidate.insert(document.id.clone(), shared);
        })?;
        Ok(found)
    }

    fn keep(&mut self, document: &Document) -> DocId {
        self.documents.entry(document.id.clone()).or_insert_with(|| document.clone()).id.clone()
    }

    /// Chunks are the same result if this field has one value. A parent's text is all of its chunks.
    pub fn by_parent(baseline: &Side, candidate: &Side, field: &str) -> Result<Self> {
        let parent = |document: &Document| document.field(field).map(|value| DocId::from(&*record::text(value)));
        let mut found = Self::default();
        for (side, ids) in [(baseline, &mut found.of_baseline), (candidate, &mut found.of_candidate)] {
            if let Some(orphan) =
                side.ranked.values().filter(|chunk| parent(chunk).is_none()).min_by_key(|chunk| &chunk.id)
            {
                let fields: Vec<_> = orphan.metadata.keys().take(12).map(|name| quote(name)).collect();
                return Err(Error::input(format!(
                    "chunk {} has no field {}; beside its id and text it has: {}",
                    quote(&orphan.id),
                    quote(field),
                    if fields.is_empty() { "none".to_owned() } else { fields.join(", ") }
                ))
                .advise("Give --parent-field a field that every chunk has."));
            }
            ids.extend(side.ranked.values().filter_map(|chunk| Some((chunk.id.clone(), parent(chunk)?))));
        }
        let wanted: HashSet<_> = found.of_baseline.values().chain(found.of_candidate.values()).collect();
        let gather = |side: &Side| {
            let (mut contents, mut parents) = (Contents::default(), Documents::default());
            side.each(&mut |chunk| {
                let Some(id) = parent(chunk) else { return };
                contents.add(&id, chunk);
                if let Some(whole) = parents.get_mut(&id) {
                    whole.text.extend([" ", chunk.body()]);
                } else if wanted.contains(&id) {
                    parents.insert(id.clone(), Document { id, ..chunk.clone() });
                }
            })?;
            Ok::<_, Error>((contents, parents))
        };
        let ((old, old_parents), (new, new_parents)) = (gather(baseline)?, gather(candidate)?);
        let lacking = |side: &Side, parents: &Documents| -> HashSet<DocId> {
            let lacks = |id: &&&DocId| side.collection.is_some() && !parents.contains_key(**id);
            wanted.iter().filter(lacks).map(|&id| id.clone()).collect()
        };
        (found.deleted, found.added) = (lacking(candidate, &new_parents), lacking(baseline, &old_parents));
        found.documents = new_parents.into_iter().chain(old_parents).collect();
        found.collections =
            collections([baseline, candidate], missing(&new.names, &old.names), missing(&new.texts, &old.texts));
        Ok(found)
    }
}

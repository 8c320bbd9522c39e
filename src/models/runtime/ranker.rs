//! A model as a ranker, scored as sentence-transformers scores it.
//!
//! Every kind has the same last step. A query has one or more vectors, and so has a document. Each of the query's
//! takes its largest product with one of the document's, and those are summed. A cross-encoder's query is the number 1.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::ModelSpec;
use super::Pool;
use super::architecture::Config;
use super::encoder::Encoder;
use super::head::HeadBuilder;
use super::hub::Files;
use super::internals::Family;
use super::matrix::Matrix;
use super::network::{Batch, Route, Step};
use super::reader::{Reader, Text, Tokens};
use super::settings::{Layout, Settings};
use super::steps::Norm;
use super::weights::Weights;
use crate::error::{Error, Result};
use crate::progress::Progress;

/// Vectors are remembered up to this many numbers: 200,000 texts of MiniLM's.
const REMEMBERED: usize = 77_000_000;
/// A batch has about this many tokens. With more, its states outgrow the processor's cache.
const BATCH_TOKENS: usize = 512;
/// Raised whenever this code would give the same files another score, so that kept scores are not reused.
const REVISION: u32 = 3;

/// Padding tokens after a text, up to a length.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Padding {
    pub length: usize,
    /// The other tokens attend to them, as they do without an attention mask.
    pub attended: bool,
}

#[derive(Default)]
struct Memory {
    /// By a hash of the text.
    vectors: HashMap<u128, Arc<Matrix>>,
    size: usize,
}

pub struct ModelRanker {
    pub(super) encoder: Encoder,
    pub(super) family: Family,
    pub(super) config: Config,
    pub(super) weights: Weights,
    pub(super) queries: Reader,
    pub(super) documents: Reader,
    /// Covers the model's files, its prompts, and the code that runs it.
    pub identity: String,
    memory: Mutex<Memory>,
}

/// Each of a document's vectors times each of the query's.
pub(super) fn products(query: &Matrix, document: &Matrix) -> Matrix {
    Matrix::product(document.view(), query.view().transposed(), 1.0)
}

pub(super) fn score(query: &Matrix, document: &Matrix) -> f64 {
    Pool::Max.forward(&products(query, document), &(0..document.height())).into_iter().map(f64::from).sum()
}

/// Cuts texts into batches, so that each thread has one even if they are few.
pub(super) fn packed<T>(texts: &[T], length: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let threads = rayon::current_num_threads();
    let budget = texts.iter().map(&length).sum::<usize>().div_ceil(threads).min(BATCH_TOKENS);
    let mut filled = 0;
    let fits = |text: &T, _: &T| {
        filled += length(text);
        let fits = filled < budget;
        filled *= usize::from(fits);
        fits
    };
    texts.chunk_by(fits).collect()
}

impl ModelRanker {
    pub fn load(spec: &ModelSpec, progress: &dyn Progress) -> Result<Self> {
        let mut files = Files::open(&spec.name, progress)?;
        let config = Config::read(&files)?;
        let mut settings = Settings::read(&mut files, &config)?;
        if settings.layout == Layout::CrossEncoder && spec.document_prompt.is_some() {
            return Err(
                Error::usage("a cross-encoder has one prompt, before the query").advise("Give it as #query=PROMPT.")
            );
        }
        for (input, given) in
            [(&mut settings.query, &spec.query_prompt), (&mut settings.document, &spec.document_prompt)]
        {
            if let Some(prompt) = given {
                input.prompt.clone_from(prompt);
            }
        }
        let (tokenizer, weights) = (files.tokenizer()?, Weights::read(&mut files, "")?);
        let mut encoder = Encoder::load(&weights, &config, spec.precision)?;
        let builder = HeadBuilder { files: &mut files, weights: &weights, config: &config, encoder: &mut encoder };
        let family = builder.build(&mut settings)?;
        let prompts = [&settings.query.prompt, &settings.document.prompt];
        Ok(Self {
            identity: format!("{REVISION} {} {prompts:?} {:?}", files.fingerprint(), spec.precision),
            queries: Reader::new(tokenizer.clone(), &settings.query, &settings)?,
            documents: Reader::new(tokenizer, &settings.document, &settings)?,
            memory: Mutex::default(),
            encoder,
            family,
            config,
            weights,
        })
    }

    /// The input that holds a document.
    pub(super) fn holding<'t>(&self, query: &'t str, document: &'t str) -> Text<'t> {
        if self.family == Family::CrossEncoder { Text::Pair { query, document } } else { Text::Document(document) }
    }

    pub(super) fn reader(&self, text: Text) -> &Reader {
        if let Text::Document(_) = text { &self.documents } else { &self.queries }
    }

    pub(super) fn read(&self, text: Text) -> Result<Tokens> {
        self.reader(text).read(text)
    }

    /// The rows of a text's output that are scored.
    pub(super) fn scored_rows(&self, reader: &Reader, tokens: &Tokens) -> Vec<usize> {
        if self.family == Family::LateInteraction { reader.matched(tokens) } else { vec![0] }
    }

    /// What these texts are at the end of a route. All threads work on them, in packed batches.
    pub(super) fn run(&self, texts: &[Tokens], route: &Route) -> Result<Vec<Matrix>> {
        let of_batch = |texts: &[Tokens]| {
            let done = self.encoder.network.forward(self.encoder.batch(texts)?, route, &mut |_, _| {});
            Ok((0..texts.len()).map(|text| done.text(text)).collect())
        };
        let batches = packed(texts, |tokens| tokens.ids.len()).into_par_iter().with_max_len(1);
        Ok(batches.map(of_batch).collect::<Result<Vec<Vec<_>>>>()?.into_iter().flatten().collect())
    }

    /// Each text's vectors. Those of a query or a document alone are remembered.
    pub(super) fn vectors(&self, texts: &[Text]) -> Result<Vec<Arc<Matrix>>> {
        let hash = |text: &str, seed: u64| xxh3_128_with_seed(text.as_bytes(), seed);
        let key = |text: &Text| match *text {
            Text::Query(text) => hash(text, 0),
            Text::Document(text) => hash(text, 1),
            Text::Pair { query, document } => hash(document, hash(query, 2) as u64),
        };
        let (keys, memory): (Vec<_>, _) =
            (texts.iter().map(key).collect(), || self.memory.lock().unwrap_or_else(PoisonError::into_inner));
        let mut found: HashMap<_, _> =
            keys.iter().filter_map(|key| Some((*key, Arc::clone(memory().vectors.get(key)?)))).collect();
        let mut seen = HashSet::default();
        let new: Vec<_> =
            (0..texts.len()).filter(|&at| !found.contains_key(&keys[at]) && seen.insert(keys[at])).collect();
        let tokens = new.par_iter().map(|&at| self.read(texts[at])).collect::<Result<Vec<_>>>()?;
        let outputs = self.run(&tokens, &self.encoder.to_the_end(0))?;
        let mut memory = memory();
        for ((at, tokens), output) in new.into_iter().zip(&tokens).zip(outputs) {
            let vectors = Arc::new(output.select(self.scored_rows(self.reader(texts[at]), tokens)));
            if self.family != Family::CrossEncoder && memory.size < REMEMBERED {
                memory.size += vectors.values.len();
                memory.vectors.insert(keys[at], Arc::clone(&vectors));
            }
            found.insert(keys[at], vectors);
        }
        Ok(keys.iter().map(|key| Arc::clone(&found[key])).collect())
    }

    pub(super) fn query_vectors(&self, queries: &[&str]) -> Result<Vec<Arc<Matrix>>> {
        match self.family {
            Family::CrossEncoder => {
                Ok(queries.iter().map(|_| Arc::new(Matrix { values: vec![1.0], width: 1 })).collect())
            }
            _ => self.vectors(&Vec::from_iter(queries.iter().map(|query| Text::Query(query)))),
        }
    }

    /// The score of each query and document.
    pub fn scores(&self, pairs: &[(&str, &str)]) -> Result<Vec<f64>> {
        let queries = self.query_vectors(&Vec::from_iter(pairs.iter().map(|pair| pair.0)))?;
        let documents = self.vectors(&Vec::from_iter(pairs.iter().map(|&(query, text)| self.holding(query, text))))?;
        Ok(queries.par_iter().zip(documents).map(|(query, document)| score(query, &document)).collect())
    }

    /// How many of the texts are longer than the model reads.
    pub fn too_long(&self, query: &str, texts: &[&str]) -> usize {
        texts
            .par_iter()
            .filter(|text| self.read(self.holding(query, text)).is_ok_and(|tokens| tokens.truncated))
            .count()
    }

    /// How it pools its last layer, if it is a dense bi-encoder.
    pub fn pool(&self) -> Option<Pool> {
        match self.encoder.network.steps.get(self.encoder.head) {
            Some(&Step::Pool(pool)) if self.family == Family::BiEncoder => Some(pool),
            _ => None,
        }
    }

    /// What it puts before a query, and before a document.
    pub fn prompts(&self) -> [&str; 2] {
        [&self.queries.input.prompt, &self.documents.input.prompt]
    }

    /// A query's or a document's last layer under each of these poolings, with this prompt and padding.
    pub fn pooled(
        &self,
        prompt: &str,
        text: &str,
        is_query: bool,
        padding: Option<Padding>,
        pools: &[Pool],
    ) -> Result<Vec<Vec<f32>>> {
        let text = if is_query { Text::Query(text) } else { Text::Document(text) };
        let reader = self.reader(text);
        let mut tokens = reader.read_after(prompt, text)?;
        if let Some(Padding { length, attended }) = padding {
            tokens.pad(reader.padding, length.min(reader.input.max_length), attended);
        }
        let done = self.encoder.network.forward(
            self.encoder.batch([&tokens])?,
            &self.encoder.through_layers(),
            &mut |_, _| {},
        );
        Ok(pools.iter().map(|pool| pool.forward(&done.states, &done.texts[0].rows)).collect())
    }

    /// Takes a pooled vector through the rest of the head: all of it, or all but the steps that give it length 1.
    pub fn finish(&self, pooled: &[f32], normalised: bool) -> Vec<f32> {
        let network = &self.encoder.network;
        let mut batch = Batch::new([(Matrix::of_rows(pooled.len(), [pooled]), 1)]);
        for at in self.encoder.head + 1..network.steps.len() {
            if normalised || !matches!(network.steps[at], Step::Norm(Norm::Unit)) {
                batch = network.forward(batch, &Route { steps: at..at + 1, first_only_from: None }, &mut |_, _| {});
            }
        }
        batch.states.values
    }
}

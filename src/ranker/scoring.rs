//! Asks a ranker for scores: in batches, each text once, checked, and kept.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128_with_seed};

use super::cache::ScoreCache;
use super::repeatability::{PASSES, Repeatability};
use super::{Batch, Candidate, Ranker, Reuse};
use crate::error::{Error, Result, quote};
use crate::models::internals::Internals;
use crate::progress::{Notice, Progress};

/// Texts in one request, unless the ranker has a limit of its own; the most that Text Embeddings Inference takes by default.
const BATCH: usize = 32;
/// Kept scores that are scored again before any is trusted.
const SAMPLE: usize = 16;

pub struct Scoring<'a> {
    pub name: String,
    ranker: Arc<dyn Ranker + 'a>,
    internals: Option<Arc<dyn Internals>>,
    reuse: Reuse,
    known: HashMap<u128, f64>,
    cache: Option<ScoreCache>,
    repeatability: Option<Repeatability>,
    /// How many of the known texts the ranker did not read to their end.
    truncated: usize,
    progress: &'a dyn Progress,
}

impl<'a> Scoring<'a> {
    /// A ranker that can change unseen starts afresh, unless it is asked to `resume`.
    pub fn new(name: &str, ranker: Arc<dyn Ranker + 'a>, resume: bool, progress: &'a dyn Progress) -> Self {
        let opened = match ranker.reuse() {
            Reuse::Never | Reuse::InMemory => None,
            Reuse::UntilDone(identity) if !resume => {
                Some(ScoreCache::open(&identity).and_then(|mut cache| cache.clear().map(|()| cache)))
            }
            Reuse::UntilDone(identity) | Reuse::Always(identity) => Some(ScoreCache::open(&identity)),
        };
        let cache =
            opened.and_then(|opened| opened.map_err(|error| progress.notice(&Notice::ScoresNotKept(error))).ok());
        Self {
            name: name.to_owned(),
            reuse: ranker.reuse(),
            ranker,
            internals: None,
            known: HashMap::default(),
            cache,
            repeatability: None,
            truncated: 0,
            progress,
        }
    }

    #[cfg(feature = "models")]
    pub fn with_internals(self, internals: Arc<dyn Internals>) -> Self {
        Self { internals: Some(internals), ..self }
    }

    /// The model's inside, for a ranker that passed [`check_internals`](super::RankerSpec::check_internals).
    pub fn internals(&self) -> Result<Arc<dyn Internals>> {
        self.internals.clone().ok_or_else(|| Error::internal("the ranker is not a model"))
    }

    /// Whether it runs outside exir, so that its scores may not repeat.
    fn is_external(&self) -> bool {
        matches!(self.reuse, Reuse::InMemory | Reuse::UntilDone(_))
    }

    /// A hash of all that the ranker may read.
    fn key(&self, query: &str, candidate: Candidate) -> u128 {
        let mut seed = xxh3_64(query.as_bytes());
        if self.reuse == Reuse::InMemory {
            seed = xxh3_64_with_seed(candidate.document.map_or("", |document| &document.id).as_bytes(), seed);
            for value in candidate.features.into_iter().flatten() {
                seed = xxh3_64_with_seed(&value.to_le_bytes(), seed);
            }
        }
        xxh3_128_with_seed(candidate.text.as_bytes(), seed)
    }

    /// The most calls that finding the repeatability takes, for one query with this many texts.
    pub fn calls_to_check(&self, candidates: usize) -> usize {
        if self.is_external() { PASSES * candidates } else { 0 }
    }

    /// How well the ranker's scores repeat. The first batches that it is given supply the sample.
    pub fn repeatability(&mut self, batches: &[Batch]) -> Result<Repeatability> {
        let found = match self.repeatability {
            Some(found) => found,
            None if self.is_external() => {
                Repeatability::measure(batches, BATCH, |query, candidates| self.ask(query, candidates))?
            }
            None => Repeatability::default(),
        };
        Ok(*self.repeatability.insert(found))
    }

    /// The scores of one query's texts.
    pub fn texts(&mut self, query: &str, texts: &[impl AsRef<str>]) -> Result<Vec<f64>> {
        Ok(self.batches(&[(query, texts.iter().map(|text| text.as_ref().into()).collect())])?.concat())
    }

    /// The scores of each batch's texts.
    pub fn batches(&mut self, batches: &[Batch]) -> Result<Vec<Vec<f64>>> {
        if self.reuse == Reuse::Never {
            return batches.iter().map(|(query, candidates)| self.ask(query, candidates)).collect();
        }
        let repeatability = self.repeatability(batches)?;
        if repeatability.listwise {
            return self.whole_lists(batches);
        }
        let (new, size) = (self.unscored(batches), self.ranker.batch().unwrap_or(BATCH));
        self.resume(batches, repeatability)?;
        let open = self.unscored(batches);
        let count: usize = open.iter().map(|(_, candidates)| candidates.len()).sum();
        self.progress.stage(&format!("Scoring with {}", self.name), Some(count as u64));
        let mut requests =
            open.iter().flat_map(|(query, candidates)| candidates.chunks(size).map(|batch| (*query, batch.to_vec())));
        loop {
            let (mut round, mut texts) = (Vec::new(), 0);
            while texts < self.ranker.together().max(1)
                && let Some(request) = requests.next()
            {
                texts += request.1.len();
                round.push(request);
            }
            if round.is_empty() {
                break;
            }
            let scores = self.ask_together(&round).inspect_err(|_| self.offer_to_resume())?;
            let keys =
                round.iter().flat_map(|(query, batch)| batch.iter().map(|&candidate| self.key(query, candidate)));
            let scored: Vec<_> = keys.zip(scores).collect();
            if let Some(Err(error)) = self.cache.as_mut().map(|cache| cache.add(scored.iter().copied())) {
                self.progress.notice(&Notice::ScoresNotKept(error));
                self.cache = None;
            }
            self.known.extend(scored);
            self.progress.advance(texts as u64);
        }
        self.truncated += new.iter().map(|(query, new)| self.ranker.truncated(query, new)).sum::<usize>();
        Ok(batches
            .iter()
            .map(|(query, candidates)| {
                candidates.iter().map(|&candidate| self.known[&self.key(query, candidate)]).collect()
            })
            .collect())
    }

    /// The batches without the candidates that have a score, or that came before.
    fn unscored<'t>(&self, batches: &[Batch<'t>]) -> Vec<Batch<'t>> {
        let mut seen = HashSet::default();
        let mut is_new = |key: u128| !self.known.contains_key(&key) && seen.insert(key);
        let mut open = batches.to_vec();
        for (query, candidates) in &mut open {
            candidates.retain(|&candidate| is_new(self.key(query, candidate)));
        }
        open
    }

    /// Each batch in one request. Such scores hold for that request alone, so none is remembered.
    fn whole_lists(&self, batches: &[Batch]) -> Result<Vec<Vec<f64>>> {
        self.progress.stage(&format!("Scoring whole lists with {}", self.name), Some(batches.len() as u64));
        let advice =
            "Its scores depend on the other texts in a request, so it must take all of a query's texts at once.";
        let ask = |(query, candidates): &Batch| {
            let scores = if candidates.is_empty() { Ok(Vec::new()) } else { self.ask(query, candidates) };
            self.progress.advance(1);
            let scores = match self.ranker.batch().filter(|&most| most < candidates.len()) {
                Some(_) => Err(Error::ranker(format!(
                    "{} does not take {} texts in one request",
                    quote(&self.name),
                    candidates.len()
                ))),
                None => scores,
            };
            scores.map_err(|error| error.advise(advice))
        };
        batches.iter().map(ask).collect()
    }

    fn offer_to_resume(&self) {
        if self.is_external() && self.cache.is_some() && !self.known.is_empty() {
            self.progress.notice(&Notice::ScoresKept(self.known.len()));
        }
    }

    /// False for the built-in rankers, which read all of a text.
    pub fn may_truncate(&self) -> bool {
        self.reuse != Reuse::Never
    }

    /// The work is done, so scores that were kept only to resume it are removed.
    pub fn finish(self) -> Result<()> {
        if self.truncated > 0 {
            self.progress.notice(&Notice::Truncated {
                ranker: &self.name,
                texts: self.truncated,
                of: self.known.len(),
            });
        }
        if self.is_external() { self.cache.map_or(Ok(()), ScoreCache::remove) } else { Ok(()) }
    }

    /// Takes over the kept scores of these batches, unless the ranker now scores a sample of them differently.
    fn resume(&mut self, batches: &[Batch], repeatability: Repeatability) -> Result<()> {
        let Some(cache) = &self.cache else { return Ok(()) };
        let scoring = &*self;
        let all = batches.iter().flat_map(|(query, candidates)| {
            candidates.iter().map(move |candidate| (scoring.key(query, *candidate), *query, *candidate))
        });
        let mut found: Vec<_> = all
            .filter(|(key, ..)| !self.known.contains_key(key))
            .filter_map(|(key, query, candidate)| Some((key, *cache.scores.get(&key)?, query, candidate)))
            .collect();
        // In order of their hashes, the first few are a fair sample.
        found.sort_unstable_by_key(|found| found.0);
        found.dedup_by_key(|found| found.0);
        if self.is_external() && !found.is_empty() {
            for &(_, before, query, candidate) in found.iter().take(SAMPLE) {
                if (self.ask(query, &[candidate])?[0] - before).abs()
                    > repeatability.tie_band(before).max(1e-5 * before.abs())
                {
                    self.progress.notice(&Notice::RankerChanged);
                    return self.cache.as_mut().map_or(Ok(()), ScoreCache::clear);
                }
            }
            self.progress.notice(&Notice::Resuming(found.len()));
        }
        self.known.extend(found.into_iter().map(|(key, score, ..)| (key, score)));
        Ok(())
    }

    fn ask(&self, query: &str, candidates: &[Candidate]) -> Result<Vec<f64>> {
        self.ask_together(&[(query, candidates.to_vec())])
    }

    fn ask_together(&self, batches: &[Batch]) -> Result<Vec<f64>> {
        self.progress.check_cancelled()?;
        let candidates: Vec<_> = batches.iter().flat_map(|(_, candidates)| candidates).collect();
        let ranker = format!("ranker {}", quote(&self.name));
        let scores = self.ranker.score_together(batches).map_err(|error| error.at(&ranker))?;
        if scores.len() != candidates.len() {
            return Err(Error::ranker(format!("it gave {} scores for {} texts", scores.len(), candidates.len()))
                .advise("It must give one for each, in order.")
                .at(ranker));
        }
        match candidates.iter().zip(&scores).find(|(_, score)| !score.is_finite()) {
            Some((candidate, score)) => Err(Error::ranker(format!("it scored {} as {score}", quote(candidate.text)))
                .advise("Scores must be finite.")
                .at(ranker)),
            None => Ok(scores),
        }
    }
}

//! Asks a ranker for scores: in batches, each text once, checked, and kept.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::kept::Kept;
use super::{Keeping, Ranker};
use crate::error::{Error, Result, quote};
use crate::progress::Progress;

/// Texts in one request; the most that Text Embeddings Inference takes by default.
const BATCH: usize = 32;
/// Kept scores that are scored again before any is trusted.
const SAMPLE: usize = 16;

/// A query and texts to score for it.
pub type Job<'t> = (&'t str, Vec<&'t str>);

pub struct Scoring<'a> {
    pub name: String,
    ranker: Box<dyn Ranker + 'a>,
    known: HashMap<u128, f64>,
    kept: Option<Kept>,
    progress: &'a dyn Progress,
}

fn key(query: &str, text: &str) -> u128 {
    xxh3_128_with_seed(text.as_bytes(), xxh3_64(query.as_bytes()))
}

impl<'a> Scoring<'a> {
    pub fn new(name: &str, ranker: Box<dyn Ranker + 'a>, progress: &'a dyn Progress) -> Self {
        let kept = match ranker.keeping() {
            Keeping::Never => None,
            Keeping::UntilDone(identity) | Keeping::Always(identity) => Kept::open(&identity)
                .inspect_err(|error| progress.notice(&format!("Scores will not be kept: {error}")))
                .ok(),
        };
        Self { name: name.to_owned(), ranker, known: HashMap::default(), kept, progress }
    }

    /// The scores of one query's texts.
    pub fn texts(&mut self, query: &str, texts: &[impl AsRef<str>]) -> Result<Vec<f64>> {
        Ok(self.jobs(&[(query, texts.iter().map(AsRef::as_ref).collect())])?.concat())
    }

    /// The scores of each job's texts.
    pub fn jobs(&mut self, jobs: &[Job]) -> Result<Vec<Vec<f64>>> {
        if self.ranker.keeping() == Keeping::Never {
            return jobs.iter().map(|(query, texts)| self.ask(query, texts)).collect();
        }
        self.resume(jobs)?;
        let mut seen = HashSet::default();
        let mut open =
            |query: &str, text: &str| !self.known.contains_key(&key(query, text)) && seen.insert(key(query, text));
        let open: Vec<Job> = jobs
            .iter()
            .map(|(query, texts)| (*query, texts.iter().copied().filter(|text| open(query, text)).collect()))
            .collect();
        self.progress.stage(&format!("Scoring with {}", self.name), Some(seen.len() as u64));
        for (query, batch) in
            open.iter().flat_map(|(query, texts)| texts.chunks(BATCH).map(move |batch| (query, batch)))
        {
            let scored: Vec<_> = batch.iter().map(|text| key(query, text)).zip(self.ask(query, batch)?).collect();
            if let Some(Err(error)) = self.kept.as_mut().map(|kept| kept.add(scored.iter().copied())) {
                self.progress.notice(&format!("Scores are no longer kept: {error}"));
                self.kept = None;
            }
            self.known.extend(scored);
            self.progress.advance(batch.len() as u64);
        }
        Ok(jobs.iter().map(|(query, texts)| texts.iter().map(|text| self.known[&key(query, text)]).collect()).collect())
    }

    /// False for the built-in rankers, which read all of a text.
    pub fn may_truncate(&self) -> bool {
        self.ranker.keeping() != Keeping::Never
    }

    /// The work is done, so scores that were kept only to resume it are removed.
    pub fn finish(self) -> Result<()> {
        self.kept.filter(|_| matches!(self.ranker.keeping(), Keeping::UntilDone(_))).map_or(Ok(()), Kept::remove)
    }

    /// Takes over the kept scores of these jobs, unless the ranker now scores a sample of them differently.
    fn resume(&mut self, jobs: &[Job]) -> Result<()> {
        let Some(kept) = &self.kept else { return Ok(()) };
        let all =
            jobs.iter().flat_map(|(query, texts)| texts.iter().map(move |text| (key(query, text), *query, *text)));
        let mut found: Vec<_> = all
            .filter(|(key, ..)| !self.known.contains_key(key))
            .filter_map(|(key, query, text)| Some((key, *kept.scores.get(&key)?, query, text)))
            .collect();
        // In order of their hashes, the first few are a fair sample.
        found.sort_unstable_by_key(|found| found.0);
        found.dedup_by_key(|found| found.0);
        if let (Keeping::UntilDone(_), false) = (self.ranker.keeping(), found.is_empty()) {
            for &(_, before, query, text) in found.iter().take(SAMPLE) {
                if (self.ask(query, &[text])?[0] - before).abs() > 1e-5 * before.abs() {
                    self.progress.notice("The ranker has changed since the interrupted run, so scoring starts again.");
                    return self.kept.as_mut().map_or(Ok(()), Kept::clear);
                }
            }
            self.progress.notice(&format!("Resuming with {} scores from an interrupted run.", found.len()));
        }
        self.known.extend(found.into_iter().map(|(key, score, ..)| (key, score)));
        Ok(())
    }

    fn ask(&self, query: &str, texts: &[&str]) -> Result<Vec<f64>> {
        let ranker = format!("ranker {}", quote(&self.name));
        let scores = self.ranker.score(query, texts).map_err(|error| error.at(&ranker))?;
        if scores.len() != texts.len() {
            return Err(Error::new(format!("it gave {} scores for {} texts", scores.len(), texts.len()))
                .advise("It must give one for each, in order.")
                .at(ranker));
        }
        match texts.iter().zip(&scores).find(|(_, score)| !score.is_finite()) {
            Some((text, score)) => Err(Error::new(format!("it scored {} as {score}", quote(text)))
                .advise("Scores must be finite.")
                .at(ranker)),
            None => Ok(scores),
        }
    }
}

//! Asks a ranker for scores: in batches, each text once, checked, and kept.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::cache::ScoreCache;
use super::repeatability::{PASSES, Repeatability};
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
    kept: Option<ScoreCache>,
    repeatability: Option<Repeatability>,
    /// How many of the known texts the ranker did not read to their end.
    truncated: usize,
    progress: &'a dyn Progress,
}

fn key(query: &str, text: &str) -> u128 {
    xxh3_128_with_seed(text.as_bytes(), xxh3_64(query.as_bytes()))
}

impl<'a> Scoring<'a> {
    /// A ranker that can change unseen starts afresh, unless it is asked to `resume`.
    pub fn new(name: &str, ranker: Box<dyn Ranker + 'a>, resume: bool, progress: &'a dyn Progress) -> Self {
        let opened = match ranker.keeping() {
            Keeping::Never => None,
            Keeping::UntilDone(identity) if !resume => {
                Some(ScoreCache::open(&identity).and_then(|mut kept| kept.clear().map(|()| kept)))
            }
            Keeping::UntilDone(identity) | Keeping::Always(identity) => Some(ScoreCache::open(&identity)),
        };
        let kept = opened.and_then(|opened| {
            opened.inspect_err(|error| progress.notice(&format!("Scores will not be kept: {error}"))).ok()
        });
        Self {
            name: name.to_owned(),
            ranker,
            known: HashMap::default(),
            kept,
            repeatability: None,
            truncated: 0,
            progress,
        }
    }

    fn is_external(&self) -> bool {
        matches!(self.ranker.keeping(), Keeping::UntilDone(_))
    }

    /// The most calls that finding the repeatability takes, for one query with this many texts.
    pub fn calls_to_check(&self, texts: usize) -> usize {
        if self.is_external() { PASSES * texts } else { 0 }
    }

    /// How well the ranker's scores repeat. The first jobs that it is given supply the sample.
    pub fn repeatability(&mut self, jobs: &[Job]) -> Result<Repeatability> {
        let found = match self.repeatability {
            Some(found) => found,
            None if self.is_external() => Repeatability::measure(jobs, BATCH, |query, texts| self.ask(query, texts))?,
            None => Repeatability::default(),
        };
        Ok(*self.repeatability.insert(found))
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
        let repeatability = self.repeatability(jobs)?;
        if repeatability.listwise {
            return self.whole_lists(jobs);
        }
        let unread = |(query, texts): &Job| {
            let mut new: Vec<_> =
                texts.iter().copied().filter(|text| !self.known.contains_key(&key(query, text))).collect();
            new.sort_unstable();
            new.dedup();
            self.ranker.truncated(query, &new)
        };
        self.truncated += jobs.iter().map(unread).sum::<usize>();
        self.resume(jobs, repeatability)?;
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
            let scores = self.ask(query, batch).inspect_err(|_| self.offer_to_resume())?;
            let scored: Vec<_> = batch.iter().map(|text| key(query, text)).zip(scores).collect();
            if let Some(Err(error)) = self.kept.as_mut().map(|kept| kept.add(scored.iter().copied())) {
                self.progress.notice(&format!("Scores are no longer kept: {error}"));
                self.kept = None;
            }
            self.known.extend(scored);
            self.progress.advance(batch.len() as u64);
        }
        Ok(jobs.iter().map(|(query, texts)| texts.iter().map(|text| self.known[&key(query, text)]).collect()).collect())
    }

    /// Each job in one request. Such scores hold for that request alone, so none is remembered.
    fn whole_lists(&self, jobs: &[Job]) -> Result<Vec<Vec<f64>>> {
        self.progress.stage(&format!("Scoring whole lists with {}", self.name), Some(jobs.len() as u64));
        let advice =
            "Its scores depend on the other texts in a request, so it must take all of a query's texts at once.";
        let ask = |(query, texts): &Job| {
            let scores = if texts.is_empty() { Ok(Vec::new()) } else { self.ask(query, texts) };
            self.progress.advance(1);
            scores.map_err(|error| error.advise(advice))
        };
        jobs.iter().map(ask).collect()
    }

    fn offer_to_resume(&self) {
        if self.is_external() && self.kept.is_some() && !self.known.is_empty() {
            self.progress.notice(&format!(
                "{} scores are kept. If the ranker's scores stay as they were, --resume goes on from them.",
                self.known.len()
            ));
        }
    }

    /// False for the built-in rankers, which read all of a text.
    pub fn may_truncate(&self) -> bool {
        self.ranker.keeping() != Keeping::Never
    }

    /// The work is done, so scores that were kept only to resume it are removed.
    pub fn finish(self) -> Result<()> {
        if self.truncated > 0 {
            let (name, truncated, all) = (&self.name, self.truncated, self.known.len());
            self.progress.notice(&format!("{name} truncated {truncated} of {all} texts to its longest input."));
        }
        if self.is_external() { self.kept.map_or(Ok(()), ScoreCache::remove) } else { Ok(()) }
    }

    /// Takes over the kept scores of these jobs, unless the ranker now scores a sample of them differently.
    fn resume(&mut self, jobs: &[Job], repeatability: Repeatability) -> Result<()> {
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
        if self.is_external() && !found.is_empty() {
            for &(_, before, query, text) in found.iter().take(SAMPLE) {
                if (self.ask(query, &[text])?[0] - before).abs()
                    > repeatability.tie_band(before).max(1e-5 * before.abs())
                {
                    self.progress.notice("The ranker has changed since the interrupted run, so scoring starts again.");
                    return self.kept.as_mut().map_or(Ok(()), ScoreCache::clear);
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

//! Judges runs' sampled pairs a query at a time, and keeps what agreement and fidelity need.

use std::collections::BTreeSet;

use super::Protocol;
use super::depth::CommonDepth;
use super::ladder::List;
use super::reading::Reading;
use super::sample::Sample;
use crate::axiom::{Candidates, Measured, Pair, QueryTerm, Verdict};
use crate::collection::scoring::Scorer;
use crate::data::{QueryId, Run};
use crate::error::{Error, Result, quote};
use crate::pairs::agreement::{Agreements, Counts};
use crate::pairs::reason::Reason;
use crate::pairs::{self, Coverage, PreparedAxioms, RankedCandidates, Ties, docs};
use crate::stats::{Ratio, Seed};

/// So many of a query's violations are looked at for one that is no near tie.
const VIOLATIONS_TRIED: usize = 20;
/// The deepest rank that can be diagnosed.
pub const DEPTH_LIMIT: usize = 10_000;
/// The shuffled control uses about this many queries at most, which is ample for two decimals.
const CONTROL_QUERIES: usize = 500;

/// Where queries are held out, it uses about this many pairs of each.
const CONTROL_PAIRS: usize = 800;

/// One run's pairs, over all queries.
#[derive(Default)]
pub struct Observed {
    pub coverage: Coverage,
    /// In step with `samples`.
    pub counts: Vec<Vec<Counts>>,
    pub samples: Vec<Sample>,
    pub shuffled: Vec<Sample>,
    /// For the ladder.
    pub lists: Vec<List>,
    /// The query terms that the source of similarity knows.
    pub known: Ratio,
    /// For each query and axiom, the ranks of its worst violation, if those were asked for.
    pub violations: Vec<(QueryId, Vec<Option<[u16; 2]>>)>,
}

/// What to do with pairs as they are judged.
#[derive(Clone, Copy)]
pub struct Observing {
    pub ties: Ties,
    /// Whether to find each axiom's worst violations.
    pub violations: bool,
    /// How they will be split. Only where whole queries are held out does the control do with fewer pairs.
    pub protocol: Protocol,
}

impl Observed {
    pub fn agreements(&self) -> Agreements {
        let of_query = |(sample, counts): (&Sample, &Vec<Counts>)| {
            (sample.query.clone(), counts.iter().map(Counts::agreement).collect())
        };
        self.samples.iter().zip(&self.counts).map(of_query).collect()
    }
}

/// Judges every run's sampled pairs. A query's documents are analysed once for all runs.
pub fn observe(
    prepared: &PreparedAxioms,
    runs: &[&Run],
    common: &CommonDepth,
    options: Observing,
) -> Result<Vec<Observed>> {
    let study = prepared.study;

    let mut queries = BTreeSet::new();
    let mut sizes = Vec::new();
    for run in runs {
        let known = pairs::check_topics(study, run)?;
        if let Some(qrels) = &study.qrels {
            pairs::check_judgments(qrels, run)?;
        }
        if let Some(preferences) = &study.preferences {
            pairs::check_judgments(&preferences.documents(), run)?;
        }
        sizes.push(known.len());
        queries.extend(known);
    }
    let queries: Vec<_> = queries.into_iter().collect();
    study.progress.stage("Judging pairs", Some(queries.len() as u64));
    let by_query = study.each_query(&queries, |query| {
        let rankings: Vec<_> = runs.iter().map(|run| run.top(query, common.of_query(query).min(DEPTH_LIMIT))).collect();
        let reading = |(entries, &size)| Reading::of(entries, size, Seed(study.seed).named(query));
        let readings: Vec<_> = rankings.iter().copied().zip(&sizes).map(reading).collect();
        let read =
            readings.iter().zip(&rankings).flat_map(|(reading, all)| docs(reading.part.as_deref().unwrap_or(all)));
        let candidates = prepared.loader.load(query, read)?;
        let observer = Observer::new(prepared, query, &candidates, options)?;
        let observe =
            |((entries, reading), &size)| observer.observe(&RankedCandidates::new(&candidates, entries), reading, size);
        Ok(rankings.into_iter().zip(readings).zip(&sizes).map(observe).collect::<Vec<_>>())
    })?;
    let mut totals: Vec<Observed> = runs.iter().map(|_| Observed::default()).collect();
    for (total, observed) in by_query.into_iter().flat_map(|observed| observed.into_iter().enumerate()) {
        let total = &mut totals[total];
        total.coverage.add(observed.coverage);
        total.counts.extend(observed.counts);
        total.samples.extend(observed.samples);
        total.shuffled.extend(observed.shuffled);
        total.lists.extend(observed.lists);
        total.known += observed.known;
        total.violations.extend(observed.violations);
    }
    for (run, total) in runs.iter().zip(&mut totals) {
        total.coverage.skipped = total.coverage.clone().check(study, run)?;
        if total.samples.is_empty() {
            return Err(Error::too_little(format!(
                "run {} orders no pair: every query has one document with text, or all its scores tie",
                quote(&run.name)
            ))
            .advise("Check that it is a run, and that --depth is 2 or more."));
        }
    }
    Ok(totals)
}

/// One query's candidates, ready for each run's ranking of them.
struct Observer<'a> {
    prepared: &'a PreparedAxioms<'a>,
    query: &'a QueryId,
    measured: Measured<'a>,
    options: Observing,
    grades: Vec<f64>,
    bm25: Vec<f64>,
    seed: Seed,
}

impl<'a> Observer<'a> {
    fn new(
        prepared: &'a PreparedAxioms<'a>,
        query: &'a QueryId,
        candidates: &'a Candidates,
        options: Observing,
    ) -> Result<Self> {
        let study = prepared.study;
        let grade = |id| study.qrels.as_ref().and_then(|qrels| qrels.grade(query, id)).unwrap_or(f64::NAN);
        let scorer = Scorer::bm25(
            candidates.query.terms.iter().map(|term| (&term.term[..], term.count, term.idf)),
            study.collection.summary(),
        );
        Ok(Self {
            prepared,
            query,
            measured: prepared.compiled.measure(candidates)?,
            options,
            grades: candidates.documents.iter().map(|document| grade(&document.passage.document.id)).collect(),
            bm25: candidates
                .documents
                .iter()
                .map(|document| {
                    scorer.score(document.counts.iter().map(|&count| count.into()), document.length().into())
                })
                .collect(),
            seed: Seed(study.seed).named(query),
        })
    }

    /// Which document of each pair the judgments prefer.
    fn better(&self, pairs: &[Pair]) -> Vec<i8> {
        let id = |slot: usize| &self.measured.candidates.documents[slot].passage.document.id;
        let better = |pair: &Pair| match (&self.prepared.study.preferences, pair.map(|slot| slot as usize)) {
            (Some(preferences), [a, b]) => preferences.majority(self.query, id(a), id(b)),
            (None, [a, b]) => Verdict::of(self.grades[a] > self.grades[b], self.grades[b] > self.grades[a]).sign(),
        };
        pairs.iter().map(better).collect()
    }

    /// The run has so many `queries`.
    fn observe(&self, ranked: &RankedCandidates, reading: Reading, queries: usize) -> Observed {
        if ranked.entries.is_empty() {
            return Observed::default();
        }
        let candidates = self.measured.candidates;
        let part = reading.part.as_ref().map(|part| RankedCandidates::new(candidates, part));
        let mut observed = Observed {
            coverage: Coverage::of(self.prepared.study, self.query, candidates, part.as_ref().unwrap_or(ranked)),
            ..Observed::default()
        };
        observed.coverage.skipped.results_not_read =
            part.map_or(0, |part| ranked.slots.len() - part.slots.len()) as u64;
        let mut ranks = reading.pairs;
        let tied = ranked.retain_labelled(&mut ranks, self.options.ties);
        observed.coverage.skipped.tied_pairs = if self.options.ties == Ties::Drop { tied } else { 0 };
        observed.coverage.skipped.queries_without_pairs = ranks.is_empty().into();
        if ranks.is_empty() {
            return observed;
        }
        let documents = ranked.slots_of(&ranks);
        let verdicts = self.measured.judge(&documents);
        observed.counts.push(Counts::of(&verdicts, &ranks, &self.better(&documents)));
        let list = || List::new(self.query, &self.measured, ranked, &self.bm25, &ranks, &verdicts);
        observed.lists.extend(reading.is_on_ladder.then(list));
        let mut sample = Sample::new(self.query, ranked.entries, &ranks, &pairs::rows(&verdicts));
        let credit =
            |&[a, b]: &Pair| (1.0 + f64::from(self.bm25[a as usize].total_cmp(&self.bm25[b as usize]) as i8)) / 2.0;
        if self.prepared.study.collection.summary().documents > 0 {
            sample.bm25 = Ratio::new(documents.iter().map(credit).sum::<f64>(), documents.len() as f64);
        }
        if self.options.violations {
            let worst = worst_violations(&self.measured, &ranks, &documents, &verdicts);
            observed.violations.push((self.query.clone(), worst));
        }
        observed.samples.push(sample);
        if self.seed.named("control").rng().f64() < CONTROL_QUERIES as f64 / queries as f64 {
            if self.options.protocol == Protocol::HeldOut {
                let (mut rng, all) = (self.seed.named("thinned").rng(), ranks.len());
                ranks.retain(|_| all <= CONTROL_PAIRS || rng.usize(..all) < CONTROL_PAIRS);
            }
            let verdicts = self.measured.judge(&ranked.shuffled(self.seed.named("shuffle")).slots_of(&ranks));
            observed.shuffled.push(Sample::new(self.query, ranked.entries, &ranks, &pairs::rows(&verdicts)));
        }
        let known = |term: &&_| {
            self.prepared.loader.similarity.is_some_and(|similarity| similarity.knows(QueryTerm::word(term)))
        };
        observed.known =
            Ratio::new(candidates.query.terms.iter().filter(known).count() as f64, candidates.query.terms.len() as f64);
        observed
    }
}

/// For each axiom, the ranks of the violated pair that lies furthest apart, near ties aside.
fn worst_violations(
    measured: &Measured,
    ranks: &[Pair],
    documents: &[Pair],
    verdicts: &[Vec<Verdict>],
) -> Vec<Option<[u16; 2]>> {
    let mut widest_first = Vec::from_iter(0..ranks.len());
    widest_first.sort_by_key(|&at| std::cmp::Reverse(ranks[at][1] - ranks[at][0]));
    let worst = |(axiom, column): (usize, &Vec<Verdict>)| {
        let mut violated = widest_first.iter().filter(|&&at| column[at] == Verdict::Second).take(VIOLATIONS_TRIED);
        let is_clear = |[above, below]: Pair| !Reason::of(measured, axiom, [below, above]).is_near_tie();
        violated.find(|&&at| is_clear(documents[at])).map(|&at| ranks[at].map(|rank| rank as u16))
    };
    verdicts.iter().enumerate().map(worst).collect()
}

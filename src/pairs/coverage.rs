//! Counts what a run loses for want of texts or topics, and refuses files that do not belong together.

use serde::Serialize;

use super::loader::CandidateLoader;
use super::{RankedCandidates, Study};
use crate::axiom::Candidates;
use crate::data::{DocId, Qrels, QueryId, Run};
use crate::error::{Error, Result, quote};
use crate::stats::mean;

/// What was left out of a report.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Skipped {
    /// Pairs whose scores tie.
    pub tied_pairs: u64,
    /// Results whose document is not in the collection.
    pub documents_without_text: u64,
    /// Queries of the run that the topics lack.
    pub queries_without_topic: u64,
    /// Queries left with no pair that has texts and different scores.
    pub queries_without_pairs: u64,
    /// Queries that are all stop words or match none of their documents.
    pub queries_without_match: u64,
    /// In a very large run, the results outside the sample. It is not known whether they have text.
    #[serde(skip_serializing_if = "is_zero")]
    pub results_not_read: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// How well a run's results meet the collection and the topics, summed over queries.
#[derive(Debug, Clone, Default)]
pub struct Coverage {
    pub skipped: Skipped,
    results: u64,
    missing: Option<DocId>,
    /// Queries with terms and documents.
    comparable: u64,
    /// Those whose documents match them no better than any would.
    unrelated: u64,
    /// One of those, with its top document.
    example: Option<(QueryId, DocId)>,
}

impl Coverage {
    /// For one query.
    pub fn of(study: &Study, query: &QueryId, candidates: &Candidates, ranked: &RankedCandidates) -> Self {
        let mut missing =
            ranked.entries.iter().zip(&ranked.slots).filter(|(_, slot)| slot.is_none()).map(|(entry, _)| &entry.doc);
        let documents: Vec<_> =
            ranked.slots.iter().flatten().map(|&slot| &candidates.documents[slot as usize]).collect();
        let matching = documents.iter().filter(|document| document.matched > 0).count();
        let comparable = !documents.is_empty() && !candidates.query.terms.is_empty();

        // What a document drawn at random would hold.
        let summary = study.collection.summary();
        let size = summary.documents as f64;
        let chances: Vec<_> = candidates.query.terms.iter().map(|term| summary.share_holding(term.idf)).collect();
        let expected: f64 =
            candidates.query.terms.iter().zip(&chances).map(|(term, chance)| term.weight * chance).sum();
        let misses_by_chance: f64 = chances.iter().map(|chance| 1.0 - chance).product();
        let held = |counts: &[u32]| {
            candidates
                .query
                .terms
                .iter()
                .zip(counts)
                .filter(|(_, count)| **count > 0)
                .map(|(term, _)| term.weight)
                .sum::<f64>()
        };
        // A reversed run has its matches at the bottom, and a shuffled one all over.
        let ends = [&documents[..documents.len().min(10)], &documents[documents.len().saturating_sub(10)..]];
        let observed =
            ends.iter().filter_map(|end| mean(end.iter().map(|document| held(&document.counts)))).fold(0.0, f64::max);
        let retrieved = ((documents.len() - matching) as f64) < 0.3 * misses_by_chance * documents.len() as f64;
        let unrelated =
            comparable && (matching == 0 || size >= 100.0 && !retrieved && observed < (1.5 * expected + 0.03).min(0.3));

        let skipped = Skipped {
            documents_without_text: missing.clone().count() as u64,
            queries_without_match: u64::from(size > 0.0 && !documents.is_empty() && matching == 0),
            ..Skipped::default()
        };
        let example =
            documents.first().filter(|_| unrelated).map(|top| (query.clone(), top.passage.document.id.clone()));
        Self {
            skipped,
            results: ranked.entries.len() as u64,
            missing: missing.next().cloned(),
            comparable: comparable.into(),
            unrelated: unrelated.into(),
            example,
        }
    }

    pub fn sum(coverages: impl IntoIterator<Item = Self>) -> Self {
        let mut total = Self::default();
        for coverage in coverages {
            total.add(coverage);
        }
        total
    }

    pub fn add(&mut self, other: Self) {
        self.skipped.tied_pairs += other.skipped.tied_pairs;
        self.skipped.documents_without_text += other.skipped.documents_without_text;
        self.skipped.queries_without_pairs += other.skipped.queries_without_pairs;
        self.skipped.queries_without_match += other.skipped.queries_without_match;
        self.skipped.results_not_read += other.skipped.results_not_read;
        self.results += other.results;
        self.comparable += other.comparable;
        self.unrelated += other.unrelated;
        self.missing = self.missing.take().or(other.missing);
        self.example = self.example.take().or(other.example);
    }

    /// Fails if most of the run's documents are missing.
    pub fn check_documents(&self, study: &Study, run: &Run) -> Result<()> {
        match &self.missing {
            Some(missing) if self.skipped.documents_without_text * 2 > self.results => Err(Error::mismatch(format!(
                "{} of the {} results of run {} are not in the collection: the run has ids like {}, the collection like {}",
                self.skipped.documents_without_text,
                self.results,
                quote(&run.name),
                quote(missing),
                quote(&study.collection.summary().example),
            ))
            .advise("Give the documents that the run was made from, or name their id field with --id-field.")),
            _ => Ok(()),
        }
    }

    /// Fails if most documents are missing or most topics do not fit theirs. Returns what was left out.
    pub fn check(mut self, study: &Study, run: &Run) -> Result<Skipped> {
        self.check_documents(study, run)?;
        if let Some((query, doc)) =
            self.example.filter(|_| !study.trust_topics && self.unrelated >= 3 && self.unrelated * 2 > self.comparable)
        {
            return Err(Error::mismatch(format!(
                "the topics barely match the documents that run {} ranks for them: for {} of {} queries, no better than random \
                 documents would. For example, query {} is {} and its top document is {}",
                quote(&run.name),
                self.unrelated,
                self.comparable,
                quote(&query),
                quote(study.topics.get(&query).unwrap_or_default()),
                quote(&doc),
            ))
            .advise("The topics are probably numbered differently from the run's queries, or are in another language. If they are right, pass --trust-topics."));
        }
        self.skipped.queries_without_topic =
            run.rankings.keys().filter(|query| study.topics.get(query).is_none()).count() as u64;
        Ok(self.skipped)
    }
}

/// The run's queries that have a topic. Fails unless most do, or the topics are a selection of them.
pub fn check_topics<'r>(study: &Study, run: &'r Run) -> Result<Vec<&'r QueryId>> {
    let (known, unknown): (Vec<_>, Vec<_>) = run.rankings.keys().partition(|query| study.topics.get(query).is_some());
    if unknown.len() <= known.len() || study.topics.select_from(run) {
        return Ok(known);
    }
    let unused = study.topics.iter().map(|(id, _)| id).find(|id| !run.rankings.contains_key(*id));
    Err(Error::mismatch(format!(
        "{} of the {} queries of run {} have no topic: the run has ids like {}, the topics like {}",
        unknown.len(),
        run.rankings.len(),
        quote(&run.name),
        quote(unknown[0]),
        quote(unused.or(known.first().copied()).map_or("", |id| id)),
    ))
    .advise("Give the topics that the run was made for with --topics."))
}

/// Fails if the judgments are for other queries or other documents than the run's.
pub fn check_judgments(qrels: &Qrels, run: &Run) -> Result<()> {
    let shared: Vec<_> =
        run.rankings.iter().filter_map(|(query, entries)| Some((entries, qrels.queries.get(query)?))).collect();
    let mismatch = |what: &str, in_run: Option<&str>, in_qrels: Option<&str>| {
        let (in_run, in_qrels) = (quote(in_run.unwrap_or_default()), quote(in_qrels.unwrap_or_default()));
        Err(Error::mismatch(format!(
            "none of the {what} of run {} is judged: the run has ids like {in_run}, the judgments like {in_qrels}",
            quote(&run.name)
        ))
        .advise("Give the judgments that belong to this run with --qrels=FILE, or leave --qrels out."))
    };
    match shared.first() {
        None => {
            mismatch("queries", run.rankings.keys().next().map(|id| &**id), qrels.queries.keys().next().map(|id| &**id))
        }
        Some((entries, grades))
            if !shared.iter().any(|(entries, grades)| entries.iter().any(|entry| grades.contains_key(&entry.doc))) =>
        {
            mismatch("documents", entries.first().map(|entry| &*entry.doc), grades.keys().next().map(|id| &**id))
        }
        Some(_) => Ok(()),
    }
}

/// Checks a run against the collection and the topics, ahead of work that writes as it goes.
pub fn survey(study: &Study, run: &Run, depth: usize) -> Result<Skipped> {
    let queries = check_topics(study, run)?;
    study.progress.stage("Checking the inputs", Some(queries.len() as u64));
    let loader = CandidateLoader::of_texts(study);
    let coverage = |query: &QueryId| {
        let (candidates, ranked) = loader.load_ranking(query, run.top(query, depth))?;
        Ok(Coverage::of(study, query, &candidates, &ranked))
    };
    Coverage::sum(study.each_query(&queries, coverage)?).check(study, run)
}

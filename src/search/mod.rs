//! Makes a run: by searching a local index, or by scoring candidates with any ranker.

mod endpoint;
mod server;

pub use endpoint::{EndpointOptions, SearchLog, by_endpoint};
pub use server::{ServerSearchOptions, by_template};

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::collection::scoring::Formula;
use crate::data::{DocId, Document, Features, QueryId, Run};
use crate::error::{Error, Result, check_range};
use crate::message::Message;
use crate::pairs::{self, CandidateLoader, Study};
use crate::ranker::{Batch, Candidate, Kind, RankerSpec, Scoring, Statistics};

const EXHAUSTIVE_LIMIT: u64 = 100_000;

/// A search with a built-in ranker goes this deep by default, and any other this deep.
const SEARCHED_DEPTH: usize = 1000;
const RESCORED_DEPTH: usize = 100;

/// How to make a run.
#[derive(Debug, Clone)]
pub struct SearchOptions {
    /// BM25 and query likelihood search the collection. Any other ranker re-ranks BM25's results.
    pub ranker: RankerSpec,
    /// A run to re-rank instead.
    pub run: Option<Run>,
    /// Whether to score every document for every topic instead, as a small collection allows.
    pub exhaustive: bool,
    /// Documents per query; by default 1,000 for a search, and otherwise 100.
    pub depth: Option<usize>,
}

impl SearchOptions {
    /// The depths that are accepted.
    pub const DEPTHS: RangeInclusive<usize> = 1..=1_000_000;
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self { ranker: RankerSpec::bm25(), run: None, exhaustive: false, depth: None }
    }
}

/// What `exir search` makes.
#[derive(Debug)]
pub struct SearchReport {
    /// The results.
    pub run: Run,
    /// Topics that got none.
    pub unanswered: usize,
    /// How many queries of the given run were left out for want of a topic.
    pub without_topic: usize,
    /// Results of a re-ranked run that were dropped, for want of a text to score.
    pub without_text: u64,
    /// A server did not order by score, so the run's scores only count down its ranks.
    pub ranks_only: bool,
    /// The same, in words.
    pub notes: Vec<Message>,
}

impl SearchReport {
    fn new(run: Run, asked: usize, ignore_identical_ids: bool) -> Result<Self> {
        let run = if ignore_identical_ids { run.without_identical_ids() } else { run };
        if run.rankings.is_empty() {
            return Err(Error::mismatch("no topic matches any document")
                .advise("Check that the topics and the documents belong together."));
        }
        Ok(Self {
            unanswered: asked - run.rankings.len(),
            run,
            without_topic: 0,
            without_text: 0,
            ranks_only: false,
            notes: Vec::new(),
        })
    }
}

/// Makes a run as the options say. The notes are left empty.
pub fn search(study: &Study, options: &SearchOptions) -> Result<SearchReport> {
    let (ranker, depth) = (&options.ranker, options.depth.unwrap_or(RESCORED_DEPTH));
    check_range("depth", depth, SearchOptions::DEPTHS)?;
    if options.exhaustive && options.run.is_some() {
        return Err(Error::usage("--exhaustive scores every document, so it takes no --run").advise("Leave one out."));
    }
    let asked = options.run.as_ref().map_or(study.topics.iter().len(), |run| run.rankings.len());
    if ranker.model_file().is_some() {
        let run = by_features(study, options)?;
        let results = |run: &Run| run.rankings.values().map(|entries| entries.len().min(depth) as u64).sum::<u64>();
        let without_text = options.run.as_ref().map_or(0, |given| results(given) - results(&run));
        let asked = asked.max(run.rankings.len());
        return Ok(SearchReport { without_text, ..SearchReport::new(run, asked, study.ignore_identical_ids)? });
    }
    if let (&Kind::Lexical(formula), None, false) = (&ranker.kind, &options.run, options.exhaustive) {
        let run = retrieve(study, formula, options.depth.unwrap_or(SEARCHED_DEPTH), &ranker.name)?;
        return SearchReport::new(run, asked, study.ignore_identical_ids);
    }
    let mut scoring = ranker.open(Statistics::Collection(&study.collection), &*study.progress)?;
    let (run, without_text) = match &options.run {
        None if options.exhaustive => (score_all(study, &mut scoring, depth)?, 0),
        None => rescore(study, &retrieve(study, Formula::BM25, depth, "bm25")?, &mut scoring, depth)?,
        Some(run) => rescore(study, run, &mut scoring, depth)?,
    };
    scoring.finish()?;
    let given = options.run.iter().flat_map(|run| run.rankings.keys());
    let without_topic = given.filter(|query| study.topics.get(query).is_none()).count();
    Ok(SearchReport {
        without_text,
        without_topic,
        ..SearchReport::new(run, asked - without_topic, study.ignore_identical_ids)?
    })
}

/// A model's order of a run's top documents or else of all rows. Without features, it gets exir's measures of the texts.
fn by_features(study: &Study, options: &SearchOptions) -> Result<Run> {
    if options.exhaustive {
        return Err(Error::usage("--exhaustive has no effect on a trees: model").advise("Leave it out."));
    }
    let depth = options.depth.unwrap_or(RESCORED_DEPTH);
    let run = match (&study.features, &options.run) {
        (Some(features), None) => {
            return rank_rows(&options.ranker, features, None, options.depth.unwrap_or(usize::MAX));
        }
        (None, None) => retrieve(study, Formula::BM25, depth, "bm25")?,
        (_, Some(run)) => run.clone(),
    };
    rank_rows(&options.ranker, &pairs::measures::features_for(study, &run, depth)?, Some(&run), depth)
}

/// Each query's best `depth` rows by a `trees:` model, or its order of a run's top `depth`.
pub fn rank_rows(ranker: &RankerSpec, features: &Features, among: Option<&Run>, depth: usize) -> Result<Run> {
    let model = ranker.model_file().ok_or_else(|| Error::internal("the ranker reads no features"))?.bind(features)?;
    let list = |query| match among {
        None => features.rows(query).collect(),
        Some(run) => {
            Vec::from_iter(pairs::docs(run.top(query, depth)).filter_map(|doc| Some((doc, features.row(query, doc)?))))
        }
    };
    let lists: Vec<_> = features.queries().map(|query| (query, list(&**query))).collect();
    let rows: Vec<_> = lists.iter().flat_map(|(_, list)| list).map(|(_, row)| *row).collect();
    let mut scores = model.scores(&rows).into_iter();
    if !scores.as_slice().iter().all(|score| score.is_finite()) {
        return Err(Error::ranker("the model's scores overflow").advise("Check its weights and the features' values."));
    }
    let scored = lists
        .iter()
        .map(|(query, list)| ((*query).clone(), list.iter().map(|(doc, _)| (*doc).clone()).zip(&mut scores).collect()));
    let mut run = Run::sorted(&ranker.name, scored);
    if features.are_named_by_line() {
        // Files are often sorted by label, so a line's number must not break a tie.
        for entries in Arc::make_mut(&mut run.rankings).values_mut() {
            let tied = entries.chunk_by_mut(|a, b| a.score == b.score);
            tied.for_each(|tied| tied.sort_by_key(|entry| crate::stats::Seed(0).named(&entry.doc)));
        }
    }
    Arc::make_mut(&mut run.rankings).values_mut().for_each(|entries| entries.truncate(depth));
    Ok(run)
}

/// Each topic's `depth` best documents. A topic that matches nothing has no results.
pub fn retrieve(study: &Study, formula: Formula, depth: usize, name: &str) -> Result<Run> {
    let queries: Vec<&QueryId> = study.topics.iter().map(|(query, _)| query).collect();
    study.progress.stage("Searching", Some(queries.len() as u64));
    let rankings = study.each_query(&queries, |query| {
        let found =
            study.collection.search(formula, study.topics.get(query).unwrap_or_default(), depth)?.ok_or_else(|| {
                Error::usage("searching with a built-in ranker needs a local index")
                    .advise("Give --docs; or on a server, your own query with --template.")
            })?;
        Ok((query.clone(), found))
    })?;
    Ok(Run::sorted(name, rankings))
}

/// The top `depth` of a run, scored anew. A result without text cannot be scored; also returns how many were dropped.
fn rescore(study: &Study, run: &Run, scoring: &mut Scoring, depth: usize) -> Result<(Run, u64)> {
    let dropped = pairs::survey(study, run, depth)?.documents_without_text;
    let loader = CandidateLoader::of_texts(study);
    let mut rankings = Vec::new();
    for batch in pairs::check_topics(study, run)?.chunks(200_000usize.div_ceil(depth)) {
        let documents = |query: &QueryId| {
            let (candidates, ranked) = loader.load_ranking(query, run.top(query, depth))?;
            // A listwise ranker expects them in the run's order.
            Ok(ranked
                .found()
                .map(|slot| candidates.documents[slot as usize].passage.document.clone())
                .collect::<Vec<_>>())
        };
        let documents = study.each_query(batch, documents)?;
        rankings.extend(scored(
            study,
            batch.iter().copied().zip(documents.iter().map(Vec::as_slice)).collect(),
            scoring,
        )?);
    }
    Ok((Run::sorted(&scoring.name, rankings), dropped))
}

/// Each topic's `depth` best among all documents.
fn score_all(study: &Study, scoring: &mut Scoring, depth: usize) -> Result<Run> {
    let postings =
        study.collection.postings().filter(|_| study.collection.summary().documents <= EXHAUSTIVE_LIMIT).ok_or_else(
            || {
                Error::usage(
                    Message::option("exhaustive")
                        .then(format!(" needs a local collection of at most {EXHAUSTIVE_LIMIT} documents")),
                )
                .advise("Re-rank a --run instead.")
            },
        )?;
    let documents = postings.picked(u64::MAX).collect::<Result<Vec<_>>>()?;
    let mut run = Run::sorted(
        &scoring.name.clone(),
        scored(study, study.topics.iter().map(|(query, _)| (query, &documents[..])).collect(), scoring)?,
    );
    for entries in Arc::make_mut(&mut run.rankings).values_mut() {
        entries.truncate(depth);
    }
    Ok(run)
}

type Scored = (QueryId, Vec<(DocId, f64)>);

fn scored(study: &Study, candidates: Vec<(&QueryId, &[Document])>, scoring: &mut Scoring) -> Result<Vec<Scored>> {
    let batches: Vec<Batch> = candidates
        .iter()
        .map(|(query, documents)| {
            let features = |document: &Document| study.features.as_ref()?.row(query, &document.id);
            let batch = documents.iter().map(|document| Candidate {
                text: &document.text,
                document: Some(document),
                features: features(document),
            });
            (study.topics.get(query).unwrap_or_default(), batch.collect())
        })
        .collect();
    let scored = |((query, documents), scores): ((&QueryId, &[Document]), Vec<f64>)| {
        (query.clone(), documents.iter().map(|document| document.id.clone()).zip(scores).collect())
    };
    let scores = scoring.batches(&batches)?;
    Ok(candidates.into_iter().zip(scores).map(scored).collect())
}

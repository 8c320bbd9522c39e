//! What a method is given: the query, its ranked texts, and a ranker with a budget.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::statement::Warning;
use crate::collection::scoring::Scorer;
use crate::data::{DocId, QueryId, Run};
use crate::error::{Error, Result, quote};
use crate::explain::options::ExplainOptions;
use crate::explain::subject::{absent, ranking};
use crate::models::internals::Internals;
use crate::pairs::Study;
use crate::progress::{Notice, Progress};
use crate::ranker::{Scoring, Writer};
use crate::stats::Seed;
use crate::stats::correlation::pair_fidelity;
use crate::text::{Lexicon, Token};

/// How many of the best documents set a ranker's scale.
pub const TOP: usize = 10;
/// On how many fresh copies of a text an explanation of it is tested.
pub const TRIALS: usize = 20;
/// A budget is not met by sampling less than this.
const FEWEST_SAMPLES: usize = 20;

#[derive(Debug, Clone)]
pub struct Word {
    pub span: Range<usize>,
    pub term: String,
    pub form: String,
}

#[derive(Debug, Clone, Default)]
pub struct Text {
    pub id: DocId,
    pub text: String,
    pub words: Vec<Word>,
    pub counts: BTreeMap<String, f64>,
    /// Its score in the run, with ties level.
    pub score: f64,
}

impl Text {
    fn new(id: DocId, text: String, tokens: &[Token], lexicon: &Lexicon) -> Self {
        let word = |token: &Token| Word {
            span: token.span(),
            term: lexicon.string(token.term).to_owned(),
            form: lexicon.string(token.form).to_owned(),
        };
        let (words, mut counts): (Vec<_>, _) = (tokens.iter().map(word).collect(), BTreeMap::new());
        for word in &words {
            *counts.entry(word.term.clone()).or_default() += 1.0;
        }
        Self { id, text, words, counts, score: f64::NAN }
    }

    pub fn count(&self, term: &str) -> f64 {
        self.counts.get(term).copied().unwrap_or(0.0)
    }

    pub fn length(&self) -> f64 {
        self.words.len() as f64
    }

    /// The first word of each distinct term, in order.
    pub fn distinct(&self) -> Vec<&Word> {
        let mut seen = foldhash::HashSet::default();
        self.words.iter().filter(|word| seen.insert(&word.term)).collect()
    }
}

pub struct Case<'a, 'r> {
    pub study: &'a Study,
    pub run: &'a Run,
    pub options: &'a ExplainOptions,
    pub id: Option<QueryId>,
    pub query: Text,
    /// The run's documents that have text, best first.
    pub ranked: Vec<Text>,
    /// The documents asked about.
    pub asked: Vec<Text>,
    pub seed: Seed,
    pub calls: usize,
    pub warnings: Vec<Warning>,
    planned: usize,
    writer: Option<Writer>,
    scoring: Option<&'a mut Scoring<'r>>,
}

impl<'a, 'r> Case<'a, 'r> {
    pub fn new(
        study: &'a Study,
        run: &'a Run,

        scoring: Option<&'a mut Scoring<'r>>,
        options: &'a ExplainOptions,
    ) -> Result<Self> {
        let (query, docs) = (options.query.as_deref(), &options.docs);
        let seed = Seed(study.seed).named(query.unwrap_or_default());
        let mut case = Self {
            study,
            run,
            options,
            id: None,
            query: Text::default(),
            ranked: Vec::new(),
            asked: Vec::new(),
            seed,
            calls: 0,
            warnings: Vec::new(),
            planned: 0,
            writer: options.writer.as_ref().map(Writer::new).transpose()?,
            scoring,
        };
        let Some(query) = query else { return Ok(case) };
        let (id, entries) = ranking(study, run, query)?;
        (case.id, (case.query, case.ranked)) = (Some(id.clone()), load(study, run, id, options.depth())?);
        let asked = texts(study, &case.query.text, &docs.iter().collect::<Vec<_>>())?.into_iter().zip(docs);
        case.asked = asked.map(|(text, doc)| text.ok_or_else(|| absent(doc, entries))).collect::<Result<_>>()?;
        let missing = entries.len().min(options.depth()) - case.ranked.len();
        if case.ranked.len() < missing.max(2) || case.query.words.is_empty() {
            return Err(Error::too_little(format!(
                "query {} has nothing to explain: it is all stop words, or too few of its documents have text",
                quote(query)
            ))
            .advise("Check the collection, or choose another query."));
        }
        if missing > 0 {
            case.warnings.push(Warning::WithoutText(missing));
        }
        Ok(case)
    }

    /// The calls that go to checking the ranker and finding its scale.
    fn calls_to_check(&self) -> usize {
        TOP + self.scoring.as_ref().map_or(0, |scoring| scoring.calls_to_check(TOP))
    }

    /// The most calls that a method can plan.
    pub fn spare_calls(&self) -> usize {
        self.options.budget.saturating_sub(self.calls_to_check())
    }

    pub fn has_ranker(&self) -> bool {
        self.scoring.is_some()
    }

    /// The writer's wording of these terms, if there are both.
    pub fn phrase(&self, task: &str, terms: &[String]) -> Result<Option<String>> {
        self.study.progress.check_cancelled()?;
        let writer = self.writer.as_ref().filter(|_| !terms.is_empty());
        writer.map(|writer| writer.phrase(task, &self.query.text, terms)).transpose()
    }

    /// States how many calls are coming: `fixed`, and `each` for every sample. Returns how many
    /// samples there are, which is `usual` unless the user or the budget says otherwise.
    pub fn plan(&mut self, fixed: usize, each: usize, usual: usize) -> Result<usize> {
        let (fixed, budget) = (fixed + self.calls_to_check(), self.options.budget);
        let samples = self
            .options
            .samples
            .unwrap_or_else(|| usual.min((budget.saturating_sub(fixed) / each.max(1)).max(FEWEST_SAMPLES)));
        self.planned = fixed + each * samples;
        if self.planned > budget {
            return Err(Error::usage(format!(
                "this needs at least {} ranker calls and the budget is {}",
                self.planned, budget
            ))
            .advise(if each > 0 {
                "Raise --budget, or lower --samples or --depth."
            } else {
                "Raise --budget, or lower --depth."
            }));
        }
        let cut = self.options.samples.is_none() && samples < usual;
        if cut {
            self.warnings.push(Warning::FewerSamples { samples, usual });
        }
        self.study.progress.notice(&Notice::RankerCalls(self.planned));
        if let Some(scoring) = &mut self.scoring {
            let top = self.ranked.iter().take(TOP).map(|text| text.text.as_str().into()).collect();
            let repeatability = scoring.repeatability(&[(&self.query.text, top)])?;
            self.calls += repeatability.calls;
            if repeatability.listwise {
                return Err(Error::ranker(format!(
                    "the score that ranker {} gives a text depends on the others in the request, so edited texts cannot be compared",
                    quote(&scoring.name)
                ))
                .advise("Have it return raw scores, not ranks or normalised ones. Or use a method that needs only the run, such as intent."));
            }
        }
        Ok(samples)
    }

    /// The inside of the ranker, if it is a model that exir runs.
    pub fn internals(&self) -> Result<Arc<dyn Internals>> {
        let (ranker, scoring) = self
            .options
            .ranker
            .as_ref()
            .zip(self.scoring.as_ref())
            .ok_or_else(|| Error::internal("there is no ranker"))?;
        ranker.check_internals(self.options.method.clone().unwrap_or_default())?;
        scoring.internals()
    }

    /// Counts passes through the model as calls, and starts a stage of so many steps for them.
    pub fn passes(&mut self, passes: usize, steps: usize) -> &'a dyn Progress {
        self.calls += passes;
        self.study.progress.stage("Looking inside the model", (steps > 0).then_some(steps as u64));
        &*self.study.progress
    }

    /// For each trial, a word to put before a text. It is in neither the query nor the text, so the copy
    /// says the same and yet is one that the method never had scored.
    pub fn fresh_starts(&self, text: &Text) -> Vec<String> {
        let mut seen = foldhash::HashSet::default();
        let is_new = |word: &&Word| {
            self.query.count(&word.term) + text.count(&word.term) == 0.0 && seen.insert(word.term.clone())
        };
        let words =
            self.ranked.iter().rev().flat_map(|other| &other.words).filter(is_new).map(|word| word.form.clone());
        words.chain((1000..).map(|number: u32| number.to_string())).take(TRIALS).map(|word| word + " ").collect()
    }

    /// The range of the ranker's scores for the run's top 10, which is the unit of a change in score.
    pub fn score_range(&mut self) -> Result<f64> {
        self.top_scores(TOP).map(|top| range_of(&top))
    }

    pub fn score_for(&mut self, query: &str, texts: &[impl AsRef<str>]) -> Result<Vec<f64>> {
        self.calls += texts.len();
        match &mut self.scoring {
            Some(scoring) if self.calls <= self.planned => scoring.texts(query, texts),
            _ => {
                Err(Error::internal("the method needs more ranker calls than it planned").advise("Please report this."))
            }
        }
    }

    pub fn score(&mut self, texts: &[impl AsRef<str>]) -> Result<Vec<f64>> {
        self.score_for(&self.query.text.clone(), texts)
    }

    /// The ranker's scores of the run's best `count` documents. Warns if it is plainly not the run's ranker.
    pub fn top_scores(&mut self, count: usize) -> Result<Vec<f64>> {
        let (texts, in_run): (Vec<_>, Vec<_>) =
            self.ranked.iter().take(count).map(|text| (text.text.clone(), text.score)).unzip();
        let scores = self.score(&texts)?;
        self.warnings.extend(pair_fidelity(&in_run, &scores).and_then(Warning::of_agreement));
        Ok(scores)
    }

    pub fn idfs(&self, terms: &[&str]) -> Result<Vec<f64>> {
        let collection = &self.study.collection;
        Ok(collection
            .source()
            .document_frequencies(terms)?
            .into_iter()
            .map(|df| collection.summary().idf(df))
            .collect())
    }

    /// BM25 for a query of these distinct terms, in this order.
    pub fn bm25(&self, terms: &[&str]) -> Result<Scorer> {
        let weighted = terms.iter().zip(self.idfs(terms)?).map(|(&term, idf)| (term, 1, idf));
        Ok(Scorer::bm25(weighted, self.study.collection.summary()))
    }
}

/// From the lowest of these scores to the highest. If they are all one, its size stands in.
pub fn range_of(scores: &[f64]) -> f64 {
    let (low, high) = scores.iter().fold((f64::MAX, f64::MIN), |(low, high), &score| (low.min(score), high.max(score)));
    [high - low, high.abs()].into_iter().find(|&range| range > 0.0).unwrap_or(1.0)
}

/// A query, and its top `depth` documents that have text.
pub fn load(study: &Study, run: &Run, id: &QueryId, depth: usize) -> Result<(Text, Vec<Text>)> {
    let (entries, topic) = (run.top(id, depth), study.topics.get(id).unwrap_or_default());
    let query = study.collection.with_lexicon(|lexicon| {
        study
            .collection
            .source()
            .analyse_query(topic, lexicon)
            .map(|tokens| Text::new(DocId::default(), topic.to_owned(), &tokens, lexicon))
    })?;
    let ranked =
        texts(study, topic, &entries.iter().map(|entry| &entry.doc).collect::<Vec<_>>())?.into_iter().zip(entries);
    Ok((
        query,
        ranked.filter_map(|(text, entry)| Some(Text { score: entries[entry.tier as usize].score, ..text? })).collect(),
    ))
}

pub fn texts(study: &Study, query: &str, ids: &[&DocId]) -> Result<Vec<Option<Text>>> {
    study.collection.with_lexicon(|lexicon| {
        let passages = study.collection.source().passages(ids, query, lexicon)?;
        Ok(passages
            .into_iter()
            .map(|passage| {
                passage.map(|passage| Text::new(passage.document.id, passage.document.text, &passage.tokens, lexicon))
            })
            .collect())
    })
}

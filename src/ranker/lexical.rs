//! BM25 and query likelihood for any text, on statistics that the text does not change.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Candidate, Ranker, Reuse};
use crate::collection::Collection;
use crate::collection::scoring::{Formula, Scorer, WeightedTerm};
use crate::error::{Error, Result, quote};
use crate::text::{Analyser, Language, Lexicon, Token};

/// All that the two formulas need to know for one query, so that a dataset can carry it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QueryStatistics {
    language: Language,
    stem: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    merge_variants: bool,
    /// Only where they are not the language's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stop_words: Option<std::collections::BTreeSet<String>>,
    mean_length: f64,
    /// Each term's count in the query, its idf, and its probability in the collection.
    terms: BTreeMap<String, [f64; 3]>,
}

impl QueryStatistics {
    /// `None` unless the collection is a local index.
    pub(crate) fn of(collection: &Collection, query: &str) -> Result<Option<Self>> {
        if collection.postings().is_none() {
            return Ok(None);
        }
        let scorer =
            |formula| collection.with_lexicon(|lexicon| Scorer::new(formula, query, collection.source(), lexicon));
        let (bm25, likelihood, analyser) =
            (scorer(Formula::BM25)?, scorer(Formula::QUERY_LIKELIHOOD)?, &collection.summary().analyser);
        let probability =
            |term: &str| likelihood.terms.iter().find(|other| other.term == term).map_or(0.0, |other| other.statistic);
        Ok(Some(Self {
            language: analyser.language,
            stem: analyser.stem,
            merge_variants: analyser.merge_variants,
            stop_words: analyser.has_own_stop_words().then(|| analyser.stop_words.clone()),
            mean_length: bm25.mean_length,
            terms: bm25
                .terms
                .iter()
                .map(|term| (term.term.clone(), [term.count, term.statistic, probability(&term.term)]))
                .collect(),
        }))
    }

    /// Where a text has a query term, and that term's idf.
    pub(crate) fn matches(&self, text: &str) -> Vec<(Range<usize>, f64)> {
        let mut lexicon = Lexicon::new(Arc::new(self.analyser()));
        let tokens = lexicon.analyse(text);
        tokens.iter().filter_map(|token| Some((token.span(), self.terms.get(lexicon.string(token.term))?[1]))).collect()
    }

    fn scorer(&self, formula: Formula) -> Scorer {
        let weighted = |(term, &[count, idf, probability]): (&String, &[f64; 3])| WeightedTerm {
            term: term.clone(),
            count,
            statistic: if let Formula::Bm25 { .. } = formula { idf } else { probability },
        };
        Scorer {
            formula,
            mean_length: self.mean_length,
            terms: self.terms.iter().map(weighted).filter(|term| term.statistic > 0.0).collect(),
        }
    }

    fn analyser(&self) -> Analyser {
        let own = Analyser::with_variants(self.language, self.merge_variants);
        Analyser { stem: self.stem, stop_words: self.stop_words.clone().unwrap_or(own.stop_words), ..own }
    }
}

pub enum Statistics<'a> {
    Collection(&'a Collection),
    /// By the query's text.
    Stored(&'a BTreeMap<String, QueryStatistics>),
}

pub struct Lexical<'a> {
    pub formula: Formula,
    pub statistics: Statistics<'a>,
}

fn score(scorer: &Scorer, tokens: &[Token], lexicon: &mut Lexicon) -> f64 {
    let ids: Vec<_> = scorer.terms.iter().map(|term| lexicon.intern(&term.term)).collect();
    scorer
        .score(ids.iter().map(|&id| tokens.iter().filter(|token| token.term == id).count() as f64), tokens.len() as f64)
}

impl Ranker for Lexical<'_> {
    fn reuse(&self) -> Reuse {
        Reuse::Never
    }

    fn score(&self, query: &str, candidates: &[Candidate]) -> Result<Vec<f64>> {
        let texts = &super::texts(candidates)[..];
        match self.statistics {
            Statistics::Collection(collection) => collection.with_lexicon(|lexicon| {
                let scorer = Scorer::new(self.formula, query, collection.source(), lexicon)?;
                Ok(collection
                    .source()
                    .analyse(texts, query, lexicon)?
                    .iter()
                    .map(|tokens| score(&scorer, tokens, lexicon))
                    .collect())
            }),
            Statistics::Stored(by_query) => {
                let stored = by_query.get(query).ok_or_else(|| {
                    Error::mismatch(format!("the dataset has no statistics for the query {}", quote(query)))
                })?;
                let (scorer, analyser) = (stored.scorer(self.formula), Arc::new(stored.analyser()));
                let scored = texts.par_iter().with_min_len(256).map_init(
                    || Lexicon::new(Arc::clone(&analyser)),
                    |lexicon, text| score(&scorer, &lexicon.analyse(text), lexicon),
                );
                Ok(scored.collect())
            }
        }
    }
}

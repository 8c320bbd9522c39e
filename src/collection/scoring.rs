//! BM25 and query likelihood, on exact lengths and the collection's statistics.

use std::collections::BTreeMap;

use super::{Source, Summary};
use crate::error::{Error, Result, quote};
use crate::text::Lexicon;

/// A scoring formula and its parameters.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Formula {
    Bm25 {
        k1: f64,
        b: f64,
    },
    /// With Dirichlet smoothing.
    QueryLikelihood {
        mu: f64,
    },
}

impl Formula {
    pub const BM25: Self = Self::Bm25 { k1: 1.2, b: 0.75 };
    pub const QUERY_LIKELIHOOD: Self = Self::QueryLikelihood { mu: 1000.0 };

    /// Parses `bm25[:k1=..,b=..]` or `ql[:mu=..]`. `None` if it names neither.
    pub fn parse(spec: &str) -> Result<Option<Self>> {
        let (name, parameters) = spec.split_once(':').unwrap_or((spec, ""));
        let (mut formula, known) = match &name.to_lowercase()[..] {
            "bm25" => (Self::BM25, &["k1", "b"][..]),
            "ql" => (Self::QUERY_LIKELIHOOD, &["mu"][..]),
            _ => return Ok(None),
        };
        for parameter in parameters.split(',').filter(|parameter| !parameter.trim().is_empty()) {
            let (key, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let (slot, range) = match (&mut formula, key.trim()) {
                (Self::Bm25 { k1, .. }, "k1") => (k1, 0.0..=1e9),
                (Self::Bm25 { b, .. }, "b") => (b, 0.0..=1.0),
                (Self::QueryLikelihood { mu }, "mu") => (mu, 0.001..=1e9),
                (_, key) => return Err(Error::unknown("parameter", key, known.iter().copied())),
            };
            *slot = value.trim().parse().ok().filter(|value| range.contains(value)).ok_or_else(|| {
                Error::usage(format!("{} needs a number from {} to {}", quote(parameter), range.start(), range.end()))
                    .advise("Write it like bm25:k1=0.9,b=0.4 or ql:mu=1000.")
            })?;
        }
        Ok(Some(formula))
    }
}

/// A query term with what the formula needs to know of it.
#[derive(Debug, Clone)]
pub struct WeightedTerm {
    pub term: String,
    /// How often it stands in the query.
    pub count: f64,
    /// Its idf for BM25; its probability in the collection for query likelihood.
    pub statistic: f64,
}

/// A formula, ready to score documents for one query.
#[derive(Debug, Clone)]
pub struct Scorer {
    pub formula: Formula,
    pub mean_length: f64,
    /// In sorted order. A term that no document holds is left out of query likelihood.
    pub terms: Vec<WeightedTerm>,
}

impl Scorer {
    pub fn new(formula: Formula, query: &str, source: &dyn Source, lexicon: &mut Lexicon) -> Result<Self> {
        let tokens = source.analyse_query(query, lexicon)?;
        Self::of_terms(formula, tokens.iter().map(|token| lexicon.string(token.term)), source)
    }

    /// A scorer for a query that is already analysed.
    pub fn of_terms<'a>(
        formula: Formula,
        terms: impl IntoIterator<Item = &'a str>,
        source: &dyn Source,
    ) -> Result<Self> {
        let mut counts = BTreeMap::new();
        for term in terms {
            *counts.entry(term).or_insert(0.0) += 1.0;
        }
        let terms: Vec<_> = counts.keys().copied().collect();
        let summary = source.summary();
        let statistics: Vec<f64> = match (formula, source.postings()) {
            (Formula::Bm25 { .. }, _) => {
                source.document_frequencies(&terms)?.into_iter().map(|df| summary.idf(df)).collect()
            }
            (Formula::QueryLikelihood { .. }, Some(postings)) => terms
                .iter()
                .map(|term| Ok(postings.collection_frequency(term)? as f64 / summary.tokens as f64))
                .collect::<Result<_>>()?,
            (Formula::QueryLikelihood { .. }, None) => {
                return Err(
                    Error::usage("query likelihood needs a local index").advise("Use --ranker=bm25, or --docs.")
                );
            }
        };
        let weighted = counts.into_iter().zip(statistics).map(|((term, count), statistic)| WeightedTerm {
            term: term.to_owned(),
            count,
            statistic,
        });
        Ok(Self {
            formula,
            mean_length: summary.mean_length(),
            terms: weighted.filter(|term| term.statistic > 0.0).collect(),
        })
    }

    /// BM25 with its usual parameters, for terms whose count in the query and idf are known.
    pub fn bm25<'a>(terms: impl Iterator<Item = (&'a str, u32, f64)>, summary: &Summary) -> Self {
        let terms =
            terms.map(|(term, count, idf)| WeightedTerm { term: term.to_owned(), count: count.into(), statistic: idf });
        Self { formula: Formula::BM25, mean_length: summary.mean_length(), terms: terms.collect() }
    }

    /// What a term that occurs `count` times adds to the score of a document that lacks it.
    pub fn gain(&self, term: &WeightedTerm, count: f64, length: f64) -> f64 {
        match self.formula {
            _ if count == 0.0 => 0.0,
            Formula::Bm25 { k1, b } => {
                term.count * term.statistic * count * (k1 + 1.0)
                    / (count + k1 * (1.0 - b + b * length / self.mean_length))
            }
            Formula::QueryLikelihood { mu } => term.count * (count / (mu * term.statistic)).ln_1p(),
        }
    }

    /// The most that a term can add to a score that starts from 0.
    pub fn most_gain(&self, term: &WeightedTerm) -> f64 {
        match self.formula {
            Formula::Bm25 { k1, .. } => term.count * term.statistic * (k1 + 1.0),
            Formula::QueryLikelihood { .. } => f64::INFINITY,
        }
    }

    /// The score of a document of this length that holds no query term.
    pub fn base(&self, length: f64) -> f64 {
        match self.formula {
            Formula::Bm25 { .. } => 0.0,
            Formula::QueryLikelihood { mu } => {
                self.terms.iter().map(|term| term.count * (mu * term.statistic / (length + mu)).ln()).sum()
            }
        }
    }

    /// The score of a document with these counts of the terms.
    pub fn score(&self, counts: impl IntoIterator<Item = f64>, length: f64) -> f64 {
        self.terms.iter().zip(counts).map(|(term, count)| self.gain(term, count, length)).sum::<f64>()
            + self.base(length)
    }
}

//! ARES (Chen et al. 2022): pairs of pseudo-queries from a document, and the axioms' preference between them.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::RangeInclusive;

use rayon::prelude::*;
use serde::Serialize;

use crate::axiom::measure::Measure;
use crate::axiom::{Candidates, Query, Verdict};
use crate::collection::scoring::{Formula, Scorer};
use crate::collection::{Collection, Passage, Postings, Similarity};
use crate::data::{DocId, Document};
use crate::error::{Error, Result, check_range};
use crate::message::Message;
use crate::progress::Progress;
use crate::stats::Seed;
use crate::text::Lexicon;

/// The version of a line's layout.
const FORMAT: u32 = 1;
/// Both queries of a pair have the same number of terms.
const LENGTHS: RangeInclusive<usize> = 2..=5;
/// RANK looks this deep.
const DEPTH: usize = 100;
/// The axioms that compare one of the catalogue's measures, each with the sign that makes more of it better.
const MEASURED: [(&str, &str, f64); 4] = [
    ("PROX-1", "pair-distance", -1.0),
    ("PROX-2", "first-positions", -1.0),
    ("REG", "isolated-term-counts", 1.0),
    ("STM-1", "mean-similarity", 1.0),
];

/// How many pairs of pseudo-queries to make.
#[derive(Debug, Clone)]
pub struct AresOptions {
    /// This many documents are used, the same ones for every seed; 0 for all.
    pub documents: u64,
    /// Pairs that are drawn from each.
    pub pairs: usize,
    /// The source of every random choice.
    pub seed: u64,
}

impl AresOptions {
    /// The numbers of pairs that are accepted.
    pub const PAIRS: RangeInclusive<usize> = 1..=100;
}

impl Default for AresOptions {
    fn default() -> Self {
        Self { documents: 10_000, pairs: 2, seed: 0 }
    }
}

/// What `exir dataset ares` wrote.
#[derive(Debug, Clone, Default)]
pub struct AresReport {
    /// The documents that queries were drawn from.
    pub documents: u64,
    /// The documents of the collection.
    pub of: u64,
    /// Pairs that were written.
    pub written: u64,
    /// Pairs where the vote was tied, or the document had too few terms.
    pub undecided: u64,
    /// The same, in words.
    pub notes: Vec<Message>,
}

#[derive(Serialize)]
struct Line<'a> {
    format: u32,
    doc: &'a DocId,
    document: &'a str,
    preferred: String,
    other: String,
    /// 1 for the preferred query, -1 for the other.
    axioms: BTreeMap<&'static str, i8>,
}

/// Writes the pairs as JSON Lines.
pub fn ares(
    collection: &Collection,
    options: &AresOptions,
    out: &mut dyn Write,
    progress: &dyn Progress,
) -> Result<AresReport> {
    check_range("pairs", options.pairs, AresOptions::PAIRS)?;
    let (postings, similarity) = collection.postings().zip(collection.similarity()?).ok_or_else(|| {
        Error::usage("pseudo-queries are ranked in a local index").advise("Give the documents with --docs.")
    })?;
    let (judge, of) = (Judge { collection, postings, similarity }, collection.size());
    let wanted = if options.documents == 0 { of } else { options.documents.min(of) };
    progress.stage("Drawing queries", Some(wanted));
    let (mut documents, mut report) =
        (postings.picked(2 * wanted + 50).take(wanted as usize), AresReport { of, ..Default::default() });
    while let batch @ [_, ..] = &documents.by_ref().take(1024).collect::<Result<Vec<_>>>()?[..] {
        progress.check_cancelled()?;
        let draw = |document| collection.with_lexicon(|lexicon| judge.pairs(document, options, lexicon));
        for lines in batch.par_iter().map(draw).collect::<Vec<_>>() {
            for line in lines? {
                serde_json::to_writer(&mut *out, &line).map_err(std::io::Error::from)?;
                writeln!(out)?;
                report.written += 1;
            }
        }
        report.documents += batch.len() as u64;
        progress.advance(batch.len() as u64);
    }
    if report.written == 0 {
        return Err(
            Error::too_little("no document has enough distinct terms for two queries").advise("Use longer texts.")
        );
    }
    Ok(AresReport { undecided: report.documents * options.pairs as u64 - report.written, ..report })
}

struct Judge<'a> {
    collection: &'a Collection,
    postings: &'a dyn Postings,
    similarity: &'a dyn Similarity,
}

impl Judge<'_> {
    /// The pairs that a majority of the axioms decide.
    fn pairs<'d>(&self, document: &'d Document, options: &AresOptions, lexicon: &mut Lexicon) -> Result<Vec<Line<'d>>> {
        let passage = Passage { tokens: lexicon.analyse(&document.text), document: document.clone() };
        let (terms, mut lines) = (self.weighted_words(&passage, lexicon)?, Vec::new());
        let mut rng = Seed(options.seed).named(&document.id).rng();
        for _ in (0..options.pairs).filter(|_| terms.len() > *LENGTHS.start()) {
            let length = rng.usize(LENGTHS).min(terms.len() - 1);
            let [first, second] = [(); 2].map(|()| draw(&terms, length, &mut rng));
            let values =
                self.values(&first, &passage, lexicon)?.into_iter().zip(self.values(&second, &passage, lexicon)?);
            let verdict =
                |((name, a), (_, b)): ((_, f64), (_, f64))| (name, Verdict::of(a > b + 1e-9, b > a + 1e-9).sign());
            let mut axioms: BTreeMap<_, _> = values.map(verdict).collect();
            let side = axioms.values().sum::<i8>().signum();
            axioms.values_mut().for_each(|verdict| *verdict *= side);
            let (preferred, other) = if side > 0 { (first, second) } else { (second, first) };
            let line = Line { format: FORMAT, doc: &document.id, document: &document.text, preferred, other, axioms };
            lines.extend((side != 0).then_some(line));
        }
        Ok(lines)
    }

    /// A word for each distinct term, in order, with its tf-idf.
    fn weighted_words(&self, passage: &Passage, lexicon: &Lexicon) -> Result<Vec<(String, f64)>> {
        let (mut places, mut found) = (foldhash::HashMap::default(), Vec::new());
        for token in &passage.tokens {
            let place = *places.entry(token.term).or_insert(found.len());
            found.extend((place == found.len()).then_some((token, 0.0)));
            found[place].1 += 1.0;
        }
        let terms: Vec<_> = found.iter().map(|(token, _)| lexicon.string(token.term)).collect();
        let idfs = self
            .collection
            .source()
            .document_frequencies(&terms)?
            .into_iter()
            .map(|df| self.collection.summary().idf(df));
        Ok(found
            .iter()
            .zip(idfs)
            .map(|((token, count), idf)| (lexicon.string(token.form).to_owned(), count * idf))
            .collect())
    }

    /// What each axiom compares; more is better.
    fn values(&self, text: &str, passage: &Passage, lexicon: &mut Lexicon) -> Result<Vec<(&'static str, f64)>> {
        let source = self.collection.source();
        let candidates =
            Candidates::new(Query::new(text, source, lexicon)?, vec![passage.clone()], lexicon, Some(self.similarity));
        let (terms, own) = (&candidates.query.terms, &candidates.documents[0]);
        let counts = || own.counts.iter().map(|&count| f64::from(count));
        let [bm25, likelihood] =
            [Formula::BM25, Formula::QUERY_LIKELIHOOD].map(|own| Scorer::new(own, text, source, lexicon));
        let (bm25, likelihood, length) = (bm25?, likelihood?, f64::from(own.length()));
        let (score, best) = (bm25.score(counts(), length), self.postings.search(&bm25, DEPTH)?);
        let mut values = vec![
            ("RANK", -(best.iter().filter(|(_, other)| *other > score + 1e-9).count() as f64)),
            // Without its base, the likelihood is relative to the collection's. With it, common words would win.
            ("REP-QL", likelihood.score(counts(), length) - likelihood.base(length)),
            ("REP-TFIDF", terms.iter().zip(counts()).map(|(term, count)| count * term.idf).sum()),
        ];
        for (name, measure, sign) in MEASURED {
            let column = Measure::parse(measure)?.column(&candidates)?;
            values.push((name, sign * crate::stats::mean(column.values).unwrap_or_default()));
        }
        Ok(values)
    }
}

/// So many of the words, each as likely as its weight, in the document's order.
fn draw(words: &[(String, f64)], count: usize, rng: &mut fastrand::Rng) -> String {
    let mut keys: Vec<_> = words.iter().enumerate().map(|(at, (_, weight))| (rng.f64().ln() / weight, at)).collect();
    keys.sort_by(|a, b| b.0.total_cmp(&a.0));
    keys.truncate(count);
    keys.sort_by_key(|key| key.1);
    Vec::from_iter(keys.iter().map(|key| &words[key.1].0[..])).join(" ")
}

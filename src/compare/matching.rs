//! How each result meets the query: as a whole, and in each text field.

use super::difference::{Difference, TextMatch};
use super::fields::TextField;
use crate::axiom::{Candidates, QueryMatch};
use crate::collection::Collection;
use crate::collection::scoring::Scorer;
use crate::stats::mean;

/// Fills in all that the texts say. `candidates` holds the results that have one.
pub fn describe(difference: &mut Difference, candidates: &Candidates, fields: &[TextField], collection: &Collection) {
    let (query, summary) = (&candidates.query, collection.summary());
    difference.terms = query.terms.iter().filter(|term| term.in_collection).count();
    difference.unknown_words = difference.terms < query.terms.len();
    difference.coverage_by_chance = query.terms.iter().map(|term| term.weight * summary.share_holding(term.idf)).sum();

    let scorer = Scorer::bm25(query.terms.iter().map(|term| (&term.term[..], term.count, term.idf)), summary);
    let by_field: Vec<_> = fields.iter().map(|field| field_scores(field, candidates, &scorer, collection)).collect();
    for result in &mut difference.results {
        result.text = candidates.slot(&result.doc).map(|slot| {
            let found: &QueryMatch = &candidates.documents[slot as usize];
            let terms = || query.terms.iter().zip(&found.counts);
            TextMatch {
                length: found.length().into(),
                bm25: scorer.score(found.counts.iter().map(|&count| count.into()), found.length().into()),
                coverage: terms().filter(|(_, count)| **count > 0).map(|(term, _)| term.weight).sum(),
                complete: terms().all(|(term, &count)| count > 0 || !term.in_collection),
                fields: by_field.iter().map(|scores| scores[slot as usize]).collect(),
            }
        });
    }
}

/// Each candidate's BM25 in one field, against the field's mean length among the candidates.
pub fn field_scores(field: &TextField, candidates: &Candidates, scorer: &Scorer, collection: &Collection) -> Vec<f64> {
    let terms = &candidates.query.terms;
    let counted: Vec<(Vec<f64>, f64)> = collection.with_lexicon(|lexicon| {
        // A server's terms are not this analyser's, so the query's own words are analysed again.
        let ids: Vec<_> =
            terms.iter().map(|term| lexicon.analyse(&term.form).first().map(|token| token.term)).collect();
        let count = |found: &QueryMatch| {
            let tokens = lexicon.analyse(&field.text(&found.passage.document));
            let counts = ids.iter().map(|&id| tokens.iter().filter(|token| Some(token.term) == id).count() as f64);
            (counts.collect(), tokens.len() as f64)
        };
        candidates.documents.iter().map(count).collect()
    });
    let mean_length = mean(counted.iter().map(|(_, length)| *length).filter(|&length| length > 0.0)).unwrap_or(1.0);
    let scorer = Scorer { mean_length, ..scorer.clone() };
    counted.into_iter().map(|(counts, length)| scorer.score(counts, length)).collect()
}

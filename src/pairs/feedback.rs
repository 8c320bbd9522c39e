//! Pseudo-relevance feedback: what exir's own search says about a query's topic, apart from any run.

use crate::axiom::Candidates;
use crate::collection::Source;
use crate::collection::scoring::Scorer;
use crate::error::Result;
use crate::text::Lexicon;

/// How many of that search's results are taken as relevant.
const FEEDBACK_DEPTH: usize = 30;
/// A term in more documents than this is left out of that search, if the query has a rarer one: it
/// would cost the most and decide the least.
const COMMON: u64 = 250_000;

pub fn add(candidates: &mut Candidates, source: &dyn Source, lexicon: &mut Lexicon) -> Result<()> {
    let Some(postings) = source.postings() else { return Ok(()) };
    let (summary, terms) = (source.summary(), &candidates.query.terms);
    let rarest = terms.iter().filter(|term| term.in_collection).map(|term| term.idf).fold(0.0, f64::max);
    let searched = terms.iter().filter(|term| term.idf >= summary.idf(COMMON.min(summary.documents)).min(rarest));
    let scorer = Scorer::bm25(searched.map(|term| (&term.term[..], term.count, term.idf)), summary);
    let found = postings.search(&scorer, FEEDBACK_DEPTH)?;
    let ids: Vec<_> = found.iter().map(|(doc, _)| doc).collect();
    let passages: Vec<_> = source.passages(&ids, &candidates.query.text, lexicon)?.into_iter().flatten().collect();
    candidates.add_feedback(&passages, |term| {
        lexicon.noted(term, |term| Ok(summary.idf(source.document_frequencies(&[term])?[0])))
    })
}

//! What the collection says about a query apart from any run: its good matches, and every term's idf.

use crate::axiom::Candidates;
use crate::collection::scoring::Scorer;
use crate::collection::{Index, Source};
use crate::error::Result;
use crate::text::Lexicon;

/// How many of our own search's results bear witness to a query's topic.
const FEEDBACK_DEPTH: usize = 30;
/// A term in more documents than this is left out of that search, if the query has a rarer one: it
/// would cost the most and decide the least.
const COMMON: u64 = 250_000;

pub fn add(candidates: &mut Candidates, index: &Index, lexicon: &mut Lexicon) -> Result<()> {
    let (summary, terms) = (index.summary(), &candidates.query.terms);
    let rarest = terms.iter().filter(|term| term.in_collection).map(|term| term.idf).fold(0.0, f64::max);
    let searched = terms.iter().filter(|term| term.idf >= summary.idf(COMMON.min(summary.documents)).min(rarest));
    let found = index
        .search(&Scorer::bm25(searched.map(|term| (&term.term[..], term.count, term.idf)), summary), FEEDBACK_DEPTH)?;
    let witnesses: Vec<_> = index
        .passages(&found.iter().map(|(doc, _)| doc).collect::<Vec<_>>(), &candidates.query.text, lexicon)?
        .into_iter()
        .flatten()
        .collect();
    candidates.add_feedback(&witnesses, |term| {
        lexicon.noted(term, |term| Ok(summary.idf(index.document_frequencies(&[term])?[0])))
    })
}

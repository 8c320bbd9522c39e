//! What a reader needs to see a verdict for themselves: the two texts, and the reason.

use std::ops::Range;

use serde::Serialize;

use super::reason::Reason;
use crate::axiom::{Measured, Pair, QueryMatch, Verdict};
use crate::data::{DocId, Entry, QueryId};
use crate::error::{Error, Result};
use crate::pairs::PreparedAxioms;

/// About how many bytes of a document stand in an example.
pub const EXCERPT: usize = 320;

/// A text in pieces, which alternate between plain text and words that match the query.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Excerpt(pub Vec<String>);

impl Excerpt {
    /// The document's text; if it is longer than `limit`, its start and what surrounds the matches.
    pub(crate) fn of(document: &QueryMatch, limit: usize) -> Self {
        let passage = &document.passage;
        let matches: Vec<_> = document.hits.iter().map(|hit| passage.tokens[hit.position as usize].span()).collect();
        Self::marking(&passage.document.text, &matches, limit)
    }

    /// As `of`, for any text and spans in order.
    pub(crate) fn marking(text: &str, marks: &[Range<usize>], limit: usize) -> Self {
        let keep = |context: usize| {
            let around = std::iter::once(0..context)
                .chain(marks.iter().map(|mark| mark.start.saturating_sub(context)..mark.end + context));
            let mut kept: Vec<Range<usize>> = Vec::new();
            for span in around.map(|span| widen(text, span)) {
                match kept.last_mut() {
                    Some(last) if span.start <= last.end + 8 => last.end = last.end.max(span.end),
                    _ => kept.push(span),
                }
            }
            kept
        };
        let fits = |kept: &Vec<Range<usize>>| kept.iter().map(Range::len).sum::<usize>() <= limit;
        let kept =
            [text.len(), limit * 3 / 4, limit / 4, 60, 35].into_iter().map(keep).find(fits).unwrap_or_else(|| keep(15));
        let (mut pieces, mut plain, mut room, mut at) = (Vec::new(), String::new(), limit + 40, 0);
        for span in kept {
            let end = text.floor_char_boundary(span.end.min(span.start + room));
            let span = span.start..if end < span.end {
                text[span.start..end].rfind(' ').map_or(end, |space| span.start + space)
            } else {
                end
            };
            if span.is_empty() {
                continue;
            }
            if span.start > at {
                plain.push_str(" … ");
            }
            at = span.start;
            let begins_here = |mark: &&Range<usize>| span.contains(&mark.start) || **mark == (span.end..span.end);
            for mark in marks.iter().filter(begins_here).map(|mark| mark.start..mark.end.min(span.end)) {
                // A server's analyser can give several terms for one word.
                let Some(before) = text.get(at..mark.start) else { continue };
                plain.push_str(before);
                pieces.extend([std::mem::take(&mut plain), text[mark.clone()].to_owned()]);
                at = mark.end;
            }
            plain.push_str(&text[at..span.end]);
            (at, room) = (span.end, Some(room - span.len()).filter(|&room| room > 30).unwrap_or(0));
        }
        if at < text.len() {
            plain.push_str(" …");
        }
        pieces.push(plain);
        Self(pieces)
    }
}

/// The span, grown to whole words where a space is near.
fn widen(text: &str, span: Range<usize>) -> Range<usize> {
    let (start, end) = (text.floor_char_boundary(span.start), text.ceil_char_boundary(span.end));
    let before = text[text.floor_char_boundary(start.saturating_sub(15))..start]
        .rsplit_once(' ')
        .map_or(0, |(_, part)| part.len());
    let near = &text[end..text.ceil_char_boundary(end + 15)];
    let after = near.find(' ').unwrap_or(if end + near.len() == text.len() { near.len() } else { 0 });
    start - before..end + after
}

/// A document in an example.
#[derive(Debug, Clone, Serialize)]
pub struct Shown {
    /// The document's id.
    pub doc: DocId,
    /// Its rank in the run, from 1; `None` if the run did not return it.
    pub rank: Option<usize>,
    /// Its start and its matches.
    pub text: Excerpt,
}

/// A pair that a run orders against an axiom.
#[derive(Debug, Clone, Serialize)]
pub struct Violation {
    /// The axiom's name.
    pub axiom: String,
    /// The query's id.
    pub query: QueryId,
    /// The query's text.
    pub query_text: String,
    /// The values that decided.
    pub reason: Reason,
    /// The document that the axiom prefers.
    pub preferred: Shown,
    /// The other.
    pub other: Shown,
}

pub fn rank_of(entries: &[Entry], doc: &str) -> Option<usize> {
    entries.iter().position(|entry| &*entry.doc == doc).map(|at| at + 1)
}

impl Violation {
    /// Fetches the two documents again: keeping every candidate's text would cost far more.
    pub(crate) fn new(
        prepared: &PreparedAxioms,
        axiom: usize,
        query: &QueryId,
        docs: &[DocId; 2],
        entries: &[Entry],
    ) -> Result<Self> {
        let candidates = prepared.loader.load(query, docs)?;
        let [Some(preferred), Some(other)] = docs.each_ref().map(|doc| candidates.slot(doc)) else {
            return Err(Error::server("a document left the collection while it was being read")
                .advise("Run the command again."));
        };
        Ok(Self::of(&prepared.compiled.measure(&candidates)?, axiom, query, [preferred, other], entries))
    }

    /// `pair` has the preferred document first.
    pub(crate) fn of(measured: &Measured, axiom: usize, query: &QueryId, pair: Pair, entries: &[Entry]) -> Self {
        let [preferred, other] =
            pair.map(|slot| Shown::of(&measured.candidates.documents[slot as usize], entries, EXCERPT));
        let (name, query_text) = (measured.compiled.axioms[axiom].name.clone(), measured.candidates.query.text.clone());
        Self {
            axiom: name,
            query: query.clone(),
            query_text,
            reason: Reason::of(measured, axiom, pair),
            preferred,
            other,
        }
    }
}

impl Shown {
    pub(crate) fn of(document: &QueryMatch, entries: &[Entry], limit: usize) -> Self {
        let doc = document.passage.document.id.clone();
        Self { rank: rank_of(entries, &doc), doc, text: Excerpt::of(document, limit) }
    }
}

/// The document that a verdict prefers, then the other.
pub fn oriented(verdict: Verdict, [a, b]: Pair) -> Option<Pair> {
    (verdict.sign() != 0).then_some(if verdict == Verdict::First { [a, b] } else { [b, a] })
}

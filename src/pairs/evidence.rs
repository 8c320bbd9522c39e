//! What a reader needs to see a verdict for themselves: the texts, and the numbers in words.

use std::ops::Range;

use serde::Serialize;

use crate::axiom::measure::{Column, Measure};
use crate::axiom::rule::{Test, Win};
use crate::axiom::{Margin, Measured, Pair, QueryMatch, Verdict};
use crate::data::{DocId, Entry, QueryId, record};
use crate::error::{Error, Result};
use crate::pairs::PreparedAxioms;
use crate::report::wording::listed;

/// About how many bytes of a document stand in an example.
pub const EXCERPT: usize = 320;

/// A text in pieces, which alternate between plain text and words that match the query.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Excerpt(pub Vec<String>);

impl Excerpt {
    /// The document's text; if it is longer than `limit`, its start and what surrounds the matches.
    pub fn of(document: &QueryMatch, limit: usize) -> Self {
        let passage = &document.passage;
        let matches: Vec<_> = document.hits.iter().map(|hit| passage.tokens[hit.position as usize].span()).collect();
        Self::marking(&passage.document.text, &matches, limit)
    }

    /// As `of`, for any text and spans in order.
    pub fn marking(text: &str, marks: &[Range<usize>], limit: usize) -> Self {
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
        let (mut pieces, mut room, mut at) = (vec![String::new()], limit + 40, 0);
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
            pieces.last_mut().into_iter().filter(|_| span.start > at).for_each(|last| last.push_str(" … "));
            at = span.start;
            for mark in marks.iter().filter(|mark| mark.start >= span.start && mark.end <= span.end) {
                // A server's analyser can give several terms for one word.
                let Some(before) = text.get(at..mark.start) else { continue };
                pieces.last_mut().into_iter().for_each(|last| last.push_str(before));
                pieces.extend([text[mark.clone()].to_owned(), String::new()]);
                at = mark.end;
            }
            pieces.last_mut().into_iter().for_each(|last| last.push_str(&text[at..span.end]));
            (at, room) = (span.end, Some(room - span.len()).filter(|&room| room > 30).unwrap_or(0));
        }
        pieces.last_mut().into_iter().filter(|_| at < text.len()).for_each(|last| last.push_str(" …"));
        Self(pieces)
    }
}

/// The span, grown to whole words where a space is near.
fn widen(text: &str, span: Range<usize>) -> Range<usize> {
    let (start, end) = (text.floor_char_boundary(span.start), text.ceil_char_boundary(span.end));
    let before = text[text.floor_char_boundary(start.saturating_sub(15))..start]
        .rsplit_once(' ')
        .map_or(0, |(_, part)| part.len());
    let after = text[end..text.ceil_char_boundary(end + 15)].find(' ').unwrap_or(0);
    start - before..end + after
}

/// A document in an example.
#[derive(Debug, Clone, Serialize)]
pub struct Shown {
    pub doc: DocId,
    /// Its rank in the run, from 1; `None` if the run did not return it.
    pub rank: Option<usize>,
    pub text: Excerpt,
}

/// A pair that a run orders against an axiom.
#[derive(Debug, Clone, Serialize)]
pub struct Violation {
    pub axiom: String,
    pub query: QueryId,
    pub query_text: String,
    pub reason: String,
    pub preferred: Shown,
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
        let pair = docs.clone().map(|doc| Entry { doc, score: 0.0, tier: 0 });
        let (candidates, ranked_lists) = prepared.load(query, &[&pair])?;
        let [Some(preferred), Some(other)] = ranked_lists[0].slots[..] else {
            return Err(
                Error::new("a document left the collection while it was being read").advise("Run the command again.")
            );
        };
        Ok(Self::of(&prepared.compiled.measure(&candidates)?, axiom, query, [preferred, other], entries))
    }

    /// `pair` has the preferred document first.
    pub(crate) fn of(measured: &Measured, axiom: usize, query: &QueryId, pair: Pair, entries: &[Entry]) -> Self {
        let [preferred, other] =
            pair.map(|slot| Shown::of(&measured.candidates.documents[slot as usize], entries, EXCERPT));
        let (name, query_text) = (measured.compiled.axioms[axiom].name.clone(), measured.candidates.query.text.clone());
        Self { axiom: name, query: query.clone(), query_text, reason: reason(measured, axiom, pair), preferred, other }
    }
}

impl Shown {
    pub(crate) fn of(document: &QueryMatch, entries: &[Entry], limit: usize) -> Self {
        let doc = document.passage.document.id.clone();
        Self { rank: rank_of(entries, &doc), doc, text: Excerpt::of(document, limit) }
    }
}

/// Why an axiom prefers the first document, as in "5 matches against 2, at 61 and 58 words".
pub fn reason(measured: &Measured, axiom: usize, pair: Pair) -> String {
    let (candidates, rule) = (measured.candidates, measured.compiled.axioms[axiom].rule(measured.compiled.form));
    let [a, b] = pair.map(|slot| &candidates.documents[slot as usize]);
    let by_term = |terms: &mut dyn Iterator<Item = usize>| {
        let differing = terms.filter(|&term| a.counts[term] != b.counts[term]).take(6);
        listed(differing.map(|term| {
            format!("\"{}\" {}× against {}×", candidates.query.terms[term].form, a.counts[term], b.counts[term])
        }))
    };
    let decisive =
        |measure: &Measure, column: &Column| match (&column.terms, unit(measure), pair.map(|slot| column.of(slot))) {
            (_, _, [x, y]) if x.iter().zip(y).all(|(x, y)| x == y || (x - y).abs() <= column.tolerance) => None,
            (Some(terms), ..) => Some(by_term(&mut terms.iter().copied())),
            (None, fact, [x, _]) if fact.starts_with("it ") => {
                Some(if x[0] > 0.0 { format!("only {fact}") } else { fact.replacen("it", "only the other", 1) })
            }
            (None, unit, [x, y]) => {
                let [x, y] = distinct_numbers(x[0], y[0]);
                Some(if let Measure::Value(_) = measure {
                    format!("{unit} {} against {}", stored(a, &unit), stored(b, &unit))
                } else {
                    format!("{} against {y}", quantity(&x, &unit))
                })
            }
        };
    let (main, mut alike) = match &rule.win {
        Win::Prefer(preferences) => (
            preferences
                .iter()
                .find_map(|preference| decisive(&preference.measure, measured.column(&preference.measure)?)),
            Vec::new(),
        ),
        Win::Procedure(_) => {
            (Some(by_term(&mut (0..a.counts.len()))), vec![format!("{} and {} words", a.length(), b.length())])
        }
        Win::Combine(_) => (Some(format!("by {}", measured.compiled.axioms[axiom].wording[0])), Vec::new()),
    };
    for condition in rule.when.iter().filter(|condition| matches!(condition.test, Test::Close(_))) {
        let Some(column) = measured.column(&condition.measure).filter(|column| column.terms.is_none()) else {
            continue;
        };
        let [x, y] = pair.map(|slot| column.of(slot)[0]);
        let values = if Margin::EQUAL.holds(x, y) && !condition.measure.is_length() {
            short(x, 2)
        } else {
            format!("{} and {}", short(x, 2), short(y, 2))
        };
        let said = quantity(&values, &unit(&condition.measure));
        alike.extend((!alike.contains(&said) && !said.contains(" it ")).then_some(said));
    }
    let alike = (!alike.is_empty()).then(|| format!("at {}", listed(alike)));
    main.into_iter().filter(|main| !main.is_empty()).chain(alike).collect::<Vec<_>>().join(", ")
}

/// The document that a verdict prefers, then the other.
pub fn oriented(verdict: Verdict, [a, b]: Pair) -> Option<Pair> {
    (verdict.sign() != 0).then_some(if verdict == Verdict::First { [a, b] } else { [b, a] })
}

fn unit(measure: &Measure) -> String {
    match measure {
        Measure::Builtin(builtin, None) => builtin.unit.to_owned(),
        Measure::Builtin(builtin, Some(field)) => format!("{} in the {field}", builtin.unit),
        Measure::Value(field) => field.clone(),
        Measure::Is(field, value) => format!("it has {field} \"{value}\""),
        Measure::OtherScore(_) => "as the other run's score".to_owned(),
    }
}

/// `2 matches`, `1 match`.
fn quantity(value: &str, unit: &str) -> String {
    let singular = [("matches", "match"), ("words", "word"), ("query terms", "query term"), ("stand-ins", "stand-in")];
    let singular = singular
        .into_iter()
        .find_map(|(many, one)| Some(format!("1 {one}{}", unit.strip_prefix(many).filter(|_| value == "1")?)));
    singular.unwrap_or_else(|| format!("{value} {unit}"))
}

fn stored(document: &QueryMatch, field: &str) -> String {
    document.field(field).map(|value| record::text(value).into_owned()).unwrap_or_default()
}

fn short(value: f64, decimals: usize) -> String {
    match value {
        f64::INFINITY => "none".to_owned(),
        _ if value.fract() == 0.0 => format!("{value:.0}"),
        _ => format!("{value:.decimals$}"),
    }
}

/// Two different values, with as many decimals as it takes to show that.
fn distinct_numbers(x: f64, y: f64) -> [String; 2] {
    let decimals = (2..9).find(|&decimals| format!("{x:.decimals$}") != format!("{y:.decimals$}")).unwrap_or(9);
    [short(x, decimals), short(y, decimals)]
}

//! Lays out what changed between two runs, for a comparison and for the gate.

use super::cells::{decimal, interval, p_value};
use super::page::{Block, Page, Table, Tone};
use super::wording::{counted, number, percent};
use crate::compare::pages::{Listed, QueryChange};
use crate::compare::result::Changes;
use crate::compare::signals::{Signal, SignalKind};

/// So many groups are listed, beside those that stand out.
const GROUPS: usize = 20;
/// A terminal shows the lists of so many queries, unless it is asked for details.
const LISTS: usize = 2;

/// What a signal measures.
pub fn meaning(signal: &Signal) -> String {
    let (field, value) = (signal.field.as_deref().unwrap_or_default(), signal.value.as_deref().unwrap_or_default());
    match signal.kind {
        SignalKind::Axiom => signal.meaning.clone().unwrap_or_default(),
        SignalKind::Text => "How well the whole text matches the query.".to_owned(),
        SignalKind::Field => format!("How well the field {field} matches the query."),
        SignalKind::Attribute => format!("The value of {field}."),
        SignalKind::Facet => format!("Whether {field} is {value}."),
    }
}

/// The first `count` signals that the flipped pairs follow beyond chance.
pub fn signals(changes: &Changes, count: usize, page: &mut Page) {
    let mut table = Table::new(&["Signal", "~>Flips", ">Toward", ">95% interval", "~>p", "Meaning"]);
    for signal in changes.signals.iter().filter(|signal| signal.significant).take(count) {
        let tone = if signal.toward > Some(0.5) { Tone::Good } else { Tone::Bad };
        let toward = tone.of(decimal(signal.toward, 2).text);
        let numbers = [number(signal.flips).into(), toward, interval(signal.interval, 2), p_value(signal.p)];
        table.row([(&signal.name).into()].into_iter().chain(numbers).chain([meaning(signal).into()]));
    }
    if !table.rows.is_empty() {
        page.heading("What the flipped pairs follow");
        page.table(table);
        page.note("A pair flips if the two runs order it differently. Toward is the share of flips whose new winner has more of the signal, or is the one that the axiom prefers; 0.5 is no direction.");
    }
}

/// The groups that stand out, and with `all` those of the topics' own fields too.
pub fn groups(changes: &Changes, all: bool, page: &mut Page) {
    let mut table = Table::new(&["Queries", ">Count", ">Changed", ">Overlap", "Stands out"]);
    let shown = changes.groups.iter().filter(|group| group.significant || all && group.field.is_some());
    for group in shown.take(GROUPS).filter(|_| changes.changed > 0) {
        let verdict =
            if group.significant { Tone::Bad.of(format!("yes, p {}", p_value(group.p).text)) } else { "".into() };
        let numbers = [number(group.queries).into(), number(group.changed).into(), decimal(Some(group.overlap), 2)];
        table.row([(&group.meaning).into()].into_iter().chain(numbers).chain([verdict]));
    }
    if !table.rows.is_empty() {
        page.heading("Groups of queries");
        page.table(table);
    }
}

/// The first pages, side by side, of the queries that vanished and of those that changed most.
pub fn lists(changes: &Changes, measure: Option<&str>, page: &mut Page) {
    let sections =
        [("Queries that vanished", &changes.vanished_queries), ("Queries that changed most", &changes.changed_queries)];
    for (heading, queries) in sections.into_iter().filter(|(_, queries)| !queries.is_empty()) {
        page.heading(heading);
        page.note("The baseline's list is on the left, with each result's rank now. The new list is on the right, with the rank that each had. Overlap is 1 for the same top results, and 0 for none in common.");
        let (first, rest) = queries.split_at(queries.len().min(LISTS));
        first.iter().for_each(|change| side_by_side(change, measure, page));
        page.details(|page| rest.iter().for_each(|change| side_by_side(change, measure, page)));
    }
}

/// A query's id with its text, or its text alone if that is its id.
pub fn query(id: &str, text: &str) -> String {
    match text {
        "" => id.to_owned(),
        _ if id == text => format!("\"{text}\""),
        _ => format!("{id} \"{text}\""),
    }
}

fn side_by_side(change: &QueryChange, measure: Option<&str>, page: &mut Page) {
    let moved =
        measure.zip(change.effectiveness).map(|(name, [before, after])| format!(", {name} {before:.2} → {after:.2}"));
    let figures = format!(": overlap {:.2}{}.", change.overlap, moved.unwrap_or_default());
    page.0.push(Block::Paragraph(vec![
        Tone::Strong.of(format!("Query {}", query(&change.query, &change.text))),
        figures.into(),
    ]));
    let mut table = Table { side_by_side: true, ..Table::new(&[">#", "Before", ">Now", "After", ">Was"]) };
    for rank in 0..change.before.len().max(change.after.len()) {
        let cells = |list: &[Listed], absent: [&str; 2], tone: Tone| match list.get(rank) {
            None => [Tone::Faint.of(if rank == 0 { "(no results)" } else { "" }), "".into()],
            Some(listed) => [
                listed.title.as_deref().unwrap_or(&listed.doc).into(),
                listed
                    .other_rank
                    .map_or_else(|| tone.of(absent[usize::from(listed.churned)]), |other| other.to_string().into()),
            ],
        };
        let [before, after] =
            [cells(&change.before, ["gone", "deleted"], Tone::Bad), cells(&change.after, ["new", "added"], Tone::Good)];
        table.row([Tone::Faint.of((rank + 1).to_string())].into_iter().chain(before).chain(after));
    }
    page.table(table);
}

/// What the figures leave out, or rest on.
pub fn notes(changes: &Changes) -> Vec<String> {
    let (mut notes, churn) = (Vec::new(), &changes.churn);
    if changes.from_hits {
        notes.push(format!(
            "{} A document that was deleted cannot be told from one that the ranker lost.",
            super::notes::FROM_HITS
        ));
    }
    if churn.deleted > 0 {
        notes.push(format!(
            "Not counted as change: {} that the candidate's collection lacks.",
            counted(churn.deleted, "ranked document")
        ));
    }
    if churn.added > 0 {
        notes.push(format!(
            "Not counted as change: {} that production's collection lacks.",
            counted(churn.added, "ranked document")
        ));
    }
    if let Some(both) = churn.collections.as_ref().filter(|_| churn.rechunked) {
        notes.push(format!(
            "{} of the chunks have other texts, so only their parents are compared.",
            percent(both.texts_gone)
        ));
    }
    notes
}

//! An explanation's answer, in words.

use crate::compare::signals::SignalKind;
use crate::explain::absence::{Absence, MissingTerm};
use crate::explain::by_axioms::{AxiomExplanation, Opinion, Placed, Question, surprise};
use crate::explain::by_fields::{FieldAccount, FieldReason};
use crate::report::wording::{counted, listed, number, percent};

/// Below this probability or fidelity, the forest is as good as guessing.
const UNSURE: f64 = 0.55;
/// From this probability on, it is more than a leaning.
const SURE: f64 = 0.65;
const NO_FOREST: &str = "The run has too few other queries to learn how it uses the axioms.";

pub fn sentences(explanation: &AxiomExplanation) -> Vec<String> {
    let mut sentences = match &explanation.query_text[..] {
        "" => vec![format!("Query {}.", explanation.query)],
        text => vec![format!("Query {}: \"{text}\".", explanation.query)],
    };
    sentences.extend(match (&explanation.documents[..], explanation.question) {
        ([document], Question::Place { among }) => placement(explanation, document, among),
        ([a, b], Question::Order { tied }) => order(explanation, [a, b], tied),
        _ => first_place(explanation).into_iter().chain([whole_ranking(explanation)]).collect(),
    });
    sentences.extend(query_words(explanation));
    if !explanation.follows_axioms {
        sentences.push(format!(
            "Over all its queries no axiom stands out from chance, so none is shown to explain {}.",
            explanation.run
        ));
    }
    sentences
}

/// The opinions of the axioms that the run follows most come first, but a near tie makes a poor reason.
pub fn most_followed_first(opinions: &[Opinion]) -> Vec<&Opinion> {
    let mut sorted = Vec::from_iter(opinions);
    sorted.sort_by(|a, b| b.agreement.unwrap_or(0.5).total_cmp(&a.agreement.unwrap_or(0.5)));
    sorted.sort_by_key(|opinion| !opinion.is_followed() || opinion.reason.is_near_tie());
    sorted
}

/// Why the first document stands above the second, as far as axioms that the run follows can say.
fn first_place(explanation: &AxiomExplanation) -> Vec<String> {
    let [first, second, ..] = &explanation.documents[..] else { return Vec::new() };
    let (winner, loser) = (&first.shown.doc, &second.shown.doc);
    if second.shown.rank != Some(2) {
        return vec![
            "The first place is not explained, since the collection lacks one of the first two results.".to_owned(),
        ];
    }
    if first.tied {
        return vec![format!("{winner} and {loser} tie for the first place.")];
    }
    let (of_fields, accounted_for) =
        explanation.fields.as_ref().map(|account| by_fields(account, 'A', ["It", loser])).unwrap_or_default();
    if accounted_for {
        return [vec![format!("{winner} is first.")], of_fields].concat();
    }
    if let Some(expected) = first.model_rank.filter(|&expected| surprise(1, expected).is_some()) {
        return vec![format!(
            "{winner} is first, and the axioms cannot account for that: they predict rank {expected}."
        )];
    }
    let followed = most_followed_first(&first.opinions).into_iter().filter(|opinion| opinion.is_followed());
    let (support, oppose): (Vec<_>, Vec<_>) = followed.partition(|opinion| opinion.prefers == 'A');
    let Some(best) = support.first().filter(|_| first.probability >= Some(UNSURE)) else {
        return vec![format!("{winner} is first, and the axioms cannot account for its lead over {loser}.")];
    };
    vec![
        format!("{winner} is first."),
        format!("{} ({}) prefers it to the second, {loser}: {}.", best.axiom, quoted(&best.meaning), best.reason),
        format!(
            "Of the axioms that {} follows, {winner} is preferred by {} and {loser} by {}.",
            explanation.run,
            support.len(),
            oppose.len()
        ),
    ]
}

fn query_words(explanation: &AxiomExplanation) -> Option<String> {
    let side = |sign: f64, rank: &str| {
        let words = explanation.query_words.iter().filter(|word| sign * word.weight > 0.0);
        let words = listed(words.map(|word| format!("\"{}\"", word.term)));
        (!words.is_empty()).then(|| format!("a {rank} rank goes with {words}"))
    };
    let sides = Vec::from_iter([side(1.0, "high"), side(-1.0, "low")].into_iter().flatten());
    (!sides.is_empty()).then(|| format!("Beyond the query's own words, {}.", sides.join(", and ")))
}

fn quoted(meaning: &str) -> String {
    format!("\"{}\"", meaning.trim_end_matches('.'))
}

fn whole_ranking(explanation: &AxiomExplanation) -> String {
    let run = &explanation.run;
    match explanation.fidelity.map(|fidelity| (fidelity, percent(fidelity))) {
        Some((fidelity, share)) if fidelity < UNSURE => {
            format!(
                "The axioms cannot account for {run}'s order here: they get {share} of its pairs right, and chance is 50%."
            )
        }
        Some((_, share)) => format!("The axioms rebuild {share} of {run}'s pair order for this query (chance is 50%)."),
        None => NO_FOREST.to_owned(),
    }
}

fn place(document: &Placed) -> String {
    document.shown.rank.map_or_else(|| "nowhere".to_owned(), |rank| format!("at {rank}"))
}

fn placement(explanation: &AxiomExplanation, document: &Placed, compared: usize) -> Vec<String> {
    let mut sentences = vec![format!("{} ranks {} {}.", explanation.run, document.shown.doc, place(document))];
    sentences.extend(explanation.absence.iter().flat_map(absence));
    sentences.push(document.model_rank.map_or_else(
        || NO_FOREST.to_owned(),
        |expected| {
            let actual = document.shown.rank.unwrap_or(compared).min(compared);
            let verdict = match (surprise(actual, expected).is_some(), explanation.follows_axioms) {
                _ if explanation.absence.as_ref().is_some_and(matches_enough) && 2 * expected <= compared => {
                    ", so its text does not account for its absence"
                }
                _ if explanation.absence.is_some() => "",
                (true, _) => ", so the axioms cannot account for its place",
                (false, true) => ", so the axioms roughly account for its place",
                (false, false) => "",
            };
            format!("A forest fitted to other queries puts it at {expected} of {compared}{verdict}.")
        },
    ));
    let followed = || explanation.standings.iter().filter(|standing| standing.agreement > Some(0.5));
    let sides = [
        ("Most in its favour", Vec::from_iter(followed().filter(|standing| standing.wins > standing.losses))),
        ("Most against it", Vec::from_iter(followed().rev().filter(|standing| standing.wins < standing.losses))),
    ];
    for (side, standings) in sides {
        let Some((first, others)) = standings.split_first() else { continue };
        let first = format!("{} ({})", first.axiom, quoted(&first.meaning));
        let others = others.iter().take(2).map(|standing| standing.axiom.clone());
        sentences.push(format!("{side}: {}.", listed([first].into_iter().chain(others))));
    }
    sentences
}

/// Otherwise a missing term can be the whole reason, as it is where every term is required.
fn matches_enough(absence: &Absence) -> bool {
    absence.missing.is_empty() || absence.holding_no_more > 0
}

fn absence(absence: &Absence) -> Vec<String> {
    let term = |missing: &MissingTerm| match &missing.in_fields[..] {
        [] => format!("\"{}\"", missing.term),
        fields => format!("\"{}\" (which it has in {})", missing.term, listed(fields)),
    };
    if absence.missing.is_empty() {
        return vec!["It holds every query term, so no missing word accounts for that.".to_owned()];
    }
    let others = match (absence.holding_no_more, absence.compared) {
        (0, compared) => format!("Each of the top {compared} holds more of the query."),
        (count, compared) => format!(
            "That alone does not account for it: in the top {compared}, it holds as much of the query as {count}."
        ),
    };
    vec![format!("Its text lacks {}.", listed(absence.missing.iter().map(term))), others]
}

/// A signal's values, first those of the document that it favours.
pub fn field_reason(reason: &FieldReason) -> String {
    let [own, other] = if reason.weight > 0.0 { [0, 1] } else { [1, 0] };
    let (name, values) = (&reason.name, reason.values);
    match (reason.kind, &reason.written) {
        (_, Some(written)) => {
            let are_years = values.iter().all(|value| (1500.0..2200.0).contains(value));
            let shown = |side: usize| match written[side].parse::<u64>() {
                Ok(count) if !are_years && count as f64 == values[side] => number(count),
                _ if written[side].is_empty() => "none".to_owned(),
                _ => written[side].clone(),
            };
            format!("{name} ({} against {})", shown(own), shown(other))
        }
        (SignalKind::Facet, _) => format!("{} {name}", if values[own] > 0.0 { "having" } else { "not having" }),
        (kind, _) => {
            let place = if kind == SignalKind::Text { "the whole text" } else { name };
            format!("the match in {place} (BM25 {:.1} against {:.1})", values[own], values[other])
        }
    }
}

/// What the fields say, and whether that accounts for the order.
fn by_fields(account: &FieldAccount, winner: char, [a, b]: [&str; 2]) -> (Vec<String>, bool) {
    let (side, above, below) = if winner == 'A' { (1.0, a, b) } else { (-1.0, b, a) };
    let favouring = |side: f64| {
        listed(account.reasons.iter().filter(|reason| side * reason.weight > 0.0).take(3).map(field_reason))
    };
    let lead: f64 = account.reasons.iter().map(|reason| side * reason.weight).sum();
    let (accounts, mut sentences) = (account.prefers == winner && lead > 0.0, Vec::new());
    if accounts {
        sentences.push(format!("{above} leads on {}.", favouring(side)));
        sentences.extend(
            Some(favouring(-side)).filter(|list| !list.is_empty()).map(|list| format!("{below} leads on {list}.")),
        );
    }
    sentences.push(format!(
        "On unseen queries, fields and attributes rebuild {} of the run's pairs and the axioms {}{}.",
        percent(account.fidelity),
        percent(account.axioms_fidelity),
        if accounts { "" } else { ", but the fields do not account for this order" }
    ));
    (sentences, accounts)
}

fn order(explanation: &AxiomExplanation, [a, b]: [&Placed; 2], tied: bool) -> Vec<String> {
    let votes = |side| explanation.opinions.iter().filter(|opinion| opinion.prefers == side).count();
    let tie = if tied { ", with no preference between them" } else { "" };
    let mut sentences = vec![format!(
        "{} ranks A ({}) {} and B ({}) {}{tie}.",
        explanation.run,
        a.shown.doc,
        place(a),
        b.shown.doc,
        place(b)
    )];
    let a_is_above = a.shown.rank.unwrap_or(usize::MAX) < b.shown.rank.unwrap_or(usize::MAX);
    let account = explanation.fields.as_ref().filter(|_| !tied);
    let (of_fields, accounted_for) =
        account.map(|account| by_fields(account, if a_is_above { 'A' } else { 'B' }, ["A", "B"])).unwrap_or_default();
    sentences.extend(of_fields);
    let counts = format!("A is preferred by {} and B by {}.", counted(votes('A'), "axiom"), votes('B'));
    let of_forest = explanation.probability.map_or_else(
        || NO_FOREST.to_owned(),
        |probability| {
            let (favourite, confidence) =
                if probability >= 0.5 { ('A', probability) } else { ('B', 1.0 - probability) };
            let verdict = match ((favourite == 'A') == a_is_above, confidence >= UNSURE) {
                _ if tied => "",
                (true, true) if !explanation.follows_axioms => "",
                (true, true) if confidence < SURE => ", so the axioms only lean towards this order",
                (true, true) => ", so the axioms account for this order",
                _ => ", so the axioms cannot account for this order",
            };
            format!(
                "A forest fitted to other queries puts {favourite} first with probability {confidence:.2}{verdict}."
            )
        },
    );
    sentences.extend([counts, of_forest].into_iter().filter(|_| !accounted_for));
    let grade =
        |document: &Placed| document.grade.map_or_else(|| "unjudged".to_owned(), |grade| format!("of grade {grade}"));
    sentences.extend(a.grade.or(b.grade).map(|_| format!("A is {} and B is {}.", grade(a), grade(b))));
    sentences
}

//! An explanation's answer, in words.

use crate::explain::by_axioms::{AxiomExplanation, Placed, Question, Standing};
use crate::report::wording::{counted, listed, percent};

/// Below this probability or fidelity, the model is as good as guessing.
const UNSURE: f64 = 0.55;
const NO_MODEL: &str = "The run has too few queries to fit a model that never saw this one.";

pub fn sentences(explanation: &AxiomExplanation) -> Vec<String> {
    let mut sentences = vec![format!("Query {}: \"{}\".", explanation.query, explanation.query_text)];
    sentences.extend(match (&explanation.documents[..], explanation.question) {
        ([document], Question::Place { among }) => placement(explanation, document, among),
        ([a, b], Question::Order { tied }) => order(explanation, [a, b], tied),
        _ => vec![match explanation.fidelity {
            Some(fidelity) if fidelity < UNSURE => format!("The axioms cannot account for {}'s order here: a model that never saw this query gets {} of its pairs right, and chance is 50%.", explanation.run, percent(fidelity)),
            Some(fidelity) => format!("A model that never saw this query rebuilds {} of {}'s pair order from the axioms (chance is 50%).", percent(fidelity), explanation.run),
            None => NO_MODEL.to_owned(),
        }],
    });
    if !explanation.follows_axioms {
        sentences.push(format!(
            "Over all its queries no axiom stands out from chance, so none is shown to explain {}.",
            explanation.run
        ));
    }
    sentences
}

fn place(document: &Placed) -> String {
    document.shown.rank.map_or_else(|| "nowhere".to_owned(), |rank| format!("at {rank}"))
}

fn placement(explanation: &AxiomExplanation, document: &Placed, compared: usize) -> Vec<String> {
    let mut sentences = vec![format!("{} ranks {} {}.", explanation.run, document.shown.doc, place(document))];
    sentences.push(document.model_rank.map_or_else(
        || NO_MODEL.to_owned(),
        |expected| {
            let actual = document.shown.rank.unwrap_or(compared).min(compared);
            let far = ((actual as f64 + 3.0) / (expected as f64 + 3.0)).ln().abs() > 1.0;
            let verdict = match (far, explanation.follows_axioms) {
                (true, _) => ", so the axioms cannot account for its place",
                (false, true) => ", so the axioms roughly account for its place",
                (false, false) => "",
            };
            format!("A model that never saw this query would put it at {expected} of {compared}{verdict}.")
        },
    ));
    if !explanation.follows_axioms {
        return sentences;
    }
    let names =
        |standings: &mut dyn Iterator<Item = &Standing>| listed(standings.take(3).map(|standing| &standing.axiom));
    let helps = names(&mut explanation.standings.iter().filter(|standing| standing.wins > standing.losses));
    let hurts = names(&mut explanation.standings.iter().rev().filter(|standing| standing.wins < standing.losses));
    if !helps.is_empty() {
        sentences.push(format!("Most in its favour: {helps}."));
    }
    if !hurts.is_empty() {
        sentences.push(format!("Most against it: {hurts}."));
    }
    sentences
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
    sentences.push(format!("A is preferred by {} and B by {}.", counted(votes('A'), "axiom"), votes('B')));
    let a_is_above = a.shown.rank.unwrap_or(usize::MAX) < b.shown.rank.unwrap_or(usize::MAX);
    sentences.push(explanation.probability.map_or_else(
        || NO_MODEL.to_owned(),
        |probability| {
            let (favourite, confidence) =
                if probability >= 0.5 { ('A', probability) } else { ('B', 1.0 - probability) };
            let verdict = match ((favourite == 'A') == a_is_above, confidence >= UNSURE) {
                _ if tied => "",
                (true, true) if !explanation.follows_axioms => "",
                (true, true) => ", so the axioms account for this order",
                _ => ", so the axioms cannot account for this order",
            };
            format!(
                "A model that never saw this query puts {favourite} first with probability {confidence:.2}{verdict}."
            )
        },
    ));
    let grade =
        |document: &Placed| document.grade.map_or_else(|| "unjudged".to_owned(), |grade| format!("of grade {grade}"));
    sentences.extend(a.grade.or(b.grade).map(|_| format!("A is {} and B is {}.", grade(a), grade(b))));
    sentences
}

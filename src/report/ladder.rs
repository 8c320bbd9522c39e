//! Lays out the ladder, and each query's own words.

use super::cells::{decimal, estimate, signed, starred};
use super::page::{Page, Table, Tone};
use super::wording::listed;
use crate::diagnose::{Diagnosis, RunReport};
use crate::fidelity::FOLDS;
use crate::fidelity::ladder::{DEPTH, FEWEST_DOCUMENTS, NoWords};

const QUERIES_SHOWN: usize = 5;

fn heading(run: &RunReport) -> String {
    let unseen = if run.fidelity.no_words.is_none() { "documents" } else { "queries" };
    format!("What explains the top {}, by linear models on unseen {unseen}", run.depth.min(DEPTH))
}

/// The run's fidelity after this step, if its ladder has it.
pub fn after(run: &RunReport, step: &str) -> Option<f64> {
    run.fidelity.ladder.iter().find(|own| own.step == step)?.fidelity.mean
}

pub fn of_one(diagnosis: &Diagnosis, run: &RunReport, page: &mut Page) {
    if run.fidelity.ladder.is_empty() {
        return;
    }
    page.heading(heading(run));
    let mut table = Table::new(&["Knowing", ">Fidelity", "95% interval", ">Gain", "~>Shuffled"]);
    for (at, step) in run.fidelity.ladder.iter().enumerate() {
        let name = format!("{}{}", if at == 0 { "" } else { "+ " }, step.adds);
        let tone = if step.gain.is_some_and(|gain| gain.is_gain()) { Tone::Good } else { Tone::Faint };
        let gain = starred(tone.of(signed(step.gain.map(|gain| gain.difference), 3).text), tone == Tone::Good);
        table.row([name.into()].into_iter().chain(estimate(step.fidelity)).chain([gain, decimal(step.shuffled, 3)]));
    }
    page.table(table);
    page.note("Each step knows all that those above it know. * marks a gain beyond chance.");
    page.details(|page| query_words(diagnosis, run, page));
}

fn query_words(diagnosis: &Diagnosis, run: &RunReport, page: &mut Page) {
    let mut table = Table::new(&["Query", "With a high rank", "With a low rank"]);
    for (query, found) in run.query_words.iter().filter(|(_, found)| !found.is_empty()).take(QUERIES_SHOWN) {
        let side = |sign: f64| {
            let words = found.iter().filter(|word| sign * word.weight > 0.0).map(|word| &word.term[..]);
            Vec::from_iter(words).join(", ").into()
        };
        table.row([diagnosis.topics.get(query).map_or(&**query, String::as_str).into(), side(1.0), side(-1.0)]);
    }
    if !table.rows.is_empty() {
        page.table(table);
        page.note("The ranker need not read these words. HTML and JSON have every query's.");
    }
}

pub fn side_by_side(runs: &[RunReport], page: &mut Page) {
    let Some(longest) = runs.iter().rev().max_by_key(|run| run.fidelity.ladder.len()) else { return };
    let mut table = Table::new(&["Run"]);
    longest.fidelity.ladder.iter().for_each(|step| table.number_column(step.step));
    for run in runs.iter().filter(|run| !run.fidelity.ladder.is_empty()) {
        table.row(
            [(&run.name).into()]
                .into_iter()
                .chain(longest.fidelity.ladder.iter().map(|step| decimal(after(run, step.step), 3))),
        );
    }
    if !table.rows.is_empty() {
        page.heading(heading(longest));
        page.table(table);
        page.note("Each step knows all that those to its left know.");
    }
}

/// Says why steps are missing.
pub fn notes(runs: &[RunReport]) -> Vec<String> {
    let lacking = |why| {
        let names: Vec<_> = runs.iter().filter(|run| run.fidelity.no_words == Some(why)).map(|run| &run.name).collect();
        let which = if names.len() == runs.len() { String::new() } else { format!(" for {}", listed(names.clone())) };
        (!names.is_empty()).then_some(which)
    };
    let shallow = lacking(NoWords::TooShallow).map(|which| {
        format!("Each query's own words take {FEWEST_DOCUMENTS} documents to find, and most queries have fewer{which}.")
    });
    let few = lacking(NoWords::TooFewQueries).map(|which| {
        format!("There is no ladder{which}, and so no words and no use for a reference: it takes {FOLDS} queries.")
    });
    shallow.into_iter().chain(few).collect()
}

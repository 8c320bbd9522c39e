//! Words and lays out the axioms' agreement with judgments.

use super::cells::{decimal, exact, interval, p_value, starred};
use super::dialogs::{self, Dialog};
use super::page::{Page, Table, Tone};
use super::wording::{counted, listed, number, percent};
use super::{Layout, notes};
use crate::diagnose::JudgedAxioms;
use crate::error::Result;
use crate::message::Message;

pub fn sentences(found: &JudgedAxioms) -> Vec<String> {
    let mut summary =
        vec![format!("The judgments decide {} of {}.", counted(found.pairs, "pair"), counted(found.queries, "query"))];
    for (side, verb) in [(1.0, "agree with"), (-1.0, "go against")] {
        let mut named: Vec<_> = found.axioms.iter().filter_map(|own| Some((own, own.agreement?))).collect();
        named.retain(|(own, agreement)| own.significant && side * (agreement - 0.5) > 0.0);
        named.sort_by(|a, b| (side * b.1).total_cmp(&(side * a.1)));
        let names =
            listed(named.iter().take(3).map(|(own, agreement)| format!("{} ({})", own.name, percent(*agreement))));
        summary.extend(
            (!named.is_empty()).then(|| format!("They {verb} {names}{}.", if named.len() > 3 { " most" } else { "" })),
        );
    }
    if summary.len() == 1 {
        summary.push("No axiom's agreement with them can be told from chance.".to_owned());
    }
    summary
}

impl Layout for JudgedAxioms {
    fn title(&self) -> String {
        "Axioms against the judgments".to_owned()
    }

    fn dialogs(&self) -> Result<Vec<Dialog>> {
        dialogs::of(&self.definitions, &self.unavailable)
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        page.paragraph(self.summary.join(" "));
        page.heading("Agreement with each axiom");
        let mut table = Table::new(&["Axiom", ">Decides", ">Agreement", "95% interval", ">p", "Meaning"]);
        for (axiom, definition) in self.axioms.iter().zip(&self.definitions) {
            let [agreement, interval] = match axiom.too_few {
                true => [Tone::Faint.of("too few"), "".into()],
                false => [decimal(axiom.agreement, 2), interval(axiom.interval, 2)],
            };
            let [name, decides, meaning] = [axiom.name.clone(), number(axiom.decides), definition.meaning.clone()];
            table.row([
                name.into(),
                decides.into(),
                starred(agreement, axiom.significant),
                interval,
                p_value(axiom.p),
                meaning.into(),
            ]);
        }
        page.table(table);
        page.note("Agreement is the share of the pairs that an axiom decides where it prefers the winner. A pair counts as often as it was judged, and not at all if it is a tie or lacks a text. Intervals and tests are over queries, and p is corrected for all the axioms. * marks a share that is beyond chance, and at least 0.05 from 0.5.");
        let mut notes = notes::left_out(&self.skipped);
        notes.extend(notes::unavailable(&self.unavailable).iter().map(Message::to_string));
        notes.push(notes::of_analysis(&self.provenance));
        page.list(notes);
        page
    }

    fn table(&self) -> Table {
        let mut table = Table::new(&["name", "decides", "agreement", "low", "high", "p", "significant"]);
        for axiom in &self.axioms {
            let [low, high] = [0, 1].map(|end| axiom.interval.map(|interval| interval[end]));
            let numbers = [Some(axiom.decides as f64), axiom.agreement, low, high, axiom.p].map(exact);
            table.row([(&axiom.name).into()].into_iter().chain(numbers).chain([exact(Some(axiom.significant))]));
        }
        table
    }
}

//! Lays out a comparison of two runs.

use super::cells::exact;
use super::dialogs::{self, Dialog};
use super::page::{Page, Table};
use super::{Layout, changes, notes};
use crate::compare::result::RunComparison;
use crate::error::Result;
use crate::message::Message;

/// The page shows this many signals; JSON and CSV have all.
const SIGNALS: usize = 12;

impl Layout for RunComparison {
    fn title(&self) -> String {
        format!("From {} to {}", self.baseline, self.candidate)
    }

    fn dialogs(&self) -> Result<Vec<Dialog>> {
        dialogs::of(&self.definitions, &self.unavailable)
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        page.paragraph(self.summary.join(" "));
        super::features::changes(&self.changes.features, &mut page);
        changes::signals(&self.changes, SIGNALS, &mut page);
        changes::groups(&self.changes, true, &mut page);
        changes::lists(&self.changes, None, &mut page);
        page.heading("Notes");
        let mut notes = changes::notes(&self.changes);
        notes.extend(notes::of_both_runs(&self.skipped, Some(&self.baseline_skipped)));
        let tested = self.changes.signals.iter().filter(|signal| signal.p.is_some()).count();
        if tested > 0 {
            notes.push(format!("{tested} signals were tested over queries, two-sided and corrected together. A signal describes the change; it does not say that the change is good or bad."));
        }
        notes.extend(notes::unavailable(&self.unavailable).iter().map(Message::to_string));
        notes.push(notes::of_analysis(&self.provenance));
        page.list(notes);
        page
    }

    fn table(&self) -> Table {
        let mut table = Table::new(&["name", "kind", "flips", "queries", "toward", "low", "high", "p", "significant"]);
        for signal in &self.changes.signals {
            let [low, high] = [0, 1].map(|end| signal.interval.map(|interval| interval[end]));
            let numbers = [Some(signal.flips as f64), Some(signal.queries as f64), signal.toward, low, high, signal.p];
            let names = [(&signal.name).into(), format!("{:?}", signal.kind).to_lowercase().into()];
            table.row(names.into_iter().chain(numbers.map(exact)).chain([exact(Some(signal.significant))]));
        }
        table
    }
}

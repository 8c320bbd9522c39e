//! Lays out an explanation by the axioms.

use super::Layout;
use super::cells::{decimal, exact};
use super::dialogs::{self, Dialog, rank};
use super::notes::{self, left_out};
use super::page::{Block, Page, Table, Tone};
use super::summary::explanation::{field_reason, most_followed_first};
use super::wording::{counted, percent};
use crate::error::Result;
use crate::explain::Explanation;
use crate::explain::by_axioms::{AxiomExplanation, Opinion, Placed, Question};
use crate::explain::by_fields::FieldReason;
use crate::message::Message;

/// A terminal shows so many of the top documents, unless it is asked for details.
const DOCUMENTS: usize = 3;

fn quote(name: &str, document: &Placed, page: &mut Page) {
    let facts = [
        Some(rank(document.shown.rank)),
        document.score.map(|score| format!("score {score:.4}")),
        document.grade.map(|grade| format!("grade {grade}")),
    ];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let expected = document.model_rank.map(|rank| format!("; the axioms predict rank {rank}")).unwrap_or_default();
    page.quote(&format!("{name}{} ({facts}{expected})", document.shown.doc), &document.shown.text.0);
}

/// An opinion in sentences, given the names of its two documents.
fn opinion(opinion: &Opinion, [first, second]: [&str; 2]) -> String {
    let preferred = if opinion.prefers == 'A' { first } else { second };
    let run = match opinion.agreement {
        Some(rate) if opinion.is_followed() => format!("The run follows it ({}).", percent(rate)),
        Some(rate) => format!("The run goes against it ({}).", percent(rate)),
        None => "The run is not shown to follow it.".to_owned(),
    };
    format!("{} prefers {preferred}: {}. Its rule: \"{}\" {run}", opinion.axiom, opinion.reason, opinion.meaning)
}

/// Why a document stands above the next: the axiom for that which the run follows most, the one against, and then the rest.
fn step(document: &Placed, next: &str, page: &mut Page) {
    let (names, mut rest) = ([&*document.shown.doc, next], most_followed_first(&document.opinions));
    if document.tied {
        page.0.push(Block::Step(vec![Tone::Faint.of("Tied with the next.")]));
        return;
    }
    for (side, label) in [('A', Tone::Good.of("For this order: ")), ('B', Tone::Bad.of("Against it: "))] {
        let best = rest.iter().position(|own| own.prefers == side && own.is_followed());
        match best.map(|at| opinion(rest.remove(at), names)) {
            Some(said) => page.0.push(Block::Step(vec![label, said.into()])),
            None if side == 'A' => {
                page.0.push(Block::Step(vec![label, "no axiom that the run is shown to follow.".into()]))
            }
            None => {}
        }
    }
    page.fold(counted(rest.len(), "other axiom"), |page| {
        page.0.extend(rest.iter().map(|own| Block::Step(vec![opinion(own, names).into()])));
    });
}

/// Calls the same method of whichever explanation it is.
macro_rules! of_any {
    ($explanation:expr, $method:ident) => {
        match $explanation {
            Explanation::Axioms(found) => found.$method(),
            Explanation::Words(found) => found.$method(),
            Explanation::Features(found) => found.$method(),
        }
    };
}

impl Layout for Explanation {
    fn title(&self) -> String {
        of_any!(self, title)
    }

    fn dialogs(&self) -> Result<Vec<Dialog>> {
        of_any!(self, dialogs)
    }

    fn page(&self) -> Page {
        of_any!(self, page)
    }

    fn table(&self) -> Table {
        of_any!(self, table)
    }
}

impl AxiomExplanation {
    fn lay_out_fields(&self, page: &mut Page) {
        let Some(account) = self.fields.as_ref().filter(|account| !account.reasons.is_empty()) else { return };
        let (heading, [a, b]) = match (self.question, &self.documents[..]) {
            (Question::Ranking, [first, second, ..]) => {
                ("What the fields say of the first step", [&*first.shown.doc, &*second.shown.doc])
            }
            _ => ("What the fields say", ["A", "B"]),
        };
        let line = |reason: &FieldReason| {
            let side = if reason.weight > 0.0 { a } else { b };
            format!("For {side}, with weight {:.2}: {}.", reason.weight.abs(), field_reason(reason))
        };
        page.heading(heading);
        page.list(account.reasons.iter().map(line).collect());
        page.note("A weight is what a field adds to a document's lead, in standard deviations of rank.");
    }

    fn lay_out_documents(&self, page: &mut Page) {
        if !matches!(self.question, Question::Ranking) {
            page.heading(if self.query_text.is_empty() { "Documents" } else { "Text" });
            let names = if self.documents.len() == 2 { ["A, ", "B, "] } else { ["", ""] };
            names.iter().zip(&self.documents).for_each(|(name, document)| quote(name, document, page));
            return;
        }
        page.heading("The top of the ranking, and what the axioms say of each step");
        for (at, document) in self.documents.iter().enumerate() {
            let lay_out = |page: &mut Page| {
                quote("", document, page);
                if let Some(next) = self.documents.get(at + 1) {
                    step(document, &next.shown.doc, page);
                }
            };
            if at < DOCUMENTS { lay_out(page) } else { page.details(lay_out) }
        }
    }
}

impl Layout for AxiomExplanation {
    fn title(&self) -> String {
        format!("Explaining {} on query {}", self.run, self.query)
    }

    fn dialogs(&self) -> Result<Vec<Dialog>> {
        dialogs::of(&self.definitions, &self.unavailable)
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        page.paragraph(self.summary.join(" "));
        self.lay_out_documents(&mut page);
        self.lay_out_fields(&mut page);
        if !self.opinions.is_empty() {
            page.heading("What the axioms say");
            page.list(most_followed_first(&self.opinions).into_iter().map(|own| opinion(own, ["A", "B"])).collect());
        }
        if !self.standings.is_empty() {
            page.heading("Against the other documents");
            let mut table = Table::new(&["Axiom", ">Wins", ">Losses", ">Run agrees", "Meaning"]);
            for standing in &self.standings {
                table.row([
                    (&standing.axiom).into(),
                    exact(Some(standing.wins)),
                    exact(Some(standing.losses)),
                    decimal(standing.agreement, 2),
                    (&standing.meaning).into(),
                ]);
            }
            page.table(table);
            page.note("Wins are the other documents that an axiom prefers this one to. Run agrees is over all queries, and blank unless it is beyond chance. Below 0.5, the run does the opposite of the axiom.");
        }
        if !self.surprises.is_empty() {
            page.heading("The most surprising placements");
            for document in &self.surprises {
                quote("", document, &mut page);
            }
        }
        let notes: Vec<_> = left_out(&self.skipped)
            .into_iter()
            .chain(notes::unavailable(&self.unavailable).iter().map(Message::to_string))
            .collect();
        let more = match self.query_text.is_empty() {
            true => "With a model of trees, --method shap divides its scores exactly.",
            false => "`exir catalog NAME` describes an axiom.",
        };
        page.note([&notes[..], &[more.to_owned()]].concat().join(" "));
        page
    }

    fn table(&self) -> Table {
        if !self.opinions.is_empty() {
            let mut table = Table::new(&["axiom", "prefers", "reason"]);
            for opinion in &self.opinions {
                table.row([(&opinion.axiom).into(), exact(Some(opinion.prefers)), opinion.reason.to_string().into()]);
            }
            return table;
        }
        let mut table = Table::new(&["doc", "rank", "score", "grade", "model_rank", "support", "oppose"]);
        for document in &self.documents {
            let numbers =
                [exact(document.shown.rank), exact(document.score), exact(document.grade), exact(document.model_rank)];
            table.row(
                [(&*document.shown.doc).into()]
                    .into_iter()
                    .chain(numbers)
                    .chain([&document.support, &document.oppose].map(|axioms| axioms.join(" ").into())),
            );
        }
        table
    }
}

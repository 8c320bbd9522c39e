//! Lays out an explanation by the axioms.

use super::Layout;
use super::notes::{self, left_out};
use super::page::{Block, Page, Table, Tone, exact};
use super::summary::explanation::field_reason;
use crate::explain::Explanation;
use crate::explain::by_axioms::{AxiomExplanation, Placed};
use crate::explain::by_fields::FieldReason;
use crate::message::Message;

fn label(name: &str, document: &Placed) -> String {
    let rank = document.shown.rank.map_or_else(|| "unranked".to_owned(), |rank| format!("rank {rank}"));
    let facts = [
        Some(rank),
        document.score.map(|score| format!("score {score:.4}")),
        document.grade.map(|grade| format!("grade {grade}")),
        document.model_rank.map(|rank| format!("model's rank {rank}")),
    ];
    format!("{name}{} ({})", document.shown.doc, facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

impl Layout for Explanation {
    const TEMPLATE: &str = "explain.html";

    fn page(&self) -> Page {
        match self {
            Self::Axioms(found) => found.page(),
            Self::Words(found) => found.page(),
            Self::Features(found) => found.page(),
        }
    }

    fn table(&self) -> Table {
        match self {
            Self::Axioms(found) => found.table(),
            Self::Words(found) => found.table(),
            Self::Features(found) => found.table(),
        }
    }
}

impl Layout for AxiomExplanation {
    const TEMPLATE: &str = "explain.html";

    fn page(&self) -> Page {
        let mut page = Page::default();
        page.paragraph(self.summary.join(" "));
        let names = if self.probability.is_some() || !self.opinions.is_empty() { &["A, ", "B, "][..] } else { &[] };
        let listing = self.documents.iter().any(|document| !document.support.is_empty() || !document.oppose.is_empty());
        page.heading(if listing {
            "The top of the ranking, with the axioms for and against each step"
        } else if self.query_text.is_empty() {
            "Documents"
        } else {
            "Text"
        });
        for (at, document) in self.documents.iter().enumerate() {
            page.quote(&label(names.get(at).unwrap_or(&""), document), &document.shown.text.0);
            let sides = [(Tone::Good, "for", &document.support), (Tone::Bad, "against", &document.oppose)]
                .into_iter()
                .filter(|(.., axioms)| !axioms.is_empty());
            let sides = sides.flat_map(|(tone, side, axioms)| {
                [tone.of(format!(" {side}: ")), Tone::Faint.of(format!("{}.", axioms.join(" ")))]
            });
            let step = Tone::Faint.of(if document.tied { "↓ tied with the next." } else { "↓" });
            if listing {
                page.0.push(Block::Step([step].into_iter().chain(sides).collect()));
            }
        }
        if let Some(account) = self.fields.as_ref().filter(|account| !account.reasons.is_empty()) {
            page.heading("What the fields say");
            let side = |reason: &FieldReason| if reason.weight > 0.0 { 'A' } else { 'B' };
            let line = |reason| {
                format!("For {}, with weight {:.2}: {}.", side(reason), reason.weight.abs(), field_reason(reason))
            };
            page.list(account.reasons.iter().map(line).collect());
        }
        if !self.opinions.is_empty() {
            page.heading("What the axioms say");
            page.list(
                self.opinions
                    .iter()
                    .map(|opinion| format!("{} prefers {}: {}.", opinion.axiom, opinion.prefers, opinion.reason))
                    .collect(),
            );
        }
        if !self.standings.is_empty() {
            page.heading("Against the other documents");
            let mut table = Table::new(&["Axiom", ">Wins", ">Losses", "Meaning"]);
            for standing in &self.standings {
                table.row([
                    (&standing.axiom).into(),
                    exact(Some(standing.wins)),
                    exact(Some(standing.losses)),
                    (&standing.meaning).into(),
                ]);
            }
            page.table(table);
        }
        if !self.surprises.is_empty() {
            page.heading("The most surprising placements");
            for document in &self.surprises {
                page.quote(&label("", document), &document.shown.text.0);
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

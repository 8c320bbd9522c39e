//! Lays out the gate's verdict.

use super::cases::{Case, Status};
use super::notes::{self, left_out};
use super::page::{Block, Page, Span, Table, Tone, decimal, exact, p_value, signed};
use super::wording::{counted, listed, number};
use super::{Layout, summary};
use crate::axiom::{Form, Level};
use crate::gate::{AxiomTest, Cause, CheckOutcome, Flipped, Gate};
use crate::message::Message;

impl Layout for Gate {
    const TEMPLATE: &str = "check.html";

    fn page(&self) -> Page {
        let mut page = Page::default();
        let verdict = if self.passed { Tone::Good } else { Tone::Bad }.of(summary::gate::verdict(self));
        let rest = [vec![summary::gate::subject(self)], summary::gate::reasons(self)].concat();
        page.0.push(Block::Paragraph(vec![verdict, rest.join(" ").into()]));
        if let Some(cause) = self.cause() {
            page.paragraph(Tone::Strong.of(cause));
        }
        self.evidence(&mut page);
        if let Some(finding) = self.findings.iter().find(|finding| !finding.flips.is_empty()) {
            page.heading("Pairs that flipped");
            for example in &finding.flips {
                flipped(example, &mut page);
            }
        }
        self.changed(&mut page);
        self.how_to_accept(&mut page);
        page.heading("Notes");
        page.list(self.notes());
        page
    }

    fn table(&self) -> Table {
        let mut table = Table::new(&[
            "kind",
            "name",
            "depth",
            "baseline",
            "candidate",
            "queries",
            "pairs",
            "p",
            "status",
            "message",
        ]);
        let cases = self.cases();
        let (others, axioms) = cases.split_at(cases.len() - self.tests.len());
        let tests = std::iter::repeat_n(None, others.len()).chain(self.tests.iter().map(Some));
        for (case, test) in others.iter().chain(axioms).zip(tests) {
            let numbers = test.map_or([None; 6], |test| {
                [
                    Some(test.depth as f64),
                    test.baseline,
                    test.candidate,
                    Some(test.queries as f64),
                    Some(test.pairs as f64),
                    test.p,
                ]
            });
            let status = ["passed", "warning", "failed", "skipped"][case.status as usize];
            let name = test.map_or(&case.name, |test| &test.axiom);
            table.row(
                [case.group.into(), name.into()]
                    .into_iter()
                    .chain(numbers.map(exact))
                    .chain([status.into(), (&case.message).into()]),
            );
        }
        table
    }

    fn cases(&self) -> Vec<Case> {
        let status = |level: Option<Level>| {
            level.map_or(Status::Passed, |level| [Status::Skipped, Status::Warned, Status::Failed][level as usize])
        };
        let passed = |passed: bool| if passed { Status::Passed } else { Status::Failed };
        let message = self.summary.iter().cloned().chain(self.cause()).collect::<Vec<_>>().join(" ");
        let mut cases = vec![Case { group: "verdict", name: "check".to_owned(), status: passed(self.passed), message }];
        cases.extend(self.checks.iter().map(|outcome| Case {
            group: "checks",
            name: outcome.check.id().to_owned(),
            status: status(outcome.level),
            message: with_queries(outcome),
        }));
        cases.extend(self.floors.iter().map(super::floor_case));
        for test in &self.tests {
            let finding = self.findings.iter().find(|finding| test.fell && finding.axiom == test.axiom);
            let [before, after] = [test.baseline, test.candidate].map(|rate| decimal(rate, 2).text);
            let p = (test.fall() > 0.0).then(|| format!(" (corrected p for a fall: {})", p_value(test.p).text));
            let p = p.unwrap_or_default();
            let (status, message) = match test.p {
                None if test.too_few => (Status::Skipped, "Too few pairs to tell.".to_owned()),
                None => (Status::Skipped, "The policy allows it to fall.".to_owned()),
                Some(_) => (
                    status(finding.map(|finding| finding.level)),
                    format!("Agreement went from {before} to {after}{p}. {}", test.meaning),
                ),
            };
            cases.push(Case {
                group: "axioms",
                name: format!("{} at depth {}", test.axiom, test.depth),
                status,
                message,
            });
        }
        cases
    }
}

impl Gate {
    fn cause(&self) -> Option<String> {
        match &self.causes[..] {
            [] => (!self.passed && self.reordered()).then(|| "No known cause fits this change.".to_owned()),
            [first, others @ ..] => {
                let stated = |label: &str, cause: &Cause| {
                    let queries = counted(self.queries, "query");
                    format!("{label} ({}): {} It fits {} of {queries}.", cause.id, cause.message, number(cause.queries))
                };
                let first = stated(if self.passed { "What changed" } else { "Likely cause" }, first);
                let others = others.iter().map(|cause| stated("Also fits", cause));
                Some([first].into_iter().chain(others).collect::<Vec<_>>().join(" "))
            }
        }
    }

    fn evidence(&self, page: &mut Page) {
        let found: Vec<_> = self
            .checks
            .iter()
            .filter_map(|outcome| Some((outcome, outcome.level.filter(|&level| level != Level::Allow)?)))
            .collect();
        if !found.is_empty() {
            page.heading("Checks");
            let mut table = Table::new(&["Check", "Level", "Found"]);
            for (outcome, found) in found {
                table.row([outcome.check.id().into(), level(found), with_queries(outcome).into()]);
            }
            page.table(table);
        }
        super::floors(&self.floors, page);
        if !self.findings.is_empty() {
            page.heading("Axioms that fell");
            let mut table =
                Table::new(&["Axiom", "Level", ">Depth", ">Before", ">After", ">Pairs", ">p (fall)", "Meaning"]);
            for finding in &self.findings {
                let numbers = [
                    exact(Some(finding.depth)),
                    decimal(finding.baseline, 2),
                    decimal(finding.candidate, 2),
                    number(finding.pairs).into(),
                    p_value(finding.p),
                ];
                table.row(
                    [(&finding.axiom).into(), level(finding.level)]
                        .into_iter()
                        .chain(numbers)
                        .chain([(&finding.meaning).into()]),
                );
            }
            page.table(table);
        }
    }

    fn changed(&self, page: &mut Page) {
        if self.changed_queries.is_empty() {
            return;
        }
        page.heading("Queries that changed most");
        let measure = self.effectiveness.as_ref().map_or_else(|| ">".to_owned(), |found| format!(">{}", found.measure));
        let mut table = Table::new(&["Query", ">Overlap", &measure, "Text"]);
        for change in &self.changed_queries {
            let moved = signed(change.effectiveness.map(|[before, after]| after - before), 2);
            table.row([(&*change.query).into(), decimal(Some(change.overlap), 2), moved, (&change.text).into()]);
        }
        page.table(table);
    }

    fn how_to_accept(&self, page: &mut Page) {
        let checks =
            self.checks.iter().filter(|outcome| outcome.level == Some(Level::Deny)).map(|outcome| outcome.check.id());
        let axioms =
            self.findings.iter().filter(|finding| finding.level == Level::Deny).map(|finding| &finding.axiom[..]);
        let names: Vec<_> = axioms.chain(checks).collect();
        if !names.is_empty() {
            page.heading("If this was meant");
            page.paragraph("Drift is a change of behaviour, not proof of harm. To accept it, make this run the new baseline, or lower these to warnings, here or under [check] in exir.toml:");
            page.0.push(Block::Code(vec![format!("--warn {}", names.join(","))]));
        }
    }

    fn notes(&self) -> Vec<String> {
        let sides = [("Candidate", Some(&self.skipped)), ("Baseline", self.baseline_skipped.as_ref())];
        let mut notes: Vec<_> = sides
            .into_iter()
            .flat_map(|(side, skipped)| {
                skipped.into_iter().flat_map(left_out).map(move |note| format!("{side}. {note}"))
            })
            .collect();
        let tested: Vec<&AxiomTest> = self.tests.iter().filter(|test| test.p.is_some()).collect();
        if let Some(largest) = tested.iter().max_by(|a, b| a.fall().total_cmp(&b.fall())) {
            let largest = (self.findings.is_empty() && largest.fall() >= 0.005).then(|| {
                format!(
                    " The largest fall was {:.2}, for {} at depth {}.",
                    largest.fall(),
                    largest.axiom,
                    largest.depth
                )
            });
            notes.push(format!(
                "{} one-sided randomisation tests over queries, corrected together at α = {}; a finding needs a fall of {}.{}",
                tested.len(),
                self.alpha,
                self.min_effect,
                largest.unwrap_or_default()
            ));
        }
        let untested = self
            .tests
            .iter()
            .filter(|test| test.level != Level::Allow && tested.iter().all(|other| other.axiom != test.axiom));
        let mut untested: Vec<_> = untested.map(|test| &test.axiom).collect();
        untested.dedup();
        if !untested.is_empty() {
            notes.push(format!("Too few pairs to test {}.", listed(untested)));
        }
        notes.extend(notes::unavailable(&self.unavailable).iter().map(Message::to_string));
        if self.provenance.form == Form::Strict {
            notes.push(super::STRICT_FORM.to_owned());
        }
        notes.push(format!("Analyser: {}. Axioms: {} form.", self.provenance.analyser, self.provenance.form.name()));
        notes
    }
}

fn level(level: Level) -> Span {
    if level == Level::Deny { Tone::Bad.of("deny") } else { "warn".into() }
}

fn with_queries(outcome: &CheckOutcome) -> String {
    let ids: Vec<_> = outcome.queries.iter().take(5).map(|query| &**query).collect();
    let more = if outcome.queries.len() > ids.len() { ", …" } else { "" };
    if ids.is_empty() {
        outcome.message.clone()
    } else {
        format!("{}: {}{more}", outcome.message.trim_end_matches('.'), ids.join(", "))
    }
}

fn flipped(example: &Flipped, page: &mut Page) {
    let pair = &example.pair;
    page.paragraph(format!(
        "Query {}, \"{}\". {} prefers {}: {}.",
        pair.query, pair.query_text, pair.axiom, pair.preferred.doc, pair.reason
    ));
    let rank = |rank: Option<usize>| rank.map_or_else(|| "unranked".to_owned(), |rank| format!("rank {rank}"));
    for (shown, before) in [&pair.preferred, &pair.other].into_iter().zip(example.baseline_ranks) {
        page.quote(&format!("{}, {} → {}", shown.doc, rank(before), rank(shown.rank)), &shown.text.0);
    }
}

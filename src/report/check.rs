//! Lays out the gate's verdict.

use super::cases::{Case, Status};
use super::cells::{decimal, exact, p_value};
use super::dialogs::{self, Dialog};
use super::page::{Block, Page, Span, Table, Tone};
use super::terminal::inert;
use super::wording::{counted, listed, number};
use super::{Layout, changes, notes, summary};
use crate::axiom::{Form, Level};
use crate::error::Result;
use crate::gate::{AcceptedChange, AxiomTest, Cause, CheckOutcome, Gate};
use crate::message::Message;

/// A failure shows this many signals.
const SIGNALS: usize = 5;
/// With more changed queries than this, a new baseline is easier than a line for each.
const ACCEPT_LINES: usize = 25;

impl Layout for Gate {
    const TEMPLATE: &str = "check.html";

    fn title(&self) -> String {
        format!("{} {} the check", self.candidate, if self.passed { "passes" } else { "fails" })
    }

    fn dialogs(&self) -> Result<Vec<Dialog>> {
        let mut dialogs = dialogs::of(&self.axioms, &self.unavailable)?;
        for dialog in &mut dialogs {
            for finding in self.findings.iter().filter(|finding| finding.axiom == dialog.name) {
                flips(finding, &mut dialog.page);
            }
        }
        Ok(dialogs)
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        let verdict = if self.passed { Tone::Good } else { Tone::Bad }.of(summary::gate::verdict(self));
        let rest = [vec![summary::gate::subject(self)], summary::gate::reasons(self)].concat();
        page.0.push(Block::Paragraph(vec![verdict, rest.join(" ").into()]));
        for (at, cause) in self.causes().into_iter().enumerate() {
            page.paragraph(if at == 0 { Tone::Strong.of(cause) } else { cause.into() });
        }
        self.checks(&mut page);
        super::floors(&self.floors, &mut page);
        super::features::changes(&self.changes.features, &mut page);
        self.fallen_axioms(&mut page);
        let measure = self.effectiveness.as_ref().map(|found| &found.measure[..]);
        if self.passed && self.changes.changed + self.changes.vanished == 0 {
            page.details(|page| changes::lists(&self.changes, measure, page));
        } else {
            changes::lists(&self.changes, measure, &mut page);
        }
        page.details(|page| changes::signals(&self.changes, SIGNALS, page));
        changes::groups(&self.changes, true, &mut page);
        if let Some(finding) = self.findings.iter().find(|finding| !finding.flips.is_empty()) {
            page.details(|page| {
                page.heading("Pairs that flipped");
                flips(finding, page);
            });
        }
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
                    .chain([status.into(), inert(&case.message).into()]),
            );
        }
        table
    }

    fn cases(&self) -> Vec<Case> {
        let status = |level: Option<Level>| {
            level.map_or(Status::Passed, |level| [Status::Skipped, Status::Warned, Status::Failed][level as usize])
        };
        let passed = |passed: bool| if passed { Status::Passed } else { Status::Failed };
        let message = self.summary.iter().cloned().chain(self.causes()).collect::<Vec<_>>().join(" ");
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
    /// A paragraph for each cause.
    fn causes(&self) -> Vec<String> {
        if self.causes.is_empty() && !self.passed && self.changed_materially() {
            return vec!["No known cause fits this change.".to_owned()];
        }
        let stated = |(at, cause): (usize, &Cause)| {
            let label = match at {
                0 if self.passed => "What changed",
                0 => "Likely cause",
                _ => "Also fits",
            };
            let queries = counted(self.queries + self.changes.vanished + self.changes.appeared, "query");
            format!("{label} ({}): {} It fits {} of {queries}.", cause.id, cause.message, number(cause.queries))
        };
        self.causes.iter().enumerate().map(stated).collect()
    }

    fn checks(&self, page: &mut Page) {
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
            page.note("A check at the level deny fails the release, and one at warn does not.");
        }
    }

    fn fallen_axioms(&self, page: &mut Page) {
        if !self.findings.is_empty() {
            page.heading("Axioms that fell");
            let mut table =
                Table::new(&["Axiom", "Level", ">Depth", ">Before", ">After", "~>Pairs", "~>p (fall)", "Meaning"]);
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
            page.note("Both runs are judged on the same pairs, from the top results of either. So these shares differ from those that `exir axioms` gives for each run alone.");
        }
    }

    fn how_to_accept(&self, page: &mut Page) {
        let checks =
            self.checks.iter().filter(|outcome| outcome.level == Some(Level::Deny)).map(|outcome| outcome.check.id());
        let axioms =
            self.findings.iter().filter(|finding| finding.level == Level::Deny).map(|finding| &finding.axiom[..]);
        let names: Vec<_> = axioms.chain(checks).collect();
        if names.is_empty() {
            return;
        }
        page.heading("If this was meant");
        if (1..=ACCEPT_LINES).contains(&self.accept.len()) {
            page.paragraph(
                "To accept these changes and no others, add their lines to a file, and pass it with --accept:",
            );
            page.0.push(Block::Code(self.accept.iter().map(AcceptedChange::line).collect()));
        } else if !self.accept.is_empty() {
            page.paragraph(format!(
                "To accept the changes to {} one by one, the JSON report has their lines under accept.",
                counted(self.accept.len(), "query")
            ));
        }
        page.paragraph("To accept the whole release, make this run the new baseline. For a standing rule, lower these to warnings, here or under [check] in exir.toml:");
        page.0.push(Block::Code(vec![format!("--warn {}", names.join(","))]));
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = changes::notes(&self.changes);
        if self.changes.churn.rechunked {
            notes.push(
                "Other chunks give other scores, so twice the usual movement passes, and axioms only warn.".to_owned(),
            );
        }
        if self.judge.is_some() {
            notes.push("The judge's scores are model-labelled, not judgments. It reads only text, and knows nothing of popularity, price or stock.".to_owned());
        }
        notes.extend(notes::of_both_runs(&self.skipped, self.baseline_skipped.as_ref()));
        let tested: Vec<&AxiomTest> = self.tests.iter().filter(|test| test.p.is_some()).collect();
        if let Some(largest) = tested.iter().max_by(|a, b| a.fall().total_cmp(&b.fall())) {
            let largest = (self.findings.is_empty() && largest.fall() >= 0.005).then(|| {
                format!(
                    " The largest fall was {:.2}, for {} at depth {}{}.",
                    largest.fall(),
                    largest.axiom,
                    largest.depth,
                    if largest.fall() >= self.min_effect { ", and could be chance" } else { "" }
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
        notes.push(notes::of_analysis(&self.provenance));
        notes
    }
}

fn level(level: Level) -> Span {
    if level == Level::Deny { Tone::Bad.of("deny") } else { "warn".into() }
}

fn with_queries(outcome: &CheckOutcome) -> String {
    let ids: Vec<_> =
        outcome.queries.iter().zip(&outcome.texts).take(3).map(|(id, text)| changes::query(id, text)).collect();
    let more = if outcome.queries.len() > ids.len() { ", …" } else { "" };
    if ids.is_empty() {
        outcome.message.clone()
    } else {
        format!("{}: {}{more}", outcome.message.trim_end_matches('.'), ids.join(", "))
    }
}

fn flips(finding: &AxiomTest, page: &mut Page) {
    for flipped in &finding.flips {
        dialogs::violation(&flipped.pair, Some(flipped.baseline_ranks), page);
    }
}

//! Lays out the scores of rankers on a dataset.

use std::collections::BTreeSet;

use super::Layout;
use super::cases::{Case, Status};
use super::cells::{decimal, exact, interval, p_value, signed, starred};
use super::dialogs::Dialog;
use super::instances::{self, Outcome};
use super::page::{Page, Span, Table, Tone};
use super::wording::{counted, number};
use crate::error::Result;
use crate::probe::{AxiomScore, Probing, ScoredInstance, Tendency};

fn score(axiom: &AxiomScore) -> Span {
    axiom.reliable_score().map_or_else(|| Tone::Faint.of("too few"), |score| decimal(Some(score), 3))
}

fn tendency(probe: &Tendency) -> Span {
    starred(signed(probe.score, 2), probe.significant)
}

/// A count, or nothing for 0, so that a column of zeros is dropped.
fn some(count: u64) -> Span {
    if count == 0 { "".into() } else { number(count).into() }
}

impl Probing {
    /// A row for each name and a column for each ranker. Entries are ordered by ranker.
    fn side_by_side<T>(&self, heading: &str, entries: &[T], name: fn(&T) -> &String, cell: fn(&T) -> Span) -> Table {
        let mut table = Table::new(&[heading]);
        for ranker in &self.rankers {
            table.number_column(ranker);
        }
        let each = entries.len() / self.rankers.len();
        for at in 0..each {
            table.row([name(&entries[at]).into()].into_iter().chain(entries[at..].iter().step_by(each).map(cell)));
        }
        table
    }

    fn axiom_table(&self, ranker: &str) -> Table {
        let mut table = Table::new(&[
            "Axiom",
            ">Score",
            "95% interval",
            ">Satisfied",
            ">Violated",
            ">Tied",
            ">Unseen",
            ">Unscored",
            ">Queries",
            ">Qrels agree",
        ]);
        for axiom in self.axioms.iter().filter(|axiom| axiom.ranker == ranker) {
            let counts = [axiom.satisfied, axiom.violated, axiom.tied].map(|count| number(count).into());
            let rest = [
                some(axiom.unseen),
                some(axiom.unscored),
                number(axiom.queries).into(),
                decimal(axiom.qrels_agreement, 2),
            ];
            table.row(
                [(&axiom.name).into(), score(axiom), interval(axiom.reliable_score().and(axiom.interval), 3)]
                    .into_iter()
                    .chain(counts)
                    .chain(rest),
            );
        }
        table
    }

    fn probe_table(&self, ranker: &str) -> Table {
        let mut table = Table::new(&[
            "Probe",
            ">Score ",
            "95% interval",
            ">Up",
            ">Down",
            ">Neutral",
            ">Skipped",
            ">Median Δ",
            ">p",
        ]);
        for probe in self.probes.iter().filter(|probe| probe.ranker == ranker) {
            let counts = [probe.positive, probe.negative, probe.neutral].map(|count| number(count).into());
            let rest = [some(probe.skipped as u64), signed(probe.median_difference, 3), p_value(probe.query_p)];
            table.row(
                [(&probe.name).into(), tendency(probe), interval(probe.interval, 2)]
                    .into_iter()
                    .chain(counts)
                    .chain(rest),
            );
        }
        table
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for ranker in &self.rankers {
            let [unseen, unscored] = [|axiom: &AxiomScore| axiom.unseen, |axiom: &AxiomScore| axiom.unscored]
                .map(|count| self.axioms.iter().filter(|axiom| axiom.ranker == *ranker).map(count).sum::<u64>());
            if let Some(band) = self.tie_bands.get(ranker) {
                notes.push(format!(
                    "{ranker} does not repeat its scores exactly, so usual scores within {band:.1e} count as tied."
                ));
            }
            if self.listwise.contains(ranker) {
                notes.push(format!("{ranker} scores a text by the others in the request, so it got each query's texts at once, in both orders."));
            }
            if unseen > 0 {
                notes.push(format!(
                    "{ranker} stops reading before the texts of {} differ; those are left out.",
                    counted(unseen, "instance")
                ));
            }
            if unscored > 0 {
                notes.push(format!(
                    "{ranker} has no usable score for {}; those are left out.",
                    counted(unscored, "instance")
                ));
            }
            notes.extend(
                self.probes
                    .iter()
                    .find(|probe| probe.ranker == *ranker)
                    .map(|probe| format!("δ is {:.4} for {ranker}.", probe.delta)),
            );
        }
        if !self.probes.is_empty() {
            notes.push("A probe's score is the share of pairs where the first or edited text gains more than δ, less the share where it loses more. p is that of a two-sided randomisation test of the score over queries, corrected for the number of probes. * is p < 0.01 and a score of 0.05 or more either way.".to_owned());
        }
        if !self.axioms.is_empty() {
            notes.push("A score is the share of instances met. A tie meets only a weak axiom, which asks only for no lower a score. A score describes a ranker and does not grade it.".to_owned());
        }
        if self.strict {
            notes.push(super::STRICT_FORM.to_owned());
        }
        notes
    }

    fn lay_out_scores(&self, page: &mut Page) {
        super::floors(&self.floors, page);
        let mut section = |heading: String, table: Table| {
            if !table.rows.is_empty() {
                page.heading(heading);
                page.table(table);
            }
        };
        if self.rankers.len() > 1 {
            section("Axioms".to_owned(), self.side_by_side("Axiom", &self.axioms, |axiom| &axiom.name, score));
            section("Probes".to_owned(), self.side_by_side("Probe", &self.probes, |probe| &probe.name, tendency));
        }
        for ranker in &self.rankers {
            section(format!("{ranker} on each axiom"), self.axiom_table(ranker));
            section(format!("{ranker} on each probe"), self.probe_table(ranker));
        }
        let mut lowest: Vec<_> = self.axioms.iter().filter(|axiom| failures(axiom).next().is_some()).collect();
        lowest.sort_by(|a, b| a.reliable_score().unwrap_or(1.0).total_cmp(&b.reliable_score().unwrap_or(1.0)));
        lowest.dedup_by_key(|axiom| &axiom.name);
        if let [first, others @ ..] = &lowest[..] {
            page.heading("Failed instances");
            lay_out_failures(first, 1, page);
            page.details(|page| others.iter().take(2).for_each(|axiom| lay_out_failures(axiom, 1, page)));
        }
    }
}

/// The instances that it failed, those of its commoner kind of failure first.
fn failures(axiom: &AxiomScore) -> impl Iterator<Item = (&ScoredInstance, Outcome)> {
    let mut kinds = [(&axiom.worst, Outcome::Violated), (&axiom.failed_ties, Outcome::Tied)];
    if axiom.tied > axiom.violated {
        kinds.reverse();
    }
    kinds.into_iter().flat_map(|(instances, outcome)| instances.iter().map(move |instance| (instance, outcome)))
}

fn lay_out_failures(axiom: &AxiomScore, count: usize, page: &mut Page) {
    for (instance, outcome) in failures(axiom).take(count) {
        instances::lay_out(instance, [&axiom.name, &axiom.ranker], outcome, page);
    }
}

impl Layout for Probing {
    const TEMPLATE: &str = "probe.html";

    fn title(&self) -> String {
        match &self.rankers[..] {
            [ranker] => format!("Probing {ranker}"),
            rankers => format!("Probing {}", counted(rankers.len(), "ranker")),
        }
    }

    fn dialogs(&self) -> Result<Vec<Dialog>> {
        let names = self.axioms.iter().map(|axiom| &axiom.name).chain(self.probes.iter().map(|probe| &probe.name));
        let dialog = |name: &String| {
            let mut dialog = Dialog::new(name, self.definitions.get(name));
            let page = &mut dialog.page;
            for axiom in self.axioms.iter().filter(|axiom| axiom.name == *name) {
                let (all, [violated, tied]) =
                    (counted(axiom.counted(), "instance"), [axiom.violated, axiom.tied].map(number));
                page.paragraph(
                    Tone::Strong.of(format!("Of {all}, {} violates {violated} and ties {tied}.", axiom.ranker)),
                );
                lay_out_failures(axiom, usize::MAX, page);
            }
            for probe in self.probes.iter().filter(|probe| probe.name == *name) {
                let [up, down, neither] = [probe.positive, probe.negative, probe.neutral].map(number);
                let counts = format!(
                    "With {}, the first text gains in {up} pairs, loses in {down} and does neither in {neither}.",
                    probe.ranker
                );
                page.paragraph(Tone::Strong.of(counts));
                for instance in &probe.largest {
                    instances::lay_out(instance, [name, &probe.ranker], Outcome::Tipped, page);
                }
            }
            dialog
        };
        Ok(BTreeSet::from_iter(names.chain(self.definitions.keys())).into_iter().map(dialog).collect())
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        page.paragraph(self.summary.join(" "));
        let mut notes = match &self.inside {
            Some(found) => super::inside::lay_out(found, &self.rankers[0], &mut page),
            None => {
                self.lay_out_scores(&mut page);
                self.notes()
            }
        };
        notes.push(format!("Dataset: {}, fingerprint {}.", counted(self.instances, "instance"), self.fingerprint));
        page.heading("Notes");
        page.list(notes);
        page
    }

    fn table(&self) -> Table {
        if let Some(found) = &self.inside {
            return super::inside::table(found);
        }
        let mut table = Table::new(&[
            "ranker",
            "kind",
            "name",
            "satisfied",
            "violated",
            "tied",
            "left_out",
            "score",
            "score_low",
            "score_high",
            "p",
            "query_p",
        ]);
        let mut row = |names: [&str; 3], counts: [u64; 4], score, interval: Option<[f64; 2]>, p, query_p| {
            let rates = [score, interval.map(|ends| ends[0]), interval.map(|ends| ends[1]), p, query_p].map(exact);
            table.row(names.map(Span::from).into_iter().chain(counts.map(Some).map(exact)).chain(rates));
        };
        for axiom in &self.axioms {
            row(
                [&axiom.ranker, "axiom", &axiom.name],
                [axiom.satisfied, axiom.violated, axiom.tied, axiom.unseen + axiom.unscored],
                axiom.score,
                axiom.interval,
                None,
                axiom.p,
            );
        }
        for probe in &self.probes {
            row(
                [&probe.ranker, "probe", &probe.name],
                [probe.positive, probe.negative, probe.neutral, probe.skipped].map(|count| count as u64),
                probe.score,
                probe.interval,
                probe.p,
                probe.query_p,
            );
        }
        table
    }

    fn cases(&self) -> Vec<Case> {
        let status = if self.passed { Status::Passed } else { Status::Failed };
        [Case { group: "verdict", name: "probe".to_owned(), status, message: self.summary.join(" ") }]
            .into_iter()
            .chain(self.floors.iter().map(super::floor_case))
            .collect()
    }
}

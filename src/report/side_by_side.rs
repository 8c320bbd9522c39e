//! Lays out figures next to each other: for several runs, or for groups of queries.

use super::cells::{decimal, estimate, p_value, signed};
use super::diagnosis::{agreement, name};
use super::ladder;
use super::page::{Column, Page, Span, Table, Tone};
use super::wording::{counted, number, percent};
use crate::diagnose::{Diagnosis, RunReport};
use crate::fidelity::ladder::Step;
use crate::metrics::Metric;
use crate::pairs::agreement::{AxiomReport, FEW_PAIRS};
use crate::stats::PairedDifference;

/// With more than this many, the things compared become rows and the axioms columns.
const SIDE_BY_SIDE: usize = 8;
/// Up to so many runs leave room for each axiom's meaning.
const WITH_MEANINGS: usize = 3;

/// A row for each measure and a column for each thing, or the other way round.
fn matrix(corners: [&str; 2], things: &[&str], measures: Vec<(Span, Vec<Span>)>) -> Table {
    let mut table = Table::new(&[corners[usize::from(things.len() > SIDE_BY_SIDE)]]);
    if things.len() <= SIDE_BY_SIDE {
        things.iter().for_each(|thing| table.number_column(thing));
        measures.into_iter().for_each(|(name, cells)| table.row([name].into_iter().chain(cells)));
    } else {
        measures.iter().for_each(|(name, _)| table.number_column(&name.text));
        for (at, &thing) in things.iter().enumerate() {
            table.row([thing.into()].into_iter().chain(measures.iter().map(|(_, cells)| cells[at].clone())));
        }
    }
    table
}

/// A figure with an arrow if it differs from the first run's, and otherwise a space that keeps the digits in line.
fn marked(figure: Span, difference: Option<PairedDifference>) -> Span {
    let significant = difference.filter(|difference| difference.significant);
    let mark = significant.map_or(' ', |difference| if difference.is_gain() { '↑' } else { '↓' });
    figure.tone.of(format!("{}{mark}", figure.text))
}

fn by_axiom(runs: &[RunReport], cell: impl Fn(&AxiomReport) -> Span) -> Vec<(Span, Vec<Span>)> {
    let row = |(at, axiom)| (name(axiom), runs.iter().map(|run: &RunReport| cell(&run.axioms[at])).collect());
    runs[0].axioms.iter().enumerate().map::<_, _>(|each: (usize, _)| row(each)).collect()
}

fn names(runs: &[RunReport]) -> Vec<&str> {
    runs.iter().map(|run| &run.name[..]).collect()
}

fn marks(runs: &[RunReport]) -> String {
    format!(
        "↑ and ↓ mark a difference from {}: a paired, two-sided randomisation test over queries at 5%, with Holm's correction, and at least 0.05 in agreement or 0.01 in fidelity.",
        runs[0].name
    )
}

fn against_first(run: &RunReport) -> Option<PairedDifference> {
    run.fidelity_against_first.map(|difference| difference.tested)
}

pub fn runs(runs: &[RunReport], page: &mut Page) {
    page.heading("Agreement with each axiom");
    let overall = by_axiom(runs, |axiom| marked(agreement(axiom, "few"), axiom.against_first));
    let mut table = matrix(["Axiom", "Run"], &names(runs), overall);
    if runs.len() <= WITH_MEANINGS {
        table.columns.push(Column { heading: "Meaning".to_owned(), ..Column::default() });
        table.rows.iter_mut().zip(&runs[0].axioms).for_each(|(row, axiom)| row.push((&axiom.meaning).into()));
    }
    page.table(table);
    page.note(format!(
        "{} \"few\": the axiom decides fewer than {FEW_PAIRS} pairs. CSV and JSON have counts, intervals and p.",
        marks(runs)
    ));
    if runs.iter().any(|run| run.depth > 10) {
        page.details(|page| {
            page.heading("Agreement within the top 10");
            page.table(matrix(["Axiom", "Run"], &names(runs), by_axiom(runs, |axiom| rate(axiom.agreement_top10))));
        });
    }

    page.heading(format!("Fidelity ({} protocol)", runs[0].fidelity.protocol.name()));
    let mut table = Table::new(&[
        "Run",
        ">Per query",
        "95% interval",
        ">Difference",
        "~>p",
        ">Top 20",
        ">Rank gap",
        ">Score gap",
        "~>Logistic",
        ">Shuffled",
    ]);
    for run in runs {
        let (fidelity, difference) = (&run.fidelity, against_first(run));
        let tested =
            [marked(signed(difference.map(|own| own.difference), 3), difference), p_value(difference.map(|own| own.p))];
        let rates = [
            fidelity.top20.mean,
            fidelity.rank_diff.overall.mean,
            fidelity.score_diff.overall.mean,
            fidelity.logistic.mean,
            fidelity.shuffled,
        ]
        .map(|rate| decimal(rate, 3));
        table.row([(&run.name).into()].into_iter().chain(estimate(fidelity.query.overall)).chain(tested).chain(rates));
    }
    page.table(table);
    page.details(|page| ladder::side_by_side(runs, page));
    page.heading("Pairs used and left out");
    page.table(counts(runs));
}

/// A rate that is missing for want of pairs.
pub fn rate(rate: Option<f64>) -> Span {
    if rate.is_some() { decimal(rate, 2) } else { Tone::Faint.of("few") }
}

fn counts(runs: &[RunReport]) -> Table {
    let mut table = Table::new(&[
        "Run",
        ">Queries",
        ">Pairs",
        ">Tied pairs",
        ">No text",
        ">No topic",
        ">No pair",
        ">No match",
        ">Depth",
        ">Shared with first",
    ]);
    for run in runs {
        let skipped = &run.skipped;
        let left_out = [
            skipped.tied_pairs,
            skipped.documents_without_text,
            skipped.queries_without_topic,
            skipped.queries_without_pairs,
            skipped.queries_without_match,
        ];
        let left_out = left_out.map(|count| if count == 0 { String::new() } else { number(count) });
        let last = [number(run.depth), run.overlap_with_first.map(percent).unwrap_or_default()];
        table.row(
            [run.name.clone(), number(run.queries), number(run.pairs)]
                .into_iter()
                .chain(left_out)
                .chain(last)
                .map(Into::into),
        );
    }
    table
}

/// The one table of several runs that a paper needs.
pub fn for_a_paper(diagnosis: &Diagnosis) -> Page {
    let runs = &diagnosis.runs;
    let mut measures = by_axiom(runs, |axiom| marked(agreement(axiom, "–"), axiom.against_first));
    let axioms = measures.len();
    let mut add = |name: &str, cell: &dyn Fn(&RunReport) -> Span| {
        if runs.iter().any(|run| !cell(run).text.trim().is_empty()) {
            measures.push((name.into(), runs.iter().map(cell).collect()));
        }
    };
    add("Fidelity", &|run| marked(decimal(run.fidelity.query.overall.mean, 3), against_first(run)));
    add("Fidelity, top 20", &|run| decimal(run.fidelity.top20.mean, 3));
    let before_additions = |run: &RunReport| {
        let is_addition = |step: &Step| [Step::WORDS, Step::REFERENCE].contains(&step.step);
        run.fidelity.ladder.windows(2).find(|steps| is_addition(&steps[1]))?[0].fidelity.mean
    };
    add("Linear model", &|run| decimal(before_additions(run), 3));
    for (name, step) in [("+ query words", Step::WORDS), ("+ reference", Step::REFERENCE)] {
        add(name, &|run| decimal(ladder::after(run, step), 3));
    }
    let ndcg = Metric::NDCG_10.to_string();
    add(&ndcg, &|run| decimal(run.effectiveness.as_ref().and_then(|all| all.get(&ndcg)?.as_f64()), 3));
    let judged = |run: &RunReport| run.judged.as_ref().map(|judged| judged.queries);
    if runs.iter().any(|run| (run.queries, judged(run)) != (runs[0].queries, judged(&runs[0]))) {
        add("Queries with pairs", &|run| number(run.queries).into());
        add("Judged queries", &|run| judged(run).map(number).unwrap_or_default().into());
    }

    let mut page = Page::default();
    let depth = runs.iter().map(|run| run.depth).max().unwrap_or(0);
    page.heading(format!(
        "Agreement with each axiom, and {} fidelity, to depth {depth}",
        runs[0].fidelity.protocol.name()
    ));
    let sections = if runs.len() <= SIDE_BY_SIDE { vec![axioms] } else { Vec::new() };
    page.table(Table { sections, ..matrix(["Axiom", "Run"], &names(runs), measures) });
    let mut notes = vec![
        marks(runs),
        format!("Only agreement and the row Fidelity are tested. A dash: fewer than {FEW_PAIRS} pairs."),
    ];
    if runs.iter().any(|run| before_additions(run).is_some()) {
        notes.push("Fidelity is a random forest's. The linear model is tested on other pairs, and each row with + adds to it. It reads the axioms, and before query words also BM25 and a weight for each query term.".to_owned());
    }
    notes.extend(diagnosis.comparison.iter().filter(|own| !own.common_candidates).map(|comparison| {
        format!("Each run is judged on its own documents. {}", super::summary::diagnosis::footing(runs, comparison))
    }));
    notes.extend(runs[0].axioms.iter().any(|axiom| axiom.ours).then(|| "† marks exir's own axioms.".to_owned()));
    notes.extend(diagnosis.comparison.iter().flat_map(super::summary::diagnosis::caveats));
    page.note(notes.join(" "));
    runs.iter().for_each(|run| groups(run, &mut page));
    page
}

pub fn groups(run: &RunReport, page: &mut Page) {
    if run.groups.is_empty() {
        return;
    }
    let labels: Vec<_> = run
        .groups
        .iter()
        .map(|group| group.field.as_ref().map_or(group.name.clone(), |field| format!("{field}={}", group.name)))
        .collect();
    page.heading(format!("{} in {}", run.name, counted(labels.len(), "group")));
    let mut table = Table::new(&["Group", ">Queries", ">Fidelity", "95% interval", ">nDCG@10"]);
    for (label, group) in labels.iter().zip(&run.groups) {
        table.row(
            [label.into(), number(group.queries).into()]
                .into_iter()
                .chain(estimate(group.fidelity))
                .chain([decimal(group.ndcg, 3)]),
        );
    }
    page.table(table);
    let row = |(at, axiom): (usize, _)| {
        (name(axiom), run.groups.iter().map(|group| rate(group.axioms[at].agreement)).collect())
    };
    let labels: Vec<_> = labels.iter().map(String::as_str).collect();
    page.table(matrix(["Agreement", "Agreement"], &labels, run.axioms.iter().enumerate().map(row).collect()));
    page.note("Differences between groups are not tested.");
}

//! A diagnosis as one table, with a row for each run and axiom and every digit.

use super::cells::exact;
use super::ladder;
use super::page::{Span, Table};
use crate::diagnose::RunReport;

pub fn table(runs: &[RunReport]) -> Table {
    let mut table = Table::new(&[
        "run",
        "axiom",
        "family",
        "agree",
        "violate",
        "indifferent",
        "not_applicable",
        "agreement",
        "agreement_low",
        "agreement_high",
        "qrels_agreement",
        "importance",
        "direction",
        "weight",
        "drop_importance",
        "protocol",
        "fidelity",
        "fidelity_low",
        "fidelity_high",
        "fidelity_top20",
        "fidelity_rank_diff",
        "fidelity_score_diff",
        "fidelity_shuffled",
        "tied_pairs",
        "documents_without_text",
        "queries_without_topic",
    ]);
    runs.iter()
        .take(1)
        .flat_map(|run| run.effectiveness.iter().flatten())
        .for_each(|(name, _)| table.number_column(name));
    let tested = |name| ["", "_low", "_high", "_p", "_significant"].map(|end| format!("{name}{end}"));
    let steps = runs.iter().map(|run| &run.fidelity.ladder[..]).max_by_key(|steps| steps.len()).unwrap_or_default();
    let further = ["agreement_top10", "violations_right"].map(String::from).into_iter();
    let further =
        further.chain(["against_first", "fidelity_against_first", "added_fidelity"].into_iter().flat_map(tested));
    further
        .chain(steps.iter().map(|step| format!("ladder_{}", step.step.replace('-', "_"))))
        .for_each(|name| table.number_column(&name));
    let ends = |interval: Option<[f64; 2]>| [0, 1].map(|end| interval.map(|ends| ends[end]));
    for run in runs {
        let (fidelity, skipped) = (&run.fidelity, &run.skipped);
        for axiom in &run.axioms {
            let mut row: Vec<Span> = [&run.name, &axiom.name, &axiom.family].map(Into::into).into();
            row.extend([axiom.agree, axiom.violate, axiom.indifferent, axiom.not_applicable].map(Some).map(exact));
            row.extend([axiom.agreement].into_iter().chain(ends(axiom.interval)).map(exact));
            row.extend(
                [
                    axiom.qrels_agreement,
                    axiom.importance,
                    axiom.direction.map(f64::from),
                    axiom.weight,
                    axiom.drop_importance,
                ]
                .map(exact),
            );
            row.push(fidelity.protocol.name().into());
            row.extend(
                [fidelity.query.overall.mean].into_iter().chain(ends(fidelity.query.overall.interval)).map(exact),
            );
            row.extend(
                [
                    fidelity.top20.mean,
                    fidelity.rank_diff.overall.mean,
                    fidelity.score_diff.overall.mean,
                    fidelity.shuffled,
                ]
                .map(exact),
            );
            row.extend(
                [skipped.tied_pairs, skipped.documents_without_text, skipped.queries_without_topic]
                    .map(Some)
                    .map(exact),
            );
            row.extend(run.effectiveness.iter().flatten().map(|(_, value)| exact(value.as_f64())));
            row.extend([axiom.agreement_top10, axiom.violations_right].map(exact));
            for tested in [axiom.against_first, run.fidelity_against_first.map(|own| own.tested), axiom.added_fidelity]
            {
                let [low, high] = ends(tested.and_then(|own| own.interval));
                row.extend([tested.map(|own| own.difference), low, high, tested.map(|own| own.p)].map(exact));
                row.push(exact(tested.map(|own| own.significant)));
            }
            row.extend(steps.iter().map(|step| exact(ladder::after(run, step.step))));
            table.row(row);
        }
    }
    table
}

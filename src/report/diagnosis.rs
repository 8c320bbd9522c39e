//! Lays out a diagnosis: one run in detail, or several side by side.

use super::cells::{curve, decimal, estimate, interval, signed, starred};
use super::dialogs::{self, Dialog};
use super::notes::{self, left_out};
use super::page::{Page, Span, Table, Tone};
use super::wording::{counted, listed, number, percent};
use super::{Layout, ladder, side_by_side};
use crate::axiom::Form;
use crate::diagnose::{Diagnosis, RunReport};
use crate::error::Result;
use crate::fidelity::{Curve, Protocol};
use crate::message::Message;
use crate::pairs::agreement::{AxiomReport, FEW_PAIRS, ViolationEffect};

impl Layout for Diagnosis {
    const TEMPLATE: &str = "axioms.html";

    fn title(&self) -> String {
        match &self.runs[..] {
            [run] => format!("What explains {}", run.name),
            runs => format!("What explains {}", counted(runs.len(), "run")),
        }
    }

    fn dialogs(&self) -> Result<Vec<Dialog>> {
        let mut dialogs = dialogs::of(&self.definitions, &self.unavailable)?;
        for run in &self.runs {
            for (axiom, Dialog { page, .. }) in run.axioms.iter().zip(&mut dialogs) {
                let decided = counted(axiom.agree + axiom.violate, "pair");
                let count = format!("{} violates it on {} of {decided}.", run.name, number(axiom.violate));
                let examples = |page: &mut Page| {
                    page.note(match axiom.violations.len() {
                        0 => "There is no clear example of a violation to show.",
                        _ => "These violations lie furthest apart in the ranking.",
                    });
                    axiom.violations.iter().for_each(|pair| dialogs::violation(pair, None, page));
                };
                if self.runs.len() > 1 {
                    page.fold(count, examples);
                } else {
                    page.paragraph(Tone::Strong.of(count));
                    examples(page);
                }
            }
        }
        Ok(dialogs)
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        page.paragraph(self.summary.join(" "));
        match &self.runs[..] {
            [run] => {
                axioms(run, &mut page);
                fidelity(run, &mut page);
                ladder::of_one(self, run, &mut page);
                page.details(|page| self.unexplained(run, page));
            }
            runs => side_by_side::runs(runs, &mut page),
        }
        self.runs.iter().for_each(|run| side_by_side::groups(run, &mut page));
        effectiveness(&self.runs, &mut page);
        page.heading("Notes");
        page.list(self.notes());
        page.details(|page| page.list(self.lesser_notes()));
        page
    }

    fn for_a_paper(&self) -> Page {
        if self.runs.len() > 1 { side_by_side::for_a_paper(self) } else { self.page() }
    }

    fn table(&self) -> Table {
        super::diagnosis_rows::table(&self.runs)
    }
}

impl Diagnosis {
    fn unexplained(&self, run: &RunReport, page: &mut Page) {
        if run.unexplained.queries.is_empty() {
            return;
        }
        page.heading("Left unexplained");
        let text = |query| self.topics.get(query).map_or("", String::as_str);
        let mut table = Table::new(&["Query", ">Fidelity", "Text"]);
        for query in run.unexplained.queries.iter().take(3) {
            table.row([
                (&**query).into(),
                decimal(run.fidelity.query.by_query.get(query).copied(), 2),
                text(query).into(),
            ]);
        }
        page.table(table);
        for pair in run.unexplained.pairs.iter().take(1) {
            page.paragraph(format!(
                "For query {}, {}the forest was {} sure of the other order:",
                pair.query,
                Some(text(&pair.query))
                    .filter(|text| !text.is_empty())
                    .map(|text| format!("\"{text}\", "))
                    .unwrap_or_default(),
                percent(pair.confidence)
            ));
            for shown in [&pair.above, &pair.below] {
                page.quote(&format!("{}, rank {}", shown.doc, shown.rank.unwrap_or_default()), &shown.text.0);
            }
        }
    }

    /// What was left out, and the settings.
    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let [run] = &self.runs[..] {
            notes.extend(left_out(&run.skipped));
            let skipped = run.fidelity.queries_skipped;
            if skipped > 0 {
                notes.push(format!("{} had too few test pairs to count towards fidelity.", counted(skipped, "query")));
            }
        } else {
            notes.extend(self.runs.iter().filter_map(|run| {
                Some(format!("Fidelity is not available for {}: {}.", run.name, run.fidelity.unavailable.as_ref()?))
            }));
        }
        notes.extend(ladder::notes(&self.runs));
        let unscored: Vec<_> = self.runs.iter().filter(|run| !run.scored).map(|run| &run.name).collect();
        if !unscored.is_empty() {
            notes.push(format!(
                "Fidelity by score gap is not available for {}: there are only ranks, or scores that follow from them.",
                listed(unscored)
            ));
        }
        if self.runs.iter().flat_map(|run| &run.axioms).any(|axiom| axiom.ours) {
            notes.push("† marks exir's own axioms; --axioms classic keeps to the published ones.".to_owned());
        }
        notes.extend(notes::unavailable(&self.unavailable).iter().map(Message::to_string));
        let provenance = &self.provenance;
        notes.push(format!(
            "Analyser: {}. Axioms: {} form. Seed: {}.",
            provenance.analyser,
            provenance.form.name(),
            provenance.seed
        ));
        if provenance.form == Form::Strict {
            notes.push(super::STRICT_FORM.to_owned());
        }
        notes.push("Fidelity shows that the axioms predict the order, not that the ranker uses them.".to_owned());
        notes
    }

    fn lesser_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let [run] = &self.runs[..] {
            let silent = run.axioms.iter().filter(|axiom| axiom.agree + axiom.violate == 0);
            let silent = Some(listed(silent.map(|axiom| &axiom.name))).filter(|names| !names.is_empty());
            notes.extend(silent.map(|names| format!("{names} never preferred a document.")));
            let share = run.fidelity.silent_pairs.filter(|&share| share >= 0.005).map(percent);
            notes.extend(share.map(|share| format!("All axioms are silent on {share} of pairs, which score 0.5.")));
        }
        if let Some(similarity) = &self.similarity {
            notes.push(format!(
                "Similarity: {}; it knows {} of query terms.",
                similarity.source,
                percent(similarity.known.unwrap_or_default())
            ));
        }
        notes
    }
}

pub(super) fn name(axiom: &AxiomReport) -> Span {
    format!("{}{}", axiom.name, if axiom.ours { "†" } else { "" }).into()
}

/// An agreement, in colour where it can be told from chance.
pub(super) fn agreement(axiom: &AxiomReport, few: &str) -> Span {
    let tone = match axiom.agreement.filter(|_| axiom.significant) {
        Some(rate) if rate > 0.5 => Tone::Good,
        Some(_) => Tone::Bad,
        None => Tone::Plain,
    };
    axiom.reliable_agreement().map_or_else(|| Tone::Faint.of(few), |rate| tone.of(format!("{rate:.2}")))
}

fn axioms(run: &RunReport, page: &mut Page) {
    page.heading(format!(
        "Axioms on {} of {}, to depth {}",
        counted(run.pairs, "pair"),
        counted(run.queries, "query"),
        number(run.depth)
    ));
    let mut table = Table::new(&[
        "Axiom",
        "~>Applies",
        "~>Decides",
        ">Run agrees",
        "95% interval",
        "~>Top 10",
        ">Qrels agree",
        "~>Weight",
        ">Lost without",
        "~>Importance",
        "Meaning",
    ]);
    let is_judged = run.judged.is_some() || run.axioms.iter().any(|axiom| axiom.qrels_pairs > 0);
    for axiom in by_agreement(&run.axioms) {
        let qrels = match is_judged && axiom.qrels_pairs < FEW_PAIRS {
            true => Tone::Faint.of("too few"),
            false => decimal(axiom.qrels_agreement, 2),
        };
        table.row([
            name(axiom),
            percent(axiom.applies.unwrap_or_default()).into(),
            number(axiom.agree + axiom.violate).into(),
            starred(agreement(axiom, "too few"), axiom.significant),
            interval(axiom.reliable_agreement().and(axiom.interval), 2),
            if run.depth > 10 { side_by_side::rate(axiom.agreement_top10) } else { Span::default() },
            qrels,
            signed(axiom.weight, 2),
            signed(axiom.drop_importance, 3),
            signed(axiom.importance.map(|share| share * f64::from(axiom.direction.unwrap_or(1))), 2),
            (&axiom.meaning).into(),
        ]);
    }
    page.table(table);
    let of_qrels = if is_judged {
        " Qrels agree is the same for the judgments, on the pairs with two different grades. It is not tested."
    } else {
        ""
    };
    let star = if run.axioms.iter().any(|axiom| axiom.significant) {
        " * marks a share that is beyond chance, and at least 0.05 from 0.5."
    } else {
        ""
    };
    page.note(format!(
        "Run agrees is the share of pairs that the run orders as the axiom does, where the axiom prefers a document. Below 0.5, the run does the opposite.{star}{of_qrels}"
    ));
    page.details(|page| importance_and_violations(run, page));
}

/// Those that the run is shown to follow, then those near chance, then those that it opposes, and last the untested.
fn by_agreement(axioms: &[AxiomReport]) -> Vec<&AxiomReport> {
    let group = |axiom: &AxiomReport| match axiom.reliable_agreement() {
        Some(rate) if axiom.significant && rate > 0.5 => 0,
        Some(_) if axiom.significant => 2,
        Some(_) => 1,
        None => 3,
    };
    let rate = |axiom: &AxiomReport| axiom.reliable_agreement().unwrap_or_default();
    let mut sorted = Vec::from_iter(axioms);
    sorted.sort_by(|a, b| group(a).cmp(&group(b)).then(rate(b).total_cmp(&rate(a))));
    sorted
}

fn importance_and_violations(run: &RunReport, page: &mut Page) {
    let mut families: Vec<_> = run.families.iter().filter_map(|family| Some((family.importance?, family))).collect();
    families.sort_by(|a, b| b.0.total_cmp(&a.0));
    let families: Vec<_> = families
        .iter()
        .map(|(share, family)| {
            format!(
                "{} {share:.2}{}",
                family.name,
                family.drop_importance.map_or_else(String::new, |lost| format!(" ({lost:+.3} lost without)"))
            )
        })
        .collect();
    if families.len() > 1 {
        page.paragraph(format!("Importance by family: {}.", families.join(", ")));
    }
    for (effect, side) in [(ViolationEffect::Help, "help"), (ViolationEffect::Harm, "harm")] {
        let found = run.axioms.iter().filter(|axiom| axiom.violations_effect == Some(effect));
        let found =
            listed(found.filter_map(|axiom| Some(format!("{} ({})", axiom.name, percent(axiom.violations_right?)))));
        if !found.is_empty() {
            page.paragraph(format!("Violations that {side}, with the share that the judgments bear out: {found}."));
        }
    }
    page.note("An axiom applies to a pair that meets its condition, and decides it if it prefers one document. Weight is the logistic regression's and importance the forest's; a minus means that they use the axiom in reverse. Neither shows that an axiom is needed; --drop-importance tests that.");
}

fn fidelity(run: &RunReport, page: &mut Page) {
    let fidelity = &run.fidelity;
    if fidelity.unavailable.is_some() {
        return;
    }
    page.heading(format!("Fidelity ({} protocol)", fidelity.protocol.name()));
    let paper = fidelity.protocol == Protocol::Paper;
    let mut table =
        Table::new(&["Random forest", ">Fidelity", "95% interval", ">Shuffled", "~Low to high (▁ is 0.5, █ is 1)"]);
    let mut row = |name: &str, cells: [Span; 2], shuffled: Option<f64>, shape: String| {
        if !cells[0].text.is_empty() {
            table.row([name.into()].into_iter().chain(cells).chain([decimal(shuffled, 3), shape.into()]));
        }
    };
    let mut queries: Vec<_> = fidelity.query.by_query.values().copied().collect();
    queries.sort_by(f64::total_cmp);
    let steps = queries.len().min(24);
    let spread = curve((0..steps).map(|step| queries.get(step * (queries.len() - 1) / (steps - 1).max(1)).copied()));
    row("Per query", estimate(fidelity.query.overall), fidelity.shuffled, format!("{spread}  worst to best query"));
    row("Within the top 20", estimate(fidelity.top20), None, String::new());
    let curves = [
        ("By rank gap", Some(&fidelity.rank_diff)),
        ("By score gap", Some(&fidelity.score_diff)),
        ("By query and rank gap", fidelity.query_rank_diff.as_ref()),
        ("By query and score gap", fidelity.query_score_diff.as_ref()),
    ];
    for (name, found) in curves {
        if let Some(found) = found {
            row(name, estimate(found.overall), found.shuffled, shape(found));
        }
    }
    page.table(table);
    let control = match paper {
        true => {
            "Under this protocol training and test pairs share documents, so read each figure against its shuffled control."
        }
        false => "Shuffled is the same for a run in random order.",
    };
    page.note(format!(
        "Fidelity is the share of test pairs that a random forest orders as the run does, from the axioms alone. {control}"
    ));
    let best =
        run.axioms.iter().find(|axiom| axiom.significant && Some(&axiom.name) == fidelity.best_axiom_name.as_ref());
    let best = format!("the best single axiom{}", best.map_or_else(String::new, |axiom| format!(" ({})", axiom.name)));
    let others = [
        ("logistic regression", fidelity.logistic.mean),
        ("a plain vote", fidelity.vote),
        (&best, fidelity.best_axiom),
    ];
    let others = listed(others.into_iter().filter_map(|(name, mean)| Some(format!("{name} {:.3}", mean?))));
    let bm25 = fidelity.bm25.map(|share| format!(" BM25 orders {share:.3} of the pairs as the run does."));
    page.details(|page| page.paragraph(format!("Beside the forest: {others}.{}", bm25.unwrap_or_default())));
}

fn shape(found: &Curve) -> String {
    let mut rates = found.bins.iter().filter_map(|bin| bin.fidelity);
    let ends = rates.next().zip(rates.next_back());
    ends.map_or_else(String::new, |(first, last)| {
        format!("{:24}  {first:.2} near, {last:.2} far", curve(found.bins.iter().map(|bin| bin.fidelity)))
    })
}

fn effectiveness(runs: &[RunReport], page: &mut Page) {
    let Some((measures, judged)) = runs.first().and_then(|run| run.effectiveness.as_ref().zip(run.judged.as_ref()))
    else {
        return;
    };
    page.heading(format!("Effectiveness (relevant from grade {})", judged.relevance_level));
    let mut table = Table::new(&["Run"]);
    measures
        .keys()
        .map(String::as_str)
        .chain(["Judged queries", "Not answered"])
        .for_each(|name| table.number_column(name));
    for run in runs {
        let values = run.effectiveness.iter().flatten().map(|(_, value)| decimal(value.as_f64(), 4));
        let counts =
            run.judged.iter().flat_map(|judged| [judged.queries, judged.unanswered]).map(|count| number(count).into());
        table.row([(&run.name).into()].into_iter().chain(values).chain(counts));
    }
    page.table(table);
}

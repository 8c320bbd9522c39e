//! The few sentences that answer the question a diagnosis was asked.

use crate::diagnose::{Comparison, Contrast, RunReport};
use crate::fidelity::ladder::Step;
use crate::fidelity::{FIDELITY, Protocol};
use crate::pairs::agreement::{AGREEMENT, AxiomReport};
use crate::report::cells::signed;
use crate::report::wording::{counted, fine_percent, listed, number, percent};

/// An axiom that decides less than this share of the pairs says little of the whole order, however high its agreement.
const RARELY_DECIDES: f64 = 0.02;

pub fn sentences(runs: &[RunReport], comparison: Option<&Comparison>) -> Vec<String> {
    match (runs, comparison) {
        (_, Some(comparison)) => side_by_side(runs, comparison),
        ([run], None) => [fidelity(run), agreements(run)]
            .into_iter()
            .chain(losses(run))
            .chain(added(run))
            .chain(ladder(run))
            .collect(),
        _ => Vec::new(),
    }
}

fn tested_on(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::HeldOut => "on unseen queries",
        Protocol::Disjoint => "on unseen documents",
        Protocol::Paper => "under the paper's protocol",
    }
}

fn fidelity(run: &RunReport) -> String {
    let fidelity = &run.fidelity;
    let Some(mean) = fidelity.query.overall.mean else {
        return format!(
            "Fidelity is not available for {}: {}.",
            run.name,
            fidelity.unavailable.map(|reason| reason.to_string()).unwrap_or_default()
        );
    };
    let top = fidelity
        .top20
        .mean
        .filter(|_| run.depth > 20)
        .map(|top| format!(", and {} within the top 20", fine_percent(top)));
    let chance = match fidelity.shuffled.filter(|_| fidelity.protocol == Protocol::Paper) {
        Some(shuffled) => format!("a shuffled run gets {}", fine_percent(shuffled)),
        None if fidelity.above_chance == Some(false) => "not shown to be above chance, which is 50%".to_owned(),
        None => "chance is 50%".to_owned(),
    };
    format!(
        "The axioms rebuild {} of {}'s pair order {}{} ({chance}).",
        fine_percent(mean),
        run.name,
        tested_on(fidelity.protocol),
        top.unwrap_or_default()
    )
}

fn agreements(run: &RunReport) -> String {
    let named = |side: f64| {
        let lead = |axiom: &AxiomReport| side * (axiom.agreement.unwrap_or(0.5) - 0.5);
        let mut axioms: Vec<_> = run.axioms.iter().filter(|axiom| axiom.significant && lead(axiom) > 0.0).collect();
        axioms.sort_by(|a, b| lead(b).total_cmp(&lead(a)));
        let named = |axiom: &&AxiomReport| {
            let rarely = if axiom.prefers < Some(RARELY_DECIDES) { ", on few pairs" } else { "" };
            format!("{} ({}{rarely})", axiom.name, percent(axiom.agreement.unwrap_or_default()))
        };
        listed(axioms.iter().take(3).map(named))
    };
    match [1.0, -1.0].map(named) {
        [follows, opposes] if follows.is_empty() && opposes.is_empty() => {
            let tested = run.axioms.iter().filter(|axiom| axiom.p.is_some()).count();
            let needed = AGREEMENT.units_needed(2 * tested);
            if run.queries < needed {
                format!(
                    "No axiom stands out from chance, nor could one on {}: it takes {needed}.",
                    counted(run.queries, "query")
                )
            } else {
                "No axiom stands out from chance.".to_owned()
            }
        }
        [follows, opposes] if opposes.is_empty() => format!("It agrees most with {follows}."),
        [follows, opposes] if follows.is_empty() => {
            format!("It goes against {opposes}, and is not shown to follow any axiom.")
        }
        [follows, opposes] => format!("It agrees most with {follows}, and goes against {opposes}."),
    }
}

/// What refitting without an axiom or a family showed. The forest's own importance would not support
/// this: it credits an axiom that others could replace.
fn losses(run: &RunReport) -> Option<String> {
    run.axioms.first()?.drop_significant?;
    run.axioms.iter().find(|axiom| axiom.significant)?;
    let axioms = run.axioms.iter().map(|axiom| (axiom.drop_significant, axiom.drop_importance, axiom.name.clone()));
    let families = run
        .families
        .iter()
        .map(|family| (family.drop_significant, family.drop_importance, format!("the {} family", family.name)));
    let needed = families.chain(axioms).filter(|(significant, ..)| *significant == Some(true));
    Some(match needed.filter_map(|(_, lost, name)| Some((lost?, name))).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((lost, name)) => format!("Fidelity falls most without {name}, by {lost:.3}."),
        None => "No axiom or family is shown to be needed for that fidelity.".to_owned(),
    })
}

/// What each of the user's own axioms adds.
fn added(run: &RunReport) -> Vec<String> {
    let change = |value| signed(Some(value), 3).text;
    let sentence = |axiom: &AxiomReport| {
        let gain = axiom.added_fidelity?;
        let range =
            gain.interval.map(|ends| format!(" (95% interval {})", ends.map(change).join(" to "))).unwrap_or_default();
        Some(match gain.is_gain() {
            true => format!("{} adds {:.3} to the logistic regression's fidelity{range}.", axiom.name, gain.difference),
            false => format!(
                "{} is not shown to add {} to the logistic regression's fidelity: it changes it by {}{range}.",
                axiom.name,
                FIDELITY.least_effect,
                change(gain.difference)
            ),
        })
    };
    run.axioms.iter().filter_map(sentence).collect()
}

/// The steps beyond general rules that are shown to add something.
fn ladder(run: &RunReport) -> Vec<String> {
    let sentence = |steps: &[Step]| {
        steps[1].gain.filter(|gain| gain.is_gain())?;
        let [from, to] = [fine_percent(steps[0].fidelity.mean?), fine_percent(steps[1].fidelity.mean?)];
        match steps[1].step {
            Step::WORDS => Some(format!(
                "A linear model gets {from} on unseen documents, and {to} if it also learns ten words for each query."
            )),
            Step::REFERENCE => {
                Some(format!("The reference ranker knows more: it lifts the linear model from {from} to {to}."))
            }
            _ => None,
        }
    };
    run.fidelity.ladder.windows(2).filter_map(sentence).collect()
}

/// What a reader of any figure of these runs must know.
pub fn caveats(comparison: &Comparison) -> Vec<String> {
    let mut caveats = Vec::new();
    if comparison.other_queries > 0 {
        caveats.push(format!(
            "The runs do not all have pairs for the same queries: {} of {} are shared. Each figure is over a run's own queries, and each difference over those that both runs have.",
            number(comparison.shared_queries),
            number(comparison.shared_queries + comparison.other_queries)
        ));
    }
    if comparison.common_candidates {
        caveats.push("Only the documents that all the runs rank are used, except for effectiveness.".to_owned());
    }
    if let [first, others @ ..] = &comparison.shared_tails[..] {
        let likewise = match others {
            [] => String::new(),
            [_, _, _, _, ..] => format!(" So it is with {} more runs.", others.len()),
            _ => format!(
                " So it is with {}.",
                listed(others.iter().map(|tail| format!("{} beside {}", tail.run, tail.with)))
            ),
        };
        caveats.push(format!(
            "Warning: {} looks like a shallow re-ranking of {}, or the reverse, or both re-rank one first stage. They order {} of pairs alike below rank {}, and {} above.{likewise} Figures over the whole list then mostly show the first stage, so keep to the depth that was re-ranked.",
            first.run, first.with, percent(first.below), first.rank, percent(first.above)
        ));
    }
    if !comparison.too_shallow.is_empty() {
        caveats.push(format!("Too shallow to compare: {}.", listed(&comparison.too_shallow)));
    }
    caveats
}

/// The runs whose fidelity differs from the first's.
fn against_first(runs: &[RunReport]) -> Option<String> {
    let side = |word: &str, higher: bool| {
        let differs = |run: &&RunReport| {
            run.fidelity_against_first.is_some_and(|own| own.tested.significant && own.tested.is_gain() == higher)
        };
        match &runs.iter().filter(differs).map(|run| &run.name).collect::<Vec<_>>()[..] {
            [] => None,
            many @ [_, _, _, _, ..] => Some(format!("{word} for {} runs", many.len())),
            few => Some(format!("{word} for {}", listed(few.iter().copied()))),
        }
    };
    let sides: Vec<_> = [side("higher", true), side("lower", false)].into_iter().flatten().collect();
    (!sides.is_empty()).then(|| format!("Beside {}, fidelity is {}.", runs[0].name, sides.join(", and ")))
}

fn side_by_side(runs: &[RunReport], comparison: &Comparison) -> Vec<String> {
    let compared: Vec<_> = runs.iter().filter(|run| !comparison.too_shallow.contains(&run.name)).collect();
    let mut sentences = vec![range(&compared), footing(runs, comparison)];
    sentences.extend(against_first(runs));
    let marked =
        runs.iter().flat_map(|run| &run.axioms).any(|axiom| axiom.against_first.is_some_and(|own| own.significant));
    let alike = comparison.common_candidates
        || runs.iter().filter_map(|run| run.overlap_with_first).all(|overlap| overlap == 1.0);
    sentences.push(match &comparison.contrast {
        Some(Contrast { axiom, meaning, higher, lower, .. }) => format!(
            "{} differ most on {axiom} (\"{}\"): {} agrees {} of the time and {} {}.",
            if alike { "They" } else { "Each on its own documents, they" },
            meaning.trim_end_matches('.'),
            higher.run,
            percent(higher.agreement),
            lower.run,
            percent(lower.agreement)
        ),
        None if runs.iter().flat_map(|run| &run.axioms).all(|axiom| axiom.against_first.is_none()) => {
            "They have too little in common to test a difference in agreement.".to_owned()
        }
        None if marked => format!("The table marks the differences in agreement from {}.", runs[0].name),
        None => "No difference in agreement stands out from chance.".to_owned(),
    });
    for run in runs {
        sentences.extend(added(run).into_iter().map(|sentence| format!("For {}, {sentence}", run.name)));
    }
    sentences.extend(caveats(comparison));
    sentences
}

fn range(runs: &[&RunReport]) -> String {
    let mut means: Vec<_> = runs.iter().filter_map(|run| Some((run.fidelity.query.overall.mean?, &run.name))).collect();
    means.sort_by(|a, b| a.0.total_cmp(&b.0));
    let [low, .., high] = &means[..] else {
        return runs.iter().take(2).map(|run| fidelity(run)).collect::<Vec<_>>().join(" ");
    };
    let protocol = runs[0].fidelity.protocol;
    format!(
        "The axioms rebuild from {} ({}) to {} ({}) of these runs' pair order {}; {}.",
        fine_percent(low.0),
        low.1,
        fine_percent(high.0),
        high.1,
        tested_on(protocol),
        if protocol == Protocol::Paper { "read each against its shuffled control" } else { "chance is 50%" }
    )
}

/// The depth that the runs are compared at, and how much they overlap there.
pub fn footing(runs: &[RunReport], comparison: &Comparison) -> String {
    let overlaps = || runs.iter().filter_map(|run| run.overlap_with_first);
    let shared = match [f64::min, f64::max].map(|extreme| overlaps().reduce(extreme).map(percent)) {
        [Some(low), Some(high)] if low == high => format!("{low} of their documents"),
        [Some(low), Some(high)] => format!("{low} to {high} of their documents"),
        _ => "no query".to_owned(),
    };
    let with = if runs.len() > 2 { format!(" with {}", runs[0].name) } else { String::new() };
    format!("They are compared at their common depth of {}, where they share {shared}{with}.", number(comparison.depth))
}

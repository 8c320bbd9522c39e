//! What changed between two runs, in sentences.

use crate::compare::result::{Changes, Moved, RunComparison};
use crate::compare::signals::{Signal, SignalKind};
use crate::compare::traits::Shared;
use crate::report::wording::{counted, listed, number, percent};

/// A sentence names this many signals each way.
const SIGNALS: usize = 2;

pub fn sentences(comparison: &RunComparison) -> Vec<String> {
    let (changes, queries) = (&comparison.changes, counted(comparison.queries, "query"));
    let subject = format!("{} against {}, on {queries}", comparison.candidate, comparison.baseline);
    let mut sentences = vec![match changes.overlap {
        Some(overlap) => format!(
            "{subject}: the top results overlap by {overlap:.2}, and {} clearly changed.",
            counted(changes.changed, "query")
        ),
        None => format!("{subject}."),
    }];
    if changes.vanished > 0 {
        sentences.push(format!("Only the baseline answers {}.", counted(changes.vanished, "query")));
    }
    if changes.appeared > 0 {
        sentences.push(format!("Only the new run answers {}.", counted(changes.appeared, "query")));
    }
    sentences.extend(
        [super::features::missing(&changes.features), super::features::influence(&changes.features)]
            .into_iter()
            .flatten(),
    );
    sentences.extend(flips(changes));
    sentences.extend(documents(changes));
    if let [Some(before), Some(after)] = changes.duplicates
        && percent(before) != percent(after)
        && before.max(after) >= 0.05
    {
        sentences.push(format!(
            "Of the first page, {} repeats a result, against {} before.",
            percent(after),
            percent(before)
        ));
    }
    let groups: Vec<_> = changes.groups.iter().filter(|group| group.significant).take(2).collect();
    if !groups.is_empty() {
        sentences.push(format!(
            "The change falls most on the queries {}.",
            listed(groups.iter().map(|group| &group.meaning))
        ));
    }
    sentences
}

fn flips(changes: &Changes) -> Option<String> {
    if changes.flipped? == 0.0 {
        return Some("No pair of results flipped.".to_owned());
    }
    let named = |signal: &Signal| {
        let name = if signal.kind == SignalKind::Field {
            format!("the match in {}", signal.name)
        } else {
            signal.name.clone()
        };
        format!("{name} ({:.2})", signal.toward.unwrap_or(0.5))
    };
    let way = |words: &str, toward: bool| {
        let signals =
            changes.signals.iter().filter(|signal| signal.significant && (signal.toward > Some(0.5)) == toward);
        let names: Vec<_> = signals.take(SIGNALS).map(named).collect();
        (!names.is_empty()).then(|| format!("{words} {}", listed(names)))
    };
    let mut ways: Vec<_> = [way("toward", true), way("against", false)].into_iter().flatten().collect();
    if changes.signals.first().is_some_and(|strongest| strongest.toward < Some(0.5)) {
        ways.reverse();
    }
    let ways = if ways.is_empty() { "and no signal stands out among them".to_owned() } else { ways.join(", and ") };
    Some(format!("Of the pairs, {} flipped, {ways}.", percent(changes.flipped?)))
}

/// How many results left and arrived, and what they have in common.
pub fn documents(changes: &Changes) -> Vec<String> {
    let (left, arrived) = (&changes.left, &changes.arrived);
    if left.results + arrived.results == 0 {
        return Vec::new();
    }
    let counts = format!("{} left and {} arrived.", counted(left.results, "result"), number(arrived.results));
    let common = |moved: &Moved, verb: &str| {
        let Shared { field, value, share, usual, .. } = moved.shared.first()?;
        let what = field
            .as_ref()
            .map_or_else(|| format!("lie in {value} of the collection"), |field| format!("have {field} {value}"));
        Some(format!("Of the documents that {verb}, {} {what}, against {} of all.", percent(*share), percent(*usual)))
    };
    [Some(counts), common(left, "left"), common(arrived, "arrived")].into_iter().flatten().collect()
}

//! A text field counts for more or less, or not at all.

use super::evidence::{Evidence, percent};
use super::{KnownCause, Suspect, pinned};
use crate::compare::difference::{Difference, Outcome};
use crate::compare::signals::SignalKind;
use crate::stats::Ratio;
use crate::stats::significance::Test;

/// The engine's own match score differs from ours, so some flips seem to go the other way.
const LEAST_PULL: f64 = 0.6;
/// This share of the results that match in the field must have changed, and of those that changed must match.
const LEAST_SHARE: f64 = 0.7;
const ADVICE: &str = "Check its boost, and that it is still indexed and searched.";

pub struct Field;

impl KnownCause for Field {
    fn id(&self) -> &'static str {
        "field"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let fields = evidence.compared.fields.texts.len();
        let by_results = (0..fields).filter_map(|field| by_results(evidence, field));
        let found = by_results.chain(by_flips(evidence)).filter(|_| fields > 1 && !evidence.alignment.churn.rechunked);
        // Sharp evidence from a few queries may not be enough where the flips are.
        found
            .map(|suspect| Suspect { p: 2.0 * suspect.p, ..suspect })
            .max_by(|a, b| (a.p < 0.01).cmp(&(b.p < 0.01)).then(a.fit.total_cmp(&b.fit)))
    }
}

/// The flipped pairs go with the field's match score.
fn by_flips(evidence: &Evidence) -> Option<Suspect> {
    let pull = evidence
        .strongest(&[SignalKind::Field])
        .filter(|pull| pull.net.abs() >= LEAST_PULL && pinned::everywhere(evidence).is_none())?;
    // If the flips go with the match in the whole text as strongly, that is not about one field.
    let whole = evidence.strongest(&[SignalKind::Text]).map_or(0.0, |whole| whole.net * pull.net.signum());
    let (weight, matches) = if pull.net > 0.0 { ("more", "better") } else { ("less", "worse") };
    (whole < 0.8 * pull.net.abs()).then(|| Suspect {
        message: format!(
            "The field {} counts for {weight}: in {} of the flipped pairs, the new winner matches it {matches}. {ADVICE}",
            pull.signal.name,
            percent(pull.share)
        ),
        fit: pull.net.abs(),
        p: pull.p,
        queries: pull.queries,
        field: pull.signal.field.clone(),
        ..Suspect::default()
    })
}

/// The results that match in the field changed, and the others did not.
fn by_results(evidence: &Evidence, field: usize) -> Option<Suspect> {
    let by_scores = evidence.scores_mostly_kept();
    if !by_scores && !evidence.trace.only_removed() {
        return None;
    }
    let matches = |result: &Outcome| result.text.as_ref().is_some_and(|text| text.fields[field] > 0.0);
    let changed = |result: &Outcome| result.left || by_scores && result.rescored();
    let share = |results: &mut dyn Iterator<Item = &Outcome>, test: &dyn Fn(&Outcome) -> bool| {
        results.map(|result| Ratio::new(test(result), 1)).sum::<Ratio>().value()
    };
    let of_matching = share(&mut evidence.old().filter(|result| matches(result)), &changed)?;
    let of_changed = share(&mut evidence.old().filter(|result| changed(result)), &matches)?;
    let of_others = share(&mut evidence.old().filter(|result| !matches(result)), &changed)?;
    if of_matching.min(of_changed) < LEAST_SHARE || of_others > 0.5 * of_matching {
        return None;
    }
    let within = |each: &&Difference| {
        let [matching, others] = [true, false]
            .map(|wanted| share(&mut each.old().iter().filter(|result| matches(result) == wanted), &changed));
        Some(matching? - others?)
    };
    let within = Test::paired(&evidence.queries.iter().filter_map(within).collect::<Vec<_>>());
    let queries = evidence.queries_with(|result| matches(result) && changed(result));
    let between = Test::of_overlap(
        queries,
        evidence.queries_with(changed),
        evidence.queries_with(matches),
        evidence.queries_with(|_| true),
    );
    let p = within.into_iter().chain(between).filter(|test| test.effect > 0.0).fold(1.0, |p, test| test.p.min(p));

    let rose =
        |result: &Outcome| result.survived().is_some_and(|(before, after)| by_scores && after.score > before.score);
    let risen = share(&mut evidence.old().filter(|result| matches(result) && changed(result)), &rose)?;
    let name = &evidence.compared.fields.texts[field].name;
    // One weight moves all such scores one way.
    (risen.max(1.0 - risen) >= LEAST_SHARE).then(|| Suspect {
        message: format!(
            "The field {name} counts for {}: of the results that match in it, {} left or have a new score, against {} of the others. {ADVICE}",
            if risen > 0.5 { "more" } else { "less" },
            percent(of_matching),
            percent(of_others)
        ),
        fit: f64::midpoint(of_matching, of_changed),
        p: 2.0 * p * evidence.compared.fields.texts.len() as f64,
        queries,
        field: Some(name.clone()),
        ..Suspect::default()
    })
}

//! Scores the candidate's results with production's own ranker in broken forms, and finds the form
//! that gives the candidate's scores.

use super::evidence::Evidence;
use super::{CAUSES, Suspect};
use crate::data::Entry;
use crate::error::Result;
use crate::ranker::{Breakable, Broken, RankerSpec, Statistics};
use crate::stats::correlation::{chance_of_spearman, pearson, residual};
use crate::stats::mean;
use crate::stats::significance::Test;

/// The right form gives the scores exactly, so a sample is enough: this many queries, and results of each.
const QUERIES: usize = 12;
const RESULTS: usize = 10;
/// They are spread over this many ranks, so that a run without scores shows as much.
const DEPTH: usize = 40;
/// Another model's scores correlate with some form at up to about 0.5.
const LEAST_FIT: f64 = 0.7;

/// One way to break production's ranker.
pub struct Form {
    /// What went wrong and what to check, for the report.
    pub message: &'static str,
    pub broken: Broken,
}

fn forms() -> impl Iterator<Item = (&'static str, &'static Form)> {
    CAUSES.iter().flat_map(|cause| cause.forms().iter().map(move |form| (cause.id(), form)))
}

/// Each cause's best form, if it fits well enough.
pub fn suspects(ranker: &RankerSpec, evidence: &Evidence) -> Result<Vec<(&'static str, Suspect)>> {
    let (study, candidate) = (&evidence.alignment.study, &evidence.alignment.candidate);
    let mut sample = Vec::new();
    for each in evidence.queries.iter().filter(|each| each.changed() && !evidence.trace.only_removed()) {
        let text = |entry: &Entry| Some((&candidate.documents.get(&entry.doc)?.text[..], entry.score));
        let results: Vec<_> = candidate.served.top(&each.query, DEPTH).iter().filter_map(text).collect();
        if results.len() >= RESULTS / 2 {
            sample.push((
                study.topics.get(&each.query).unwrap_or_default(),
                spread(&results, RESULTS).into_iter().copied().unzip::<_, _, Vec<_>, Vec<_>>(),
            ));
        }
    }
    if sample.is_empty() {
        return Ok(Vec::new());
    }
    let sample = spread(&sample, QUERIES);
    let mut broken = Breakable::open(ranker, Statistics::Collection(&study.collection), &*study.progress)?;
    let mut fits = vec![Vec::new(); forms().count()];
    study.progress.stage(&format!("Breaking {}", ranker.name), Some(sample.len() as u64));
    // One result's worth of freedom goes to the sound scores.
    let chances: Vec<_> =
        sample.iter().map(|(_, (texts, _))| chance_of_spearman(-LEAST_FIT, texts.len() - 1)).collect();
    for (query, (texts, scores)) in sample {
        study.progress.check_cancelled()?;
        let sound = standardised(&broken.scores(query, texts, None)?.unwrap_or_default());
        let moves = residual(&standardised(scores), &[&sound]);
        // If the sound ranker gives these scores, only rounding is left to correlate.
        let is_sound = moves.iter().map(|left| left * left).sum::<f64>() < 1e-4;
        for (fits, (_, form)) in fits.iter_mut().zip(forms()) {
            if let Some(scores) = broken.scores(query, texts, Some(form.broken))? {
                let fit = pearson(&moves, &residual(&standardised(&scores), &[&sound]));
                fits.push(fit.filter(|_| !is_sound).unwrap_or(0.0));
            }
        }
        study.progress.advance(1);
    }
    broken.finish()?;

    let mut fitted: Vec<_> =
        forms().zip(&fits).filter_map(|(form, fits)| Some((form, fits, mean(fits.iter().copied())?))).collect();
    fitted.sort_by(|a, b| b.2.total_cmp(&a.2));
    let mut suspects = Vec::<(&str, Suspect)>::new();
    for ((id, form), fits, fit) in fitted.into_iter().filter(|(.., fit)| *fit >= LEAST_FIT) {
        if suspects.iter().all(|(other, _)| *other != id) {
            let message = format!(
                "{} On a sample of {} changed queries, the new scores correlate at {fit:.2} with those of {} broken in this way.",
                form.message,
                fits.len(),
                ranker.name
            );
            let queries = fits.iter().filter(|&&fit| fit >= LEAST_FIT).count();
            let p = Test::of_count(queries, &chances).map_or(1.0, |test| test.p * forms().count() as f64);
            suspects.push((id, Suspect { message, fit, p, queries, ..Suspect::default() }));
        }
    }
    Ok(suspects)
}

/// Up to `count` of the items, evenly apart.
fn spread<T>(items: &[T], count: usize) -> Vec<&T> {
    let count = count.min(items.len());
    (0..count).map(|at| &items[at * items.len() / count]).collect()
}

/// With mean 0 and length 1, so that a model's scale does not matter.
fn standardised(scores: &[f64]) -> Vec<f64> {
    let centred = residual(scores, &[]);
    let length = centred.iter().map(|score| score * score).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
    centred.iter().map(|score| score / length).collect()
}

//! What work left out or decided on its own, in sentences.

use super::wording::{counted, listed, number, with_t_test};
use crate::collection::Summary;
use crate::dataset::export::Triples;
use crate::dataset::{AresReport, DatasetReport};
use crate::message::Message;
use crate::pairs::verdicts::PairReport;
use crate::pairs::{Provenance, Skipped, Ties, Unavailable};
use crate::progress::Notice;
use crate::rerank::{Effect, Reranked};
use crate::search::{SearchLog, SearchReport};

pub const FROM_HITS: &str = "Texts and statistics come from the hits alone, not from the whole collection.";

/// What was left out of a result, in sentences.
pub fn left_out(skipped: &Skipped) -> Vec<String> {
    let parts = [
        (skipped.tied_pairs, "pair", "with tied scores"),
        (skipped.documents_without_text, "result", "without text in the collection"),
        (skipped.results_not_read, "result", "outside a random sample of this large run"),
        (skipped.queries_without_topic, "query", "without a topic"),
        (skipped.queries_without_pairs, "query", "without an untied pair"),
    ];
    let parts: Vec<_> = parts
        .into_iter()
        .filter(|part| part.0 > 0)
        .map(|(count, noun, what)| format!("{} {what}", counted(count, noun)))
        .collect();
    let unmatched = skipped.queries_without_match;
    let unmatched = (unmatched > 0)
        .then(|| format!("{} had only stop words or matched no ranked document.", counted(unmatched, "query")));
    (!parts.is_empty()).then(|| format!("Left out: {}.", listed(parts))).into_iter().chain(unmatched).collect()
}

/// The same for a candidate and its baseline.
pub fn of_both_runs(candidate: &Skipped, baseline: Option<&Skipped>) -> Vec<String> {
    let of = |side: &'static str, skipped| left_out(skipped).into_iter().map(move |note| format!("{side}. {note}"));
    of("Candidate", candidate).chain(baseline.into_iter().flat_map(|baseline| of("Baseline", baseline))).collect()
}

pub fn of_analysis(provenance: &Provenance) -> String {
    format!("Analyser: {}. Axioms: {} form.", provenance.analyser, provenance.form.name())
}

/// A sentence for each thing that axioms lack.
pub fn unavailable(axioms: &[Unavailable]) -> Vec<Message> {
    let mut sorted: Vec<_> = axioms.iter().collect();
    sorted.sort_by_key(|axiom| axiom.reason.wanted().to_string());
    let note = |alike: &[&Unavailable]| {
        let names: Vec<_> = alike.iter().map(|axiom| &axiom.name[..]).collect();
        Message::from("Unavailable without ").then(alike[0].reason.wanted()).then(format!(": {}.", names.join(", ")))
    };
    sorted.chunk_by(|a, b| a.reason == b.reason).map(note).collect()
}

fn skipped(skipped: &Skipped) -> impl Iterator<Item = Message> {
    left_out(skipped).into_iter().map(Message::from)
}

pub fn of_pairs(report: &PairReport, ties: Ties) -> Vec<Message> {
    let (mut notes, mut left_out) = (Vec::new(), report.skipped.clone());
    if ties == Ties::Keep && left_out.tied_pairs > 0 {
        let tied = counted(std::mem::take(&mut left_out.tied_pairs), "pair");
        notes.push(
            Message::from(format!("The table holds {tied} with tied scores, whose order is no label."))
                .then(" --ties=drop leaves them out."),
        );
    }
    notes.into_iter().chain(skipped(&left_out)).chain(unavailable(&report.unavailable)).collect()
}

pub fn of_reranking(reranked: &Reranked) -> Vec<Message> {
    let mut notes = Vec::new();
    if !reranked.moved {
        notes.push("No document moved: the axioms left every ranking as it was.".into());
    }
    notes.extend(skipped(&reranked.skipped).chain(unavailable(&reranked.unavailable)));
    if let Some(Effect { before, after, ceiling, p, queries }) = reranked.effect {
        let (test, queries) = (with_t_test(p), counted(queries, "query"));
        notes.push(format!("nDCG@10 went from {before:.4} to {after:.4}{test} on {queries}; sorting by grade would reach {ceiling:.4}.").into());
    }
    notes
}

pub fn of_search(report: &SearchReport) -> Vec<Message> {
    let mut notes =
        Vec::from_iter(skipped(&Skipped { documents_without_text: report.without_text, ..Skipped::default() }));
    if report.ranks_only {
        notes.push(
            "The server does not order the results by their scores, so the run's scores only count down its ranks."
                .into(),
        );
    }
    if report.without_topic > 0 {
        notes.push(format!("Left out: {} without a topic.", counted(report.without_topic, "query")).into());
    }
    if report.unanswered > 0 {
        notes.push(format!("No results for {}.", counted(report.unanswered, "topic")).into());
    }
    notes
}

pub fn of_log(log: &SearchLog) -> Vec<Message> {
    let unanswered = log.searches.iter().filter(|search| search.hits.is_empty()).count();
    (unanswered > 0).then(|| format!("No results for {}.", counted(unanswered, "topic")).into()).into_iter().collect()
}

pub fn of_dataset(report: &DatasetReport) -> Vec<Message> {
    let mut notes = unavailable(&report.unavailable);
    let counts = listed(report.counts.iter().map(|(name, &count)| format!("{name} {}", number(count))));
    notes.push(format!("Wrote {}: {counts}.", counted(report.counts.values().sum::<u64>(), "instance")).into());
    notes.extend(skipped(&report.skipped));
    if !report.not_found.is_empty() {
        notes.push(format!("No instance was found for {}.", listed(&report.not_found)).into());
    }
    if !report.not_edited.is_empty() {
        let edits = listed(report.not_edited.iter().map(|&(name, count)| format!("{name} {}", number(count))));
        notes.push(format!("Of {}, these allow no such edit: {edits}.", counted(report.documents, "document")).into());
    }
    notes
}

pub fn of_ares(report: &AresReport) -> Vec<Message> {
    let (pairs, documents) = (counted(report.written, "pair"), counted(report.documents, "document"));
    let mut notes = vec![format!("Wrote {pairs} of pseudo-queries for {documents}.").into()];
    if report.undecided > 0 {
        let undecided = counted(report.undecided, "pair");
        notes.push(format!("Left out: {undecided} with a tied vote, or from a document of too few terms.").into());
    }
    if report.documents < report.of {
        notes.push(
            Message::from(format!("The collection has {}. For all, set ", number(report.of)))
                .then("--documents=0")
                .then("."),
        );
    }
    notes
}

pub fn of_triples(triples: &Triples) -> Vec<Message> {
    let left_out = [
        (triples.weak, "where equal scores would do"),
        (triples.contradicted, "that the judgments contradict"),
        (triples.without_preference, "with no preference between two texts"),
    ];
    let left_out = left_out.iter().filter(|(count, _)| *count > 0);
    let left_out = listed(left_out.map(|(count, why)| format!("{} {why}", counted(*count, "instance"))));
    let written = format!("Wrote {}.", counted(triples.written, "triple"));
    vec![if left_out.is_empty() { written } else { format!("{written} Left out: {left_out}.") }.into()]
}

pub fn of_index(summary: &Summary) -> String {
    format!(
        "Indexed {} with {} ({}).",
        counted(summary.documents, "document"),
        counted(summary.tokens, "token"),
        summary.analysis
    )
}

pub fn of_examples(passed: usize, all: usize) -> String {
    format!("{passed} of {} passed, in both forms and both orders.", counted(all, "example"))
}

impl Notice<'_> {
    /// The notice in words.
    pub fn message(&self) -> Message {
        let look = |language: &Option<&str>| {
            format!("The documents look {}", language.unwrap_or("to be in no one language that exir stems"))
        };
        match self {
            Self::LanguageDetected { language, analyser } => {
                Message::from(format!("{}; analysing them as: {analyser}.", look(language)))
                    .then(" --language overrides this.")
            }
            Self::LanguageOverruled { detected, asked } => {
                format!("{}, but are stemmed as {asked}, as asked.", look(detected)).into()
            }
            Self::NumberingAssumed => "Taking the model's column N for the rows' feature N, as when its library reads the rows itself. If it was trained on an array without a column for feature 0, add #first=1 to its name.".into(),
            Self::ColumnsInOrder(names) => {
                let first = Vec::from_iter(names.iter().take(5).map(String::as_str).chain((names.len() > 5).then_some("…")));
                format!("The model has no names for its features, so they are taken to be the table's columns in order: {}.", first.join(", ")).into()
            }
            Self::TextColumns(names) => format!("Columns of text are no features, and are left out: {}.", names.join(", ")).into(),
            Self::AllTreesUsed => "The model stopped early, and its later trees are used too, as by Booster.predict. XGBRanker.predict leaves them out; to do so, save booster[: booster.best_iteration + 1].".into(),
            Self::AbsentIsMissing => "As in XGBoost, a feature that a row leaves out is missing, and not 0. If the model was trained on zeros, write them out.".into(),
            Self::FromHits => FROM_HITS.into(),
            Self::IndexAnalyser(analyser) => format!("Using the index's analyser: {analyser}.").into(),
            Self::JudgmentsChosen(file) => {
                format!("Using the judgments in {}, the split that holds the run's queries.", file.display()).into()
            }
            Self::GradesOfWords(words) => {
                let mut words = words.to_vec();
                words.sort_by(|a, b| b.1.total_cmp(&a.1));
                let scale = Vec::from_iter(words.iter().map(|(word, grade)| format!("{word}={grade}"))).join(",");
                Message::from(format!("The grades are taken as {scale}.")).then(" --grades gives others.")
            }
            Self::Unrated(rows) => {
                format!("The judgments have {} without a grade, which count as unjudged.", counted(*rows, "row")).into()
            }
            Self::HighestGrade => {
                "Some documents have different grades for several subtopics or rounds, and get the highest.".into()
            }
            Self::IdenticalIds { run, queries } => Message::from(format!(
                "For {}, the top document of {run} has the query's own id.",
                counted(*queries, "query")
            ))
            .then(" trec_eval counts such a result, and so does exir; --ignore-identical-ids drops it, as BEIR does."),
            Self::ScoresNotKept(error) => format!("Scores will not be kept: {error}").into(),
            Self::ScoresKept(count) => Message::from(format!("{count} scores are kept."))
                .then(" If the ranker's scores stay as they were, --resume goes on from them."),
            Self::Resuming(count) => format!("Resuming with {count} scores from an interrupted run.").into(),
            Self::RankerChanged => "The ranker has changed since the interrupted run, so scoring starts again.".into(),
            Self::Truncated { ranker, texts, of } => {
                format!("{ranker} truncated {texts} of {of} texts to its longest input.").into()
            }
            Self::RankerCalls(count) => format!("Making at most {}.", counted(*count, "ranker call")).into(),
        }
    }
}

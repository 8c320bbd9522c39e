//! Names the likely cause of a change. Each cause is one file, and is named only on its own evidence.

mod analysis;
mod attribute;
mod bm25;
mod chunking;
mod dimensions;
mod documents_missing;
mod duplicates;
mod encoder;
mod evidence;
mod feature;
mod field;
mod filter;
mod forms;
mod fusion;
mod idf;
mod length;
mod misaligned;
mod normalisation;
mod operator;
mod partial_update;
mod pinned;
mod pooling;
mod prompt;
mod quantisation;
mod query_class;
mod query_terms;
mod recall;
mod reranker;
mod reversed;
mod term_frequency;
mod truncation;

use serde::Serialize;

use super::CheckOutcome;
use crate::compare::Compared;
use crate::compare::alignment::Alignment;
use crate::error::Result;
use crate::ranker::RankerSpec;
use crate::stats::significance::{Standard, Test};
use bm25::Fault;
use evidence::Evidence;
use forms::Form;

pub use evidence::QueryFits;

/// A further cause is named if it fits nearly as well as the first.
const NEARLY: f64 = 0.95;

/// Of two that fit equally well, the earlier is named first.
const CAUSES: &[&dyn KnownCause] = &[
    &feature::Feature,
    &duplicates::Duplicates,
    &reversed::Reversed,
    &pinned::Pinned,
    &reranker::Reranker,
    &chunking::Chunking,
    &misaligned::Misaligned,
    &operator::Operator,
    &filter::Filter,
    &field::Field,
    &attribute::Attribute,
    &query_class::QueryClass,
    &fusion::Fusion,
    &idf::Idf,
    &length::Length,
    &term_frequency::TermFrequency,
    &query_terms::QueryTerms,
    &truncation::Truncation,
    &analysis::Analysis,
    &normalisation::Normalisation,
    &quantisation::Quantisation,
    &pooling::Pooling,
    &prompt::Prompt,
    &dimensions::Dimensions,
    &documents_missing::DocumentsMissing,
    &recall::Recall,
    &partial_update::PartialUpdate,
    &encoder::Encoder,
];

/// A way in which releases break. It has at least one of three kinds of evidence.
trait KnownCause: Sync {
    /// What reports call it.
    fn id(&self) -> &'static str;

    /// Whether it can hold only for an engine that searches texts.
    fn needs_texts(&self) -> bool {
        true
    }

    /// Its trace in the two runs. `None` if it lacks what it needs, or the trace is not there.
    fn examine(&self, _evidence: &Evidence) -> Option<Suspect> {
        None
    }

    /// The broken BM25s that stand for it.
    fn faults(&self) -> &'static [Fault] {
        &[]
    }

    /// The broken forms of production's own ranker that stand for it.
    fn forms(&self) -> &'static [Form] {
        &[]
    }
}

/// How much a suspect says. One is named only if none of an earlier kind is, apart from `Separate`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// It can hold beside any other cause.
    Separate,
    /// A mechanism that the results themselves show.
    #[default]
    Mechanism,
    /// A likeness to a broken BM25, or a pattern that several mechanisms leave.
    Pattern,
    /// What is left to say when nothing else fits.
    Remainder,
}

/// A cause whose trace was found, before it is tested.
#[derive(Debug, Clone, Default)]
struct Suspect {
    /// What went wrong, the evidence in numbers, and what to check.
    message: String,
    fit: f64,
    /// The chance of such a trace without the cause, corrected for all that this cause looked at.
    p: f64,
    queries: usize,
    standing: Standing,
    field: Option<String>,
    value: Option<String>,
    class: Option<String>,
}

/// A likely cause.
#[derive(Debug, Clone, Serialize)]
pub struct Cause {
    /// Its name, such as `length`.
    pub id: &'static str,
    /// What went wrong, the evidence in numbers, and what to check.
    pub message: String,
    /// From 0 to 1: how well it accounts for the change.
    pub fit: f64,
    /// The queries that it fits, each taken alone.
    pub queries: usize,
    /// Of its test, corrected for its own variants and for the other causes whose trace was found.
    pub p: f64,
    /// The field that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// That field's value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// The class of queries that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
}

/// The causes that fit, the likeliest first. `fits` has an entry for each of the differences.
pub fn likely(
    alignment: &Alignment,
    compared: &Compared,
    fits: &[QueryFits],
    checks: &[CheckOutcome],
    ranker: Option<&RankerSpec>,
) -> Result<Vec<Cause>> {
    let evidence = Evidence::new(alignment, compared, fits, checks);
    let of_forms = ranker.map(|ranker| forms::suspects(ranker, &evidence)).transpose()?.unwrap_or_default();
    let mut suspects: Vec<_> = CAUSES
        .iter()
        .filter(|cause| alignment.study.has_texts() || !cause.needs_texts())
        .filter_map(|cause| Some((cause.id(), cause.examine(&evidence)?)))
        .collect();
    suspects.extend(bm25::suspects(&evidence));
    suspects.extend(of_forms);

    let tests: Vec<_> = suspects.iter().map(|(_, suspect)| Some(Test { effect: suspect.fit, p: suspect.p })).collect();
    let decisions = Standard::with_least_effect(0.0).decide_all(&tests);
    let mut found = Vec::new();
    for ((id, suspect), decision) in suspects.into_iter().zip(decisions) {
        found.extend(
            decision.filter(|decision| decision.is_gain()).map(|decision| (id, Suspect { p: decision.p, ..suspect })),
        );
    }
    found.sort_by(|a, b| a.1.standing.cmp(&b.1.standing).then(b.1.fit.total_cmp(&a.1.fit)));
    let named = chosen(found, evidence.moved);
    let cause = |(id, Suspect { message, fit, queries, p, field, value, class, .. })| Cause {
        id,
        message,
        fit,
        queries,
        p,
        field,
        value,
        class,
    };
    Ok(named.into_iter().map(cause).collect())
}

/// The best and those nearly as good, and each separate one, which goes first if it fits more queries.
/// `found` is in order of standing and fit.
fn chosen(found: Vec<(&'static str, Suspect)>, moved: usize) -> Vec<(&'static str, Suspect)> {
    let (separate, rivals): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|(_, suspect)| suspect.standing == Standing::Separate);
    let accounts_for_most = separate.iter().any(|(_, suspect)| 2 * suspect.queries > moved);
    let mut named = Vec::<(&str, Suspect)>::new();
    for (id, suspect) in rivals {
        let rivals = |(other, best): &(&str, Suspect)| {
            *other != id && best.standing == suspect.standing && suspect.fit >= NEARLY * best.fit
        };
        if named.iter().all(rivals) && !(accounts_for_most && suspect.standing == Standing::Remainder) {
            named.push((id, suspect));
        }
    }
    for (id, suspect) in separate {
        let place = named.iter().take_while(|(_, other)| other.queries > suspect.queries).count();
        named.insert(place, (id, suspect));
    }
    named
}

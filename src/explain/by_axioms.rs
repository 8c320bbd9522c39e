//! Explains one query's ranking, one document's place or one pair's order by the axioms.

use std::sync::Arc;

use serde::Serialize;

use super::absence::Absence;
use super::by_fields::{self, FieldAccount};
use super::options::ExplainOptions;
use super::query_view::{QueryView, model_ranks};
use super::subject::{absent, ranking};
use crate::axiom::{Description, Pair};
use crate::data::{DocId, QueryId, Run};
use crate::error::{Error, Result};
use crate::fidelity::ladder::{self, Climb, QueryWord, Step};
use crate::fidelity::{CommonDepth, Experiment, Observing, Protocol, credit, observe};
use crate::pairs::agreement::AxiomReport;
use crate::pairs::evidence::Shown;
use crate::pairs::reason::Reason;
use crate::pairs::{self, PreparedAxioms, Provenance, RankedCandidates, SCHEMA, Skipped, Study, Ties, Unavailable};
use crate::stats::{Seed, mean};

/// A document is compared with this many of the run's best, and this many are listed.
const COMPARED: usize = 100;
const LISTED: usize = 10;
/// The forest learns from at most this many other queries.
const TRAINING_QUERIES: usize = 500;
/// Bytes of text for a document that was asked about, and for one in a list.
pub const WHOLE_TEXT: usize = 2000;
const SNIPPET: usize = 150;

/// An explanation by the axioms.
#[derive(Debug, Clone, Serialize)]
pub struct AxiomExplanation {
    /// The version of the JSON's layout.
    pub schema: u32,
    /// The answer, in a few sentences.
    pub summary: Vec<String>,
    /// The run's name.
    pub run: String,
    /// The query's id.
    pub query: QueryId,
    /// The query's text.
    pub query_text: String,
    /// The share of this query's pairs that a forest which never saw it gets right.
    pub fidelity: Option<f64>,
    /// Whether, over all queries, the run's agreement with any axiom can be told from chance. If not, a
    /// match between the forest and the run may be luck.
    pub follows_axioms: bool,
    /// The top of the ranking, or the documents asked about.
    pub documents: Vec<Placed>,
    /// The documents furthest from where the forest would put them.
    pub surprises: Vec<Placed>,
    /// For two documents: each axiom that prefers one.
    pub opinions: Vec<Opinion>,
    /// For two documents, the forest's probability for the first.
    pub probability: Option<f64>,
    /// For one document: how each axiom rates it against the others.
    pub standings: Vec<Standing>,
    /// The query's own words, if over all queries such words add to the axioms beyond chance.
    pub query_words: Vec<QueryWord>,
    /// For two documents, or else the first two: their fields and attributes, if those explain the run better than the axioms do.
    pub fields: Option<FieldAccount>,
    /// For one document that the run does not rank: what it lacks.
    pub absence: Option<Absence>,
    /// All that the axioms' files say.
    pub definitions: Vec<Description>,
    /// What was left out.
    pub skipped: Skipped,
    /// The axioms that lack something.
    pub unavailable: Vec<Unavailable>,
    /// How the result was made.
    pub provenance: Provenance,
    #[serde(skip)]
    pub(crate) question: Question,
}

/// What was asked, with what its answer needs.
#[derive(Debug, Clone, Copy)]
pub enum Question {
    Ranking,
    /// One document's place, among so many that the forest ranked.
    Place {
        among: usize,
    },
    /// The order of two documents, between which the run may have no preference.
    Order {
        tied: bool,
    },
}

/// A document, and where the run and the forest put it.
#[derive(Debug, Clone, Serialize)]
pub struct Placed {
    /// Its id, rank and text.
    #[serde(flatten)]
    pub shown: Shown,
    /// Its score, unless the run has only ranks.
    pub score: Option<f64>,
    /// Its grade, if it is judged.
    pub grade: Option<f64>,
    /// Where the forest would rank it.
    pub model_rank: Option<usize>,
    /// Whether it ties with the next document.
    pub tied: bool,
    /// The axioms for its standing above the next document.
    pub support: Vec<String>,
    /// Those against.
    pub oppose: Vec<String>,
    /// Both kinds with their reasons, where this document is `A` and the next `B`.
    pub opinions: Vec<Opinion>,
    /// The forest's probability that it stands above the next document.
    pub probability: Option<f64>,
}

/// How far a rank lies from the one that the axioms predict, if that is a surprise. A move near the top counts for more
/// than one as long further down.
pub fn surprise(actual: usize, predicted: usize) -> Option<f64> {
    Some(((actual as f64 + 3.0) / (predicted as f64 + 3.0)).ln().abs()).filter(|&distance| distance > 1.0)
}

/// An axiom that prefers one of two documents.
#[derive(Debug, Clone, Serialize)]
pub struct Opinion {
    /// The axiom's name.
    pub axiom: String,
    /// `A` for the first document and `B` for the second.
    pub prefers: char,
    /// The values that decided.
    pub reason: Reason,
    /// What the axiom prefers, in a sentence.
    pub meaning: String,
    /// The run's agreement with the axiom over all queries, if that can be told from chance.
    pub agreement: Option<f64>,
}

impl Opinion {
    /// Whether the run is shown to follow the axiom. No other axiom is a reason for its order.
    pub fn is_followed(&self) -> bool {
        self.agreement > Some(0.5)
    }
}

/// How one axiom rates a document against the others.
#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    /// The axiom's name.
    pub axiom: String,
    /// The other documents that it prefers this one to.
    pub wins: usize,
    /// The other documents that it prefers to this one.
    pub losses: usize,
    /// What the axiom prefers, in a sentence.
    pub meaning: String,
    /// The run's agreement with the axiom over all queries, if that can be told from chance.
    pub agreement: Option<f64>,
}

/// Explains the ranking, or with `docs` one document or a pair.
pub fn explain(study: &Study, run: &Run, options: &ExplainOptions) -> Result<AxiomExplanation> {
    let (docs, depth) = (&options.docs, options.depth());
    let (query, entries) = ranking(study, run, options.query.as_deref().unwrap_or_default())?;
    let prepared = PreparedAxioms::explaining(study, &[run])?;
    let top = run.top(query, depth.min(COMPARED));
    let candidates = prepared.loader.load(query, pairs::docs(top).chain(docs))?;
    let top = RankedCandidates::new(&candidates, top);
    let asked: Vec<u32> =
        docs.iter().map(|doc| candidates.slot(doc).ok_or_else(|| absent(doc, entries))).collect::<Result<_>>()?;
    let mut slots: Vec<u32> = top.found().collect();
    let ranked = slots.len();
    slots.extend(asked.iter().filter(|slot| !top.slots.contains(&Some(**slot))));
    let measured = prepared.compiled.measure(&candidates)?;
    let pairs: Vec<Pair> = pairs::all_pairs(slots.len()).map(|pair| pair.map(|at| slots[at as usize])).collect();

    let training = sampled(run, query, Seed(study.seed));
    let mut observed = observe(
        &prepared,
        &[&training],
        &CommonDepth::of(&[&training], depth),
        Observing { ties: Ties::Drop, violations: false, protocol: Protocol::HeldOut },
    )?
    .remove(0);
    let climb =
        Climb { run: &training, lists: std::mem::take(&mut observed.lists), reference: None, with_control: false };
    let mut ladder = ladder::climb(&prepared, vec![climb])?.remove(0);
    let mut axioms = AxiomReport::all(&prepared.compiled.axioms, &observed.counts, Seed(study.seed));
    AxiomReport::decide(&mut axioms);
    let follows_axioms = axioms.iter().any(|axiom| axiom.significant);
    let mut rows = pairs::rows(&measured.judge(&pairs));
    for sample in observed.samples.iter().filter(|sample| sample.query == *query) {
        rows.blocks.extend(sample.pairs.iter().flat_map(|&pair| sample.row(pair).blocks()));
    }
    let features = prepared.features();
    let margins =
        Experiment::new(study, run, &observed.samples, &features, Protocol::HeldOut).held_out_margins(query, &rows);
    let (margins, own) = margins.as_ref().map(|margins| margins.split_at(pairs.len())).unzip();

    let view = QueryView {
        measured: &measured,
        entries,
        scored: run.scored,
        agreements: axioms.iter().map(|axiom| axiom.agreement.filter(|_| axiom.significant)).collect(),
        pairs: &pairs,
        margins,
        model_ranks: margins.map(|margins| model_ranks(&pairs, margins, &slots)),
    };
    let tier = |doc: &DocId| entries.iter().find(|entry| entry.doc == *doc).map(|entry| entry.tier);
    let mut explanation = AxiomExplanation {
        schema: SCHEMA,
        summary: Vec::new(),
        run: run.name.clone(),
        query: query.clone(),
        query_text: candidates.query.text.clone(),
        fidelity: own.and_then(|own| mean(own.iter().map(|&margin| credit(margin).part))),
        follows_axioms,
        documents: asked.iter().map(|&slot| view.placed(slot, None, WHOLE_TEXT)).collect(),
        surprises: Vec::new(),
        opinions: Vec::new(),
        probability: None,
        standings: Vec::new(),
        query_words: ladder.words.remove(query).unwrap_or_default(),
        fields: None,
        absence: None,
        definitions: prepared.compiled.descriptions(),
        skipped: pairs::Coverage::of(study, query, &candidates, &top).skipped,
        unavailable: prepared.unavailable.clone(),
        provenance: Provenance::new(study, &[run]),
        question: match &docs[..] {
            [] => Question::Ranking,
            [_] => Question::Place { among: slots.len() },
            [a, b, ..] => Question::Order { tied: tier(a) == tier(b) },
        },
    };
    let by_fields = |pair: [&DocId; 2]| match ladder.steps.iter().find(|step| step.step == Step::AXIOMS) {
        Some(step) => by_fields::account(study, &training, &step.by_query, (query, pair), depth),
        None => Ok(None),
    };
    match asked[..] {
        [] => {
            explanation.documents =
                (0..ranked.min(LISTED)).map(|at| view.placed(slots[at], slots.get(at + 1).copied(), SNIPPET)).collect();
            if let [first, second, ..] = &explanation.documents[..] {
                explanation.fields = by_fields([&first.shown.doc, &second.shown.doc])?;
            }
            if follows_axioms {
                explanation.surprises = view.surprises(&slots);
            }
        }
        [slot] => {
            explanation.standings = view.standings(slot, &slots);
            explanation.absence =
                tier(&docs[0]).is_none().then(|| Absence::of(&study.collection, &candidates, slot, &slots[..ranked]));
        }
        [a, b] if a != b => {
            explanation.fields = by_fields([&docs[0], &docs[1]])?;
            explanation.opinions = view.opinions([a, b]);
            explanation.probability = view.probability([a, b]);
        }
        _ => return Err(Error::usage("give one document, or two different ones").advise("Write --doc=A --doc=B.")),
    }
    Ok(explanation)
}

/// The run, cut down to the query and a sample of the others if it has very many.
fn sampled(run: &Run, query: &QueryId, seed: Seed) -> Run {
    let share = TRAINING_QUERIES as f64 / run.rankings.len() as f64;
    let kept = run
        .rankings
        .iter()
        .filter(|(other, _)| *other == query || seed.named("explain").named(other).rng().f64() < share);
    Run { rankings: Arc::new(kept.map(|(query, entries)| (query.clone(), entries.clone())).collect()), ..run.clone() }
}

//! Explains one query's ranking, one document's place or one pair's order by the axioms.

use serde::Serialize;

use super::sentences;
use crate::axiom::{Measured, Pair, Verdict};
use crate::data::{DocId, Entry, QueryId, Run};
use crate::diagnose::DiagnosisOptions;
use crate::error::{Error, Result, quote};
use crate::fidelity::{CommonDepth, Protocol, credit, observe};
use crate::pairs::agreement::AxiomReport;
use crate::pairs::evidence::{self, Shown};
use crate::pairs::{self, Provenance, SCHEMA, Skipped, Study, Unavailable};
use crate::report::diagnosis;
use crate::stats::{Row, Seed, mean};

/// A document is compared with this many of the run's best, and this many are listed.
const COMPARED: usize = 100;
const LISTED: usize = 10;
/// The model learns from at most this many other queries.
const TRAINING_QUERIES: usize = 500;
/// Bytes of text for a document that was asked about, and for one in a list.
pub const WHOLE_TEXT: usize = 2000;
const SNIPPET: usize = 150;

/// What `exir explain` reports.
#[derive(Debug, Clone, Serialize)]
pub struct Explanation {
    pub schema: u32,
    pub summary: Vec<String>,
    pub run: String,
    pub query: QueryId,
    pub query_text: String,
    /// The share of this query's pairs that a model which never saw it gets right.
    pub fidelity: Option<f64>,
    /// Whether, over all queries, the run's agreement with any axiom can be told from chance. If not, a
    /// match between the model and the run may be luck.
    pub follows_axioms: bool,
    /// The top of the ranking, or the documents asked about.
    pub documents: Vec<Placed>,
    /// The documents furthest from where the model would put them.
    pub surprises: Vec<Placed>,
    /// For two documents: each axiom that prefers one, and the model's probability for the first.
    pub opinions: Vec<Opinion>,
    pub probability: Option<f64>,
    /// For one document: how each axiom rates it against the others.
    pub standings: Vec<Standing>,
    pub skipped: Skipped,
    pub unavailable: Vec<Unavailable>,
    pub provenance: Provenance,
}

#[derive(Debug, Clone, Serialize)]
pub struct Placed {
    #[serde(flatten)]
    pub shown: Shown,
    pub score: Option<f64>,
    pub grade: Option<f64>,
    /// Where the model would rank it.
    pub model_rank: Option<usize>,
    /// Whether it ties with the next document, and the axioms for and against its standing above that one.
    pub tied: bool,
    pub support: Vec<String>,
    pub oppose: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Opinion {
    pub axiom: String,
    /// `A` for the first document and `B` for the second.
    pub prefers: char,
    pub reason: String,
    pub meaning: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    pub axiom: String,
    /// The other documents that it prefers this one to, and those it prefers to this one.
    pub wins: usize,
    pub losses: usize,
    pub meaning: String,
}

/// The run's results for a query; a mistyped id gets the nearest.
pub fn ranking<'r>(study: &Study, run: &'r Run, query: &str) -> Result<(&'r QueryId, &'r [Entry])> {
    let (id, entries) = run
        .rankings
        .get_key_value(query)
        .ok_or_else(|| Error::unknown("query", query, run.rankings.keys().map(|id| &**id)))?;
    if study.topics.get(id).is_none() {
        return Err(Error::new(format!("query {} has no topic", quote(query)))
            .advise("Give the topics that the run was made for with --topics."));
    }
    Ok((id, entries))
}

/// The error for a document that has no text.
pub fn absent(doc: &str, entries: &[Entry]) -> Error {
    match evidence::rank_of(entries, doc) {
        Some(_) => Error::new(format!("document {} is ranked but is not in the collection", quote(doc)))
            .advise("Give the documents that the run was made from."),
        None => Error::unknown("document", doc, entries.iter().map(|entry| &*entry.doc)),
    }
}

/// Explains the ranking, or with `docs` one document or a pair.
pub fn explain(study: &Study, run: &Run, query: &str, docs: &[DocId], depth: usize) -> Result<Explanation> {
    let (query, entries) = ranking(study, run, query)?;
    let prepared = study.prepare(&[run])?;
    let asked: Vec<_> = docs.iter().map(|doc| Entry { doc: doc.clone(), score: 0.0, tier: 0 }).collect();
    let (candidates, ranked_lists) = prepared.load(query, &[run.top(query, depth.min(COMPARED)), &asked])?;
    let asked: Vec<u32> = ranked_lists[1]
        .slots
        .iter()
        .zip(docs)
        .map(|(slot, doc)| slot.ok_or_else(|| absent(doc, entries)))
        .collect::<Result<_>>()?;
    let mut slots: Vec<u32> = ranked_lists[0].slots.iter().flatten().copied().collect();
    let ranked = slots.len();
    slots.extend(asked.iter().filter(|slot| !ranked_lists[0].slots.contains(&Some(**slot))));
    let measured = prepared.compiled.measure(&candidates)?;
    let pairs: Vec<Pair> = pairs::all_pairs(slots.len()).map(|pair| pair.map(|at| slots[at as usize])).collect();

    let training = sampled(run, query, Seed(study.seed));
    let observed = observe(
        &prepared,
        &[&training],
        &CommonDepth::of(&[&training], depth),
        &DiagnosisOptions { depth, examples: false, ..DiagnosisOptions::default() },
    )?
    .remove(0);
    let mut axioms = AxiomReport::all(&prepared.compiled.axioms, &observed.counts, Seed(study.seed));
    AxiomReport::decide(&mut axioms);
    let follows_axioms = axioms.iter().any(|axiom| axiom.significant);
    let own: Vec<Row> = observed
        .samples
        .iter()
        .filter(|sample| sample.query == *query)
        .flat_map(|sample| sample.pairs.iter().map(|&pair| sample.row(pair)))
        .collect();
    let rows = [pairs::rows(&measured.judge(&pairs)), own].concat();
    let margins = crate::diagnose::experiment(&prepared, run, &observed.samples, Protocol::HeldOut)
        .held_out_margins(query, &rows);
    let (margins, own) = margins.as_ref().map(|margins| margins.split_at(pairs.len())).unzip();

    let view = View {
        measured: &measured,
        entries,
        scored: run.scored,
        model_ranks: margins.map(|margins| model_ranks(&pairs, margins, &slots)),
    };
    let mut explanation = Explanation {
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
        skipped: pairs::Coverage::of(study, query, &candidates, &ranked_lists[0]).skipped,
        unavailable: prepared.unavailable.clone(),
        provenance: Provenance::new(study, &[run]),
    };
    match asked[..] {
        [] => {
            explanation.documents =
                (0..ranked.min(LISTED)).map(|at| view.placed(slots[at], slots.get(at + 1).copied(), SNIPPET)).collect();
            if follows_axioms {
                explanation.surprises = view.surprises(&slots);
            }
        }
        [slot] => explanation.standings = view.standings(slot, &slots),
        [a, b] if a != b => {
            explanation.opinions = view.opinions([a, b]);
            let margin = |(pair, margin): (&Pair, &f64)| {
                (*pair == [a, b]).then_some(*margin).or((*pair == [b, a]).then_some(-margin))
            };
            explanation.probability = margins
                .and_then(|margins| pairs.iter().zip(margins).find_map(margin))
                .map(|margin| (1.0 + margin) / 2.0);
        }
        _ => return Err(Error::new("give one document, or two different ones").advise("Write --doc A --doc B.")),
    }
    let tier = |doc: &DocId| entries.iter().find(|entry| entry.doc == *doc).map(|entry| entry.tier);
    explanation.summary =
        sentences::of(&explanation, docs.len(), docs.len() == 2 && tier(&docs[0]) == tier(&docs[1]), slots.len());
    Ok(explanation)
}

/// The run, cut down to the query and a sample of the others if it has very many.
fn sampled(run: &Run, query: &QueryId, seed: Seed) -> Run {
    let share = TRAINING_QUERIES as f64 / run.rankings.len() as f64;
    let kept = run
        .rankings
        .iter()
        .filter(|(other, _)| *other == query || seed.named("explain").named(other).rng().f64() < share);
    Run {
        name: run.name.clone(),
        scored: run.scored,
        rankings: kept.map(|(query, entries)| (query.clone(), entries.clone())).collect(),
    }
}

/// By slot: the document's rank when all are sorted by their summed margins. Equal ones share the best rank.
fn model_ranks(pairs: &[Pair], margins: &[f64], slots: &[u32]) -> Vec<usize> {
    let mut totals = vec![0.0; slots.len()];
    for (&[a, b], margin) in pairs.iter().zip(margins) {
        totals[a as usize] += margin;
        totals[b as usize] -= margin;
    }
    totals.iter().map(|own| 1 + totals.iter().filter(|other| **other > own + 1e-9).count()).collect()
}

struct View<'a> {
    measured: &'a Measured<'a>,
    entries: &'a [Entry],
    scored: bool,
    model_ranks: Option<Vec<usize>>,
}

impl View<'_> {
    fn entry(&self, slot: u32) -> Option<&Entry> {
        self.entries
            .iter()
            .find(|entry| entry.doc == self.measured.candidates.documents[slot as usize].passage.document.id)
    }

    fn placed(&self, slot: u32, next: Option<u32>, limit: usize) -> Placed {
        let document = &self.measured.candidates.documents[slot as usize];
        let verdicts = next.map_or_else(Vec::new, |next| self.measured.judge(&[[slot, next]]));
        let saying = |wanted| {
            self.measured
                .compiled
                .axioms
                .iter()
                .zip(&verdicts)
                .filter(|(_, verdicts)| verdicts[0] == wanted)
                .map(|(axiom, _)| axiom.name.clone())
                .collect()
        };
        Placed {
            shown: Shown::of(document, self.entries, limit),
            score: self.entry(slot).filter(|_| self.scored).map(|entry| entry.score),
            grade: Some(document.grade).filter(|grade| !grade.is_nan()),
            model_rank: self.model_ranks.as_ref().map(|ranks| ranks[slot as usize]),
            tied: next.and_then(|next| self.entry(next)).zip(self.entry(slot)).is_some_and(|(a, b)| a.tier == b.tier),
            support: saying(Verdict::First),
            oppose: saying(Verdict::Second),
        }
    }

    /// A move near the top is more surprising than one as long further down.
    fn surprises(&self, slots: &[u32]) -> Vec<Placed> {
        let distance = |at: usize| {
            self.model_ranks
                .as_ref()
                .map_or(0.0, |ranks| ((at as f64 + 4.0) / (ranks[slots[at] as usize] as f64 + 3.0)).ln().abs())
        };
        let mut far: Vec<_> = (0..slots.len()).filter(|&at| distance(at) > 1.0).collect();
        far.sort_by(|&a, &b| distance(b).total_cmp(&distance(a)));
        far.into_iter().take(3).map(|at| self.placed(slots[at], None, evidence::EXCERPT)).collect()
    }

    fn opinions(&self, pair: Pair) -> Vec<Opinion> {
        let opinion = |(at, verdicts): (usize, Vec<Verdict>)| {
            let (axiom, reason) = (
                &self.measured.compiled.axioms[at],
                evidence::reason(self.measured, at, evidence::oriented(verdicts[0], pair)?),
            );
            Some(Opinion {
                axiom: axiom.name.clone(),
                prefers: if verdicts[0] == Verdict::First { 'A' } else { 'B' },
                reason,
                meaning: axiom.meaning.clone(),
            })
        };
        let mut opinions: Vec<_> = self.measured.judge(&[pair]).into_iter().enumerate().filter_map(opinion).collect();
        opinions.sort_by_key(|opinion| opinion.prefers);
        opinions
    }

    fn standings(&self, slot: u32, slots: &[u32]) -> Vec<Standing> {
        let verdicts = self.measured.judge(&slots.iter().map(|&other| [slot, other]).collect::<Vec<_>>());
        let standing = |(axiom, verdicts): (&std::sync::Arc<crate::axiom::Axiom>, Vec<Verdict>)| {
            let [wins, losses] = [Verdict::First, Verdict::Second]
                .map(|wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count());
            (wins + losses > 0).then(|| Standing {
                axiom: axiom.name.clone(),
                wins,
                losses,
                meaning: axiom.meaning.clone(),
            })
        };
        let mut standings: Vec<_> = self.measured.compiled.axioms.iter().zip(verdicts).filter_map(standing).collect();
        standings.sort_by_key(|standing| standing.losses as isize - standing.wins as isize);
        standings
    }
}

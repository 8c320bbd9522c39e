//! ABNIRML's probes (MacAvaney et al. 2022): pairs that show a ranker's tendency and have no right answer.

use std::cmp::Ordering;
use std::path::Path;

use super::manipulations::{MANIPULATIONS, Material};
use super::unrelated::UnrelatedText;
use super::{Expect, Instance, Instances, Made, Maker, Text, Writer, capped};
use crate::axiom::QueryMatch;
use crate::collection::Collection;
use crate::collection::scoring::{Formula, Scorer};
use crate::data::{DocId, Entry, Qrels, QueryId};
use crate::error::{Error, Result};
use crate::io::text_pairs;
use crate::pairs::{self, PreparedAxioms};
use crate::ranker::QueryStatistics;
use crate::stats::Seed;

/// δ comes from the top 10 of this many candidates a query, for at most this many imported queries.
pub const CANDIDATES: usize = 100;
const IMPORTED_QUERIES: usize = 50;

/// How two documents compare in a property; `None` if they cannot be compared.
type Property = (&'static str, fn(&QueryMatch, &QueryMatch) -> Option<Ordering>);

const PROPERTIES: &[Property] = &[
    ("relevance", |a, b| a.grade.partial_cmp(&b.grade)),
    ("length", |a, b| Some(a.length().cmp(&b.length()))),
    ("tf", |a, b| {
        let mut orders = a.counts.iter().zip(&b.counts).map(|(a, b)| a.cmp(b)).filter(|order| order.is_ne());
        orders.next().map_or(Some(Ordering::Equal), |first| orders.all(|order| order == first).then_some(first))
    }),
    ("sum-tf", |a, b| Some(a.hits.len().cmp(&b.hits.len()))),
    ("overlap", |a, b| {
        (!a.hits.is_empty() && !b.hits.is_empty())
            .then(|| (a.hits.len() * b.words.len()).cmp(&(b.hits.len() * a.words.len())))
    }),
];

pub struct Abnirml {
    /// The most samples of one probe for one query.
    pub cap: usize,
    /// With this grade and above as relevant, manipulations are reported apart for the two kinds.
    pub split_at: Option<f64>,
    /// The probes wanted; all if there are none.
    names: Vec<String>,
    unrelated_text: UnrelatedText,
}

fn matched_probes() -> impl Iterator<Item = (String, &'static Property, &'static Property)> {
    let pairs = PROPERTIES.iter().flat_map(|variable| PROPERTIES.iter().map(move |control| (variable, control)));
    pairs
        .filter(|(variable, control)| variable.0 != control.0)
        .map(|(variable, control)| (format!("{}-at-equal-{}", variable.0, control.0), variable, control))
}

impl Abnirml {
    pub fn new(names: &[String], collection: &Collection) -> Result<Self> {
        let valid: Vec<_> = matched_probes()
            .map(|(name, ..)| name)
            .chain(MANIPULATIONS.iter().map(|(name, _)| (*name).to_owned()))
            .collect();
        if let Some(name) = names.iter().find(|name| !valid.contains(name)) {
            return Err(Error::unknown("probe", name, valid.iter().map(String::as_str)));
        }
        Ok(Self { cap: 100, split_at: None, names: names.to_vec(), unrelated_text: UnrelatedText::of(collection)? })
    }

    fn wants(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|wanted| wanted == name)
    }
}

impl Maker for Abnirml {
    /// Samples come from the query's judged documents or, without judgments, from its candidates.
    fn instances<'a>(
        &'a self,
        prepared: &'a PreparedAxioms,
        query: &QueryId,
        entries: &[Entry],
    ) -> Result<Instances<'a>> {
        let study = prepared.study;
        let judged = |qrels: &Qrels| {
            qrels
                .queries
                .get(query)
                .into_iter()
                .flatten()
                .map(|(doc, _)| Entry { doc: doc.clone(), score: 0.0, tier: 0 })
                .collect()
        };
        let subjects: Vec<_> = study.qrels.map_or_else(|| entries.to_vec(), judged);
        let (loaded, ranked_lists) = prepared.load(query, &[&subjects, entries])?;
        let [subjects, candidates] = [0, 1].map(|at| {
            ranked_lists[at].slots.iter().flatten().map(|&slot| &loaded.documents[slot as usize]).collect::<Vec<_>>()
        });
        let (seed, mut instances) = (Seed(study.seed).named(query), Vec::new());
        for (name, (_, variable), (_, control)) in matched_probes().filter(|(name, ..)| self.wants(name)) {
            let ordered = pairs::all_pairs(subjects.len())
                .flat_map(|[a, b]| [[a, b], [b, a]])
                .map(|pair| pair.map(|at| at as usize));
            let matched = ordered.filter(|&[a, b]| {
                control(subjects[a], subjects[b]) == Some(Ordering::Equal)
                    && variable(subjects[a], subjects[b]) == Some(Ordering::Greater)
            });
            let sample = |pair: [usize; 2]| {
                Instance::new(&name, Expect::Tendency, "matched", pair.map(|at| Text::of(subjects[at])))
            };
            instances.extend(capped(matched, self.cap, seed.named(&name)).into_iter().map(sample));
        }
        let unrelated = self.unrelated_text.sentences(&loaded.query);
        for (name, manipulate) in MANIPULATIONS.iter().filter(|(name, _)| self.wants(name)) {
            for document in
                capped(0..subjects.len(), self.cap, seed.named("documents")).into_iter().map(|at| subjects[at])
            {
                let stored = &document.passage.document;
                let material = Material {
                    text: &stored.text,
                    query: &loaded.query.text,
                    analyser: &study.collection.summary().analyser,
                    unrelated: &unrelated,
                };
                let changed = |edited: &String| edited.split_whitespace().ne(stored.text.split_whitespace());
                let Some(edited) = manipulate(&material, &mut seed.named(&stored.id).named(name).rng()).filter(changed)
                else {
                    continue;
                };
                let kind = self
                    .split_at
                    .map_or("", |level| if document.grade >= level { "-relevant" } else { "-not-relevant" });
                instances.push(Instance::new(
                    &format!("{name}{kind}"),
                    Expect::Tendency,
                    "manipulated",
                    [Text::edited(document, edited), Text::of(document)],
                ));
            }
        }
        if let Some(first) = instances.first_mut() {
            first.candidates = candidates.iter().map(|document| document.passage.document.text.clone()).collect();
        }
        Ok(Box::new(instances.into_iter()))
    }
}

/// Turns the user's table of text pairs into a probe. A collection, if there is one, supplies
/// statistics and the candidates for δ.
pub fn import(
    path: &Path,
    name: &str,
    expect: Expect,
    collection: Option<&Collection>,
    mut writer: Writer,
) -> Result<Made> {
    let mut queries = foldhash::HashSet::default();
    for pair in text_pairs::read(path)? {
        let texts = [pair.first, pair.second].map(|text| Text { text, ..Text::default() });
        let mut instance = Instance::new(pair.probe.as_deref().unwrap_or(name), expect, "imported", texts);
        if let Some(collection) = collection {
            instance.statistics = QueryStatistics::of(collection, &pair.query)?;
            if queries.len() < IMPORTED_QUERIES && queries.insert(pair.query.clone()) {
                instance.candidates = candidates(collection, &pair.query)?;
            }
        }
        writer.write(Instance { query: pair.query, ..instance })?;
    }
    writer.finish()
}

fn candidates(collection: &Collection, query: &str) -> Result<Vec<String>> {
    let Some(index) = collection.source().index() else { return Ok(Vec::new()) };
    collection.with_lexicon(|lexicon| {
        let found = index.search(&Scorer::new(Formula::BM25, query, index, lexicon)?, CANDIDATES)?;
        let ids: Vec<&DocId> = found.iter().map(|(doc, _)| doc).collect();
        Ok(collection
            .source()
            .passages(&ids, query, lexicon)?
            .into_iter()
            .flatten()
            .map(|passage| passage.document.text)
            .collect())
    })
}

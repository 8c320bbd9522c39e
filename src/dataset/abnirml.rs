//! ABNIRML's probes (MacAvaney et al. 2022): pairs that show a ranker's tendency and have no right answer.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use super::instance::MANIPULATED;
use super::manipulations::{MANIPULATIONS, Material};
use super::sink::InstanceSink;
use super::unrelated::UnrelatedText;
use super::{DatasetReport, Expect, Instance, Instances, Text, capped, generate, source_run};
use crate::axiom::QueryMatch;
use crate::data::{Entry, QueryId, Run};
use crate::error::{Error, Result};
use crate::pairs::{self, CandidateLoader, Study};
use crate::stats::Seed;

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

/// Which of ABNIRML's probes to make.
#[derive(Debug, Clone)]
pub struct AbnirmlOptions {
    /// The run whose documents to use; by default, BM25's.
    pub run: Option<Run>,
    /// Documents per query.
    pub depth: usize,
    /// The probes, by name; by default, all.
    pub probes: Vec<String>,
    /// The most pairs of one probe for one query; 0 for no limit.
    pub cap: usize,
    /// With a grade from which documents are relevant, their manipulations are reported apart from the others'.
    pub by_relevance: Option<f64>,
}

impl AbnirmlOptions {
    /// The depths that are accepted.
    pub const DEPTHS: RangeInclusive<usize> = super::DEPTHS;
}

impl Default for AbnirmlOptions {
    fn default() -> Self {
        Self { run: None, depth: 100, probes: Vec::new(), cap: 100, by_relevance: None }
    }
}

struct Prober<'a> {
    loader: CandidateLoader<'a>,
    options: &'a AbnirmlOptions,
    unrelated_text: UnrelatedText,
}

fn matched_probes() -> impl Iterator<Item = (String, &'static Property, &'static Property)> {
    let pairs = PROPERTIES.iter().flat_map(|variable| PROPERTIES.iter().map(move |control| (variable, control)));
    pairs
        .filter(|(variable, control)| variable.0 != control.0)
        .map(|(variable, control)| (format!("{}-at-equal-{}", variable.0, control.0), variable, control))
}

pub fn abnirml(study: &Study, options: &AbnirmlOptions, sink: &mut dyn InstanceSink) -> Result<DatasetReport> {
    let valid: Vec<_> = matched_probes()
        .map(|(name, ..)| name)
        .chain(MANIPULATIONS.iter().map(|(name, _)| (*name).to_owned()))
        .collect();
    if let Some(name) = options.probes.iter().find(|name| !valid.contains(name)) {
        return Err(Error::unknown("probe", name, valid.iter().map(String::as_str)));
    }
    if options.by_relevance.is_some() && study.qrels.is_none() {
        return Err(Error::usage("--by-relevance needs judgments").advise("Pass --qrels."));
    }
    let run = source_run(study, options.run.as_ref(), options.depth)?;
    let prober = Prober {
        loader: CandidateLoader::of_texts(study),
        options,
        unrelated_text: UnrelatedText::of(&study.collection)?,
    };
    generate(study, &run, options.depth, sink, |query, entries| prober.instances(query, entries))
}

impl Prober<'_> {
    fn wants(&self, name: &str) -> bool {
        self.options.probes.is_empty() || self.options.probes.iter().any(|wanted| wanted == name)
    }

    /// Samples come from the query's judged documents or, without judgments, from its candidates.
    fn instances(&self, query: &QueryId, entries: &[Entry]) -> Result<Instances<'static>> {
        let (study, ranked): (_, Vec<_>) = (self.loader.study, pairs::docs(entries).collect());
        let subjects = match &study.qrels {
            Some(qrels) => qrels.queries.get(query).into_iter().flat_map(|grades| grades.keys()).collect(),
            None => ranked.clone(),
        };
        let loaded = self.loader.load(query, subjects.iter().chain(&ranked).copied())?;
        let [subjects, candidates] = [subjects, ranked].map(|docs| {
            docs.into_iter()
                .filter_map(|doc| loaded.slot(doc))
                .map(|slot| &loaded.documents[slot as usize])
                .collect::<Vec<_>>()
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
            instances.extend(capped(matched, self.options.cap, seed.named(&name)).into_iter().map(sample));
        }
        let unrelated = self.unrelated_text.sentences(&loaded.query);
        for (name, manipulate) in MANIPULATIONS.iter().filter(|(name, _)| self.wants(name)) {
            for document in
                capped(0..subjects.len(), self.options.cap, seed.named("documents")).into_iter().map(|at| subjects[at])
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
                    .options
                    .by_relevance
                    .map_or("", |level| if document.grade >= level { "-relevant" } else { "-not-relevant" });
                instances.push(Instance::new(
                    &format!("{name}{kind}"),
                    Expect::Tendency,
                    MANIPULATED,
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

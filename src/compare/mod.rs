//! What changed between two runs: which queries, which documents, and towards which signals.

pub mod alignment;
pub mod difference;
pub mod features;
pub mod fields;
pub mod groups;
pub mod identity;
pub mod matching;
pub mod pages;
pub mod result;
pub mod signals;
pub mod traits;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use foldhash::HashMap;

use crate::axiom::Measured;
use crate::collection::Collection;
use crate::data::{DocId, Features, QueryId, Run};
use crate::error::{Error, Result, check_range};
use crate::pairs::{self, Coverage, PreparedAxioms, Provenance, RankedCandidates, SCHEMA, Skipped, Study};
use crate::ranker::RankerSpec;
use crate::stats::{Ratio, Seed, mean};
use alignment::{Alignment, Release};
use difference::{Difference, Outcome};
use fields::Fields;
use pages::QueryChange;
use result::{Changes, Moved, RunComparison};
use signals::Signal;
use traits::{Movement, Shared};

/// The results on a first page.
pub const FIRST_PAGE: usize = 10;
/// How many changed queries a report shows, and how many vanished ones.
const SHOWN: usize = 5;
/// From this overlap up, a query counts as unchanged.
pub const UNCHANGED: f64 = 0.999;

/// How two runs are compared.
#[derive(Debug, Clone)]
pub struct CompareOptions {
    /// Documents per query.
    pub depth: usize,
    /// Production's documents, where the study has the candidate's. Results with the same text are then
    /// the same result, whatever their ids.
    pub baseline_collection: Option<Collection>,
    /// The field that names the document that a chunk comes from. Chunks are then compared by it.
    pub parent_field: Option<String>,
    /// The fields of the topics that group them; by default, any that has a few values.
    pub group_by: Vec<String>,
    /// Production's features, where the study has the candidate's.
    pub baseline_features: Option<Features>,
    /// The `trees:` model that made the candidate's run, to weigh the features by.
    pub model: Option<RankerSpec>,
    /// Production's, if it is another.
    pub baseline_model: Option<RankerSpec>,
}

impl CompareOptions {
    /// The depths that are accepted.
    pub const DEPTHS: RangeInclusive<usize> = 2..=1000;
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self {
            depth: 100,
            baseline_collection: None,
            parent_field: None,
            group_by: Vec::new(),
            baseline_features: None,
            model: None,
            baseline_model: None,
        }
    }
}

/// A comparison, with all that it rests on.
pub struct Compared {
    pub changes: Changes,
    /// For each query that either run answers.
    pub differences: Vec<Difference>,
    pub fields: Fields,
    /// Untested, in the order of each query's leans.
    pub signals: Vec<Signal>,
    /// What the documents that left, and those that arrived, have in common, tested over documents alone.
    pub traits_of_left: Vec<Shared>,
    pub traits_of_arrived: Vec<Shared>,
    pub baseline_skipped: Skipped,
    pub skipped: Skipped,
}

/// Compares two runs. The summary is left empty.
pub fn compare(study: &Study, baseline: &Run, candidate: &Run, options: &CompareOptions) -> Result<RunComparison> {
    let study = &study.clone().not_reading(baseline).not_reading(candidate);
    let alignment = align(study, baseline, candidate, options)?;
    let prepared = PreparedAxioms::explaining(&alignment.study, &[baseline, candidate])?;
    let (compared, _) = Compared::new(&alignment, &prepared, options, |_, _| ())?;
    Ok(RunComparison {
        schema: SCHEMA,
        summary: Vec::new(),
        baseline: baseline.name.clone(),
        candidate: candidate.name.clone(),
        queries: compared.shared_queries(),
        changes: compared.changes,
        skipped: compared.skipped,
        baseline_skipped: compared.baseline_skipped,
        definitions: prepared.compiled.descriptions(),
        unavailable: prepared.unavailable,
        provenance: provenance(study, &[baseline, candidate], options),
    })
}

/// Checks the inputs, and matches the runs' results.
pub fn align<'a>(
    study: &Study,
    baseline: &'a Run,
    candidate: &'a Run,
    options: &CompareOptions,
) -> Result<Alignment<'a>> {
    check_range("depth", options.depth, CompareOptions::DEPTHS)?;
    pairs::classes::check_names(&study.topics, &options.group_by)?;
    features::check_rows(study, options)?;
    pairs::check_topics(study, candidate)?;
    if pairs::check_topics(study, baseline)?.is_empty() {
        return Err(Error::input("the baseline has no results").advise("Check how its log was made."));
    }
    if let Some((old, new)) = baseline.log.as_ref().zip(candidate.log.as_ref()) {
        let shared = old.topics.iter().filter(|(query, _)| new.topics.get(query).is_some()).count();
        if 2 * shared < old.topics.iter().len().min(new.topics.iter().len()) {
            let cause = format!(
                "the logs ask different queries: only {shared} of the baseline's {} are in both",
                old.topics.iter().len()
            );
            return Err(Error::mismatch(cause)
                .advise("Ask both releases the same queries. If each search has its own qid, leave that out."));
        }
    }
    Alignment::new(study, baseline, candidate, options)
}

pub fn provenance(study: &Study, runs: &[&Run], options: &CompareOptions) -> Provenance {
    let mut provenance = Provenance::new(study, runs);
    if let Some(collection) = &options.baseline_collection {
        provenance.add("baseline documents", &collection.summary().fingerprint);
    }
    options.baseline_features.iter().for_each(|features| provenance.add("baseline features", &features.fingerprint()));
    provenance
}

impl Compared {
    /// Also returns what `inspect` makes of each query, while its texts are loaded.
    pub fn new<T: Send>(
        alignment: &Alignment,
        prepared: &PreparedAxioms,
        options: &CompareOptions,
        inspect: impl Fn(&Difference, &Measured) -> T + Sync,
    ) -> Result<(Self, Vec<T>)> {
        let (study, releases) = (&alignment.study, [&alignment.baseline, &alignment.candidate]);
        let fields = Fields::of(&alignment.documents, study.collection.summary(), options.parent_field.as_deref());
        let queries: BTreeSet<_> = releases.iter().flat_map(|release| release.served.rankings.keys()).collect();
        let queries: Vec<_> = queries
            .into_iter()
            .filter(|&query| study.topics.get(query).is_some() && !alignment.ignored.contains(query))
            .collect();
        study.progress.stage("Comparing pairs", Some(queries.len() as u64));
        let each = study.each_query(&queries, |query| {
            let mut difference = Difference::new(alignment, query, options.depth);
            let candidates = prepared.loader.load(query, difference.results.iter().map(|result| &result.doc))?;
            let measured = prepared.compiled.measure(&candidates)?;
            matching::describe(&mut difference, &candidates, &fields.texts, &study.collection);
            signals::count(&mut difference, &measured, &fields, &alignment.documents);
            let coverage = |release: &Release, depth| {
                Coverage::of(
                    study,
                    query,
                    &candidates,
                    &RankedCandidates::new(&candidates, release.run.top(query, depth)),
                )
            };
            let coverages = (coverage(releases[0], difference.before), coverage(releases[1], difference.after));
            Ok((inspect(&difference, &measured), (difference, coverages)))
        })?;
        let (inspected, (differences, (before, after))): (Vec<_>, (Vec<_>, (Vec<_>, Vec<_>))) =
            each.into_iter().unzip();

        let before = Coverage::sum(before);
        before.check_documents(study, alignment.baseline.served).map_err(|error| match options.baseline_collection {
            None => error.advise("Give the documents that the run was made from, or name their id field with --id-field. If the ids changed with the release, give production's documents with --baseline-docs."),
            Some(_) => error,
        })?;
        let baseline_skipped = before.check(study, alignment.baseline.served)?;
        // A candidate that ignores its queries is broken, not mismatched.
        let skipped =
            Coverage::sum(after).check(&Study { trust_topics: true, ..study.clone() }, alignment.candidate.served)?;

        let signals = signals::listed(&prepared.compiled, &fields);
        let mut compared = Self {
            changes: Changes::default(),
            differences,
            fields,
            signals,
            traits_of_left: Vec::new(),
            traits_of_arrived: Vec::new(),
            baseline_skipped,
            skipped,
        };
        compared.summarise(alignment, options)?;
        Ok((compared, inspected))
    }

    /// How many queries both runs answer.
    pub fn shared_queries(&self) -> usize {
        self.differences.iter().filter(|difference| difference.overlap.is_some()).count()
    }

    fn summarise(&mut self, alignment: &Alignment, options: &CompareOptions) -> Result<()> {
        let (study, differences) = (&alignment.study, &self.differences[..]);
        let (left, arrived) = (Movement::left(differences), Movement::arrived(differences));
        let positions = if left.moved() + arrived.moved() > 0 { positions(alignment)? } else { HashMap::default() };
        let traits = |movement: &Movement| movement.traits(&self.fields, &alignment.documents, &positions);
        let (of_left, of_arrived) = rayon::join(|| traits(&left), || traits(&arrived));
        let moved = |shared, moved: fn(&Outcome) -> bool, length: fn(&Difference) -> usize| {
            let results = differences.iter().flat_map(|each| &each.results).filter(|result| moved(result)).count();
            let share = Ratio::new(results as f64, differences.iter().map(length).sum::<usize>() as f64).value();
            Moved { results, share, shared }
        };

        let answers = |release: &Release, query: &QueryId| !release.served.top(query, 1).is_empty();
        let vanished: Vec<_> =
            differences.iter().filter(|each| each.before > 0 && !answers(&alignment.candidate, &each.query)).collect();
        let mut changed: Vec<_> = differences.iter().filter_map(|each| Some((each.overlap?, each))).collect();
        changed.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.likeness.total_cmp(&b.1.likeness)));
        let repeats_more = |query| alignment.candidate.repeats(query).part > alignment.baseline.repeats(query).part;
        let changed = changed.into_iter().filter(|(_, each)| each.likeness < UNCHANGED || repeats_more(&each.query));
        self.changes = Changes {
            overlap: mean(differences.iter().filter_map(|each| each.overlap)),
            flipped: differences
                .iter()
                .map(|each| Ratio::new(each.flips as f64, each.pairs as f64))
                .sum::<Ratio>()
                .value(),
            changed: differences.iter().filter(|each| each.changed()).count(),
            vanished: vanished.len(),
            appeared: differences
                .iter()
                .filter(|each| each.after > 0 && !answers(&alignment.baseline, &each.query))
                .count(),
            signals: signals::tested(&self.signals, differences, Seed(study.seed)),
            left: moved(left.across_queries(&of_left), |result| result.left, |each| each.before),
            arrived: moved(arrived.across_queries(&of_arrived), |result| result.arrived, |each| each.after),
            duplicates: [alignment.baseline.repeat_rate(), alignment.candidate.repeat_rate()],
            features: features::changes(study, alignment.features.as_ref(), options)?,
            churn: alignment.churn.clone(),
            groups: groups::tested(differences, &study.topics, &options.group_by),
            changed_queries: changed.take(SHOWN).map(|(_, each)| QueryChange::new(each, alignment)).collect(),
            vanished_queries: vanished.iter().take(SHOWN).map(|each| QueryChange::new(each, alignment)).collect(),
            from_hits: study.collection.is_of_hits(),
        };
        (self.traits_of_left, self.traits_of_arrived) = (of_left, of_arrived);
        Ok(())
    }
}

/// Where each ranked document stands among them in a local collection's order, from 0 to 1.
fn positions(alignment: &Alignment) -> Result<HashMap<DocId, f64>> {
    let collection = &alignment.study.collection;
    let Some(postings) = collection.postings().filter(|_| !collection.is_of_hits() && !alignment.by_parent) else {
        return Ok(HashMap::default());
    };
    let origin = |doc| postings.origin(doc).map(|origin| Some((origin?, doc))).transpose();
    let mut origins: Vec<_> = alignment.documents.keys().filter_map(origin).collect::<Result<_>>()?;
    origins.sort_unstable();
    Ok(origins.iter().enumerate().map(|(at, (_, doc))| ((*doc).clone(), at as f64 / origins.len() as f64)).collect())
}

//! Scores rankers on a dataset: how often each meets an axiom, and which way each probe tips it.

mod axioms;
mod examples;
mod inside;
mod scores;
mod tendencies;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::Serialize;

use super::dataset::{Dataset, Instance};
use crate::axiom::{Catalog, Description, Form};
use crate::collection::Collection;
use crate::data::{Features, Fingerprint, Run, same_name};
use crate::dataset::empty_dataset;
use crate::error::{Error, Result, check_range};
use crate::metrics::Floor;
use crate::pairs::agreement::FEW_PAIRS;
use crate::pairs::{Provenance, SCHEMA};
use crate::progress::Progress;
use crate::ranker::{Kind, RankerSpec, Statistics};
use crate::stats::Seed;
use scores::Scores;

pub use axioms::AxiomScore;
pub use examples::ScoredInstance;
pub use inside::{Ablation, HeadEffect, Heads, Inside, Interior, LayerScore, Layers};
pub use tendencies::Tendency;

/// What `exir probe` reports. `axioms` and `probes` have an entry for each ranker.
#[derive(Debug, Clone, Serialize)]
pub struct Probing {
    /// The version of the JSON's layout.
    pub schema: u32,
    /// False if a floor is breached.
    pub passed: bool,
    /// The answer, in a few sentences.
    pub summary: Vec<String>,
    /// Their names, in order.
    pub rankers: Vec<String>,
    /// For each ranker whose scores did not repeat, the difference up to which two usual scores tie.
    pub tie_bands: BTreeMap<String, f64>,
    /// The rankers whose score for a text depends on the others in the request.
    pub listwise: Vec<String>,
    /// How many the dataset has.
    pub instances: usize,
    /// Whether any instance is of the strict form.
    pub strict: bool,
    /// The scores on axioms.
    pub axioms: Vec<AxiomScore>,
    /// The scores on probes, which have no right answer.
    pub probes: Vec<Tendency>,
    /// What was found inside the model, in place of those scores.
    #[serde(flatten)]
    pub inside: Option<Interior>,
    /// Each floor, and whether it is met.
    pub floors: Vec<Floor>,
    /// A hash of the instances, so that rankers are compared like for like.
    pub fingerprint: String,
    /// Of the built-in axioms among them, by the name in the dataset.
    pub definitions: BTreeMap<String, Description>,
    /// How the dataset was made.
    pub dataset: Option<Provenance>,
    /// The command that reproduces the result, if one was given.
    pub command: Option<String>,
}

/// What to probe, and what to hold it to.
#[derive(Clone, Default)]
pub struct ProbeOptions {
    /// The rankers. Names that clash get a number.
    pub rankers: Vec<RankerSpec>,
    /// Runs over the files of [`export_files`](crate::export_files), in place of rankers.
    pub runs: Vec<Run>,
    /// The statistics for BM25 and query likelihood, if the dataset holds none.
    pub collection: Option<Collection>,
    /// The score difference up to which a probe's pair is neutral; by default each ranker's median gap.
    pub delta: Option<f64>,
    /// The lowest acceptable score of an axiom.
    pub floors: BTreeMap<String, f64>,
    /// Look into this part of the one ranker, which must be an `hf:` model.
    pub inside: Option<Inside>,
    /// The most instances of each axiom to look inside with; by default 200.
    pub instances: Option<usize>,
    /// Properties of your own for [`Inside::Layers`], by the ids of the dataset's queries and documents.
    pub features: Option<Features>,
    /// The seed of the intervals, and of what is drawn to look inside.
    pub seed: u64,
    /// What the result records as the command that reproduces it.
    pub command: Option<String>,
}

impl ProbeOptions {
    /// The numbers of instances that are accepted.
    pub const INSTANCES: RangeInclusive<usize> = 20..=10_000;

    /// Whether these rankers need `collection` to score this dataset.
    pub fn needs_collection(&self, dataset: &Dataset) -> bool {
        let is_lexical = |ranker: &RankerSpec| matches!(ranker.kind, Kind::Lexical(_));
        self.inside.is_none() && self.rankers.iter().any(is_lexical) && !dataset.has_statistics()
    }
}

/// The instances of each axiom or probe, in order of name.
fn groups(dataset: &Dataset) -> BTreeMap<&str, Vec<&Instance>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for instance in &dataset.instances {
        groups.entry(&instance.axiom[..]).or_default().push(instance);
    }
    groups
}

fn fingerprint<'a>(instances: impl IntoIterator<Item = &'a Instance>) -> String {
    let mut fingerprint = Fingerprint::default();
    for instance in instances {
        fingerprint
            .add(&[&instance.query[..]].into_iter().chain(instance.texts()).map(str::as_bytes).collect::<Vec<_>>());
    }
    fingerprint.to_string()
}

/// Fails on what would otherwise show only after the scoring: a floor for nothing, or no way to δ.
fn validate(dataset: &Dataset, options: &ProbeOptions) -> Result<()> {
    if options.rankers.is_empty() && options.runs.is_empty() {
        return Err(Error::usage("there is no ranker to probe").advise("Name one, as in --ranker=bm25."));
    }
    if dataset.instances.is_empty() {
        return Err(empty_dataset());
    }
    check_range("delta", options.delta.unwrap_or_default(), 0.0..=1e12)?;
    for &floor in options.floors.values() {
        check_range("floor", floor, 0.0..=1.0)?;
    }
    let groups = groups(dataset);
    if let Some(name) = options
        .floors
        .keys()
        .find(|name| !groups.iter().any(|(axiom, instances)| same_name(axiom, name) && !instances[0].expect.is_probe()))
    {
        return Err(Error::unknown(
            "axiom for a floor",
            name,
            groups.iter().filter(|(_, instances)| !instances[0].expect.is_probe()).map(|(name, _)| *name),
        ));
    }
    let instances = || dataset.instances.iter();
    if options.delta.is_none()
        && options.inside.is_none()
        && instances().any(|instance| instance.expect.is_probe())
        && instances().all(|instance| instance.candidates.len() < 2)
    {
        return Err(Error::usage("the dataset has no candidates to work out a ranker's δ from")
            .advise("Pass --delta, or make the dataset in a folder that holds a collection."));
    }
    Ok(())
}

/// Scores every ranker on the dataset. The summary is left empty.
pub fn probe(dataset: &Dataset, options: &ProbeOptions, progress: &dyn Progress) -> Result<Probing> {
    validate(dataset, options)?;
    if let Some(part) = options.inside {
        let inside = Some(inside::look(part, dataset, options, progress)?);
        return Ok(Probing { inside, rankers: vec![options.rankers[0].name.clone()], ..tally(dataset, &[], options)? });
    }
    let collection = options.collection.as_ref().filter(|_| options.needs_collection(dataset));
    let (mut scores, mut started) = (Vec::new(), Vec::new());
    for (number, ranker) in (1..).zip(&options.rankers) {
        let mut ranker = ranker.clone();
        if options.rankers.iter().filter(|other| other.name == ranker.name).count() > 1 {
            ranker.name = format!("{} ({number})", ranker.name);
        }
        let mut scoring = ranker
            .open(collection.map_or(Statistics::Stored(&dataset.statistics), Statistics::Collection), progress)?;
        scores.push(Scores::ask(dataset, &mut scoring)?);
        started.push(scoring);
    }
    for run in &options.runs {
        let mut of_run = Scores::of_run(dataset, run)?;
        if scores.iter().any(|other| other.ranker == of_run.ranker) {
            of_run.ranker = format!("{} (run)", run.name);
        }
        scores.push(of_run);
    }
    let probing = tally(dataset, &scores, options)?;
    for scoring in started {
        scoring.finish()?;
    }
    Ok(probing)
}

fn tally(dataset: &Dataset, rankers: &[Scores], options: &ProbeOptions) -> Result<Probing> {
    let (groups, seed) = (groups(dataset), Seed(options.seed));
    let (mut axioms, mut probes, mut floors) = (Vec::new(), Vec::new(), Vec::new());
    for scores in rankers {
        let delta = options.delta.or_else(|| tendencies::delta(dataset, scores));
        for (name, instances) in &groups {
            match (instances[0].expect.is_probe(), delta) {
                (false, _) => axioms.push(AxiomScore::new(name, instances, scores, seed)),
                (true, Some(delta)) if scores.has_gaps => {
                    probes.push(Tendency::new(name, instances, scores, delta, seed))
                }
                (true, _) => {
                    return Err(Error::mismatch(format!(
                        "the probes need {}'s scores, those of the candidates included",
                        scores.ranker
                    ))
                    .advise("Score all of candidates.trec, and write scores, not only ranks."));
                }
            }
        }
    }
    tendencies::decide(&mut probes);
    AxiomScore::decide(&mut axioms);
    let mut unmeasured = None;
    for (axiom, &floor) in axioms
        .iter()
        .filter_map(|axiom| Some((axiom, options.floors.iter().find(|(name, _)| same_name(name, &axiom.name))?.1)))
    {
        let name = if rankers.len() > 1 { format!("{} of {}", axiom.name, axiom.ranker) } else { axiom.name.clone() };
        match axiom.reliable_score() {
            Some(score) => floors.push(Floor::new(&name, floor, score)),
            None => {
                unmeasured = Some(format!(
                    "the floor for {name} cannot be checked: {} instances count and {FEW_PAIRS} are needed",
                    axiom.counted()
                ))
            }
        }
    }
    let passed = floors.iter().all(|floor| floor.passed);
    if let Some(cause) = unmeasured.filter(|_| passed) {
        return Err(Error::too_little(cause).advise("Make a larger dataset, or remove the floor."));
    }
    let catalog = Catalog::built_in()?;
    let described = |name: &&str| {
        let own = ["-triple", "-insert", "-delete"].into_iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
        Some(((*name).to_owned(), Description::of(catalog.axioms().iter().find(|axiom| axiom.name == own)?)))
    };
    Ok(Probing {
        definitions: groups.keys().filter_map(described).collect(),
        schema: SCHEMA,
        passed,
        summary: Vec::new(),
        rankers: rankers.iter().map(|scores| scores.ranker.clone()).collect(),
        tie_bands: rankers
            .iter()
            .filter_map(|scores| Some((scores.ranker.clone(), scores.repeatability.usual_band()?)))
            .collect(),
        listwise: rankers
            .iter()
            .filter(|scores| scores.repeatability.listwise)
            .map(|scores| scores.ranker.clone())
            .collect(),
        instances: dataset.instances.len(),
        strict: dataset.instances.iter().any(|instance| instance.form == Some(Form::Strict)),
        axioms,
        probes,
        inside: None,
        floors,
        fingerprint: fingerprint(&dataset.instances),
        dataset: dataset.instances.iter().find_map(|instance| instance.made.clone()),
        command: options.command.clone(),
    })
}

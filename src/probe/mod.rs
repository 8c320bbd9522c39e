//! Scores rankers on a dataset: how often each meets an axiom, and which way each probe tips it.

mod axioms;
mod scores;
mod tendencies;

use std::collections::BTreeMap;

use serde::Serialize;

use super::dataset::{Dataset, Instance};
use crate::axiom::{Catalog, Description, Form};
use crate::data::{Fingerprint, same_name};
use crate::error::{Error, Result};
use crate::metrics::Floor;
use crate::pairs::agreement::FEW_PAIRS;
use crate::pairs::{Provenance, SCHEMA};
use crate::report::wording::{counted, listed, percent};
use crate::stats::Seed;

pub use axioms::AxiomScore;
pub use scores::Scores;
pub use tendencies::Tendency;

/// What `exir probe` reports. `axioms` and `probes` have an entry for each ranker.
#[derive(Debug, Clone, Serialize)]
pub struct Probing {
    pub schema: u32,
    /// False if a floor is breached.
    pub passed: bool,
    pub summary: Vec<String>,
    pub rankers: Vec<String>,
    /// For each ranker whose scores did not repeat, the difference up to which two usual scores tie.
    pub tie_bands: BTreeMap<String, f64>,
    /// The rankers whose score for a text depends on the others in the request.
    pub listwise: Vec<String>,
    pub instances: usize,
    /// Whether any instance is of the strict form.
    pub strict: bool,
    pub axioms: Vec<AxiomScore>,
    pub probes: Vec<Tendency>,
    pub floors: Vec<Floor>,
    /// A hash of the instances, so that rankers are compared like for like.
    pub fingerprint: String,
    /// Of the built-in axioms among them, by the name in the dataset.
    pub definitions: BTreeMap<String, Description>,
    /// How the dataset was made.
    pub dataset: Option<Provenance>,
    pub command: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct ProbeOptions {
    /// The score difference below which a probe's sample is neutral, if not the ranker's own.
    pub delta: Option<f64>,
    pub floors: BTreeMap<String, f64>,
    pub seed: u64,
}

/// The instances of each axiom or probe, in order of name.
fn groups(dataset: &Dataset) -> BTreeMap<&str, Vec<&Instance>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    dataset.instances.iter().for_each(|instance| groups.entry(&instance.axiom[..]).or_default().push(instance));
    groups
}

fn fingerprint<'a>(instances: impl IntoIterator<Item = &'a Instance>) -> String {
    let mut fingerprint = Fingerprint::default();
    instances.into_iter().for_each(|instance| {
        fingerprint
            .add(&[&instance.query[..]].into_iter().chain(instance.texts()).map(str::as_bytes).collect::<Vec<_>>())
    });
    fingerprint.to_string()
}

/// Fails on what would otherwise show only after the scoring: a floor for nothing, or no way to δ.
pub fn validate(dataset: &Dataset, options: &ProbeOptions) -> Result<()> {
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
        && instances().any(|instance| instance.expect.is_probe())
        && instances().all(|instance| instance.candidates.len() < 2)
    {
        return Err(Error::new("the dataset has no candidates to work out a ranker's δ from")
            .advise("Pass --delta, or make the dataset in a folder that holds a collection."));
    }
    Ok(())
}

pub fn probe(dataset: &Dataset, rankers: &[Scores], options: &ProbeOptions) -> Result<Probing> {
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
                    return Err(Error::new(format!(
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
        return Err(Error::new(cause).advise("Make a larger dataset, or remove the floor."));
    }
    let mut summary: Vec<_> =
        floors.iter().filter(|floor| !floor.passed).map(|floor| format!("FAILED: {}", floor.breach())).collect();
    summary.extend((passed && !floors.is_empty()).then(|| "PASSED: every floor is met.".to_owned()));
    summary.extend(rankers.iter().flat_map(|scores| sentences(&scores.ranker, &axioms, &probes)));
    let catalog = Catalog::built_in()?;
    let described = |name: &&str| {
        let own = ["-triple", "-insert", "-delete"].into_iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
        Some(((*name).to_owned(), Description::of(catalog.axioms().iter().find(|axiom| axiom.name == own)?)))
    };
    Ok(Probing {
        definitions: groups.keys().filter_map(described).collect(),
        schema: SCHEMA,
        passed,
        summary,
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
        floors,
        fingerprint: fingerprint(&dataset.instances),
        dataset: dataset.instances.iter().find_map(|instance| instance.made.clone()),
        command: None,
    })
}

fn sentences(ranker: &str, axioms: &[AxiomScore], probes: &[Tendency]) -> Vec<String> {
    let mut sentences = Vec::new();
    let mut scored: Vec<_> = axioms.iter().filter(|axiom| axiom.ranker == ranker && !axiom.too_few).collect();
    scored.sort_by(|a, b| a.score.unwrap_or_default().total_cmp(&b.score.unwrap_or_default()));
    if !scored.is_empty() {
        let perfect = scored.iter().filter(|axiom| axiom.score == Some(1.0)).count();
        sentences.push(format!("{ranker} meets every instance of {perfect} of {}.", counted(scored.len(), "axiom")));
        let (followed, opposed): (Vec<&AxiomScore>, Vec<_>) = scored
            .iter()
            .copied()
            .filter(|axiom| axiom.significant)
            .partition(|axiom| axiom.satisfied > axiom.violated);
        let named = |axiom: &&AxiomScore| format!("{} ({})", axiom.name, percent(axiom.score.unwrap_or_default()));
        sentences.push(match (followed.len(), listed(opposed.iter().map(named))) {
            (0, opposed) if opposed.is_empty() => "No axiom stands out from chance.".to_owned(),
            (followed, opposed) if opposed.is_empty() => format!("It follows {followed} beyond chance."),
            (followed, opposed) => format!("It follows {followed} beyond chance, and goes against {opposed}."),
        });
        let tied = scored.iter().filter(|axiom| !axiom.weak && 2 * axiom.tied > axiom.counted());
        let tied = listed(tied.map(|axiom| &axiom.name));
        sentences.extend((!tied.is_empty()).then(|| format!("It ties most instances of {tied}.")));
    } else if axioms.iter().any(|axiom| axiom.ranker == ranker) {
        sentences.push(format!("No axiom has the {FEW_PAIRS} instances that it takes to prepared {ranker}."));
    }
    let own: Vec<_> = probes.iter().filter(|probe| probe.ranker == ranker).collect();
    let mut tipped: Vec<_> =
        own.iter().filter(|probe| probe.significant).filter_map(|probe| Some((probe.score?, &probe.name))).collect();
    tipped.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    if !own.is_empty() {
        let most = listed(tipped.iter().take(3).map(|(score, name)| format!("{name} ({score:+.2})")));
        let most = if most.is_empty() { most } else { format!(", most to {most}") };
        sentences.push(format!(
            "{ranker} reacts significantly to {} of {}{most}.",
            tipped.len(),
            counted(own.len(), "probe")
        ));
    }
    sentences
}

//! Linear probes of each layer's frozen vectors (Fan et al. 2021; Choi et al. 2022). They show what can be decoded,
//! not what the ranker uses.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::Sample;
use super::properties::{Item, Property, Reading, gather};
use crate::data::Features;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::models::internals::{Internals, LayerReader, LayerVectors};
use crate::progress::Progress;
use crate::stats::bootstrap::Bootstrap;
use crate::stats::significance::{Standard, Test};
use crate::stats::sparse::{Column, predict};
use crate::stats::{Ratio, Seed, mean};

const DECODED: Standard = Standard::with_least_effect(0.05);
/// The ridge penalty for each dimension, when each has a mean square of 1.
const PENALTY: f64 = 0.1;
/// A probe needs so many pairs to be fitted to, and as many to be tested on.
const FEWEST_PAIRS: usize = 10;

/// What `--inside layers` finds.
#[derive(Debug, Clone, Serialize)]
pub struct Layers {
    /// For each property, every layer.
    pub layers: Vec<LayerScore>,
    /// The properties with too few pairs.
    pub not_probed: Vec<String>,
}

/// One property at one layer. An accuracy is the share of the held-out queries' pairs that a probe orders rightly, so
/// chance and the majority are both at 0.5.
#[derive(Debug, Clone, Serialize)]
pub struct LayerScore {
    /// `idf`, `match count`, `position`, an axiom's name, or `feature.NAME`.
    pub property: String,
    /// 0 is the embeddings, and 1 the output of the first layer.
    pub layer: usize,
    /// The model's.
    pub accuracy: f64,
    /// Its 95% interval, over queries.
    pub interval: Option<[f64; 2]>,
    /// The accuracy when each pair's order is drawn at random.
    pub random_labels: f64,
    /// That of a model of the same shape with random weights.
    pub untrained: f64,
    /// The pairs that it was tested on.
    pub pairs: usize,
    /// Of a randomisation test against chance over queries, corrected for all properties and layers.
    pub p: f64,
    /// It beats chance.
    pub significant: bool,
    /// It beats the untrained model too, by a test of the same kind.
    pub beats_untrained: bool,
}

/// One model's vectors: for each reading, each layer's.
struct Vectors<'a> {
    readings: &'a [Reading<'a>],
    layers: Vec<Vec<LayerVectors>>,
}

impl<'a> Vectors<'a> {
    fn read(reader: &LayerReader, readings: &'a [Reading], progress: &dyn Progress) -> Result<Self> {
        let read = |own: &Reading| {
            progress.check_cancelled()?;
            reader(own.query, own.text, &own.words).inspect(|_| progress.advance(1))
        };
        Ok(Self { readings, layers: readings.par_iter().with_max_len(1).map(read).collect::<Result<_>>()? })
    }

    /// `None` for a word past where the model stops reading.
    fn of(&self, item: Item, layer: usize) -> Option<&[f32]> {
        let vectors = &self.layers[item.reading][layer];
        item.word.map_or(Some(&vectors.text), |word| vectors.words[word].as_ref()).map(Vec::as_slice)
    }

    fn query(&self, pair: &[Item; 2]) -> &str {
        self.readings[pair[0].reading].query
    }

    /// Each held-out query's accuracy. With a seed, each pair's order is drawn at random.
    fn probe(&self, property: &Property, layer: usize, sample: &Sample, random_labels: Option<Seed>) -> Vec<Ratio> {
        let ends = |pair: &[Item; 2]| self.of(pair[0], layer).zip(self.of(pair[1], layer));
        let pairs: Vec<_> = property.pairs.iter().filter_map(ends).collect();
        let column = |at: usize| {
            let differences = || pairs.iter().map(move |(more, less)| f64::from(more[at] - less[at]));
            let size = mean(differences().map(|difference| difference * difference)).unwrap_or_default().sqrt();
            // A dimension that differs by rounding alone is left out.
            Column::scaled(differences(), if size > 1e-6 { size.recip() } else { 0.0 })
        };
        let columns: Vec<_> = (0..pairs[0].0.len()).map(column).collect();
        let mut rng = random_labels.map(Seed::rng);
        let targets: Vec<_> =
            pairs.iter().map(|_| if rng.as_mut().is_some_and(|rng| rng.bool()) { -1.0 } else { 1.0 }).collect();
        let training: Vec<_> = property.pairs.iter().map(|pair| !sample.held_out.contains(self.query(pair))).collect();
        let predicted = predict(&(&columns[..], PENALTY * columns.len() as f64), &targets, &training);
        let mut by_query = BTreeMap::<_, Ratio>::new();
        for at in (0..pairs.len()).filter(|&at| !training[at]) {
            let right = if predicted[at] == 0.0 { 0.5 } else { f64::from(predicted[at] * targets[at] > 0.0) };
            *by_query.entry(self.query(&property.pairs[at])).or_default() += Ratio::new(right, 1);
        }
        by_query.into_values().collect()
    }
}

pub(super) fn decode(
    model: &dyn Internals,
    sample: &Sample,
    dataset: &Dataset,
    features: Option<&Features>,
    progress: &dyn Progress,
) -> Result<Layers> {
    let (readings, mut properties) = gather(sample, dataset, features);
    if features.is_some() && properties.iter().all(|own| !own.name.starts_with("feature.") || own.pairs.is_empty()) {
        return Err(Error::mismatch("the features do not tell any two of a query's documents in the dataset apart")
            .advise("Give them under the ids of the dataset's queries and documents."));
    }
    progress.stage("Reading the layers, trained and untrained", Some(2 * readings.len() as u64));
    let trained = Vectors::read(&model.layers(None)?, &readings, progress)?;
    let untrained = Vectors::read(&model.layers(Some(sample.seed.named("untrained")))?, &readings, progress)?;
    let too_few = |property: &mut Property| {
        property.pairs.retain(|pair| pair.iter().all(|&item| trained.of(item, 0).is_some()));
        let held_out = property.pairs.iter().filter(|pair| sample.held_out.contains(trained.query(pair))).count();
        held_out.min(property.pairs.len() - held_out) < FEWEST_PAIRS
    };
    let not_probed = properties.extract_if(.., too_few).map(|property| property.name).collect();
    if properties.is_empty() {
        return Err(Error::too_little("no property has enough pairs to probe").advise("Make a larger dataset."));
    }

    let cells: Vec<_> =
        properties.iter().flat_map(|own| (0..trained.layers[0].len()).map(move |layer| (own, layer))).collect();
    progress.stage("Fitting probes", Some(cells.len() as u64));
    let fit = |&(property, layer): &(&Property, usize)| {
        progress.check_cancelled()?;
        let seed = sample.seed.named(&property.name).numbered(layer);
        let (own, of_untrained) =
            (trained.probe(property, layer, sample, None), untrained.probe(property, layer, sample, None));
        let pooled = |rates: &[Ratio]| rates.iter().copied().sum::<Ratio>();
        let score = LayerScore {
            property: property.name.clone(),
            layer,
            accuracy: pooled(&own).value().unwrap_or_default(),
            interval: Bootstrap::of(own.iter().copied(), seed).interval,
            random_labels: pooled(&trained.probe(property, layer, sample, Some(seed))).value().unwrap_or_default(),
            untrained: pooled(&of_untrained).value().unwrap_or_default(),
            pairs: pooled(&own).whole as usize,
            p: 1.0,
            significant: false,
            beats_untrained: false,
        };
        progress.advance(1);
        Ok((score, (Test::of_rate(&own, 0.5), Test::between_rates(&own, &of_untrained))))
    };
    let (mut layers, (of_chance, of_untrained)): (Vec<_>, (Vec<_>, Vec<_>)) =
        cells.par_iter().with_max_len(1).map(fit).collect::<Result<Vec<_>>>()?.into_iter().unzip();
    let decisions = DECODED.decide_all(&of_chance).into_iter().zip(DECODED.decide_all(&of_untrained));
    for (score, (of_chance, of_untrained)) in layers.iter_mut().zip(decisions) {
        (score.p, score.significant) = of_chance.map_or((1.0, false), |decision| (decision.p, decision.is_gain()));
        score.beats_untrained = score.significant && of_untrained.is_some_and(|decision| decision.is_gain());
    }
    Ok(Layers { layers, not_probed })
}

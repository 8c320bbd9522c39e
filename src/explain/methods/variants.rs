//! Copies of a document with words missing at random, and the line that fits their scores.

use fastrand::Rng;

use super::case::Case;
use super::faithfulness::{Criterion, Faithfulness, RANDOM_DRAWS, mean_by_trial};
use super::units::Units;
use crate::error::Result;
use crate::explain::options::Sampling;
use crate::stats::mean;
use crate::stats::ridge::{Linear, Point, r_squared_terms};
use crate::text::splice;

/// Variants that are scored only to test the line.
pub const FRESH: usize = 50;
pub const R_SQUARED: Criterion = Criterion::share("R² on fresh variants");

/// `count` scored variants. A feature is the share of a term's occurrences that was kept; `units` are terms.
pub fn scored(case: &mut Case, units: &Units, count: usize) -> Result<Vec<Point>> {
    let (text, mut rng) = (&units.text, case.seed.named(&units.text.id).named("variants").rng());
    let terms: Vec<_> = text.distinct().iter().map(|word| &word.term[..]).collect();
    let importance: Vec<_> = terms.iter().zip(case.idfs(&terms)?).map(|(term, idf)| text.count(term) * idf).collect();
    let usual = importance.iter().sum::<f64>() / importance.len() as f64;
    let indices: foldhash::HashMap<_, _> = terms.iter().copied().zip(0usize..).collect();
    let of_word: Vec<_> = text.words.iter().map(|word| indices[&word.term[..]]).collect();
    let sampling = case.options.sampling;
    let variant = |rng: &mut Rng| {
        let (rate, mut hidden) = (0.5 * rng.f64(), false);
        let (mut features, mut deleted) = (vec![1.0; terms.len()], Vec::new());
        for (at, (word, &term)) in text.words.iter().zip(&of_word).enumerate() {
            hidden = match sampling {
                Sampling::Uniform => rng.f64() < rate,
                Sampling::TfIdf => rng.f64() < rate * usual / importance[term],
                Sampling::Chunks => {
                    if at % 10 == 0 {
                        rng.f64() < 0.25
                    } else {
                        hidden
                    }
                }
            };
            if hidden {
                features[term] -= 1.0 / units.spans[term].len() as f64;
                deleted.push((word.span.clone(), " "));
            }
        }
        (features, splice(&text.text, deleted))
    };
    let (features, texts): (Vec<_>, Vec<_>) = (0..count).map(|_| variant(&mut rng)).unzip();
    Ok(features
        .into_iter()
        .zip(case.score(&texts)?)
        .map(|(features, target)| Point { features, target, weight: 1.0 })
        .collect())
}

/// Fits all but the last [`FRESH`] points, and tests on those.
pub fn fit(case: &Case, points: &[Point]) -> Result<(Linear, Option<Faithfulness>)> {
    let (known, fresh) = points.split_at(points.len() - FRESH);
    let line = Linear::fit(&known.iter().collect::<Vec<_>>(), 1.0)?;
    let terms = |predict: &dyn Fn(&[f64]) -> f64| {
        r_squared_terms(&fresh.iter().map(|point| (point.target, predict(&point.features))).collect::<Vec<_>>())
    };
    let of_line = |line: &Linear| terms(&|features| line.predict(features));
    let mut rng = case.seed.named("shuffled").rng();
    let randoms: Vec<_> = (0..RANDOM_DRAWS).map(|_| of_line(&line.shuffled(&mut rng))).collect();
    let level = mean(fresh.iter().map(|point| point.target)).unwrap_or_default();
    // Variants that all score alike leave nothing to predict.
    let tested = R_SQUARED.test(of_line(&line), &mean_by_trial(&randoms)).ok();
    Ok((line, tested.map(|tested| tested.and_beats("the mean score", &terms(&|_| level)))))
}

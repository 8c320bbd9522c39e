//! The model, and the stages of fitting it: curves, then a choice of pairs, then their tables.

use rayon::prelude::*;

use super::ModelKind;
use super::boosting::{Bag, FOLDS};
use super::growing::Histogram;
use super::objective::Objective;
use super::terms::Term;
use crate::data::Features;
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::stats::correlation::residual;
use crate::stats::mean;
use crate::trees::write_lightgbm;

/// Pairs are sought among so many features, those with the largest curves, and so many are kept.
const PAIRED_FEATURES: usize = 30;
const PAIRS: usize = 10;
/// The first rounds tie most rows, so their quality is too much a matter of luck to stop by.
const FEWEST_ROUNDS: usize = 20;

/// A term with its values.
pub struct Part {
    pub term: Term,
    pub values: Vec<f64>,
    /// How far it moves a row from its query's mean, on average.
    pub size: f64,
}

pub struct Additive {
    /// Those that do anything. Each has a mean of 0 over the rows.
    pub parts: Vec<Part>,
    pub intercept: f64,
}

impl Part {
    fn new(term: Term, values: Vec<f64>, objective: &Objective) -> Self {
        let of_list = |span: &std::ops::Range<usize>| {
            let own: Vec<_> = term.cells[span.clone()].iter().map(|&cell| values[usize::from(cell)]).collect();
            mean(residual(&own, &[]).into_iter().map(f64::abs))
        };
        Self { size: mean(objective.spans.iter().filter_map(of_list)).unwrap_or(0.0), term, values }
    }
}

/// Boosts the terms in every bag, and takes the mean of their values.
fn boost(bags: &mut [Bag], terms: &[Term], fewest: usize, progress: &dyn Progress) -> Result<Vec<Vec<f64>>> {
    let each = bags.par_iter_mut().map(|bag| bag.boost(terms, fewest, progress)).collect::<Result<Vec<_>>>()?;
    let of_term = |(at, term): (usize, &Term)| {
        (0..term.counts.len()).filter_map(|cell| mean(each.iter().map(|own| own[at][cell]))).collect()
    };
    Ok(terms.iter().enumerate().map(of_term).collect())
}

/// The pairs whose first step would gain most (Lou et al. 2013).
fn choose_pairs(bags: &[Bag], curves: &[Part]) -> Vec<[usize; 2]> {
    let mut largest = Vec::from_iter(0..curves.len());
    largest.sort_by(|&a, &b| curves[b].size.total_cmp(&curves[a].size));
    largest.truncate(PAIRED_FEATURES);
    let pairs: Vec<_> = (0..largest.len()).flat_map(|second| (0..second).map(move |first| [first, second])).collect();
    let slopes: Vec<_> = bags.iter().map(Bag::slopes).collect();
    let gain = |pair: [usize; 2]| {
        let [first, second] = pair.map(|at| largest[at]);
        let term = Term::pair(&curves[first].term, &curves[second].term);
        (slopes.iter().map(|slopes| Histogram::new(&term, slopes).start().gain).sum::<f64>(), [first, second])
    };
    let mut gains: Vec<_> = pairs.into_par_iter().map(gain).collect();
    gains.sort_by(|a, b| b.0.total_cmp(&a.0));
    gains.into_iter().take(PAIRS).map(|(_, pair)| pair).collect()
}

/// Moves into the two curves whatever a pair's table does for one feature alone (Lengerich et al. 2020). No score changes.
fn purify(table: &mut [f64], term: &Term, curves: &mut [Part], of: [usize; 2]) {
    let shape = term.shape();
    for side in [0, 1].repeat(20) {
        let (bin, mut sums) = (|cell: usize| [cell / shape[1], cell % shape[1]][side], vec![(0.0, 0.0); shape[side]]);
        for (cell, (value, &count)) in table.iter().zip(&term.counts).enumerate() {
            let (sum, rows) = &mut sums[bin(cell)];
            (*sum, *rows) = (*sum + value * count as f64, *rows + count as f64);
        }
        let means: Vec<_> = sums.into_iter().map(|(sum, rows): (f64, f64)| sum / rows.max(1.0)).collect();
        table.iter_mut().enumerate().for_each(|(cell, value)| *value -= means[bin(cell)]);
        let Part { term: curve, values, .. } = &mut curves[of[side]];
        values
            .iter_mut()
            .enumerate()
            .for_each(|(fine, value)| *value += means[term.axes[side].holding(&curve.axes[0], fine)]);
    }
}

impl Additive {
    /// With few queries, each fifth takes its turn to stop by, and the models are `bagged`. Their mean is additive still.
    pub fn fit(
        rows: &[&[f64]],
        objective: &Objective,
        kind: ModelKind,
        bagged: bool,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let curve = |feature: usize| Term::curve(feature, &Vec::from_iter(rows.iter().map(|row| row[feature])));
        let terms: Vec<_> =
            (0..rows[0].len()).into_par_iter().map(curve).filter(|term| term.counts.len() > 1).collect();
        let mut bags: Vec<_> = (0..if bagged { FOLDS } else { 1 }).map(|fold| Bag::new(objective, fold)).collect();
        let values = boost(&mut bags, &terms, FEWEST_ROUNDS, progress)?;
        let mut parts: Vec<_> =
            terms.into_iter().zip(values).map(|(term, values)| Part::new(term, values, objective)).collect();
        if kind == ModelKind::Ilmart {
            let pairs = choose_pairs(&bags, &parts);
            let terms: Vec<_> =
                pairs.iter().map(|&[first, second]| Term::pair(&parts[first].term, &parts[second].term)).collect();
            let tables = boost(&mut bags, &terms, 0, progress)?;
            for ((term, mut values), of) in terms.into_iter().zip(tables).zip(pairs) {
                purify(&mut values, &term, &mut parts, of);
                parts.push(Part { term, values, size: 0.0 });
            }
        }
        let mut model = Self { parts: Vec::new(), intercept: 0.0 };
        for Part { term, values, .. } in parts.into_iter().filter(|part| part.values.iter().any(|&value| value != 0.0))
        {
            let centre = values.iter().zip(&term.counts).map(|(value, &count)| value * count as f64).sum::<f64>()
                / rows.len() as f64;
            model.intercept += centre;
            model.parts.push(Part::new(term, values.into_iter().map(|value| value - centre).collect(), objective));
        }
        if model.parts.is_empty() {
            return Err(Error::too_little("no feature splits the rows into two parts of 20 or more that differ")
                .advise("Give more rows."));
        }
        model.parts.sort_by(|a, b| b.size.total_cmp(&a.size));
        Ok(model)
    }

    pub fn has_pairs(&self) -> bool {
        self.parts.iter().any(|part| part.term.axes.len() == 2)
    }

    pub fn score(&self, row: &[f64], with_pairs: bool) -> f64 {
        let parts = self.parts.iter().filter(|part| with_pairs || part.term.axes.len() == 1);
        self.intercept + parts.map(|part| part.values[part.term.cell_of(row)]).sum::<f64>()
    }

    /// A tree for each part. The first has the intercept too.
    pub fn to_lightgbm(&self, features: &Features) -> Result<String> {
        let tree = |(at, part): (usize, &Part)| {
            part.term.to_tree(&Vec::from_iter(
                part.values.iter().map(|value| value + if at == 0 { self.intercept } else { 0.0 }),
            ))
        };
        let mut inputs: Vec<_> = features.names().iter().map(|name| (name.clone(), [f64::NAN; 2])).collect();
        for row in features.all_values() {
            inputs
                .iter_mut()
                .zip(row)
                .for_each(|((_, [low, high]), &value)| (*low, *high) = (low.min(value + 0.0), high.max(value + 0.0)));
        }
        Ok(write_lightgbm(&inputs, &self.parts.iter().enumerate().map(tree).collect::<Result<Vec<_>>>()?))
    }
}

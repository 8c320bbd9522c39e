//! Finds each of a model's inputs among the columns of the features, or says why they do not belong together.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Ensemble, InputKind, Test};
use crate::data::features::Numbering;
use crate::data::{Features, same_name};
use crate::error::{Error, Result, quote};

/// A model that knows where its inputs are in a row.
pub struct Model {
    pub(super) ensemble: Arc<Ensemble>,
    /// Each input that it reads, and that input's column. A sparse file can end before it.
    pub(super) read: Vec<(usize, Option<usize>)>,
    /// Of a row.
    pub(super) width: usize,
    /// The files left open whether the model's column 0 is feature 0 or feature 1, and it was taken as 0.
    pub guessed_numbering: bool,
    /// A table's columns were taken in their order, since the model has no names.
    pub by_position: bool,
    /// Each input's column.
    columns: Vec<Option<usize>>,
}

/// `12` of `f12` or of `12`.
fn number_in(name: &str) -> Option<usize> {
    name.strip_prefix('f').unwrap_or(name).parse::<u32>().ok().map(|number| number as usize)
}

fn mismatch(cause: String) -> Error {
    Error::mismatch(cause).advise("Give the features that the model was trained on, with --features.")
}

impl Model {
    /// `first` is the number that a LETOR file gives the model's column 0, if the user says so.
    pub(super) fn new(ensemble: Arc<Ensemble>, features: &Features, first: Option<usize>) -> Result<Self> {
        let splits = ensemble.trees.iter().flat_map(|tree| tree.splits()).map(|split| split.input);
        let used: BTreeSet<_> =
            splits.chain(ensemble.weights.iter().filter(|own| own.1 != 0.0).map(|own| own.0)).collect();
        // A table's columns `f1`, `f2` and so on need not be what a dump calls so.
        let counts_from =
            |first: &usize| (*first..).zip(features.names()).all(|(at, name)| number_in(name) == Some(at));
        let is_dump = ensemble.inputs.kind == InputKind::Mentioned
            && ensemble.inputs.names.iter().all(|name| number_in(name).is_some());
        let of_names = (0..2).find(counts_from).filter(|_| is_dump).map(|first| Numbering { first, sparse: false });
        let (columns, guessed_numbering, by_position) = match features.numbering().or(of_names) {
            Some(numbering) => {
                let (columns, guessed) =
                    Numbered { ensemble: &ensemble, features, numbering, used: &used }.columns(first)?;
                (columns, guessed, false)
            }
            None => by_name(&ensemble, features).map(|(columns, by_position)| (columns, false, by_position))?,
        };
        let read = used.into_iter().map(|input| (input, columns[input])).collect();
        Ok(Self { ensemble, read, width: features.names().len(), guessed_numbering, by_position, columns })
    }

    /// The columns that a score depends on.
    pub fn columns_read(&self) -> Vec<usize> {
        BTreeSet::from_iter(self.read.iter().filter_map(|(_, column)| *column)).into_iter().collect()
    }

    /// Whether it reads a feature that the rows have no column for.
    pub fn reads_beyond(&self) -> bool {
        self.read.iter().any(|(_, column)| column.is_none())
    }

    /// Whether its training found fewer trees better than its file has.
    pub fn stopped_early(&self) -> bool {
        self.ensemble.stopped_early
    }

    /// Whether the model takes this column for a category's code.
    pub fn is_categorical(&self, column: usize) -> bool {
        let mut splits = self.ensemble.trees.iter().flat_map(|tree| tree.splits());
        splits.any(|split| self.columns[split.input] == Some(column) && matches!(split.test, Test::Among(_)))
    }

    /// Whether it takes for missing what these features leave out.
    pub fn misses_absent_values(&self, features: &Features) -> bool {
        self.ensemble.absent_is_missing && features.numbering().is_some_and(|numbering| numbering.sparse)
    }

    /// The features, under the model's names if they have only numbers and it has more.
    pub fn naming(&self, features: &Features) -> Features {
        let names = &self.ensemble.inputs.names;
        let is_named = matches!(self.ensemble.inputs.kind, InputKind::Columns { named: true, .. } | InputKind::Listed)
            && features.numbering().is_some()
            && names.iter().all(|name| number_in(name).is_none());
        features.renamed(|column, own| {
            let input = self.columns.iter().position(|&other| other == Some(column)).filter(|_| is_named);
            input.map_or(own, |input| &names[input]).to_owned()
        })
    }
}

/// The columns of a table, and whether they had to be taken in order.
fn by_name(ensemble: &Ensemble, features: &Features) -> Result<(Vec<Option<usize>>, bool)> {
    let (names, width) = (&ensemble.inputs.names, features.names().len());
    let columns: Vec<_> = names.iter().map(|name| features.column(name)).collect();
    let Some(lacking) = columns.iter().position(Option::is_none) else { return Ok((columns, false)) };
    if features.left_out().iter().any(|name| same_name(name, &names[lacking])) {
        return Err(Error::mismatch(format!(
            "the model needs the feature {}, whose column holds text",
            quote(&names[lacking])
        ))
        .advise("Give a category as its code."));
    }
    let numbers = names.iter().map(|name| number_in(name)).collect::<Option<Vec<_>>>();
    let has_numbers = features.names().iter().any(|name| number_in(name).is_some());
    let positions = match (ensemble.inputs.kind, numbers) {
        (InputKind::Columns { named: false, .. }, _) if names.len() != width => {
            return Err(mismatch(format!(
                "the model has {} features without names, and the table has {width}",
                names.len()
            )));
        }
        (InputKind::Columns { named: false, .. }, _) => (0..width).collect(),
        (InputKind::Numbers, Some(numbers)) => numbers.iter().map(|number| number.wrapping_sub(1)).collect(),
        (InputKind::Mentioned, Some(numbers)) if !has_numbers => numbers,
        _ => {
            let error = Error::unknown("feature", &names[lacking], features.names().iter().map(String::as_str));
            let advice = error.advice().cloned().unwrap_or_default();
            return Err(Error::mismatch(format!(
                "the model needs the feature {}, which the table lacks",
                quote(&names[lacking])
            ))
            .advise(advice));
        }
    };
    match positions.iter().position(|&position| position >= width) {
        Some(input) => {
            Err(mismatch(format!("the model reads feature {}, and the table has only {width}", names[input])))
        }
        None => Ok((positions.into_iter().map(Some).collect(), true)),
    }
}

/// A model, and a file that numbers its features.
struct Numbered<'a> {
    ensemble: &'a Ensemble,
    features: &'a Features,
    numbering: Numbering,
    used: &'a BTreeSet<usize>,
}

impl Numbered<'_> {
    fn last(&self) -> usize {
        self.numbering.first + self.features.names().len() - 1
    }

    fn column(&self, number: usize) -> Option<usize> {
        number.checked_sub(self.numbering.first).filter(|_| number <= self.last())
    }

    /// Each input's column, and whether that was a guess.
    fn columns(&self, stated: Option<usize>) -> Result<(Vec<Option<usize>>, bool)> {
        let (names, kind, last) = (&self.ensemble.inputs.names, self.ensemble.inputs.kind, self.last());
        let is_whole = matches!(kind, InputKind::Columns { .. } | InputKind::Listed);
        let place = |(at, name): (usize, &String)| match number_in(name) {
            _ if is_whole => Ok(at),
            Some(number) => Ok(number),
            None => Err(Error::mismatch(format!(
                "the model knows {} only by name, and the rows have only numbers",
                quote(name)
            ))
            .advise("Give the features as a table with a header, under the model's names.")),
        };
        let places = names.iter().enumerate().map(place).collect::<Result<Vec<_>>>()?;
        let settled = stated.or_else(|| self.evident_first(&places));
        let first = settled.unwrap_or(0);
        let end = places.iter().max().map_or(0, |place| place + first);
        let lacks_one =
            self.used.iter().map(|&input| places[input] + first).find(|&number| self.column(number).is_none());
        if is_whole && (end < last || end > last && !self.numbering.sparse) {
            return Err(mismatch(format!(
                "the model takes {} features, and the rows have {}",
                names.len(),
                self.features.names().len()
            )));
        }
        if let Some(number) = lacks_one.filter(|_| !self.numbering.sparse) {
            return Err(mismatch(format!(
                "the model reads feature {number}, and the rows have {} to {last}",
                self.numbering.first
            )));
        }
        if settled.is_none() && self.out_of_range(&places, 0) > 2 * self.out_of_range(&places, 1) + 1 {
            return Err(Error::mismatch("the model's thresholds suggest that its column 0 is the rows' feature 1, and its file does not say")
                .advise("Add #first=1 to its name if it was trained on an array, as from scikit-learn. Add #first=0 if its library read the rows itself."));
        }
        Ok((places.into_iter().map(|place| self.column(place + first)).collect(), settled.is_none()))
    }

    /// The number of the model's column 0, if the two files leave no doubt. A library that reads the rows itself keeps
    /// their numbers, while scikit-learn's reader puts feature 1 in column 0.
    fn evident_first(&self, places: &[usize]) -> Option<usize> {
        let (inputs, last) = (&self.ensemble.inputs, self.last());
        let counts_from_one = (1..).zip(&inputs.names).all(|(number, name)| number_in(name) == Some(number));
        let reads = |place: usize| self.used.iter().any(|&input| places[input] == place);
        match inputs.kind {
            InputKind::Numbers => Some(0),
            InputKind::Columns { .. } if counts_from_one => Some(1),
            _ if self.numbering.first == 0 => Some(0),
            InputKind::Listed | InputKind::Columns { first_has_values: true, .. } => Some(1),
            _ if reads(0) => Some(1),
            InputKind::Columns { .. } if places.len() == last => Some(1),
            _ if reads(last) && !self.numbering.sparse => Some(0),
            InputKind::Columns { .. } | InputKind::Mentioned => None,
        }
    }

    /// How many inputs would have most of their thresholds outside their column's values.
    fn out_of_range(&self, places: &[usize], first: usize) -> usize {
        let mut ranges = vec![(f64::MAX, f64::MIN); self.features.names().len()];
        for values in self.features.all_values().take(100_000) {
            ranges
                .iter_mut()
                .zip(values)
                .for_each(|((low, high), &value)| (*low, *high) = (low.min(value), high.max(value)));
        }
        let mut leads = vec![0isize; places.len()];
        for split in self.ensemble.trees.iter().flat_map(|tree| tree.splits()) {
            if let Test::AtMost(threshold) = split.test {
                let range = self.column(places[split.input] + first).map(|column| ranges[column]);
                leads[split.input] +=
                    if range.is_some_and(|(low, high)| low <= threshold && threshold < high) { -1 } else { 1 };
            }
        }
        leads.into_iter().filter(|&lead| lead > 0).count()
    }
}

//! What the documents that left, or arrived, have in common: a value, a range, or a part of the collection.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::difference::{Difference, Outcome, Place};
use super::fields::Fields;
use super::identity::Documents;
use crate::data::{DocId, record};
use crate::stats::significance::{Standard, Test};

/// A trait must be this much commoner among the documents that moved than among all.
const STANDARD: Standard = Standard::with_least_effect(0.2);
/// A range is drawn around all but this share of the documents, so that a stray one does not widen it.
const STRAYS: f64 = 0.03;
/// How many traits are reported.
const SHOWN: usize = 3;

/// Something that many of the documents that left, or arrived, have.
#[derive(Debug, Clone, Serialize)]
pub struct Shared {
    /// `None` for a part of the collection.
    pub field: Option<String>,
    /// A value, or words such as `not en`, `1999 or less` or `the last 20%`.
    pub value: String,
    /// The share of those documents that has it.
    pub share: f64,
    /// The share of all the run's documents that has it.
    pub usual: f64,
    /// Corrected for every trait that was looked at.
    pub p: f64,
    /// The documents of either run that have it.
    #[serde(skip)]
    pub(crate) holders: HashSet<DocId>,
}

/// The results of one run, of which some are not in the other.
pub struct Movement<'a> {
    differences: &'a [Difference],
    place: fn(&Outcome) -> Option<Place>,
    moved: fn(&Outcome) -> bool,
    /// Each document, and whether it moved in at least half of its lists.
    pub documents: BTreeMap<&'a DocId, bool>,
}

/// A way to pick documents.
struct Trait {
    field: Option<String>,
    value: String,
    holders: HashSet<DocId>,
    /// From how many like it this one was picked.
    picked_from: usize,
}

impl<'a> Movement<'a> {
    pub fn left(differences: &'a [Difference]) -> Self {
        Self::new(differences, |result| result.before, |result| result.left)
    }

    pub fn arrived(differences: &'a [Difference]) -> Self {
        Self::new(differences, |result| result.after, |result| result.arrived)
    }

    fn new(differences: &'a [Difference], place: fn(&Outcome) -> Option<Place>, moved: fn(&Outcome) -> bool) -> Self {
        let mut balances = BTreeMap::<_, i64>::new();
        for result in
            differences.iter().flat_map(|difference| &difference.results).filter(|result| place(result).is_some())
        {
            *balances.entry(&result.doc).or_default() += if moved(result) { 1 } else { -1 };
        }
        let documents = balances.into_iter().map(|(doc, balance)| (doc, balance >= 0)).collect();
        Self { differences, place, moved, documents }
    }

    pub fn moved(&self) -> usize {
        self.documents.values().filter(|&&moved| moved).count()
    }

    /// The best trait of each field, and of the collection's order, tested over documents. The surest first.
    pub fn traits(&self, fields: &Fields, documents: &Documents, positions: &HashMap<DocId, f64>) -> Vec<Shared> {
        if self.moved() < 3 {
            return Vec::new();
        }
        let mut traits = self.of_facets(fields, documents);
        traits.extend(self.of_attributes(fields, documents));
        traits.extend(self.of_positions(positions));
        let (all, moved, looked_at) = (self.documents.len(), self.moved(), traits.len());
        let mut shared = Vec::new();
        for Trait { field, value, holders, picked_from } in traits {
            let holding: Vec<_> = holders.iter().filter_map(|doc| self.documents.get(doc)).collect();
            let both = holding.iter().filter(|&&&moved| moved).count();
            let Some(test) = Test::of_overlap(both, moved, holding.len(), all) else { continue };
            let decision = STANDARD.decide_one_of(test, looked_at * picked_from);
            if decision.is_gain() {
                let (share, usual) = (both as f64 / moved as f64, holding.len() as f64 / all as f64);
                shared.push(Shared { field, value, share, usual, p: decision.p, holders });
            }
        }
        shared.sort_by(|a, b| (b.share - b.usual).total_cmp(&(a.share - a.usual)));
        let mut seen = HashSet::default();
        shared.retain(|shared| seen.insert(shared.field.clone()));
        shared
    }

    /// Those of the traits that also hold over queries. One query's documents are alike whatever moved them.
    pub fn across_queries(&self, traits: &[Shared]) -> Vec<Shared> {
        let confirmed = |shared: &Shared| {
            let excess = |difference: &Difference| {
                let moved =
                    difference.results.iter().filter(|result| (self.place)(result).is_some() && (self.moved)(result));
                moved.map(|result| f64::from(shared.holders.contains(&result.doc)) - shared.usual).sum()
            };
            let test = Test::paired(&self.differences.iter().map(excess).collect::<Vec<_>>())?;
            let decision = Standard::with_least_effect(0.0).decide_one_of(test, traits.len().max(2 * SHOWN));
            decision.is_gain().then(|| Shared { p: shared.p.max(decision.p), ..shared.clone() })
        };
        traits.iter().filter_map(confirmed).take(SHOWN).collect()
    }

    fn has_moved(&self, doc: &DocId) -> bool {
        self.documents.get(doc) == Some(&true)
    }

    /// For each facet, the value that the moved documents most exceed the others in, and the one that they most lack.
    fn of_facets(&self, fields: &Fields, documents: &Documents) -> Vec<Trait> {
        let (moved, all) = (self.moved() as f64, self.documents.len() as f64);
        let mut traits = Vec::new();
        for facet in &fields.facets {
            let values: Vec<_> = documents.iter().map(|(doc, document)| (doc, facet.values(document))).collect();
            let mut counts = BTreeMap::<&str, [f64; 2]>::new();
            for (doc, values) in values.iter().filter(|(doc, _)| self.documents.contains_key(doc)) {
                for value in values {
                    let [of_moved, of_all] = counts.entry(value).or_default();
                    (*of_moved, *of_all) = (*of_moved + f64::from(self.has_moved(doc)), *of_all + 1.0);
                }
            }
            let excess = |(_, [of_moved, of_all]): &(&&str, &[f64; 2])| of_moved / moved - of_all / all;
            let most = counts.iter().max_by(|a, b| excess(a).total_cmp(&excess(b))).map(|(value, _)| (*value, true));
            let least = counts.iter().min_by(|a, b| excess(a).total_cmp(&excess(b))).map(|(value, _)| (*value, false));
            for (value, has) in most.into_iter().chain(least) {
                let holders = values.iter().filter(|(_, values)| values.iter().any(|own| own == value) == has);
                traits.push(Trait {
                    field: Some(facet.name.clone()),
                    value: format!("{}{}", if has { "" } else { "not " }, facet.spelled(value)),
                    holders: holders.map(|(doc, _)| (*doc).clone()).collect(),
                    picked_from: counts.len(),
                });
            }
        }
        traits
    }

    /// For each attribute, the low and the high range that hold the moved documents, and having no value.
    fn of_attributes(&self, fields: &Fields, documents: &Documents) -> Vec<Trait> {
        let mut traits = Vec::new();
        for attribute in &fields.attributes {
            let values: HashMap<_, _> = documents
                .iter()
                .filter_map(|(doc, document)| Some((doc.clone(), attribute.value(document)?)))
                .collect();
            let field = Some(attribute.name.clone());
            let blank = documents.keys().filter(|doc| !values.contains_key(*doc)).cloned().collect();
            traits.push(Trait { field: field.clone(), value: "missing".to_owned(), holders: blank, picked_from: 1 });
            let Some([low, high]) = self.range(&values) else { continue };
            for (words, end, range) in
                [("or less", high, f64::NEG_INFINITY..=high.1), ("or more", low, low.1..=f64::INFINITY)]
            {
                let written = documents[end.0].field(&attribute.name).map(record::text).unwrap_or_default();
                let holders =
                    values.iter().filter(|(_, value)| range.contains(value)).map(|(doc, _)| doc.clone()).collect();
                traits.push(Trait {
                    field: field.clone(),
                    value: format!("{written} {words}"),
                    holders,
                    picked_from: self.moved(),
                });
            }
        }
        traits
    }

    fn of_positions(&self, positions: &HashMap<DocId, f64>) -> Option<Trait> {
        let [(_, low), (_, high)] = self.range(positions)?;
        let value = match (low < 0.05, high > 0.95) {
            (true, _) => format!("the first {:.0}%", 100.0 * high),
            (_, true) => format!("the last {:.0}%", 100.0 * (1.0 - low)),
            _ => format!("the part from {:.0}% to {:.0}%", 100.0 * low, 100.0 * high),
        };
        let holders =
            positions.iter().filter(|(_, at)| (low..=high).contains(at)).map(|(doc, _)| doc.clone()).collect();
        Some(Trait { field: None, value, holders, picked_from: self.documents.len() })
    }

    /// The moved documents with the lowest and the highest value. A far stray at either end is left out.
    fn range<'v>(&self, values: &'v HashMap<DocId, f64>) -> Option<[(&'v DocId, f64); 2]> {
        let mut sorted: Vec<_> = values
            .iter()
            .filter(|(doc, _)| self.documents.contains_key(doc))
            .map(|(doc, &value)| (doc, value))
            .collect();
        sorted.sort_unstable_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(b.0)));
        let moved: Vec<_> = (0..sorted.len()).filter(|&at| self.has_moved(sorted[at].0)).collect();
        let strays = (STRAYS * moved.len() as f64) as usize;
        let (mut first, mut last) = (strays, moved.len().checked_sub(strays + 1)?);
        while first > 0 && moved[first] - moved[first - 1] <= 2 {
            first -= 1;
        }
        while last + 1 < moved.len() && moved[last + 1] - moved[last] <= 2 {
            last += 1;
        }
        Some([sorted[moved[first]], sorted[moved[last]]])
    }
}

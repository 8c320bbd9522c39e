//! The same documents are returned whatever the query.

use std::collections::BTreeMap;

use super::evidence::{Evidence, chance_of_all, percent};
use super::{KnownCause, Suspect};
use crate::data::DocId;
use crate::error::quote;

/// A document is everywhere if it is new to this share of all lists, and to at least this many.
const EVERYWHERE: f64 = 0.4;
const LISTS: usize = 8;
/// Such documents must be this share of all that arrived.
const LEAST_FIT: f64 = 0.7;

pub struct Pinned;

impl KnownCause for Pinned {
    fn id(&self) -> &'static str {
        "pinned"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let (documents, fit) = everywhere(evidence)?;
        let &(doc, queries) = documents.iter().rev().max_by_key(|(_, lists)| *lists)?;
        Some(Suspect {
            message: format!(
                "The same documents now come whatever the query: {}, such as {}, are {} of the results that arrived. Check pinned results, any fallback list, and that the query reaches the engine.",
                documents.len(),
                quote(doc),
                percent(fit)
            ),
            fit,
            p: chance_of_all(queries),
            queries,
            ..Suspect::default()
        })
    }
}

/// The documents that arrived in list after list, with how many, if they are most of what arrived. Whatever they
/// have in common is then one observation, and no evidence for another cause.
pub fn everywhere<'a>(evidence: &Evidence<'a>) -> Option<(Vec<(&'a DocId, usize)>, f64)> {
    let (all, mut lists) = (&evidence.compared.differences, BTreeMap::new());
    for result in
        all.iter().flat_map(|each| &each.results).filter(|result| result.after.is_some() && result.before.is_none())
    {
        *lists.entry(&result.doc).or_insert(0) += 1;
    }
    let arrivals: usize = lists.values().sum();
    let documents: Vec<_> = lists
        .into_iter()
        .filter(|&(_, count)| count >= LISTS && count as f64 >= EVERYWHERE * all.len() as f64)
        .collect();
    let share = documents.iter().map(|(_, count)| count).sum::<usize>() as f64 / arrivals.max(1) as f64;
    (share >= LEAST_FIT).then_some((documents, share))
}

/// Whether the candidate's lists hardly differ from one another.
pub fn is_one_list(evidence: &Evidence) -> bool {
    let all = &evidence.compared.differences;
    let returned = all.iter().flat_map(|each| &each.results).filter(|result| result.after.is_some());
    let longest = all.iter().map(|each| each.after).max().unwrap_or(0);
    returned.map(|result| &result.doc).collect::<foldhash::HashSet<_>>().len() <= 2 * longest
}

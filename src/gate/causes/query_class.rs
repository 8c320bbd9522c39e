//! One class of queries broke, and the others did not.

use super::evidence::Evidence;
use super::{KnownCause, Standing, Suspect};
use crate::compare::groups::Group;
use crate::pairs::classes::BY_LENGTH;

/// This share of the changed queries must be in the class.
const OF_CHANGED: f64 = 0.7;
/// A query in the class must be this many times as likely to have changed as one outside it.
const TIMES: f64 = 5.0;

pub struct QueryClass;

impl KnownCause for QueryClass {
    fn id(&self) -> &'static str {
        "query-class"
    }

    fn examine(&self, evidence: &Evidence) -> Option<Suspect> {
        let (changes, all) = (&evidence.compared.changes, evidence.compared.differences.len());
        let examine = |group: &Group| {
            let (others, others_changed) = (all - group.queries, changes.changed - group.changed);
            let (of_changed, inside) =
                (group.changed as f64 / changes.changed as f64, group.changed as f64 / group.queries as f64);
            // Most faults reach long queries more than short ones, or the reverse.
            let by_length = group.field.is_none() && BY_LENGTH.contains(&&group.name[..]);
            (of_changed >= OF_CHANGED && inside * others as f64 >= TIMES * others_changed as f64).then(|| Suspect {
        message: format!(
            "The change falls on the queries {}: {} of these {} changed, and {others_changed} of the other {others}. Check how such a query is analysed and rewritten: tokenizer, synonyms, spelling correction.",
            group.meaning, group.changed, group.queries
        ),
        fit: 2.0 * group.changed as f64 / (changes.changed + group.queries) as f64,
        p: group.p.unwrap_or(1.0),
        queries: group.changed,
        standing: if by_length { Standing::Remainder } else { Standing::Mechanism },
        field: group.field.clone(),
        class: Some(group.name.clone()),
        ..Suspect::default()
    })
        };
        let found = changes.groups.iter().filter(|group| group.significant).filter_map(examine);
        found.min_by(|a, b| a.standing.cmp(&b.standing).then(a.p.total_cmp(&b.p)))
    }
}
